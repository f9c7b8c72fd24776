"""Write tables in the formats that other tools read."""

import secrets
from collections.abc import Callable, Iterable, Iterator
from io import BufferedWriter
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
import polars.selectors as cs

from eventlens.base.csv_writer import JOINED_LISTS, write_csv
from eventlens.base.errors import InputError

SHEET_ROWS, SHEET_COLUMNS = 2**20 - 1, 2**14
SHEET_EXACT = 10**15  # A spreadsheet rounds numbers of more digits.
DATE_LENGTH = {"day": 10, "month": 7, "year": 4}
Parts = Iterator[pl.DataFrame]  # One or more, with the same columns.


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


def _write_csv(parts: Parts, file: BufferedWriter) -> None:
    for number, table in enumerate(parts):
        write_csv(table, file, header=not number)


def _write_lines(parts: Parts, file: BufferedWriter) -> None:
    for table in parts:
        table.write_ndjson(file)


def _write_json(parts: Parts, file: BufferedWriter) -> None:
    file.write(b"[")
    for number, table in enumerate(table for table in parts if table.height):
        file.write(b"," * (number > 0) + table.write_json()[1:-1].encode())
    file.write(b"]")


def _write_geojson(parts: Parts, file: BufferedWriter) -> None:
    """One feature a row. Rows with no place have a null geometry, as RFC 7946 allows."""
    point = pl.struct(type=pl.lit("Point"), coordinates=pl.concat_list("lon", "lat"))
    feature = {
        "type": pl.lit("Feature"),
        "geometry": pl.when(pl.col("lat").is_not_null()).then(point),
        "properties": pl.struct(pl.all()),
    }
    file.write(b'{"type":"FeatureCollection","features":')
    _write_json((table.select(**feature) for table in parts), file)
    file.write(b"}\n")


def _write_parquet(parts: Parts, file: BufferedWriter) -> None:
    """Polars cannot append, but it can stream from files."""
    first, second = next(parts), next(parts, None)
    if second is None:
        first.write_parquet(file)
        return
    with TemporaryDirectory(prefix=".eventlens-", dir=Path(file.name).parent) as folder:
        paths = []
        for number, table in enumerate(chain([first, second], parts)):
            paths.append(Path(folder, f"{number}.parquet"))
            table.write_parquet(paths[-1], compression_level=1, row_group_size=25_000)
        pl.scan_parquet(paths, glob=False, hive_partitioning=False).sink_parquet(file)


def _write_xlsx(parts: Parts, file: BufferedWriter) -> None:
    """Text is written as text, so nothing runs and nothing needs an apostrophe."""
    from xlsxwriter import Workbook

    table = next(parts)
    while table.height <= SHEET_ROWS and (more := next(parts, None)) is not None:
        table = table.vstack(more)
    if table.height > SHEET_ROWS or table.width > SHEET_COLUMNS:
        raise InputError(
            f"a sheet holds {SHEET_ROWS:,} rows of {SHEET_COLUMNS:,} columns, and this table has "
            f"at least {table.height:,} of {table.width:,}. Export to .csv or .parquet."
        )
    table = table.with_columns(JOINED_LISTS)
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


WRITERS: dict[str, Callable[[Parts, BufferedWriter], None]] = {
    ".csv": _write_csv,
    ".xlsx": _write_xlsx,
    ".parquet": _write_parquet,
    ".json": _write_json,
    ".jsonl": _write_lines,
    ".ndjson": _write_lines,
    ".geojson": _write_geojson,
}


def check_target(path: Path) -> None:
    if path.suffix.lower() not in WRITERS:
        raise InputError(f"{path}: the name must end in one of {', '.join(WRITERS)}")
    if path.is_dir():
        raise InputError(f"{path} is a folder")
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}")


def write_table(table: pl.DataFrame, path: Path) -> None:
    write_parts([table], path)


def write_parts(parts: Iterable[pl.DataFrame], path: Path) -> int:
    """Replace `path` with all rows in the format of its suffix, or leave it as it was."""
    check_target(path)
    heights = []

    def exported() -> Parts:
        for table in parts:
            heights.append(table.height)
            yield as_exported(table)

    target = path.resolve()
    draft = target.with_name(f".eventlens-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            WRITERS[path.suffix.lower()](exported(), file)
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    return sum(heights)
