"""Which events a query finds, as SQL that any statement on `events` can use."""

import json
from dataclasses import dataclass

from eventlens.query.listing import Condition, Sql, condition
from eventlens.query.query import Query
from eventlens.query.search.expansion import Pair, find_pairs
from eventlens.query.search.index import Words
from eventlens.query.search.parsing import name_years, split_words, words_for
from eventlens.query.search.ranking import Hit, rank
from eventlens.query.search.sqlite_index import MATCHES, SqliteIndex, as_fts
from eventlens.store.snapshot import Snapshot

# Enough for a first page, which then needs no second ranking.
LEADING_HITS, SOURCE_HITS = 100, 10


@dataclass(frozen=True)
class Matching:
    query: Query
    direct: Words | None
    """None for a query without text, which any event meets."""
    years: list[int]
    filters: Condition
    leading: list[Hit]
    """The best direct hits."""
    pairs: list[Pair]

    @property
    def expansion(self) -> list[list[str]]:
        """The pairs of tags and entities that were added, as people wrote them."""
        return [list(pair.shown) for pair in self.pairs]

    def where(self, *, related: bool = True) -> Sql:
        """A condition on `events` for the direct hits and, with `related`, the added ones."""
        if self.direct is None:
            return Sql(self.filters.text, self.filters.values)
        added = json.dumps([id for pair in self.pairs if related for id in pair.added])
        among, test = self.filters.among, self.filters.test
        return Sql(
            f"id IN ({MATCHES} AND +rowid {among.text} UNION ALL SELECT value FROM json_each(?)) "
            f"AND {test.text}",
            [as_fts(self.direct), *among.values, added, *test.values],
        )


def match(store: Snapshot, query: Query) -> Matching:
    test = condition(store.db, query)
    if not query.text:
        return Matching(query, None, [], test, [], [])
    index, tokens = SqliteIndex(store), split_words(query.text)
    direct, years = words_for(tokens, index), name_years(tokens)
    leading = rank(store, direct, years, test, Query(limit=LEADING_HITS))
    pairs = find_pairs(index, direct, leading[:SOURCE_HITS]) if query.expand else []
    return Matching(query, direct, years, test, leading, pairs)
