"""What is rising at a store's present moment, and whether its stream has stopped."""

from dataclasses import dataclass
from datetime import UTC, datetime

import polars as pl

from eventlens.base.units import DAY_MICROSECONDS, from_microseconds, to_microseconds
from eventlens.query.now.posts import latest_posts
from eventlens.query.now.rising import RISING, describe_rising, find_rising
from eventlens.run.watch.clock import VOTES, Clock
from eventlens.run.watch.feed import stream_clock
from eventlens.store.snapshot import Snapshot

STOPPED_SECONDS = 300


@dataclass(frozen=True)
class Now:
    """The rising `events` at stream `time`. `added` is when items last came in, in UTC."""

    time: datetime | None
    watched: bool
    added: datetime
    events: pl.DataFrame

    @property
    def idle(self) -> int:
        """Seconds of real time since items last came in."""
        return max(0, int((datetime.now(UTC) - self.added).total_seconds()))

    @property
    def stopped(self) -> bool:
        return not self.watched or self.idle >= STOPPED_SECONDS


def read_now(store: Snapshot) -> Now:
    def find() -> Now:
        time = present(store)
        rising = RISING.to_frame() if time is None else find_rising(store, time)
        return Now(
            time=None if time is None else from_microseconds(time),
            watched=stream_clock(store.db).now is not None,
            added=store.last_import().finished.astimezone(UTC),
            events=describe_rising(store, rising, time or 0),
        )

    return store.cached("now", find)


def present(store: Snapshot) -> int | None:
    """How far the stream has come. Where nothing was watched, the latest items vote."""
    clock = stream_clock(store.db)
    if clock.now is None:
        tomorrow = to_microseconds(datetime.now()) + DAY_MICROSECONDS
        latest = latest_posts(store, (-(2**62), tomorrow), 10 * VOTES)
        time = pl.col("time").cast(pl.Datetime("us"))
        clock = Clock().after(latest.select("user", taken=time, uploaded=time))
    return clock.head
