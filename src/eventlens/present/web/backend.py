"""All that the routes ask of the data, be it in a store's folder or on servers."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from pathlib import Path
from typing import Protocol, TypeVar, runtime_checkable

import polars as pl

from eventlens.present.web.binning import Axis, Box
from eventlens.present.web.models import Overview, Report
from eventlens.query.query import Query
from eventlens.query.series.graph import Series
from eventlens.read.pictures.pictures import PictureReader
from eventlens.run.editor import Editor
from eventlens.run.watch.now import Now
from eventlens.store.edits.log import Edit

T = TypeVar("T")


class Found(Protocol):
    """The events or stories that meet a query."""

    @property
    def expansion(self) -> list[list[str]]: ...
    def total(self) -> tuple[int, bool]:
        """How many there are, and whether that is an estimate."""

    def page(self) -> pl.DataFrame: ...
    def span(self) -> tuple[datetime | None, datetime | None]:
        """The first start and the last end."""

    def moments(self) -> pl.DataFrame | None:
        """Each item's `time`, and an `id` for its event or story. None if only spans are known."""

    def box(self) -> Box | None: ...
    def tally(self, **axes: Axis | None) -> pl.DataFrame:
        """Rows with these columns, `events` and `items`, the most significant first.

        A row may sum up events that share a bin of each axis, or a value where the axis is None.
        With `lat` and `lon` come the `id` and `name` of its leading event.
        """


class Backend(Protocol):
    def overview(self) -> Overview: ...
    def last_run(self) -> int: ...
    def problems(self, limit: int, offset: int) -> Report:
        """A page of the import report."""

    def find(self, query: Query) -> Found: ...
    def types(self) -> list[str]: ...
    def suggest(self, prefix: str, limit: int) -> list[str]: ...
    def resolve(self, event: int) -> int | None:
        """The id that `event` goes by now, if it is there."""

    def resolve_story(self, story: int) -> int | None:
        """Likewise, for a story's number."""

    def events_by_id(self, ids: Sequence[int]) -> pl.DataFrame: ...
    def stories_by_number(self, numbers: Sequence[int]) -> pl.DataFrame: ...
    def events_of(self, stories: Sequence[int]) -> pl.DataFrame:
        """The events of the stories with these numbers, in any order."""

    def stored_members(
        self, events: Sequence[int], *, about: int = 0, key: int | None = None, guests: bool = False
    ) -> pl.DataFrame: ...
    def pinned_covers(self, events: Sequence[int]) -> dict[int, pl.DataFrame]: ...
    def sizes_of(self, stacks: Sequence[int]) -> dict[int, int]: ...
    def pictures(self) -> AbstractContextManager[PictureReader]: ...
    def cameras(self, limit: int, offset: int) -> tuple[int, pl.DataFrame]:
        """How many there are, and a page of them."""

    def edits(self) -> list[Edit]: ...
    def now(self) -> Now | None:
        """What is rising. A copy that an earlier release published does not say."""

    def series_page(
        self, kind: str | None, limit: int, offset: int
    ) -> tuple[int, list[Series]]: ...
    def series(self, id: str) -> Series | None: ...
    def series_of(self, event: int) -> list[Series]: ...


class Source(Protocol):
    @property
    def name(self) -> str: ...
    def read(self, query: Callable[[Backend], T]) -> T: ...


@runtime_checkable
class Editable(Protocol):
    """A `Collection`, as far as the server needs one."""

    store: Path

    @property
    def edit(self) -> Editor: ...
