"""Mastodon's statuses and streaming events, and the ActivityPub activities of its archives."""

import re
from functools import lru_cache
from typing import Annotated

from lxml import etree
from msgspec import Meta, Raw, Struct, field
from msgspec.json import Decoder, decode

from eventlens.read.streams.ledger import (
    Ledger,
    Post,
    link_list,
    microseconds,
    paragraphs,
    tag_list,
)

_PUBLIC = {"https://www.w3.org/ns/activitystreams#Public", "as:Public", "Public"}
_POSTS = {"Note", "Question", "Article", "Page", "Image", "Video"}
_PROFILE = re.compile(r"https?://([^/]+)/(?:@|users/)([^/@]+)")
# Accounts made since Mastodon 4.5 go by a number, and only their pages show the name.
_NUMBERED = re.compile(r"https?://([^/]+)/ap/users/\d+")
_PAGE = re.compile(r"https?://([^/]+)/@([^/@]+)(?:/.*)?")
# Shorter ids, from before 2017, were counted up and so recur on other servers.
_STATUS = re.compile(r"https?://.*/statuses/(\d{15,})(?:/activity)?")
_BREAK = re.compile(r"(?i)<(?=br\b|/(?:p|li|blockquote|pre|h\d|div)>)")
_HTML = etree.HTMLParser(encoding="utf-8", collect_ids=False)

_Name = Annotated[str, Meta(min_length=1)]
_Count = Annotated[int, Meta(lt=2**62, gt=-(2**62))]


class _Account(Struct):
    url: str | None = None
    acct: str | None = None
    username: str | None = None
    id: str | int | None = None


class _Tag(Struct):
    name: str = ""
    type: str = "Hashtag"


class _Media(Struct):
    type: str = ""
    url: str | None = None
    preview_url: str | None = None
    description: str | None = None


class _Quote(Struct):
    id: str | int | None = None
    quoted_status_id: str | int | None = None
    quoted_status: "_Quote | None" = None


class _Card(Struct):
    url: str | None = None


class _Status(Struct):
    id: _Name | int
    created_at: str
    account: _Account
    content: str | None = None
    visibility: str = "public"
    spoiler_text: str | None = None
    sensitive: bool | None = None
    url: str | None = None
    edited_at: str | None = None
    reblogs_count: _Count | None = None
    tags: list[_Tag] | None = None
    media_attachments: list[_Media] | None = None
    reblog: "_Status | None" = None
    in_reply_to_id: str | int | None = None
    quote: _Quote | None = None
    card: _Card | None = None
    language: object = None


class _Event(Struct):
    event: str
    payload: Raw = Raw(b"null")


class _Attachment(Struct, rename="camel"):
    media_type: str | None = None
    url: object = None
    name: str | None = None


class _Shares(Struct, rename="camel"):
    total_items: _Count = 0


class _Addressed(Struct, kw_only=True):
    to: list[str] | str | None = None
    cc: list[str] | str | None = None

    def audience(self) -> list[str]:
        fields = [[one] if isinstance(one, str) else one or [] for one in (self.to, self.cc)]
        return fields[0] + fields[1]


class _Object(_Addressed):
    id: _Name
    type: str = ""
    published: str | None = None
    updated: str | None = None
    content: str | None = None
    summary: str | None = None
    sensitive: bool | None = None
    url: object = None
    author: object = field(default=None, name="attributedTo")
    tag: list[_Tag] | _Tag | None = None
    attachment: list[_Attachment] | _Attachment | None = None
    shares: _Shares | str | None = None
    reply_to: object = field(default=None, name="inReplyTo")
    quote: object = None
    quote_url: object = field(default=None, name="quoteUrl")
    quote_uri: object = field(default=None, name="quoteUri")
    by_language: object = field(default=None, name="contentMap")


class _Activity(_Addressed):
    type: str
    actor: _Name
    object: Raw
    id: str | None = None
    published: str | None = None


_status, _event = Decoder(_Status, strict=False).decode, Decoder(_Event).decode
_activity, _object = Decoder(_Activity).decode, Decoder(_Object | _Name).decode


def take_event(text: str, ledger: Ledger) -> None:
    """A WebSocket's payload is JSON within a string, which some recorders unpack."""
    event = _event(text)
    is_packed = memoryview(event.payload)[:1] == b'"'
    payload = decode(event.payload, type=str) if is_packed else bytes(event.payload).decode()
    take_payload(event.event, payload, ledger)


def take_payload(event: str, payload: str, ledger: Ledger) -> None:
    if event in ("update", "status.update"):
        take_status(payload, ledger)
    elif event != "delete":
        ledger.skip()
    elif re.fullmatch(r"[\w-]+", payload) and payload != "null":
        ledger.delete(f"mastodon:{payload}")
    else:
        raise ValueError("the delete names no status")


def take_status(text: str, ledger: Ledger) -> None:
    status = _status(text)
    original = status.reblog or status
    if not ledger.admits(public={status.visibility, original.visibility} <= {"public", "unlisted"}):
        return
    post = _from_status(original)
    if status.reblog:
        ledger.repost(f"mastodon:{status.id}", post.id, _user(status.account), post)
    else:
        ledger.post(post)


def _from_status(status: _Status) -> Post:
    media = status.media_attachments or []
    pictures = (one.url if one.type == "image" else one.preview_url for one in media)
    quote = status.quote and (status.quote.quoted_status or status.quote)
    quoted = quote and (quote.quoted_status_id or quote.id)
    text, links = _text_and_links(status.content)
    return Post(
        f"mastodon:{status.id}",
        _user(status.account),
        microseconds(status.created_at),
        text,
        paragraphs([status.spoiler_text, *(one.description for one in media)]),
        tag_list([tag.name for tag in status.tags or ()]),
        None if status.sensitive else next(filter(None, pictures), None),
        status.url,
        "mastodon",
        status.reblogs_count or 0,
        edited=microseconds(status.edited_at) if status.edited_at else 0,
        reply_to=f"mastodon:{status.in_reply_to_id}" if status.in_reply_to_id else None,
        quote_of=f"mastodon:{quoted}" if quoted else None,
        links=link_list([*links, status.card.url if status.card else None]),
        lang=status.language if isinstance(status.language, str) else None,
    )


def take_activity(text: str, ledger: Ledger) -> None:
    activity = _activity(text)
    if activity.type not in ("Create", "Update", "Announce", "Delete", "Undo"):
        ledger.skip()
        return
    target = _object(activity.object)
    note = _Object(target) if isinstance(target, str) else target
    id, actor = _status_id(note.id), _handle(activity.actor)
    author = note.author if activity.type == "Announce" else activity.actor
    _learn_name(author, note.url, ledger)
    audiences = [audience for one in (activity, note) if (audience := one.audience())]
    is_public = bool(audiences) and not any(map(_PUBLIC.isdisjoint, audiences))
    if activity.type == "Delete" and note.id == activity.actor:
        ledger.delete_user(actor)
    elif activity.type == "Delete":
        # The name behind a number may not be at hand, but the address shows whose post it is.
        is_own = _NUMBERED.fullmatch(actor) and note.id.startswith(f"{actor}/")
        ledger.delete(id, None if is_own else actor)
    elif activity.type == "Undo" and note.type in ("Announce", ""):
        ledger.undo_repost(id)
    elif activity.type == "Announce":
        if ledger.admits(public=is_public):
            original = None
            if note.type in _POSTS and note.published and isinstance(note.author, str):
                original = _from_note(note, _handle(note.author), note.published)
            ledger.repost(_status_id(activity.id or f"{actor} {id}"), id, actor, original)
    elif activity.type == "Undo" or note.type not in _POSTS:
        ledger.skip()
    elif ledger.admits(public=is_public):
        ledger.post(_from_note(note, actor, note.published or activity.published))


def _learn_name(actor: object, page: object, ledger: Ledger) -> None:
    numbered, named = _NUMBERED.fullmatch(str(actor)), _PAGE.fullmatch(str(page))
    if numbered and named and numbered[1] == named[1]:
        ledger.names[numbered[0]] = f"{named[2]}@{named[1]}"


def _from_note(note: _Object, user: str, published: str | None) -> Post:
    if not published:
        raise ValueError("the post has no `published` time")
    media = [note.attachment] if isinstance(note.attachment, _Attachment) else note.attachment or []
    tags = [note.tag] if isinstance(note.tag, _Tag) else note.tag or []
    # An archive gives paths within itself, which nobody can fetch.
    urls = (str(one.url) for one in media if (one.media_type or "").startswith("image/"))
    pictures = (url for url in urls if url.startswith(("https://", "http://")))
    text, links = _text_and_links(note.content)
    return Post(
        _status_id(note.id),
        user,
        microseconds(published),
        text,
        paragraphs([note.summary, *(one.name for one in media)]),
        tag_list([tag.name for tag in tags if tag.type == "Hashtag"]),
        None if note.sensitive else next(pictures, None),
        note.url if isinstance(note.url, str) else None,
        "mastodon",
        note.shares.total_items if isinstance(note.shares, _Shares) else 0,
        edited=microseconds(note.updated) if note.updated else 0,
        reply_to=_referenced(note.reply_to),
        quote_of=_referenced(note.quote or note.quote_url or note.quote_uri),
        links=link_list(links),
        lang=",".join(note.by_language) or None if isinstance(note.by_language, dict) else None,
    )


def _referenced(post: object) -> str | None:
    uri = post.get("id") if isinstance(post, dict) else post
    return _status_id(uri) if uri and isinstance(uri, str) else None


def plain_text(html: str | None) -> str:
    return _text_and_links(html)[0]


def _text_and_links(html: str | None) -> tuple[str, list[str | None]]:
    """Mastodon splits links and hashtags among spans, so only blocks and breaks part words."""
    if not html:
        return "", []
    root = etree.fromstring(b"<body>" + _BREAK.sub("\n<", html).encode(), _HTML)
    etree.strip_elements(root, "script", "style", with_tail=False)
    anchors = (a for a in root.iter("a") if not "".join(a.itertext()).startswith(("#", "@")))
    text = str(etree.tostring(root, method="text", encoding="unicode")).strip()
    return text, [anchor.get("href") for anchor in anchors]


def _status_id(uri: str) -> str:
    """The id that the post's own server gives it in the API, where the URI shows that."""
    return f"mastodon:{match[1]}" if (match := _STATUS.fullmatch(uri)) else uri


def _user(account: _Account) -> str:
    if not (name := account.url or account.acct or account.id):
        raise ValueError("the account has no url, acct or id")
    if (numbered := _NUMBERED.fullmatch(str(name))) and (own := account.acct or account.username):
        return own if "@" in own else f"{own}@{numbered[1]}"
    return _handle(str(name))


@lru_cache(maxsize=4096)
def _handle(profile: str) -> str:
    """name@server, from the profile's address in the API or in an archive."""
    return f"{match[2]}@{match[1]}" if (match := _PROFILE.fullmatch(profile)) else profile
