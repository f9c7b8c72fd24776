"""CSV and its relatives. polars reads a well-formed file; Python's csv mends the others."""

import csv
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import cast

import polars as pl

from eventlens.read import columns
from eventlens.read.content import NOT_UTF8, Content, join_lines
from eventlens.read.limits import MAX_LINE_BYTES, check_line, check_width
from eventlens.read.model import BadLine, RawTable

_BROKEN_QUOTE = "a quote is not closed or not doubled"
_CUT_OFF = "the file ends in the middle of this line; it seems cut off"
_SEPARATORS = ",\t;|"
_RETRIED_LINES = 20
_TAIL_BYTES = 1 << 16


@dataclass(frozen=True)
class Layout:
    separator: str
    header: tuple[str, ...]
    # Lines before the first row.
    skip: int
    # A space after each separator hides opening quotes from polars.
    padded: bool
    # Which column holds the time, counted from 0.
    time: int = 0

    @property
    def mark(self) -> str:
        """The separator, escaped for a pattern."""
        return f"\\x{ord(self.separator):02x}"

    @property
    def inner_row(self) -> str:
        """A pattern for a whole row inside a value: a quote left open has swallowed it."""
        cell = f"[^{self.mark}\\n]*"
        before = f"(?:{cell}{self.mark}){{{self.time}}}"
        after = f"(?:{cell}{self.mark}){{{len(self.header) - 1 - self.time}}}"
        return rf'\n{before}"?(?:[0-9]+[-/.:][0-9]+[-/.:][0-9]|[0-9]{{9}}){after}'


def read_delimited(content: Content, mapping: Mapping[str, str]) -> RawTable:
    return read_laid_out(content, find_layout(content.head, mapping))


def read_laid_out(content: Content, layout: Layout) -> RawTable:
    check_width(len(layout.header))
    source = content.for_csv(len(layout.header))
    kind = "tsv" if layout.separator == "\t" else "csv"
    if not layout.padded:
        try:
            cells = _parse(source, layout, skip=layout.skip)
        except (pl.exceptions.PolarsError, OSError):
            pass
        else:
            longest = [cast(int, column.str.len_bytes().max() or 0) for column in cells]
            check_line(max(longest))
            if not (
                _has_fragments(cells, layout, content) or _has_inner_rows(cells, longest, layout)
            ):
                lines = partial(_first_lines, cells, layout)
                whole, cut = _without_cut_value(cells, lines, source, layout)
                return RawTable(columns.name_columns(whole, layout.header), kind, lines, cut)
    rows, bad_lines = _mend(Content(source, is_text=True), layout)
    cells = rows.drop("line")
    if rows.height and not (bad_lines and bad_lines[-1].line >= rows["line"][-1]):
        cells, cut = _without_cut_value(cells, lambda: rows["line"], source, layout)
        bad_lines += cut
    named = columns.name_columns(cells, layout.header)
    return RawTable(named, kind, lambda: rows["line"], bad_lines)


def _without_cut_value(
    cells: pl.DataFrame, lines: Callable[[], pl.Series], source: Path | bytes, layout: Layout
) -> tuple[pl.DataFrame, list[BadLine]]:
    """Report a last line that stops short. Half a number or date would be misread, so it goes."""
    text = _last_line(source)
    filled = [n for n, cell in enumerate(cells.row(-1) if cells.height else ()) if cell]
    if not text.strip() or not filled:
        return cells, []
    column = cells.to_series(filled[-1])
    ending = re.match(rf'(?:(?:"")? *{layout.mark})*', text.rstrip(" ")[::-1])
    empty = ending[0].count(layout.separator) if ending else 0
    value, before = column[-1], column.head(-1).tail(20).drop_nulls()
    is_partial = bool(
        not empty
        and len(before)
        and (before.str.len_chars() > len(value)).all()
        and re.fullmatch(r"[-+0-9.,:/ T]+", value)
    )
    # In the last column only a time can show a cut: it stops where all others go on with a digit.
    longer = re.sub("[0-9]", "0", value) + "0"
    is_half_a_time = (
        is_partial
        and filled[-1] == layout.time > 0
        and before.str.replace_all("[0-9]", "0").str.starts_with(longer).all()
    )
    if filled[-1] + 1 + empty >= cells.width and not is_half_a_time:
        return cells, []
    if is_partial:
        cells = cells.with_columns(column.clone().scatter(cells.height - 1, None))
    return cells, [BadLine(lines()[-1], text, _CUT_OFF, kept=True)]


def _last_line(source: Path | bytes) -> str:
    """What follows the last line break."""
    if isinstance(source, Path):
        with source.open("rb") as file:
            file.seek(max(0, source.stat().st_size - _TAIL_BYTES))
            source = file.read()
    tail = source[-_TAIL_BYTES:].rpartition(b"\n")[2]
    return "" if tail.endswith(b"\r") else tail.decode(errors="replace")


def find_layout(head: bytes, mapping: Mapping[str, str]) -> Layout:
    """The separator and line that make the likeliest header; of equals, the first and widest."""
    text = head.decode(errors="replace")
    lines = text.split("\n", columns.HEADER_SEARCH_ROWS)[: columns.HEADER_SEARCH_ROWS]
    ranks = {}
    for number, line in enumerate(lines):
        for separator in [mark for mark in _SEPARATORS if mark in line] or ",":
            reader = csv.reader(lines[number:], delimiter=separator, skipinitialspace=True)
            with suppress(csv.Error):
                cells = tuple(next(reader))
                layout = Layout(separator, cells, number + reader.line_num, f"{separator} " in line)
                ranks[layout] = (*columns.header_rank(cells, mapping), -number, len(cells))
    best = max(ranks, key=ranks.__getitem__, default=None)
    # Spaces separate only where nothing else does, or a title would pass for a header.
    words = tuple(lines[0].split())
    if best is None or (ranks[best][:2] <= (0, 1) and len(words) > 1):
        return Layout(" ", words, 1, padded=True)
    fields = columns.recognise(best.header, mapping)
    time = fields.get("taken") or fields.get("uploaded")
    return replace(best, time=best.header.index(time)) if time else best


def _parse(source: Path | bytes, layout: Layout, skip: int = 0) -> pl.DataFrame:
    return pl.read_csv(
        source,
        has_header=False,
        separator=layout.separator,
        skip_lines=skip,
        schema=_schema(layout),
        null_values=[""],
        raise_if_empty=False,
        glob=False,
    )


def _schema(layout: Layout) -> dict[str, pl.DataType]:
    return {f"column_{number}": pl.String() for number in range(len(layout.header))}


def _first_lines(cells: pl.DataFrame, layout: Layout) -> pl.Series:
    """polars gives a row for every blank line, so only quoted line breaks shift the count."""
    height = 1 + pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
    return cells.select(layout.skip + 1 + height.cum_sum() - height).to_series()


def _has_fragments(cells: pl.DataFrame, layout: Layout, content: Content) -> bool:
    """Whether a line ends before its time column. polars pads such a line without a word."""
    if not cells.to_series(layout.time).has_nulls():
        return False
    ends_early = pl.all_horizontal(pl.nth(range(layout.time, cells.width)).is_null())
    suspect = cells.select(ends_early & pl.any_horizontal(pl.all().is_not_null())).to_series()
    if not suspect.any():
        return False
    is_suspect = pl.col("line").is_in(_first_lines(cells, layout).filter(suspect).implode())
    is_short = pl.col("text").str.count_matches(layout.mark) < layout.time
    return any(lines.filter(is_suspect).filter(is_short).height for lines in content.lines())


def _has_inner_rows(cells: pl.DataFrame, longest: list[int], layout: Layout) -> bool:
    # No shorter value can hold a date and a row's separators.
    long = (cells.to_series(n) for n, size in enumerate(longest) if size > 16 + cells.width)
    broken = (values.filter(values.str.contains("\n", literal=True)) for values in long)
    return any(len(values) and values.str.contains(layout.inner_row).any() for values in broken)


def _mend(content: Content, layout: Layout) -> tuple[pl.DataFrame, list[BadLine]]:
    """Rows with their `line`. Only the lines that are no plain row pass through Python."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    lines = pl.concat(content.lines()).slice(layout.skip)
    text, width = lines["text"].rechunk(), len(layout.header)
    plain = _are_plain_rows(text, layout)
    mended, bad_lines, resume, searched = [], [], 0, 0
    continued: list[int] = []
    for start in (~plain).arg_true():
        if start < resume or not text[start].strip():
            continue
        # Lines that an open quote has run through already are not all searched again.
        stop = min(start + _RETRIED_LINES, len(text)) if start + 1 < searched else len(text)
        cells, height, flaw = _read_row(text, range(start, stop), layout)
        searched = max(searched, start + height)
        height = 1 if flaw else height
        resume = start + height
        continued += range(start + 1, resume)
        if any(cell.strip() for cell in cells[width:]) or len(cells) <= layout.time:
            flaw, cells = flaw or f"{len(cells)} fields where the header has {width}", []
        elif any("\ufffd" in cell for cell in cells):
            flaw = NOT_UTF8
        elif height > 1 and any(re.search(layout.inner_row, cell) for cell in cells):
            flaw = f"a value of {height} lines seems to hold rows; is a quote left open?"
        line = layout.skip + start + 1
        if flaw:
            bad_lines.append(BadLine(line, text[start], flaw, kept=bool(cells)))
        if cells:
            mended.append([line, *(cell or None for cell in (cells + [""] * width)[:width])])

    good = lines.filter(plain.scatter(continued, False) if continued else plain)
    schema = pl.Schema({"line": lines["line"].dtype} | _schema(layout))
    parts = [pl.DataFrame(mended, schema, orient="row")]
    for block in good.iter_slices(100_000):
        parts.append(_parse(join_lines(block["text"]), layout).insert_column(0, block["line"]))
    return pl.concat(parts).sort("line"), bad_lines


def _are_plain_rows(text: pl.Series, layout: Layout) -> pl.Series:
    """Which lines are each one whole, well-quoted row."""
    cell = f'(?:"(?:[^"]|"")*"|[^"{layout.mark}]*)'
    well_quoted = text.str.contains(f"^{cell}(?:{layout.mark}{cell})*$")
    separators = text.str.replace_all('"[^"]*"', "").str.count_matches(layout.mark)
    return well_quoted & (separators == len(layout.header) - 1) & ~text.str.contains("\ufffd")


def _read_row(text: pl.Series, lines: range, layout: Layout) -> tuple[list[str], int, str | None]:
    """The cells of the row at the first of these lines, how many were read, and any flaw."""
    width, start = len(layout.header), lines.start
    following = (f"{text[index]}\n" for index in lines)
    reader = csv.reader(following, delimiter=layout.separator, skipinitialspace=True, strict=True)
    with suppress(csv.Error):
        cells = next(reader)
        if reader.line_num == 1 or not any(cells[width:]):
            return cells, reader.line_num, None
    # The quoting is broken. Take this line alone, so that the next rows are not swallowed.
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONE):
        with suppress(csv.Error):
            cells = next(csv.reader([text[start]], delimiter=layout.separator, quoting=quoting))
            if len(cells) == width:
                return cells, reader.line_num, _BROKEN_QUOTE
    return [], reader.line_num, _BROKEN_QUOTE
