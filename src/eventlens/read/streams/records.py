"""Tell a stream's records by their keys, and hand each to its reader."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

import polars as pl
from msgspec import Raw
from msgspec.json import Decoder

from eventlens.read.columns import has_time, recognise
from eventlens.read.content import without_half_emoji
from eventlens.read.model import RawTable
from eventlens.read.streams import bluesky, mastodon, twitter
from eventlens.read.streams.ledger import Ledger

_STRANGER = "no record of Bluesky, Mastodon or Twitter"
_SERVER_SENT = ("event:", "data:", ":")
_OF_JETSTREAM = {"kind", "commit", "identity", "account"}
_OF_A_PAYLOAD = {"operation", "identity", "account", "sync"}
_OF_A_MESSAGE = {"$type", "payload", "name", "error", "message"}
_OF_A_STATUS = {"visibility", "uri", "reblog", "spoiler_text", "media_attachments"}
_OF_AN_EVENT = {"stream", "event", "payload"}
_OF_A_REPLY = {"data", "includes", "meta", "errors", "matching_rules", "__twarc"}
_OF_A_PROFILE = {"did", "handle", "labels"}
# Keys under which the APIs keep a page of records, and an archive one tweet.
_PAGES = ("posts", "feed", "records", "statuses", "results", "tweets", "tweet")

_outline = Decoder(dict[str, Raw] | list[Raw]).decode

Reader = Callable[[str, Ledger], None]


def reader_of(record: Mapping[str, Any]) -> Reader | None:
    """The values may be decoded or `Raw`."""
    return _of_bluesky(record) or _of_mastodon(record) or _of_twitter(record)


def _of_bluesky(record: Mapping[str, Any]) -> Reader | None:
    keys = record.keys()
    if "did" in keys:
        if "time_us" in keys and not keys.isdisjoint(_OF_JETSTREAM):
            return bluesky.take_event
        if "seq" in keys and not keys.isdisjoint(_OF_A_PAYLOAD):
            return bluesky.take_message
        return bluesky.take_profile if keys >= _OF_A_PROFILE and "text" not in keys else None
    if "$type" in keys and len(keys) > 1 and keys <= _OF_A_MESSAGE:
        return bluesky.take_message
    if keys >= {"uri", "author", "record"} or keys == {"uri", "cid", "value"}:
        return bluesky.take_view
    if "post" in keys and _of_bluesky(_peek(record["post"])):
        return bluesky.take_node
    is_thread = "thread" in keys and _peek(record["thread"]).keys() & {"post", "uri"}
    return bluesky.take_node if is_thread and not _is_dated(record) else None


def _of_mastodon(record: Mapping[str, Any]) -> Reader | None:
    keys = record.keys()
    if keys >= {"account", "content", "created_at"} and not keys.isdisjoint(_OF_A_STATUS):
        return mastodon.take_status
    if "event" in keys and len(keys) > 1 and keys <= _OF_AN_EVENT:
        return mastodon.take_event
    return mastodon.take_activity if keys >= {"type", "actor", "object"} else None


def _of_twitter(record: Mapping[str, Any]) -> Reader | None:
    keys = record.keys()
    if twitter.is_tweet(record):
        return twitter.take_tweet
    if (
        0 < len(keys) <= 2
        and len(kinds := keys - {"timestamp_ms"}) == 1
        and kinds <= twitter.NOTICES
    ):
        # A user stream's `friends` are numbers. Objects under that key are someone's records.
        return None if "friends" in keys and _peek(record["friends"]) else twitter.take_notice
    if not keys <= _OF_A_REPLY:
        return None
    if "data" not in keys:  # A page that found nothing, or word of a broken connection.
        is_empty = "result_count" in _peek(record.get("meta"))
        return twitter.take_reply if is_empty or "title" in _peek(record.get("errors")) else None
    first = _peek(record["data"])
    is_bare_tweet = first.keys() >= {"id", "text"} and (
        keys & {"includes", "matching_rules"} or "newest_id" in _peek(record.get("meta"))
    )
    return twitter.take_reply if is_bare_tweet or _of_twitter(first) else None


def _peek(value: Any) -> Mapping[str, Any]:
    """The object itself, or the first of a list. Anything else has no keys."""
    for _ in range(2):
        if isinstance(value, Raw):
            value = _outline(value) if memoryview(value)[:1] in (b"{", b"[") else None
        if isinstance(value, dict):
            return value
        value = value[0] if isinstance(value, list) and value else None
    return {}


def _is_dated(record: Mapping[str, Any]) -> bool:
    return has_time(recognise(record, {}))


def _page_in(outline: Mapping[str, Raw]) -> list[Raw] | None:
    for name in _PAGES:
        if name in outline and reader_of(_peek(outline[name])) and not _is_dated(outline):
            inner = _outline(outline[name])
            return inner if isinstance(inner, list) else [outline[name]]
    return None


def is_record(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        outline = _outline(text)
        return isinstance(outline, dict) and bool(reader_of(outline) or _page_in(outline))
    return False


def read_stream(
    blocks: Iterable[pl.DataFrame],
    private: bool,
    strangers: list[tuple[int, str]] | None = None,
    mapping: Mapping[str, str] | None = None,
) -> RawTable:
    """Read blocks of `line` and `text`. Other records are bad lines, or go to `strangers`."""
    ledger, event = Ledger(private, mapping or {}), ""
    for block in blocks:
        texts = without_half_emoji(block["text"]).str.strip_chars()
        for line, text in zip(block["line"].to_list(), texts.to_list(), strict=True):
            ledger.line = line
            try:
                if text.startswith(_SERVER_SENT):
                    event = _take_server_sent(text, event, ledger)
                elif text and not _take(text, ledger):
                    if strangers is None:
                        _take_stranger(text, ledger)
                    else:
                        strangers.append((line, text))
            except (ValueError, OverflowError, RecursionError) as error:
                ledger.reject(text, error)
    return ledger.table()


def _take(text: str, ledger: Ledger) -> bool:
    outline = _outline(text)
    if isinstance(outline, list):  # A page of the API on one line.
        return _take_page(outline, ledger)
    if reader := reader_of(outline):
        reader(text, ledger)
        return True
    page = _page_in(outline)
    return page is not None and _take_page(page, ledger)


def _take_stranger(text: str, ledger: Ledger) -> None:
    """Among a network's records, a tweet needs no field that only Twitter has."""
    outline = _outline(text)
    fields = outline if isinstance(outline, dict) else {}
    keys = fields.keys()
    if keys >= {"id", "created_at"} and keys & {"text", "full_text"}:
        twitter.take_tweet(text, ledger)
    elif any(bytes(fields[name]) == b"[]" for name in keys & _PAGES):  # The last page is empty.
        ledger.skip()
    else:
        raise ValueError(_STRANGER)


def _take_page(records: list[Raw], ledger: Ledger) -> bool:
    texts = [bytes(record).decode() for record in records]
    if texts and not any(map(is_record, texts)):
        return False
    for text in texts:
        with ledger.reading(text):
            if not _take(text, ledger):
                _take_stranger(text, ledger)
    return True


def _take_server_sent(text: str, event: str, ledger: Ledger) -> str:
    """Gives the name of the event whose data comes next."""
    name, _, value = text.partition(":")
    value = value.strip()
    if name != "data":
        return value if name else event
    # A batch of lines can begin between an event's name and its data.
    event = event or ("delete" if value.isdigit() else "update" if is_record(value) else "other")
    mastodon.take_payload(event, value, ledger)
    return ""
