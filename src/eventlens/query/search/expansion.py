"""The paper's query expansion: pairs of the tags and entities that the best hits share."""

from collections import Counter
from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

import polars as pl

from eventlens.base.text.lexicon import PLAIN, kind_of
from eventlens.base.text.tokens import fold, squash
from eventlens.query.search.index import Index, Term, Words, all_of, any_of, rarity
from eventlens.query.search.ranking import Hit

MOST_PAIRS, TERMS_TRIED = 10, 16
# A hit is a source of terms if it scores this share of the best. A pair needs this share of them.
SOURCE_SCORE, SOURCES_AGREEING = 0.2, 0.25
# Direct hits must make up this share of the events with a pair, and this of those with one of its
# terms. Otherwise it is about something else: two landmarks alone make no festival.
PAIR_ON_TOPIC, TERM_ON_TOPIC = 0.5, 0.25
# So few other events say nothing against either.
FEW = 3
# A term of more events than this is no mark of any.
COMMONEST_TERM = 2000


class Pair(NamedTuple):
    shown: tuple[str, str]
    words: Words
    added: frozenset[int]


class _Candidate(NamedTuple):
    key: str
    shown: str
    words: Words
    sources: set[int]
    events: set[int]


def find_pairs(index: Index, direct: Words, leading: list[Hit]) -> list[Pair]:
    """The pairs that add events, by how many of the best hits hold both times their rarity."""
    sources = [hit.id for hit in leading if hit.score >= SOURCE_SCORE * leading[0].score]
    quorum = max(min(2, len(sources)), SOURCES_AGREEING * len(sources))
    terms = _shared_terms(index, sources, quorum) if sources else []
    if len(terms) < 2:
        return []
    either = any_of(term.words for term in terms)
    hits = index.ids(all_of([direct, either]))

    def on_topic(events: set[int], share: float) -> bool:
        return len(events - hits) <= max(FEW, (1 - share) * len(events))

    telling = {term.key for term in terms if on_topic(term.events, TERM_ON_TOPIC)}
    weighed = []
    for a, b in combinations(terms, 2):
        shared, both = len(a.sources & b.sources), a.events & b.events
        # A word and its plural are one term, and no pair.
        alike = a.key[:5] in b.key or b.key[:5] in a.key
        if shared >= quorum and not alike and both - hits and on_topic(both, PAIR_ON_TOPIC):
            weight = shared * (rarity(index, len(a.events)) + rarity(index, len(b.events)))
            weighed += [(weight, a, b, both - hits)] if telling & {a.key, b.key} else []
    if not weighed:
        return []
    # A large event mentions nearly anything. It is related only if the telling term marks it.
    marks = set(_marks(index, set().union(*(added for *_, added in weighed)))["id", "key"].rows())
    pairs = []
    for _, a, b, added in sorted(weighed, key=lambda pair: -pair[0]):
        keys = telling & {a.key, b.key}
        if marked := frozenset(id for id in added if any((id, key) in marks for key in keys)):
            pairs.append(Pair((a.shown, b.shown), all_of([a.words, b.words]), marked))
    return pairs[:MOST_PAIRS]


def _marks(index: Index, events: Iterable[int]) -> pl.DataFrame:
    """The top tags and entities of these events, as `shown` and squashed to a `key`."""
    rows = index.marks(events)
    marks = [(id, place, mark.strip()) for id, place, listed in rows for mark in listed.split(",")]
    table = pl.DataFrame(marks, {"id": int, "place": str, "shown": str}, orient="row")
    return table.with_columns(key=squash(pl.col("shown")))


def _shared_terms(index: Index, sources: list[int], quorum: float) -> list[_Candidate]:
    """The marks that most of these events have, less their towns and vague words."""
    marks, key = _marks(index, sources), pl.col("key")
    uses = (
        marks.filter(kind_of(key) == PLAIN, key.str.len_bytes() > 2)
        .filter(key.ne_missing(squash(pl.col("place"))))
        .select("key", "id", "shown", spaced=fold(pl.col("shown")).str.replace_all(r"[\W_]+", " "))
        .rows()
    )
    terms = []
    for name, _ in Counter(use[0] for use in uses).most_common(TERMS_TRIED):
        own = [use for use in uses if use[0] == name]
        if len(holders := {use[1] for use in own}) < quorum:
            continue
        *_, shown, spaced = max(own, key=lambda use: use[3].count(" "))
        words = any_of([Term(name), Term(spaced)])
        found = index.ids(words, COMMONEST_TERM)
        if len(found) < COMMONEST_TERM:
            terms.append(_Candidate(name, shown, words, holders, found))
    return terms
