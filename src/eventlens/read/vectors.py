"""Descriptors that the user brings: CSV, Parquet, .npy or .npz."""

import re
import zipfile
import zlib
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs

from eventlens.base.errors import InputError
from eventlens.read.columns import find
from eventlens.read.content import Content, split_lines
from eventlens.read.frames import reading_parquet
from eventlens.read.limits import check_zip

MAX_WIDTH = 100_000
_HEAD_BYTES = 4 << 20
_SEPARATORS = "\t;|, "


def read_vectors(path: Path, ids: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """The positions in `ids` that the file has a line for, and their vectors. A gap is NaN."""
    try:
        with path.open("rb") as file:
            magic = file.read(6)
        if magic.startswith((b"\x93NUMPY", b"PK\x03\x04")):
            keys, vectors = _from_numpy(path)
        else:
            keys, vectors = _from_parquet(path) if magic[:4] == b"PAR1" else _from_text(path)
        if vectors.ndim != 2 or vectors.dtype.kind not in "biuf" or not vectors.shape[1]:
            raise InputError("does not hold a row of numbers for each item")
        if vectors.shape[1] > MAX_WIDTH:
            raise InputError(f"has more than {MAX_WIDTH:,} values in a vector")
        rows, lines = _match(ids, keys, vectors)
        with np.errstate(over="ignore"):
            return rows, np.asarray(vectors[lines], np.float32)
    except OSError as error:
        raise InputError(f"--vectors {path}: {error.strerror or error}") from error
    except (
        *(ValueError, EOFError, MemoryError),
        *(zipfile.BadZipFile, zlib.error, pl.exceptions.PolarsError),
    ) as error:
        raise InputError(f"--vectors {path}: {str(error).partition(chr(10))[0]}") from error


def _match(
    ids: pl.Series, keys: pl.Series | None, vectors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    if keys is None:
        if len(vectors) != len(ids):
            raise InputError(
                f"has {len(vectors):,} vectors for {len(ids):,} items; without ids, it needs"
                " one for each row that is kept"
            )
        return np.arange(len(ids)), np.arange(len(ids))
    if len(keys) != len(vectors):
        raise InputError(f"has {len(keys):,} ids for {len(vectors):,} vectors")
    # A header or a title is a line whose id is no item's.
    lines = keys.cast(pl.String).str.strip_chars().to_frame("id").with_row_index("line")
    lines = lines.filter(pl.col("id").is_in(ids.implode()))
    if lines.is_empty() and len(ids):
        own = f", and its own like {keys.drop_nulls()[-1]!r:.80}" if keys.count() else ""
        raise InputError(f"names none of the items; their ids are like {ids[0]!r}{own}")
    lines = lines.with_columns(first=pl.col("line").min().over("id"))
    for line, id, first in lines.filter(pl.col("line") != pl.col("first")).iter_rows():
        if not np.array_equal(vectors[line], vectors[first], equal_nan=True):
            raise InputError(f"has different vectors for the id {id!r}")
    pairs = ids.to_frame("id").with_row_index("row").join(lines.unique("id"), "id").sort("row")
    return pairs["row"].to_numpy(), pairs["first"].to_numpy()


def _from_numpy(path: Path) -> tuple[pl.Series | None, np.ndarray]:
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return None, loaded
        with loaded:
            check_zip(loaded.zip)
            arrays = {name.lower(): np.asarray(loaded[name]) for name in loaded.files}
    except ValueError as error:
        if "object" in str(error).lower():
            raise InputError("holds pickled objects; save the ids with dtype=str") from error
        raise
    ids = arrays.pop("ids", arrays.pop("id", None))
    tables = [array for array in arrays.values() if array.ndim == 2]
    if len(tables) != 1 or (ids is None and len(arrays) > 1):
        raise InputError("must hold an array named ids and one two-dimensional array")
    return None if ids is None else pl.Series(ids.ravel().astype(str)), tables[0]


def _from_parquet(path: Path) -> tuple[pl.Series, np.ndarray]:
    with reading_parquet(Content(path)) as rows:
        table = rows.collect()
    key = find(table.columns, "id") or table.columns[0]
    values = table.drop(key).select(cs.list() | cs.array())
    if values.width != 1:
        numbers = table.drop(key, "__index_level_0__", strict=False).select(cs.numeric())
        return table[key], numbers.cast(pl.Float32).to_numpy()
    lists = values.to_series().cast(pl.List(pl.Float32))
    widths = lists.list.len().drop_nulls().unique()
    if len(widths) != 1:
        raise InputError("has vectors of different lengths")
    return table[key], lists.list.to_array(widths[0]).to_numpy()


def _from_text(path: Path) -> tuple[pl.Series, np.ndarray]:
    content = Content(path).decoded(None).with_line_feeds()
    lines = split_lines(next(content.blocks(_HEAD_BYTES), b""), 1)["text"].head(50)
    if lines.str.contains("\ufffd", literal=True).any():
        raise InputError("some bytes are no text; save the file as UTF-8")
    head = lines.str.strip_chars(" ").str.strip_chars_end(_SEPARATORS)
    head = head.filter(head != "")
    if head.is_empty():
        raise InputError("is empty")
    last = head[-1]
    separator = next((mark for mark in _SEPARATORS if mark in last), ",")
    counts = head.str.count_matches(separator, literal=True)
    width = max(counts.mode(), default=0)
    if width > MAX_WIDTH:
        raise InputError(f"has more than {MAX_WIDTH:,} values in a vector")
    has_decimal_comma = separator != "," and head.tail(20).str.contains(r"\d,\d").any()
    headers = (line.split(separator) for line in head.filter(counts == width).head(5))
    header = next((cells for cells in headers if find(cells, "id")), ["id"])
    key = header.index(find(header, "id") or "")
    # One more column shows the lines that are too long.
    schema = {str(n): pl.String if n == key else pl.Float32 for n in range(width + 2)}
    table = pl.read_csv(
        content.for_csv(width), has_header=False, separator=separator, schema=schema,
        decimal_comma=has_decimal_comma, ignore_errors=True,
        truncate_ragged_lines=True, missing_columns="insert", glob=False,
    )  # fmt: skip
    # pandas writes its row numbers first, under no name.
    numbers = table.drop(str(key), *["0"] * (key > 0 and not header[0].strip('"')))
    examples = dict(zip(schema, last.split(separator), strict=False))
    for name in [column.name for column in numbers[:, :-1] if not column.count()]:
        # Words, such as a file's name, are no part of a vector. Numbers that we cannot read are.
        if not re.search(r"[^\W\deE]", examples.get(name, "")):
            raise InputError(f"has no plain number in column {int(name) + 1}; mend or remove it")
        numbers = numbers.drop(name)
    values = numbers.to_numpy(writable=True)
    values[~np.isnan(values[:, -1])] = np.nan
    return table[str(key)], values[:, :-1]
