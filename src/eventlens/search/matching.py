"""Which events a query finds, as SQL that any statement on `events` can use."""

from dataclasses import dataclass
from typing import Unpack

from eventlens.listing import Filters, Sql, condition
from eventlens.search.expansion import Pair, find_pairs
from eventlens.search.index import MATCHES, Index, any_of
from eventlens.search.query import express, read_query
from eventlens.search.ranking import Hit, rank
from eventlens.store.snapshot import Snapshot

LEADING_HITS = 10


@dataclass(frozen=True)
class Matching:
    direct: str | None
    """An expression for the index, or None for a blank query, which any event meets."""
    filters: Sql
    leading: list[Hit]
    pairs: list[Pair]

    @property
    def expansion(self) -> list[list[str]]:
        """The pairs of tags and entities that were added, as people wrote them."""
        return [list(pair.shown) for pair in self.pairs]

    def where(self, *, related: bool = True) -> Sql:
        """A condition on `events` for the direct hits and, with `related`, the added ones."""
        if self.direct is None:
            return self.filters
        added = [pair.expression for pair in self.pairs if related]
        expression = any_of([self.direct, *added])
        return Sql(f"id IN ({MATCHES}) AND {self.filters.text}", [expression, *self.filters.values])


def match(
    store: Snapshot, query: str | None, *, expand: bool = True, **filters: Unpack[Filters]
) -> Matching:
    if not query or query.isspace():
        return Matching(None, condition(**filters), [], [])
    index, tokens, test = Index(store), read_query(query), condition(**filters)
    direct = express(tokens, index)
    leading = rank(store, direct, test, limit=LEADING_HITS) if expand else []
    return Matching(direct, test, leading, find_pairs(store, index, tokens, direct, leading))
