"""Tell a stream's records by their keys, and hand each to its reader."""

from collections.abc import Callable, Iterable, Set
from contextlib import suppress

import polars as pl
from msgspec import DecodeError, Raw, ValidationError
from msgspec.json import Decoder

from eventlens.read.content import without_half_emoji
from eventlens.read.limits import TOO_DEEP
from eventlens.read.model import BadLine, RawTable
from eventlens.read.streams import bluesky, mastodon
from eventlens.read.streams.ledger import Ledger

_STRANGER = "no record of Bluesky or Mastodon"
_SERVER_SENT = ("event:", "data:", ":")
_OF_JETSTREAM = {"kind", "commit", "identity", "account"}
_OF_A_STATUS = {"visibility", "uri", "reblog", "spoiler_text", "media_attachments"}
_OF_AN_EVENT = {"stream", "event", "payload"}

_outline = Decoder(dict[str, Raw] | list[Raw]).decode


def reader_of(keys: Set[str]) -> Callable[[str, Ledger], None] | None:
    if "time_us" in keys and "did" in keys and not keys.isdisjoint(_OF_JETSTREAM):
        return bluesky.take_event
    if keys >= {"account", "content", "created_at"} and not keys.isdisjoint(_OF_A_STATUS):
        return mastodon.take_status
    if "event" in keys and len(keys) > 1 and keys <= _OF_AN_EVENT:
        return mastodon.take_event
    return mastodon.take_activity if keys >= {"type", "actor", "object"} else None


def is_record(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        outline = _outline(text)
        return isinstance(outline, dict) and reader_of(outline.keys()) is not None
    return False


def read_stream(
    blocks: Iterable[pl.DataFrame], private: bool, strangers: list[tuple[int, str]] | None = None
) -> RawTable:
    """Read blocks of `line` and `text`. Other records are bad lines, or go to `strangers`."""
    ledger, event = Ledger(private), ""
    for block in blocks:
        texts = without_half_emoji(block["text"]).str.strip_chars()
        for line, text in zip(block["line"].to_list(), texts.to_list(), strict=True):
            ledger.line = line
            try:
                if text.startswith(_SERVER_SENT):
                    event = _take_server_sent(text, event, ledger)
                elif text and not _take(text, ledger):
                    if strangers is None:
                        raise ValueError(_STRANGER)
                    strangers.append((line, text))
            except (ValueError, RecursionError) as error:
                ledger.bad_lines.append(BadLine(line, text, _cause(error)))
    return ledger.table()


def _take(text: str, ledger: Ledger) -> bool:
    outline = _outline(text)
    if isinstance(outline, list):  # A page of the API on one line.
        return _take_page(outline, ledger)
    if reader := reader_of(outline.keys()):
        reader(text, ledger)
    return reader is not None


def _take_page(records: list[Raw], ledger: Ledger) -> bool:
    texts = [bytes(record).decode() for record in records]
    if texts and not any(map(is_record, texts)):
        return False
    for text in texts:
        try:
            if not _take(text, ledger):
                raise ValueError(_STRANGER)
        except ValueError as error:
            ledger.bad_lines.append(BadLine(ledger.line, text, _cause(error)))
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


def _cause(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return TOO_DEEP
    is_syntax = isinstance(error, DecodeError) and not isinstance(error, ValidationError)
    return f"not valid JSON: {error}" if is_syntax else str(error)
