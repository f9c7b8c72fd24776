"""Decoy worlds, in which some users' timelines are moved by whole weeks.

A link between a moved user and anyone else is chance, while landmarks, habits, weekdays and big
events stay as they were. Links between unmoved users are chance at the same rate, plus the real
ones. So if a kind of link has the odds o of being real, it is seen 1 + o times as often among
unmoved users as chance explains. That ties the model's odds to the collection with no labels.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eventlens.base.text.fingerprints import BASE
from eventlens.base.units import DAY, WEEK
from eventlens.detection import facts as f
from eventlens.detection.bursts import Bursts
from eventlens.detection.model import Model, between_users, probability
from eventlens.detection.rounds import Round, run_rounds
from eventlens.detection.usage import Usual
from eventlens.detection.world import Material, World, build_world, lifetime_of, reach_of

MOVED_SHARE = 1 / 3
# Past a long festival, and short of the same date in another year.
NEAREST_WEEKS, FARTHEST_WEEKS = 2, 45
FEWEST_WEEKS = 6
# A week with less than this share of the typical number of bursts is left out.
QUIET = 0.1
# A world scores at most so many bursts, in so many slabs.
MOST_BURSTS, SLABS = 12_000, 4
# With more bursts than this, one world is enough, and only the time around its slabs is built.
LARGE = 6 * MOST_BURSTS
# The most bursts on either side of a slab that count towards its crowds.
MOST_COUNTED = 50_000
# The log of how far a crowd may outgrow its decoys and still count as a sign of an event.
CREDIT = 2.0


class Trials(NamedTuple):
    """Pairs of different users from a decoy world."""

    x: np.ndarray
    odds: np.ndarray
    """The model's log-odds."""
    real: np.ndarray
    """False for a decoy."""
    base: np.ndarray
    """The log-odds of `real` if no link were."""
    when: np.ndarray
    pairs: np.ndarray
    """The two groups, numbered within the round."""
    weight: np.ndarray
    """Small where both groups have other links, as in a crowd, so that this one decides little."""


class Decoy(NamedTuple):
    """How to build one decoy world. It needs no list of users, so any part of a collection can."""

    seed: int
    weeks: np.ndarray
    """Those in which the collection is alive."""
    scored: np.ndarray
    """The first and last time of each slab: an unbroken sample, as dense as the collection."""
    counted: np.ndarray | None
    """The slabs with the time around them, in which crowds are counted. None for all time."""

    def move(self, bursts: Bursts) -> tuple[np.ndarray, np.ndarray]:
        """Each burst's shift in seconds, and the number of busy weeks by which its user moves."""
        mixed = bursts.name ^ np.uint64(self.seed * int(BASE) % 2**64)
        draw = ((mixed ^ mixed >> 32) * BASE >> 24).astype(np.int64)
        moved = (draw % 2**15 < MOVED_SHARE * 2**15) & (bursts.facts[:, f.KNOWN] > 0)
        farthest = min(FARTHEST_WEEKS, len(self.weeks) // 2)
        steps = NEAREST_WEEKS + (draw >> 16) % (farthest - NEAREST_WEEKS + 1)
        steps *= np.where(draw & 2**15, 1, -1) * moved
        # Moves go round the busy weeks, so that moved users stay as dense as the others.
        week, weeks = bursts.facts[:, f.GUESS_START] // WEEK, self.weeks
        target = weeks[(np.searchsorted(weeks, week) + steps) % len(weeks)]
        return np.where(np.isin(week, weeks), target - week, steps) * WEEK, steps

    def needs(self, bursts: Bursts) -> np.ndarray:
        """Which of these bursts the world is built from."""
        if self.counted is None:
            return np.ones(len(bursts.owner), np.bool_)
        return _within(bursts.facts[:, f.GUESS_START] + self.move(bursts)[0], self.counted)

    def trials(
        self, material: Material, usual: Usual | None, model: Model, lowest: float = -6
    ) -> Iterator[Trials]:
        """Each round's pairs with log-odds above `lowest`.

        A world of only some bursts cannot tell what is usual, and takes that from the real one.
        """
        if self.counted is None:
            usual = None
        elif usual is not None:
            material = material.take(np.flatnonzero(self.needs(material.bursts)))
        shift, steps = self.move(material.bursts)
        times = np.sort(material.bursts.facts[:, f.GUESS_START] + shift)
        keep = np.flatnonzero(_within(times, self.scored))[: 2 * MOST_BURSTS]
        world = build_world(material, shift, keep, usual)
        steps = steps[world.burst]
        local = _unmoved_per_moved(world, steps != 0)
        for step in run_rounds(world, model):
            yield _trials(step, steps, local, lowest)


def busy_weeks(start: np.ndarray) -> np.ndarray:
    """The weeks in which the collection is alive: not those of wrong clocks, or of long pauses."""
    weeks, bursts = np.unique_counts(start[~np.isnan(start)] // WEEK)
    typical = np.median(np.repeat(bursts, bursts)) if len(bursts) else 0
    return weeks[bursts >= QUIET * typical]


def plan_decoy(timeline: np.ndarray, weeks: np.ndarray, seed: int) -> Decoy:
    """`timeline` holds the times of all the collection's bursts, in order."""
    count, size = len(timeline), MOST_BURSTS // SLABS
    if count <= MOST_BURSTS:
        return Decoy(seed, weeks, np.array([[-np.inf, np.inf]]), None)
    # Steps of the golden ratio keep the slabs of different seeds apart.
    stride, offset = count // SLABS, (0.5 + 0.618 * seed) % 1
    firsts = np.arange(SLABS)[:, None] * stride + int(offset * (stride - size))
    scored = timeline[firsts + np.array([0, size - 1])]
    if count <= LARGE:
        return Decoy(seed, weeks, scored, None)
    edges = firsts + size // 2 + np.array([-MOST_COUNTED, MOST_COUNTED])
    around = timeline[edges.clip(0, count - 1)]
    reach = reach_of(lifetime_of(timeline))
    return Decoy(seed, weeks, scored, around.clip(scored[:, :1] - reach, scored[:, 1:] + reach))


def hold_trials(
    material: Material, model: Model, seed: int, lowest: float = -6
) -> Iterator[Trials]:
    """Detect in one decoy world, and give each round's pairs with log-odds above `lowest`."""
    facts = material.bursts.facts
    decoy = plan_decoy(facts[:, f.GUESS_START], busy_weeks(facts[:, f.START]), seed)
    return decoy.trials(material, None, model, lowest)


def _within(times: np.ndarray, spans: np.ndarray) -> np.ndarray:
    return np.asarray(((spans[:, :1] <= times) & (times <= spans[:, 1:])).any(axis=0))


def _unmoved_per_moved(world: World, moved: np.ndarray) -> np.ndarray:
    """For each burst, the log of that ratio in its town on its day.

    A busy day brings out more people, whose chance meetings are no evidence of a shared event.
    """
    day = (world.facts[:, f.GUESS_START] // DAY).astype(np.int64)
    cell = np.unique((day << 24) + world.town, return_inverse=True)[1]
    usual = (1 - MOVED_SHARE) / MOVED_SHARE
    ratio = (np.bincount(cell, ~moved) + 6 * usual) / (np.bincount(cell, moved) + 6) / usual
    excess = np.log(ratio)
    return (np.log(usual) + excess - np.clip(excess, -CREDIT, CREDIT))[cell]


def _trials(step: Round, steps: np.ndarray, local: np.ndarray, lowest: float) -> Trials:
    """`steps` holds the weeks by which each burst was moved."""
    sizes = np.bincount(step.group)
    moved, weeks, ratio = (
        (np.bincount(step.group, values) / sizes)[step.pairs]
        for values in (steps != 0, steps, local)
    )
    moved, alone = moved > 0.5, (np.diff(step.profiles.owner_starts) == 1)[step.pairs]
    # Moved users seldom share events, so two clusters of several users have no decoy to match.
    usable = alone.any(axis=1) & ~(moved & ~alone).any(axis=1) & (step.odds > lowest)
    # Two users who drew the same shift keep their real relation.
    usable &= ~moved.all(axis=1) | (weeks[:, 0] != weeks[:, 1])
    x = step.features(usable)
    cross = between_users(x)
    rows = np.flatnonzero(usable)[cross]
    real, both_alone, odds = ~moved[rows].any(axis=1), alone[rows].all(axis=1), step.odds[rows]
    base = ratio[rows].mean(axis=1)
    # Of two lone users either or both may be the moved one.
    base -= both_alone * np.log(2 + np.exp(-base))
    # Real groups spend candidates on true partners, so they meet a little less by chance. Links
    # that are clearly false show how much.
    for kind in (both_alone, ~both_alone):
        false = kind & (odds < -3)
        base[kind] += np.log(
            ((false & real).sum() + 100) / (np.exp(base[false & ~real]).sum() + 100)
        )
    pairs = step.pairs[rows]
    when = step.profiles.facts[pairs[:, 0], f.START]
    chance = probability(odds)
    links = np.bincount(pairs.ravel(), np.repeat(chance, 2), len(sizes))
    others = links[pairs].min(axis=1, initial=np.inf) - chance
    return Trials(x[cross], odds, real, base, when, pairs, 1 / (1 + others**2))
