"""What each edit would do to the items, given the store as it is."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.event_columns import SEPARATOR
from eventlens.base.picture_links import HAS_PICTURE
from eventlens.base.story_ids import story_number
from eventlens.store.edits import log, story_edits
from eventlens.store.edits.log import GROUPING, HIDING, LABELLING, NEW, NO_EVENT, Kind
from eventlens.store.edits.placing import stored_by_key, stored_places, with_nearest_groups
from eventlens.store.edits.story_edits import StoryChange
from eventlens.store.snapshot import Snapshot
from eventlens.store.type_names import spell_types, stored_types

LONGEST_NAME, LONGEST_TYPE = 200, 60


@dataclass(frozen=True)
class Change:
    """An edit that is ready to be made, or the undoing of one."""

    kind: Kind
    event: int | None
    # `key`, `hidden`, the event that the item `was` in and its `part`, for all events concerned.
    items: pl.DataFrame
    named: Sequence[int] = ()  # The keys that the edit is about.
    name: str | None = None
    cut: datetime | None = None
    undoes: int | None = None
    other: int | None = None  # A second event, where items of several are hidden or put back.


class Planner:
    """Checks what a user asks for, and changes nothing."""

    def __init__(self, store: Snapshot) -> None:
        self._store, self._db = store, store.db

    def rename(self, event: int | str, name: str) -> Change | StoryChange:
        return self._labelling("rename", "rename-story", event, _label("name", name, LONGEST_NAME))

    def type(self, event: int | str, type: str) -> Change | StoryChange:
        label = _label("type", type, LONGEST_TYPE)
        [name] = spell_types(lambda: stored_types(self._db), [label])
        return self._labelling("type", "type-story", event, name)

    def merge(self, events: Sequence[int | str]) -> Change | StoryChange:
        if any(of_stories := [story_number(id) is not None for id in events]):
            if not all(of_stories):
                raise InputError("merge either events or stories. `move` puts events in a story.")
            return story_edits.merge(self._store, events)
        ids = list(dict.fromkeys(map(self._event, events)))
        if len(ids) < 2:
            raise InputError("name two or more different events to merge")
        items = self._of(ids).with_columns(part=pl.lit(ids[0], pl.Int64))
        return Change("merge", ids[0], items, _shifted(items))

    def split(self, event: int | str, at: datetime | None, keys: Sequence[int]) -> Change:
        if (at is None) == (not keys):
            raise InputError("split either at a time or by naming items")
        event = self._event(event)
        if (self._shown(keys)["was"] != event).fill_null(True).any():
            raise InputError(f"name only items of event {event}")
        leaves = pl.col("time") >= at if at else pl.col("key").is_in(keys)
        items = self._of([event]).with_columns(part=pl.when(leaves).then(NEW).otherwise("was"))
        if items.filter(~pl.col("hidden"))["part"].n_unique() < 2:
            raise InputError(f"that would leave all items of event {event} on one side")
        return Change("split", event, items, _shifted(items), cut=at)

    def move(self, keys: Sequence[int], to: int | str | None) -> Change:
        target, moving = NEW if to is None else self._event(to), self._shown(keys)
        items = self._of([target, *moving["was"].drop_nulls()], keys)
        part = pl.when(pl.col("key").is_in(keys)).then(target).otherwise("was")
        items = items.with_columns(part=part)
        shown = items.filter(~pl.col("hidden"))
        is_whole = shown["was"].n_unique() == shown["part"].n_unique() == 1 and shown["was"][0]
        if not _shifted(items) or is_whole:
            raise InputError("that would leave every item with those that it is with now")
        return Change("move", target or None, items, _shifted(items))

    def split_story(self, id: str, at: datetime | None, events: Sequence[int | str]) -> StoryChange:
        story = story_edits.find(self._store, id)
        return story_edits.split(self._store, story, at, list(map(self._event, events)))

    def move_events(self, events: Sequence[int | str], to: str | None) -> StoryChange:
        story = NEW if to is None else story_edits.find(self._store, to)
        return story_edits.move(self._store, list(map(self._event, events)), story)

    def hide(self, keys: Sequence[int]) -> Change:
        events = self._shown(keys)["was"]
        if events.is_empty():
            raise InputError("name the items to hide")
        return self._hiding("hide", keys, events)

    def unhide(self, keys: Sequence[int]) -> Change:
        named = self._named(keys)
        if named.is_empty() or not named["hidden"].all():
            raise InputError("name items that are hidden")
        return self._hiding("unhide", keys, named["was"])

    def cover(self, key: int) -> Change:
        if (event := self._shown([key])["was"][0]) is None:
            raise InputError("that item is in no event")
        # A file that was not decoded has a `kind`, and an album can show it.
        pictured = HAS_PICTURE | pl.col("kind").is_not_null()
        if stored_by_key(self._store, [key]).filter(pictured).is_empty():
            raise InputError("that item has no picture, so it cannot be a cover")
        return Change("cover", event, self._of([]), [key])

    def undo(self, id: int | None) -> Change | StoryChange:
        live = [edit for edit in log.edits(self._db) if not edit.undone and id in (None, edit.id)]
        if not live:
            raise InputError(f"there is no edit {'' if id is None else f'{id} '}to undo")
        edit = live[-1]
        if edit.story:
            return story_edits.undo(self._store, edit)
        self._check_is_last(edit)
        query = "SELECT key, was, part IS NOT was FROM edit_items WHERE edit = ?"
        earlier = log.table(self._db, "key group moved", query, [edit.id])
        keys = earlier["key"].to_list()
        if edit.kind in HIDING:
            items = self._with_hidden(keys, edit.kind == "unhide")
        elif edit.kind in GROUPING:
            moved = (pl.col("moved") == 1) & (edit.kind == "move")
            items = self._put_back(earlier.with_columns(moved=moved))
        else:
            items = self._around(keys if edit.kind in LABELLING else [])
        return Change(edit.kind, edit.event, items, undoes=edit.id)

    def _hiding(self, kind: Kind, keys: Sequence[int], events: pl.Series) -> Change:
        homes = events.unique().sort(nulls_last=True).fill_null(NO_EVENT)
        event, other, *_ = [*homes, None]
        items = self._with_hidden(keys, kind == "hide")
        return Change(kind, event, items, keys, other=other)

    def _labelling(
        self, kind: Kind, story_kind: Kind, id: int | str, label: str
    ) -> Change | StoryChange:
        """A story of one event is that event."""
        if story_number(id) is not None:
            story = story_edits.find(self._store, id)
            id, *others = self._store.story_events(story)
            if others:
                return story_edits.label(self._store, story_kind, story, label)
        event = self._event(id)
        items = self._of([event])
        return Change(kind, event, items, items["key"].to_list(), label)

    def _put_back(self, earlier: pl.DataFrame) -> pl.DataFrame:
        """Items that came since the edit go with their neighbours."""
        items = self._around(earlier["key"].to_list(), earlier["group"].drop_nulls().unique())
        items = items.join(earlier, "key", "left")
        items = with_nearest_groups(items.with_columns(event="was"), log.cuts(self._db).clear())
        had_none = pl.col("key").is_in(earlier.filter(pl.col("group").is_null())["key"].implode())
        return items.with_columns(part=pl.when(~had_none).then(pl.coalesce("group", "was")))

    def _check_is_last(self, edit: log.Edit) -> None:
        if not (family := next((f for f in (GROUPING, HIDING) if edit.kind in f), None)):
            return
        (later,) = self._db.execute(
            "SELECT max(id) FROM edits JOIN edit_items ON edit = id "
            f"WHERE id > :id AND NOT undone AND kind IN {family} "
            "AND key IN (SELECT key FROM edit_items WHERE edit = :id)",
            {"id": edit.id},
        ).fetchone()
        if later:
            raise InputError(f"edit {later} builds on edit {edit.id}. Undo that one first.")

    def _of(self, events: Sequence[int], keys: Sequence[int] = ()) -> pl.DataFrame:
        """A hidden item counts to the event that it would be in, and moves with that one."""
        homes, was = log.hidden(self._db), pl.coalesce("event", "home")
        absent = homes.filter(pl.col("home").is_in(events))["key"]
        items = stored_places(self._store, events, [*keys, *absent]).join(homes, "key", "left")
        hidden = pl.col("key").is_in(homes["key"].implode())
        return items.select("key", "burst", "time", hidden=hidden, was=was, part=was)

    def _around(self, keys: Sequence[int], events: Iterable[int] = ()) -> pl.DataFrame:
        return self._of([*self._of([], keys)["was"].drop_nulls().unique(), *events], keys)

    def _with_hidden(self, keys: Sequence[int], hidden: bool) -> pl.DataFrame:
        state = pl.when(pl.col("key").is_in(keys)).then(hidden).otherwise("hidden")
        return self._around(keys).with_columns(hidden=state)

    def _named(self, keys: Sequence[int]) -> pl.DataFrame:
        items = self._of([], keys)
        if missing := set(keys) - set(items["key"]):
            raise InputError(f"there is no item with the key {min(missing)}")
        return items

    def _shown(self, keys: Sequence[int]) -> pl.DataFrame:
        items = self._named(keys)
        if items["hidden"].any():
            raise InputError("a hidden item cannot be edited until it is unhidden")
        return items

    def _event(self, id: int | str) -> int:
        if str(id).isdecimal() and len(str(id)) < 19:
            event = self._store.follow(int(id))
            if self._db.execute("SELECT 1 FROM events WHERE id = ?", [event]).fetchone():
                return event
        raise InputError(f"there is no event {id}. `eventlens events` lists them.")


def _label(what: str, text: str, longest: int) -> str:
    text = " ".join(text.split()).replace(SEPARATOR, " - ")
    if not 0 < len(text) <= longest:
        raise InputError(f"a {what} takes 1 to {longest} characters")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in text):
        raise InputError(f"a {what} takes no control characters")
    return text


def _shifted(items: pl.DataFrame) -> list[int]:
    shifts = pl.col("part").ne_missing(pl.col("was")) & ~pl.col("hidden")
    return items.filter(shifts)["key"].to_list()
