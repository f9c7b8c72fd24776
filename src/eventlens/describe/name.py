"""What each event was, in its own words: a written phrase, or its best tags spelled out."""

import numpy as np
import polars as pl

from eventlens.describe.fingerprints import fingerprint
from eventlens.describe.keywords import Keywords
from eventlens.describe.lexicon import JUNK, PLAIN
from eventlens.describe.passages import find_passages
from eventlens.describe.phrases import MOST_LETTERS, find_phrases
from eventlens.describe.place import names_town
from eventlens.describe.ranks import find_best, to_lists
from eventlens.describe.spelling import capitalize, restore, spell_tags
from eventlens.describe.voices import Voices
from eventlens.text.words import FIELDS, Words

UNTITLED = "Untitled"
TOP_TAGS = 8
# A lone word gets the next tag beside it if that has this share of its score.
SECOND_TAG = 0.6


def name_events(
    items: pl.DataFrame, words: Words, voices: Voices, found: Keywords, town: np.ndarray
) -> pl.DataFrame:
    """`what` (null with no usable words) and `tags`."""
    as_tag = spell_tags(items, words)
    tagged = (found.fields >> FIELDS.index("tags") & 1) & as_tag.is_not_null().to_numpy()[
        found.terms
    ]
    # A long tag is usually several words, and says more.
    detail = 1 + 0.04 * (words.vocabulary.str.len_chars().to_numpy().clip(6, 16) - 6)
    score = found.score * detail.astype(np.float32)[found.terms] * tagged
    listed = (found.kind[found.terms] != JUNK) * tagged * (score + found.votes * 1e-6)
    top = find_best(found.starts, listed, found.terms, TOP_TAGS)

    terms = found.terms[top.entries]
    fit = found.kind[terms] == PLAIN
    fit &= ~names_town(fingerprint(words.vocabulary).value[terms], town[top.groups()], parts=True)
    best = find_best(top.starts, score[top.entries] * fit, terms, 2)
    first_score, second_score = (best.nth(n, score[top.entries], 0) for n in range(2))

    passages = find_passages(items, words, voices, found)
    phrases = find_phrases(passages, found, town)
    phrases = phrases.filter(pl.col("value") >= first_score[phrases["event"].to_numpy()])
    first, second = (best.nth(n, terms, -1) for n in range(2))
    first[phrases["event"].to_numpy()] = -1
    second[(first < 0) | (second_score < SECOND_TAG * first_score)] = -1
    wanted = np.setdiff1d(np.append(first, second), [-1])
    spelled = restore(wanted, words, as_tag, found.kind, found.usage, passages)

    def look_up(values: pl.Series, term: np.ndarray) -> pl.Series:
        return values.gather(
            pl.Series(np.searchsorted(wanted, term)).set(pl.Series(term < 0), None)
        )

    one, two = (look_up(words.vocabulary[wanted], term).str.head(5) for term in (first, second))
    lead, follower = look_up(spelled, first), look_up(spelled, second)
    whole_one, whole_two = (look_up(words.vocabulary[wanted], term) for term in (first, second))
    echoes = whole_one.str.contains(two, literal=True) | whole_two.str.contains(one, literal=True)
    paired = (lead + ", " + follower).set(echoes | lead.str.contains(" "), None).fill_null(lead)
    what = paired.scatter(phrases["event"], capitalize(phrases["phrase"]))
    return pl.DataFrame({"what": _shorten(what), "tags": to_lists(as_tag[terms], top.starts)})


def _shorten(phrases: pl.Series) -> pl.Series:
    long = (phrases.str.len_chars() > MOST_LETTERS).arg_true()
    return phrases.scatter(long, phrases[long].str.head(MOST_LETTERS - 1) + "…")
