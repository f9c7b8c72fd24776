"""Write CSV in which no cell runs as a formula when a spreadsheet opens it."""

from io import BufferedWriter

import polars as pl
import polars.selectors as cs

FORMULA = r"^(?:[\t\r]|\s*[=+\-@])"
NUMBER = r"^\s*[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?\s*$"
# What a formula needs to call a function or a program, or to reach another sheet.
CALL = r"[(|!]"
JOINED_LISTS = cs.list(cs.string() | cs.integer()).cast(pl.List(pl.String)).list.join(",")


def _inert(text: pl.Expr, *, is_id: bool = False) -> pl.Expr:
    """Put an apostrophe before text that a spreadsheet would run."""
    runs = text.str.contains(FORMULA) & ~text.str.contains(NUMBER)
    if is_id:
        runs &= text.str.contains(CALL)
    return pl.when(runs).then("'" + text).otherwise(text)


def write_csv(table: pl.DataFrame, file: BufferedWriter, header: bool = True) -> None:
    if header:
        names = pl.select(_inert(pl.lit(pl.Series(table.columns)))).transpose()
        names.write_csv(file, include_header=False)
    table = table.with_columns(JOINED_LISTS)
    cells = [
        _inert(pl.col(name), is_id=name == "id").alias(name)
        for name, dtype in table.schema.items()
        if dtype == pl.String
    ]
    table.with_columns(cells).write_csv(file, include_header=False)
