"""The record that each run leaves."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any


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


@dataclass(frozen=True)
class Run:
    id: int
    finished: datetime
    version: str
    demo: bool
    inputs: list[dict[str, Any]]
    settings: dict[str, Any]
    calibration: dict[str, Any]
    counts: Counts
    # A CSV file of the unreadable rows and bad fields, if there were any.
    report: Path | None
