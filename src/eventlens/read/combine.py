"""Several readings as one. A delete or a repost in one applies to the posts of all."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from eventlens.base.items import SCHEMA, stack
from eventlens.read.model import DELETED, PROBLEMS, REPOSTS, Reading
from eventlens.read.streams.deletes import deleted_users, is_deleted, is_private, without_places


def combine(readings: Sequence[Reading]) -> Reading:
    deleted = pl.concat([DELETED.to_frame(), *(reading.deleted for reading in readings)])
    if len(readings) > 1 and deleted.height:
        readings = [without_deleted(reading, deleted) for reading in readings]
    items = stack([reading.items for reading in readings] or [SCHEMA.to_frame()])
    problems = pl.concat([PROBLEMS.to_frame(), *(reading.problems for reading in readings)])
    inputs = [record for reading in readings for record in reading.inputs]
    reposts = pl.concat([REPOSTS.to_frame(), *(reading.reposts for reading in readings)])
    if len(readings) > 1 and reposts.height and "reposts" in items.columns:
        reposts = reposts.unique(maintain_order=True)
        counts = reposts.group_by("id").len()
        seen = items["id"].replace_strict(counts["id"], counts["len"], default=0)
        stated = items["reposts"]
        is_more = seen > stated.cast(pl.Int64, strict=False).fill_null(0)
        items = items.with_columns(reposts=seen.cast(stated.dtype).zip_with(is_more, stated))
    withheld = frozenset[str]().union(*(reading.withheld for reading in readings))
    return Reading(items, problems, inputs, deleted, reposts, withheld)


def without_deleted(reading: Reading, deleted: pl.DataFrame) -> Reading:
    items, users = reading.items, deleted_users(deleted).implode()
    gone = is_deleted(items, deleted)
    sources = items["source"].filter(gone).str.replace(r"#\d+$", "")
    lost, private = (
        Counter(sources),
        Counter(sources.filter(is_private(items.filter(gone), deleted))),
    )
    inputs = [
        replace(
            record,
            kept=record.kept - lost[record.source],
            others=dict(
                Counter(record.others)
                + Counter(private=private[record.source])
                + Counter(superseded=lost[record.source] - private[record.source])
            ),
        )
        for record in reading.inputs
    ]
    reposts = reading.reposts.filter(~pl.col("by").is_in(users))
    items = without_places(items.filter(~gone), deleted)[0]
    return replace(reading, items=items, inputs=inputs, reposts=reposts)
