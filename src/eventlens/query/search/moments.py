"""When events have items. An event's span does not tell, since it may hold long pauses."""

import json
from dataclasses import replace

import polars as pl

from eventlens.base.event_columns import story_numbers
from eventlens.query.listing import Sql
from eventlens.query.query import Query
from eventlens.query.search.matching import LEADING_HITS, Matching
from eventlens.query.search.ranking import rank_hits
from eventlens.query.search.tally import all_events
from eventlens.store import files
from eventlens.store.large import is_large
from eventlens.store.snapshot import Snapshot


def only_active(store: Snapshot, found: Matching) -> Matching:
    """Leaves out those with no item in the query's period. A large store keeps them."""
    since, until = found.query.since, found.query.until
    if (since is None and until is None) or (rows := _moments(store, found.query.stories)) is None:
        return found
    time = pl.col("time").dt.epoch("us")
    rows = rows.filter(since is None or time >= since, until is None or time < until)
    test = Sql(
        "+id IN (SELECT value FROM json_each(?))", [json.dumps(rows["id"].unique().to_list())]
    )
    found = replace(found, filters=found.filters.and_also(test), wider=found.wider.and_also(test))
    if found.reading is None:
        return found
    best = Query(stories=found.query.stories, limit=LEADING_HITS)
    return replace(found, leading=rank_hits(store, found.reading, found.filters, best))


def moments_of(store: Snapshot, ids: pl.Series) -> pl.DataFrame | None:
    """The `time` of each dated item of these events or stories, and their number as `id`."""
    are_stories = ids.dtype == pl.String
    if (rows := _moments(store, are_stories)) is None:
        return None
    numbers = pl.select(story_numbers(pl.lit(ids))).to_series() if are_stories else ids
    return rows.filter(pl.col("id").is_in(numbers.implode()))


def _moments(store: Snapshot, stories: bool) -> pl.DataFrame | None:
    def load() -> pl.DataFrame:
        members = (files.scan(store.folder / file.members) for file in store.files())
        events = all_events(store).select("earliest", "end", story_numbers(pl.col("story")), "id")
        return (
            pl.concat(
                part.select(id=pl.col("event").cast(pl.Int64), time="time") for part in members
            )
            .join(events.lazy(), "id")
            # An item that is dated only to a month or year may lie outside its event.
            .select("id", "story", pl.col("time").clip("earliest", "end"))
            .drop_nulls("time")
            .collect()
        )

    if is_large(store.db) or not store.fits_memory or not store.files():
        return None
    return store.cached("moments", load).select("time", id="story" if stories else "id")
