"""How well each word sets its event apart."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numba import njit

from eventlens.describe.lexicon import WORTH, classify
from eventlens.describe.ranks import Best
from eventlens.describe.voices import Voices
from eventlens.text.bags import bag_words, group_rows
from eventlens.text.tokens import squash, tokenize
from eventlens.text.words import Words

# One person's full support of a word. Whole numbers add up the same in any order.
VOTE = 1024
# Bursts with no user may all be the same person.
STRANGER = 0.6
# With no more than this share of known voices, their words are too few to judge the others by.
MOSTLY_STRANGERS = 0.2
# A word's use in the days around an event is compared with its use at all times.
SPIKE_DAYS = 3
# Added to a score so that a word with none still comes before no word.
LAST_RESORT = 1e-6


class Keywords(NamedTuple):
    """Event e holds `terms[starts[e]:starts[e + 1]]`, in no set order."""

    starts: np.ndarray
    terms: np.ndarray
    fields: np.ndarray
    """Bit f is set when the term was seen in FIELDS[f]."""
    votes: np.ndarray
    """Up to VOTE from each author: less for a word on few of their items, or a habit of theirs."""
    score: np.ndarray
    """The votes in people, times the word's rarity elsewhere and its rise at the time."""
    kind: np.ndarray
    """By term, as is `usage`: the lexicon's kind of word."""
    usage: np.ndarray
    """How many authors use the term."""


def find_keywords(words: Words, voices: Voices, sample: Best, day: np.ndarray) -> Keywords:
    """`day` is the day on which each event starts."""
    bags = bag_words(
        replace(words, text=words.text[sample.entries]), sample.groups(), len(voices.author)
    )
    size, room, authors = len(words.vocabulary), len(bags.terms), int(voices.author.max()) + 1
    names = voices.users.to_frame("name").select(token=squash(pl.col("name"))).with_row_index("row")
    own = with_terms(pl.concat([names, tokenize(voices.users)]), words).drop_nulls().sort("row")
    own_starts = np.searchsorted(own["row"].to_numpy(), np.arange(authors + 1))
    cast, usage = np.empty(room, np.int32), np.zeros((2, size), np.int32)
    _cast_votes(
        *group_rows(voices.author, authors),
        len(voices.users),
        np.diff(sample.starts),
        own_starts,
        own["term"].to_numpy(writable=True),
        bags.starts,
        bags.terms,
        bags.counts,
        np.zeros(size, np.int32),
        cast,
        usage,
    )
    starts, slot = np.zeros(voices.events + 1, np.int64), np.full(size, -1, np.int64)
    pooled = [np.empty(room, kind) for kind in (np.int32, np.uint8, np.int32)]
    _pool_votes(bags.starts[voices.starts], bags.terms, bags.fields, cast, slot, starts, *pooled)
    terms, fields, votes = (column[: starts[-1]] for column in pooled)

    kind, spread = classify(words.vocabulary), np.bincount(terms, minlength=size)
    # Below one event in a thousand, rarer is no better: the rarest words are mostly slips.
    rarity = np.log1p(voices.events / (spread + 1 + voices.events / 1000)) / np.log(1000)
    # A word that keeps coming back but that no two people use is someone's signature.
    people = usage[1] if voices.known.mean() > MOSTLY_STRANGERS else usage.sum(axis=0)
    rarity *= WORTH[kind] * np.where(people > 1, 1, np.where(spread > 2, 0.5, 0.8))
    by_day, score = np.argsort(day, kind="stable"), np.empty(len(terms), np.float32)
    window = (np.searchsorted(day[by_day], day[by_day] + d) for d in (-SPIKE_DAYS, SPIKE_DAYS + 1))
    recent = np.zeros(size, np.int32)
    _score(by_day, *window, spread, rarity, recent, starts, terms, fields, votes, score)
    return Keywords(starts, terms, fields, votes, score, kind, usage.sum(axis=0))


def with_terms(table: pl.DataFrame, words: Words) -> pl.DataFrame:
    """Add `term`: the position of `token` in the vocabulary, or null."""
    terms = words.vocabulary.to_frame("token").with_columns(
        term=pl.int_range(pl.len(), dtype=pl.Int32)
    )
    return table.join(terms, on="token", how="left", maintain_order="left")


@njit(cache=True, nogil=True)
def _cast_votes(
    voice_starts: np.ndarray,
    voices: np.ndarray,
    users: int,
    size: np.ndarray,
    own_starts: np.ndarray,
    own_terms: np.ndarray,
    starts: np.ndarray,
    terms: np.ndarray,
    counts: np.ndarray,
    uses: np.ndarray,
    votes: np.ndarray,
    usage: np.ndarray,
) -> None:
    for author in range(len(voice_starts) - 1):
        first, last = voice_starts[author], voice_starts[author + 1]
        for v in range(first, last):
            for at in range(starts[voices[v]], starts[voices[v] + 1]):
                usage[int(author < users), terms[at]] += uses[terms[at]] == 0
                uses[terms[at]] += 1
        for at in range(own_starts[author], own_starts[author + 1]):
            uses[own_terms[at]] = -1
        for v in range(first, last):
            for at in range(starts[voices[v]], starts[voices[v] + 1]):
                used = uses[terms[at]]
                fresh = 0.0 if used < 0 else 1 - (used - 1) / (last - first)
                if author >= users:
                    fresh = STRANGER
                votes[at] = int(VOTE * fresh * (counts[at] / size[voices[v]]) ** 0.5)
        for at in range(own_starts[author], own_starts[author + 1]):
            uses[own_terms[at]] = 0
        for v in range(first, last):
            for at in range(starts[voices[v]], starts[voices[v] + 1]):
                uses[terms[at]] = 0


@njit(cache=True, nogil=True)
def _pool_votes(
    cast_starts: np.ndarray,
    cast_terms: np.ndarray,
    cast_fields: np.ndarray,
    cast_votes: np.ndarray,
    slot: np.ndarray,
    starts: np.ndarray,
    terms: np.ndarray,
    fields: np.ndarray,
    votes: np.ndarray,
) -> None:
    end = 0
    for event in range(len(starts) - 1):
        for at in range(cast_starts[event], cast_starts[event + 1]):
            term = cast_terms[at]
            if slot[term] < starts[event]:
                slot[term], terms[end], fields[end], votes[end] = end, term, 0, 0
                end += 1
            fields[slot[term]] |= cast_fields[at]
            votes[slot[term]] += cast_votes[at]
        starts[event + 1] = end


@njit(cache=True, nogil=True)
def _score(
    by_day: np.ndarray,
    window_first: np.ndarray,
    window_last: np.ndarray,
    spread: np.ndarray,
    rarity: np.ndarray,
    recent: np.ndarray,
    starts: np.ndarray,
    terms: np.ndarray,
    fields: np.ndarray,
    votes: np.ndarray,
    score: np.ndarray,
) -> None:
    first = last = 0
    for i in range(len(by_day)):
        while last < window_last[i]:
            for at in range(starts[by_day[last]], starts[by_day[last] + 1]):
                recent[terms[at]] += 1
            last += 1
        while first < window_first[i]:
            for at in range(starts[by_day[first]], starts[by_day[first] + 1]):
                recent[terms[at]] -= 1
            first += 1
        share = (last - first) / len(by_day)
        for at in range(starts[by_day[i]], starts[by_day[i] + 1]):
            term = terms[at]
            people = votes[at] / VOTE
            # From 0 for a word at its usual rate, towards 1 for one that many took up just now.
            seen = recent[term] - 1 + people
            spike = max(0.0, 1 - (1 + 2 * share * spread[term]) / (seen + 1))
            # A word that is both a tag and written out is more likely the subject.
            echo = 1.25 if fields[at] & 1 and fields[at] > 1 else 1.0
            score[at] = people * rarity[term] * (1 + spike) * echo * (1.3 if people > 1 else 1.0)
