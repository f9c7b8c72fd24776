"""A query's events or stories as a table, and the paper's statistics of them."""

import json
from dataclasses import replace
from math import inf

import polars as pl

from eventlens.base.event_columns import story_ids
from eventlens.query.listing import list_events, ordering, read_rows, table_for
from eventlens.query.query import RELEVANCE, Query
from eventlens.query.search.index import any_of
from eventlens.query.search.matching import LEADING_HITS, Matching, match
from eventlens.query.search.ranking import rank
from eventlens.store.events import among
from eventlens.store.snapshot import Snapshot

HITS = pl.Schema(
    {"id": pl.Int64(), "score": pl.Float64(), "match": pl.String(), "via": pl.List(pl.List(str))}
)


def search(store: Snapshot, found: Matching) -> pl.DataFrame:
    """The query's page of the direct hits, then the related ones, then those near in meaning."""
    query = found.query
    sort, limit, offset = query.sort, query.limit, query.offset
    if found.direct is None:
        return list_events(store, query, found.filters).with_columns(
            score="significance", match=pl.lit("direct"), via=pl.lit([], HITS["via"])
        )
    end = None if limit is None else offset + limit
    if sort == RELEVANCE and (len(found.leading) < LEADING_HITS or (end or inf) <= LEADING_HITS):
        direct = found.leading[offset:end]
    else:
        direct = rank(store, found.direct, found.years, found.filters, query)
    rows: list[tuple[object, ...]] = [(*hit, "direct", []) for hit in direct]
    if (found.pairs or found.near) and len(direct) != limit:
        skipped = 0 if direct else max(0, offset - _totals(store, found, related=False)[0])
        added = [*_related(store, found), *_near(store, found)]
        rows = [*rows, *added[skipped:]][:limit]
    hits = pl.DataFrame(rows, HITS, orient="row")
    ids = json.dumps(hits["id"].to_list())
    events = pl.concat(
        read_rows(store, query, "WHERE id IN (SELECT value FROM json_each(?))", [ids])
    )
    hits = hits.with_columns(story_ids(pl.col("id"))) if query.stories else hits
    return events.join(hits, "id", maintain_order="right")


def _related(store: Snapshot, found: Matching) -> list[tuple[object, ...]]:
    if not found.pairs:
        return []
    either = any_of(pair.words for pair in found.pairs)
    unpaged = replace(found.query, limit=None, offset=0)
    return [
        (*hit, "related", via)
        for hit in rank(store, either, found.years, found.filters, unpaged)
        if (via := [list(pair.shown) for pair in found.pairs if hit.id in pair.added])
    ]


def _near(store: Snapshot, found: Matching) -> list[tuple[object, ...]]:
    query, scores = found.query, dict(found.near)
    ids = list(scores)
    if query.sort != RELEVANCE:
        rows = f"SELECT id FROM {table_for(query)} {among(ids)} ORDER BY {ordering(query)}, id"
        ids = [id for (id,) in store.db.execute(rows)]
    return [(id, scores[id], "picture" if id in found.pictured else "meaning", []) for id in ids]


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
