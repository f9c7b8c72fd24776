"""Decoy worlds, in which some users' timelines are moved by whole weeks.

A link between a moved user and anyone else is chance, while landmarks, habits, weekdays and big
events stay as they were. Links between unmoved users are chance at the same rate, plus the real
ones. So if a kind of link has the odds o of being real, it is seen 1 + o times as often among
unmoved users as chance explains. That ties the model's odds to the collection with no labels.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eventlens.base.units import DAY, WEEK
from eventlens.detection import facts as f
from eventlens.detection.bursts import Bursts
from eventlens.detection.model import Model, between_users
from eventlens.detection.rounds import Round, pair_features, run_rounds
from eventlens.detection.usage import Usual
from eventlens.detection.world import Material, World, build_world, lifetime_of, reach_of

MOVED_SHARE = 1 / 3
# Past a long festival, and short of the same date in another year.
NEAREST_WEEKS, FARTHEST_WEEKS = 2, 45
FEWEST_WEEKS = 6
# A week with less than this share of the typical number of bursts is left out.
QUIET = 0.1
MOST_BURSTS = 12_000
SLABS = 4
# The most bursts on either side of a slab that count towards its crowds.
MOST_COUNTED = 50_000
# The log of how far a crowd may outgrow its decoys and still count as a sign of an event.
CREDIT = 2.0


class Trials(NamedTuple):
    """Pairs of different users from a decoy world."""

    x: np.ndarray
    posts: np.ndarray
    odds: np.ndarray
    """The model's log-odds."""
    real: np.ndarray
    """False for a decoy."""
    base: np.ndarray
    """The log-odds of `real` if no link were."""
    when: np.ndarray
    pairs: np.ndarray
    """The two groups, numbered within the round."""


class Slabs(NamedTuple):
    """The stretches of time on which a large collection is calibrated."""

    weeks: np.ndarray
    scored: np.ndarray
    """The first and last time of each."""
    counted: np.ndarray
    """The same with the time around them, in which crowds are counted."""

    def move(self, bursts: Bursts) -> tuple[np.ndarray, np.ndarray]:
        """As `_move`, by a draw that needs to know no other user."""
        draw = (bursts.name >> 24).astype(np.int64)
        steps = NEAREST_WEEKS + (draw >> 16) % (_farthest(self.weeks) - NEAREST_WEEKS + 1)
        moved = (draw % 2**15 < MOVED_SHARE * 2**15) & (bursts.facts[:, f.KNOWN] > 0)
        return _move(bursts, steps * np.where(draw & 2**15, 1, -1) * moved, self.weeks)

    def needed(self, bursts: Bursts) -> np.ndarray:
        """The bursts that the decoy world has in or around the stretches."""
        return _within(bursts.facts[:, f.GUESS_START] + self.move(bursts)[0], self.counted)


def busy_weeks(start: np.ndarray) -> np.ndarray:
    """The weeks in which the collection is alive: not those of wrong clocks, or of long pauses."""
    weeks, bursts = np.unique_counts(start[~np.isnan(start)] // WEEK)
    typical = np.median(np.repeat(bursts, bursts)) if len(bursts) else 0
    return weeks[bursts >= QUIET * typical]


def choose_slabs(timeline: np.ndarray, weeks: np.ndarray) -> Slabs:
    middles = (2 * np.arange(SLABS) + 1) * len(timeline) // (2 * SLABS)
    scored, counted = (
        timeline[np.clip(middles[:, None] + [-size, size], 0, len(timeline) - 1)]
        for size in (MOST_BURSTS // SLABS // 2, MOST_COUNTED)
    )
    reach = reach_of(lifetime_of(timeline))
    return Slabs(weeks, scored, counted.clip(scored[:, :1] - reach, scored[:, 1:] + reach))


def hold_trials(
    material: Material, model: Model, seed: int, lowest: float = -6
) -> Iterator[Trials]:
    """Detect in one decoy world, and give each round's pairs with log-odds above `lowest`."""
    rng, bursts = np.random.default_rng(seed), material.bursts
    weeks, owners = busy_weeks(bursts.facts[:, f.START]), int(bursts.owner.max()) + 1
    steps = rng.integers(NEAREST_WEEKS, _farthest(weeks) + 1, owners) * rng.choice([-1, 1], owners)
    moved = (rng.random(owners) < MOVED_SHARE)[bursts.owner] & (bursts.facts[:, f.KNOWN] > 0)
    shift, steps = _move(bursts, steps[bursts.owner] * moved, weeks)
    return _rounds(build_world(material, shift, _slabs(len(shift), rng)), steps, model, lowest)


def hold_slab_trials(needed: Material, usual: Usual, slabs: Slabs, model: Model) -> Trials:
    """The first round's pairs in a large collection, from only the bursts that are `needed`."""
    shift, steps = slabs.move(needed.bursts)
    keep = _within(np.sort(needed.bursts.facts[:, f.GUESS_START] + shift), slabs.scored)
    world = build_world(needed, shift, keep[: 2 * MOST_BURSTS], usual)
    return next(_rounds(world, steps, model, -6))


def _rounds(world: World, steps: np.ndarray, model: Model, lowest: float) -> Iterator[Trials]:
    steps = steps[world.burst]
    local = _unmoved_per_moved(world, steps != 0)
    for step in run_rounds(world, model):
        yield _trials(step, steps, local, lowest)


def _farthest(weeks: np.ndarray) -> int:
    return min(FARTHEST_WEEKS, len(weeks) // 2)


def _move(bursts: Bursts, steps: np.ndarray, weeks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each burst's shift in seconds, and its `steps`."""
    # Moves go round the busy weeks, so that moved users stay as dense as the others.
    week = bursts.facts[:, f.GUESS_START] // WEEK
    target = weeks[(np.searchsorted(weeks, week) + steps) % len(weeks)]
    return np.where(np.isin(week, weeks), target - week, steps) * WEEK, steps


def _within(times: np.ndarray, spans: np.ndarray) -> np.ndarray:
    return np.flatnonzero(((spans[:, :1] <= times) & (times <= spans[:, 1:])).any(axis=0))


def _slabs(bursts: int, rng: np.random.Generator) -> np.ndarray:
    """A bounded sample that keeps the collection's density: a few unbroken stretches of time."""
    stride = -(-bursts // SLABS)
    position = np.arange(bursts) + rng.integers(stride)
    return np.flatnonzero(position % stride < MOST_BURSTS // SLABS)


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
    x, posts = pair_features(step.profiles, step.pairs[usable])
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
    return Trials(x[cross], posts[cross], odds, real, base, when, pairs)
