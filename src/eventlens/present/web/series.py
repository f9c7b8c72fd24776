"""The endpoints of the event graph. No other endpoint waits for it."""

from datetime import date
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Path, Query
from pydantic import BaseModel, Field

from eventlens.present.web import models
from eventlens.present.web.backend import Backend
from eventlens.present.web.items import show_events
from eventlens.present.web.parameters import Id, Offset, Store
from eventlens.present.web.subject import read_subject

Kind = Literal["periodic", "recurring"]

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
    start: date
    end: date
    items: int
    significance: float
    occurrences: list[Occurrence]
    events: list[models.Event] = Field([], description="Those that the endpoint shows in full.")


class SeriesList(BaseModel):
    total: int
    series: list[Series]


@router.get("/series", response_model=SeriesList)
def list_series(
    source: Store,
    kind: Kind | None = None,
    limit: Annotated[int, Query(ge=0, le=200)] = 24,
    offset: Offset = 0,
) -> Any:
    """A page of series, the most significant first, each with its largest occurrence's event."""

    def query(store: Backend) -> dict[str, Any]:
        total, page = store.series_page(kind, limit, offset)
        ids = [max(one.occurrences, key=lambda each: each.items).events[0] for one in page]
        shown = _shown(store, ids)
        pairs = zip(page, ids, strict=True)
        listed = [vars(one) | {"events": [shown[id]]} for one, id in pairs if id in shown]
        return {"total": total, "series": listed}

    return source.read(query)


@router.get("/series/{id}", response_model=Series)
def get_series(source: Store, id: Annotated[str, Path(max_length=40)]) -> Any:
    """One series with all its events. The id of any of them leads to it."""

    def query(store: Backend) -> dict[str, Any]:
        if not (found := store.series(id)):
            raise HTTPException(404, f"there is no series {id}")
        ids = [event for occurrence in found.occurrences for event in occurrence.events]
        shown = _shown(store, ids)
        return vars(found) | {"events": [shown[event] for event in ids if event in shown]}

    return source.read(query)


@router.get("/events/{id}/series", response_model=SeriesList)
def get_series_of_event(source: Store, id: Id) -> Any:
    """The series that hold the event."""
    held = read_subject(source, str(id), lambda store, event: store.series_of(event.ids[0]))
    return {"total": len(held), "series": held}


def _shown(store: Backend, ids: list[int]) -> dict[int, dict[str, Any]]:
    """During a publish, a series may name an event that has just gone."""
    events = store.events_by_id(ids)
    return {event["id"]: event for event in show_events(store, events)}
