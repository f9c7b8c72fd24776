"""A few JSON lines of many, as a growing file or a pipe brings them. No line can stop the rest."""

import codecs
from dataclasses import replace

import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.settings import Settings
from eventlens.read.columns import given
from eventlens.read.combine import combine
from eventlens.read.content import split_lines
from eventlens.read.json_files import read_json_lines
from eventlens.read.mapping import choose
from eventlens.read.model import BadLine, RawTable, Reading
from eventlens.read.nested import lift_nested
from eventlens.read.reader import checked_filter, naming, read_rows

_DEFAULTS = Settings()
_UNDATED = "has no time; name its field with --column taken=NAME"
_LINES = pl.Schema({"line": pl.Int64, "text": pl.String})


def read_lines(
    data: bytes, source: str, first_line: int = 1, options: Settings = _DEFAULTS
) -> Reading:
    """Read whole lines of plain records or a network's posts. A bad line is one problem.

    Only when a source opens with records whose times need an option is that an InputError.
    """
    from eventlens.read.streams.records import read_stream

    wanted = checked_filter(options)
    lines = split_lines(data.removeprefix(codecs.BOM_UTF8), first_line)
    plain: list[tuple[int, str]] = []
    stream = read_stream([lines], options.private_posts, plain, options.columns)
    stream = replace(stream, cells=lift_nested(stream.cells, options.columns))
    tables = _plain_tables(pl.DataFrame(plain, _LINES, orient="row"), options) if plain else []
    opens = first_line == 1 and len(plain) > 1 and not (stream.cells.height or stream.others)
    causes = [bad.cause for table in tables for bad in table.bad_lines]
    if opens and causes.count(_UNDATED) == len(plain):
        raise InputError(f"{source}: {_UNDATED}")
    names = [name for table in tables for name in table.cells.columns]
    time = options.columns.get("taken")
    is_missing = time in options.required_columns and "taken" not in given(names, options.columns)
    if opens and names and is_missing:  # Else a typo would leave the time to a guess.
        raise InputError(f"--column: {source} has no field {time!r}")
    if stream.cells.height or stream.others or stream.bad_lines or not tables:
        # Plain items get no columns from a stream that brought no posts.
        tables.append(stream if stream.cells.height else replace(stream, cells=pl.DataFrame()))
    with naming(source):
        return combine(
            [
                read_rows(t, source, options, wanted, is_batch=not (opens and t.cells.height))
                for t in tables
            ]
        )


def _plain_tables(lines: pl.DataFrame, options: Settings) -> list[RawTable]:
    try:
        table = read_json_lines([lines], options.columns)
    except (InputError, pl.exceptions.PolarsError) as error:
        if lines.height > 1:  # Find the line that is to blame.
            half = lines.height // 2
            return _plain_tables(lines[:half], options) + _plain_tables(lines[half:], options)
        bad = BadLine(lines["line"][0], lines["text"][0], str(error))
        return [RawTable(pl.DataFrame(), "jsonl", lines["line"].clear, [bad])]
    cells, starts = lift_nested(table.cells, options.columns), table.lines()
    fields = choose(cells, options.columns, is_batch=True)
    keep = pl.zeros(cells.height, pl.Boolean, eager=True)
    for field in fields.keys() & {"taken", "uploaded"}:
        keep |= cells[fields[field]].is_not_null()
    undated = lines.filter(pl.col("line").is_in(starts.filter(~keep).implode()))
    bad_lines = [
        *table.bad_lines,
        *(BadLine(line, text, _UNDATED) for line, text in undated.rows()),
    ]
    cells, starts = cells.filter(keep), starts.filter(keep)
    others = {}
    if "id" in fields and cells.height:
        # The same id again is an update, as it would be in a later batch.
        names = {fields["id"], fields.get("user", fields["id"])}
        key = pl.DataFrame({str(n): cells.get_column(name) for n, name in enumerate(names)})
        keep = cells[fields["id"]].is_null() | key.to_struct().is_last_distinct()
        others = {} if keep.all() else {"superseded": int((~keep).sum())}
        cells, starts = cells.filter(keep), starts.filter(keep)
    cells = cells if cells.height else pl.DataFrame()
    return [RawTable(cells, "jsonl", lambda: starts, bad_lines, others=others)]
