"""Inputs too large for memory, as pieces that any thread or machine can read."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.settings import Settings
from eventlens.read import columns, ids
from eventlens.read.combine import combine
from eventlens.read.content import Content
from eventlens.read.conventions import conform, survey
from eventlens.read.cuts import Cutter, Part, file_cutter, frame_parts, measure
from eventlens.read.filters import item_filter
from eventlens.read.frames import read_frame, reading_parquet
from eventlens.read.json_files import is_stream
from eventlens.read.kept import settings_for
from eventlens.read.model import Conventions, InputRecord, RawTable, Reading
from eventlens.read.nested import lift_nested
from eventlens.read.reader import checked_filter, clean_rows, naming, read_rows
from eventlens.read.report import Report
from eventlens.read.sources import holds_pictures, opening, read_content

_SURVEY_BYTES = 1 << 20
_FRAME = "the data frame"

# A size as text, and the call that reads that much.
_SizedRead = tuple[int, Callable[[], Reading]]


@dataclass(frozen=True)
class Piece:
    """Consecutive rows of one input, or several small inputs. It carries its own bytes."""

    size: int
    readers: Sequence[Callable[[], Reading]]

    def read(self) -> Reading:
        readings = [read() for read in self.readers]
        return readings[0] if len(readings) == 1 else combine(readings)


def text_bytes(source: Any) -> int:
    """A quick estimate of a table's size as plain text. A pipe counts as empty."""
    if (path := _path(source)) is None:
        with naming(_FRAME):
            height, width = measure(_rows(source, sample=True)[0])
        return width * (height if isinstance(source, pl.LazyFrame) else len(source))
    if not path.is_file():
        return 0
    with naming(path):
        return _file_bytes(path.resolve(), path.stat().st_size, path.stat().st_mtime_ns)


@lru_cache(maxsize=4096)
def _file_bytes(path: Path, size: int, changed: int) -> int:
    """A run asks several times, and an estimate unpacks the file's start."""
    with opening(path) as content:
        return _content_bytes(content)


def is_plain_table(source: Any) -> bool:
    """Not pictures, a pipe, or a stream, whose deletes and reposts reach beyond any piece."""
    if (path := _path(source)) is None:
        return True
    if holds_pictures(path) or not path.is_file():
        return False
    with naming(path), opening(path) as content:
        return not is_stream(content.head)


def cut(sources: Sequence[Any], options: Settings, size: int) -> Iterator[Piece]:
    """Pieces of about `size` bytes of text, in the order of the inputs and their rows."""
    checked_filter(options)
    held: list[Callable[[], Reading]] = []
    held_size = 0
    for read_size, read in _Inputs(options, size).reads(sources):
        held.append(read)
        held_size += read_size
        if 2 * held_size > size:
            yield Piece(held_size, held)
            held, held_size = [], 0
    if held:
        yield Piece(held_size, held)


def total(records: Iterable[InputRecord]) -> list[InputRecord]:
    """The pieces' records, summed by source."""
    totals: dict[str, InputRecord] = {}
    for record in records:
        if earlier := totals.get(record.source):
            counts = ("rows", "kept", "filtered", "unreadable", "repeated")
            sums = {name: getattr(earlier, name) + getattr(record, name) for name in counts}
            others = dict(Counter(earlier.others) + Counter(record.others))
            mapped, unused = (
                {**earlier.columns, **record.columns},
                {**earlier.unused, **record.unused},
            )
            record = replace(record, others=others, columns=mapped, unused=unused, **sums)
        totals[record.source] = record
    return list(totals.values())


class _Inputs:
    def __init__(self, options: Settings, size: int) -> None:
        self._given, self._options, self._size = options, options, size
        self._unmatched = options.required_columns
        self._seen: set[str] = set()

    def reads(self, sources: Sequence[Any]) -> Iterator[_SizedRead]:
        for given in sources:
            path = _path(given)
            with naming(path or _FRAME):
                self._options = settings_for([path] if path else [], self._given)
                yield from self._file(path) if path else self._frame(given)
        if self._unmatched and len(sources):
            raise InputError(f"--column: no input has a column {min(self._unmatched)!r}")

    def _file(self, path: Path) -> Iterator[_SizedRead]:
        source, options = str(path.resolve()), self._options
        if not self._is_new(source):
            return
        with opening(path, options.encoding) as content:
            size = _content_bytes(content)
            if size > self._size and (cutter := file_cutter(content, path.name, options.columns)):
                conventions = self._survey(cutter)
                yield from self._parts(cutter, str(path), source, conventions, content.encoding)
                return
            content = replace(content, origin=path.read_bytes()) if path.is_file() else content
            parse = partial(
                read_content, content, path.name, options.columns, options.private_posts
            )
            if self._unmatched:
                self._match(_lifted(table, options) for table in parse())
            yield size, partial(_read_whole, parse, str(path), source, options)

    def _frame(self, frame: Any) -> Iterator[_SizedRead]:
        cutter, options = partial(frame_parts, *_rows(frame)), self._options
        conventions = self._survey(cutter)
        # A frame is named after its items, so is cleaned twice.
        tables = (_table(part, conventions, options) for part in cutter(self._size))
        items = (clean_rows(table, options, Report(table, is_batch=True))[0] for table in tables)
        if self._is_new(source := ids.frame_source(items)):
            yield from self._parts(cutter, _FRAME, source, conventions)

    def _survey(self, cutter: Cutter) -> Conventions:
        def tables() -> Iterator[RawTable]:
            parts = cutter(min(self._size, _SURVEY_BYTES))
            return (_lifted(part.table(), self._options) for part in parts)

        self._match(tables())
        return survey(tables(), self._options)

    def _parts(
        self,
        cutter: Cutter,
        name: str,
        source: str,
        conventions: Conventions,
        encoding: str | None = None,
    ) -> Iterator[_SizedRead]:
        options = replace(self._options, encoding=encoding)
        for part in cutter(self._size):
            yield part.size, partial(_read_part, part, name, source, conventions, options)

    def _match(self, tables: Iterator[RawTable]) -> None:
        while self._unmatched and (table := next(tables, None)):
            names = table.cells.columns
            self._unmatched = {name for name in self._unmatched if not columns.find(names, name)}
            # Only records and sheets bring further columns later on.
            if table.format not in ("jsonl", "xlsx"):
                return

    def _is_new(self, source: str) -> bool:
        is_new = source not in self._seen
        self._seen.add(source)
        return is_new


def _read_whole(
    parse: Callable[[], list[RawTable]], name: str, source: str, options: Settings
) -> Reading:
    wanted = item_filter(options)
    with naming(name):
        return combine(
            [read_rows(_lifted(t, options), source + t.part, options, wanted) for t in parse()]
        )


def _read_part(
    part: Part, name: str, source: str, conventions: Conventions, options: Settings
) -> Reading:
    with naming(name):
        table = replace(_table(part, conventions, options), encoding=options.encoding)
        wanted = item_filter(options)
        return read_rows(table, source, options, wanted, opens=part.opens, is_piece=True)


def _table(part: Part, conventions: Conventions, options: Settings) -> RawTable:
    return conform(_lifted(part.table(), options), conventions, options)


def _lifted(table: RawTable, options: Settings) -> RawTable:
    return replace(table, cells=lift_nested(table.cells, options.columns))


def _content_bytes(content: Content) -> int:
    if content.read(4) != b"PAR1":
        return content.text_bytes()
    with reading_parquet(content) as rows:
        height, width = measure(rows)
    return height * width


def _rows(frame: Any, *, sample: bool = False) -> tuple[pl.LazyFrame, str]:
    if isinstance(frame, pl.LazyFrame) and sample:
        return frame, "polars"
    table = read_frame(frame.head(1000) if sample and hasattr(frame, "head") else frame)
    return table.cells.lazy(), table.format


def _path(source: Any) -> Path | None:
    return Path(source).expanduser() if isinstance(source, str | PathLike) else None
