"""The backend of a store's folder."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

import polars as pl

from eventlens.base.errors import InputError
from eventlens.present.web.backend import Backend, T
from eventlens.present.web.binning import Axis, Box, box_of
from eventlens.present.web.models import Overview
from eventlens.present.web.overview import overview
from eventlens.query import search
from eventlens.query.listing import WORTH_LISTING, Filters
from eventlens.query.search import tally
from eventlens.query.series.graph import Series, find_series, graph_of
from eventlens.run.watch.feed import stream_clock
from eventlens.store.edits import log
from eventlens.store.edits.covers import pinned_covers
from eventlens.store.snapshot import Snapshot, read


@dataclass(frozen=True)
class Folder:
    path: Path

    def read(self, query: Callable[[Backend], T]) -> T:
        return read(self.path, lambda store: query(Embedded(store.folder, store.db)))


@dataclass(frozen=True)
class Matches:
    store: Snapshot
    found: search.Matching

    @property
    def expansion(self) -> list[list[str]]:
        return self.found.expansion

    def total(self) -> tuple[int, bool]:
        return tally.count(self.store, self.found)

    def page(self, sort: str, limit: int, offset: int) -> pl.DataFrame:
        return search.search(self.store, self.found, sort=sort, limit=limit, offset=offset)

    def span(self) -> tuple[datetime | None, datetime | None]:
        return self._events.select(first=pl.min("start"), last=pl.max("start")).row(0)

    def box(self) -> Box | None:
        return box_of(self._events)

    def tally(self, **axes: Axis | None) -> pl.DataFrame:
        return self._events.with_columns(pl.col("items") * pl.col("weight"), events="weight")

    @cached_property
    def _events(self) -> pl.DataFrame:
        return tally.matches(self.store, self.found)


class Embedded(Snapshot):
    def overview(self) -> Overview:
        return self.cached("overview", lambda: overview(self))

    def find(self, query: str, filters: Filters) -> Matches:
        return Matches(self, search.match(self, query, **filters))

    def suggest(self, prefix: str, limit: int) -> list[str]:
        return search.suggest(self, prefix, limit)

    def resolve(self, event: int) -> int | None:
        row = self.db.execute("SELECT id FROM events WHERE id = ?", [self.follow(event)]).fetchone()
        return row and row[0]

    def events_by_id(self, ids: Sequence[int]) -> pl.DataFrame:
        return self.events("WHERE id IN (SELECT value FROM json_each(?))", [json.dumps(ids)])

    def pinned_covers(self, events: Sequence[int]) -> dict[int, pl.DataFrame]:
        return pinned_covers(self, events)

    def sizes_of(self, stacks: Sequence[int]) -> dict[int, int]:
        return self.stack_sizes()

    def edits(self) -> list[log.Edit]:
        return log.edits(self.db)

    def stream_time(self) -> int | None:
        return stream_clock(self.db).now

    def active(self, before: int, limit: int) -> tuple[int, pl.DataFrame]:
        active = f"WHERE id IN (SELECT event FROM active) AND start <= ? AND {WORTH_LISTING}"
        (total,) = self.db.execute(f"SELECT count(*) FROM events {active}", [before]).fetchone()
        return total, self.events(f"{active} ORDER BY items DESC, id LIMIT ?", [before, limit])

    def series_page(self, kind: str | None, limit: int, offset: int) -> tuple[int, list[Series]]:
        found = [one for one in graph_of(self).series.values() if kind in (None, one.kind)]
        return len(found), found[offset : offset + limit]

    def series(self, id: str) -> Series | None:
        try:
            return find_series(self, id)
        except InputError:
            return None

    def series_of(self, event: int) -> list[Series]:
        return graph_of(self).of_event.get(event, [])
