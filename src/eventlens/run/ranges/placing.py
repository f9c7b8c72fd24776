"""Give the stitched events their edits, their ids and their place among the store's files."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from eventlens.detection.membership import time_events, times_in_effect
from eventlens.run.ranges.ranges import Timeline
from eventlens.run.ranges.spread import WAS
from eventlens.run.ranges.work import Work
from eventlens.store.edits import log
from eventlens.store.edits.constraints import constrain
from eventlens.store.event_ids import EventIds, count_moves, follow_moves
from eventlens.store.identity import KEY

_EDITED = pl.Schema({KEY: pl.Int64(), "event": pl.Int64()})


@dataclass(frozen=True)
class Placing:
    """Where a share's items go."""

    bursts: pl.DataFrame
    """Each one's `event`, `shift` and `place`."""
    edited: pl.DataFrame
    """The items whose event an edit decides. A hidden one has none."""

    def members(self, work: Work, share: int) -> pl.DataFrame:
        """Row for row with the share: key, earlier event, `burst`, `time` and event."""
        places = work.table(f"places-{share}")
        own = pl.DataFrame([column.gather(places["burst"]) for column in self.bursts])
        time = times_in_effect(places["shot"], own["shift"])
        members = places.select(KEY, WAS, burst=own["place"], time=time)
        members = members.hstack(own.drop("shift", "place"))
        return (
            members.update(self.edited, KEY, include_nulls=True) if self.edited.height else members
        )


@dataclass(frozen=True)
class Arrangement:
    bursts: pl.DataFrame
    share_starts: np.ndarray
    edited: pl.DataFrame

    def placings(self, events: pl.DataFrame | None = None) -> Iterator[Placing]:
        """Each share's. `events` has a row for each event, to stand in for its number."""

        def renamed(table: pl.DataFrame) -> pl.DataFrame:
            if events is None:
                return table
            return table.with_columns(column.gather(table["event"]) for column in events)

        edited = renamed(self.edited)
        for start, end in pairwise(self.share_starts):
            yield Placing(renamed(self.bursts[start:end]), edited)

    def members(self, work: Work) -> Iterator[pl.DataFrame]:
        return (placing.members(work, share) for share, placing in enumerate(self.placings()))


def arrange(
    work: Work, db: sqlite3.Connection, timeline: Timeline, timing: pl.DataFrame, event: np.ndarray
) -> tuple[Arrangement, np.ndarray]:
    """With the events numbered in order of start. Also gives the items of each."""
    start, guess, repair = (timing[name].to_numpy() for name in ("start", "guess", "repair"))
    starts, shift = time_events(start, guess, repair, event)
    sizes = np.bincount(event, timing["items"]).astype(np.int64)
    bursts = pl.DataFrame({"event": event, "shift": shift, "place": timeline.place})
    bursts = bursts.cast({"event": pl.Int64})
    edited = _EDITED.to_frame()
    found = Arrangement(bursts, timeline.share_starts, edited)

    named = pl.concat([log.pins(db)["key"], log.hidden(db)["key"]]).implode()
    if named.list.len().item():
        is_named = pl.col(KEY).is_in(named)
        met = pl.concat(members.filter(is_named)["event"] for members in found.members(work))
        is_met = is_named | pl.col("event").is_in(met.drop_nulls().implode())
        members = pl.concat(members.filter(is_met) for members in found.members(work))
        members = constrain(db, members[KEY], members)
        grouped = members.drop_nulls("event").group_by("event")
        groups = grouped.agg(pl.len(), pl.min("time").dt.epoch("s")).sort("event")
        edited = members.select(KEY, pl.col("event") + len(sizes))
        sizes[met.drop_nulls().to_numpy()] = 0
        starts = np.append(starts, groups["time"].to_numpy())
        sizes = np.append(sizes, groups["len"].to_numpy())

    order = np.argsort(starts, kind="stable")
    order = order[sizes[order] > 0]
    number = pl.Series(dtype=pl.Int64).clear(len(sizes)).scatter(order, np.arange(len(order)))
    bursts, edited = (t.with_columns(event=number.gather(t["event"])) for t in (bursts, edited))
    return Arrangement(bursts, timeline.share_starts, edited), sizes[order]


def name_events(work: Work, found: Arrangement, count: int, next_id: int) -> EventIds:
    """As `assign_ids` would for all items."""
    nothing = pl.Series(dtype=pl.Int64)
    moves = [count_moves(nothing, nothing)]
    if next_id > 1:
        moves += [count_moves(members[WAS], members["event"]) for members in found.members(work)]
    return follow_moves(pl.concat(moves).group_by("old", "number").sum(), count, next_id)
