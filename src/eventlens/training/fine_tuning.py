"""Fine-tune the shipped networks on a user's labels."""

from dataclasses import replace

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from eventlens.detection.model import Model, load_model
from eventlens.detection.papers.stages import logit
from eventlens.detection.rounds import THRESHOLDS
from eventlens.training.examples import Examples, by_kind, gather
from eventlens.training.fitting import BATCH, fit_network
from eventlens.training.sets import make_lesson

GENERATIONS = 2
FEWEST_PAIRS = 20
# Passes over the pairs, within these limits on steps. More would make the networks forget.
PASSES, STEPS = 30, (200, 3000)


def fine_tune(items: pl.DataFrame, event: np.ndarray, rng: np.random.Generator) -> Model:
    """Each generation starts from the shipped model, with the last one's mistakes added."""
    items = items.with_columns(id=pl.int_range(pl.len()))
    lesson = make_lesson(items, items.select("id", event=event).filter(event >= 0))
    model = shipped = load_model()
    gathered: list[Examples] = []
    with threadpool_limits(1, "blas"):
        for _ in range(GENERATIONS):
            gathered += gather(lesson, model, len(THRESHOLDS), rng)
            networks = dict(shipped.networks)
            for kind, examples in by_kind(gathered):
                if len(examples.x) >= FEWEST_PAIRS:
                    steps = int(np.clip(PASSES * len(examples.x) // BATCH, *STEPS))
                    networks[kind] = fit_network(examples, steps, rng, start=networks[kind])
            model = Model(networks)
    return model


def with_threshold(model: Model, threshold: float) -> Model:
    """The model that gives even odds where this one gives `threshold`."""
    networks = {}
    for kind, network in model.networks.items():
        last = network.layers[-1].copy()
        last[-1] -= logit(threshold)
        networks[kind] = replace(network, layers=[*network.layers[:-1], last])
    return Model(networks)
