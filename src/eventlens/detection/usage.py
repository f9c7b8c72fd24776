"""How many owners use a word or a place around each burst's time, and how many usually do."""

from typing import NamedTuple

import numpy as np

from eventlens.base.kernel import kernel
from eventlens.detection.habits import BurstWords, Uses

# The columns of what is known of each use of a word. Its tf-idf, less the owner's habit.
WEIGHT = 0
# How much of the burst carries it, counted only where it is no habit at all.
STRESS = 1
# Its weight if it is a tag, and else 0.
TAGGED = 2
# The log of its owners now over the usual number.
SPIKE = 3
# The log of its owners now.
SPEAKERS = 4
# Its mean spike at other times, which is high for words about occasions, such as "concert".
EVENTFUL = 5
# The share of all its visits that are now.
FOCUS = 6
# A small collection is treated as a corner of one with this many more visits.
UNSEEN_VISITS = 50


class Usual(NamedTuple):
    """What a whole collection says, so that any stretch of it can be judged alone."""

    lifetime: float
    visits: float
    most: float
    """The visits of the most used word."""
    spots: np.ndarray
    towns: np.ndarray
    words: np.ndarray
    """The visits of each key."""
    spikes: np.ndarray
    """The mean spike of each word."""


def count_owners(
    uses: Uses, order: np.ndarray, timeline: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each use: the owners who use its key within `reach` of it. For each key: its visits.

    A visit is one owner's use with no pause over twice the reach, so a thousand photos of a day
    count once, and the visits of different owners add up.
    """
    near = np.empty(len(uses.keys), np.float32)
    tally = np.zeros((int(uses.keys.max(initial=0)) + 1, 2), np.int32)
    open_uses = np.zeros(int(uses.owned.max(initial=0)) + 1, np.int32)
    _slide(
        order,
        timeline,
        reach,
        uses.starts,
        uses.keys,
        uses.owned,
        uses.stated,
        open_uses,
        tally,
        near,
    )
    return near, tally[:, 1].astype(np.float32)


@kernel
def _slide(
    order: np.ndarray,
    timeline: np.ndarray,
    reach: float,
    starts: np.ndarray,
    keys: np.ndarray,
    owned: np.ndarray,
    stated: np.ndarray,
    open_uses: np.ndarray,
    tally: np.ndarray,
    near: np.ndarray,
) -> None:
    tail = head = 0
    for now in range(len(order)):
        while True:
            enters = head < len(order) and timeline[head] <= timeline[now] + reach
            # Measured from the burst that enters, so that other owners have no say in a visit.
            oldest = timeline[head] - 2 * reach if enters else timeline[now] - reach
            while timeline[tail] < oldest:
                for at in range(starts[order[tail]], starts[order[tail] + 1]):
                    open_uses[owned[at]] -= not stated[at]
                    tally[keys[at], 0] -= stated[at] or open_uses[owned[at]] == 0
                tail += 1
            if not enters:
                break
            for at in range(starts[order[head]], starts[order[head] + 1]):
                arrives = stated[at] or open_uses[owned[at]] == 0
                tally[keys[at], 0] += arrives
                tally[keys[at], 1] += arrives
                open_uses[owned[at]] += not stated[at]
            head += 1
        for at in range(starts[order[now]], starts[order[now] + 1]):
            near[at] = tally[keys[at], 0]


def find_spikes(
    uses: Uses, near: np.ndarray, visits: np.ndarray, share: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each use's spike, and each word's mean. `share` is of all visits, around each burst."""
    spike, totals = np.empty_like(near), np.zeros((len(visits), 2), np.float32)
    _find_spikes(uses.starts, uses.keys, near, visits, share, spike, totals)
    return spike, totals[:, 0] / totals[:, 1].clip(1)


def weigh_words(
    words: BurstWords,
    chosen: np.ndarray,
    near: np.ndarray,
    spike: np.ndarray,
    usual: Usual,
) -> tuple[Uses, np.ndarray]:
    """The chosen bursts' uses and weights."""
    uses, visits = words.uses, usual.words
    # Someone who shoots every day makes one long visit, in which a word may come and go often.
    known = max(usual.visits + 1, usual.most)
    idf = np.log((known + UNSEEN_VISITS) / visits.clip(1))
    by_term = np.column_stack([visits, idf, visits * usual.spikes])

    starts = np.append(0, np.cumsum(np.diff(uses.starts)[chosen]))
    picked = Uses(starts, *(np.empty(starts[-1], column.dtype) for column in uses[1:]))
    weights = np.empty((starts[-1], FOCUS + 1), np.float32)
    _weigh(
        chosen, *uses[:4], words.presence, words.tagged, near, spike, by_term,
        picked.keys, picked.owned, weights,
    )  # fmt: skip
    return picked, weights


@kernel
def _find_spikes(
    starts: np.ndarray,
    keys: np.ndarray,
    near: np.ndarray,
    visits: np.ndarray,
    share: np.ndarray,
    spike: np.ndarray,
    totals: np.ndarray,
) -> None:
    for burst in range(len(share)):
        for at in range(starts[burst], starts[burst + 1]):
            expected = 1 + max(visits[keys[at]] - near[at], np.float32(0)) * share[burst]
            spike[at] = np.log(np.float32(near[at] / expected)) if near[at] > expected else 0
            totals[keys[at], 0] += spike[at]
            totals[keys[at], 1] += 1


@kernel
def _weigh(
    chosen: np.ndarray,
    starts: np.ndarray,
    keys: np.ndarray,
    owned: np.ndarray,
    novelty: np.ndarray,
    presence: np.ndarray,
    tagged: np.ndarray,
    near: np.ndarray,
    spike: np.ndarray,
    by_term: np.ndarray,
    new_keys: np.ndarray,
    new_owned: np.ndarray,
    weights: np.ndarray,
) -> None:
    new = 0
    for burst in chosen:
        for at in range(starts[burst], starts[burst + 1]):
            visits, idf, spikes = by_term[keys[at], 0], by_term[keys[at], 1], by_term[keys[at], 2]
            plain, far = presence[at] * idf, max(visits - near[at], 0)
            new_keys[new], new_owned[new] = keys[at], owned[at]
            weights[new, WEIGHT] = plain * novelty[at]
            weights[new, STRESS] = presence[at] * novelty[at] ** 3
            weights[new, TAGGED] = plain * novelty[at] * tagged[at]
            weights[new, SPIKE] = spike[at]
            weights[new, SPEAKERS] = np.log(near[at])
            weights[new, EVENTFUL] = max(spikes - spike[at] * near[at], 0) / (far + 2)
            weights[new, FOCUS] = min(near[at] / visits, 1)
            new += 1
