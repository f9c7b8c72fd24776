"""The order of hits: how well the words fit, and how much the event matters."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from eventlens.query.listing import (
    FEW_EVENTS,
    Condition,
    Sql,
    condition,
    ordering,
    paging,
    table_for,
)
from eventlens.query.query import RELEVANCE, Query
from eventlens.query.search.index import Words
from eventlens.query.search.parsing import Reading
from eventlens.query.search.sqlite_index import LEADING_MATCHES, MATCHES, STORY_MATCHES, as_fts
from eventlens.store.large import is_large
from eventlens.store.migrate import event_column
from eventlens.store.snapshot import Snapshot

# BM25 prefers the snapshot with three words to the festival with three hundred.
WEIGHT_POWER = 0.6
WEIGHT = f"pow(1 + significance, {WEIGHT_POWER})"
# What is left to an event that only mentions the year or date asked for.
OTHER_PERIOD = 0.02
# In a query of dates and types alone, being of one counts as a fairly rare word does.
FACET_SCORE = 5


class Hit(NamedTuple):
    id: int
    score: float


def rank_hits(store: Snapshot, reading: Reading, filters: Condition, query: Query) -> list[Hit]:
    """The direct hits. `filters` include the reading's facets."""
    if reading.needed is not None:
        return rank(store, reading.scored, reading.periods, filters, query)
    table, page = table_for(query), paging(query.limit, query.offset)
    parts = [_word_scores(store, as_fts(reading.scored), reading.periods, "search", query.stories)]
    for facet in reading.facets:
        test = condition(store.db, replace(facet.filter, stories=query.stories))
        rows = f"SELECT id, {FACET_SCORE} * {WEIGHT} FROM {table} WHERE {test.text}"
        parts.append(Sql(rows, test.values))
    return _summed(store, parts, table, filters.test, _order(query), page)


def rank(
    store: Snapshot, words: Words, periods: list[Query], filters: Condition, query: Query
) -> list[Hit]:
    """Where a large store has very many hits, those among its leading events come first."""
    expression, limit, offset = as_fts(words), query.limit, query.offset
    order = _order(query)
    ranked = partial(
        _ranked_stories if query.stories else _ranked, store, expression, periods, filters, order
    )
    if query.sort not in (RELEVANCE, "significance") or not _is_common(store, expression):
        return ranked("search", limit, offset)
    leading = ranked("leading", None if limit is None else offset + limit, 0)
    hits = leading[offset:]
    if len(hits) == limit:
        return hits
    left = None if limit is None else limit - len(hits)
    return hits + ranked("search", left, max(offset - len(leading), 0), leading=False)


def _order(query: Query) -> str:
    return "score DESC" if query.sort == RELEVANCE else ordering(query)


def _is_common(store: Snapshot, expression: str) -> bool:
    query = f"{MATCHES} LIMIT 1 OFFSET {FEW_EVENTS // 2}"
    return is_large(store.db) and bool(store.db.execute(query, [expression]).fetchone())


def _ranked(
    store: Snapshot,
    expression: str,
    periods: list[Query],
    filters: Condition,
    order: str,
    table: str,
    limit: int | None,
    offset: int,
    leading: bool = True,
) -> list[Hit]:
    page = paging(limit, offset)
    score = _score(table, periods)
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
    periods: list[Query],
    filters: Condition,
    order: str,
    table: str,
    limit: int | None,
    offset: int,
    leading: bool = True,
) -> list[Hit]:
    test, story = filters.test, event_column(store.db, "story")
    if not leading:
        listed = f"SELECT {story} FROM events WHERE id IN ({LEADING_MATCHES})"
        rest = f"{test.text} AND id NOT IN ({listed} UNION ALL {STORY_MATCHES})"
        test = Sql(rest, [*test.values, expression, expression])
    parts = [_word_scores(store, expression, periods, table, stories=True)]
    return _summed(store, parts, "all_stories", test, order, paging(limit, offset))


def _word_scores(
    store: Snapshot, expression: str, periods: list[Query], table: str, stories: bool
) -> Sql:
    """Ids and scores. A story has the scores of its events, and that of its own words."""
    of_events = (
        f"SELECT {event_column(store.db, 'story') if stories else 'id'}, {_score(table, periods)} "
        f"FROM {table} CROSS JOIN events ON id = {table}.rowid WHERE {table} MATCH ?"
    )
    own = (
        f"SELECT id, {_score('story_search', periods)} FROM story_search "
        "CROSS JOIN stories ON id = story_search.rowid WHERE story_search MATCH ?"
    )
    if stories:
        return Sql(f"{of_events} UNION ALL {own}", [expression, expression])
    return Sql(of_events, [expression])


def _summed(
    store: Snapshot, parts: list[Sql], table: str, test: Sql, order: str, page: Sql
) -> list[Hit]:
    """Each of the `parts` selects ids, and what they add to a score."""
    rows = store.db.execute(
        f"WITH hits (hit, part) AS MATERIALIZED ({' UNION ALL '.join(p.text for p in parts)}) "
        "SELECT id, score FROM (SELECT hit, sum(part) AS score FROM hits GROUP BY hit) "
        f"CROSS JOIN {table} ON id = hit WHERE {test.text} ORDER BY {order}, id {page.text}",
        [value for part in (*parts, test, page) for value in part.values],
    )
    return [Hit(*row) for row in rows]


def _score(table: str, periods: list[Query]) -> str:
    score = f"-bm25({table}) * {WEIGHT}"
    during = " OR ".join(f"start < {one.until} AND end >= {one.since}" for one in periods)
    return f"{score} * iif({during}, 1, {OTHER_PERIOD})" if periods else score
