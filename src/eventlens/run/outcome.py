"""What a run has come to, ready to be published."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import polars as pl

from eventlens.read.model import InputRecord
from eventlens.store.runs import Counts


@dataclass(frozen=True)
class Outcome:
    counts: Counts
    scope: Literal["nothing", "window", "everything"] = "nothing"
    """What was detected over."""
    calibration: dict[str, Any] = field(default_factory=dict)
    # Of the inputs that were read in pieces.
    inputs: Sequence[InputRecord] = ()
    problems: Iterable[pl.DataFrame] = ()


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
