"""The endpoints about hidden items, which only the store's owner sees."""

from typing import Annotated, Any

import polars as pl
from fastapi import APIRouter, HTTPException, Query, Request, Response

from eventlens.base.items import with_media
from eventlens.present.web import media, models
from eventlens.present.web.history import current
from eventlens.present.web.items import show_items
from eventlens.present.web.owner import Own
from eventlens.present.web.parameters import Id, Offset
from eventlens.present.web.store_backend import StoreBackend
from eventlens.query.summary.duplicates import without_live_videos
from eventlens.store.edits import log
from eventlens.store.edits.placing import stored_by_key
from eventlens.store.identity import KEY
from eventlens.store.shown import as_members
from eventlens.store.snapshot import Snapshot

router = APIRouter(prefix="/api/hidden")


@router.get("", response_model=models.Items)
def list_hidden(
    own: Own, limit: Annotated[int, Query(ge=0, le=1000)] = 100, offset: Offset = 0
) -> Any:
    """A page of them, the latest to be hidden first."""

    def query(backend: StoreBackend) -> dict[str, Any]:
        items = _hidden(backend.store)
        page = items[offset : offset + limit]
        return {"total": items.height, "items": show_items(backend, page, "hidden")}

    return own.read(query)


@router.get("/{key}", response_model=models.Item)
def get_hidden(own: Own, key: Id) -> Any:
    """One hidden item."""
    return own.read(lambda backend: show_items(backend, _find(backend, key), "hidden")[0])


@router.get("/{key}/why")
def get_why(own: Own, key: Id) -> models.Why:
    """The event that it would go back to."""

    def query(backend: StoreBackend) -> models.Why:
        _find(backend, key)
        home = log.hidden(backend.store.db).filter(key=key)["home"].fill_null(log.NO_EVENT)[0]
        origin = "".join(f" It comes from “{name}”." for name in current(backend, home)["name"])
        return models.Why(summary=f"It is hidden.{origin}", signals=[])

    return own.read(query)


@router.get("/{key}/thumb", response_class=Response)
def get_thumbnail(own: Own, key: Id) -> Response:
    """A small JPEG."""

    def query(backend: StoreBackend) -> Response:
        with backend.pictures() as pictures:
            return media.thumbnail(pictures, _file(backend, key)[0])

    return own.read(query)


@router.get("/{key}/full", response_class=Response)
def get_full(own: Own, key: Id, request: Request) -> Response:
    """The picture or video, or its thumbnail if the original is gone. It takes a Range header."""

    def query(backend: StoreBackend) -> Response:
        with backend.pictures() as pictures:
            return media.full(pictures, *_file(backend, key), request.headers.get("range", ""))

    return own.read(query)


def _hidden(store: Snapshot) -> pl.DataFrame:
    def load() -> pl.DataFrame:
        edits = log.hidden_by(store.db)
        items = without_live_videos(as_members(stored_by_key(store, edits["key"])))
        edit = pl.col(KEY).replace_strict(edits["key"], edits["edit"])
        return items.sort(edit, descending=True, maintain_order=True)

    return store.cached("hidden items", load)


def _find(backend: StoreBackend, key: int) -> pl.DataFrame:
    item = _hidden(backend.store).filter(pl.col(KEY) == key)
    if item.is_empty():
        raise HTTPException(404, f"there is no hidden item {key}")
    return item


def _file(backend: StoreBackend, key: int) -> tuple[str | None, str | None]:
    return with_media(_find(backend, key)).select("picture", "path").row(0)
