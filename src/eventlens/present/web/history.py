"""Edits as their owner sees them: with the names of events, links to them, and pictures."""

from dataclasses import dataclass

import polars as pl
from pydantic import BaseModel

from eventlens.base.story_ids import story_number
from eventlens.present.web import models
from eventlens.present.web.backend import Backend
from eventlens.present.web.items import Row, show_items, show_stories, what_of
from eventlens.present.web.store_backend import StoreBackend
from eventlens.query.summary.duplicates import without_live_videos
from eventlens.store.edits import log
from eventlens.store.edits.log import Edit, Mention
from eventlens.store.edits.placing import stored_by_key
from eventlens.store.identity import KEY
from eventlens.store.shown import as_members

ITEMS = 4


class Link(BaseModel):
    id: int | str
    name: str
    what: str


class EditedItem(models.Item):
    event: int | None
    hidden: bool


@dataclass(frozen=True, kw_only=True)
class ShownEdit(Edit):
    wording: list[str | Link]  # The description, with links to what is still there.
    items: list[EditedItem]  # A few of those that it was about.


def current(store: Backend, id: int | str) -> pl.DataFrame:
    """The row of the event or story that `id` leads to now, or no row."""
    if (number := story_number(id)) is None:
        event = store.resolve(int(id))
        return store.events_by_id([] if event is None else [event])
    story = store.resolve_story(number)
    return store.stories_by_number([] if story is None else [story])


def show_edits(backend: StoreBackend, edits: list[Edit]) -> list[ShownEdit]:
    db = backend.store.db
    keys = {
        edit.id: _covers(backend, edit.story) if edit.story else log.named_keys(db, edit.id, ITEMS)
        for edit in edits
    }
    items = _items(backend, [key for some in keys.values() for key in some])
    return [
        ShownEdit(
            **vars(edit),
            wording=[_linked(backend, edit, piece) for piece in log.wording(db, edit.id)],
            items=[EditedItem(**items[key]) for key in keys[edit.id] if key in items],
        )
        for edit in edits
    ]


def _linked(store: Backend, edit: Edit, piece: str | Mention) -> str | Link:
    if isinstance(piece, Mention):
        for id, name in current(store, piece.id).select("id", "name").rows():
            # The id that an undone edit made leads back to where the items came from.
            if id == piece.id or not edit.undone:
                return Link(id=id, name=name, what=what_of(name))
    return str(piece)


def _covers(store: Backend, story: str) -> list[int]:
    stories = show_stories(store, current(store, story))
    return [item["key"] for shown in stories for item in shown["covers"]]


def _items(backend: StoreBackend, keys: list[int]) -> dict[int, Row]:
    members = without_live_videos(as_members(stored_by_key(backend.store, keys)))
    is_hidden = pl.col(KEY).is_in(log.hidden(backend.store.db)["key"].implode())
    items = {}
    for hidden, loose in ((True, "hidden"), (False, "photos")):
        some = members.filter(is_hidden == hidden)
        for event, item in zip(some["event"], show_items(backend, some, loose), strict=True):
            items[item["key"]] = item | {"event": event, "hidden": hidden}
    return items
