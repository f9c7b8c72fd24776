"""Visits: each owner's days at each event, which is all that trips are found from."""

from datetime import timedelta

import numpy as np
import polars as pl

from eventlens.base.items import IS_DOCUMENT
from eventlens.base.kernel import kernel
from eventlens.base.text.fingerprints import fingerprint
from eventlens.detection.tracks import shows_camera

# The owner of rows with no user, and that of all files, whichever camera took them.
NOBODY, LIBRARY = 0, 1
# Rows with no sign of a camera are posts if their titles are so long, on a sample's average.
POST_BYTES, SAMPLE = 40, 5000
# The small hours belong to the day before.
NIGHT = timedelta(hours=4)


def list_visits(items: pl.DataFrame, members: pl.DataFrame) -> pl.DataFrame:
    """A row for each `owner`, `event` and `day`. Those of batches of whole events may be stacked.

    It has the owner's `items`, the event's `size`, the place, `zone` and `folder`, and whether the
    items are `posts`. Left out are posts with no place, and photos whose day is not known.
    """
    posts, placed = _are_posts(items), items["lat"].is_not_null()
    dated = items["taken"].is_not_null() & (items["precision"] <= "day").fill_null(False)
    usable = placed.zip_with(posts, dated) & members["event"].is_not_null()
    usable &= ~items.select(IS_DOCUMENT).to_series()
    rows, counts = _stand_ins(members, usable & members["burst"].is_not_null(), items["lat"])
    heads = items.select("user", "kind", "lat", "lon", "folder", zone="utc_offset", posts=posts)
    heads = heads.hstack(members["event", "time"])[rows]
    user = pl.Series(fingerprint(heads["user"]).value)
    first = members["event"].min() or 0
    sizes = np.bincount(members["event"].drop_nulls() - first)
    visits = (
        heads.with_columns(items=counts)
        .group_by(
            "event",
            owner=pl.when(pl.col("kind").is_null()).then(user).otherwise(LIBRARY),
            day=(pl.col("time") - NIGHT).dt.epoch("d"),
        )
        .agg(pl.sum("items"), pl.median("lat", "lon"), pl.min("zone", "posts", "folder"))
    )
    return visits.with_columns(size=sizes[visits["event"] - first]).cast({pl.Float64: pl.Float32})


def _are_posts(items: pl.DataFrame) -> pl.Series:
    sample = items.gather_every(items.height // SAMPLE + 1)
    lengths = sample["title"].str.len_bytes().filter(~shows_camera(sample))
    if lengths.sum() <= POST_BYTES * len(lengths):
        return pl.repeat(False, items.height, eager=True)
    return ~shows_camera(items)


def _stand_ins(
    members: pl.DataFrame, usable: pl.Series, lat: pl.Series
) -> tuple[np.ndarray, np.ndarray]:
    """One row for each burst, and how many it stands for. Grouping all rows would be slow."""
    if not usable.any():
        return np.empty(0, np.int64), np.empty(0, np.int32)
    number = (members["burst"] - members["burst"].min()).cast(pl.Int32)
    burst, event, time = (
        column.to_physical().fill_null(0).to_numpy(writable=True)
        for column in (number, members["event"].cast(pl.Int64), members["time"])
    )
    best, counts = np.full(burst.max() + 1, -1, np.int32), np.zeros(len(burst), np.int32)
    rows = np.flatnonzero(usable.to_numpy())
    _count_by_burst(rows, burst, event, time, lat.to_numpy(writable=True), best, counts)
    rows = np.flatnonzero(counts)
    return rows, counts[rows]


@kernel
def _count_by_burst(
    rows: np.ndarray,
    burst: np.ndarray,
    event: np.ndarray,
    time: np.ndarray,
    lat: np.ndarray,
    best: np.ndarray,
    counts: np.ndarray,
) -> None:
    """A burst's `best` row is its first with a place. One that an edit moved stands for itself."""
    for row in rows:
        held = best[burst[row]]
        if held < 0 or (
            (np.isnan(lat[row]), time[row], lat[row]) < (np.isnan(lat[held]), time[held], lat[held])
        ):
            best[burst[row]] = row
    for row in rows:
        held = best[burst[row]]
        counts[held if event[held] == event[row] else row] += 1
