"""What training needs of each method: to fit its model, and to ask that about pairs of items."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from eventlens.base.settings import Settings
from eventlens.detection.model import save_model
from eventlens.detection.papers.features import pair_features
from eventlens.detection.papers.fitting import fit
from eventlens.detection.papers.recipe import PAPERS, make_recipe
from eventlens.detection.papers.stages import choose_model, logit
from eventlens.detection.papers.traits import gather_traits
from eventlens.detection.pipeline import prior_of
from eventlens.detection.profiles import build_profiles
from eventlens.detection.rounds import score_pairs
from eventlens.detection.world import build_world, prepare
from eventlens.training.fine_tuning import fine_tune, with_threshold
from eventlens.training.labelled import Labelled

# Of those that do equally well, the first is chosen.
THRESHOLDS = (0.5, 0.3, 0.7)
PAPER_THRESHOLDS = (0.5, 0.8, 0.9, 0.97, 0.99, 0.997)


def thresholds_of(settings: Settings) -> tuple[float, ...]:
    if settings.method not in PAPERS:
        return THRESHOLDS
    fixed = make_recipe(settings.method, settings.tuning).threshold
    return (fixed,) if fixed else PAPER_THRESHOLDS


def learn(
    data: Labelled, event: np.ndarray, settings: Settings, seed: int
) -> Callable[[float, Path], None]:
    """Fit to the labels in `event`. The result saves the model with a given threshold."""
    if settings.method not in PAPERS:
        tuned = fine_tune(data.items, event, np.random.default_rng(seed))
        return lambda threshold, path: save_model(with_threshold(tuned, threshold), path)
    recipe = make_recipe(settings.method, settings.tuning)
    evidence = data.items, data.words, data.looks
    model = fit(recipe.method, *evidence, event, recipe.classifier, recipe.entities, seed)
    return lambda threshold, path: replace(model, threshold=threshold).save(path)


def links(data: Labelled, settings: Settings, pairs: np.ndarray) -> np.ndarray:
    """Whether the model alone, with no clustering, links each pair of dated items."""
    if settings.method in PAPERS:
        recipe = make_recipe(settings.method, settings.tuning)
        model = choose_model(recipe, settings.model)
        traits = gather_traits(recipe.method, data.items, data.words, data.looks, recipe.entities)
        odds = model.log_odds(pair_features(traits, traits.node[pairs]))
        return odds > logit(recipe.threshold or model.threshold)
    material = prepare(data.items, data.words, settings.machine_tags)
    world, bursts = build_world(material), material.bursts.of_item[pairs].astype(np.int32)
    linked = bursts[:, 0] == bursts[:, 1]
    apart = np.sort(bursts[~linked], axis=1)[:, ::-1].copy()  # Later first, as candidates are.
    alone, no_ties = np.arange(len(world.burst), dtype=np.int32), np.zeros(len(apart), np.float32)
    profiles = build_profiles(world, alone, apart, np.zeros(len(alone)))
    linked[~linked] = score_pairs(profiles, apart, no_ties, prior_of(settings))[0] > 0
    return linked
