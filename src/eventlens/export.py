"""Write items and events in the formats that other tools read."""

import secrets
from collections.abc import Callable
from io import BufferedWriter
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

from eventlens.errors import InputError

FORMULA = r"^(?:[\t\r]|\s*[=+\-@])"
NUMBER = r"^\s*[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?\s*$"
# What a formula needs to call a function or a program, or to reach another sheet.
CALL = r"[(|!]"
SHEET_ROWS, SHEET_COLUMNS = 2**20 - 1, 2**14
SHEET_EXACT = 10**15  # A spreadsheet rounds numbers of more digits.
_JOINED = cs.list(cs.string() | cs.integer()).cast(pl.List(pl.String)).list.join(",")
DATE_LENGTH = {"day": 10, "month": 7, "year": 4}


def as_exported(table: pl.DataFrame) -> pl.DataFrame:
    """Turn times into ISO 8601: local ones bare, uploads in UTC, coarse dates cut short."""
    is_ours = table.schema.get("gps_time") == pl.Datetime("us")
    table = table.with_columns(cs.datetime(time_zone=None).dt.to_string("%Y-%m-%dT%H:%M:%S%.f"))
    if "precision" not in table.columns:
        return table
    length = pl.col("precision").cast(pl.String).replace_strict(DATE_LENGTH, default=64)
    in_utc = ["uploaded", "gps_time"] if is_ours else ["uploaded"]
    return table.with_columns(
        pl.col("taken").str.slice(0, length),
        pl.col(in_utc) + "Z",
        pl.col("precision").cast(pl.String),
    )


def _inert(text: pl.Expr, *, is_id: bool = False) -> pl.Expr:
    """Put an apostrophe before text that a spreadsheet would run."""
    runs = text.str.contains(FORMULA) & ~text.str.contains(NUMBER)
    if is_id:
        runs &= text.str.contains(CALL)
    return pl.when(runs).then("'" + text).otherwise(text)


def write_csv(table: pl.DataFrame, file: BufferedWriter) -> None:
    header = pl.select(_inert(pl.lit(pl.Series(table.columns)))).transpose()
    header.write_csv(file, include_header=False)
    table = table.with_columns(_JOINED)
    cells = [
        _inert(pl.col(name), is_id=name == "id").alias(name)
        for name, dtype in table.schema.items()
        if dtype == pl.String
    ]
    table.with_columns(cells).write_csv(file, include_header=False)


def write_geojson(table: pl.DataFrame, file: BufferedWriter) -> None:
    """One feature a row. Rows with no place have a null geometry, as RFC 7946 allows."""
    point = pl.struct(type=pl.lit("Point"), coordinates=pl.concat_list("lon", "lat"))
    features = table.select(
        type=pl.lit("Feature"),
        geometry=pl.when(pl.col("lat").is_not_null()).then(point),
        properties=pl.struct(pl.all()),
    )
    file.write(b'{"type":"FeatureCollection","features":')
    file.flush()
    features.write_json(file)
    file.write(b"}\n")


def write_xlsx(table: pl.DataFrame, file: BufferedWriter) -> None:
    """Text is written as text, so nothing runs and nothing needs an apostrophe."""
    from xlsxwriter import Workbook

    if table.height > SHEET_ROWS or table.width > SHEET_COLUMNS:
        raise InputError(
            f"a sheet holds {SHEET_ROWS:,} rows of {SHEET_COLUMNS:,} columns, and this table has "
            f"{table.height:,} of {table.width:,}. Export to .csv or .parquet."
        )
    table = table.with_columns(_JOINED)
    with Workbook(file, {"constant_memory": True, "use_zip64": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for row, values in enumerate(chain([table.columns], table.iter_rows())):
            for column, value in enumerate(values):
                if isinstance(value, bool):
                    sheet.write_boolean(row, column, value)
                elif isinstance(value, int | float) and abs(value) < SHEET_EXACT:
                    sheet.write_number(row, column, value)
                elif value is not None and _write_text(sheet, row, column, str(value)):
                    raise InputError(
                        f"row {row:,}, column {table.columns[column]}: a cell holds 32,767 "
                        "characters, and this text has more. Export to .csv or .parquet."
                    )


def _write_text(sheet: Any, row: int, column: int, text: str) -> int:
    """Not 0 if the text is too long."""
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter takes this for its own XML.
        return sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
    return sheet.write_string(row, column, text)


WRITERS: dict[str, Callable[[pl.DataFrame, BufferedWriter], object]] = {
    ".csv": write_csv,
    ".xlsx": write_xlsx,
    ".parquet": pl.DataFrame.write_parquet,
    ".json": lambda table, file: table.write_json(file),
    ".jsonl": pl.DataFrame.write_ndjson,
    ".ndjson": pl.DataFrame.write_ndjson,
    ".geojson": write_geojson,
}


def check_target(path: Path) -> None:
    if path.suffix.lower() not in WRITERS:
        raise InputError(f"{path}: the name must end in one of {', '.join(WRITERS)}")
    if path.is_dir():
        raise InputError(f"{path} is a folder")
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}")


def write_table(table: pl.DataFrame, path: Path) -> None:
    """Replace `path` with the whole table in the format of its suffix, or leave it as it was."""
    check_target(path)
    target = path.resolve()
    draft = target.with_name(f".eventlens-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            WRITERS[path.suffix.lower()](as_exported(table), file)
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
