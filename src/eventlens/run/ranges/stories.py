"""Make the stories of a run in ranges, from what its jobs have set aside."""

import polars as pl

from eventlens.describe.background import Background
from eventlens.detection.trips import find_trips
from eventlens.run.finish import ROUTINES
from eventlens.run.ranges.jobs import Work
from eventlens.run.stories import grouping
from eventlens.run.stories.describing import ROWS, Sample, describe_stories, stack_samples
from eventlens.run.stories.saving import detected_events
from eventlens.store.event_ids import EventIds
from eventlens.store.stories import Regrouping
from eventlens.store.writer import Writer


def regroup(work: Work, writer: Writer, buckets: int, ids: EventIds) -> Regrouping:
    if ids.ids.is_empty():
        return grouping.regroup(writer.db, grouping.FOUND.to_frame().drop("written"), None, [])
    votes, visits = (
        pl.concat((work.table(f"{name}-{n}") for n in range(buckets)), how="vertical_relaxed")
        for name in ("votes", "days")
    )
    # A bucket saw only its own users' part of each event.
    sizes = votes.group_by("event").agg(size=pl.sum("items"))
    trips, routines = find_trips(visits.drop("size").join(sizes, "event"))
    writer.write_statistics(ROUTINES, routines)
    return grouping.regroup(writer.db, grouping.unite(votes, trips), None, ids.redirects)


def describe(
    work: Work, writer: Writer, batches: int, change: Regrouping, background: Background
) -> pl.DataFrame:
    """Batches are in order of time, so only the samples of a few stories wait for a later one."""
    rows = [ROWS.to_frame()]
    waiting: list[Sample] = []
    placed = to_come = change.events.drop_nulls("kind")
    for batch in range(batches):
        own = Sample(*(work.table(f"sample-{part}-{batch}") for part in Sample._fields))
        sample = stack_samples([*waiting, own])
        to_come = to_come.join(work.table(f"events-{batch}").select(event="id"), "event", "anti")
        waits = pl.col("story").is_in(to_come["story"].unique().implode())
        waiting, whole = [sample.where(waits)], sample.where(~waits)
        theirs = placed.join(whole.members, "story", "semi")
        events = detected_events(writer, theirs["event"])
        rows.append(describe_stories(whole, theirs, events, background))
    return pl.concat(rows)
