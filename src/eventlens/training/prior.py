"""Train in generations, so that the model learns from the clusters that it makes itself."""

import numpy as np
from threadpoolctl import threadpool_limits

from eventlens.base.progress import Progress, silent
from eventlens.detection.features import FEATURES
from eventlens.detection.model import KINDS, Model, PairNetwork
from eventlens.detection.rounds import THRESHOLDS
from eventlens.training.examples import Examples, by_kind, gather
from eventlens.training.fitting import fit_network
from eventlens.training.sets import Lesson, anonymous_lessons

GENERATIONS = 3


def train_prior(lessons: list[Lesson], steps: int = 20_000, progress: Progress = silent) -> Model:
    rng, width = np.random.default_rng(0), len(FEATURES)
    blank = np.zeros((width + 1, 1), np.float32)
    model = Model(
        dict.fromkeys(KINDS, PairNetwork(np.zeros((2, width), np.float32), [blank], blank[1:, 0]))
    )
    lessons = [lesson for lesson in lessons if len(lesson.material.bursts.owner)]
    gathered: list[Examples] = []
    with threadpool_limits(1, "blas"):
        for generation in range(GENERATIONS):
            progress(f"generation {generation + 1} of {GENERATIONS}")
            # The blank model makes no clusters, so only its first round teaches anything.
            rounds = len(THRESHOLDS) if generation else 1
            if generation + 1 == GENERATIONS:
                lessons = lessons + [
                    new for old in lessons for new in anonymous_lessons(old, model)
                ]
            gathered = gathered if generation > 1 else []
            gathered += [
                found for lesson in lessons for found in gather(lesson, model, rounds, rng)
            ]
            effort = steps if generation + 1 == GENERATIONS else steps // 4
            model = Model({kind: fit_network(own, effort, rng) for kind, own in by_kind(gathered)})
    return model
