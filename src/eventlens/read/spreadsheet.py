"""Excel workbooks."""

from collections.abc import Mapping

import fastexcel
import polars as pl

from eventlens.errors import InputError
from eventlens.read import columns
from eventlens.read.content import Content
from eventlens.read.model import RawTable


def read_workbook(content: Content, mapping: Mapping[str, str]) -> list[RawTable]:
    """Every sheet that has a time column; failing that, the first that has anything."""
    try:
        book = fastexcel.read_excel(content.read())
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in book.sheet_names
        }
    except fastexcel.FastExcelError as error:
        raise InputError("is not an xlsx workbook that can be read; unpack a zip first") from error
    tables = {name: _below_header(grid, mapping) for name, grid in sheets.items() if grid.height}
    if not tables:
        raise InputError("is empty")
    dated = [
        name
        for name, (cells, _) in tables.items()
        if columns.has_time(columns.recognise(cells.columns, mapping))
    ]
    names = dated or list(tables)[:1]
    return [
        RawTable(tables[name][0], "xlsx", tables[name][1].clone, part=f"#{name}" if later else "")
        for later, name in enumerate(names)
    ]


def _below_header(grid: pl.DataFrame, mapping: Mapping[str, str]) -> tuple[pl.DataFrame, pl.Series]:
    """The sheet's table, and the row number of each of its rows."""
    columns.check_width(grid.width)
    top = grid.head(columns.HEADER_SEARCH_ROWS).rows()
    header = max(range(len(top)), key=lambda row: columns.header_rank(top[row], mapping))
    cells = columns.name_columns(grid.slice(header + 1), top[header])
    return cells, pl.int_range(header + 2, grid.height + 1, eager=True)
