"""Which events or stories a query finds, as SQL that any statement on their table can use."""

import json
from dataclasses import dataclass, field, replace

from eventlens.query.listing import Condition, Sql, condition, table_for
from eventlens.query.query import Query
from eventlens.query.search.expansion import Pair, find_pairs
from eventlens.query.search.index import Words
from eventlens.query.search.nearness import find_near, find_pictured
from eventlens.query.search.parsing import Reading, read_query
from eventlens.query.search.ranking import Hit, rank, rank_hits
from eventlens.query.search.sqlite_index import MATCHES, STORY_MATCHES, SqliteIndex, as_fts
from eventlens.store.migrate import event_column
from eventlens.store.snapshot import Snapshot

# Enough for a first page, which then needs no second ranking.
LEADING_HITS, SOURCE_HITS = 100, 10


@dataclass(frozen=True)
class Matching:
    query: Query
    reading: Reading | None
    """None for a query without text, which any event meets."""
    hits: Sql
    """Selects the ids of the direct hits, before most filters."""
    filters: Condition
    """What a direct hit meets: the query's filters, and the dates and types in its text."""
    wider: Condition
    """What an added one meets: the same, of whatever type the text names."""
    leading: list[Hit]
    """The best direct hits."""
    pairs: list[Pair]
    near: list[Hit] = field(default_factory=list)
    """Those that are found by their pictures or by meaning alone, the nearest of each first."""
    pictured: frozenset[int] = frozenset()
    """The ids of the former."""

    @property
    def direct(self) -> Words | None:
        """The words that every direct hit has."""
        return self.reading.needed if self.reading else None

    @property
    def expansion(self) -> list[list[str]]:
        """The pairs of tags and entities that were added, as people wrote them."""
        return [list(pair.shown) for pair in self.pairs]

    def where(self, *, related: bool = True) -> Sql:
        """A condition for the direct hits and, with `related`, the added ones."""
        if self.reading is None:
            return Sql(self.filters.text, self.filters.values)
        ids = [*(id for pair in self.pairs for id in pair.added), *(hit.id for hit in self.near)]
        added = json.dumps(ids if related else [])
        test = self.wider.test
        return Sql(
            f"id IN ({self.hits.text} UNION ALL SELECT value FROM json_each(?)) AND {test.text}",
            [*self.hits.values, added, *test.values],
        )


def match(store: Snapshot, query: Query) -> Matching:
    found = _by_words(store, query)
    if query.text and query.worth_listing and not found.leading:
        small = _by_words(store, replace(query, worth_listing=False))
        found = small if small.leading else found
    if not (query.text and query.expand):
        return found
    test, by_words = found.wider.test, found.where()
    others = Sql(f"{test.text} AND NOT ({by_words.text})", [*test.values, *by_words.values])
    pictured = find_pictured(store, query, others)
    ids = frozenset(hit.id for hit in pictured)
    meant = [hit for hit in find_near(store, query, others) if hit.id not in ids]
    return replace(found, near=pictured + meant, pictured=ids)


def _by_words(store: Snapshot, query: Query) -> Matching:
    test = wider = condition(store.db, query)
    if not query.text:
        return Matching(query, None, Sql(""), test, test, [], [])
    reading = read_query(query.text, SqliteIndex(store))
    for facet in reading.facets:
        passing = condition(store.db, replace(facet.filter, stories=query.stories)).test
        saying = _saying(store, query, facet.words)
        either = Sql(
            f"({passing.text} OR +id IN ({saying.text}))", [*passing.values, *saying.values]
        )
        test = test.and_also(either)
        wider = wider if facet.filter.since is None else wider.and_also(either)
    leading = rank_hits(store, reading, test, Query(stories=query.stories, limit=LEADING_HITS))
    hits = _direct_hits(store, query, reading, test)
    pairs = _pairs(store, query, reading, hits, leading) if query.expand else []
    return Matching(query, reading, hits, test, wider, leading, pairs)


def _saying(store: Snapshot, query: Query, words: Words) -> Sql:
    """Selects the ids that have the words. A story has its own, and those of any of its events."""
    if not query.stories:
        return Sql(MATCHES, [as_fts(words)])
    stories = f"SELECT {event_column(store.db, 'story')} FROM events WHERE id IN ({MATCHES})"
    return Sql(f"{stories} UNION ALL {STORY_MATCHES}", [as_fts(words)] * 2)


def _direct_hits(store: Snapshot, query: Query, reading: Reading, test: Condition) -> Sql:
    passing = f"SELECT id FROM {table_for(query)} WHERE"
    if reading.needed is None:
        return Sql(f"{passing} {test.text}", test.values)
    hits = _saying(store, query, reading.needed)
    if not query.stories:
        hits = Sql(f"{hits.text} AND +rowid {test.among.text}", [*hits.values, *test.among.values])
    if not reading.facets:
        return hits
    return Sql(
        f"{passing} id IN ({hits.text}) AND {test.test.text}", [*hits.values, *test.test.values]
    )


def _pairs(
    store: Snapshot, query: Query, reading: Reading, hits: Sql, leading: list[Hit]
) -> list[Pair]:
    """Those of the events that have the very words. A story is related if an event is."""
    index = SqliteIndex(store)
    if not (query.stories or reading.facets):
        return find_pairs(index, reading.literal, leading[:SOURCE_HITS])
    test = condition(store.db, replace(query, stories=False))
    sources = rank(store, reading.literal, reading.periods, test, Query(limit=SOURCE_HITS))
    related = (
        f"SELECT {event_column(store.db, 'story') if query.stories else 'id'} FROM events "
        f"WHERE id IN (SELECT value FROM json_each(?)) EXCEPT SELECT * FROM ({hits.text})"
    )
    pairs = []
    for pair in find_pairs(index, reading.literal, sources):
        rows = store.db.execute(related, [json.dumps(list(pair.added)), *hits.values])
        if added := frozenset(id for (id,) in rows):
            pairs.append(pair._replace(added=added))
    return pairs
