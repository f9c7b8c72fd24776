"""The event or story that a request is about: some events, and a row that describes them."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl
from fastapi import HTTPException

from eventlens.base.relative_times import Bound
from eventlens.base.story_ids import story_number
from eventlens.present.web.backend import Backend, Source, T
from eventlens.present.web.parameters import current_story
from eventlens.read import parse_bound
from eventlens.store.shown import as_members


@dataclass(frozen=True)
class Subject:
    is_story: bool
    row: pl.DataFrame
    events: pl.DataFrame

    @property
    def ids(self) -> list[int]:
        return self.events["id"].to_list()

    def members(self, store: Backend) -> pl.DataFrame:
        return as_members(store.stored_members(self.ids))

    def item(self, store: Backend, key: int) -> pl.DataFrame:
        """Its stored row."""
        item = store.stored_members(self.ids, key=key)
        if item.is_empty():
            noun = "story" if self.is_story else "event"
            raise HTTPException(404, f"{noun} {self.row['id'][0]} has no item {key}")
        return item


def read_subject(source: Source, id: str, query: Callable[[Backend, Subject], T]) -> T:
    return source.read(lambda store: query(store, _find(store, id)))


def item_test(user: str | None, first: Bound, last: Bound) -> pl.Expr:
    """Which members a page lists for this user and period."""
    tests = [pl.col("user") == user] if user else []
    if first:
        tests.append(pl.col("time") >= parse_bound(first, end=False).replace(tzinfo=None))
    if last:
        tests.append(pl.col("time") < parse_bound(last, end=True).replace(tzinfo=None))
    return pl.all_horizontal(pl.lit(True), *tests)


def _find(store: Backend, id: str) -> Subject:
    if (number := story_number(id)) is not None:
        story = [current_story(store, number)]
        events = store.events_of(story).sort("start", "id")
        return Subject(True, store.stories_by_number(story), events)
    if (event := store.resolve(int(id))) is None:
        raise HTTPException(404, f"there is no event {id}")
    row = store.events_by_id([event])
    return Subject(False, row, row)
