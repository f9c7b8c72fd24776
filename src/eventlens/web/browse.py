"""The endpoints about a whole store."""

import json
from datetime import timedelta
from typing import Annotated, Any, Literal

import polars as pl
from fastapi import APIRouter, Query, Request

from eventlens import search
from eventlens.choices import Order
from eventlens.read import parse_bound
from eventlens.store.snapshot import Snapshot, read
from eventlens.web import basemap, models
from eventlens.web.binning import WORLD, over_space, over_time
from eventlens.web.items import show_events
from eventlens.web.overview import all_events, overview
from eventlens.web.parameters import Asked, Offset, Search, Store, View, Words

MAP_GRID = 38

router = APIRouter(prefix="/api")


@router.get("/overview")
def get_overview(collection: Store) -> models.Overview:
    """The store's statistics, its latest runs, and the last run's import report."""
    return read(collection.store, lambda store: store.cached("overview", lambda: overview(store)))


@router.get("/events", response_model=models.Events)
def list_events(
    collection: Store,
    asked: Asked,
    sort: Literal["relevance"] | Order = "relevance",
    limit: Annotated[int, Query(ge=0, le=200)] = 24,
    offset: Offset = 0,
) -> Any:
    """A page of events. Related events follow direct hits."""

    def query(store: Snapshot) -> dict[str, Any]:
        found = search.match(store, asked.query, **asked.filters)
        page = search.search(store, found, sort=sort, limit=limit, offset=offset)
        return {
            "total": _aggregate(store, "count(*)", found),
            "events": show_events(store, page),
            "expansion": found.expansion,
        }

    return read(collection.store, query)


@router.get("/suggest")
def suggest(
    collection: Store, q: Words = "", limit: Annotated[int, Query(ge=1, le=50)] = 8
) -> models.Suggestions:
    """Queries that begin as `q` does."""
    found = read(collection.store, lambda store: search.suggest(store, q, limit))
    return models.Suggestions(suggestions=found)


@router.get("/types", response_model=models.Types)
def count_types(collection: Store, asked: Asked) -> Any:
    """How many events of each type meet the other filters, the commonest type first."""
    any_type = Search(asked.query, asked.filters | {"type": None})
    events = read(collection.store, lambda store: _matches(store, any_type))
    counts = events.group_by(label="type").len("count")
    return {"types": counts.sort("count", "label", descending=[True, False]).to_dicts()}


@router.get("/timeline", response_model=models.Timeline)
def timeline(
    collection: Store, asked: Asked, bins: Annotated[int, Query(ge=1, le=1000)] = 100
) -> Any:
    """Events and their items, counted by the events' start."""
    events = read(collection.store, lambda store: _matches(store, asked))
    first, last = events.select(first=pl.min("start"), last=pl.max("start")).row(0)
    since, until = asked.filters["since"], asked.filters["until"]
    start = parse_bound(since, end=False).replace(tzinfo=None) if since else first
    end = parse_bound(until, end=True).replace(tzinfo=None) if until else last
    if start is None or end is None:
        return {"start": None, "end": None, "bins": []}
    end += timedelta(seconds=0 if until else 1)
    events = events.select("items", time="start")
    table = over_time(events, start, end, bins, events=pl.len(), items=pl.sum("items"))
    return {"start": table["start"][0], "end": table["end"][-1], "bins": table.to_dicts()}


@router.get("/map", response_model=models.Map)
def event_map(collection: Store, asked: Asked) -> Any:
    """Events on a grid, with the id and name of each cell's most significant one."""
    events = read(collection.store, lambda store: _matches(store, asked))
    counts = {"events": pl.len(), "items": pl.sum("items")}
    leading = {"id": pl.first("id"), "name": pl.first("name")}
    cells = over_space(events, asked.filters["bbox"], MAP_GRID, **counts, **leading)
    return {"points": cells.to_dicts()}


@router.get("/basemap", response_model=models.Basemap)
def get_basemap(request: Request, bbox: View) -> Any:
    """Land and towns to draw under the events, and the tile address that the server was given."""
    box = bbox or WORLD
    return {
        "land": basemap.land(box),
        "towns": basemap.towns(box),
        "tiles": request.app.state.tiles,
    }


def _matches(store: Snapshot, asked: Search) -> pl.DataFrame:
    """All events that were asked for, the most significant first."""
    found = search.match(store, asked.query, **asked.filters)
    # Rows come out of SQLite slowly, so it gives only the ids, as one value.
    ids = pl.Series(json.loads(_aggregate(store, "json_group_array(id)", found)), dtype=pl.Int64)
    events = all_events(store).select("id", "name", "start", "items", "lat", "lon", "type")
    return events.filter(pl.col("id").is_in(ids.implode()))


def _aggregate(store: Snapshot, value: str, found: search.Matching) -> Any:
    test = found.where()
    return store.db.execute(
        f"SELECT {value} FROM events WHERE {test.text}", test.values
    ).fetchone()[0]
