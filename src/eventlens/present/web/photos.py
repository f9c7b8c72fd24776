"""The endpoints about all photos: their timeline, and the search for what they show."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import Annotated, Any, Literal, cast

import polars as pl
from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from eventlens.base.errors import InputError
from eventlens.present.web import media, models
from eventlens.present.web.backend import Backend, Source, T
from eventlens.present.web.library import months_of, show_photos, timeline_of
from eventlens.present.web.parameters import Asked, Id, Offset, Store
from eventlens.present.web.store_backend import Folder, StoreBackend
from eventlens.query.search.items import search_items, similar_items
from eventlens.store.files import WHOLE_STORE
from eventlens.store.identity import KEY

PUBLISHED = "a published copy has no timeline or search of photos: serve the store itself"
TOO_LARGE = f"the timeline and search of photos take a store of up to {WHOLE_STORE:,} items"

Limit = Annotated[int, Query(ge=0, le=1000)]

router = APIRouter(prefix="/api/photos")


class Photo(models.Item):
    event: int | None = Field(description="An undated photo may have none.")
    month: str = Field(description="As 2021-05, or 1962 if only the year is known, or `undated`.")
    occasion: str | None = Field(description="Its story's id, if that is large enough to list.")


class Occasion(BaseModel):
    id: str
    name: str
    what: str
    start: datetime | None
    end: datetime | None
    items: int
    users: int
    events: int
    kind: models.StoryKind | None
    type: str


class Photos(BaseModel):
    total: int
    items: list[Photo]
    occasions: list[Occasion]


class Match(Photo):
    score: float | None
    match: Literal["words", "picture"]


class Matches(BaseModel):
    items: list[Match]
    occasions: list[Occasion]


class Month(BaseModel):
    month: str
    photos: int
    offset: int = Field(description="Where it starts in the timeline.")


class Months(BaseModel):
    months: list[Month]


@router.get("", response_model=Photos)
def list_photos(source: Store, limit: Limit = 100, offset: Offset = 0) -> Any:
    """A page of the timeline: the newest first, with each occasion's photos together."""

    def query(backend: StoreBackend) -> dict[str, Any]:
        photos = timeline_of(backend.store)
        return {"total": photos.height} | show_photos(backend, photos[offset : offset + limit])

    return _read(source, query)


@router.get("/months", response_model=Months)
def list_months(source: Store) -> Any:
    """The months that have photos, in the timeline's order."""
    return {"months": _read(source, lambda backend: months_of(backend.store)).to_dicts()}


@router.get("/search", response_model=Matches)
def search_photos(source: Store, asked: Asked, limit: Limit = 100, offset: Offset = 0) -> Any:
    """The photos that show `q` or have its words, the best first."""
    if not asked.text:
        raise InputError("say in q what to search for")
    wanted = replace(asked, limit=limit, offset=offset)
    return _read(source, lambda backend: _shown(backend, search_items(backend.store, wanted)))


@router.get("/{key}/similar", response_model=Matches)
def list_similar(source: Store, key: Id, limit: Limit = 100) -> Any:
    """The photos that are most like this one."""

    def query(backend: StoreBackend) -> dict[str, Any]:
        _find(backend, key)
        return _shown(backend, similar_items(backend.store, key, limit))

    return _read(source, query)


@router.get("/{key}", response_model=Photo)
def get_photo(source: Store, key: Id) -> Any:
    """One photo."""
    return _read(source, lambda backend: show_photos(backend, _find(backend, key))["items"][0])


@router.get("/{key}/why")
def get_why(source: Store, key: Id) -> models.Why:
    """What ties the photo to the rest of its event."""
    from eventlens.present.web.why import why

    def query(backend: StoreBackend) -> models.Why:
        if (event := _find(backend, key)["event"][0]) is None:
            return models.Why(summary="It has no date, and is in no event.", signals=[])
        return why(backend, event, key)

    return _read(source, query)


@router.get("/{key}/thumb", response_class=Response)
def get_thumbnail(source: Store, key: Id) -> Response:
    """A small JPEG."""

    def query(backend: StoreBackend) -> Response:
        with backend.pictures() as pictures:
            return media.thumbnail(pictures, _file(backend, key)[0])

    return _read(source, query)


@router.get("/{key}/full", response_class=Response)
def get_full(source: Store, key: Id, request: Request) -> Response:
    """The picture or video, or its thumbnail if the original is gone. It takes a Range header."""

    def query(backend: StoreBackend) -> Response:
        with backend.pictures() as pictures:
            return media.full(pictures, *_file(backend, key), request.headers.get("range", ""))

    return _read(source, query)


def _file(backend: StoreBackend, key: int) -> tuple[str | None, str | None]:
    file, row = _find(backend, key).select("file", "row").row(0)
    items = backend.store.block(backend.store.files()[file].items)
    return items["picture"][row], items["path"][row]


def _shown(backend: StoreBackend, found: pl.DataFrame) -> dict[str, Any]:
    photos = timeline_of(backend.store)
    return show_photos(
        backend, found.select(KEY, "score", "match").join(photos, KEY, maintain_order="left")
    )


def _find(backend: StoreBackend, key: int) -> pl.DataFrame:
    photo = timeline_of(backend.store).filter(pl.col(KEY) == key)
    if photo.is_empty():
        raise HTTPException(404, f"there is no photo {key}")
    return photo


def _read(source: Source, query: Callable[[StoreBackend], T]) -> T:
    def ask(backend: Backend) -> T:
        own = cast(StoreBackend, backend)
        if not own.store.fits_memory:
            raise HTTPException(501, TOO_LARGE)
        return query(own)

    if not isinstance(source, Folder):
        raise HTTPException(501, PUBLISHED)
    return source.read(ask)
