"""From what a user types to the `Words` to look for. No character is an operator."""

import re
from functools import cache
from itertools import combinations

import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.text.lexicon import JOINING
from eventlens.base.text.tokens import is_unspaced, tokenize
from eventlens.query.search.index import Index, Term, Words, all_of, any_of, rarity

LONGEST_QUERY = 500
# A squashed tag is looked for among runs of up to this many words.
LONGEST_RUN = 6
# Shorter words are not split, and no word into shorter parts: those fit by chance.
SHORTEST_COMPOUND, SHORTEST_PART, LONGEST_PART = 7, 3, 20
_WITH_YEAR = r"\D*((?:18|19|20)[0-9]{2})"
JOINERS = frozenset(JOINING)


def split_words(text: str) -> list[str]:
    if len(text) > LONGEST_QUERY:
        raise InputError(f"a query has at most {LONGEST_QUERY} characters, and this {len(text):,}")
    # A terminal hands over bytes that are no text as lone surrogates.
    return tokenize(pl.Series([text.encode(errors="replace").decode()]))["token"].to_list()


def name_years(tokens: list[str]) -> list[int]:
    """The years among the words, and at the end of squashed ones."""
    return [int(year[1]) for token in tokens if (year := re.fullmatch(_WITH_YEAR, token))]


def words_for(tokens: list[str], index: Index) -> Words:
    """Every word must be there: by itself, in a squashed run of the query's words, or split."""
    spans = combinations(range(len(tokens) + 1), 2)
    runs = {(a, b): "".join(tokens[a:b]) for a, b in spans if 1 < b - a <= LONGEST_RUN}
    held = index.holding(runs.values())
    runs = {span: run for span, run in runs.items() if run in held}
    needed = [at for at, token in enumerate(tokens) if token not in JOINERS] or range(len(tokens))
    splits = {token: _split(token, index) for token in {tokens[at] for at in needed}}
    clauses = []
    for at in needed:
        token = tokens[at]
        ways: list[Words] = [Term(token, prefix=_is_lone_sign(token))]
        ways += [Term(run) for (first, last), run in runs.items() if first <= at < last]
        if parts := splits[token]:
            ways.append(all_of(map(Term, parts)))
        clauses.append(any_of(ways))
    return all_of(clauses) if clauses else Term("")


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
