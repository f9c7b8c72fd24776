"""How common words are in some forty languages, from wordfreq's lists.

Frequencies are on the Zipf scale: 3 is once in a million words, and 6 once in a thousand.
"""

from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np
import polars as pl

from eventlens.base.cache import cached_table
from eventlens.base.text.fingerprints import fingerprint
from eventlens.base.text.tokens import squash

# Names the cached tables. It changes with wordfreq's lists, and with what is taken from them.
EDITION = "wordfreq-3.1-3"
# Rarer entries are mostly slips, and words that were run together.
RAREST = 2.0
# A word that is at least this common tells the language in which it is commonest.
MARKER = 4.3
# A word counts as so much rarer when it is not of the main language.
FOREIGN = 0.5
# Of "héritage" and "heritage", the first must be so much commoner to be the word's spelling.
ACCENTED = 0.7


class Dictionary(NamedTuple):
    """The words of a few languages, in the order of the fingerprints of their squashed forms."""

    prints: np.ndarray
    zipf: np.ndarray
    words: pl.Series
    """As they are usually written, in lower case."""
    language: np.ndarray
    """The one in which each is commonest, counted from 1."""

    def look_up(self, prints: np.ndarray) -> np.ndarray:
        """The frequency of each word, or 0 for one that these languages lack."""
        return self._take(self.zipf, prints)

    def language_of(self, prints: np.ndarray) -> np.ndarray:
        return self._take(self.language, prints)

    def _take(self, values: np.ndarray, prints: np.ndarray) -> np.ndarray:
        at, order = np.empty(len(prints), np.int64), np.argsort(prints)  # In order is far quicker.
        at[order] = np.searchsorted(self.prints, prints[order]).clip(max=len(self.prints) - 1)
        return values[at] * (self.prints[at] == prints)


@lru_cache(4)
def load_dictionary(languages: tuple[str, ...]) -> Dictionary:
    """The main language comes first."""
    table = cached_table(f"{EDITION}-{'-'.join(languages)}", partial(_join_lists, languages))
    prints, zipf, language = (table[name].to_numpy() for name in ("print", "zipf", "language"))
    return Dictionary(prints, zipf, table["word"], language)


@cache
def load_markers() -> pl.DataFrame:
    """The `print` of each common word, and the code of the `language` that it tells."""
    return cached_table(f"{EDITION}-markers", _list_markers)


def _join_lists(languages: tuple[str, ...]) -> pl.DataFrame:
    lists = [
        _read_list(language, "best", RAREST).with_columns(
            pl.col("zipf") - FOREIGN * (rank > 0), language=pl.lit(rank + 1, pl.Int8)
        )
        for rank, language in enumerate(languages)
    ]
    return _commonest(pl.concat(lists))


def _list_markers() -> pl.DataFrame:
    from wordfreq import available_languages

    lists = [_read_list(code, "small", MARKER) for code in sorted(available_languages("small"))]
    return _commonest(pl.concat(lists)).select("print", "language")


def _commonest(words: pl.DataFrame) -> pl.DataFrame:
    has_accent = pl.col("word").str.contains(r"[\p{Latin}--\p{ASCII}]")
    ordered = words.sort("print", ACCENTED * has_accent - pl.col("zipf"), maintain_order=True)
    return ordered.unique("print", keep="first", maintain_order=True).rechunk()


def _read_list(language: str, size: str, rarest: float) -> pl.DataFrame:
    from wordfreq import available_languages, read_cBpack

    # The words at position n are n hundredths below 9 on the scale.
    bands = read_cBpack(available_languages(size)[language])[: round(100 * (9 - rarest)) + 1]
    words = pl.DataFrame(
        {
            "word": [word for band in bands for word in band],
            "zipf": np.repeat(9 - np.arange(len(bands)) / 100, [len(band) for band in bands]),
        },
        schema_overrides={"zipf": pl.Float32},
    ).filter(pl.col("word").str.contains(r"^\p{L}[\p{L}\p{M}']*$"))
    prints = fingerprint(words.select(squash(pl.col("word"))).to_series()).value
    return words.with_columns(print=prints, language=pl.lit(language))
