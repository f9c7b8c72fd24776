"""Excel workbooks."""

import io
import zlib
from collections.abc import Mapping
from typing import IO
from zipfile import BadZipFile, ZipFile

import polars as pl

from eventlens.base.errors import InputError
from eventlens.read import columns
from eventlens.read.content import Content
from eventlens.read.isolation import DamageError, decode
from eventlens.read.limits import check_cells, check_width, check_zip
from eventlens.read.mapping import choose
from eventlens.read.model import RawTable

# Where a cell that holds something lies. One that is only formatted closes itself.
_FILLED_CELL = r'<(?:\w+:)?c\s(?:[^>]*\s)?r="[A-Z]{1,3}[0-9]{1,9}"(?:[^>]*[^>/])?>'
_DAMAGE = (DamageError, BadZipFile, EOFError, RuntimeError, ValueError, zlib.error)


def read_workbook(content: Content, mapping: Mapping[str, str]) -> list[RawTable]:
    """Every sheet that has a time column; failing that, the largest."""
    try:
        data = content.read()
        if data.startswith(b"PK"):
            _check_size(data)
        sheets: dict[str, pl.DataFrame] = decode("workbook", data)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError("is a damaged workbook, or no xlsx at all; unpack a zip first") from error
    tables = {name: _below_header(grid, mapping) for name, grid in sheets.items() if grid.height}
    if not tables:
        raise InputError("is empty")
    dated = [
        name for name, (cells, _) in tables.items() if columns.has_time(choose(cells, mapping))
    ]
    names = dated or [max(tables, key=lambda name: tables[name][0].height * tables[name][0].width)]
    return [
        RawTable(tables[name][0], "xlsx", tables[name][1].clone, part=f"#{name}" if later else "")
        for later, name in enumerate(names)
    ]


def _check_size(workbook: bytes) -> None:
    """fastexcel fills a sheet up to its last cell, and ends the process if memory runs out."""
    with ZipFile(io.BytesIO(workbook)) as archive:
        check_zip(archive)
        for part in archive.infolist():
            with archive.open(part) as member:
                check_cells(*_extent(member), part.file_size)


def _extent(sheet: IO[bytes]) -> tuple[int, int]:
    """The last row and column in use. A sheet's own statement also counts formatted cells."""
    rows, width, block = 0, 0, b""
    while more := sheet.read(8 << 20):
        block = block[-1000:] + more
        cells = pl.Series([block.decode("latin-1")]).str.extract_all(_FILLED_CELL).item()
        if len(cells):
            places = cells.str.extract_groups(r'\sr="([A-Z]+)([0-9]+)').struct
            rows = max(rows, places[1].cast(pl.Int64).max())
            width = max(width, *map(_column_number, places[0].unique()))
    return rows, width


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _below_header(grid: pl.DataFrame, mapping: Mapping[str, str]) -> tuple[pl.DataFrame, pl.Series]:
    """The sheet's table, and the row number of each of its rows."""
    check_width(grid.width)
    top = grid.head(columns.HEADER_SEARCH_ROWS).rows()
    header = max(range(len(top)), key=lambda row: columns.header_rank(top[row], mapping))
    cells = columns.name_columns(grid.slice(header + 1), top[header])
    return cells, pl.int_range(header + 2, grid.height + 1, eager=True)
