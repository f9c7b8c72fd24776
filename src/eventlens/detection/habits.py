"""Each burst's words, and how far each is just its owner's habit."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from eventlens.base.kernel import AHEAD, kernel, prefetch
from eventlens.base.text.bags import bag_words, group_rows
from eventlens.base.text.lexicon import GEAR_PATTERN, JOINING, NOISE, VAGUE
from eventlens.base.text.words import Words
from eventlens.base.units import DAY
from eventlens.detection import facts as f
from eventlens.detection.bursts import Bursts

# Longer than a festival: a word that returns after this long is a habit.
SPELL = 10 * DAY
# Numbers, dates and cameras' file names are shared by chance. A short name with a year is not.
_NUMBERED = r"^(?:\d+|\p{L}|[a-z]{1,4}\d{3,})$"
_NAME_WITH_YEAR = r"^[a-z]{2,4}(?:19|20)\d\d$"
# What a tag counts for that is true of too many pictures, such as a country or an app's filter.
VAGUE_TAG = 0.3
# By the bit mask of fields: a word found only in a description counts for less.
_FIELD_WEIGHT = np.array([0, 1, 1, 1, 0.6, 1, 1, 1], np.float32)


class Uses(NamedTuple):
    """Burst b holds `keys[starts[b]:starts[b + 1]]`: words, map cells or the like."""

    starts: np.ndarray
    keys: np.ndarray
    owned: np.ndarray
    """A number for each distinct pair of owner and key."""
    novelty: np.ndarray
    """1 for a key that the owner uses at no other time, near 0 for one used always."""
    stated: np.ndarray
    """Whether the key is a word of a sentence. Each such use counts, even of one owner."""


@dataclass(frozen=True)
class BurstWords:
    uses: Uses
    presence: np.ndarray
    """How much of the burst carries the word, from 0 to 1."""
    tagged: np.ndarray

    def take(self, rows: np.ndarray) -> "BurstWords":
        uses, at = take_uses(self.uses, rows)
        return BurstWords(uses, self.presence[at], self.tagged[at])


def take_uses(uses: Uses, rows: np.ndarray) -> tuple[Uses, np.ndarray]:
    """The uses of these bursts, and where each was."""
    starts, at = take_spans(uses.starts, rows)
    return Uses(starts, *(column[at] for column in uses[1:])), at


def take_spans(starts: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sizes = np.diff(starts)[rows]
    taken = np.append(0, np.cumsum(sizes))
    return taken, np.arange(taken[-1]) + np.repeat(starts[rows] - taken[:-1], sizes)


def gather_words(bursts: Bursts, words: Words) -> BurstWords:
    token = pl.first()
    useless = token.str.contains(_NUMBERED) & ~token.str.contains(_NAME_WITH_YEAR)
    useless |= token.is_in([*JOINING, *NOISE]) | token.str.contains(GEAR_PATTERN)
    useful = words.vocabulary.to_frame().select(~useless).to_series().to_numpy()
    starts, terms, counts, fields = bag_words(words, bursts.of_item, len(bursts.owner), useful)
    items = np.repeat(bursts.facts[:, f.ITEMS].astype(np.float32), np.diff(starts))
    presence = np.sqrt(counts.astype(np.float32) / items) * _FIELD_WEIGHT.take(fields)
    tagged = (fields & 1) > 0
    presence[tagged & words.vocabulary.is_in(VAGUE).to_numpy()[terms]] *= VAGUE_TAG
    return BurstWords(find_habits(bursts, starts, terms), presence, tagged)


def single_uses(bursts: Bursts, key: np.ndarray) -> Uses:
    """Uses of one key a burst, or none where it is -1."""
    starts = np.append(0, np.cumsum(key >= 0))
    return find_habits(bursts, starts, key[key >= 0].astype(np.int32))


def find_habits(bursts: Bursts, starts: np.ndarray, keys: np.ndarray) -> Uses:
    owned, novelty = np.empty(len(keys), np.int32), np.empty(len(keys), np.float32)
    stated = np.repeat(f.is_statement(bursts.facts), np.diff(starts))
    uses = Uses(starts, keys, owned, novelty, stated)
    state = np.full((int(keys.max(initial=0)) + 1, 4), -1, np.int32)
    when = bursts.facts[:, f.GUESS_START].copy()
    by_owner = group_rows(bursts.owner, int(bursts.owner.max(initial=-1)) + 1)
    _count_spells(*by_owner, when, starts, keys, state, uses.owned, uses.novelty)
    return uses


@kernel
def _count_spells(
    owner_starts: np.ndarray,
    bursts: np.ndarray,
    when: np.ndarray,
    starts: np.ndarray,
    keys: np.ndarray,
    state: np.ndarray,
    owned: np.ndarray,
    novelty: np.ndarray,
) -> None:
    """`state` holds, for each key: its last owner, its number, its spells, the last one's burst."""
    pairs = 0
    for owner in range(len(owner_starts) - 1):
        opened, spells = -np.inf, 0
        for i in range(owner_starts[owner], owner_starts[owner + 1]):
            burst, soon = bursts[i], starts[bursts[min(i + AHEAD // 2, len(bursts) - 1)]]
            prefetch(starts, bursts[min(i + AHEAD, len(bursts) - 1)])
            prefetch(keys, soon)
            prefetch(owned, soon)
            prefetch(novelty, soon)
            if when[burst] - opened > SPELL:
                opened, spells = when[burst], spells + 1
            for at in range(starts[burst], starts[burst + 1]):
                key = keys[at]
                if state[key, 0] != owner:
                    state[key, 0], state[key, 1] = owner, pairs
                    state[key, 2], state[key, 3] = 1, burst
                    pairs += 1
                elif when[burst] - when[state[key, 3]] > SPELL:
                    state[key, 2], state[key, 3] = state[key, 2] + 1, burst
                owned[at] = state[key, 1]
        for i in range(owner_starts[owner], owner_starts[owner + 1]):
            for at in range(starts[bursts[i]], starts[bursts[i] + 1]):
                again = state[keys[at], 2] - 1
                novelty[at] = 1 - again / (max(spells, again + 1) + 0.25 * again)
