"""The summary of any table, frame or folder of pictures, without a store."""

from collections.abc import Mapping
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.items import with_media
from eventlens.base.settings import DateOrder, Settings
from eventlens.query.summary.pixels import PixelFacts
from eventlens.query.summary.selection import Bound, select
from eventlens.query.summary.stored import pixel_facts
from eventlens.read import read
from eventlens.read.columns import find, has_time, holds_hashtags
from eventlens.read.frames import read_frame
from eventlens.read.mapping import choose
from eventlens.read.nested import lift_nested
from eventlens.read.pictures.basic import unit
from eventlens.read.pictures.pictures import Pictures
from eventlens.read.reader import naming
from eventlens.read.sources import holds_pictures, read_file

_ROW = "_given_row"
_TIME = pl.coalesce("taken", "uploaded")


def summarize(
    items: Any,
    n: int = 12,
    vectors: np.ndarray | None = None,
    *,
    since: Bound = None,
    until: Bound = None,
    method: str = "auto",
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
) -> list[Any]:
    """The ids of up to `n` items that stand for all, in time order. `vectors` go by row."""
    options = Settings(columns=columns or {}, date_order=date_order)
    path = Path(items).expanduser() if isinstance(items, str | PathLike) else None
    with closing(Pictures(None)) as pictures:
        if path and holds_pictures(path):
            if vectors is not None:
                raise InputError("vectors go by row, so give a table with them, not pictures")
            table, pixels = _from_pictures(path, options, pictures)
            ids, posts = table["id"].to_list(), False
        else:
            with naming(path or "the table"):
                table, ids, posts = _from_table(path, items, options)
            table, pixels = _with_vectors(table, vectors, len(ids))
            ids = [ids[row] for row in table[_ROW]]
        rows = select(table, n, pixels, since=since, until=until, method=method, posts=posts)
    return [table["id"][row] if ids[row] is None else ids[row] for row in rows]


def _from_pictures(
    path: Path, options: Settings, pictures: Pictures
) -> tuple[pl.DataFrame, PixelFacts]:
    from eventlens.read.pictures.looks import load_looks

    table = with_media(read([path], options, pictures=pictures).items)
    looks = load_looks(table, pictures, "basic")
    stack = pl.Series(looks.stack).replace(-1, None) if looks else pl.lit(None, pl.Int32)
    table = table.with_columns(time=_TIME, stack=stack, seen=True)
    return table, pixel_facts(table["picture"], pictures)


def _from_table(
    path: Path | None, frame: Any, options: Settings
) -> tuple[pl.DataFrame, list[Any], bool]:
    """The items with the number of their row, each row's id, and whether the rows are posts."""
    tables = read_file(path, options.columns) if path else [read_frame(frame)]
    sheets = [lift_nested(table.cells, options.columns) for table in tables]
    cells = pl.concat(sheets, how="diagonal_relaxed")
    fields = choose(cells, options.columns)
    if "id" not in fields:
        ids = list(range(len(cells)))
    elif hasattr(frame, "iloc") and list(frame.columns).count(fields["id"]) == 1:
        ids = frame[fields["id"]].to_numpy(object, na_value=None).tolist()
    else:
        ids = cells[fields["id"]].to_list()

    blank = pl.all_horizontal(pl.all().is_null()) if path and cells.width else pl.lit(False)
    cells = cells.with_columns(pl.when(~blank).then(pl.int_range(pl.len())).alias(_ROW))
    if not has_time(fields):
        cells = cells.with_columns(taken=pl.lit(None, pl.Datetime("us")))
    table = read([cells.drop_nulls(_ROW)], options).items
    if "id" in fields:
        table = table.sort("source").unique("id", keep="first", maintain_order=True)
    # Only our own item tables have stacks.
    if not (find(cells.columns, "picture") and "stack" in table.columns):
        table = table.with_columns(stack=pl.lit(None, pl.Int32))
    posts = holds_hashtags(fields.get("title", ""))
    return table.with_columns(time=_TIME), ids, posts


def _with_vectors(table: pl.DataFrame, given: Any, rows: int) -> tuple[pl.DataFrame, PixelFacts]:
    """A row of zeros, or one with a NaN, stands for an item without a picture."""
    if given is None or not rows:
        return table.with_columns(seen=False), PixelFacts()
    try:
        vectors = np.asarray(given)
        vectors = vectors if vectors.dtype.kind == "f" else vectors.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"vectors must be an array of numbers: {error}") from error
    if vectors.ndim != 2 or len(vectors) != rows or not vectors.size:
        raise InputError(
            f"vectors need one row for each of the table's {rows:,}; their shape is {vectors.shape}"
        )
    place = table[_ROW].to_numpy()
    peak = np.maximum(vectors.max(axis=1), -vectors.min(axis=1))[place].astype(float)
    seen = np.isfinite(peak) & (peak > 0)

    def scaled(rows: np.ndarray) -> np.ndarray:
        known = seen[rows, None]
        return unit(np.where(known, vectors[place[rows]], 0) / np.where(known, peak[rows, None], 1))

    return table.with_columns(seen=seen), PixelFacts(scaled)
