"""The order of hits: how well the words fit, and how much the event matters."""

from typing import NamedTuple

from eventlens.listing import Sql, ordering, paging
from eventlens.store.snapshot import Snapshot

RELEVANCE = "relevance"
# BM25 prefers the snapshot with three words to the festival with three hundred.
WEIGHT_POWER = 0.6
SCORE = f"-bm25(search) * pow(1 + significance, {WEIGHT_POWER})"
# What is left to an event that only mentions the year asked for.
OTHER_YEAR = 0.02


class Hit(NamedTuple):
    id: int
    score: float


def rank(
    store: Snapshot,
    expression: str,
    years: list[int],
    filters: Sql,
    sort: str = RELEVANCE,
    limit: int | None = None,
    offset: int = 0,
) -> list[Hit]:
    order, page = "score DESC" if sort == RELEVANCE else ordering(sort), paging(limit, offset)
    score = SCORE
    if years:
        first, last = (f"strftime('%Y', {end} / 1e6, 'unixepoch') + 0" for end in ("start", "end"))
        during = " OR ".join(f"{year} BETWEEN {first} AND {last}" for year in set(years))
        score += f" * iif({during}, 1, {OTHER_YEAR})"
    rows = store.db.execute(
        f"SELECT id, {score} AS score FROM search CROSS JOIN events ON id = search.rowid "
        f"WHERE search MATCH ? AND {filters.text} ORDER BY {order}, id {page.text}",
        [expression, *filters.values, *page.values],
    )
    return [Hit(*row) for row in rows]
