"""Choose the stored items that a change has to be judged among."""

import sqlite3

import numpy as np
import polars as pl

from eventlens.base.units import DAY_MICROSECONDS
from eventlens.store.edits.constraints import companions
from eventlens.store.identity import KEY
from eventlens.store.rows import Rows

MARGIN = 3 * DAY_MICROSECONDS
# The most items on either side of a touched time, so that a busy stream's window stays small.
NEIGHBOURS = 8_000
# As many on either side of the middle one, however far, show which words and places are usual.
BACKGROUND = 6_000


def times_of(items: pl.DataFrame) -> pl.DataFrame:
    """Each `time` at which the item in a `row` may belong. A wrong clock counts for nothing."""
    from eventlens.detection.times import judge_clocks

    clocks = judge_clocks(items).with_row_index("row")
    shots = clocks.filter(~pl.col("wrong")).select("row", time="shot")
    uploads = clocks.filter("blind").select("row", time="uploaded")
    return pl.concat([shots, uploads]).drop_nulls().with_columns(pl.col("time") * 1_000_000)


def choose_ranges(
    stored: np.ndarray, touched: np.ndarray, reach: int, step: int = 1
) -> tuple[np.ndarray, int]:
    """The first and last time of each range around the `touched` times, and their `stored` items.

    Both arrays are sorted. `reach` is the most items to take on either side of a time, and each
    stored time stands for `step` items.
    """
    if not len(stored) or not len(touched):
        return np.empty((0, 2), np.int64), 0
    # Items lie between sampled times too, so a range takes the next one on either side.
    at, reach, slack = stored.searchsorted(touched), reach // step, int(step > 1)
    starts = np.maximum(at - reach, stored.searchsorted(touched - MARGIN) - slack)
    ends = np.minimum(at + reach, stored.searchsorted(touched + MARGIN, "right") + slack)
    middle = at[len(at) // 2]
    starts = np.append(starts, middle - BACKGROUND // step).clip(min=0)
    ends = np.append(ends, middle + BACKGROUND // step).clip(max=len(stored))
    starts, ends = np.sort(starts[starts < ends]), np.sort(ends[starts < ends])
    apart = starts[1:] > ends[:-1]
    starts, ends = starts[np.append(True, apart)], ends[np.append(apart, True)]
    return np.column_stack([stored[starts], stored[ends - 1]]), step * int((ends - starts).sum())


def outlying(stored: np.ndarray, touched: np.ndarray, times: np.ndarray, step: int) -> np.ndarray:
    """Which `times` do not lie well inside the range around the middle `touched` one."""
    middle = stored.searchsorted(touched[len(touched) // 2])
    return np.abs(stored.searchsorted(times) - middle) * step > BACKGROUND // 2


def whole_events(
    rows: Rows, db: sqlite3.Connection, ranges: np.ndarray, named: pl.DataFrame, partners: pl.Series
) -> pl.DataFrame:
    """The places of the items in `ranges` or `named`, of their events and of the `partners`.

    What an edit ties to any of them comes too.
    """
    time = pl.col("time").dt.epoch("us")
    starts, ends = (pl.lit(pl.Series(side)) for side in ranges.T)
    inside = starts.search_sorted(time, "right") > ends.search_sorted(time, "left")
    met = rows.places(inside, among=rows.during(ranges)) if len(ranges) else named
    met = pl.concat([table.select("file", KEY, "event") for table in (met, named)])
    while True:
        places = rows.of_events(pl.concat([met["event"], partners]), met)
        others = companions(db, places[KEY])
        if others.is_empty() or (more := rows.with_keys(others)).is_empty():
            return places
        met = pl.concat([met, more.select(met.columns)])
