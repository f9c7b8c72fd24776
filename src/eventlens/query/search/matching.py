"""Which events a query finds, as SQL that any statement on `events` can use."""

import json
from dataclasses import dataclass
from typing import Unpack

from eventlens.query.listing import Condition, Filters, Sql, condition
from eventlens.query.search.expansion import Pair, find_pairs
from eventlens.query.search.index import MATCHES, Index
from eventlens.query.search.query import express, name_years, read_query
from eventlens.query.search.ranking import Hit, rank
from eventlens.store.snapshot import Snapshot

# Enough for a first page, which then needs no second ranking.
LEADING_HITS, LENDING_HITS = 100, 10


@dataclass(frozen=True)
class Matching:
    direct: str | None
    """An expression for the index, or None for a blank query, which any event meets."""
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
            [self.direct, *among.values, added, *test.values],
        )


def match(
    store: Snapshot, query: str | None, *, expand: bool = True, **filters: Unpack[Filters]
) -> Matching:
    if not query or query.isspace():
        return Matching(None, [], condition(store.db, **filters), [], [])
    index, tokens, test = Index(store), read_query(query), condition(store.db, **filters)
    direct, years = express(tokens, index), name_years(tokens)
    leading = rank(store, direct, years, test, limit=LEADING_HITS)
    pairs = find_pairs(index, direct, leading[:LENDING_HITS]) if expand else []
    return Matching(direct, years, test, leading, pairs)
