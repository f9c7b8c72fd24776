"""A world: the bursts on a timeline, with how usual each word and place is around each of them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numba import njit

from eventlens.detection import facts as f
from eventlens.detection.bursts import Bursts, cut_bursts
from eventlens.detection.clocks import DAY, HOUR
from eventlens.detection.habits import BurstWords, Uses, gather_words, single_uses
from eventlens.text.words import Words
import polars as pl

SPOT_KM, TOWN_KM = 0.4, 25.0
# The columns of World.weights.
WEIGHT, PLAIN, TAGGED, SPIKE, RARITY, EVENTFUL, FOCUS = range(7)
# A small collection is treated as a corner of one with this many more visits.
UNSEEN_VISITS = 50

Keep = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Material:
    """All that does not change when a user's timeline is moved."""

    bursts: Bursts
    words: BurstWords
    spots: Uses
    towns: Uses
    everywhere: Uses


@dataclass(frozen=True)
class World:
    """A row for each burst, in order of time."""

    burst: np.ndarray
    """Its number in the material."""
    facts: np.ndarray
    owner: np.ndarray
    lost: np.ndarray
    """A wrong clock and no upload time: nothing says when this was."""
    spot: np.ndarray
    town: np.ndarray
    words: Uses
    weights: np.ndarray
    """For each use of a word: its tf-idf less habit, with habit, and as a tag; how far it spikes
    above its usual number of owners; and its idf at other times."""
    crowds: np.ndarray
    """For each burst: the owners around its time, then the usual number, at its spot, in its town
    and anywhere."""


def prepare(items: pl.DataFrame, words: Words, machine_tags: bool) -> Material:
    bursts = cut_bursts(items, words)
    return Material(
        bursts,
        gather_words(bursts, words, machine_tags),
        single_uses(bursts, _cells(bursts.facts, SPOT_KM)),
        single_uses(bursts, _cells(bursts.facts, TOWN_KM)),
        single_uses(bursts, np.zeros(len(bursts.owner), np.int32)),
    )


def build_world(material: Material, shift: np.ndarray, keep: Keep | None = None) -> World:
    """Move each burst by `shift` seconds: not at all for the real world.

    `keep` picks rows from the sorted times. The rest still count towards what is usual.
    """
    bursts, words = material.bursts, material.words
    when = bursts.facts[:, f.GUESS_START] + shift
    order = np.argsort(when, kind="stable").astype(np.int32)
    timeline = when[order]
    chosen = order if keep is None else order[keep(timeline)]
    lifetime = timeline[-1 - len(when) // 50] - timeline[len(when) // 50]
    reach = float(np.clip(lifetime / 20, HOUR / 2, DAY))

    crowd, visits = _count_owners(material.everywhere, order, timeline, reach)
    elsewhere = np.maximum(visits - crowd, 0) + 1
    crowds = np.full((len(when), 6), np.nan)
    crowds[:, 4] = crowd
    crowds[:, 5] = elsewhere * 2 * reach / np.clip(lifetime, 2 * reach, 3650 * DAY)
    cell = np.full((2, len(when)), -1, np.int32)
    for column, cells in ((0, material.spots), (2, material.towns)):
        placed = np.diff(cells.starts) > 0
        near, total = _count_owners(cells, order, timeline, reach)
        cell[column // 2, placed] = cells.keys
        crowds[placed, column] = near
        crowds[placed, column + 1] = np.maximum(total - near, 0) * (crowd / elsewhere)[placed]

    sizes = np.diff(words.uses.starts)[chosen]
    starts = np.append(0, np.cumsum(sizes))
    at = np.arange(starts[-1]) + np.repeat(words.uses.starts[chosen] - starts[:-1], sizes)
    uses = Uses(starts, words.uses.keys[at], words.uses.owned[at], words.uses.novelty[at])
    near, total = _count_owners(words.uses, order, timeline, reach)
    far = np.maximum(total - near, 0)
    expected = far * np.repeat(crowd / elsewhere, np.diff(words.uses.starts))
    spike = np.log(np.maximum(near / (1 + expected), 1))
    mean_spike = np.bincount(words.uses.keys, spike) / np.maximum(np.bincount(words.uses.keys), 1)
    near, total, far, spike = near[at], total[at], far[at], spike[at]
    weights = np.empty((len(near), 7), np.float32)
    plain = words.presence[at] * np.log((visits[0] + UNSEEN_VISITS) / total)
    weights[:, WEIGHT], weights[:, PLAIN] = plain * uses.novelty, plain
    weights[:, TAGGED] = plain * words.tagged[at]
    weights[:, SPIKE] = spike
    weights[:, EVENTFUL] = np.maximum(mean_spike[uses.keys] * total - spike * near, 0) / (far + 2)
    weights[:, FOCUS] = np.minimum(near / total, 1)
    weights[:, RARITY] = np.log(np.repeat(elsewhere[chosen] + UNSEEN_VISITS, sizes) / (far + 1))

    facts = bursts.facts[chosen]
    facts[:, f.TIMES] += shift[chosen, None]
    lost = ~np.isnan(bursts.repair[chosen]) & np.isnan(facts[:, f.FIRST_UPLOAD])
    spot, town = cell[0][chosen], cell[1][chosen]
    return World(
        chosen, facts, bursts.owner[chosen], lost, spot, town, uses, weights, crowds[chosen]
    )


def _cells(facts: np.ndarray, side_km: float) -> np.ndarray:
    """Numbers for the cubes of a grid through the Earth, which has no pole or date line."""
    placed = ~np.isnan(facts[:, f.X])
    cube = np.floor(facts[placed, f.PLACE] / side_km).astype(np.int64)
    cell = np.full(len(facts), -1, np.int32)
    cell[placed] = np.unique(cube @ np.array([2**40, 2**20, 1]), return_inverse=True)[1]
    return cell


def _count_owners(
    uses: Uses, order: np.ndarray, timeline: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each use: the owners who use its key within `reach` of it, and the key's visits ever.

    A visit is one owner's unbroken stretch of use, so a thousand photos of a day count once.
    """
    near = np.empty(len(uses.keys), np.float32)
    tally = np.zeros((int(uses.keys.max(initial=0)) + 1, 2), np.int32)
    open_uses = np.zeros(int(uses.owned.max(initial=0)) + 1, np.int32)
    _slide(order, timeline, reach, uses.starts, uses.keys, uses.owned, open_uses, tally, near)
    return near, tally[:, 1].astype(np.float32)[uses.keys]


@njit(cache=True, nogil=True)
def _slide(
    order: np.ndarray,
    timeline: np.ndarray,
    reach: float,
    starts: np.ndarray,
    keys: np.ndarray,
    owned: np.ndarray,
    open_uses: np.ndarray,
    tally: np.ndarray,
    near: np.ndarray,
) -> None:
    tail = head = 0
    for now in range(len(order)):
        while timeline[tail] < timeline[now] - reach:
            for at in range(starts[order[tail]], starts[order[tail] + 1]):
                open_uses[owned[at]] -= 1
                tally[keys[at], 0] -= open_uses[owned[at]] == 0
            tail += 1
        while head < len(order) and timeline[head] <= timeline[now] + reach:
            for at in range(starts[order[head]], starts[order[head] + 1]):
                arrives = open_uses[owned[at]] == 0
                tally[keys[at], 0] += arrives
                tally[keys[at], 1] += arrives
                open_uses[owned[at]] += 1
            head += 1
        for at in range(starts[order[now]], starts[order[now] + 1]):
            near[at] = tally[keys[at], 0]
