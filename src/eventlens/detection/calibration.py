"""Correct the prior model for one collection, as far as its decoys give evidence."""

from dataclasses import replace
from typing import Any

import numpy as np

from eventlens.base.threads import in_threads
from eventlens.base.units import WEEK
from eventlens.detection import facts as f
from eventlens.detection.decoys import FEWEST_WEEKS, LARGE, Decoy, Trials, busy_weeks, plan_decoy
from eventlens.detection.features import FEATURES
from eventlens.detection.model import CALIBRATED, Model, correct, correction_terms, probability
from eventlens.detection.usage import Usual
from eventlens.detection.world import Material

FEWEST_USERS = 50
MOST_WORLDS = 4
FOLDS = 3
# How firmly the correction is held at zero. Cross-fitting picks one, or no correction at all.
FIRMNESS = (5.0, 50.0)
# The share of links between users that may be false, if every burst had one. It falls with the
# share that do: where shared events are rare they lead the listing, and a false one misleads.
FALSE_SHARE = 0.15
# So many more may be false, or a thinly photographed place would lose its few real meetings.
FEW_FALSE = 3
HIGHEST_BAR = 3.0
SURE = 3
# The share of the prior's log-odds that a correction may take away.
MOST_FLATTENED = 0.8
_TERMS = ("constant", "prior log-odds", *CALIBRATED)


def calibrate(
    material: Material, prior: Model, usual: Usual | None = None
) -> tuple[Model, dict[str, Any]]:
    """The model to use, and a record of how it came about. `usual` is the real world's."""
    facts = material.bursts.facts
    users = int(np.count_nonzero(np.bincount(material.bursts.owner[facts[:, f.KNOWN] > 0])))
    decoys = plan_decoys(facts[:, f.GUESS_START], facts[:, f.START], users)
    return calibrate_on(decoys, material, usual, prior)


def plan_decoys(timeline: np.ndarray, trusted: np.ndarray, users: int) -> list[Decoy]:
    """The worlds for a whole collection: several if it is small, and none if it is too small.

    `timeline` holds its bursts' times in order, and `trusted` those from trusted clocks.
    """
    weeks = busy_weeks(trusted)
    if users < FEWEST_USERS or len(weeks) < FEWEST_WEEKS:
        return []
    count = int(np.clip(LARGE // len(timeline), 1, MOST_WORLDS))
    return [plan_decoy(timeline, weeks, seed) for seed in range(count)]


def calibrate_on(
    decoys: list[Decoy], material: Material, usual: Usual | None, prior: Model
) -> tuple[Model, dict[str, Any]]:
    """As `calibrate`. With `usual`, the material may be only the bursts that the decoys need."""
    if not (count := len(decoys)):
        return prior, {"decoy_worlds": 0}
    worlds = in_threads(lambda decoy: next(decoy.trials(material, usual, prior)), decoys)
    trials = Trials(*map(np.concatenate, zip(*worlds, strict=True)))
    real = int(trials.real.sum())
    record = {"decoy_worlds": count, "real_pairs": real, "decoy_pairs": len(trials.real) - real}
    if real < 100 or _decoys_mislead(trials):
        return prior, record
    correction, gain = _fit_correction(trials, count)
    bar = _find_bar(worlds, correction)
    weights = dict(zip(_TERMS, correction.tolist(), strict=True))
    model = replace(prior, correction=correction.astype(np.float32), bar=bar)
    return model, record | {"held_out_gain": gain, "correction": weights, "bar": bar}


def restore(prior: Model, record: dict[str, Any]) -> tuple[Model, dict[str, Any]]:
    """What `calibrate` returned when it made `record`."""
    if tuple(record.get("correction", ())) != _TERMS:  # None, or one for another model.
        return prior, record
    correction = np.array(list(record["correction"].values()), np.float32)
    return replace(prior, correction=correction, bar=record["bar"]), record


def decoy_loss(
    odds: np.ndarray, real: np.ndarray, base: np.ndarray, leak: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For telling real pairs from decoys: the log loss, and its slope and information in `odds`.

    `leak` is the share of real links that decoys make too, by moving to another date of a series.
    """
    ratio = np.exp(np.clip(odds, -30, 30))
    seen = np.exp(base) * (1 + ratio) / (1 + leak * ratio)
    expected = seen / (1 + seen)
    link = ratio / (1 + ratio) - leak * ratio / (1 + leak * ratio)
    loss = -np.log(np.where(real, expected, 1 - expected))
    return loss, (expected - real) * link, expected * (1 - expected) * link**2


def _count_sure_links(trials: Trials) -> tuple[float, int]:
    """How many the decoys put down to chance, and how many the unmoved users have."""
    sure = trials.odds > SURE
    return np.exp(trials.base[sure & ~trials.real]).sum(), (sure & trials.real).sum()


def _decoys_mislead(trials: Trials) -> bool:
    """Chance cannot make far more sure links than there are. Decoys do where the days repeat."""
    by_chance, seen = _count_sure_links(trials)
    return bool(by_chance > 2 * seen + 50)


def _fit_correction(trials: Trials, worlds: int) -> tuple[np.ndarray, float]:
    """The weights, and the log-likelihood that they gain on weeks they were not fitted on."""
    odds, real, base = trials.odds.astype(np.float64), trials.real, trials.base
    by_chance, seen = _count_sure_links(trials)
    leak = min((by_chance + 1) / (seen + 50), 0.3)
    terms = correction_terms(trials.x, odds)
    # Only links near the threshold can change, so centre and scale on those.
    near = probability(odds) * probability(-odds) + 1e-9
    centre = np.average(terms, axis=0, weights=near)
    scale = np.sqrt(np.average((terms - centre) ** 2, axis=0, weights=near)) + 0.1
    centre[0], scale[0] = 0, 1
    terms = (terms - centre) / scale
    directions = np.array([FEATURES[name].direction for name in CALIBRATED])
    fold = (trials.when // WEEK) % FOLDS

    def fit(rows: np.ndarray, firmness: float) -> np.ndarray:
        """Penalised maximum likelihood, by Fisher scoring."""
        x, prior, outcome = terms[rows], odds[rows], (real[rows], base[rows], leak)
        # The worlds repeat much the same real pairs, so together they count as one.
        penalty, weights = firmness * worlds * np.eye(x.shape[1]), np.zeros(x.shape[1])
        for _ in range(4):
            _, slope, information = decoy_loss(prior + x @ weights, *outcome) * trials.weight[rows]
            step = np.linalg.solve(
                (x.T * information) @ x + penalty, x.T @ slope + penalty @ weights
            )
            weights -= step / max(1, np.abs(step).max())
            # Likeness must still raise the odds, and distance lower them.
            weights[1] = max(weights[1], -MOST_FLATTENED * scale[1])
            weights[2:] *= weights[2:] * directions >= 0
        return weights

    def held_out_gain(firmness: float) -> float:
        corrected = odds.copy()
        for k in range(FOLDS):
            corrected[fold == k] += terms[fold == k] @ fit(fold != k, firmness)
        before, after = (
            decoy_loss(o, real, base, leak)[0] @ trials.weight for o in (odds, corrected)
        )
        return float(before - after) / worlds

    gain, firmness = max((held_out_gain(firmness), firmness) for firmness in FIRMNESS)
    correction = fit(fold >= 0, firmness) / scale * (gain > 1)
    correction[0] -= correction @ centre
    return correction, gain


def _find_bar(worlds: list[Trials], correction: np.ndarray) -> float:
    """The log-odds that links between users must clear, from each unmoved burst's best one."""
    best = []
    for trials in worlds:
        odds = correct(trials.x, trials.odds, correction)[trials.real]
        top = np.full(trials.pairs.max(initial=0) + 1, -np.inf)
        np.maximum.at(top, trials.pairs[trials.real].ravel(), np.repeat(odds, 2))
        best.append(top[np.isfinite(top)])
    odds = np.sort(np.concatenate(best))[::-1]
    allowed = FALSE_SHARE * np.mean(odds > 0) * np.arange(1, len(odds) + 1)
    too_false = np.cumsum(probability(-odds)) > allowed + FEW_FALSE * len(worlds)
    return float(min(odds[too_false].max(initial=0), HIGHEST_BAR))
