"""Training pairs, gathered by running the detector with the model so far."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from eventlens.detection import facts as f
from eventlens.detection.decoys import hold_trials
from eventlens.detection.model import KINDS, Model, probability
from eventlens.detection.rounds import Round, pair_features, run_rounds
from eventlens.detection.world import build_world
from eventlens.training.sets import Lesson

MOST_PAIRS_A_ROUND = 8000
DECOY_WORLDS = 10


class Examples(NamedTuple):
    x: np.ndarray
    posts: np.ndarray
    target: np.ndarray
    """Whether the pair is of one event or, where `base` is set, real rather than a decoy."""
    base: np.ndarray
    weight: np.ndarray


def by_kind(gathered: list[Examples]) -> Iterator[tuple[str, Examples]]:
    """All the examples of photos, and all those of posts."""
    every = Examples(*map(np.concatenate, zip(*gathered, strict=True)))
    for kind, rows in zip(KINDS, (~every.posts, every.posts), strict=True):
        yield kind, Examples(*(column[rows] for column in every))


def gather(
    lesson: Lesson, model: Model, rounds: int, rng: np.random.Generator
) -> Iterator[Examples]:
    if lesson.label is None:
        for seed in rng.integers(1000, 2**31, DECOY_WORLDS):
            for trials in islice(hold_trials(lesson.material, model, seed, -np.inf), rounds):
                rows, weight = _sample(probability(trials.odds), rng)
                yield Examples(
                    trials.x[rows], trials.posts[rows], trials.real[rows], trials.base[rows],
                    weight * lesson.weight / DECOY_WORLDS,
                )  # fmt: skip
        return
    world = build_world(lesson.material)
    for step in islice(run_rounds(world, model), rounds):
        examples = _labelled(step, lesson.label, rng)
        yield examples._replace(weight=examples.weight * lesson.weight)


def _labelled(step: Round, label: np.ndarray, rng: np.random.Generator) -> Examples:
    # A group takes the commonest label among its bursts.
    keys, counts = np.unique_counts((step.group.astype(np.int64) << 32 | label)[label >= 0])
    keys = keys[np.argsort(counts, kind="stable")]
    event = np.full(len(step.profiles.facts), -1)
    event[keys >> 32] = keys & 0xFFFFFFFF
    a, b = event[step.pairs].T
    known = np.flatnonzero((a >= 0) & (b >= 0))
    same = (a == b)[known]
    rows, weight = _sample(np.abs(same - probability(step.odds[known])), rng)
    pairs = step.pairs[known[rows]]
    # A mistake between large groups costs more.
    stake = 1 / (1 / step.profiles.facts[:, f.ITEMS][pairs]).sum(axis=1)
    x, posts = pair_features(step.profiles, pairs)
    weight = weight * np.clip(stake, 0, 64) ** 0.5
    return Examples(x, posts, same[rows], np.full(len(rows), np.nan), weight)


def _sample(difficulty: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Mostly the hard pairs, with weights that keep the odds true."""
    chance = np.minimum(0.04 + 3 * difficulty, 1)
    thinning = min(1, MOST_PAIRS_A_ROUND / (chance.sum() + 1))
    rows = np.flatnonzero(rng.random(len(chance)) < chance * thinning)
    return rows, 1 / chance[rows]
