"""What goes into reading, and what comes out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

PROBLEMS = pl.Schema(
    {
        "file": pl.String,
        "line": pl.Int64,
        "field": pl.String,
        "value": pl.String,
        "cause": pl.String,
        # False when the whole row could not be read.
        "kept": pl.Boolean,
    }
)
# A null id stands for every item of the user.
DELETED = pl.Schema({"id": pl.String, "user": pl.String, "until": pl.Int64})
# `id` is the original's.
REPOSTS = pl.Schema({"id": pl.String, "by": pl.String})


@dataclass(frozen=True)
class InputRecord:
    """The account of one input: rows = kept + filtered + unreadable + repeated + others."""

    source: str
    format: str
    rows: int
    kept: int
    filtered: int
    unreadable: int
    repeated: int = 0
    # What was left out as no item, by cause: reposts, deletes, private, trashed and so on.
    others: Mapping[str, int] = field(default_factory=dict)
    # For a table: item field -> the column that it was read from.
    columns: Mapping[str, str] = field(default_factory=dict)
    # Column -> "time" or "place", for those that look like one and were not read as a field.
    unused: Mapping[str, str] = field(default_factory=dict)
    # Of a text file that is not UTF-8.
    encoding: str | None = None


@dataclass(frozen=True)
class Reading:
    items: pl.DataFrame
    problems: pl.DataFrame
    inputs: list[InputRecord]
    # What a stream deleted. None of it is among `items`.
    deleted: pl.DataFrame = field(default_factory=DELETED.to_frame)
    # Every distinct repost. Where the original is among `items`, its `reposts` counts it already.
    reposts: pl.DataFrame = field(default_factory=REPOSTS.to_frame)
    # The ids of the files that their owner locked, hid, archived or trashed. None is among `items`.
    withheld: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Conventions:
    """What a whole input settles for its pieces. The default leaves all to the rows at hand."""

    # JSON records may each name other columns.
    columns: Sequence[str] = ()
    # Item field -> one of those columns.
    fields: Mapping[str, str] | None = None
    tag_separators: Mapping[str, str] = field(default_factory=dict)
    # Dates from elsewhere in the input that show whether the day or the month comes first.
    witnesses: Sequence[str] = ()
    has_clock: bool | None = None
    states_precision: bool | None = None
    are_days: bool | None = None


COMMAS = Conventions(tag_separators={"tags": ",", "machine_tags": ","})


class BadLine(NamedTuple):
    line: int
    value: str
    cause: str
    kept: bool = False


@dataclass(frozen=True)
class RawTable:
    """A source's rows under its own column names, with nested values as JSON text."""

    cells: pl.DataFrame
    format: str
    # The line on which each row starts. It can cost a pass over the file, so is asked for late.
    lines: Callable[[], pl.Series]
    bad_lines: Sequence[BadLine] = ()
    conventions: Conventions = Conventions()
    # Tells a workbook's further sheets from its first.
    part: str = ""
    encoding: str | None = None
    # Only streams have these; see `InputRecord` and `Reading`.
    others: Mapping[str, int] = field(default_factory=dict)
    deleted: pl.DataFrame = field(default_factory=DELETED.to_frame)
    reposts: pl.DataFrame = field(default_factory=REPOSTS.to_frame)
