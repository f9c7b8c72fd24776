"""polars and pandas data frames, and Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

from eventlens.base.errors import InputError
from eventlens.read.columns import literal, name_columns
from eventlens.read.content import Content
from eventlens.read.isolation import DamageError, decode
from eventlens.read.limits import check_expansion, check_width
from eventlens.read.model import RawTable
from eventlens.read.values import text_column

# Parquet keeps a repeated value only once, so shrinks more than text does.
_PARQUET_EXPANSION = 1_000
_SAMPLE_ROWS = 1_000


def read_parquet(content: Content) -> RawTable:
    with reading_parquet(content) as rows:
        return frame_table(rows.collect(), "parquet")


@contextmanager
def reading_parquet(content: Content) -> Iterator[pl.LazyFrame]:
    try:
        source = content.for_polars()
        _try_decoding(source, _SAMPLE_ROWS)
        rows = pl.scan_parquet(source, glob=False)
        check_expansion(_least_bytes(rows), content.stored_bytes(), _PARQUET_EXPANSION)
        _try_decoding(source, None)
        yield rows
    except (DamageError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"is a damaged Parquet file: {str(error).splitlines()[0]}") from error


def _try_decoding(source: Path | bytes, rows: int | None) -> None:
    if isinstance(source, bytes):
        decode("parquet", source, rows)
    else:
        state = source.stat()
        _try_file(
            str(source.resolve()), rows, (state.st_size, state.st_mtime_ns, state.st_ctime_ns)
        )


@lru_cache(maxsize=4096)
def _try_file(path: str, rows: int | None, _version: tuple[int, int, int]) -> None:
    """A run opens a file several times."""
    decode("parquet", path, rows)


def _least_bytes(rows: pl.LazyFrame) -> int:
    """A byte for each cell, and the text that the first rows suggest. No text is copied."""
    check_width(width := rows.collect_schema().len())
    lengths = cs.string().str.len_bytes(), (cs.categorical() | cs.enum()).cat.len_bytes()
    means = rows.head(_SAMPLE_ROWS).select(length.mean() for length in lengths).collect()
    text = sum(column.sum() for column in means)
    return int(rows.select(pl.len()).collect().item() * (width + text))


def read_frame(frame: Any) -> RawTable:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame_table(frame.lazy().collect(), "polars")
    if not (hasattr(frame, "iloc") and hasattr(frame, "columns")):
        raise InputError(f"is a {type(frame).__name__}, not a path or a polars or pandas DataFrame")
    if any(frame.index.names) or frame.index.dtype.kind == "M":
        unnamed = None if any(frame.index.names) else "timestamp"
        frame = frame.reset_index(names=unnamed, allow_duplicates=True)
    cells = {str(number): _from_pandas(column) for number, (_, column) in enumerate(frame.items())}
    return frame_table(name_columns(pl.DataFrame(cells), list(map(str, frame.columns))), "pandas")


def _from_pandas(column: Any) -> pl.Series:
    """polars' own converter needs pyarrow for text columns."""
    if zone := getattr(column.dtype, "tz", None):
        with suppress(pl.exceptions.PolarsError):  # A fixed offset is no zone name: go by text.
            utc = _from_pandas(column.dt.tz_convert(None)).dt.replace_time_zone("UTC")
            return utc.dt.convert_time_zone(str(zone))
    elif type(column.dtype).__module__.startswith("numpy") and column.dtype.kind in "biufM":
        values = column.to_numpy("datetime64[us]" if column.dtype.kind == "M" else None)
        return pl.Series(values, nan_to_null=True)
    objects = column.to_numpy(object, na_value=None)
    return text_column("", (v.tolist() if hasattr(v, "tolist") else v for v in objects))


def frame_table(frame: pl.DataFrame, kind: str) -> RawTable:
    check_width(frame.width)
    cells = pl.DataFrame([_flat(column.alias(literal(column.name))) for column in frame])
    return RawTable(cells, kind, lambda: pl.int_range(1, frame.height + 1, eager=True))


def _flat(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Object:
        return text_column(column.name, column)
    if column.dtype in (pl.Categorical, pl.Enum, pl.Null):
        return column.cast(pl.String)
    if not column.dtype.is_nested():
        return column
    wrapped = pl.struct("v").struct.json_encode()
    text = wrapped.str.strip_prefix('{"v":').str.strip_suffix("}").replace("null", None)
    return column.to_frame("v").select(text.alias(column.name)).to_series()
