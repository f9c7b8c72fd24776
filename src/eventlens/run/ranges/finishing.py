"""Deal each share's rows to lots of whole events; describe each lot, and write its store files."""

from math import ceil
from typing import NamedTuple

import polars as pl

from eventlens.base.items import SCHEMA, without_unused_media
from eventlens.base.text.words import index_words
from eventlens.describe import describe_events
from eventlens.event_types.stored import TypeChooser
from eventlens.run.evidence import for_detector
from eventlens.run.ranges.placing import Placing
from eventlens.run.ranges.shares import Share
from eventlens.run.ranges.spread import WAS, compact, expand
from eventlens.run.ranges.work import Work
from eventlens.store import files
from eventlens.store.identity import KEY
from eventlens.store.shown import BURST, TIME

_MEMBERS = {BURST: "burst", TIME: "time", "event": "event"}


class Dealing(NamedTuple):
    share: Share
    placing: Placing
    lots: int


class Describing(NamedTuple):
    dealt: list[str]
    type_chooser: TypeChooser


def deal(work: Work, number: int, task: Dealing) -> list[int]:
    """Gives the lots that got rows."""
    rows, members = task.share.rows(work).drop(WAS), task.placing.members(work, number)
    # Items in no event fill all lots evenly.
    lot = members["lot"].fill_null(members[KEY] % task.lots)
    rows = compact(rows).with_columns(members[own].alias(n) for n, own in _MEMBERS.items())
    # In order of event, like values stand together and take little room.
    order = (lot * 2**40 + members["event"].fill_null(0)).arg_sort()
    lots, start = lot.gather(order).rle().struct.unnest(), 0
    for size, at in lots.rows():
        work.put_table(f"dealt-{at}-{number}", rows[order.slice(start, size)])
        start += size
    return lots["value"].to_list()


def files_of(lot: int, number: int) -> tuple[str, str]:
    return f"items-{lot}-{number}", f"members-{lot}-{number}"


def describe(work: Work, number: int, task: Describing) -> list[files.File]:
    """Gives the entries of the files that it wrote, still without names."""
    rows = expand([work.table(name) for name in task.dealt])
    members, rows = rows.select(*_MEMBERS).rename(_MEMBERS), rows.drop(*_MEMBERS)
    items, rows = for_detector(rows.select(SCHEMA.names())), without_unused_media(rows)
    written: list[files.File] = []
    order = members["event"].arg_sort(nulls_last=True)
    size = ceil(rows.height / ceil(rows.height / files.FILE_ROWS))
    for at in (order.slice(start, size) for start in range(0, rows.height, size)):
        for name, table in zip(files_of(number, len(written)), (rows, members), strict=True):
            work.put(name, files.encode(table, at))
        written.append(files.entry("", "", files.bounded(rows)[at], members[at]))

    dense = members.with_columns(pl.col("event", "burst").rank("dense").cast(pl.Int32) - 1)
    events, _ = describe_events(items, index_words(items), dense, task.type_chooser)
    work.put_table(
        f"events-{number}", events.with_columns(id=members["event"].drop_nulls().unique().sort())
    )
    return written
