"""JSON documents and JSON Lines: plain records, API replies, posts and GeoJSON."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import polars as pl

from eventlens.base.errors import InputError
from eventlens.read.columns import has_time, key, literal, recognise
from eventlens.read.content import NOT_UTF8, Content, join_lines, without_half_emoji
from eventlens.read.limits import TOO_DEEP, check_cells, check_width
from eventlens.read.model import BadLine, RawTable
from eventlens.read.values import stack, text_table

# Keys under which replies and exports keep their records.
_ENVELOPES = frozenset(
    [
        "photos",
        "photoset",
        "photo",
        "data",
        "items",
        "results",
        "records",
        "rows",
        "posts",
        "feed",
        "statuses",
        "tweets",
        "tweet",
        "features",
        "ordereditems",
    ]
)
# Flickr's default reply is a function call, and a Twitter archive an assignment.
SCRIPT_PREFIX = re.compile(r"\s*(jsonFlickrApi\(|window\.YTD[\w.]* *=)")
# How Mastodon's streaming API begins over HTTP.
SERVER_SENT = re.compile(r"(:\)|:thump|event: [\w.]+)\s*(\n|$)")
_SAMPLE = 20
_INFERRED = 2_000
_NOT_SPACE = re.compile(r"\S")
_DECODER = json.JSONDecoder(strict=False)


def read_json(content: Content, mapping: Mapping[str, str], private: bool = False) -> RawTable:
    from eventlens.read.streams.records import read_stream, reader_of

    if is_stream(content.head):
        return read_stream(content.lines(), private, mapping=mapping)
    if is_json_lines(content.head):
        return read_json_lines(content.lines(), mapping)
    try:
        text = content.read().decode()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line}: {NOT_UTF8}") from error
    if prefix := SCRIPT_PREFIX.match(text):
        text = "\n" * prefix[0].count("\n") + text[prefix.end() :].rstrip().rstrip(");")
    try:
        records = list(_document_records(text, _DECODER, mapping))
    except (ValueError, RecursionError) as error:
        place = f"line {error.lineno}: " if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(place + _cause(error)) from error
    if any(isinstance(record, dict) and reader_of(record) for record in records[:_SAMPLE]):
        lines = {"line": _start_lines(text, mapping), "text": list(map(json.dumps, records))}
        return read_stream([pl.DataFrame(lines)], private, mapping=mapping)
    if all(isinstance(record, dict) and record for record in records):
        return RawTable(
            _merge_spellings(text_table(records)),
            "json",
            lambda: pl.Series(_start_lines(text, mapping)),
        )
    cells, starts, bad_lines = _tabulate(records, _start_lines(text, mapping))
    return RawTable(_merge_spellings(cells), "json", lambda: starts, bad_lines)


def is_stream(head: bytes) -> bool:
    from eventlens.read.streams.records import is_record

    # A recording can begin in the middle of a line.
    start = head.decode(errors="replace").split("\n", _SAMPLE)[:_SAMPLE]
    is_lines = start[0].strip() not in ("[", "{") and any(map(is_record, start))
    return is_lines or bool(SERVER_SENT.match(start[0]))


def is_json_lines(head: bytes) -> bool:
    """In a document, a comma follows every record but the last; here none does."""
    lines = [line for line in map(bytes.strip, head.split(b"\n", 20)[:20]) if line]
    whole = [line.startswith(b"{") and line.endswith(b"}") for line in lines]
    return len(lines) > 1 and (whole[0] or (sum(whole) > 1 and 2 * sum(whole) >= len(lines)))


def read_json_lines(given: Iterable[pl.DataFrame], mapping: Mapping[str, str]) -> RawTable:
    blocks, numbers, bad_lines = [], [], []
    for lines in given:
        lines = lines.filter(pl.col("text").str.contains(r"\S"))
        if (cells := _parse_block(lines["text"], mapping)) is not None:
            starts = lines["line"].cast(pl.Int64)
        else:
            records, record_lines = [], []
            for line, text in lines.iter_rows():
                try:
                    found = list(_unwrap(_DECODER.decode(text), mapping))
                except (ValueError, RecursionError) as error:
                    bad_lines.append(BadLine(line, text, _cause(error)))
                else:
                    records += found
                    record_lines += [line] * len(found)
            cells, starts, others = _tabulate(records, record_lines)
            bad_lines += others
        damaged = lines.filter(pl.col("text").str.contains("\ufffd", literal=True))
        damaged = damaged.filter(pl.col("line").cast(pl.Int64).is_in(starts.implode()))
        bad_lines += [BadLine(line, text, NOT_UTF8, kept=True) for line, text in damaged.rows()]
        blocks.append(cells)
        numbers.append(starts)
    cells = _merge_spellings(stack(blocks))
    return RawTable(cells, "jsonl", lambda: pl.concat(numbers), bad_lines)


def _parse_block(lines: pl.Series, mapping: Mapping[str, str]) -> pl.DataFrame | None:
    """Well-formed, plain records by polars, every value as text so that no long id is rounded."""
    # polars recurses into nested values without a limit.
    if lines.is_empty() or (lines.str.count_matches(r"[\[{]") > 500).any():
        return None
    # It also takes quadratic time over many different keys, so is shown few lines at once.
    lines = without_half_emoji(lines)
    names: dict[str, pl.DataType] = {}
    parts = [join_lines(lines.slice(n, _INFERRED)) for n in range(0, len(lines), _INFERRED)]
    data = b"".join(parts)
    with suppress(pl.exceptions.PolarsError):
        for part in parts:
            names |= pl.scan_ndjson(part, infer_schema_length=None).collect_schema()
            check_width(len(names))
            check_cells(len(lines), len(names), len(data))
        if has_time(recognise(names, mapping)):
            cells = pl.read_ndjson(data, schema=dict.fromkeys(names, pl.String))
            return cells if cells.height == len(lines) else None
    return None


def _document_records(
    text: str, decoder: json.JSONDecoder, mapping: Mapping[str, str]
) -> Iterator[Any]:
    """The records of one document, or of several in a row, as `jq` prints them."""
    position = 0
    while start := _NOT_SPACE.search(text, position):
        document, position = decoder.raw_decode(text, start.start())
        yield from _unwrap(document, mapping, outermost=True)


def _unwrap(value: Any, mapping: Mapping[str, str], *, outermost: bool = False) -> Iterator[Any]:
    if isinstance(value, list):
        for element in value:
            yield from _unwrap(element, mapping)
    elif not isinstance(value, dict):
        yield value
    elif value.get("stat") == "fail":
        raise InputError(f"Flickr replied with an error: {value.get('message')!r}")
    elif value.get("type") == "Feature":
        yield _feature(value)
    elif (inner := _enveloped(value, mapping, outermost)) is None:
        yield value
    else:
        for record in _unwrap(inner, mapping):
            # A Flickr album names its owner once.
            if "owner" in value and isinstance(record, dict):
                record.setdefault("owner", value["owner"])
            yield record


def _enveloped(value: dict[str, Any], mapping: Mapping[str, str], outermost: bool) -> Any:
    """What the object wraps, or None if it is a record itself."""
    if not outermost and _ENVELOPES.isdisjoint(value):
        return None
    from eventlens.read.streams.records import reader_of

    if reader_of(value):  # Such as a thread, or tweets beside the users and pictures they name.
        return None
    fields = recognise(value, mapping)
    if outermost and value and all(isinstance(inner, dict) for inner in value.values()):
        if has_time(fields):
            return _columns_as_records(value)
        if _ENVELOPES.isdisjoint(value) and has_time(
            recognise(next(iter(value.values())), mapping)
        ):
            return _keyed_records(value, mapping)
    # An export may state its own date beside its records, but has no id.
    if has_time(fields) and (not outermost or "id" in fields):
        return None
    wrapped = {name: inner for name, inner in value.items() if _holds_objects(inner)}
    if known := [inner for name, inner in wrapped.items() if name.lower() in _ENVELOPES]:
        return known[0]
    lists = [inner for inner in wrapped.values() if isinstance(inner, list)]
    return max(lists, key=len) if outermost and lists and not has_time(fields) else None


def _columns_as_records(table: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    """pandas writes {column: {row: value}} unless told otherwise."""
    rows = dict.fromkeys(row for column in table.values() for row in column)
    return [{name: column.get(row) for name, column in table.items()} for row in rows]


def _keyed_records(table: dict[str, dict[str, Any]], mapping: Mapping[str, str]) -> list[Any]:
    """{id: record}"""
    if "id" not in recognise(next(iter(table.values())), mapping):
        for name, record in table.items():
            record.setdefault("id", name)
    return list(table.values())


def _holds_objects(value: Any) -> bool:
    if isinstance(value, list):
        return not value or any(isinstance(element, dict) for element in value)
    return isinstance(value, dict)


def _feature(feature: dict[str, Any]) -> dict[str, Any]:
    """Flatten a GeoJSON feature in place, which keeps the line noted for it."""
    properties = feature.pop("properties", None)
    del feature["type"]
    feature.update(properties if isinstance(properties, dict) else {})
    return feature


def _start_lines(text: str, mapping: Mapping[str, str]) -> list[int]:
    """Decode again, noting each object's line. Objects are built in the order that they close."""
    closed, opened, line, position = [], [], 1, 0
    for token in re.finditer(r'"(?:[^"\\]++|\\.)*+"|([{}])', text):
        if token[1] == "{":
            line += text.count("\n", position, token.start())
            position = token.start()
            opened.append(line)
        elif token[1]:
            closed.append(opened.pop())
    decoder = json.JSONDecoder(strict=False, object_hook=partial(_Located, iter(closed)))
    lines = [1]
    for record in _document_records(text, decoder, mapping):
        lines.append(getattr(record, "line", lines[-1]))
    return lines[1:]


class _Located(dict[str, Any]):
    def __init__(self, lines: Iterator[int], pairs: dict[str, Any]) -> None:
        super().__init__(pairs)
        self.line = next(lines)


def _tabulate(
    records: list[Any], lines: list[int]
) -> tuple[pl.DataFrame, pl.Series, list[BadLine]]:
    objects, starts, bad_lines = [], [], []
    for record, line in zip(records, lines, strict=True):
        if isinstance(record, dict) and record:
            objects.append(record)
            starts.append(line)
        else:
            bad_lines.append(BadLine(line, json.dumps(record), "not a JSON object with fields"))
    return text_table(objects), pl.Series(starts, dtype=pl.Int64), bad_lines


def _merge_spellings(cells: pl.DataFrame) -> pl.DataFrame:
    """`taken` in some records and `Taken` in the others are one column."""
    merged: dict[str, pl.Series] = {}
    names: dict[str, str] = {}
    for given in cells:
        column = given.alias(literal(given.name))
        first = merged.get(names.setdefault(key(column.name), column.name))
        if first is None or (first.is_not_null() & column.is_not_null()).any():
            merged[column.name] = column
        else:
            merged[first.name] = first.fill_null(column)
    return pl.DataFrame(merged)


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON: {error.msg} (column {error.colno})"
    return TOO_DEEP if isinstance(error, RecursionError) else str(error)
