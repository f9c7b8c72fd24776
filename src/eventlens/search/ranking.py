"""The order of hits: how well the words fit, and how much the event matters."""

from typing import NamedTuple

from eventlens.listing import Sql, ordering, paging
from eventlens.store.snapshot import Snapshot

RELEVANCE = "relevance"
# BM25 prefers the snapshot with three words to the festival with three hundred.
SCORE = "-bm25(search) * pow(1 + significance, 0.6)"


class Hit(NamedTuple):
    id: int
    score: float


def rank(
    store: Snapshot,
    expression: str,
    filters: Sql,
    sort: str = RELEVANCE,
    limit: int | None = None,
    offset: int = 0,
) -> list[Hit]:
    order, page = "score DESC" if sort == RELEVANCE else ordering(sort), paging(limit, offset)
    rows = store.db.execute(
        f"SELECT id, {SCORE} AS score FROM search CROSS JOIN events ON id = search.rowid "
        f"WHERE search MATCH ? AND {filters.text} ORDER BY {order}, id {page.text}",
        [expression, *filters.values, *page.values],
    )
    return [Hit(*row) for row in rows]
