"""Correct the prior model for one collection, as far as its decoys give evidence."""

from dataclasses import replace
from typing import Any

import numpy as np

from eventlens.detection import facts as f
from eventlens.detection.clocks import WEEK
from eventlens.detection.decoys import FEWEST_WEEKS, MOST_BURSTS, hold_trials, weeks_spanned
from eventlens.detection.model import CALIBRATED, Model, correction_terms, probability
from eventlens.detection.world import Material
from eventlens.threads import in_threads

FEWEST_USERS = 50
MOST_WORLDS = 4
FOLDS = 3
# How firmly the correction is held at zero. Cross-fitting picks one, or no correction at all.
FIRMNESS = (30.0, 300.0)


def calibrate(material: Material, prior: Model) -> tuple[Model, dict[str, Any]]:
    """The model to use, and a record of how it came about."""
    bursts = material.bursts
    users = len(np.unique(bursts.owner[bursts.facts[:, f.KNOWN] > 0]))
    if users < FEWEST_USERS or weeks_spanned(material)[1] < FEWEST_WEEKS:
        return prior, {"decoy_worlds": 0}
    worlds = int(np.clip(6 * MOST_BURSTS // len(bursts.owner), 1, MOST_WORLDS))
    held = in_threads(lambda seed: list(hold_trials(material, prior, seed)), range(worlds))
    x, odds, real, base, when = (
        np.concatenate([getattr(trials, name) for world in held for trials in world])
        for name in ("x", "odds", "real", "base", "when")
    )
    record = {"decoy_worlds": worlds, "real_pairs": int(real.sum()), "decoys": int((~real).sum())}
    if len(odds) < 100:
        return prior, record
    terms = correction_terms(x, odds).astype(np.float64)
    # The correction turns on the links near the threshold, so centre and scale it on those.
    near = probability(odds) * probability(-odds)
    centre = np.average(terms, axis=0, weights=near)
    scale = np.sqrt(np.average((terms - centre) ** 2, axis=0, weights=near)) + 0.1
    centre[0], scale[0] = 0, 1
    terms = (terms - centre) / scale
    fold = (when // WEEK) % FOLDS

    def fit(rows: np.ndarray, firmness: float) -> np.ndarray:
        return _fit(terms[rows], odds[rows], real[rows], base[rows], firmness * worlds)

    def held_out_gain(firmness: float) -> float:
        corrected = odds.astype(np.float64)
        for k in range(FOLDS):
            corrected[fold == k] += terms[fold == k] @ fit(fold != k, firmness)
        return float((decoy_loss(odds, real, base)[0] - decoy_loss(corrected, real, base)[0]).sum())

    gain, firmness = max((held_out_gain(firmness), firmness) for firmness in FIRMNESS)
    if gain <= worlds:
        return prior, record
    correction = fit(fold >= 0, firmness) / scale
    correction[0] -= correction @ centre
    names = ("constant", "prior log-odds", *CALIBRATED)
    record |= {
        "held_out_gain": gain,
        "correction": dict(zip(names, correction.tolist(), strict=True)),
    }
    return replace(prior, correction=correction.astype(np.float32)), record


def decoy_loss(
    odds: np.ndarray, real: np.ndarray, base: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For telling real pairs from decoys: the log loss, and its slope and information in `odds`."""
    seen = base + np.logaddexp(0, odds)
    expected, link = probability(seen), probability(odds)
    loss = np.logaddexp(0, seen) - real * seen
    return loss, (expected - real) * link, expected * (1 - expected) * link**2


def _fit(
    terms: np.ndarray, odds: np.ndarray, real: np.ndarray, base: np.ndarray, firmness: float
) -> np.ndarray:
    """Penalised maximum likelihood, by Fisher scoring."""
    weights = np.zeros(terms.shape[1])
    for _ in range(5):
        _, slope, information = decoy_loss(odds + terms @ weights, real, base)
        curvature = (terms.T * information) @ terms + firmness * np.eye(len(weights))
        weights -= np.clip(np.linalg.solve(curvature, terms.T @ slope + firmness * weights), -1, 1)
    return weights
