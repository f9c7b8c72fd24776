"""What a run has come to, ready to be published."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import polars as pl

from eventlens.read.model import InputRecord, Reading
from eventlens.store.identity import Merge
from eventlens.store.runs import Counts
from eventlens.store.writer import Found


@dataclass(frozen=True)
class Outcome:
    found: Found | None  # None if no event can have changed.
    counts: Counts
    descriptor: str | None = None
    unused_pictures: Sequence[str] = ()
    # Of the inputs that were read in pieces.
    inputs: Sequence[InputRecord] = ()
    problems: Iterable[pl.DataFrame] = ()


def tally(held: Counts, reading: Reading, merged: Merge) -> Counts:
    """What the store `held`, with what this run did with its rows."""
    counts = replace(held.held(), removed=len(merged.removed))
    bad_fields = int(reading.problems["kept"].sum())
    return with_rows(counts, reading.inputs, merged.added, merged.updated, bad_fields)


def with_rows(
    counts: Counts, inputs: Sequence[InputRecord], added: int, updated: int, bad_fields: int
) -> Counts:
    rows = sum(source.kept + source.repeated for source in inputs)
    return replace(
        counts,
        added=counts.added + added,
        updated=counts.updated + updated,
        unchanged=counts.unchanged + max(rows - added - updated, 0),
        filtered=counts.filtered + sum(source.filtered for source in inputs),
        unreadable=counts.unreadable + sum(source.unreadable for source in inputs),
        bad_fields=counts.bad_fields + bad_fields,
    )


def count_undated(members: pl.DataFrame) -> int:
    return int((members["event"].is_null() & members["time"].is_null()).sum())


def count_shared(events: pl.DataFrame) -> int:
    return int((events["users"] > 1).sum())
