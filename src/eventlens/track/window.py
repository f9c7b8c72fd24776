"""Choose the stored items that a change has to be judged among."""

import sqlite3

import numpy as np
import polars as pl

from eventlens.edits.constraints import companions
from eventlens.store.identity import KEY
from eventlens.store.rows import Rows

MARGIN = 3 * 86_400_000_000  # Microseconds.
# The most items on either side of a touched time, so that a busy stream's window stays small.
NEIGHBOURS = 8_000
# As many on either side of the middle one, however far, show which words and places are usual.
BACKGROUND = 12_000


def times_of(items: pl.DataFrame) -> pl.Series:
    """When the items may belong. A camera's clock that cannot be trusted counts for nothing."""
    from eventlens.detection.clocks import judge_clocks

    clocks = judge_clocks(items)
    seconds = [clocks.filter(~pl.col("wrong"))["shot"], clocks.filter("blind")["uploaded"]]
    return pl.concat(seconds) * 1_000_000


def choose_ranges(stored: np.ndarray, touched: np.ndarray, most: int) -> tuple[np.ndarray, int]:
    """The first and last time of each range around the `touched` times, and its `stored` items.

    Both arrays are sorted. The ranges narrow until they hold no more than `most` items.
    """
    if not len(stored) or not len(touched):
        return np.empty((0, 2), np.int64), 0
    at = stored.searchsorted(touched)
    earliest = stored.searchsorted(touched - MARGIN)
    latest = stored.searchsorted(touched + MARGIN, "right")
    middle, reach = at[len(at) // 2], NEIGHBOURS
    while True:
        starts = np.append(np.maximum(at - reach, earliest), max(middle - BACKGROUND, 0))
        ends = np.append(np.minimum(at + reach, latest), min(middle + BACKGROUND, len(stored)))
        starts, ends = np.sort(starts[starts < ends]), np.sort(ends[starts < ends])
        apart = starts[1:] > ends[:-1]
        starts, ends = starts[np.append(True, apart)], ends[np.append(apart, True)]
        count = int((ends - starts).sum())
        if count <= most or not reach:
            return np.column_stack([stored[starts], stored[ends - 1]]), count
        reach //= 2


def whole_events(
    rows: Rows, db: sqlite3.Connection, ranges: np.ndarray, named: pl.DataFrame
) -> pl.DataFrame:
    """The places of the items in `ranges` or `named`, of their events, and of their companions."""
    time = pl.col("time").dt.epoch("us")
    starts, ends = (pl.lit(pl.Series(side)) for side in ranges.T)
    inside = starts.search_sorted(time, "right") > ends.search_sorted(time, "left")
    met = rows.places(inside) if len(ranges) else named
    keys, events = (pl.concat([met[name], named[name]]) for name in (KEY, "event"))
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
