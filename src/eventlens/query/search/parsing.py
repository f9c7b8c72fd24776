"""From what a user types to the `Words` to look for. No character is an operator."""

import re
from dataclasses import dataclass
from functools import cache
from itertools import combinations, islice
from typing import NamedTuple

import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.text.lexicon import JOINING
from eventlens.base.text.tokens import UNSEARCHED, is_unspaced, strip_markup, tokenize
from eventlens.query.query import Query
from eventlens.query.search.index import Index, Term, Words, all_of, any_of, rarity
from eventlens.query.search.phrases import YEAR, find_phrases, whole_year

LONGEST_QUERY = 500
# A squashed tag is looked for among runs of up to this many words.
LONGEST_RUN = 6
# Shorter words are not split, and no word into shorter parts: those fit by chance.
SHORTEST_COMPOUND, SHORTEST_PART, LONGEST_PART = 7, 3, 20
MOST_FACETS = 6
JOINERS = frozenset(JOINING)
# The endings of a singular and of its plural, and what they follow. Paris and news are no plurals.
_ENDINGS = [
    ("", "s", "(?<![siu])(?<!^new)"),
    ("", "es", "(?:(?<=[sxzo])|(?<=[cs]h))"),
    ("y", "ies", ""),
    ("au", "aux", ""),
]


class Facet(NamedTuple):
    """A date or a type in a query. An event passes its filter, or else has its words."""

    words: Words
    filter: Query


@dataclass(frozen=True)
class Reading:
    literal: Words
    """The query, taken as words alone."""
    needed: Words | None
    """What a hit must hold, whatever its date and type."""
    facets: list[Facet]
    periods: list[Query]
    """The dates asked for, or else the years."""

    @property
    def scored(self) -> Words:
        """The words that add to a score. Where some are `needed`, it matches as those do."""
        if self.needed is None:
            return any_of(facet.words for facet in self.facets)
        return any_of([self.needed, self.literal])


def split_words(text: str) -> list[str]:
    if len(text) > LONGEST_QUERY:
        raise InputError(f"a query has at most {LONGEST_QUERY} characters, and this {len(text):,}")
    # A terminal hands over bytes that are no text as lone surrogates.
    typed = pl.lit(text.encode(errors="replace").decode())
    # The index leaves out links, which a pasted post has.
    return tokenize(pl.select(strip_markup(typed)).to_series())["token"].to_list()


def read_query(text: str, index: Index) -> Reading:
    tokens = split_words(text)
    clauses = _clauses(tokens, index)
    literal = all_of(clauses.values()) if clauses else Term("")
    types = [(name, split_words(name[:LONGEST_QUERY])) for name in index.types()]
    facets = []
    for places, filter in islice(find_phrases(tokens, types), MOST_FACETS):
        if words := [clauses.pop(at) for at in places if at in clauses]:
            facets.append(Facet(all_of(words), filter))
    needed = literal if not facets else all_of(clauses.values()) if clauses else None
    # A year may end a squashed tag.
    years = {int(year[1]) for token in tokens if (year := re.fullmatch(rf"\D*({YEAR})", token))}
    dates = [facet.filter for facet in facets if facet.filter.since is not None]
    return Reading(literal, needed, facets, dates or [*map(whole_year, sorted(years))])


def _clauses(tokens: list[str], index: Index) -> dict[int, Words]:
    """For each word that must be there: itself, its plural, a squashed run, or its parts."""
    spans = combinations(range(len(tokens) + 1), 2)
    runs = {(a, b): "".join(tokens[a:b]) for a, b in spans if 1 < b - a <= LONGEST_RUN}
    forms = {token: _other_forms(token) for token in tokens}
    numbers = {token for token in tokens if re.search(UNSEARCHED, token)}
    held = index.holding(numbers.union(runs.values(), *forms.values()))
    runs = {span: run for span, run in runs.items() if run in held}
    # A quote may have a number that the index leaves out.
    idle = JOINERS | (numbers - held)
    needed = [at for at, token in enumerate(tokens) if token not in idle] or range(len(tokens))
    splits = {token: _split(token, index) for token in {tokens[at] for at in needed}}
    clauses: dict[int, Words] = {}
    for at in needed:
        token = tokens[at]
        ways: list[Words] = [Term(token, prefix=_is_lone_sign(token))]
        if others := [Term(form) for form in forms[token] if form in held]:
            ways.append(any_of([Term(token), *others]))  # So the word as typed scores twice.
        ways += [Term(run) for (first, last), run in runs.items() if first <= at < last]
        if parts := splits[token]:
            ways.append(all_of(map(Term, parts)))
        clauses[at] = any_of(ways)
    return clauses


def _other_forms(token: str) -> list[str]:
    """What may be its plural, or its singular."""
    forms = [
        stem[1] + wanted
        for one, many, before in _ENDINGS
        for given, wanted in ((one, many), (many, one))
        if (stem := re.fullmatch(f"([a-z]{{3,}}){before}{given}", token))
    ]
    return [form for form in forms if form not in JOINERS]


def _is_lone_sign(token: str) -> bool:
    """Of scripts without spaces, the index holds pairs, and each pair's second by itself."""
    return len(token) == 1 and bool(pl.select(is_unspaced(pl.lit(token))).item())


def _split(token: str, index: Index) -> list[str]:
    """The likeliest words of a squashed tag, less its joiners. None if it is best left whole."""
    if len(token) < SHORTEST_COMPOUND or token.isdigit():
        return []

    @cache
    def likeliest(start: int) -> tuple[float, list[str]] | None:
        if start == len(token):
            return 0, []
        ways = []
        for end in range(start + 1, min(start + LONGEST_PART, len(token) - (start == 0)) + 1):
            part = token[start:end]
            if part in JOINERS:
                if end < len(token) and (start or len(part) > 1) and (rest := likeliest(end)):
                    ways.append((rest[0] + 6 / len(part), rest[1]))
            elif len(part) >= SHORTEST_PART and index.holds(part) and (rest := likeliest(end)):
                ways.append((rest[0] + rarity(index, index.count(Term(part))), [part, *rest[1]]))
        return min(ways, default=None)

    _, parts = likeliest(0) or (0, [])
    # "Theater" is not "the ater".
    return parts if len(parts) > 1 else []
