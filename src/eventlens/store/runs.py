"""The record that each run leaves."""

from dataclasses import dataclass, fields, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from eventlens.base.settings import Settings


@dataclass(frozen=True)
class Counts:
    # What the run did with its input's rows.
    added: int
    updated: int
    unchanged: int
    removed: int
    filtered: int
    unreadable: int
    bad_fields: int
    # What the store held afterwards.
    items: int
    undated: int
    users: int
    events: int
    shared_events: int
    # How many items the run detected over.
    recomputed: int = 0
    stories: int = 0  # Those of several events that the store held afterwards.

    @classmethod
    def zero(cls) -> "Counts":
        return cls(*[0] * len(fields(cls)))

    def held(self) -> "Counts":
        """The counts of a later run that read and detected nothing."""
        done = ("added", "updated", "unchanged", "removed", "filtered", "unreadable", "bad_fields")
        return replace(self, recomputed=0, **dict.fromkeys(done, 0))


@dataclass(frozen=True)
class Run:
    id: int
    finished: datetime
    version: str
    demo: bool
    inputs: list[dict[str, Any]]
    settings: Settings
    calibration: dict[str, Any]
    counts: Counts
    # A CSV file of the unreadable rows and bad fields, if there were any.
    report: Path | None
