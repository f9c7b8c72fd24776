"""Read each piece of the input, and spread its rows so that an owner's all land in one bucket."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.items import SCHEMA, stack, with_media
from eventlens.base.text.fingerprints import BASE, fingerprint
from eventlens.base.text.words import FIELDS
from eventlens.base.units import HOUR
from eventlens.detection.times import judge_clocks
from eventlens.read.ids import IS_MADE, stems
from eventlens.read.pieces import Piece
from eventlens.run.ranges.work import Work
from eventlens.store import removed
from eventlens.store.identity import KEY, storable

WAS = "_was"
"""A stored item's event. Only the rows of the store have the column."""
# An id's print, and its row among those of a piece's files.
ID = np.dtype([("print", "<u8"), ("row", "<u4")])


@dataclass(frozen=True)
class Stored:
    """Rows that have their keys already: Parquet files' bytes, less those that are `leaving`."""

    items: bytes
    members: bytes
    leaving: pl.Series

    def rows(self) -> pl.DataFrame:
        events = pl.read_parquet(self.members, columns=["event"]).to_series().alias(WAS)
        rows = with_media(pl.read_parquet(self.items)).with_columns(events)
        return rows.filter(~pl.col(KEY).is_in(self.leaving.implode()))


class Spreading(NamedTuple):
    piece: Piece | Stored | pl.DataFrame
    buckets: int
    # One row in so many shows when the collection was alive.
    every: int
    barred: removed.Marks
    adds: bool  # To a store that holds items.
    fits: bool  # One job could hold all rows.


def spread(work: Work, number: int, task: Spreading) -> dict[str, Any]:
    piece, note = task.piece, {"inputs": [], "bad_fields": 0, "problems": 0}
    if isinstance(piece, Piece):
        reading = removed.leave_out(piece.read(), task.barred, {})
        if reading.deleted.height or reading.reposts.height:
            raise InputError("a file with deletes or reposts cannot join a large run: add it alone")
        # Until the earlier pieces are counted, a key is the row within its piece.
        rows = storable(reading.items).with_columns(pl.int_range(pl.len()).alias(KEY))
        if reading.problems.height:
            work.put_table(f"problems-{number}", reading.problems)
        note = {
            "inputs": [asdict(record) for record in reading.inputs],
            "bad_fields": int(reading.problems["kept"].sum()),
            "problems": reading.problems.height,
        }
    else:
        rows = piece.rows() if isinstance(piece, Stored) else piece
    files, order = put_rows(work, number, rows, task.buckets)
    prints = (fingerprint(_meeting_names(rows, task)).value * BASE)[order]
    by_id, starts = _by_bucket(prints, task.buckets)
    listed = np.empty(rows.height, ID)
    listed["print"], listed["row"] = prints[by_id], by_id
    work.put_array(f"ids-{number}", listed)
    clocks = judge_clocks(rows.gather_every(task.every))
    times = clocks.select(pl.when("wrong").then("uploaded").otherwise("shot")).to_series()
    is_local = pl.col("utc_offset").is_null() & pl.coalesce("taken", "uploaded").is_not_null()
    return note | {
        **files,
        "starts": starts.tolist(),
        "times": times.drop_nulls().to_list(),
        "local": rows.select(is_local.any()).item(),
    }


def _meeting_names(rows: pl.DataFrame, task: Spreading) -> pl.Series:
    """Rows that may be one item have the same. A correction changes a made id, seldom a time."""
    names = stems(rows["id"])
    if not task.adds:
        return names
    time = pl.coalesce(pl.col("taken") - pl.duration(minutes="utc_offset"), "taken", "uploaded")
    when = pl.when(IS_MADE).then(pl.lit("") if task.fits else time.dt.epoch("us").cast(pl.String))
    return rows.select(pl.coalesce(when, pl.lit(names))).to_series()


def put_rows(
    work: Work, piece: int, rows: pl.DataFrame, buckets: int
) -> tuple[dict[str, Any], np.ndarray]:
    """Write a file for each bucket. Gives a note of them, and the order of their rows."""
    order, starts = _by_bucket(owner_hashes(rows), buckets)
    lean, sizes = compact(rows).rechunk(), np.diff(starts)
    files = {}
    for at in np.flatnonzero(sizes):
        files[str(at)] = name = f"rows-{at}-{piece}"
        work.put_table(name, lean[order[starts[at] : starts[at + 1]]])
    return {"files": files, "sizes": sizes.tolist(), "columns": lean.columns}, order


def _by_bucket(hashes: np.ndarray, buckets: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows in order of their buckets, and where each bucket starts."""
    bucket = ((hashes >> 32) % buckets).astype(np.uint16)
    sizes = np.bincount(bucket, minlength=buckets)
    return np.argsort(bucket, kind="stable"), np.append(0, np.cumsum(sizes))


def compact(rows: pl.DataFrame) -> pl.DataFrame:
    """Rows as they wait on disk: with no empty field, and each source's name once."""
    rows = rows.drop(name for name in SCHEMA if not rows[name].count())
    return rows.cast({"source": pl.Categorical}) if rows.height else rows


def expand(tables: list[pl.DataFrame]) -> pl.DataFrame:
    """Undo `compact`, and join the tables."""
    rows = stack(tables).rechunk().cast({"source": pl.String})
    nulls = {dtype: pl.Series(dtype=dtype).clear(rows.height) for dtype in set(SCHEMA.dtypes())}
    absent = {name: nulls[dtype] for name, dtype in SCHEMA.items() if name not in rows.columns}
    return rows.with_columns(**absent).select(*SCHEMA, pl.exclude(*SCHEMA))


def owner_hashes(rows: pl.DataFrame) -> np.ndarray:
    """Of the user or, as upload batches are told apart, of the hour of upload or the words."""
    hour = (pl.col("uploaded").dt.epoch("s") // HOUR).cast(pl.String)
    owner = rows["user"]
    if (nameless := owner.is_null()).any():
        batch = pl.coalesce(hour, pl.concat_str(FIELDS, ignore_nulls=True))
        batches = rows.select("uploaded", *FIELDS).filter(nameless).select(batch).to_series()
        owner = owner.clone().scatter(nameless.arg_true(), batches)
    return fingerprint(owner).value * BASE
