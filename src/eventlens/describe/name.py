"""What each event was, in its own words: a written phrase, or its best tags spelled out."""

import numpy as np
import polars as pl

from eventlens.describe.fingerprints import fingerprint
from eventlens.describe.keywords import LAST_RESORT, Keywords
from eventlens.describe.lexicon import JOINING, JUNK, PLAIN
from eventlens.describe.passages import Passages
from eventlens.describe.phrases import MOST_LETTERS, find_phrases
from eventlens.describe.place import names_town
from eventlens.describe.ranks import Best, find_best, gather, to_lists
from eventlens.describe.spelling import capitalize, restore
from eventlens.text.words import FIELDS, Words

UNTITLED = "Untitled"
TOP_TAGS = 8
# A lone word gets the next tag beside it if that has this share of its score.
SECOND_TAG = 0.6


def name_events(
    found: Keywords, passages: Passages, as_tag: pl.Series, words: Words, places: pl.DataFrame
) -> pl.DataFrame:
    """`what` (null with no usable words) and `tags`. `as_tag` spells the terms that are tags."""
    town, prints = places["town"].to_numpy(), fingerprint(words.vocabulary).value
    top, score = _find_top_tags(found, as_tag, words)
    terms = found.terms[top.entries]
    fit = (found.kind[terms] == PLAIN) & (found.score[top.entries] > 0)
    fit &= ~names_town(prints[terms], town[top.groups()], parts=True)
    best = find_best(top.starts, score * fit, terms, 2)
    first, second = best.nth(0, terms, -1), best.nth(1, terms, -1)

    phrases = find_phrases(passages, found, town)
    phrases = phrases.filter(pl.col("value") >= best.nth(0, score, 0)[phrases["event"]])
    first[phrases["event"]] = -1
    second[(first < 0) | (best.nth(1, score, 0) < SECOND_TAG * best.nth(0, score, 0))] = -1

    wanted = np.flatnonzero(np.bincount(np.append(first, second) + 1)[1:])
    spelled = as_tag.clone().scatter(
        wanted, restore(wanted, words, as_tag, found, prints, passages)
    )
    lead, follower = gather(spelled, first), gather(spelled, second)
    one, two = gather(words.vocabulary, first), gather(words.vocabulary, second)
    echoes = one.str.contains(two.str.head(5), literal=True)
    echoes |= two.str.contains(one.str.head(5), literal=True)
    what = (lead + ", " + follower).set(echoes | lead.str.contains(" "), None).fill_null(lead)
    what = _drop_place(what, places["place"]).scatter(phrases["event"], phrases["phrase"])
    return pl.DataFrame(
        {"what": _shorten(capitalize(what)), "tags": to_lists(as_tag[terms], top.starts)}
    )


def _find_top_tags(found: Keywords, as_tag: pl.Series, words: Words) -> tuple[Best, np.ndarray]:
    """Each event's best keywords that are whole tags, and their scores."""
    listed = as_tag.is_not_null().to_numpy() & (found.kind != JUNK)
    # A long tag is usually several words, and says more.
    detail = 1 + 0.04 * (words.vocabulary.str.len_chars().to_numpy().clip(6, 16) - 6)
    score = (found.score + LAST_RESORT) * (detail * listed).astype(np.float32)[found.terms]
    score *= found.fields >> FIELDS.index("tags") & 1
    top = find_best(found.starts, score, found.terms, TOP_TAGS)
    return top, score[top.entries]


def _drop_place(what: pl.Series, place: pl.Series) -> pl.Series:
    """In Lyon, "Biennale de Lyon" is "Biennale"."""
    rows = what.str.contains(place, literal=True).arg_true()
    rest = what[rows].str.strip_suffix(" " + place[rows]).str.strip_prefix(place[rows] + " ")
    joiners = "|".join(JOINING)
    return what.scatter(rows, rest.str.replace(rf"(?: (?:{joiners}))+$", "")) if len(rows) else what


def _shorten(phrases: pl.Series) -> pl.Series:
    long = (phrases.str.len_chars() > MOST_LETTERS).arg_true()
    return phrases.scatter(long, phrases[long].str.head(MOST_LETTERS - 1) + "…")
