"""Stream time: how far the items' own times have come, whatever a few wrong clocks say."""

import time
from dataclasses import dataclass, field

import polars as pl
from xxhash import xxh3_64_intdigest

from eventlens.base.units import DAY_MICROSECONDS
from eventlens.store.files import TIME

VOTES, QUORUM = 300, 3
_VOTE = pl.Schema({"user": pl.UInt64, "time": pl.Int64})


@dataclass(frozen=True)
class Clock:
    now: int | None = None
    # The latest arrivals. Users are hashed, so that no name outlives its removal here.
    votes: list[tuple[int | None, int]] = field(default_factory=list)

    @property
    def head(self) -> int | None:
        """The time of the newest items, which `now` trails by a tenth of the votes."""
        if self.now is None:
            return None
        times = sorted(time for _, time in self.votes)
        # At the stream's own pace they cannot be further ahead than this.
        furthest = self.now + max(0, self.now - times[len(times) // 4])
        return max([self.now, *[time for time in times if time <= furthest][-QUORUM:][:1]])

    def after(self, items: pl.DataFrame) -> "Clock":
        """The time that a tenth of the votes have reached. A user casts only `QUORUM` of them."""
        user, moment = pl.col("user"), pl.col("time")
        # Votes are stored, and polars' own hashes change with its version.
        names = items["user"].drop_nulls().unique()
        hashes = pl.Series([xxh3_64_intdigest(name.encode()) for name in names], dtype=pl.UInt64)
        arrived = items.select(user.replace_strict(names, hashes, default=None), time=TIME)
        arrived = arrived.cast(_VOTE)
        # Local times run up to 14 hours ahead of UTC.
        arrived = arrived.filter(moment <= time.time_ns() // 1000 + DAY_MICROSECONDS)
        votes = pl.concat([pl.DataFrame(self.votes, _VOTE, orient="row"), arrived])
        is_latest = moment.rank("ordinal", descending=True).over("user") <= QUORUM
        votes = votes.filter(user.is_null() | is_latest).tail(VOTES)
        needed = max(QUORUM, votes.height // 10)
        reached = votes["time"].sort(descending=True)[needed - 1 : needed].to_list()
        earlier = [] if self.now is None else [self.now]
        return Clock(max([*earlier, *reached], default=None), votes.rows())
