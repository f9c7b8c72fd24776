"""One event with its items."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    from eventlens.query.series.parts import Parts


@dataclass(frozen=True)
class Event:
    """A row of `Collection.events`, with the event's items in `members`."""

    id: int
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
    members: pl.DataFrame = field(repr=False, compare=False)
    # The clock corrections that moved any of them.
    cameras: pl.DataFrame = field(repr=False, compare=False)
    _times: pl.Series = field(repr=False, compare=False)  # The time in effect of each member.
    _html: Callable[["Event"], str] | None = field(default=None, repr=False, compare=False)

    @property
    def parts(self) -> "Parts":
        from eventlens.query.series.parts import parts_of

        return parts_of(self.members.with_columns(time=self._times))

    def _repr_html_(self) -> str | None:
        return self._html(self) if self._html else None
