"""All photos of a store in the order of its timeline: by month, and within it by occasion."""

import json
from typing import Any

import polars as pl

from eventlens.base.items import stack
from eventlens.base.picture_links import HAS_PICTURE
from eventlens.present.web.items import Row, show_items, what_of
from eventlens.present.web.store_backend import AMONG, StoreBackend
from eventlens.query.listing import WORTH_LISTING
from eventlens.query.summary.duplicates import without_live_videos
from eventlens.store.edits import log
from eventlens.store.identity import KEY
from eventlens.store.shown import TIME, as_members
from eventlens.store.snapshot import Snapshot

UNDATED = "undated"
_PHOTOS = {
    KEY: pl.Int64(),
    "event": pl.Int64(),
    "time": pl.Datetime("us"),
    "is_year": pl.Boolean(),
    "file": pl.Int32(),
    "row": pl.UInt32(),
}


def timeline_of(store: Snapshot) -> pl.DataFrame:
    """A row a photo: its `_key`, `event`, `month` and `occasion`, and its `file` and `row`."""
    return store.cached("photo timeline", lambda: in_order(_photos(store), _occasions(store)))


def months_of(store: Snapshot) -> pl.DataFrame:
    """Each `month`, its count of `photos`, and the `offset` of the first."""

    def count() -> pl.DataFrame:
        months = timeline_of(store).select("month").with_row_index("offset")
        return months.group_by("month", maintain_order=True).agg(
            pl.first("offset"), photos=pl.len()
        )

    return store.cached("photo months", count)


def in_order(photos: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """The newest come first, but an occasion's photos of one month stay together, oldest first."""
    time = pl.coalesce("time", "start")  # An undated photo goes with the event that it joined.
    month = pl.when("is_year").then(time.dt.strftime("%Y")).otherwise(time.dt.strftime("%Y-%m"))
    last = pl.max("time").over("month", "occasion")
    return (
        photos.join(events, "event", "left")
        .with_columns(time=time, month=month)
        .with_columns(last=pl.when(pl.col("occasion").is_null()).then("time").otherwise(last))
        .sort(
            ["month", "last", "occasion", "time", KEY],
            descending=[True, True, False, False, False],
            nulls_last=True,
        )
        .select(KEY, "event", pl.col("month").fill_null(UNDATED), "occasion", "file", "row")
    )


def show_photos(backend: StoreBackend, photos: pl.DataFrame) -> dict[str, Any]:
    """Rows of the timeline, with any further columns, as `items` and their `occasions`."""
    if photos.is_empty():
        return {"items": [], "occasions": []}
    store, held = backend.store, backend.store.files()
    stored = [
        store.block(held[file].items)[rows].hstack(store.block(held[file].members)[rows])
        for file, rows in photos.group_by("file").agg("row").iter_rows()
    ]
    shown = {item["key"]: item for item in show_items(backend, as_members(stack(stored)))}
    places = photos.drop("file", "row")
    items = [shown[place.pop(KEY)] | place for place in places.to_dicts()]
    return {"items": items, "occasions": _described(store, photos["occasion"])}


def _described(store: Snapshot, occasions: pl.Series) -> list[Row]:
    numbers = occasions.drop_nulls().unique().str.slice(1).cast(pl.Int64).to_list()
    stories = store.stories(f"WHERE id {AMONG} ORDER BY id", [json.dumps(numbers)])
    return [story | {"what": what_of(story["name"])} for story in stories.to_dicts()]


def _photos(store: Snapshot) -> pl.DataFrame:
    tables, hidden = [pl.DataFrame(schema=_PHOTOS)], log.hidden(store.db)["key"].implode()
    for number, file in enumerate(store.files()):
        items = store.block(file.items).select(
            KEY, "kind", "taken", "path", "picture", "url", "precision"
        )
        members = store.block(file.members).select("event", TIME)
        tables.append(
            items.hstack(members)
            .with_row_index("row")
            .filter(HAS_PICTURE, ~pl.col(KEY).is_in(hidden))
            .with_columns(time=TIME, is_year=pl.col("precision") == "year", file=pl.lit(number))
        )
    return without_live_videos(pl.concat(tables, how="diagonal_relaxed")).select(*_PHOTOS)


def _occasions(store: Snapshot) -> pl.DataFrame:
    """Each `event`, its `start` and, as `occasion`, its story if the home page lists that."""
    events = store.events("").select("start", "story", event="id")
    listed = store.stories(f"WHERE {WORTH_LISTING}").select(story="id", occasion="id")
    return events.join(listed, "story", "left").drop("story")
