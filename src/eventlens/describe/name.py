"""What each event was, in its own words: a written phrase, or its best tags spelled out."""

import numpy as np
import polars as pl

from eventlens.describe.fingerprints import fingerprint
from eventlens.describe.keywords import LAST_RESORT, Keywords
from eventlens.describe.lexicon import JOINING, JUNK, PLAIN
from eventlens.describe.passages import Passages
from eventlens.describe.phrases import find_phrases
from eventlens.describe.place import names_town
from eventlens.describe.ranks import Best, find_best, gather, to_lists
from eventlens.describe.spelling import capitalize, restore
from eventlens.text.words import Words

UNTITLED = "Untitled"
TOP_TAGS = 8
# A lone word gets the next tag beside it if that has this share of its score.
SECOND_TAG = 0.6
# A tag that contains the best one takes its place if it has this share of its score.
FULLER_TAG = 0.3
LONGEST_WHAT = 60


def name_events(
    found: Keywords, passages: Passages, as_tag: pl.Series, words: Words, places: pl.DataFrame
) -> pl.DataFrame:
    """`what` (null with no usable words) and `tags`. `as_tag` spells the terms that are tags."""
    town, prints = places["town"].to_numpy(), fingerprint(words.vocabulary).value
    top, score = _find_top_tags(found, as_tag, words)
    terms = found.terms[top.entries]
    fit = (found.kind[terms] == PLAIN) & ~names_town(prints[terms], town[top.groups()], parts=True)
    first, second, value = _choose_tags(top, terms, score * fit, words.vocabulary)

    phrases = find_phrases(passages, found, town)
    phrases = phrases.filter(pl.col("value") >= value[phrases["event"]])
    first[phrases["event"]] = second[phrases["event"]] = -1

    wanted = np.flatnonzero(np.bincount(np.append(first, second) + 1)[1:])
    restored = restore(wanted, words, as_tag, found, prints, passages)
    spelled = as_tag.clone().scatter(wanted, restored)
    lead, follower = gather(spelled, first), gather(spelled, second)
    what = (lead + ", " + follower).set(lead.str.contains(" "), None).fill_null(lead)
    what = _drop_place(what, places["place"])
    what = what.scatter(phrases["event"], capitalize(phrases["phrase"]))
    return pl.DataFrame({"what": _shorten(what), "tags": to_lists(as_tag[terms], top.starts)})


def _choose_tags(
    top: Best, terms: np.ndarray, score: np.ndarray, vocabulary: pl.Series
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The terms of each event's leading and following tag (or -1), and their value as a name."""
    event, best = top.groups(), find_best(top.starts, score, terms, 1)
    first, value = best.nth(0, terms, -1), best.nth(0, score, 0)
    rivals = np.flatnonzero((terms != first[event]) & (score > FULLER_TAG * value[event]))
    rival, leader = vocabulary[terms[rivals]], vocabulary[first[event[rivals]]]

    def best_rival(allowed: pl.Series) -> np.ndarray:
        scores = np.zeros_like(score)
        scores[rivals] = score[rivals] * allowed.to_numpy()
        return find_best(top.starts, scores, terms, 1).nth(0, terms, -1)

    # "zombiewalk" says all that "zombie" does, and more.
    fuller = best_rival(rival.str.contains(leader, literal=True) & ~rival.str.contains(r"[0-9]$"))
    echoes = leader.str.contains(rival.str.head(5), literal=True)
    echoes |= rival.str.contains(leader.str.head(5), literal=True)
    second = best_rival(~echoes & pl.Series(score[rivals] >= SECOND_TAG * value[event[rivals]]))
    alone = fuller >= 0
    return np.where(alone, fuller, first), np.where(alone, -1, second), value * (1 + 0.1 * alone)


def _find_top_tags(found: Keywords, as_tag: pl.Series, words: Words) -> tuple[Best, np.ndarray]:
    """Each event's best keywords that are whole tags, and their scores."""
    listed = as_tag.is_not_null().to_numpy() & (found.kind != JUNK)
    # A long tag is usually several words, and says more.
    detail = 1 + 0.04 * (words.vocabulary.str.len_chars().to_numpy().clip(6, 16) - 6)
    score = (found.score + LAST_RESORT) * (detail * listed).astype(np.float32)[found.terms]
    score *= found.tagged / found.votes.clip(1)
    top = find_best(found.starts, score, found.terms, TOP_TAGS)
    return top, score[top.entries]


def _drop_place(what: pl.Series, place: pl.Series) -> pl.Series:
    """In Lyon, "Biennale de Lyon" is "Biennale"."""
    rows = pl.select(pl.lit(what).str.contains(pl.lit(place), literal=True)).to_series().arg_true()
    rest = what[rows].str.strip_suffix(" " + place[rows]).str.strip_prefix(place[rows] + " ")
    joiners = "|".join(JOINING)
    return what.scatter(rows, rest.str.replace(rf"(?: (?:{joiners}))+$", "")) if len(rows) else what


def _shorten(phrases: pl.Series) -> pl.Series:
    long = (phrases.str.len_chars() > LONGEST_WHAT).arg_true()
    return phrases.scatter(
        long, phrases[long].str.head(LONGEST_WHAT - 1).str.replace(r" \S{0,20}$", "") + "…"
    )
