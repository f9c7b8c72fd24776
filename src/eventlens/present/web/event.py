"""The endpoints about one event and its items."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

import polars as pl
from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import FileResponse, Response
from starlette.background import BackgroundTask

from eventlens.base.choices import ShareFormat
from eventlens.base.items import CAMERAS
from eventlens.event import Event
from eventlens.present.web import media, models
from eventlens.present.web.backend import Backend, Source, T
from eventlens.present.web.details import details
from eventlens.present.web.items import show_events, show_items
from eventlens.present.web.parameters import Id, Offset, Since, Store, Text, Until
from eventlens.query.summary.stored import summarize_members
from eventlens.read import parse_bound
from eventlens.store.shown import as_members

router = APIRouter(prefix="/api/events/{id}")


@router.get("", response_model=models.EventDetails)
def get_event(source: Store, id: Id) -> Any:
    """One event. The id of a merged event leads to the event that took it."""

    def query(store: Backend, event: int) -> dict[str, Any]:
        [shown] = show_events(store, store.events_by_id([event]))
        return shown | details(members_of(store, event))

    return read_event(source, id, query)


@router.get("/summary", response_model=models.Summary)
def get_summary(
    source: Store,
    id: Id,
    n: Annotated[int, Query(ge=1, le=500)] = 12,
    since: Since = None,
    until: Until = None,
    method: Literal["auto", "certh2015"] = "auto",
) -> Any:
    """At most `n` items that stand for the event, or for a part of its time."""

    def query(store: Backend, event: int) -> dict[str, Any]:
        members = members_of(store, event)
        chosen = summarize_members(
            store, members, n, since=since or None, until=until or None, method=method
        )
        return {"items": show_items(store, chosen)}

    return read_event(source, id, query)


@router.get("/items", response_model=models.Items)
def list_items(
    source: Store,
    id: Id,
    limit: Annotated[int, Query(ge=0, le=1000)] = 100,
    offset: Offset = 0,
    user: Text = None,
    since: Since = None,
    until: Until = None,
) -> Any:
    """A page of the event's items, in order of time."""
    tests = [pl.col("user") == user] if user else []
    if since:
        tests.append(pl.col("time") >= parse_bound(since, end=False).replace(tzinfo=None))
    if until:
        tests.append(pl.col("time") < parse_bound(until, end=True).replace(tzinfo=None))

    def query(store: Backend, event: int) -> dict[str, Any]:
        members = members_of(store, event).filter(True, *tests)
        page = members[offset : offset + limit]
        return {"total": members.height, "items": show_items(store, page)}

    return read_event(source, id, query)


@router.get("/items/{key}", response_model=models.Item)
def get_item(source: Store, id: Id, key: Id) -> Any:
    """One item."""

    def query(store: Backend, event: int) -> dict[str, Any]:
        return show_items(store, as_members(_stored_item(store, event, key)))[0]

    return read_event(source, id, query)


@router.get("/items/{key}/why")
def get_why(source: Store, id: Id, key: Id) -> models.Why:
    """What ties the item to the rest of its event."""
    from eventlens.present.web.why import why

    def query(store: Backend, event: int) -> models.Why:
        _stored_item(store, event, key)
        return why(store.stored_members([event]), key)

    return read_event(source, id, query)


@router.get("/items/{key}/thumb", response_class=Response)
def get_thumbnail(source: Store, id: Id, key: Id) -> Response:
    """A small JPEG."""

    def query(store: Backend, event: int) -> Response:
        with store.pictures() as pictures:
            return media.thumbnail(pictures, _stored_item(store, event, key)["picture"][0])

    return read_event(source, id, query)


@router.get("/items/{key}/full", response_class=Response)
def get_full(source: Store, id: Id, key: Id, request: Request) -> Response:
    """The picture or video, or its thumbnail if the original is gone. It takes a Range header."""

    def query(store: Backend, event: int) -> Response:
        picture, path = _stored_item(store, event, key).select("picture", "path").row(0)
        with store.pictures() as pictures:
            return media.full(pictures, picture, path, request.headers.get("range", ""))

    return read_event(source, id, query)


@router.get("/share/{format}", response_class=Response)
def share(
    source: Store,
    id: Id,
    format: ShareFormat,
    n: Annotated[int | None, Query(ge=1, le=10_000)] = None,
    exact_places: bool = False,
) -> Response:
    """The event as a download. A folder comes as a zip file."""
    from eventlens.present.share import Shareable, pack

    scratch = TemporaryDirectory(prefix="eventlens-")  # If sharing fails, it ends with the call.

    def query(store: Backend, event: int) -> tuple[Path, str]:
        members = as_members(store.stored_members([event], guests=True))
        row = store.events_by_id([event]).row(0, named=True)
        whole = Event(**row, members=members, cameras=CAMERAS.to_frame(), _times=members["time"])
        summary = partial(summarize_members, store, members.filter(pl.col("event") == event))
        shareable = Shareable(whole, summary, store.pictures)
        return pack(shareable, format, Path(scratch.name), n=n, exact_places=exact_places)

    path, media_type = read_event(source, id, query)
    cleanup = BackgroundTask(scratch.cleanup)
    return FileResponse(path, media_type=media_type, filename=path.name, background=cleanup)


def read_event(source: Source, id: int, query: Callable[[Backend, int], T]) -> T:
    def checked(store: Backend) -> T:
        if (event := store.resolve(id)) is None:
            raise HTTPException(404, f"there is no event {id}")
        return query(store, event)

    return source.read(checked)


def members_of(store: Backend, event: int) -> pl.DataFrame:
    return as_members(store.stored_members([event]))


def _stored_item(store: Backend, event: int, key: int) -> pl.DataFrame:
    item = store.stored_members([event], key=key)
    if item.is_empty():
        raise HTTPException(404, f"event {event} has no item {key}")
    return item
