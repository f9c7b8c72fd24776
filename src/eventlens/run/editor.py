"""Make edits to a store."""

import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import polars as pl

from eventlens.base.progress import Progress
from eventlens.base.settings import LIMITS, Limits
from eventlens.base.story_ids import story_number
from eventlens.store.edits import log, story_edits
from eventlens.store.edits.changes import Change, Planner
from eventlens.store.edits.log import Edit
from eventlens.store.edits.recording import record
from eventlens.store.edits.story_edits import StoryChange
from eventlens.store.identity import KEY
from eventlens.store.lookup import find_keys, live_photos
from eventlens.store.shown import as_shown
from eventlens.store.snapshot import Snapshot, read


@dataclass(frozen=True)
class Key:
    """An item by its number in the store, as the HTTP API names it."""

    value: int


Item = str | int | Path | Key  # Or by its id, its file or `SOURCE:ID`.


class Editor:
    """Corrections that outlast every later run. Each waits for its turn at the store."""

    def __init__(self, store: Path, progress: Progress, limits: Limits = LIMITS) -> None:
        self._store, self._progress, self._limits = store, progress, limits

    def rename(self, event: int | str, name: str) -> Edit:
        """Say what the event or story was. Its place and date still follow the name."""
        return self._make(lambda plan: plan.rename(event, name))

    def type(self, event: int | str, type: str) -> Edit:
        """Set an event's or story's type, to a built-in one or one of your own."""
        return self._make(lambda plan: plan.type(event, type))

    def merge(self, *events: int | str) -> Edit:
        """Join events, or stories, under the id of the first."""
        return self._make(lambda plan: plan.merge(events))

    def split(self, event: int | str, *items: Item, at: str | datetime | None = None) -> Edit:
        """Make a new event of these items, or of those from the local time `at` on.

        Given a story, make a new story of these events, or of those that start from `at` on.
        """
        from eventlens.read import parse_bound

        bound = parse_bound(at, end=False) if at else None
        cut = bound and bound.replace(tzinfo=None)
        if story_number(event) is not None:
            return self._make(lambda plan: plan.split_story(str(event), cut, [*map(str, items)]))
        keys = self._shots(items)
        return self._make(lambda plan: plan.split(event, cut, keys))

    def move(self, *items: Item, to: int | str | None = None) -> Edit:
        """Put items in the event `to`, or else in a new one. Put events in the story `to`."""
        if story_number(to) is not None:
            return self.move_events(*map(str, items), to=str(to))
        keys = self._shots(items)
        return self._make(lambda plan: plan.move(keys, to))

    def move_events(self, *events: int | str, to: str | None = None) -> Edit:
        """Put events in the story `to`, or else in a new one."""
        return self._make(lambda plan: plan.move_events(events, to))

    def hide(self, *items: Item) -> Edit:
        """Keep items in the store, but in no event."""
        keys = self._shots(items)
        return self._make(lambda plan: plan.hide(keys))

    def unhide(self, *items: Item) -> Edit:
        keys = self._shots(items)
        return self._make(lambda plan: plan.unhide(keys))

    def cover(self, item: Item) -> Edit:
        """Show this item first for its event."""
        [key] = self._keys([item])
        return self._make(lambda plan: plan.cover(key))

    def undo(self, edit: int | None = None) -> Edit:
        """Take back an edit, by default the latest that stands."""
        return self._make(lambda plan: plan.undo(edit))

    def log(self) -> list[Edit]:
        """All edits, oldest first."""
        return read(self._store, lambda store: log.edits(store.db))

    def hidden(self) -> pl.DataFrame:
        """The hidden items."""

        def query(store: Snapshot) -> pl.DataFrame:
            return store.items(where=pl.col(KEY).is_in(log.hidden(store.db)["key"].implode()))

        return as_shown(read(self._store, query))

    def _keys(self, items: Sequence[Item]) -> list[int]:
        keys = [item.value for item in items if isinstance(item, Key)]
        if names := [str(item) for item in items if not isinstance(item, Key)]:
            keys += read(self._store, lambda store: find_keys(store, names, []))
        return list(dict.fromkeys(keys))

    def _shots(self, items: Sequence[Item]) -> list[int]:
        """With the other half of each Live Photo, unless only one of the two is hidden."""
        keys = self._keys(items)

        def query(store: Snapshot) -> list[int]:
            partners, hidden = live_photos(store), set(log.hidden(store.db)["key"])
            others = [
                other
                for key in keys
                for other in partners.get(key, ())
                if (other in hidden) == (key in hidden)
            ]
            return list(dict.fromkeys(keys + others))

        return read(self._store, query)

    def _make(self, plan: Callable[[Planner], Change | StoryChange]) -> Edit:
        from eventlens.run import stages

        keys: list[int] = []
        made = []

        def change(db: sqlite3.Connection) -> None:
            store = Snapshot(self._store, db)
            if isinstance(planned := plan(Planner(store)), StoryChange):
                edit = story_edits.record(store, planned)
            else:
                edit, keys[:] = record(store, planned)
            made.extend(log.edits(db, edit))

        stages.refresh(self._store, keys, change, self._progress, self._limits)
        return made[0]
