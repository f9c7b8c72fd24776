"""Cut one input into parts that can each be read alone."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice

import numpy as np
import polars as pl

from eventlens.read.content import Content
from eventlens.read.delimited import Layout, find_layout, read_laid_out
from eventlens.read.frames import frame_table, reading_parquet
from eventlens.read.json_files import is_json_lines, is_stream, read_json_lines
from eventlens.read.model import RawTable
from eventlens.read.sources import tell_format
from eventlens.read.yfcc import read_yfcc, yfcc_columns

# How far to look for the start of a row, and how many of those to weigh.
_SEARCH_BYTES = 1 << 18
_CANDIDATES = 100
_SAMPLE_ROWS = 1_000
_LINE_END = re.compile(b"\n")


@dataclass(frozen=True)
class Part:
    size: int
    # Holds the bytes or rows, and counts their lines from 1.
    parse: Callable[[], RawTable]
    lines_before: int = 0
    opens: bool = True

    def table(self) -> RawTable:
        table, shift = self.parse(), self.lines_before
        bad_lines = [bad._replace(line=bad.line + shift) for bad in table.bad_lines]
        return replace(
            table, lines=lambda: table.lines().cast(pl.Int64) + shift, bad_lines=bad_lines
        )


# Gives an input's parts, of about so many bytes of text.
Cutter = Callable[[int], Iterator[Part]]


def file_cutter(content: Content, name: str, mapping: Mapping[str, str]) -> Cutter | None:
    """None for a file that can only be read whole."""
    head = content.head
    match tell_format(head, name):
        case "parquet":
            return partial(_parquet_parts, content)
        case _ if content.has_old_line_ends:
            return None
        case "yfcc":
            parse = partial(read_yfcc, names=yfcc_columns(head))
            return partial(_line_parts, content, parse)
        case "json" if is_json_lines(head) and not is_stream(head):
            return partial(_line_parts, content, partial(_read_records, mapping=mapping))
        case "delimited":
            return partial(_delimited_parts, content, find_layout(head, mapping))
    return None


def frame_parts(rows: pl.LazyFrame, kind: str, size: int) -> Iterator[Part]:
    height, width = measure(rows)
    step = max(1, size // width)
    for start in range(0, max(height, 1), step):
        # A slice would bring its whole frame's text along when it is pickled.
        packed = rows.slice(start, step).collect().serialize()
        share = width * min(step, height - start)
        yield Part(share, partial(_unpack, packed, kind), start, opens=not start)


def measure(rows: pl.LazyFrame) -> tuple[int, int]:
    """How many rows there are, and about how many bytes each takes as text."""
    sample = frame_table(rows.head(_SAMPLE_ROWS).collect(), "").cells
    width = int(sample.estimated_size()) // max(1, sample.height) + sample.width
    return rows.select(pl.len()).collect().item(), max(1, width)


def _unpack(packed: bytes, kind: str) -> RawTable:
    return frame_table(pl.DataFrame.deserialize(packed), kind)


def _parquet_parts(content: Content, size: int) -> Iterator[Part]:
    with reading_parquet(content) as rows:
        yield from frame_parts(rows, "parquet", size)


def _read_records(content: Content, mapping: Mapping[str, str]) -> RawTable:
    return read_json_lines(content.lines(), mapping)


def _line_parts(
    content: Content, parse: Callable[[Content], RawTable], size: int
) -> Iterator[Part]:
    return _numbered(content.blocks(size), parse, parse)


def _delimited_parts(content: Content, layout: Layout, size: int) -> Iterator[Part]:
    first, later = (
        partial(read_laid_out, layout=replace(layout, skip=n)) for n in (layout.skip, 0)
    )
    return _numbered(_whole_rows(content, layout, size), first, later)


def _numbered(
    blocks: Iterable[bytes],
    first: Callable[[Content], RawTable],
    later: Callable[[Content], RawTable],
) -> Iterator[Part]:
    lines = 0
    for block in blocks:
        parse = partial(later if lines else first, Content(block, is_text=True))
        yield Part(len(block), parse, lines, opens=not lines)
        lines += _count(block, "\n", len(block))


def _whole_rows(content: Content, layout: Layout, size: int) -> Iterator[bytes]:
    """Blocks that end where a row does, although a quoted value may hold line breaks."""
    row = _row_pattern(layout)
    header = len(b"\n".join(content.head.split(b"\n", layout.skip)[: layout.skip])) + 1
    data, start = bytearray(), header + size
    for block in chain(content.blocks(), [b""]):
        data += block
        while len(data) > start + (_SEARCH_BYTES if block else 0):
            end = _next_row(data, start, row)
            yield bytes(memoryview(data)[:end])
            del data[:end]
            start = size
    if data:
        yield bytes(data)


def _row_pattern(layout: Layout) -> re.Pattern[bytes]:
    """A line break before a well-quoted row of the header's width, with a digit in its time."""
    mark = layout.mark
    cell = rf'(?: *"(?:[^"]|"")*+"|[^"\n{mark}]*+)'
    before, after = layout.time, len(layout.header) - 1 - layout.time
    time = rf'(?=(?: *"[^"\n0-9]*|[^"\n{mark}0-9]*)[0-9]){cell}'
    cells = rf"(?:{cell}{mark}){{{before}}}{time}(?:{mark}{cell}){{{after}}}"
    return re.compile(rf"\n(?={cells}\r?\n)".encode())


def _next_row(data: bytearray, start: int, row: re.Pattern[bytes]) -> int:
    """The first row after `start` that is outside quotes or, after a stray quote, the first."""
    quotes, stop = _count(data, '"', start), start + _SEARCH_BYTES
    rows = [match.end() for match in islice(row.finditer(data, start, stop), _CANDIDATES)]
    # Where no row is plain, as when each omits its empty cells, only the quotes can tell.
    lines = (match.end() for match in _LINE_END.finditer(data, start, stop) if stop < len(data))
    outside = (end for end in rows or lines if (quotes + data.count(b'"', start, end)) % 2 == 0)
    return next(chain(outside, rows), len(data))


def _count(data: bytes | bytearray, character: str, end: int) -> int:
    """Several times as fast as bytes.count, and other threads run meanwhile."""
    codes = np.frombuffer(data, np.uint8, end)
    blocks = np.array_split(codes, 1 + (end >> 20))
    return int(sum(np.count_nonzero(block == ord(character)) for block in blocks))
