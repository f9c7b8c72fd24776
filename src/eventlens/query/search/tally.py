"""All the events or stories that a query finds, to count and to draw.

Where a large store has very many, its digest stands in, and each row counts `weight` times.
"""

import json

import polars as pl

from eventlens.base.event_columns import story_ids
from eventlens.query.listing import FEW_EVENTS, Sql, read_rows, table_for
from eventlens.query.search.matching import Matching
from eventlens.query.search.sqlite_index import LEADING_MATCHES, MATCHES, as_fts
from eventlens.store.large import is_large, sample_step
from eventlens.store.migrate import event_column
from eventlens.store.snapshot import Snapshot

DRAWN = ("id", "name", "start", "end", "items", "lat", "lon", "type", "weight")
_ORDER = "ORDER BY significance DESC, id"
_ONE = pl.lit(1, pl.Int64)


def all_events(store: Snapshot) -> pl.DataFrame:
    """The events that stand for the store, the most significant first, with their `weight`."""

    def load() -> pl.DataFrame:
        if not is_large(store.db):
            return store.events(_ORDER).with_columns(weight=_ONE)
        weights = [
            weight for (weight,) in store.db.execute("SELECT weight FROM digest ORDER BY id")
        ]
        events = store.events("ORDER BY id", table="digest").with_columns(weight=pl.Series(weights))
        return events.sort("significance", descending=True, maintain_order=True)

    return store.cached("events", load)


def count(store: Snapshot, found: Matching) -> tuple[int, bool]:
    """How many there are, and whether that is an estimate."""
    if (digested := _digested(store, found)) is not None:
        return int(digested["weight"].sum()), True
    test = found.where()
    query = f"SELECT count(*) FROM {table_for(found.query)} WHERE {test.text}"
    return int(store.db.execute(query, test.values).fetchone()[0]), False


def matches(store: Snapshot, found: Matching) -> pl.DataFrame:
    """The `DRAWN` columns, the most significant first."""
    if (digested := _digested(store, found)) is not None:
        return digested
    test = found.where()
    if not is_large(store.db):
        ids = _ids(store, table_for(found.query), test)
        if not found.query.stories:
            return _picked(all_events(store).select(DRAWN), ids)
        stories = store.cached("stories", lambda: _drawn(store.stories(_ORDER)))
        return _picked(stories, pl.select(story_ids(pl.lit(ids))).to_series())
    return _drawn(
        pl.concat(read_rows(store, found.query, f"WHERE {test.text} {_ORDER}", test.values))
    )


def _digested(store: Snapshot, found: Matching) -> pl.DataFrame | None:
    """None if there are few enough to read them all."""
    is_narrow = found.filters.among.values or found.query.needs_several_events or found.query.story
    if is_narrow or not is_large(store.db):
        return None
    test = found.filters.test
    if found.direct is not None:
        hits = f"{LEADING_MATCHES} UNION ALL {MATCHES} AND rowid % {sample_step(store.db)} = 0"
        words = as_fts(found.direct)
        test = Sql(f"id IN ({hits}) AND {test.text}", [words, words, *test.values])
    if found.query.stories:
        lone = f"{event_column(store.db, 'story')} NOT IN (SELECT id FROM stories)"
        test = Sql(f"{lone} AND {test.text}", test.values)
    events = _picked(all_events(store), _ids(store, "digest", test))
    if int(events["weight"].sum()) <= FEW_EVENTS // 2:
        return None
    if found.query.stories:  # Those of several events are read in full.
        test = found.where()
        stories = store.stories(f"WHERE {test.text}", test.values, "stories")
        both = [stories.with_columns(weight=_ONE), events.with_columns(id="story")]
        events = pl.concat(both, how="diagonal")
        events = events.sort("significance", descending=True, maintain_order=True)
    return events.select(DRAWN)


def _drawn(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(weight=_ONE).select(DRAWN)


def _ids(store: Snapshot, table: str, test: Sql) -> pl.Series:
    # Rows come out of SQLite slowly, so it gives only the ids, as one value.
    query = f"SELECT json_group_array(id) FROM {table} WHERE {test.text}"
    return pl.Series(json.loads(store.db.execute(query, test.values).fetchone()[0]), dtype=pl.Int64)


def _picked(rows: pl.DataFrame, ids: pl.Series) -> pl.DataFrame:
    return rows.filter(pl.col("id").is_in(ids.implode()))
