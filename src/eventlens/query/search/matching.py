"""Which events or stories a query finds, as SQL that any statement on their table can use."""

import json
from dataclasses import dataclass, field, replace

from eventlens.query.listing import Condition, Sql, condition
from eventlens.query.query import Query
from eventlens.query.search.expansion import Pair, find_pairs
from eventlens.query.search.index import Words
from eventlens.query.search.nearness import find_near, find_pictured
from eventlens.query.search.parsing import name_years, split_words, words_for
from eventlens.query.search.ranking import Hit, rank
from eventlens.query.search.sqlite_index import MATCHES, STORY_MATCHES, SqliteIndex, as_fts
from eventlens.store.migrate import event_column
from eventlens.store.snapshot import Snapshot

# Enough for a first page, which then needs no second ranking.
LEADING_HITS, SOURCE_HITS = 100, 10


@dataclass(frozen=True)
class Matching:
    query: Query
    direct: Words | None
    """None for a query without text, which any event meets."""
    hits: Sql
    """Selects the ids of the direct hits, before most filters."""
    years: list[int]
    filters: Condition
    leading: list[Hit]
    """The best direct hits."""
    pairs: list[Pair]
    near: list[Hit] = field(default_factory=list)
    """Those that are found by their pictures or by meaning alone, the nearest of each first."""
    pictured: frozenset[int] = frozenset()
    """The ids of the former."""

    @property
    def expansion(self) -> list[list[str]]:
        """The pairs of tags and entities that were added, as people wrote them."""
        return [list(pair.shown) for pair in self.pairs]

    def where(self, *, related: bool = True) -> Sql:
        """A condition for the direct hits and, with `related`, the added ones."""
        if self.direct is None:
            return Sql(self.filters.text, self.filters.values)
        ids = [*(id for pair in self.pairs for id in pair.added), *(hit.id for hit in self.near)]
        added = json.dumps(ids if related else [])
        test = self.filters.test
        return Sql(
            f"id IN ({self.hits.text} UNION ALL SELECT value FROM json_each(?)) AND {test.text}",
            [*self.hits.values, added, *test.values],
        )


def match(store: Snapshot, query: Query) -> Matching:
    found = _by_words(store, query)
    if not (query.text and query.expand):
        return found
    test, by_words = found.filters.test, found.where()
    others = Sql(f"{test.text} AND NOT ({by_words.text})", [*test.values, *by_words.values])
    pictured = find_pictured(store, query, others)
    ids = frozenset(hit.id for hit in pictured)
    meant = [hit for hit in find_near(store, query, others) if hit.id not in ids]
    return replace(found, near=pictured + meant, pictured=ids)


def _by_words(store: Snapshot, query: Query) -> Matching:
    test = condition(store.db, query)
    if not query.text:
        return Matching(query, None, Sql(""), [], test, [], [])
    index, tokens = SqliteIndex(store), split_words(query.text)
    direct, years = words_for(tokens, index), name_years(tokens)
    leading = rank(store, direct, years, test, Query(stories=query.stories, limit=LEADING_HITS))
    if query.stories:
        hits, pairs = _for_stories(store, query, as_fts(direct))
    else:
        hits = Sql(f"{MATCHES} AND +rowid {test.among.text}", [as_fts(direct), *test.among.values])
        pairs = find_pairs(index, direct, leading[:SOURCE_HITS]) if query.expand else []
    return Matching(query, direct, hits, years, test, leading, pairs)


def _for_stories(store: Snapshot, query: Query, words: str) -> tuple[Sql, list[Pair]]:
    """A story is a hit by its own words or any of its events', and related if an event is."""
    stories = f"SELECT {event_column(store.db, 'story')} FROM events WHERE id IN"
    hits = Sql(f"{stories} ({MATCHES}) UNION ALL {STORY_MATCHES}", [words, words])
    related = f"{stories} (SELECT value FROM json_each(?)) EXCEPT SELECT * FROM ({hits.text})"
    pairs = []
    for pair in _by_words(store, replace(query, stories=False)).pairs if query.expand else []:
        rows = store.db.execute(related, [json.dumps(list(pair.added)), *hits.values])
        if added := frozenset(story for (story,) in rows):
            pairs.append(pair._replace(added=added))
    return hits, pairs
