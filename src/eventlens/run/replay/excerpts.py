"""Bounded parts of a store, as its last run gave them to the detector."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
import polars.selectors as cs

from eventlens.base.progress import Progress
from eventlens.base.units import DAY_MICROSECONDS
from eventlens.run.evidence import for_detector, looks_of
from eventlens.run.update import USAGE
from eventlens.store import files
from eventlens.store.database import open_pictures
from eventlens.store.identity import KEY
from eventlens.store.rows import Rows
from eventlens.store.runs import Run
from eventlens.store.shown import AMENDMENTS
from eventlens.store.snapshot import Snapshot

if TYPE_CHECKING:
    from eventlens.read.pictures.looks import Looks

STEPS_A_WEEK = 7 * 24 * 4
# A sample spans at least this many weeks on either side of the middle item.
SAMPLE_WEEKS = 52
_TIME = pl.col("time").dt.epoch("us")
_STEP_LENGTH = 7 * DAY_MICROSECONDS // STEPS_A_WEEK
_STEP = _TIME // _STEP_LENGTH


@dataclass(frozen=True)
class Excerpt:
    folder: Path
    run: Run
    items: pl.DataFrame  # As `for_detector` gives them, hidden ones too.
    places: pl.DataFrame  # The key, `event` and `time` of each.
    usage: pl.DataFrame | None  # Of words and places, in the whole store.

    @contextmanager
    def looks(self, progress: Progress) -> Iterator["Looks | None"]:
        if not self.items["picture"].count():
            yield None
            return
        with open_pictures(self.folder) as pictures:
            yield looks_of(self.items, pictures, self.run.settings, progress)


def around(store: Snapshot, keys: Sequence[int], count: int) -> Excerpt:
    """These items, their events, and the `count` items that are nearest in time to each."""
    rows = Rows(store.folder, store.files())
    named = rows.with_keys(pl.Series(keys))
    parts = [rows.of_events(named["event"], named)]
    parts += [
        _nearest(rows, time, count) for time in named["time"].dt.epoch("us").drop_nulls().unique()
    ]
    return _load(
        store, rows, pl.concat(parts, how="diagonal_relaxed").unique(KEY).sort("file", "row")
    )


def sample(store: Snapshot, count: int) -> Excerpt:
    """All items, or about `count` from the weeks around the middle one.

    Where those weeks hold more, each gives the same hours. Crowds stay as dense as they are, and
    a user who is moved by whole weeks stays within the sample.
    """
    rows, held = Rows(store.folder, store.files()), store.files()
    if sum(file.rows for file in held) <= count:
        return _load(store, rows, rows.places(pl.col(KEY).is_not_null()))
    step, size = pl.col("step"), pl.col("len")
    steps = pl.concat(times.group_by(step=_STEP).len().collect() for times in _times(store))
    steps = steps.group_by(step).agg(size.cast(pl.Int64).sum()).sort(step)
    middle = step.filter(2 * size.cum_sum() >= size.sum()).first()
    weeks = ((step - middle).abs() // STEPS_A_WEEK).clip(lower_bound=SAMPLE_WEEKS - 1)
    # The hours spread out from the busiest of the week, where most events are.
    phase = step % STEPS_A_WEEK
    steps = steps.with_columns(busy=size.sum().over(phase), weeks=weeks)
    later = (phase - phase.get(pl.col("busy").arg_max())) % STEPS_A_WEEK
    steps = steps.sort("weeks", pl.min_horizontal(later, STEPS_A_WEEK - later), step)
    chosen = steps.filter(size.cum_sum() - size < count)["step"]
    among = rows.during((chosen.to_numpy()[:, None] + [0, 1]) * _STEP_LENGTH)
    return _load(store, rows, rows.places(_STEP.is_in(chosen.implode()), among=among))


def _nearest(rows: Rows, time: int, count: int) -> pl.DataFrame:
    times, step = rows.times()
    gaps, apart = np.sort(abs(times - time)), (_TIME - time).abs()
    most = int(gaps[min(count // step, len(gaps) - 1)])
    among = rows.during(np.array([[time - most, time + most]]))
    return rows.places(apart <= most, among=among).sort(apart, KEY).head(count)


def _times(store: Snapshot) -> Iterator[pl.LazyFrame]:
    for file in store.files():
        yield files.scan(store.folder / file.members).select("time").drop_nulls()


def _load(store: Snapshot, rows: Rows, places: pl.DataFrame) -> Excerpt:
    amendments = places.select(cs.by_name(AMENDMENTS, require_all=False)).get_columns()
    items = for_detector(rows.items(places).with_columns(amendments))
    places = places.select(KEY, "event", "time")
    return Excerpt(store.folder, store.runs(last=1)[0], items, places, store.statistics(USAGE))
