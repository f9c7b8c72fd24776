"""A query's events or stories as a table, and the paper's statistics of them."""

import json
from dataclasses import replace
from math import inf
from typing import Any

import polars as pl

from eventlens.base.event_columns import story_ids
from eventlens.query.listing import list_events, ordering, read_rows, table_for
from eventlens.query.query import RELEVANCE, Query
from eventlens.query.search.index import any_of
from eventlens.query.search.matching import LEADING_HITS, Matching, match
from eventlens.query.search.parsing import Reading
from eventlens.query.search.ranking import rank, rank_hits
from eventlens.store.events import among
from eventlens.store.snapshot import Snapshot

Row = tuple[Any, ...]  # Of HITS.
HITS = pl.Schema(
    {"id": pl.Int64(), "score": pl.Float64(), "match": pl.String(), "via": pl.List(pl.List(str))}
)


def search(store: Snapshot, found: Matching) -> pl.DataFrame:
    """The query's page. By relevance, related hits follow the direct ones, then the near ones."""
    query = found.query
    if found.reading is None:
        return list_events(store, query, found.filters).with_columns(
            score="significance", match=pl.lit("direct"), via=pl.lit([], HITS["via"])
        )
    rows = (_by_relevance if query.sort == RELEVANCE else _sorted)(store, found, found.reading)
    hits = pl.DataFrame(rows, HITS, orient="row")
    ids = json.dumps(hits["id"].to_list())
    events = pl.concat(
        read_rows(store, query, "WHERE id IN (SELECT value FROM json_each(?))", [ids])
    )
    hits = hits.with_columns(story_ids(pl.col("id"))) if query.stories else hits
    return events.join(hits, "id", maintain_order="right")


def _by_relevance(store: Snapshot, found: Matching, reading: Reading) -> list[Row]:
    limit, offset = found.query.limit, found.query.offset
    end = None if limit is None else offset + limit
    if len(found.leading) < LEADING_HITS or (end or inf) <= LEADING_HITS:
        direct = found.leading[offset:end]
    else:
        direct = rank_hits(store, reading, found.filters, found.query)
    rows: list[Row] = [(*hit, "direct", []) for hit in direct]
    if not (found.pairs or found.near) or len(direct) == limit:
        return rows
    skipped = 0 if direct else max(0, offset - _totals(store, found, related=False)[0])
    return [*rows, *_added(store, found, reading)[skipped:]][:limit]


def _sorted(store: Snapshot, found: Matching, reading: Reading) -> list[Row]:
    query, added = found.query, _added(store, found, reading)
    if not added:
        return [(*hit, "direct", []) for hit in rank_hits(store, reading, found.filters, query)]
    end = None if query.limit is None else query.offset + query.limit
    direct = rank_hits(store, reading, found.filters, replace(query, limit=end, offset=0))
    rows = {row[0]: row for row in [*((*hit, "direct", []) for hit in direct), *added]}
    ids = f"SELECT id FROM {table_for(query)} {among(list(rows))} ORDER BY {ordering(query)}, id"
    return [rows[id] for (id,) in store.db.execute(ids)][query.offset : end]


def _added(store: Snapshot, found: Matching, reading: Reading) -> list[Row]:
    near: list[Row] = [
        (*hit, "picture" if hit.id in found.pictured else "meaning", []) for hit in found.near
    ]
    if not found.pairs:
        return near
    either = any_of(pair.words for pair in found.pairs)
    unpaged = replace(found.query, limit=None, offset=0)
    related = [
        (*hit, "related", via)
        for hit in rank(store, either, reading.periods, found.wider, unpaged)
        if (via := [list(pair.shown) for pair in found.pairs if hit.id in pair.added])
    ]
    return [*related, *near]


def search_stats(store: Snapshot, query: Query) -> pl.DataFrame:
    """A row of the paper's Table 1 without expansion, and one with it."""
    found = match(store, query)
    rows = [(added, *_totals(store, found, related=added)) for added in (False, True)]
    schema = {"expanded": bool, "events": int, "items": int}
    means = {"items_per_event": float, "users_per_event": float}
    return pl.DataFrame(rows, schema | means, orient="row")


def _totals(
    store: Snapshot, found: Matching, *, related: bool
) -> tuple[int, int, float | None, float | None]:
    where = found.where(related=related)
    columns = "count(*), coalesce(sum(items), 0), avg(items), avg(users)"
    events, items, size, crowd = store.db.execute(
        f"SELECT {columns} FROM {table_for(found.query)} WHERE {where.text}", where.values
    ).fetchone()
    return events, items, size, crowd
