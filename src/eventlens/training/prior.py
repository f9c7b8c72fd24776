"""Train in generations, so that the model learns from the groups that it makes itself."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from eventlens.base.network import Network
from eventlens.base.progress import Progress, silent
from eventlens.detection import facts as f
from eventlens.detection.features import FEATURES
from eventlens.detection.model import CONFIDENCE_FEATURES, Model, probability
from eventlens.detection.rounds import THRESHOLDS, run_rounds
from eventlens.detection.world import build_world
from eventlens.training.examples import Examples, gather, joined
from eventlens.training.fitting import fit_network
from eventlens.training.lessons import SIMULATED, Lesson
from eventlens.training.real import WEIGHTS, real_lessons
from eventlens.training.simulated import WORLDS, simulated_lessons
from eventlens.training.stories import (
    NEWS,
    fit_stories,
    real_story_lessons,
    simulated_story_lessons,
)

GENERATIONS = 3
STEPS = 36_000


def make_lessons(data: Path | None, worlds: int = WORLDS) -> list[Lesson]:
    """Of simulated worlds and, with their folder, of the real sets."""
    lessons: list[Lesson] = []
    if data:
        lessons += [lesson for name in WEIGHTS for lesson in real_lessons(data, name)]
        lessons += [lesson for name in NEWS for lesson in real_story_lessons(data, name)]
    return [*lessons, *simulated_lessons(worlds), *simulated_story_lessons(worlds // 6)]


def train_prior(
    lessons: Sequence[Lesson], steps: int = STEPS, progress: Progress = silent
) -> Model:
    rng = np.random.default_rng(0)
    model = Model(_blank(len(FEATURES)), _blank(len(CONFIDENCE_FEATURES)), _blank(len(FEATURES)))
    every = [lesson for lesson in lessons if len(lesson.material.bursts.owner)]
    lessons = [lesson for lesson in every if not lesson.stories_only]
    gathered: list[Examples] = []
    with threadpool_limits(1, "blas"):
        for generation in range(GENERATIONS):
            progress(f"generation {generation + 1} of {GENERATIONS}")
            # The blank model makes no groups, so a first round of some lessons is all it can use.
            some, rounds = (lessons, len(THRESHOLDS)) if generation else (lessons[::3], 1)
            gathered = gathered if generation > 1 else []
            gathered += [found for lesson in some for found in gather(lesson, model, rounds, rng)]
            effort = max(steps // 3 ** (GENERATIONS - 1 - generation), 100)
            model = replace(model, network=fit_network(joined(gathered), effort, rng))
        progress("calibrating the confidence of events")
        labelled = [lesson for lesson in lessons if lesson.event is not None]
        real = [lesson for lesson in labelled if lesson.source != SIMULATED]
        model = replace(model, confidence=fit_confidence(real or labelled, model))
        progress("joining events into stories")
        return replace(model, stories=fit_stories(every, model, max(steps // 5, 100), rng))


def fit_confidence(lessons: Sequence[Lesson], model: Model) -> Network:
    """A logistic regression of the share of an event's pairs of items that are right."""
    x, right, weight = map(
        np.concatenate, zip(*(_judged(one, model) for one in lessons), strict=True)
    )
    terms, weights = np.column_stack([x, np.ones(len(x))]), np.zeros(x.shape[1] + 1)
    for _ in range(12):
        chance = probability(terms @ weights)
        information = (terms.T * weight * chance * (1 - chance)) @ terms + 0.01 * np.eye(
            len(weights)
        )
        weights += np.linalg.solve(
            information, terms.T @ (weight * (right - chance)) - 0.01 * weights
        )
    limits = np.array([x.min(axis=0), x.max(axis=0)], np.float32)
    return Network(limits, [weights[:, None].astype(np.float32)])


def _judged(lesson: Lesson, model: Model) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each event with labelled items: its features, its B-cubed precision, and its weight."""
    *_, last = run_rounds(build_world(lesson.material), model)
    known = lesson.story >= 0
    items = lesson.material.bursts.facts[known, f.ITEMS]
    cells, cell = np.unique_inverse(last.joined[known].astype(np.int64) << 32 | lesson.story[known])
    x = last.soundness()
    size = np.bincount(last.joined[known], items, len(x))
    right = np.bincount(cells >> 32, np.bincount(cell, items) ** 2, len(x)) / size.clip(1) ** 2
    # An event that is mostly unlabelled could be anything.
    judged = size > 0.5 * np.bincount(last.joined, lesson.material.bursts.facts[:, f.ITEMS])
    # Neither a large event nor a large set is to decide alone.
    weight = np.sqrt(size[judged])
    return x[judged], right[judged], weight / np.sqrt(weight.sum() + 1)


def _blank(features: int) -> Network:
    return Network(np.zeros((2, features), np.float32), [np.zeros((features + 1, 1), np.float32)])
