"""The order of hits: how well the words fit, and how much the event matters."""

from functools import partial
from typing import NamedTuple

from eventlens.query.listing import FEW_EVENTS, Condition, ordering, paging
from eventlens.query.query import RELEVANCE, Query
from eventlens.query.search.index import Words
from eventlens.query.search.sqlite_index import LEADING_MATCHES, MATCHES, STORY_MATCHES, as_fts
from eventlens.store.large import is_large
from eventlens.store.migrate import event_column
from eventlens.store.snapshot import Snapshot

# BM25 prefers the snapshot with three words to the festival with three hundred.
WEIGHT_POWER = 0.6
SCORE = f"-bm25({{table}}) * pow(1 + significance, {WEIGHT_POWER})"
# What is left to an event that only mentions the year asked for.
OTHER_YEAR = 0.02


class Hit(NamedTuple):
    id: int
    score: float


def rank(
    store: Snapshot, words: Words, years: list[int], filters: Condition, query: Query
) -> list[Hit]:
    """Where a large store has very many hits, those among its leading events come first."""
    expression, limit, offset = as_fts(words), query.limit, query.offset
    order = "score DESC" if query.sort == RELEVANCE else ordering(query)
    ranked = partial(
        _ranked_stories if query.stories else _ranked, store, expression, years, filters, order
    )
    if query.sort not in (RELEVANCE, "significance") or not _is_common(store, expression):
        return ranked("search", limit, offset)
    leading = ranked("leading", None if limit is None else offset + limit, 0)
    hits = leading[offset:]
    if len(hits) == limit:
        return hits
    left = None if limit is None else limit - len(hits)
    return hits + ranked("search", left, max(offset - len(leading), 0), leading=False)


def _is_common(store: Snapshot, expression: str) -> bool:
    query = f"{MATCHES} LIMIT 1 OFFSET {FEW_EVENTS // 2}"
    return is_large(store.db) and bool(store.db.execute(query, [expression]).fetchone())


def _ranked(
    store: Snapshot,
    expression: str,
    years: list[int],
    filters: Condition,
    order: str,
    table: str,
    limit: int | None,
    offset: int,
    leading: bool = True,
) -> list[Hit]:
    page = paging(limit, offset)
    score = _score(table, years)
    # With a plus, the index of words is read once and not for each id.
    tests = f"+{table}.rowid {filters.among.text} AND {filters.test.text}"
    tests += "" if leading else f" AND +search.rowid NOT IN ({LEADING_MATCHES})"
    rows = store.db.execute(
        f"SELECT id, {score} AS score FROM {table} CROSS JOIN events ON id = {table}.rowid "
        f"WHERE {table} MATCH ? AND {tests} ORDER BY {order}, id {page.text}",
        [expression, *filters.values, *([] if leading else [expression]), *page.values],
    )
    return [Hit(*row) for row in rows]


def _ranked_stories(
    store: Snapshot,
    expression: str,
    years: list[int],
    filters: Condition,
    order: str,
    table: str,
    limit: int | None,
    offset: int,
    leading: bool = True,
) -> list[Hit]:
    """A story has the scores of its events, and that of its own words."""
    page, story = paging(limit, offset), event_column(store.db, "story")
    of_events = (
        f"SELECT {story}, {_score(table, years)} FROM {table} "
        f"CROSS JOIN events ON id = {table}.rowid WHERE {table} MATCH ?"
    )
    own = (
        f"SELECT id, {_score('story_search', years)} FROM story_search "
        "CROSS JOIN stories ON id = story_search.rowid WHERE story_search MATCH ?"
    )
    listed = f"SELECT {story} FROM events WHERE id IN ({LEADING_MATCHES}) UNION ALL {STORY_MATCHES}"
    rest = "" if leading else f"AND id NOT IN ({listed})"
    rows = store.db.execute(
        f"WITH hits (hit, part) AS MATERIALIZED ({of_events} UNION ALL {own}) "
        "SELECT id, score FROM (SELECT hit, sum(part) AS score FROM hits GROUP BY hit) "
        f"CROSS JOIN all_stories ON id = hit WHERE {filters.test.text} {rest} "
        f"ORDER BY {order}, id {page.text}",
        [
            *[expression] * 2,
            *filters.test.values,
            *[expression] * (0 if leading else 2),
            *page.values,
        ],
    )
    return [Hit(*row) for row in rows]


def _score(table: str, years: list[int]) -> str:
    score = SCORE.format(table=table)
    if not years:
        return score
    first, last = (f"strftime('%Y', {end} / 1e6, 'unixepoch') + 0" for end in ("start", "end"))
    during = " OR ".join(f"{year} BETWEEN {first} AND {last}" for year in set(years))
    return f"{score} * iif({during}, 1, {OTHER_YEAR})"
