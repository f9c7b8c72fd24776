"""Training pairs, gathered by running the detector with the model so far."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from eventlens.detection import facts as f
from eventlens.detection.decoys import hold_trials
from eventlens.detection.features import AT, raw_feature
from eventlens.detection.model import Model, are_passers_by, between_users, probability
from eventlens.detection.profiles import TRAIT
from eventlens.detection.rounds import Round, run_rounds
from eventlens.detection.world import build_world
from eventlens.training.lessons import Lesson

MOST_PAIRS_A_ROUND = 8000
DECOY_WORLDS = 4
LONG_PAUSE_HOURS = 6


class Examples(NamedTuple):
    x: np.ndarray
    target: np.ndarray
    """Whether the pair is of one event or, where `base` is set, real rather than a decoy."""
    base: np.ndarray
    weight: np.ndarray


def joined(gathered: list[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*gathered, strict=True)))


def gather(
    lesson: Lesson, model: Model, rounds: int, rng: np.random.Generator
) -> Iterator[Examples]:
    if lesson.event is None:
        for seed in rng.integers(1000, 2**31, DECOY_WORLDS).tolist():
            for trials in islice(hold_trials(lesson.material, model, seed, -np.inf), rounds):
                rows, weight = _sample(probability(trials.odds), rng)
                apart = are_passers_by(x := trials.x[rows])
                yield Examples(
                    x, trials.real[rows] & ~apart, np.where(apart, np.nan, trials.base[rows]),
                    weight * trials.weight[rows] * lesson.weight / DECOY_WORLDS,
                )  # fmt: skip
        return
    world = build_world(lesson.material)
    for step in islice(run_rounds(world, model), rounds):
        yield labelled_pairs(step, lesson, rng)


def labelled_pairs(step: Round, lesson: Lesson, rng: np.random.Generator) -> Examples:
    """Pairs of two events of one story teach nothing, as people draw that line differently."""
    assert lesson.event is not None
    event, story = (_commonest(step.group, one)[step.pairs] for one in (lesson.event, lesson.story))
    is_same = (event[:, 0] == event[:, 1]) & (event[:, 0] >= 0)
    is_other = (story[:, 0] != story[:, 1]) & (story.min(axis=1, initial=0) >= 0)
    known = np.flatnonzero(is_same | is_other)
    # A mistake between large groups costs more.
    stake = 1 / (1 / step.profiles.facts[:, f.ITEMS][step.pairs[known]]).sum(axis=1)
    bursts = step.profiles.traits[:, TRAIT.bursts][step.pairs[known]].min(axis=1, initial=np.inf)
    stake = np.sqrt(stake.clip(0, 64) * (bursts / 8).clip(1, 50))
    difficulty = np.abs(is_same - probability(step.odds))[known]
    rows, weight = _sample(difficulty + (bursts - 1) / 100, rng)
    rows, weight = known[rows], weight * lesson.weight * stake[rows]
    x = step.features(rows)
    weight *= ~(is_same[rows] & _is_long_apart(x) & ~between_users(x))
    return Examples(x, is_same[rows] & ~are_passers_by(x), np.full(len(rows), np.nan), weight)


def _is_long_apart(x: np.ndarray) -> np.ndarray:
    """After a long pause and with no word shared, a label knows more than the items show."""
    is_timed = raw_feature(x, AT.blind) + raw_feature(x, AT.vague) < 0.5
    is_late = raw_feature(x, AT.gap) > LONG_PAUSE_HOURS
    return is_timed & is_late & (raw_feature(x, AT.cosine) < 0.01)


def _commonest(group: np.ndarray, label: np.ndarray) -> np.ndarray:
    """The commonest label among each group's bursts, or -1."""
    keys, counts = np.unique_counts((group.astype(np.int64) << 32 | label)[label >= 0])
    keys = keys[np.argsort(counts, kind="stable")]
    found = np.full(group.max() + 1, -1)
    found[keys >> 32] = keys & 0xFFFFFFFF
    return found


def _sample(difficulty: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Mostly the hard pairs, with weights that keep the odds true."""
    chance = np.minimum(0.04 + 3 * difficulty, 1)
    thinning = min(1, MOST_PAIRS_A_ROUND / (chance.sum() + 1))
    rows = np.flatnonzero(rng.random(len(chance)) < chance * thinning)
    return rows, 1 / chance[rows]
