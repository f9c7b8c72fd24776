"""A query's events as a table, and the paper's statistics of them."""

import json
from math import inf
from typing import Unpack

import polars as pl

from eventlens.query.listing import Filters, Sql, ordering, paging
from eventlens.query.search.index import any_of
from eventlens.query.search.matching import LEADING_HITS, Matching, match
from eventlens.query.search.ranking import RELEVANCE, rank
from eventlens.store.snapshot import Snapshot

HITS = pl.Schema(
    {"id": pl.Int64(), "score": pl.Float64(), "match": pl.String(), "via": pl.List(pl.List(str))}
)


def search(
    store: Snapshot,
    found: Matching,
    *,
    sort: str = RELEVANCE,
    limit: int | None = None,
    offset: int = 0,
) -> pl.DataFrame:
    """The direct hits, then the related ones."""
    order, page = ordering("significance" if sort == RELEVANCE else sort), paging(limit, offset)
    if found.direct is None:
        clauses = f"WHERE {found.filters.text} ORDER BY {order}, id {page.text}"
        return store.events(clauses, [*found.filters.values, *page.values]).with_columns(
            score="significance", match=pl.lit("direct"), via=pl.lit([], HITS["via"])
        )
    end = None if limit is None else offset + limit
    if sort == RELEVANCE and (len(found.leading) < LEADING_HITS or (end or inf) <= LEADING_HITS):
        direct = found.leading[offset:end]
    else:
        direct = rank(store, found.direct, found.years, found.filters, sort, limit, offset)
    rows: list[tuple[object, ...]] = [(*hit, "direct", []) for hit in direct]
    if found.pairs and len(direct) != limit:
        skipped = 0 if direct else max(0, offset - _totals(store, found.where(related=False))[0])
        either = any_of(pair.expression for pair in found.pairs)
        related = [
            (*hit, "related", via)
            for hit in rank(store, either, found.years, found.filters, sort)
            if (via := [list(pair.shown) for pair in found.pairs if hit.id in pair.added])
        ]
        rows = [*rows, *related[skipped:]][:limit]
    hits = pl.DataFrame(rows, HITS, orient="row")
    ids = json.dumps(hits["id"].to_list())
    events = store.events("WHERE id IN (SELECT value FROM json_each(?))", [ids])
    return events.join(hits, "id", maintain_order="right")


def search_stats(store: Snapshot, query: str, **filters: Unpack[Filters]) -> pl.DataFrame:
    """A row of the paper's Table 1 without expansion, and one with it."""
    found = match(store, query, **filters)
    rows = [(added, *_totals(store, found.where(related=added))) for added in (False, True)]
    schema = {"expanded": bool, "events": int, "items": int}
    means = {"items_per_event": float, "users_per_event": float}
    return pl.DataFrame(rows, schema | means, orient="row")


def _totals(store: Snapshot, where: Sql) -> tuple[int, int, float | None, float | None]:
    columns = "count(*), coalesce(sum(items), 0), avg(items), avg(users)"
    events, items, size, crowd = store.db.execute(
        f"SELECT {columns} FROM events WHERE {where.text}", where.values
    ).fetchone()
    return events, items, size, crowd
