"""The collection's languages, and what they say of its words."""

import numpy as np
import polars as pl

from eventlens.base.choices import CLASSES, NON_EVENT
from eventlens.base.text.fingerprints import fingerprint
from eventlens.base.text.frequencies import Dictionary, load_dictionary, load_markers
from eventlens.base.text.lexicon import JOINER, PLAIN, WEAK
from eventlens.describe.background import Tally
from eventlens.describe.keywords import VOTE, Keywords
from eventlens.event_types.words import built_in_lexicon

# A language counts when it has this share of the main one's words. English always does, as tags
# are written in it everywhere.
MOST_LANGUAGES, LEAST_SHARE, EVERYWHERE = 3, 0.15, "en"
# From these frequencies on, a word counts for less, cannot carry a name, and only joins others.
USUAL, COMMON, JOINS = 5.2, 5.8, 6.5
# What a word is worth more when it surely names a kind of occasion, as "wedding" does. Words of
# so many letters count at the end of a longer one too.
OCCASION, LONG_OCCASION = 1.2, 5


def choose_dictionary(found: Keywords, tally: Tally) -> Dictionary:
    """Of the languages in which the events' words are commonest."""
    used = pl.DataFrame(
        {"print": found.prints, "uses": np.bincount(found.terms, minlength=len(found.prints))}
    )
    uses = load_markers().join(used, "print", "left").group_by("language").agg(pl.sum("uses"))
    codes, own = uses.sort("language")
    counts = tally.count(
        "language words", own.to_numpy(), fingerprint(codes).value.take, own.to_numpy() > 0
    )
    top = np.argsort(-counts, kind="stable")[:MOST_LANGUAGES]
    chosen = codes[top[counts[top] > LEAST_SHARE * counts.max()]]
    return load_dictionary(tuple(dict.fromkeys([*chosen, EVERYWHERE])))


def with_frequencies(kind: np.ndarray, zipf: np.ndarray) -> np.ndarray:
    """The lexicon's kinds of words, with the commonest of the plain ones marked down."""
    marked = np.select([zipf >= JOINS, zipf >= COMMON], [JOINER, WEAK], PLAIN)
    return np.where(kind == PLAIN, marked, kind).astype(np.int8)


def for_naming(found: Keywords, vocabulary: pl.Series, dictionary: Dictionary) -> Keywords:
    """The keywords, scored by how well each says what its event was."""
    zipf = dictionary.look_up(found.prints)
    worth = np.interp(zipf, [USUAL, JOINS], [1, 0]) ** 2 * (1 + OCCASION * _occasions(vocabulary))
    # One person's event is named by what is on all of their photos, not by the oddest of them.
    cover = (found.votes / np.float32(VOTE)).clip(max=1)
    score = found.score * worth.astype(np.float32)[found.terms] * cover.astype(np.float32)
    return found._replace(score=score, kind=with_frequencies(found.kind, zipf))


def _occasions(vocabulary: pl.Series) -> np.ndarray:
    """From 0 to 1, how surely each word names a kind of occasion."""
    tokens, weights, _ = built_in_lexicon()
    sure = np.delete(weights, CLASSES.index(NON_EVENT), axis=1).max(axis=1)
    # The other classes' hints are things seen at an occasion, such as a guitar.
    sure = np.where(weights[:, CLASSES.index("other")] > 0, sure**0.3, sure == 1)
    long = tokens.filter((sure > 0) & (tokens.str.len_chars() >= LONG_OCCASION).to_numpy())
    endings = (vocabulary + " ").str.extract_many((long + " ").to_list()).list.first()
    word = endings.str.strip_suffix(" ").fill_null(vocabulary)
    return word.replace_strict(tokens, pl.Series(sure), default=0.0).to_numpy()
