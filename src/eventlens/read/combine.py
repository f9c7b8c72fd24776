"""Several readings as one. A delete or a repost in one applies to the posts of all."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from eventlens.items import SCHEMA, stack
from eventlens.read.model import DELETED, PROBLEMS, REPOSTS, InputRecord, Reading


def combine(readings: Sequence[Reading]) -> Reading:
    items = stack([reading.items for reading in readings] or [SCHEMA.to_frame()])
    problems = pl.concat([PROBLEMS.to_frame(), *(reading.problems for reading in readings)])
    inputs = [record for reading in readings for record in reading.inputs]
    deleted = pl.concat([DELETED.to_frame(), *(reading.deleted for reading in readings)])
    reposts = pl.concat([REPOSTS.to_frame(), *(reading.reposts for reading in readings)])
    if len(readings) > 1 and deleted.height:
        users = deleted.filter(pl.col("id").is_null())["user"].implode()
        gone = items["id"].is_in(deleted["id"].implode()) | items["user"].is_in(users)
        lost = Counter(items["source"].filter(gone))
        items = items.filter(~gone.fill_null(False))
        reposts = reposts.filter(~pl.col("by").is_in(users))
        inputs = [_without(record, lost[record.source]) for record in inputs]
    if len(readings) > 1 and reposts.height and "reposts" in items.columns:
        reposts = reposts.unique(maintain_order=True)
        seen = items.select("id").join(
            reposts.group_by("id").len(), "id", "left", maintain_order="left"
        )
        stated = pl.col("reposts").cast(pl.Int64, strict=False)
        more = pl.when(seen["len"] > stated.fill_null(0)).then(
            seen["len"].cast(items["reposts"].dtype)
        )
        items = items.with_columns(reposts=more.otherwise("reposts"))
    return Reading(items, problems, inputs, deleted, reposts)


def _without(record: InputRecord, lost: int) -> InputRecord:
    others = Counter(record.others) + Counter(superseded=lost)
    return replace(record, kept=record.kept - lost, others=dict(others))
