"""All the events that a query finds, to count and to draw.

Where a large store has very many, its digest stands in, and each row counts `weight` times.
"""

import json

import polars as pl

from eventlens.query.listing import FEW_EVENTS, Sql
from eventlens.query.search.matching import Matching
from eventlens.query.search.sqlite_index import LEADING_MATCHES, MATCHES, as_fts
from eventlens.store.large import is_large, sample_step
from eventlens.store.snapshot import Snapshot

DRAWN = ("id", "name", "start", "items", "lat", "lon", "type", "weight")
_ONE = pl.lit(1, pl.Int64)


def all_events(store: Snapshot) -> pl.DataFrame:
    """The events that stand for the store, the most significant first, with their `weight`."""

    def load() -> pl.DataFrame:
        order = "ORDER BY significance DESC, id"
        if not is_large(store.db):
            return store.events(order).with_columns(weight=_ONE)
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
    query = f"SELECT count(*) FROM events WHERE {test.text}"
    return int(store.db.execute(query, test.values).fetchone()[0]), False


def matches(store: Snapshot, found: Matching) -> pl.DataFrame:
    """The `DRAWN` columns, the most significant first."""
    if (digested := _digested(store, found)) is not None:
        return digested
    test = found.where()
    if not is_large(store.db):
        return _picked(store, "events", test)
    events = store.events(f"WHERE {test.text} ORDER BY significance DESC, id", test.values)
    return events.with_columns(weight=_ONE).select(DRAWN)


def _digested(store: Snapshot, found: Matching) -> pl.DataFrame | None:
    """None if there are few enough to read them all."""
    if not is_large(store.db) or found.filters.among.values:
        return None
    test = found.filters.test
    if found.direct is not None:
        hits = f"{LEADING_MATCHES} UNION ALL {MATCHES} AND rowid % {sample_step(store.db)} = 0"
        words = as_fts(found.direct)
        test = Sql(f"id IN ({hits}) AND {test.text}", [words, words, *test.values])
    events = _picked(store, "digest", test)
    return events if int(events["weight"].sum()) > FEW_EVENTS // 2 else None


def _picked(store: Snapshot, table: str, test: Sql) -> pl.DataFrame:
    # Rows come out of SQLite slowly, so it gives only the ids, as one value.
    query = f"SELECT json_group_array(id) FROM {table} WHERE {test.text}"
    ids = pl.Series(json.loads(store.db.execute(query, test.values).fetchone()[0]), dtype=pl.Int64)
    return all_events(store).select(DRAWN).filter(pl.col("id").is_in(ids.implode()))
