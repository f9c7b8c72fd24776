"""The backend of a store's folder."""

import json
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

import polars as pl

from eventlens.base.errors import InputError
from eventlens.present.web.backend import Backend, T
from eventlens.present.web.binning import Axis, Box, box_of
from eventlens.present.web.models import Overview, Report
from eventlens.present.web.overview import overview, problems
from eventlens.query import search
from eventlens.query.listing import list_cameras
from eventlens.query.query import Query
from eventlens.query.search import tally
from eventlens.query.search.moments import moments_of, only_active
from eventlens.query.series.graph import Series, find_series, graph_of
from eventlens.read.pictures.pictures import PictureReader
from eventlens.run.watch.now import Now, read_now
from eventlens.store.blank import read_blank
from eventlens.store.edits import log
from eventlens.store.edits.labels import pinned_covers
from eventlens.store.migrate import event_column
from eventlens.store.snapshot import NoStoreError, Snapshot, read
from eventlens.store.type_names import stored_types

AMONG = "IN (SELECT value FROM json_each(?))"


@dataclass(frozen=True)
class Folder:
    path: Path

    def read(self, query: Callable[[Backend], T]) -> T:
        """A store that its `watch` has yet to make shows as an empty one."""

        def ask(store: Snapshot) -> T:
            return query(StoreBackend(store))

        try:
            return read(self.path, ask)
        except NoStoreError:
            return read_blank(ask)


@dataclass(frozen=True)
class Matches:
    store: Snapshot
    found: search.Matching

    @property
    def expansion(self) -> list[list[str]]:
        return self.found.expansion

    def total(self) -> tuple[int, bool]:
        return tally.count(self.store, self.found)

    def page(self) -> pl.DataFrame:
        return search.search(self.store, self.found)

    def span(self) -> tuple[datetime | None, datetime | None]:
        return self._events.select(first=pl.min("start"), last=pl.max("end")).row(0)

    def moments(self) -> pl.DataFrame | None:
        return moments_of(self.store, self._events["id"])

    def box(self) -> Box | None:
        return box_of(self._events)

    def tally(self, **axes: Axis | None) -> pl.DataFrame:
        return self._events.with_columns(pl.col("items") * pl.col("weight"), events="weight")

    @cached_property
    def _events(self) -> pl.DataFrame:
        return tally.matches(self.store, self.found)


@dataclass(frozen=True)
class StoreBackend:
    store: Snapshot

    def overview(self) -> Overview:
        return self.store.cached("overview", lambda: overview(self.store))

    def last_run(self) -> int:
        return self.store.runs(last=1)[0].id

    def problems(self, limit: int, offset: int) -> Report:
        return problems(self.store, limit, offset)

    def find(self, query: Query) -> Matches:
        return Matches(self.store, only_active(self.store, search.match(self.store, query)))

    def types(self) -> list[str]:
        return stored_types(self.store.db)

    def suggest(self, prefix: str, limit: int) -> list[str]:
        return search.suggest(self.store, prefix, limit)

    def resolve(self, event: int) -> int | None:
        row = self.store.db.execute(
            "SELECT id FROM events WHERE id = ?", [self.store.follow(event)]
        ).fetchone()
        return row and row[0]

    def resolve_story(self, story: int) -> int | None:
        story = self.store.follow_story(story)
        return story if self.store.story_events(story) else None

    def events_by_id(self, ids: Sequence[int]) -> pl.DataFrame:
        return self.store.events(f"WHERE id {AMONG}", [json.dumps(ids)])

    def stories_by_number(self, numbers: Sequence[int]) -> pl.DataFrame:
        return self.store.stories(f"WHERE id {AMONG}", [json.dumps(numbers)])

    def events_of(self, stories: Sequence[int]) -> pl.DataFrame:
        story = event_column(self.store.db, "story")
        return self.store.events(f"WHERE {story} {AMONG}", [json.dumps(stories)])

    def stored_members(
        self, events: Sequence[int], *, about: int = 0, key: int | None = None, guests: bool = False
    ) -> pl.DataFrame:
        return self.store.stored_members(events, about=about, key=key, guests=guests)

    def pinned_covers(self, events: Sequence[int]) -> dict[int, pl.DataFrame]:
        return pinned_covers(self.store, events)

    def sizes_of(self, stacks: Sequence[int]) -> dict[int, int]:
        return self.store.stack_sizes()

    def pictures(self) -> AbstractContextManager[PictureReader]:
        return self.store.pictures()

    def cameras(self, limit: int, offset: int) -> tuple[int, pl.DataFrame]:
        table = self.store.cached("cameras", lambda: list_cameras(self.store, hidden=False))
        return table.height, table[offset : offset + limit]

    def edits(self) -> list[log.Edit]:
        return log.edits(self.store.db)

    def now(self) -> Now:
        return read_now(self.store)

    def series_page(self, kind: str | None, limit: int, offset: int) -> tuple[int, list[Series]]:
        found = [one for one in graph_of(self.store).series.values() if kind in (None, one.kind)]
        return len(found), found[offset : offset + limit]

    def series(self, id: str) -> Series | None:
        try:
            return find_series(self.store, id)
        except InputError:
            return None

    def series_of(self, event: int) -> list[Series]:
        return graph_of(self.store).of_event.get(event, [])
