"""The endpoints that list and make edits."""

from typing import Annotated, Any, Literal, assert_never

from fastapi import APIRouter, Body, Query, Request
from pydantic import BaseModel, ConfigDict, Field

from eventlens.base.errors import InputError
from eventlens.base.story_ids import story_number
from eventlens.present.web import models
from eventlens.present.web.backend import Backend
from eventlens.present.web.history import ShownEdit, current, show_edits
from eventlens.present.web.items import show_events, show_stories
from eventlens.present.web.owner import Own
from eventlens.present.web.parameters import LARGEST, STORY_ID, Offset, Store, SubjectId
from eventlens.present.web.store_backend import StoreBackend
from eventlens.run.editor import Editor, Key
from eventlens.store.edits.log import Edit

MOST = 10_000

router = APIRouter(prefix="/api/edits")

Number = Annotated[int, Field(ge=0, le=LARGEST)]
Numbers = Annotated[list[Number], Field(max_length=MOST)]
Id = Number | Annotated[str, Field(pattern=STORY_ID)]  # An event's or a story's.


class Asked(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Rename(Asked):
    kind: Literal["rename"]
    event: Id
    name: str


class Type(Asked):
    kind: Literal["type"]
    event: Id
    type: str


class Merge(Asked):
    kind: Literal["merge"]
    events: Annotated[list[Id], Field(max_length=MOST)]


class Split(Asked):
    kind: Literal["split"]
    event: Id
    at: Annotated[str | None, Field(max_length=100)] = None
    items: Numbers = Field([], description="Those that leave an event.")
    events: Numbers = Field([], description="Those that leave a story.")


class Move(Asked):
    kind: Literal["move"]
    items: Numbers = Field([], description="Those that go to an event.")
    events: Numbers = Field([], description="Those that go to a story.")
    to: Id | None = Field(description="Null makes a new one.")


class Hide(Asked):
    kind: Literal["hide", "unhide"]
    items: Numbers


class Cover(Asked):
    kind: Literal["cover"]
    item: Number


class Undo(Asked):
    kind: Literal["undo"]
    edit: Number | None = None


class Edits(BaseModel):
    read_only: bool
    edits: list[Edit]


class History(BaseModel):
    total: int
    edits: list[ShownEdit]


Wanted = Rename | Type | Merge | Split | Move | Hide | Cover | Undo


@router.get("")
def list_edits(source: Store, request: Request) -> Edits:
    """All edits, oldest first, and whether this server refuses more."""
    edits = source.read(lambda store: store.edits())
    return Edits(read_only=request.app.state.read_only, edits=edits)


@router.get("/history")
def list_history(
    own: Own, limit: Annotated[int, Query(ge=0, le=1000)] = 50, offset: Offset = 0
) -> History:
    """A page of edits, the newest first, with names, links and pictures."""

    def query(backend: StoreBackend) -> History:
        edits = backend.edits()[::-1]
        return History(total=len(edits), edits=show_edits(backend, edits[offset : offset + limit]))

    return own.read(query)


@router.get("/choices/{id}", response_model=list[models.Event | models.Story])
def list_choices(source: Store, id: SubjectId) -> Any:
    """The event or story that this id leads to, or none."""

    def query(store: Backend) -> Any:
        if story_number(id) is None:
            return show_events(store, current(store, int(id)))
        return show_stories(store, current(store, id))

    return source.read(query)


@router.post("")
def make_edit(own: Own, asked: Annotated[Wanted, Body(discriminator="kind")]) -> ShownEdit:
    """Make or undo an edit. Items go by their keys."""
    edit = _make(own.editor, asked)
    return own.read(lambda backend: show_edits(backend, [edit])[0])


def _make(editor: Editor, asked: Wanted) -> Edit:
    match asked:
        case Rename():
            return editor.rename(asked.event, asked.name)
        case Type():
            return editor.type(asked.event, asked.type)
        case Merge():
            return editor.merge(*asked.events)
        case Split() | Move() if asked.items and asked.events:
            raise InputError("give either items or events")
        case Split() if asked.items if isinstance(asked.event, str) else asked.events:
            raise InputError("an event is split by its items, and a story by its events")
        case Split():
            return editor.split(asked.event, *map(Key, asked.items), *asked.events, at=asked.at)
        case Move():
            if asked.events and not isinstance(asked.to, int):
                return editor.move_events(*asked.events, to=asked.to)
            if asked.events or isinstance(asked.to, str):
                raise InputError("items move to an event, and events to a story")
            return editor.move(*map(Key, asked.items), to=asked.to)
        case Hide():
            return (editor.hide if asked.kind == "hide" else editor.unhide)(*map(Key, asked.items))
        case Cover():
            return editor.cover(Key(asked.item))
        case Undo():
            return editor.undo(asked.edit)
    assert_never(asked)
