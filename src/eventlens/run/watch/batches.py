"""What a source hands over."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import polars as pl

from eventlens.base.items import SCHEMA
from eventlens.read import Reading
from eventlens.read.model import PROBLEMS

Warn = Callable[[str], None]


class Batch(NamedTuple):
    reading: Reading
    # Where the source stands once these items are stored, as entries of the `watching` table.
    position: dict[str, Any]


class Source(Protocol):
    def take(self, stopping: bool) -> Batch | None:
        """What is ready. When `stopping`, only what a later watch could not read again."""

    def is_over(self, once: bool) -> bool:
        """After a `take` of nothing: whether there is nothing left to wait for."""


def unreadable(file: str, line: int | None, cause: str) -> Reading:
    problems = pl.DataFrame([(file, line, None, None, cause, False)], PROBLEMS, orient="row")
    return Reading(SCHEMA.to_frame(), problems, [])
