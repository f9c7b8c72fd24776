"""Apply edits and ids to the linked events, sort the rows into batches, and describe those."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import ceil
from typing import NamedTuple

import numpy as np
import polars as pl

from eventlens.base.items import SCHEMA, without_unused_media
from eventlens.base.text.words import index_words
from eventlens.describe.background import Background
from eventlens.detection.membership import time_events, times_in_effect
from eventlens.detection.trips import list_visits
from eventlens.event_types.stored import TypeChooser
from eventlens.run import finish
from eventlens.run.evidence import for_detector
from eventlens.run.ranges.jobs import Work
from eventlens.run.ranges.linking import Timeline
from eventlens.run.ranges.reading import WAS, Bucket, for_disk, from_disk
from eventlens.run.stories.describing import sample_of
from eventlens.run.stories.grouping import count_votes
from eventlens.store import files
from eventlens.store.edits import log
from eventlens.store.edits.constraints import constrain
from eventlens.store.event_ids import EventIds, count_moves, follow_moves
from eventlens.store.identity import KEY
from eventlens.store.shown import AMENDMENTS, amended

# Marks the columns of the members files while they travel beside the items' own.
_MEMBER = "member\x1f"


@dataclass(frozen=True)
class Membership:
    """The events of a bucket's items."""

    bursts: pl.DataFrame
    """Each one's `rank`, the `shift` of its times, its `event`, and what else its items inherit."""
    edited: pl.DataFrame
    """The key and `event` of the items that an edit decides. A hidden one has none."""

    def members(self, work: Work, bucket: int) -> pl.DataFrame:
        """Row for row with the bucket: the key, the earlier event, and a members file's columns."""
        items = work.table(f"members-{bucket}")
        own = pl.DataFrame([column.gather(items["burst"]) for column in self.bursts])
        time = times_in_effect(items["shot"], own["shift"])
        members = items.select(KEY, WAS, burst=own["rank"], time=time).hstack(
            [*own.drop("shift", "rank"), *items.drop(KEY, WAS, "burst", "shot")]
        )
        if self.edited.is_empty():
            return members
        return members.update(self.edited, KEY, include_nulls=True)


@dataclass(frozen=True)
class Events:
    """The events of all buckets, numbered in order of start. The tables are as `Membership`'s."""

    bursts: pl.DataFrame
    edited: pl.DataFrame
    bucket_starts: np.ndarray
    sizes: np.ndarray

    def by_bucket(self, columns: pl.DataFrame | None = None) -> Iterator[Membership]:
        """`columns` has a row for each event, which its bursts and edited items are given."""

        def with_columns(table: pl.DataFrame) -> pl.DataFrame:
            if columns is None:
                return table
            return table.with_columns(column.gather(table["event"]) for column in columns)

        edited = with_columns(self.edited)
        for start, end in pairwise(self.bucket_starts):
            yield Membership(with_columns(self.bursts[start:end]), edited)

    def members(self, work: Work) -> Iterator[pl.DataFrame]:
        return (one.members(work, bucket) for bucket, one in enumerate(self.by_bucket()))

    def assign_ids(self, work: Work, next_id: int) -> EventIds:
        """As `event_ids.assign_ids` would for all items at once."""
        nothing = pl.Series(dtype=pl.Int64)
        moves = [count_moves(nothing, nothing)]
        if next_id > 1:
            moves += [count_moves(one[WAS], one["event"]) for one in self.members(work)]
        totals = pl.concat(moves).group_by("old", "number").sum()
        return follow_moves(totals, len(self.sizes), next_id)


def apply_edits(
    work: Work, db: sqlite3.Connection, timeline: Timeline, linked: pl.DataFrame
) -> Events:
    """Only the events that hold an edited item are loaded, and they return as new events."""
    times, event = timeline.bursts, linked["event"].to_numpy()
    start, guess, repair = (times[name].to_numpy() for name in ("start", "guess", "repair"))
    starts, shift = time_events(start, guess, repair, event)
    sizes = np.bincount(event, times["items"]).astype(np.int64)
    bursts = linked.with_columns(pl.col("event").cast(pl.Int64), shift=shift, rank=timeline.rank)
    edited = pl.DataFrame(schema={KEY: pl.Int64, "event": pl.Int64})
    found = Events(bursts, edited, timeline.bucket_starts, sizes)

    keys = pl.concat([log.pins(db)["key"], log.hidden(db)["key"]])
    if len(keys):
        is_edited = pl.col(KEY).is_in(keys.implode())
        touched = pl.concat(one.filter(is_edited)["event"] for one in found.members(work))
        is_touched = is_edited | pl.col("event").is_in(touched.drop_nulls().implode())
        members = pl.concat(one.filter(is_touched) for one in found.members(work))
        members = constrain(db, members[KEY], members)
        grouped = members.drop_nulls("event").group_by("event")
        groups = grouped.agg(pl.len(), pl.min("time").dt.epoch("s")).sort("event")
        edited = members.select(KEY, pl.col("event") + len(sizes))
        sizes[touched.drop_nulls().to_numpy()] = 0
        starts = np.append(starts, groups["time"].to_numpy())
        sizes = np.append(sizes, groups["len"].to_numpy())

    order = np.argsort(starts, kind="stable")
    order = order[sizes[order] > 0]
    number = pl.Series(dtype=pl.Int64).clear(len(sizes)).scatter(order, np.arange(len(order)))
    bursts, edited = (t.with_columns(event=number.gather(t["event"])) for t in (bursts, edited))
    return Events(bursts, edited, timeline.bucket_starts, sizes[order])


class SortTask(NamedTuple):
    bucket: Bucket
    membership: Membership  # With the events' ids, and the `batch` of each.
    batches: int


def sort_rows(work: Work, number: int, task: SortTask) -> list[int]:
    """Write a bucket's rows to their batches. Gives those that got any.

    What they say of stories and trips is set aside for the driver.
    """
    rows, members = task.bucket.rows(work).drop(WAS), task.membership.members(work, number)
    work.put_table(f"votes-{number}", count_votes(members))
    amendments = [members[name] for name in AMENDMENTS if name in members.columns]
    items = amended(rows.select(SCHEMA.names()).hstack(amendments))
    work.put_table(f"days-{number}", list_visits(items, members))
    # Items in no event fill all batches evenly.
    batch = members["batch"].fill_null(members[KEY] % task.batches)
    rows = for_disk(rows).hstack(
        members.drop(KEY, WAS, "batch", "story").select(pl.all().name.prefix(_MEMBER))
    )
    # In order of event, like values stand together and take little room.
    order = (batch * 2**40 + members["event"].fill_null(0)).arg_sort()
    runs, start = batch.gather(order).rle().struct.unnest(), 0
    for size, at in runs.rows():
        work.put_table(f"batch-{at}-{number}", rows[order.slice(start, size)])
        start += size
    return runs["value"].to_list()


class DescribeTask(NamedTuple):
    files: list[str]
    type_chooser: TypeChooser
    file_rows: int
    has_survey: bool  # Whether there are other batches, whose background is in the work folder.


def store_files(batch: int, number: int) -> tuple[str, str]:
    return f"store-items-{batch}-{number}", f"store-members-{batch}-{number}"


def _read_batch(work: Work, names: list[str]) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """The rows as they are stored, their members, and the items as the detector read them."""
    rows = from_disk([work.table(name) for name in names])
    own = {name: name.removeprefix(_MEMBER) for name in rows.columns if name.startswith(_MEMBER)}
    members, rows = rows.select(*own).rename(own), rows.drop(*own)
    amendments = [members[name] for name in AMENDMENTS if name in members.columns]
    items = for_detector(rows.select(SCHEMA.names()).hstack(amendments))
    return without_unused_media(rows), members, items


def survey(work: Work, number: int, task: DescribeTask) -> None:
    """Count what is usual among a batch's events, so that other batches can be judged by it."""
    _, members, items = _read_batch(work, task.files)
    own = finish.describe(items, index_words(items), members, task.type_chooser)[1]
    work.put_table(f"survey-{number}", own.table)


def describe(work: Work, number: int, task: DescribeTask) -> list[files.File]:
    """Write a batch's events and its files for the store. Gives their entries, without names."""
    rows, members, items = _read_batch(work, task.files)
    written: list[files.File] = []
    order = members["event"].arg_sort(nulls_last=True)
    size = ceil(rows.height / ceil(rows.height / task.file_rows))
    for at in (order.slice(start, size) for start in range(0, rows.height, size)):
        for name, table in zip(store_files(number, len(written)), (rows, members), strict=True):
            work.put(name, files.encode(table, at))
        written.append(files.entry("", "", files.bounded(rows)[at], members[at]))
    surveyed = Background(work.table("survey")) if task.has_survey else None
    events, own = finish.describe(items, index_words(items), members, task.type_chooser, surveyed)
    work.put_table(f"events-{number}", events)
    for part, table in sample_of(items, members, work.table("rates"))._asdict().items():
        work.put_table(f"sample-{part}-{number}", table)
    work.put_table(f"background-{number}", own.table)
    return written
