"""The event or story that an id names, and its items."""

import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.story_ids import story_number
from eventlens.store.lookup import find_event
from eventlens.store.snapshot import Snapshot


def find_story(store: Snapshot, id: int | str) -> pl.DataFrame:
    """Its row, or that of the story that took it. An event's id leads to the event's story."""
    if str(id).isdecimal():
        id = find_event(store, id)["story"].item()
    if (number := story_number(id)) is None:
        raise InputError(f"{id!r} is no story's id. `eventlens stories` lists them.")
    found = store.stories("WHERE id = ?", [store.follow_story(number)])
    if found.is_empty():
        raise InputError(f"there is no story {id} in {store.folder}")
    return found


def members_of(store: Snapshot, id: int | str) -> pl.DataFrame:
    """As `Snapshot.members`, of an event or a story. None if it has gone."""
    if (number := story_number(id)) is None:
        return store.members(store.follow(int(id)))
    return store.story_members(store.follow_story(number))


def find_either(store: Snapshot, id: int | str) -> pl.DataFrame:
    if story_number(id) is not None:
        return find_story(store, id)
    if not str(id).isdecimal():
        raise InputError(
            f"{id!r} is no event id, nor a story's. `eventlens events` and `eventlens stories` "
            "list them."
        )
    return find_event(store, id)
