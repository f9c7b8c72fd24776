"""How well each word sets its event apart."""

from typing import NamedTuple

import numpy as np
import polars as pl

from eventlens.base.kernel import kernel
from eventlens.base.text.bags import Bags, group_rows
from eventlens.base.text.lexicon import WORTH
from eventlens.base.text.tokens import squash, tokenize
from eventlens.base.text.words import FIELDS, Words
from eventlens.describe.contributions import Contributions
from eventlens.describe.ranks import Best

# One person's full support of a word. Whole numbers add up the same in any order.
VOTE = 4096
# Bits of a bag's `fields`. The last marks a word from someone whose own name it is not.
AS_TAG, VOUCHED = 1 << FIELDS.index("tags"), 1 << len(FIELDS)
# With no more than this share of known contributions, their words are too few to judge the others by.
MOSTLY_STRANGERS = 0.2
# A word's use in the days around an event is compared with its use at all times.
SPIKE_DAYS = 3
# Added to a score so that a word with none still comes before no word.
LAST_RESORT = 1e-6


class Keywords(NamedTuple):
    """Event e holds `terms[starts[e]:starts[e + 1]]`, in no set order."""

    starts: np.ndarray
    terms: np.ndarray
    votes: np.ndarray
    """Up to VOTE from each author: less for a word on few of their items, or a habit of theirs."""
    tagged: np.ndarray
    """Those of the votes that came from authors who used the word as a tag."""
    score: np.ndarray
    """The votes in people, times the word's rarity elsewhere and its rise at the time."""
    kind: np.ndarray
    """By term, as is `usage`: the lexicon's kind of word."""
    usage: np.ndarray
    """How many authors use the term."""
    prints: np.ndarray
    """Each term's fingerprint."""


def find_keywords(
    words: Words,
    contributions: Contributions,
    sample: Best,
    bags: Bags,
    kind: np.ndarray,
    prints: np.ndarray,
    day: np.ndarray,
) -> Keywords:
    """`kind` and `prints` are those of the vocabulary. `day` is when each event starts."""
    cast, usage = _find_votes(words, contributions, bags, np.diff(sample.starts))
    size, room = len(words.vocabulary), len(cast)
    starts, slot = np.zeros(contributions.events + 1, np.int64), np.full(size, -1, np.int64)
    (terms, votes, tagged), fields = np.empty((3, room), np.int32), np.empty(room, np.uint8)
    cast_starts = bags.starts[contributions.starts]
    _pool_votes(
        cast_starts, bags.terms, bags.fields, cast, slot, starts, terms, fields, votes, tagged
    )
    terms, votes, tagged = (column[: starts[-1]] for column in (terms, votes, tagged))

    spread = np.bincount(terms, minlength=size)
    people = usage[1] if contributions.known.mean() > MOSTLY_STRANGERS else usage.sum(axis=0)
    # Many events of a few people make a word less common than as many events of many people.
    common = np.sqrt(spread * np.where(people > 1, np.minimum(usage.sum(axis=0), spread), spread))
    # Below one event in a thousand, rarer is no better: the rarest words are mostly slips.
    rarity = np.log1p(contributions.events / (common + 1 + contributions.events / 1000)) / np.log(
        1000
    )
    # A word that keeps coming back but that no two people use is someone's signature.
    rarity *= np.take(WORTH, kind) * np.where(people > 1, 1, np.where(spread > 2, 0.5, 0.8))
    by_day, score = np.argsort(day, kind="stable"), np.empty(len(terms), np.float32)
    since = np.searchsorted(day[by_day], day[by_day] - SPIKE_DAYS)
    until = np.searchsorted(day[by_day], day[by_day] + SPIKE_DAYS, "right")
    recent = np.zeros(size, np.int32)
    _score(by_day, since, until, spread, rarity, recent, starts, terms, fields, votes, score)
    vouched = fields[: len(terms)] >= VOUCHED
    score *= vouched
    return Keywords(starts, terms, votes, tagged * vouched, score, kind, usage.sum(axis=0), prints)


def _find_votes(
    words: Words, contributions: Contributions, bags: Bags, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each contribution's vote for each of its terms, and each term's unknown and known authors."""
    size, authors = len(words.vocabulary), int(contributions.author.max()) + 1
    names = (
        contributions.users.to_frame("name")
        .select(token=squash(pl.col("name")))
        .with_row_index("row")
    )
    own = (
        with_terms(pl.concat([names, tokenize(contributions.users)]), words)
        .drop_nulls()
        .sort("row")
    )
    votes, usage = np.empty(len(bags.terms), np.int32), np.zeros((2, size), np.int32)
    _cast_votes(
        *group_rows(contributions.author, authors),
        len(contributions.users),
        sizes,
        # A few stray snapshots do not turn the words of a large event into a habit.
        np.sqrt(16 * sizes).astype(np.int32),
        contributions.people(),
        np.searchsorted(own["row"].to_numpy(), np.arange(authors + 1)),
        own["term"].to_numpy(writable=True),
        *bags,
        np.zeros(size, np.int32),
        np.full(size, -1, np.int32),
        votes,
        usage,
    )
    return votes, usage


def with_terms(table: pl.DataFrame, words: Words) -> pl.DataFrame:
    """Add `term`: the position of `token` in the vocabulary, or null."""
    terms = words.vocabulary.to_frame("token").with_columns(
        term=pl.int_range(pl.len(), dtype=pl.Int32)
    )
    return table.join(terms, on="token", how="left", maintain_order="left")


@kernel
def _cast_votes(
    contribution_starts: np.ndarray,
    contributions: np.ndarray,
    users: int,
    size: np.ndarray,
    bulk: np.ndarray,
    people: np.ndarray,
    own_starts: np.ndarray,
    own_terms: np.ndarray,
    starts: np.ndarray,
    terms: np.ndarray,
    counts: np.ndarray,
    fields: np.ndarray,
    uses: np.ndarray,
    named: np.ndarray,
    votes: np.ndarray,
    usage: np.ndarray,
) -> None:
    """Also sets VOUCHED in `fields`."""
    for author in range(len(contribution_starts) - 1):
        first, last = contribution_starts[author], contribution_starts[author + 1]
        outings = 0
        for v in range(first, last):
            outings += bulk[contributions[v]]
            for at in range(starts[contributions[v]], starts[contributions[v] + 1]):
                usage[int(author < users), terms[at]] += uses[terms[at]] == 0
                uses[terms[at]] += bulk[contributions[v]]
        for at in range(own_starts[author], own_starts[author + 1]):
            named[own_terms[at]] = author
        for v in range(first, last):
            for at in range(starts[contributions[v]], starts[contributions[v] + 1]):
                fresh = 1 - (uses[terms[at]] - bulk[contributions[v]]) / outings
                vote = (
                    people[contributions[v]] * fresh * np.sqrt(counts[at] / size[contributions[v]])
                )
                votes[at] = 1 + int((VOTE - 1) * vote)
                fields[at] |= 0 if named[terms[at]] == author else VOUCHED
        for v in range(first, last):
            for at in range(starts[contributions[v]], starts[contributions[v] + 1]):
                uses[terms[at]] = 0


@kernel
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
    tagged: np.ndarray,
) -> None:
    end = 0
    for event in range(len(starts) - 1):
        for at in range(cast_starts[event], cast_starts[event + 1]):
            term = cast_terms[at]
            if slot[term] < starts[event]:
                slot[term], terms[end] = end, term
                fields[end] = votes[end] = tagged[end] = 0
                end += 1
            fields[slot[term]] |= cast_fields[at]
            votes[slot[term]] += cast_votes[at]
            tagged[slot[term]] += cast_votes[at] if cast_fields[at] & AS_TAG else 0
        starts[event + 1] = end


@kernel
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
    """`recent` counts each term's events in a window that slides over the days."""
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
            echo = 1.25 if fields[at] & AS_TAG and fields[at] > VOUCHED + AS_TAG else 1.0
            score[at] = people * rarity[term] * (1 + spike) * echo * (1.3 if people > 1 else 1.0)
