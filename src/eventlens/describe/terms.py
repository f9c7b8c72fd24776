"""The words by which a search finds each event."""

import numpy as np
import polars as pl

from eventlens.describe.keywords import LAST_RESORT, Keywords
from eventlens.describe.lexicon import JOINER, JUNK
from eventlens.describe.ranks import find_best, to_lists
from eventlens.text.tokens import tokenize
from eventlens.text.words import Words, number_distinct

TOP_WORDS = 32


def list_terms(words: Words, found: Keywords, *texts: pl.Series) -> pl.Series:
    """Each event's tokens of `texts` and its best keywords, joined by spaces."""
    searched = ((found.kind != JUNK) & (found.kind != JOINER))[found.terms]
    top = find_best(found.starts, (found.score + LAST_RESORT) * searched, found.terms, TOP_WORDS)
    keywords = to_lists(words.vocabulary[found.terms[top.entries]], top.starts)
    parts = [*map(_spell_tokens, texts), keywords.list.join(" ")]
    joined = pl.concat_str(
        [part.replace("", None) for part in parts], separator=" ", ignore_nulls=True
    )
    return pl.select(joined).to_series()


def _spell_tokens(texts: pl.Series) -> pl.Series:
    number, distinct = number_distinct(texts)
    tokens = tokenize(distinct)
    # One list more than there are texts: the last, which is empty, is that of null.
    starts = np.searchsorted(tokens["row"].to_numpy(), np.arange(len(distinct) + 2))
    return to_lists(tokens["token"], starts).list.join(" ").gather(number)
