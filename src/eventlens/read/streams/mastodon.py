"""Mastodon's statuses and streaming events, and the ActivityPub activities of its archives."""

import re
from functools import lru_cache
from typing import Annotated

from lxml import etree
from msgspec import Meta, Raw, Struct, field
from msgspec.json import Decoder, decode

from eventlens.read.streams.ledger import Ledger, Post, microseconds, paragraphs, tag_list

_PUBLIC = {"https://www.w3.org/ns/activitystreams#Public", "as:Public", "Public"}
_POSTS = {"Note", "Question", "Article", "Page", "Image", "Video"}
_PROFILE = re.compile(r"https?://([^/]+)/(?:@|users/)([^/@]+)")
# Shorter ids, from before 2017, were counted up and so recur on other servers.
_STATUS = re.compile(r"https?://.*/statuses/(\d{15,})(?:/activity)?")
_BREAK = re.compile(r"(?i)<(?=br\b|/(?:p|li|blockquote|pre|h\d|div)>)")
_HTML = etree.HTMLParser(encoding="utf-8", collect_ids=False)

_Name = Annotated[str, Meta(min_length=1)]
_Count = Annotated[int, Meta(lt=2**62, gt=-(2**62))]


class _Account(Struct):
    url: str | None = None
    acct: str | None = None
    id: str | int | None = None


class _Tag(Struct):
    name: str = ""
    type: str = "Hashtag"


class _Media(Struct):
    type: str = ""
    url: str | None = None
    preview_url: str | None = None
    description: str | None = None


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
    return Post(
        f"mastodon:{status.id}",
        _user(status.account),
        microseconds(status.created_at),
        plain_text(status.content),
        paragraphs([status.spoiler_text, *(one.description for one in media)]),
        tag_list([tag.name for tag in status.tags or ()]),
        None if status.sensitive else next(filter(None, pictures), None),
        status.url,
        "mastodon",
        status.reblogs_count or 0,
        edited=microseconds(status.edited_at) if status.edited_at else 0,
    )


def take_activity(text: str, ledger: Ledger) -> None:
    activity = _activity(text)
    if activity.type not in ("Create", "Update", "Announce", "Delete", "Undo"):
        ledger.skip()
        return
    target = _object(activity.object)
    note = _Object(target) if isinstance(target, str) else target
    id, actor = _status_id(note.id), _handle(activity.actor)
    audiences = [audience for one in (activity, note) if (audience := one.audience())]
    is_public = bool(audiences) and not any(map(_PUBLIC.isdisjoint, audiences))
    if activity.type == "Delete" and note.id == activity.actor:
        ledger.delete_user(actor)
    elif activity.type == "Delete":
        ledger.delete(id, actor)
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


def _from_note(note: _Object, user: str, published: str | None) -> Post:
    if not published:
        raise ValueError("the post has no `published` time")
    media = [note.attachment] if isinstance(note.attachment, _Attachment) else note.attachment or []
    tags = [note.tag] if isinstance(note.tag, _Tag) else note.tag or []
    # An archive gives paths within itself, which nobody can fetch.
    urls = (str(one.url) for one in media if (one.media_type or "").startswith("image/"))
    pictures = (url for url in urls if url.startswith(("https://", "http://")))
    return Post(
        _status_id(note.id),
        user,
        microseconds(published),
        plain_text(note.content),
        paragraphs([note.summary, *(one.name for one in media)]),
        tag_list([tag.name for tag in tags if tag.type == "Hashtag"]),
        None if note.sensitive else next(pictures, None),
        note.url if isinstance(note.url, str) else None,
        "mastodon",
        note.shares.total_items if isinstance(note.shares, _Shares) else 0,
        edited=microseconds(note.updated) if note.updated else 0,
    )


def plain_text(html: str | None) -> str:
    """Mastodon splits links and hashtags among spans, so only blocks and breaks part words."""
    if not html:
        return ""
    root = etree.fromstring(b"<body>" + _BREAK.sub("\n<", html).encode(), _HTML)
    etree.strip_elements(root, "script", "style", with_tail=False)
    return str(etree.tostring(root, method="text", encoding="unicode")).strip()


def _status_id(uri: str) -> str:
    """The id that the post's own server gives it in the API, where the URI shows that."""
    return f"mastodon:{match[1]}" if (match := _STATUS.fullmatch(uri)) else uri


def _user(account: _Account) -> str:
    if not (name := account.url or account.acct or account.id):
        raise ValueError("the account has no url, acct or id")
    return _handle(str(name))


@lru_cache(maxsize=4096)
def _handle(profile: str) -> str:
    """name@server, from the profile's address in the API or in an archive."""
    return f"{match[2]}@{match[1]}" if (match := _PROFILE.fullmatch(profile)) else profile
