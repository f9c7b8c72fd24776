"""The endpoints that list and make edits."""

from typing import Annotated, Literal, assert_never

from fastapi import APIRouter, Body, HTTPException, Request
from pydantic import BaseModel, ConfigDict, Field

from eventlens.base.errors import InputError
from eventlens.present.web.parameters import LARGEST, STORY_ID, Store
from eventlens.run.editor import Key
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


@router.get("")
def list_edits(source: Store, request: Request) -> Edits:
    """All edits, oldest first, and whether this server refuses more."""
    edits = source.read(lambda store: store.edits())
    return Edits(read_only=request.app.state.read_only, edits=edits)


@router.post("")
def make_edit(
    request: Request,
    asked: Annotated[
        Rename | Type | Merge | Split | Move | Hide | Cover | Undo, Body(discriminator="kind")
    ],
) -> Edit:
    """Make or undo an edit. Items go by their keys."""
    collection = request.app.state.collection
    if collection is None:
        raise HTTPException(403, "this is a published copy: edit the store, and publish again")
    if request.app.state.read_only:
        raise HTTPException(403, "this server is read-only")
    editor = collection.edit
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
