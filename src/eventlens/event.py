"""One event or story with its items."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    from eventlens.query.course import Course


@dataclass(frozen=True, kw_only=True)
class Occasion:
    """What an event and a story have in common."""

    name: str
    start: datetime | None
    end: datetime | None
    items: int
    users: int
    lat: float | None
    lon: float | None
    place: str | None
    tags: list[str]
    reach: str | None
    audience: str
    type: str
    significance: float
    confidence: float | None
    earliest: datetime | None
    headline: str | None
    members: pl.DataFrame = field(repr=False, compare=False)
    # The clock corrections that moved any of them.
    cameras: pl.DataFrame = field(repr=False, compare=False)
    _times: pl.Series = field(repr=False, compare=False)  # The time in effect of each member.
    _html: Callable[["Occasion"], str] | None = field(default=None, repr=False, compare=False)

    def _repr_html_(self) -> str | None:
        return self._html(self) if self._html else None

    def _course(self, events: pl.DataFrame) -> "Course":
        from eventlens.query.course import course_of

        return course_of(self.members.with_columns(time=self._times), events)


@dataclass(frozen=True, kw_only=True)
class Event(Occasion):
    """A row of `Collection.events`, with the event's items in `members`."""

    id: int
    story: str

    @property
    def parts(self) -> "Course":
        schema = {"id": int, "items": int, "place": str, "headline": str}
        return self._course(pl.DataFrame([{name: vars(self)[name] for name in schema}], schema))


@dataclass(frozen=True, kw_only=True)
class Story(Occasion):
    """A row of `Collection.stories`, with its events in `event_rows` and items in `members`."""

    id: str
    events: int
    kind: str | None
    event_rows: pl.DataFrame = field(repr=False, compare=False)

    @property
    def parts(self) -> "Course":
        return self._course(self.event_rows)
