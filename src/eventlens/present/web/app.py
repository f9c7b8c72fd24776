"""The application: the API, the pages, and how failures are answered."""

import logging
import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from anyio.to_thread import current_default_thread_limiter, run_sync
from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, Response
from fastapi.staticfiles import StaticFiles

from eventlens import __version__
from eventlens.base.errors import InputError
from eventlens.present.web import (
    browse,
    edits,
    event,
    hidden,
    indexing,
    now,
    photos,
    series,
    timeline,
)
from eventlens.present.web.backend import Editable, Source
from eventlens.present.web.guard import Guard
from eventlens.present.web.models import Problem
from eventlens.present.web.overview import without_folders
from eventlens.present.web.parameters import only_stories
from eventlens.present.web.store_backend import Folder
from eventlens.run.picture_index import BackgroundIndex

STATIC = Path(__file__).with_name("static")
LEAFLET = ("js_lib_leaflet", "static/js_lib_leaflet")
PAGES = ["/", "/photos", "/now", "/overview", "/series", "/edits", "/hidden"]
PAGES += ["/events/{id}", "/stories/{id}", "/series/{id}"]
# Further requests wait their turn, which bounds the memory in use.
THREADS = 8

# Windows may call scripts plain text, and browsers then refuse them.
mimetypes.add_type("text/javascript", ".js")


def create_app(
    data: Editable | Source,
    *,
    token: str,
    tiles: str | None = None,
    read_only: bool = False,
) -> Guard:
    """An ASGI application. It answers only requests that carry `token`."""
    app = FastAPI(
        title="eventlens",
        version=__version__,
        # These pages load their scripts from other sites.
        docs_url=None,
        redoc_url=None,
        lifespan=_lifespan,
        responses={"4XX": {"model": Problem, "description": "What was wrong."}},
        exception_handlers={
            404: _missing,
            RequestValidationError: _bad_parameter,
            InputError: _bad_input,
            ConnectionError: _server_down,
            OSError: _unavailable,
            Exception: _fault,
        },
    )
    # Only a collection takes edits.
    app.state.collection = collection = data if isinstance(data, Editable) else None
    app.state.source = Folder(collection.store) if collection else data
    app.state.tiles, app.state.read_only = tiles, read_only or not collection
    source = app.state.source
    app.state.indexing = BackgroundIndex(source.path) if isinstance(source, Folder) else None
    app.include_router(timeline.router)
    app.include_router(browse.router)
    app.include_router(event.router, prefix="/api/events")
    app.include_router(event.router, prefix="/api/stories", dependencies=[Depends(only_stories)])
    app.include_router(edits.router)
    app.include_router(hidden.router)
    app.include_router(series.router)
    app.include_router(now.router)
    app.include_router(photos.router)
    app.include_router(indexing.router)
    for page in PAGES:
        app.add_route(page, _index, include_in_schema=False)
    app.mount("/static/leaflet", StaticFiles(packages=[LEAFLET]))
    app.mount("/static", StaticFiles(directory=STATIC))
    return Guard(app, token)


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    current_default_thread_limiter().total_tokens = THREADS
    yield
    if app.state.indexing:
        await run_sync(app.state.indexing.stop)


async def _index(request: Request) -> FileResponse:
    return FileResponse(STATIC / "index.html")


async def _missing(request: Request, error: Any) -> Response:
    if "text/html" in request.headers.get("accept", "") and not request.url.path.startswith("/api"):
        return FileResponse(STATIC / "index.html", 404)
    return JSONResponse({"detail": error.detail}, 404)


async def _bad_parameter(request: Request, error: Any) -> JSONResponse:
    causes = (f"{cause['loc'][-1]}: {cause['msg']}" for cause in error.errors())
    return JSONResponse({"detail": "; ".join(causes)}, 400)


async def _bad_input(request: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": without_folders(str(error))}, 400)


async def _unavailable(request: Request, error: Exception) -> JSONResponse:
    logging.getLogger("uvicorn.error").error("%s", error)
    return JSONResponse({"detail": "a file could not be used. The server's log says why."}, 503)


async def _server_down(request: Request, error: Exception) -> JSONResponse:
    logging.getLogger("uvicorn.error").error("%s", error)
    return JSONResponse({"detail": "the database is unavailable. The server's log says why."}, 503)


async def _fault(request: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": "the server failed. Its log says why."}, 500)
