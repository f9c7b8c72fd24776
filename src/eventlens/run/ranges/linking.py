"""Link the bursts of all buckets, range by range, as one detection over all of them would."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from eventlens.base.units import DAY
from eventlens.detection import facts as f
from eventlens.detection.calibration import calibrate_on, plan_decoys, restore
from eventlens.detection.declared import join_declared
from eventlens.detection.decoys import Decoy
from eventlens.detection.linkage import connect
from eventlens.detection.model import Model
from eventlens.detection.rounds import link_bursts
from eventlens.detection.statistics import Statistics, sum_by_key
from eventlens.detection.stories import find_stories
from eventlens.detection.usage import count_owners, find_spikes
from eventlens.detection.world import build_world, lifetime_of, reach_of
from eventlens.run.ranges.bursts import Span, in_time, read_bursts, write_bursts
from eventlens.run.ranges.jobs import Jobs, Work
from eventlens.run.stories.grouping import of_several_events

# Candidates reach this far back. Ahead, a range needs only the rest of its last events.
BEFORE, AFTER = 30 * DAY, 14 * DAY
# The most bursts that a range borrows from either side, however dense the time.
MOST_BEFORE, MOST_AFTER = 80_000, 40_000


class Range(NamedTuple):
    spans: list[Span]
    """The bursts that it reads from each bucket: its own, and those that it borrows."""
    first: int
    """The rank of the first of them."""
    own: slice
    """Those of them whose events it decides."""


@dataclass(frozen=True)
class Timeline:
    """The bursts of all buckets, numbered bucket after bucket. Their ranks are in order of time."""

    bursts: pl.DataFrame
    """The columns of `bursts.list_times`."""
    bucket_starts: np.ndarray

    @classmethod
    def read(cls, work: Work, buckets: int) -> "Timeline":
        tables = [work.table(f"times-{bucket}") for bucket in range(buckets)]
        return cls(pl.concat(tables, rechunk=True), np.cumsum([0, *map(len, tables)]))

    @cached_property
    def rank(self) -> np.ndarray:
        order = in_time(self.bursts["guess"].to_numpy(), self.bursts["name"].to_numpy())
        rank = np.empty(len(order), np.int32)
        rank[order] = np.arange(len(order), dtype=np.int32)
        return rank

    @cached_property
    def times(self) -> np.ndarray:
        """By rank."""
        return np.sort(self.bursts["guess"].to_numpy())

    def ranges(self, size: int, before: float, after: float) -> list[Range]:
        """Of at most `size` own bursts each, with margins of so many seconds."""
        times, count = self.times, -(-len(self.times) // size)
        count += count > 1 and count % 2  # So that two workers end together.
        found = []
        for start, end in pairwise(np.linspace(0, len(times), count + 1).astype(int).tolist()):
            first = max(int(times.searchsorted(times[start] - before)), start - MOST_BEFORE)
            last = min(int(times.searchsorted(times[end - 1] + after, "right")), end + MOST_AFTER)
            edges = np.array([first, last], np.int32)
            spans = [
                Span(str(bucket), *ranks.searchsorted(edges).tolist())
                for bucket, ranks in enumerate(np.split(self.rank, self.bucket_starts[1:-1]))
            ]
            found.append(Range(spans, first, slice(start - first, end - first)))
        return found


class Linked(NamedTuple):
    bursts: pl.DataFrame
    """Row for row with the timeline: the `event`, and any further column that `link` writes."""
    calibration: dict[str, Any]
    statistics: Statistics | None


def link_ranges(jobs: Jobs, timeline: Timeline, users: int, prior: Model, size: int) -> Linked:
    """`size` is the most bursts that a range may own."""
    work, buckets = jobs.work, range(len(timeline.bucket_starts) - 1)
    if timeline.bursts.is_empty():
        schema = {"event": pl.Int32, "confidence": pl.Float32, "story": pl.Int32}
        return Linked(pl.DataFrame(schema=schema), {}, None)
    lifetime = lifetime_of(timeline.times)
    statistics = Statistics.of_visits(
        lifetime, sum_by_key(work.table(f"visits-{bucket}") for bucket in buckets)
    )
    work.put_table("visits", statistics.to_table())
    decoys = plan_decoys(timeline.times, timeline.bursts["start"].to_numpy(), users)

    ranges = timeline.ranges(size, reach_of(lifetime), reach_of(lifetime))
    counted = jobs.run("count", count, (CountTask(one, decoys) for one in ranges), len(ranges))
    for_decoys = [Span(*note) for note in counted]
    sums = sum_by_key(work.table(f"spikes-{number}") for number in range(len(ranges)))
    statistics = statistics.with_spikes(sums.with_columns(pl.col("spike") / pl.col("uses").clip(1)))
    work.put_table("statistics", statistics.to_table())
    [record] = jobs.run("calibrate", calibrate, [CalibrateTask(for_decoys, decoys, prior)], 1)

    ranges, model = timeline.ranges(size, BEFORE, AFTER), restore(prior, record)[0]
    notes = jobs.run("link", link, (LinkTask(one, model, prior) for one in ranges), len(ranges))
    tables = [work.table(f"linked-{number}") for number, _ in enumerate(notes)]
    event, story = (
        stitch(ranges, [table[name].to_numpy() for table in tables]) for name in ("event", "story")
    )
    own = pl.concat(table[one.own] for table, one in zip(tables, ranges, strict=True))
    declared = pl.concat(
        work.table(f"declared-{bucket}").with_columns(pl.col("burst") + first)
        for bucket, first in enumerate(timeline.bucket_starts[:-1].tolist())
    )
    bursts, tags = declared["burst"].to_numpy(), declared["tag"].to_numpy()
    event = join_declared(bursts, tags, event[timeline.rank])
    linked = own.with_columns(story=story)[timeline.rank].with_columns(event=event)
    return Linked(linked.with_columns(of_several_events(linked)), record, statistics)


class CountTask(NamedTuple):
    range: Range
    decoys: list[Decoy]


def count(work: Work, number: int, task: CountTask) -> Span:
    """Sum each word's spikes, and set aside the bursts that the decoy worlds need."""
    material, own = read_bursts(work, task.range.spans), task.range.own
    usual, uses = Statistics.from_table(work.table("visits")).usual(material), material.words.uses
    timeline = material.bursts.facts[:, f.GUESS_START].copy()
    order, reach = np.arange(len(timeline), dtype=np.int32), reach_of(usual.lifetime)
    near, crowd = (count_owners(u, order, timeline, reach)[0] for u in (uses, material.everywhere))
    share = crowd / (np.maximum(usual.visits - crowd, 0) + 1)
    at = slice(uses.starts[own.start], uses.starts[own.stop])
    spike, terms = find_spikes(uses, near, usual.words, share)[0][at], len(material.prints)
    sums = {
        "print": material.prints,
        "spike": np.bincount(uses.keys[at], spike, terms).astype(np.float64),
        "uses": np.bincount(uses.keys[at], minlength=terms),
    }
    work.put_table(f"spikes-{number}", pl.DataFrame(sums).filter(usual.words[:terms] > 1))

    is_needed = np.zeros(len(timeline), np.bool_)
    for decoy in task.decoys:
        is_needed[own] |= decoy.needs(material.bursts)[own]
    write_bursts(work, name := f"decoys-{number}", material.take(np.flatnonzero(is_needed)))
    return Span(name, 0, int(is_needed.sum()))


class CalibrateTask(NamedTuple):
    spans: list[Span]
    decoys: list[Decoy]
    prior: Model


def calibrate(work: Work, _: int, task: CalibrateTask) -> dict[str, Any]:
    if not task.decoys:
        return {"decoy_worlds": 0}
    material = read_bursts(work, task.spans)
    usual = Statistics.from_table(work.table("statistics")).usual(material)
    return calibrate_on(task.decoys, material, usual, task.prior)[1]


class LinkTask(NamedTuple):
    range: Range
    model: Model
    prior: Model


def link(work: Work, number: int, task: LinkTask) -> None:
    """Write a row for each burst. Columns beside `event` and `story` go on to the members files."""
    material = read_bursts(work, task.range.spans)
    usual = Statistics.from_table(work.table("statistics")).usual(material)
    world = build_world(material, usual=usual)
    del material
    event, confidence = link_bursts(world, task.model)
    story = find_stories(world, event, task.prior).astype(np.int32)
    linked = {"event": event.astype(np.int32), "confidence": confidence, "story": story}
    work.put_table(f"linked-{number}", pl.DataFrame(linked))


def stitch(ranges: Sequence[Range], clusters: Sequence[np.ndarray]) -> np.ndarray:
    """The event or story of the burst of each rank, from each range's `clusters`.

    A burst is where its own range put it. A cluster with bursts of its own joins a cluster of
    another range if it took in most of what it saw of that one.
    """
    firsts = np.cumsum([0, *(found.max() + 1 for found in clusters)])
    numbered = [
        (found + first).astype(np.int32) for found, first in zip(clusters, firsts, strict=False)
    ]
    home = np.concatenate([found[r.own] for r, found in zip(ranges, numbered, strict=True)])
    pairs = []
    for r, found in zip(ranges, numbered, strict=True):
        borrowed = np.r_[: r.own.start, r.own.stop : len(found)]
        seen = pl.DataFrame({"ours": found[borrowed], "theirs": home[r.first + borrowed]})
        size = pl.col("len")
        agreed = seen.group_by(seen.columns).len().filter(2 * size > size.sum().over("theirs"))
        agreed = agreed.filter(pl.col("ours").is_in(pl.Series(found[r.own]).unique().implode()))
        pairs.append(agreed.select(seen.columns).sort(seen.columns).to_numpy())
    event = connect(np.concatenate(pairs), int(firsts[-1]))[home]
    is_used = np.bincount(event) > 0
    return (np.cumsum(is_used, dtype=np.int32) - 1)[event]
