"""Keep only a stream's last days."""

import sqlite3
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.settings import Limits
from eventlens.base.units import DAY_MICROSECONDS
from eventlens.read import Reading
from eventlens.run import stages
from eventlens.run.watch.batches import Warn
from eventlens.run.watch.clock import QUORUM
from eventlens.run.watch.feed import recall, remember, stream_clock
from eventlens.store import snapshot, tombstones
from eventlens.store.identity import KEY
from eventlens.store.rows import Rows
from eventlens.store.snapshot import Snapshot

# Items are dropped so many times in the span that is kept.
STEPS = 20
# What stays must be this share of what the same span held before. A few wrong clocks are less.
BELIEVED = 0.1
_EPOCH = datetime(1970, 1, 1)
_EARLIEST = (datetime.min - _EPOCH) // timedelta(microseconds=1)
_LATER_TIME = pl.max_horizontal("taken", "uploaded").dt.epoch("us")


class Expiry:
    def __init__(
        self, store: Path, db: sqlite3.Connection, days: float, limits: Limits, warn: Warn
    ) -> None:
        self._store, self._db, self._limits, self._warn = store, db, limits, warn
        self._span = int(days * DAY_MICROSECONDS)
        self._checked: int | None = None  # The cutoff when the store was last looked at.
        self._is_doubted = False

    def admit(self, reading: Reading) -> Reading:
        """Leave out items from the time that was dropped. Their deletes may be forgotten."""
        dropped, cutoff = recall(self._db, "dropped before"), self._cutoff()
        if dropped is None or cutoff is None:
            return reading
        cutoff = min(dropped, cutoff)
        # An upload time stands in for a camera's clock that was never set.
        items = reading.items.remove(cutoff > _LATER_TIME)
        if count := reading.items.height - items.height:
            self._warn(f"--keep-days: left out {_items(count)} from before {_moment(cutoff)}")
        return replace(reading, items=items)

    def drop(self, is_last: bool = False) -> bool:
        """Drop some of what is too old, if it is time to. True if there may be more."""
        if (cutoff := self._cutoff()) is None:
            return False
        step = 1 if is_last else self._span // STEPS
        if self._checked is not None and abs(cutoff - self._checked) < step:
            return False
        keys = snapshot.read(self._store, lambda store: self._expired(store, cutoff))
        if keys is None and not self._is_doubted:
            self._warn(
                f"--keep-days: stream time has jumped to {_moment(cutoff + self._span)}. "
                "Nothing is dropped until more items bear that out."
            )
        self._is_doubted = keys is None
        # A doubt ends as more items come, even if they move the time on by little.
        self._checked = cutoff - (step - step // STEPS if keys is None else 0)
        if keys is None:
            return False
        if keys.is_empty():
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                self._note(self._db, cutoff)
            return False
        some = keys.head(self._limits.file_rows).to_list()
        run = stages.expire(self._store, some, partial(self._forget, cutoff), self._limits)
        self._warn(
            f"--keep-days: dropped {_items(run.counts.removed)} from before {_moment(cutoff)}"
        )
        if len(some) < len(keys):
            self._checked = None
        return True

    def _cutoff(self) -> int | None:
        """Stream time never goes back, so most of the latest votes must have reached it too."""
        clock = stream_clock(self._db)
        if clock.now is None or not clock.votes:
            return None
        latest = sorted(time for _, time in clock.votes[-max(QUORUM, len(clock.votes) // 5) :])
        return min(clock.now, latest[(len(latest) - 1) // 2]) - self._span

    def _expired(self, store: Snapshot, cutoff: int) -> pl.Series | None:
        """The keys to drop, oldest first, or None if too little has arrived since the `cutoff`."""
        if not (held := store.files()):
            return pl.Series(dtype=pl.Int64)
        rows, time = Rows(store.folder, held), pl.col("time").dt.epoch("us")
        old = rows.places(time < cutoff, among=rows.during(np.array([[_EARLIEST, cutoff]])))
        if old.is_empty():
            return old[KEY]
        times, step = rows.times()
        ahead = cutoff + self._span + DAY_MICROSECONDS
        staying = step * (times.searchsorted(ahead) - times.searchsorted(cutoff))
        if staying < BELIEVED * old.filter(time > time.max() - self._span).height:
            return None
        # Items with no time, or one far ahead, go once all others that came before them have.
        kept = rows.first_key(time.is_between(cutoff, ahead))
        strays = rows.places((pl.col(KEY) < kept) & (time > ahead).fill_null(True))
        return pl.concat([old.sort("time")[KEY], strays[KEY]])

    def _forget(self, cutoff: int, db: sqlite3.Connection) -> None:
        remember(db, "dropped before", cutoff)
        _forget_records(db, *self._note(db, cutoff))

    def _note(self, db: sqlite3.Connection, cutoff: int) -> tuple[int, int]:
        """Note how far the runs and the feed are now. Gives how far they were at the `cutoff`."""
        marks, now = recall(db, "marks", []), cutoff + self._span
        passed = [mark for mark in marks if mark[0] <= cutoff][-1:]
        query = "SELECT (SELECT max(id) FROM runs), (SELECT coalesce(max(seq), 0) FROM feed)"
        marks = [*passed, *(mark for mark in marks if cutoff < mark[0] < now)]
        remember(db, "marks", [*marks, [now, *db.execute(query).fetchone()]])
        return (passed[0][1], passed[0][2]) if passed else (0, 0)


def check_days(days: float | None) -> None:
    if days is not None and not (isinstance(days, int | float) and 0.01 <= days <= 100_000):
        raise InputError("--keep-days takes a number of days from 0.01 to 100,000")


def _forget_records(db: sqlite3.Connection, run: int, seq: int) -> None:
    """Those up to this `run` and this line of the feed, and ids that lead to nothing now."""
    # The last row stays, as the next one's number follows from it.
    db.execute("DELETE FROM feed WHERE seq < ?", [min(seq, recall(db, "delivered", 0))])
    told = recall(db, "told")[1]
    db.execute("DELETE FROM changes WHERE run <= ? AND seq < ?", [run, told])
    db.execute("DELETE FROM runs WHERE id < ? AND json_extract(settings, '$.streamed')", [run])
    tombstones.forget_posts(db, run)
    db.execute(
        "DELETE FROM redirects WHERE event NOT IN (SELECT id FROM events) "
        "AND NOT EXISTS (SELECT 1 FROM hidden WHERE home = redirects.id)"
    )
    while db.execute(
        "DELETE FROM story_redirects WHERE story NOT IN (SELECT id FROM story_redirects) "
        "AND NOT EXISTS (SELECT 1 FROM events WHERE story = story_redirects.story)"
    ).rowcount:
        pass  # They may chain.


def _items(count: int) -> str:
    return f"{count:,} item{'' if count == 1 else 's'}"


def _moment(time: int) -> str:
    return (_EPOCH + timedelta(microseconds=max(time, _EARLIEST))).isoformat(" ", "minutes")
