"""Jetstream's lines. The records follow the lexicons app.bsky.feed, .embed and .richtext."""

from contextlib import suppress
from typing import Annotated, Literal

from msgspec import Meta, Raw, Struct, field
from msgspec.json import Decoder

from eventlens.read.streams.ledger import Ledger, Post, microseconds, paragraphs, tag_list

_POST, _REPOST = "app.bsky.feed.post", "app.bsky.feed.repost"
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


class _Embed(Struct):
    """Images, a gallery's `items`, a video with its `alt`, or a quote with such `media`."""

    images: list[_Image] = []
    items: list[_Image] = []
    alt: str | None = None
    media: "_Embed | list[_Image] | None" = None


class _Feature(Struct):
    tag: str = ""


class _Facet(Struct):
    features: list[_Feature] = []


class _Labels(Struct):
    values: list[Raw] | None = None


class _Post(Struct, rename="camel"):
    text: str
    created_at: str | float | None = None
    facets: list[_Facet] | None = None
    tags: list[str] | None = None
    embed: _Embed | None = None
    labels: _Labels | None = None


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


# Not strict, as tools that pass a recording on may write 12 as 12.0 or "12".
_event = Decoder(_Event, strict=False).decode
_post, _repost = Decoder(_Post).decode, Decoder(_Repost).decode


def take_event(text: str, ledger: Ledger) -> None:
    event = _event(text)
    commit, account = event.commit, event.account
    # An account that is deactivated, suspended or taken down can come back.
    if account and not account.active and account.status == "deleted":
        # Its posts go, but its DID may be used again, as may a deleted post's key.
        ledger.delete_user(event.did, event.time_us)
    elif not commit or commit.collection not in (_POST, _REPOST):
        ledger.skip()
    else:
        uri = f"at://{event.did}/{commit.collection}/{commit.rkey}"
        if commit.collection == _REPOST and commit.operation == "delete":
            ledger.undo_repost(uri)
        elif commit.collection == _REPOST:
            ledger.repost(uri, _repost(commit.record).subject.uri, event.did)
        elif commit.operation == "delete":
            ledger.delete(uri, event.did, event.time_us)
        else:
            ledger.post(_as_post(uri, commit.rkey, event, _post(commit.record)))


def _as_post(uri: str, key: str, event: _Event, record: _Post) -> Post:
    tags = [feature.tag for facet in record.facets or () for feature in facet.features]
    images = _images(record.embed)
    blob = images[0].image if images else None
    cid = blob and (blob.ref.cid if blob.ref else blob.cid)
    # The labels that authors give their own posts are all warnings.
    is_sensitive = record.labels and record.labels.values
    return Post(
        uri,
        event.did,
        _believed(record.created_at, event.time_us),
        record.text,
        paragraphs([image.alt for image in images]),
        tag_list(tags + (record.tags or [])),
        _PICTURE.format(event.did, cid) if cid and not is_sensitive else None,
        f"https://bsky.app/profile/{event.did}/post/{key}",
        "bluesky",
        arrived=event.time_us,
        edited=event.time_us,
    )


def _images(embed: _Embed | None) -> list[_Image]:
    if embed is None:
        return []
    inner = embed.media if isinstance(embed.media, list) else _images(embed.media)
    return embed.images or embed.items or inner or [_Image(embed.alt)]


def _believed(stated: str | float | None, arrived: int) -> int:
    """The client's own time, unless it cannot be true."""
    with suppress(ValueError):
        if _EARLIEST <= (time := microseconds(str(stated))) <= arrived + _CLOCK_SLACK:
            return time
    return arrived
