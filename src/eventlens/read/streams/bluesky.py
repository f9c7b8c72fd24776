"""Jetstream's lines and the API's views, by the lexicons app.bsky.feed, .embed and .richtext."""

import re
from contextlib import suppress
from typing import Annotated, Literal

from msgspec import Meta, Raw, Struct, field
from msgspec.json import Decoder

from eventlens.read.streams.ledger import (
    Ledger,
    Post,
    link_list,
    microseconds,
    paragraphs,
    tag_list,
)

_POST, _REPOST = "app.bsky.feed.post", "app.bsky.feed.repost"
_PROFILE = "app.bsky.actor.profile"
_POST_URI = re.compile(r"at://([^/]+)/app\.bsky\.feed\.post/([^/]+)")
# The labels with which Bluesky keeps a post or an account from the public.
_PRIVATE = {"!no-unauthenticated", "!hide", "!takedown"}
_WARNINGS = {"!warn", "porn", "sexual", "nudity", "graphic-media", "gore"}
_PICTURE = "https://cdn.bsky.app/img/feed_fullsize/plain/{}/{}@jpeg"
_CLOCK_SLACK = 300_000_000
# People import their old tweets under their true dates, but none is older than this.
_EARLIEST = microseconds("2006-03-21")

_Name = Annotated[str, Meta(min_length=1)]


class _Link(Struct):
    cid: str = field(name="$link")


class _Blob(Struct):
    ref: _Link | None = None
    cid: str | None = None  # The form of early records.


class _Image(Struct):
    alt: str | None = None
    image: _Blob | None = None
    fullsize: str | None = None  # In a view.


class _Reference(Struct):
    uri: str | None = None
    record: "_Reference | None" = None


class _Embed(Struct):
    """Images, a gallery's `items`, a video with its `alt`, or a quote with such `media`."""

    images: list[_Image] = []
    items: list[_Image] = []
    alt: str | None = None
    media: "_Embed | list[_Image] | None" = None
    record: _Reference | None = None
    external: _Reference | None = None
    thumbnail: str | None = None  # Of a video, in a view.


class _Feature(Struct):
    tag: str = ""
    uri: str | None = None


class _Facet(Struct):
    features: list[_Feature] = []


class _Label(Struct):
    val: str = ""
    neg: bool | None = None


class _Labels(Struct):
    values: list[_Label] | None = None


class _Profile(Struct):
    labels: _Labels | list[_Label] | None = None


class _Reply(Struct):
    parent: _Reference | None = None


class _Post(Struct, rename="camel"):
    text: str
    created_at: str | float | None = None
    facets: list[_Facet] | None = None
    tags: list[str] | None = None
    embed: _Embed | None = None
    labels: _Labels | None = None
    reply: _Reply | None = None
    langs: object = None  # An odd one must not cost the post.


class _Subject(Struct):
    uri: _Name


class _Repost(Struct):
    subject: _Subject


class _Commit(Struct):
    operation: Literal["create", "update", "delete"]
    collection: str
    rkey: _Name
    record: Raw = Raw(b"null")


class _Account(Struct):
    active: bool
    status: str | None = None


class _Event(Struct):
    did: _Name
    time_us: Annotated[int, Meta(gt=0, lt=microseconds("9999-01-01"))]
    commit: _Commit | None = None
    account: _Account | None = None


class _Payload(Struct, rename="camel"):
    """Jetstream's current form, which has a commit's fields in the event itself."""

    did: _Name | None = None
    time: str | None = None
    witnessed_at: str | None = None
    operation: str | None = None
    account: _Account | None = None
    payload: Raw = Raw(b"")


class _Actor(Struct, rename="camel"):
    did: _Name
    labels: list[_Label] | None = None
    indexed_at: str | None = None


class _Reason(Struct, rename="camel"):
    by: _Actor | None = None
    uri: str | None = None


class _View(Struct, rename="camel"):
    """A post as the API shows it, or as its repository lists it: a `value` and no `author`."""

    uri: _Name
    author: _Actor | None = None
    record: Raw = Raw(b"")
    value: Raw = Raw(b"null")
    indexed_at: str | None = None
    embed: _Embed | None = None
    labels: list[_Label] | None = None
    repost_count: Annotated[int, Meta(ge=0, lt=2**62)] | None = None


class _Node(Struct):
    """An entry of a feed or of a thread. One that is blocked or not found has no `post`."""

    post: Raw = Raw(b"")
    reason: _Reason | None = None
    parent: "_Node | None" = None
    replies: "list[_Node] | None" = None
    value: "_Node | None" = None
    thread: "_Node | list[_Node] | None" = None


_NO_EMBED = _Embed()
# Not strict, as tools that pass a recording on may write 12 as 12.0 or "12".
_event = Decoder(_Event, strict=False).decode
_post, _repost = Decoder(_Post).decode, Decoder(_Repost).decode
_payload, _commit = Decoder(_Payload).decode, Decoder(_Commit).decode
_view, _node = Decoder(_View, strict=False).decode, Decoder(_Node).decode
_profile, _actor = Decoder(_Profile | None).decode, Decoder(_Actor).decode


def take_event(text: str, ledger: Ledger) -> None:
    _take(_event(text), ledger)


def take_message(text: str, ledger: Ledger) -> None:
    """An event of the current form, in its envelope or without."""
    event = _payload(text)
    data = bytes(event.payload) or text
    if event.payload:
        event = _payload(data)
    time = event.witnessed_at or event.time
    if not (event.operation or event.account):
        ledger.skip()
    elif not (event.did and time):
        raise ValueError("the event has no `did` or no `time`")
    else:
        commit = _commit(data) if event.operation else None
        _take(_Event(event.did, microseconds(time), commit, event.account), ledger)


def _take(event: _Event, ledger: Ledger) -> None:
    commit, account, did, time = event.commit, event.account, event.did, event.time_us
    # An account that is deactivated or suspended is only resting.
    if account and not account.active and account.status in ("deleted", "takendown"):
        # Its posts go, but its DID may be used again, as may a deleted post's key.
        ledger.delete_user(did, time)
    elif commit and commit.collection == _PROFILE:
        profile = _profile(commit.record)
        if profile and _values(profile.labels) & _PRIVATE:
            ledger.turn_private(did, time)
        elif commit.operation != "create":
            ledger.turn_public(did, time)
        ledger.skip()
    elif not commit or commit.collection not in (_POST, _REPOST):
        ledger.skip()
    else:
        uri = f"at://{did}/{commit.collection}/{commit.rkey}"
        if commit.collection == _REPOST and commit.operation == "delete":
            ledger.undo_repost(uri)
        elif commit.collection == _REPOST:
            ledger.repost(uri, _repost(commit.record).subject.uri, did)
        elif commit.operation == "delete":
            ledger.delete(uri, did, time)
        else:
            record = _post(commit.record)
            if ledger.admits(public=not (record.labels and _values(record.labels) & _PRIVATE)):
                ledger.post(_as_post(did, commit.rkey, time, record))


def take_profile(text: str, ledger: Ledger) -> None:
    _is_public(_actor(text), 0, ledger)
    ledger.skip()


def take_node(text: str, ledger: Ledger) -> None:
    waiting = [_node(text)]
    while waiting:
        node = waiting.pop()
        thread = node.thread if isinstance(node.thread, list) else [node.thread]
        inner = [one for one in (node.parent, node.value, *thread, *(node.replies or ())) if one]
        waiting += reversed(inner)
        if node.post:
            with ledger.reading(view := bytes(node.post).decode()):
                take_view(view, ledger, node.reason)
        elif not inner:
            ledger.skip()


def take_view(text: str, ledger: Ledger, reason: _Reason | None = None) -> None:
    view = _view(text)
    if not (uri := _POST_URI.fullmatch(view.uri)):
        ledger.skip()
        return
    record = _post(view.record or view.value)
    arrived = microseconds(view.indexed_at or str(record.created_at))
    labels = _values(view.labels) | _values(record.labels)
    author = view.author or _Actor(uri[1])
    if not ledger.admits(public=_is_public(author, arrived, ledger) and not labels & _PRIVATE):
        return
    post = _as_post(author.did, uri[2], arrived, record)
    shown = _images(view.embed)[0].fullsize if view.embed else None
    is_sensitive = (labels | _values(author.labels)) & _WARNINGS or _values(record.labels)
    post = post._replace(
        url=None if is_sensitive else post.url or shown, reposts=view.repost_count or 0
    )
    if reason and reason.by:
        _is_public(reason.by, arrived, ledger)
        ledger.repost(reason.uri or f"{reason.by.did} {post.id}", post.id, reason.by.did, post)
    else:
        ledger.post(post)


def _is_public(actor: _Actor, time: int, ledger: Ledger) -> bool:
    """A private account's other posts go too. It was private at `time` or later."""
    is_private = bool(_values(actor.labels) & _PRIVATE)
    if is_private:
        ledger.turn_private(actor.did, microseconds(actor.indexed_at) if actor.indexed_at else time)
    return not is_private


def _values(labels: _Labels | list[_Label] | None) -> set[str]:
    listed = labels.values if isinstance(labels, _Labels) else labels
    return {label.val for label in listed or () if not label.neg}


def _as_post(did: str, key: str, arrived: int, record: _Post) -> Post:
    features = [feature for facet in record.facets or () for feature in facet.features]
    embed = record.embed or _NO_EMBED
    images = _images(record.embed)
    blob = images[0].image if images else None
    cid = blob and (blob.ref.cid if blob.ref else blob.cid)
    # The labels that authors give their own posts are all warnings.
    is_sensitive = record.labels and record.labels.values
    quoted = embed.record and (embed.record.record or embed.record).uri
    card = embed.media.external if isinstance(embed.media, _Embed) else embed.external
    return Post(
        f"at://{did}/{_POST}/{key}",
        did,
        _believed(record.created_at, arrived),
        record.text,
        paragraphs([image.alt for image in images]),
        tag_list([feature.tag for feature in features] + (record.tags or [])),
        _PICTURE.format(did, cid) if cid and not is_sensitive else None,
        f"https://bsky.app/profile/{did}/post/{key}",
        "bluesky",
        arrived=arrived,
        edited=arrived,
        reply_to=record.reply.parent.uri if record.reply and record.reply.parent else None,
        quote_of=quoted if quoted and f"/{_POST}/" in quoted else None,
        links=link_list([*(feature.uri for feature in features), card.uri if card else None]),
        lang=",".join(map(str, record.langs)) or None if isinstance(record.langs, list) else None,
    )


def _images(embed: _Embed | None) -> list[_Image]:
    if embed is None:
        return []
    inner = embed.media if isinstance(embed.media, list) else _images(embed.media)
    return embed.images or embed.items or inner or [_Image(embed.alt, fullsize=embed.thumbnail)]


def _believed(stated: str | float | None, arrived: int) -> int:
    """The client's own time, unless it cannot be true."""
    with suppress(ValueError):
        if _EARLIEST <= (time := microseconds(str(stated))) <= arrived + _CLOCK_SLACK:
            return time
    return arrived
