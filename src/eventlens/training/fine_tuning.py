"""Fine-tune the shipped network on a user's labels."""

from dataclasses import replace

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from eventlens.detection.model import Model, load_model
from eventlens.detection.papers.stages import logit
from eventlens.detection.rounds import THRESHOLDS
from eventlens.training.examples import Examples, gather, joined
from eventlens.training.fitting import BATCH, fit_network
from eventlens.training.lessons import make_lesson

GENERATIONS = 2
FEWEST_PAIRS = 20
# Passes over the pairs, within these limits on steps. More would make the network forget.
PASSES, STEPS = 30, (200, 3000)


def fine_tune(items: pl.DataFrame, event: np.ndarray, rng: np.random.Generator) -> Model:
    """Each generation starts from the shipped model, with the last one's mistakes added."""
    labelled = items.with_columns(event=pl.Series(event).replace(-1, None))
    lesson = make_lesson("own labels", labelled)
    model = shipped = load_model()
    gathered: list[Examples] = []
    with threadpool_limits(1, "blas"):
        for _ in range(GENERATIONS):
            gathered += gather(lesson, model, len(THRESHOLDS), rng)
            if len((examples := joined(gathered)).x) >= FEWEST_PAIRS:
                steps = int(np.clip(PASSES * len(examples.x) // BATCH, *STEPS))
                network = fit_network(examples, steps, rng, start=shipped.network)
                model = replace(shipped, network=network)
    return model


def with_threshold(model: Model, threshold: float) -> Model:
    """The model that gives even odds where this one gives `threshold`."""
    *hidden, last = model.network.layers
    last = last.copy()
    last[-1] -= logit(threshold)
    return replace(model, network=replace(model.network, layers=[*hidden, last]))
