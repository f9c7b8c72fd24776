"""The endpoints about a whole store."""

from dataclasses import replace
from typing import Annotated, Any, Literal

import polars as pl
from fastapi import APIRouter, Query, Request

from eventlens.base.choices import Order
from eventlens.present.web import basemap, models
from eventlens.present.web.backend import Backend, Source
from eventlens.present.web.binning import WORLD, over_space, space_axes
from eventlens.present.web.items import show_events, show_stories
from eventlens.present.web.parameters import Asked, Counted, Offset, Store, View, Words
from eventlens.query import query as queries

MAP_GRID = 38
SUMS = {"events": pl.sum("events"), "items": pl.sum("items")}

Sort = Literal["relevance"] | Order
Limit = Annotated[int, Query(ge=0, le=200)]

router = APIRouter(prefix="/api")


@router.get("/overview")
def get_overview(source: Store) -> models.Overview:
    """The store's statistics, its latest runs, and the last run's import report."""
    return source.read(lambda store: store.overview())


@router.get("/run")
def get_last_run(source: Store) -> models.LastRun:
    """The number of the latest change to the store. It is cheap to ask for."""
    return models.LastRun(run=source.read(lambda store: store.last_run()))


@router.get("/problems")
def list_problems(source: Store, limit: Limit = 200, offset: Offset = 0) -> models.Report:
    """A page of the last import's report."""
    return source.read(lambda store: store.problems(limit, offset))


@router.get("/events", response_model=models.Events)
def list_events(
    source: Store, asked: Asked, sort: Sort = "relevance", limit: Limit = 24, offset: Offset = 0
) -> Any:
    """A page of events. By relevance, related events follow direct hits."""
    return _listing(source, replace(asked, sort=sort, limit=limit, offset=offset))


@router.get("/stories", response_model=models.Stories)
def list_stories(
    source: Store, asked: Asked, sort: Sort = "relevance", limit: Limit = 24, offset: Offset = 0
) -> Any:
    """A page of stories, among them the events that stand alone. No event is in two."""
    return _listing(source, replace(asked, stories=True, sort=sort, limit=limit, offset=offset))


def _listing(source: Source, asked: queries.Query) -> dict[str, Any]:
    level, show = ("stories", show_stories) if asked.stories else ("events", show_events)

    def query(store: Backend) -> dict[str, Any]:
        found = store.find(asked)
        total, estimated = found.total()
        return {
            "total": total,
            "estimated": estimated,
            level: show(store, found.page()),
            "expansion": found.expansion,
        }

    return source.read(query)


@router.get("/suggest")
def suggest(
    source: Store, q: Words = "", limit: Annotated[int, Query(ge=1, le=50)] = 8
) -> models.Suggestions:
    """Queries that begin as `q` does."""
    found = source.read(lambda store: store.suggest(q, limit))
    return models.Suggestions(suggestions=found)


@router.get("/types", response_model=models.Types)
def count_types(source: Store, asked: Counted) -> Any:
    """How many events of each type meet the other filters, the commonest type first."""
    events = source.read(lambda store: store.find(replace(asked, types=())).tally(type=None))
    counts = events.group_by(label="type").agg(count=pl.sum("events"))
    return {"types": counts.sort("count", "label", descending=[True, False]).to_dicts()}


@router.get("/map", response_model=models.Map)
def event_map(source: Store, asked: Counted) -> Any:
    """Events on a grid, with the id and name of each cell's most significant one."""

    def query(store: Backend) -> pl.DataFrame:
        found = store.find(asked)
        box = asked.bbox or found.box() or WORLD
        leading = {"id": pl.first("id"), "name": pl.first("name")}
        return over_space(
            found.tally(**space_axes(box, MAP_GRID)), box, MAP_GRID, **SUMS, **leading
        )

    return {"points": source.read(query).to_dicts()}


@router.get("/cameras", response_model=models.Cameras)
def list_cameras(
    source: Store, limit: Annotated[int, Query(ge=0, le=1000)] = 100, offset: Offset = 0
) -> Any:
    """A page of cameras. Those with a clock correction, or a possible one, come first."""
    total, page = source.read(lambda store: store.cameras(limit, offset))
    possible = pl.col("seconds").is_null() & pl.col("evidence").is_not_null()
    return {"total": total, "cameras": page.with_columns(possible=possible).to_dicts()}


@router.get("/basemap", response_model=models.Basemap)
def get_basemap(request: Request, bbox: View) -> Any:
    """Land and towns to draw under the events, and the tile address that the server was given."""
    box = bbox or WORLD
    return {
        "land": basemap.land(box),
        "towns": basemap.towns(box),
        "tiles": request.app.state.tiles,
    }
