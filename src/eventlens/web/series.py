"""The endpoints of the event graph. No other endpoint waits for it."""

from datetime import date, datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Path, Query
from pydantic import BaseModel, Field

from eventlens.errors import InputError
from eventlens.series.graph import find_series, graph_of
from eventlens.series.parts import parts_of
from eventlens.store.snapshot import Snapshot, read
from eventlens.web import models
from eventlens.web.event import read_event
from eventlens.web.items import show_events
from eventlens.web.parameters import Id, Offset, Store

Kind = Literal["periodic", "recurring", "evolving", "trip"]

router = APIRouter(prefix="/api")


class Occurrence(BaseModel):
    start: date
    end: date
    items: int
    events: list[int] = Field(description="The main event first.")


class Series(BaseModel):
    id: str
    name: str
    kind: Kind
    period: Literal["weekly", "monthly", "yearly"] | None
    place: str | None
    user: str | None
    start: date
    end: date
    items: int
    significance: float
    occurrences: list[Occurrence]
    events: list[models.Event] = Field([], description="Those that the endpoint shows in full.")


class SeriesList(BaseModel):
    total: int
    series: list[Series]


class SubEvent(BaseModel):
    start: datetime
    end: datetime
    items: int
    users: int
    lat: float | None
    lon: float | None
    name: str | None


class Parts(BaseModel):
    days: list[models.Day]
    sub_events: list[SubEvent]


@router.get("/series", response_model=SeriesList)
def list_series(
    collection: Store,
    kind: Kind | None = None,
    limit: Annotated[int, Query(ge=0, le=200)] = 24,
    offset: Offset = 0,
) -> Any:
    """A page of series, the most significant first, each with its largest occurrence's event."""

    def query(store: Snapshot) -> dict[str, Any]:
        found = [one for one in graph_of(store).series.values() if kind in (None, one.kind)]
        page = found[offset : offset + limit]
        ids = [max(one.occurrences, key=lambda each: each.items).events[0] for one in page]
        shown = _shown(store, ids)
        listed = [vars(one) | {"events": [shown[id]]} for one, id in zip(page, ids, strict=True)]
        return {"total": len(found), "series": listed}

    return read(collection.store, query)


@router.get("/series/{id}", response_model=Series)
def get_series(collection: Store, id: Annotated[str, Path(max_length=40)]) -> Any:
    """One series with all its events. The id of any of them leads to it."""

    def query(store: Snapshot) -> dict[str, Any]:
        try:
            found = find_series(store, id)
        except InputError:
            raise HTTPException(404, f"there is no series {id}") from None
        ids = [event for occurrence in found.occurrences for event in occurrence.events]
        shown = _shown(store, ids)
        return vars(found) | {"events": [shown[event] for event in ids]}

    return read(collection.store, query)


@router.get("/events/{id}/series", response_model=SeriesList)
def get_series_of_event(collection: Store, id: Id) -> Any:
    """The series and trips that hold the event."""
    held = read_event(collection, id, lambda store, event: graph_of(store).of_event.get(event, []))
    return {"total": len(held), "series": held}


@router.get("/events/{id}/parts", response_model=Parts)
def get_parts(collection: Store, id: Id) -> Any:
    """The days and sub-events of an event that lasted several days."""
    parts = parts_of(read_event(collection, id, Snapshot.members))
    return {name: table.to_dicts() for name, table in vars(parts).items()}


def _shown(store: Snapshot, ids: list[int]) -> dict[int, dict[str, Any]]:
    events = store.events("WHERE id IN (SELECT value FROM json_each(?))", [str(ids)])
    return {event["id"]: event for event in show_events(store, events)}
