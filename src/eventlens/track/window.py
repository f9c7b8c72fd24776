"""Choose the stored items that a change has to be judged among."""

import sqlite3

import numpy as np
import polars as pl

from eventlens.edits.constraints import companions
from eventlens.store.identity import KEY
from eventlens.store.rows import Rows

DAY = 86_400_000_000  # Microseconds.
MARGIN = 3 * DAY
# The most items on either side of a touched time, so that a busy stream's window stays small.
NEIGHBOURS = 8_000
# As many on either side of the middle one, however far, show which words and places are usual.
BACKGROUND = 6_000


def times_of(items: pl.DataFrame) -> pl.DataFrame:
    """Each `time` at which the item in a `row` may belong. A wrong clock counts for nothing."""
    from eventlens.detection.clocks import judge_clocks

    clocks = judge_clocks(items).with_row_index("row")
    shots = clocks.filter(~pl.col("wrong")).select("row", time="shot")
    uploads = clocks.filter("blind").select("row", time="uploaded")
    return pl.concat([shots, uploads]).drop_nulls().with_columns(pl.col("time") * 1_000_000)


def choose_ranges(stored: np.ndarray, touched: np.ndarray, reach: int) -> tuple[np.ndarray, int]:
    """The first and last time of each range around the `touched` times, and their `stored` items.

    Both arrays are sorted. `reach` is the most items to take on either side of a time.
    """
    if not len(stored) or not len(touched):
        return np.empty((0, 2), np.int64), 0
    at = stored.searchsorted(touched)
    starts = np.maximum(at - reach, stored.searchsorted(touched - MARGIN))
    ends = np.minimum(at + reach, stored.searchsorted(touched + MARGIN, "right"))
    middle = at[len(at) // 2]
    starts = np.append(starts, max(middle - BACKGROUND, 0))
    ends = np.append(ends, min(middle + BACKGROUND, len(stored)))
    starts, ends = np.sort(starts[starts < ends]), np.sort(ends[starts < ends])
    apart = starts[1:] > ends[:-1]
    starts, ends = starts[np.append(True, apart)], ends[np.append(apart, True)]
    return np.column_stack([stored[starts], stored[ends - 1]]), int((ends - starts).sum())


def outlying(stored: np.ndarray, touched: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Which `times` do not lie well inside the range around the middle `touched` one."""
    middle = stored.searchsorted(touched[len(touched) // 2])
    return np.abs(stored.searchsorted(times) - middle) > BACKGROUND // 2


def whole_events(
    rows: Rows, db: sqlite3.Connection, ranges: np.ndarray, named: pl.DataFrame, partners: pl.Series
) -> pl.DataFrame:
    """The places of the items in `ranges` or `named`, of their events and of the `partners`.

    What an edit ties to any of them comes too.
    """
    time = pl.col("time").dt.epoch("us")
    starts, ends = (pl.lit(pl.Series(side)) for side in ranges.T)
    inside = starts.search_sorted(time, "right") > ends.search_sorted(time, "left")
    met = rows.places(inside) if len(ranges) else named
    keys, events = (pl.concat([met[name], named[name]]) for name in (KEY, "event"))
    events = pl.concat([events, partners])
    while True:
        events = events.drop_nulls().unique()
        places = rows.places(
            pl.col("event").is_in(events.implode()) | pl.col(KEY).is_in(keys.implode())
        )
        others = companions(db, places[KEY]).cast(pl.Int64)
        keys = pl.concat([keys, others])
        others = others.filter(~others.is_in(places[KEY].implode()))
        more = rows.places(pl.col(KEY).is_in(others.implode())) if len(others) else places.clear()
        if more.is_empty():
            return places
        events = pl.concat([events, more["event"]])
