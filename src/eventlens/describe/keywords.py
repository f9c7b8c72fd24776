"""How well each word sets its event apart."""

from typing import NamedTuple

import numpy as np
import polars as pl

from eventlens.base.kernel import kernel
from eventlens.base.ranks import Best, find_best
from eventlens.base.text.bags import Bags, group_rows
from eventlens.base.text.lexicon import WORTH
from eventlens.base.text.tokens import squash, tokenize
from eventlens.base.text.words import FIELDS, Words
from eventlens.describe.background import Tally, pair_keys
from eventlens.describe.contributions import Contributions

# One person's full support of a word. Whole numbers add up the same in any order.
VOTE = 4096
# Bits of a bag's `fields`. NOT_OWN_NAME marks a word that is not its author's user name.
AS_TAG, NOT_OWN_NAME = 1 << FIELDS.index("tags"), 1 << len(FIELDS)
# If at most this share of contributions has a known user, unknown authors count as people too.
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
    rise: np.ndarray
    """From 0 towards 1, as more of the events in the days around have the word than usual."""
    kind: np.ndarray
    """By term, as is `usage`: the lexicon's kind of word."""
    usage: np.ndarray
    """How many authors use the term."""
    prints: np.ndarray
    """Each term's fingerprint."""
    shared: np.ndarray
    """Whether several of the events at hand have the term."""


def find_keywords(
    words: Words,
    contributions: Contributions,
    sample: Best,
    bags: Bags,
    kind: np.ndarray,
    prints: np.ndarray,
    day: np.ndarray,
    tally: Tally,
) -> Keywords:
    """`kind` and `prints` are those of the vocabulary. `day` is when each event starts."""
    cast, usage = _find_votes(words, contributions, bags, np.diff(sample.starts), prints, tally)
    size, room = len(words.vocabulary), len(cast)
    starts, slot = np.zeros(contributions.events + 1, np.int64), np.full(size, -1, np.int64)
    (terms, votes, tagged), fields = np.empty((3, room), np.int32), np.empty(room, np.uint8)
    cast_starts = bags.starts[contributions.starts]
    _pool_votes(
        cast_starts, bags.terms, bags.fields, cast, slot, starts, terms, fields, votes, tagged
    )
    terms, votes, tagged = (column[: starts[-1]] for column in (terms, votes, tagged))

    spread = np.bincount(terms, minlength=size)
    shared = spread > 1
    spread = tally.count("word events", spread, prints.take, shared)
    unknown = tally.count("word unknown authors", usage[0], prints.take, shared & (usage[0] > 0))
    users = tally.count("word users", usage[1], prints.take, shared & (usage[1] > 0))
    events, authors = tally.total("events", contributions.events), unknown + users
    known = tally.total("known contributions", int(contributions.known.sum()))
    has_users = known / tally.total("contributions", len(contributions.author)) > MOSTLY_STRANGERS
    people = users if has_users else authors
    # Many events of a few people make a word less common than as many events of many people.
    common = np.sqrt(spread * np.where(people > 1, np.minimum(authors, spread), spread))
    # Below one event in a thousand, rarer is no better: the rarest words are mostly slips.
    rarity = np.log1p(events / (common + 1 + events / 1000)) / np.log(1000)
    # A word that keeps coming back but that no two people use is someone's signature.
    rarity *= np.take(WORTH, kind) * np.where(people > 1, 1, np.where(spread > 2, 0.5, 0.8))
    nearby, recent = _count_recent(day, starts, terms, prints, tally)
    score, rise = np.empty((2, len(terms)), np.float32)
    _score(nearby / events, spread, rarity, recent, starts, terms, fields, votes, score, rise)
    counts = fields[: len(terms)] >= NOT_OWN_NAME
    score *= counts
    return Keywords(
        starts, terms, votes, tagged * counts, score, rise, kind, authors, prints, shared
    )


def weigh_against_best(found: Keywords) -> np.ndarray:
    """How much each keyword says of its event, where the third best says 1.

    One word often outscores all others by far, and alone says who but not what.
    """
    top = find_best(found.starts, found.score, found.terms, 3)
    unit = np.maximum(top.nth(2, found.score, 0), top.nth(0, found.score, 1) / 25)
    return np.sqrt(found.score / np.repeat(unit, np.diff(found.starts))).clip(max=1.8)


def _count_recent(
    day: np.ndarray, starts: np.ndarray, terms: np.ndarray, prints: np.ndarray, tally: Tally
) -> tuple[np.ndarray, np.ndarray]:
    """How many events start within SPIKE_DAYS of each event, and how many have each keyword."""
    by_day = np.argsort(day, kind="stable")
    since = np.searchsorted(day[by_day], day - SPIKE_DAYS)
    until = np.searchsorted(day[by_day], day + SPIKE_DAYS, "right")
    recent, is_first = np.empty(len(terms), np.int32), np.empty(len(terms), np.bool_)
    held, latest = np.zeros(len(prints), np.int32), np.full(len(prints), day.min() - 1)
    _slide(by_day, day, since, until, starts, terms, held, latest, recent, is_first)
    days = np.repeat(day.astype(np.int32), np.diff(starts))
    new_day = pl.Series(day).is_first_distinct().to_numpy()
    return (
        tally.count("day events", until - since, day.astype(np.uint64).take, new_day),
        tally.count(
            "word day events",
            recent,
            lambda at: pair_keys(prints[terms[at]], days[at]),
            is_first & (recent > 1),
        ),
    )


def _find_votes(
    words: Words,
    contributions: Contributions,
    bags: Bags,
    sizes: np.ndarray,
    prints: np.ndarray,
    tally: Tally,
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
    # A few stray snapshots do not turn the words of a large event into a habit.
    weight = np.sqrt(16 * sizes).astype(np.int32)
    uses, votes = np.empty((2, len(bags.terms)), np.int32)
    usage, is_habit = np.zeros((2, size), np.int32), np.empty(len(bags.terms), np.bool_)
    _count_uses(
        *group_rows(contributions.author, authors),
        len(contributions.users),
        weight,
        np.searchsorted(own["row"].to_numpy(), np.arange(authors + 1)),
        own["term"].to_numpy(writable=True),
        bags.starts,
        bags.terms,
        bags.fields,
        np.zeros(size, np.int32),
        np.full((size, 2), -1, np.int32),
        uses,
        is_habit,
        usage,
    )
    author = np.repeat(contributions.author, np.diff(bags.starts))
    uses = tally.count(
        "user word weight",
        uses,
        lambda at: pair_keys(contributions.author_prints[author[at]], prints[bags.terms[at]]),
        is_habit,
    )
    whole = contributions.per_author("user weight", weight, tally)[contributions.author]
    _cast_votes(bags.starts, bags.counts, sizes, contributions.people(), weight, whole, uses, votes)
    return votes, usage


def with_terms(table: pl.DataFrame, words: Words) -> pl.DataFrame:
    """Add `term`: the position of `token` in the vocabulary, or null."""
    terms = words.vocabulary.to_frame("token").with_columns(
        term=pl.int_range(pl.len(), dtype=pl.Int32)
    )
    return table.join(terms, on="token", how="left", maintain_order="left")


@kernel
def _count_uses(
    author_starts: np.ndarray,
    contributions: np.ndarray,
    users: int,
    weight: np.ndarray,
    own_starts: np.ndarray,
    own_terms: np.ndarray,
    starts: np.ndarray,
    terms: np.ndarray,
    fields: np.ndarray,
    held: np.ndarray,
    latest: np.ndarray,
    uses: np.ndarray,
    is_habit: np.ndarray,
    usage: np.ndarray,
) -> None:
    """For each term of each bag, `uses` is the weight of all its author's contributions with it.

    `is_habit` marks it once for a user who has it in several. This also sets NOT_OWN_NAME.
    """
    named, marked = latest[:, 0], latest[:, 1]
    for author in range(len(author_starts) - 1):
        theirs = contributions[author_starts[author] : author_starts[author + 1]]
        for one in theirs:
            for at in range(starts[one], starts[one + 1]):
                usage[int(author < users), terms[at]] += held[terms[at]] == 0
                held[terms[at]] += weight[one]
        for at in range(own_starts[author], own_starts[author + 1]):
            named[own_terms[at]] = author
        for one in theirs:
            for at in range(starts[one], starts[one + 1]):
                term = terms[at]
                uses[at] = held[term]
                is_habit[at] = author < users and uses[at] > weight[one] and marked[term] != author
                marked[term] = author
                fields[at] |= 0 if named[term] == author else NOT_OWN_NAME
        for one in theirs:
            for at in range(starts[one], starts[one + 1]):
                held[terms[at]] = 0


@kernel
def _cast_votes(
    starts: np.ndarray,
    counts: np.ndarray,
    size: np.ndarray,
    people: np.ndarray,
    weight: np.ndarray,
    author_weight: np.ndarray,
    uses: np.ndarray,
    votes: np.ndarray,
) -> None:
    for one in range(len(size)):
        for at in range(starts[one], starts[one + 1]):
            unusual = 1 - (uses[at] - weight[one]) / author_weight[one]
            vote = people[one] * max(unusual, 0.0) * np.sqrt(counts[at] / size[one])
            votes[at] = 1 + int((VOTE - 1) * vote)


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
def _slide(
    by_day: np.ndarray,
    day: np.ndarray,
    since: np.ndarray,
    until: np.ndarray,
    starts: np.ndarray,
    terms: np.ndarray,
    held: np.ndarray,
    latest: np.ndarray,
    recent: np.ndarray,
    is_first: np.ndarray,
) -> None:
    """`held` counts each term's events in days that slide. `is_first` marks a term once a day."""
    first = last = 0
    for event in by_day:
        while last < until[event]:
            for at in range(starts[by_day[last]], starts[by_day[last] + 1]):
                held[terms[at]] += 1
            last += 1
        while first < since[event]:
            for at in range(starts[by_day[first]], starts[by_day[first] + 1]):
                held[terms[at]] -= 1
            first += 1
        for at in range(starts[event], starts[event + 1]):
            recent[at], is_first[at] = held[terms[at]], latest[terms[at]] != day[event]
            latest[terms[at]] = day[event]


@kernel
def _score(
    shares: np.ndarray,
    spread: np.ndarray,
    rarity: np.ndarray,
    recent: np.ndarray,
    starts: np.ndarray,
    terms: np.ndarray,
    fields: np.ndarray,
    votes: np.ndarray,
    score: np.ndarray,
    rise: np.ndarray,
) -> None:
    """`shares` holds the share of all events that lie in the days around each."""
    for event, share in enumerate(shares):
        for at in range(starts[event], starts[event + 1]):
            term = terms[at]
            people = votes[at] / VOTE
            # From 0 for a word at its usual rate, towards 1 for one that many took up just now.
            seen = recent[at] - 1 + people
            usual = 1 + 2 * share * spread[term]
            spike, rise[at] = max(0.0, 1 - usual / (seen + 1)), max(0.0, 1 - usual / recent[at])
            # A word that is both a tag and written out is more likely the subject.
            echo = 1.25 if fields[at] & AS_TAG and fields[at] > NOT_OWN_NAME + AS_TAG else 1.0
            score[at] = people * rarity[term] * (1 + spike) * echo * (1.3 if people > 1 else 1.0)
