"""The words by which a search finds each event."""

import numpy as np
import polars as pl

from eventlens.describe.keywords import LAST_RESORT, Keywords
from eventlens.describe.ranks import find_best, gather, join_groups
from eventlens.text.distinct import number_distinct
from eventlens.text.lexicon import JOINER, JUNK
from eventlens.text.tokens import tokenize
from eventlens.text.words import Words

TOP_WORDS = 32


def list_keywords(words: Words, found: Keywords) -> pl.Series:
    """Each event's best keywords, joined by spaces."""
    searched = ((found.kind != JUNK) & (found.kind != JOINER))[found.terms]
    top = find_best(found.starts, (found.score + LAST_RESORT) * searched, found.terms, TOP_WORDS)
    return join_groups(words.vocabulary[found.terms[top.entries]], top.starts)


def list_tokens(texts: pl.Series) -> pl.Series:
    """Each text's tokens, joined by spaces."""
    number, distinct = number_distinct(texts)
    tokens = tokenize(distinct)
    starts = np.searchsorted(tokens["row"].to_numpy(), np.arange(len(distinct) + 1))
    return gather(join_groups(tokens["token"], starts), number)
