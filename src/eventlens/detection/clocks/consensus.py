"""The offset on which several scenes agree, weighed against chance.

The null is a second visit: another person sees the same things, in the same order even, but at a
pace of their own. One scene fits any offset. Each further one is evidence as far as the time since
the last is more alike on both clocks than two visits would make it.
"""

from dataclasses import dataclass

import numpy as np

from eventlens.base.units import HOUR, MINUTE

# Seconds between two people's shots of one scene: from side by side to strolling apart.
_LAGS = np.array([20, MINUTE, 3 * MINUTE, 8 * MINUTE, 20 * MINUTE, 20, MINUTE])
# People who start and stop shooting together make even a long scene exact.
_SCATTERED = np.array([1, 1, 1, 1, 1, 0, 0])
_STRAYS, _STRAY_RANGE = 0.1, 4 * HOUR  # Sightings near an offset by chance.
_PACE = 0.4  # How much the time from one scene to the next differs between two visits...
_LONGEST_STEP = 8 * HOUR  # ...up to this time, as days have a rhythm of their own.
_CANDIDATES = 8
_MOST_SCENES = 200
_BEATS = (5, 20, 60)  # Seconds within which two shots are of one moment.


@dataclass(frozen=True)
class Scenes:
    """One stretch's sightings of cameras whose clocks are settled, in order of time."""

    time: np.ndarray
    offset: np.ndarray
    noise: np.ndarray
    similarity: np.ndarray
    vectors: np.ndarray


@dataclass(frozen=True)
class Agreement:
    offset: float
    error: float  # Standard error of the offset.
    reach: float  # How far a sighting may lie from it.
    evidence: float  # Log odds against chance.
    gain: float  # Log odds against a right clock.
    scenes: int  # Those that differ in look.
    support: np.ndarray  # The sightings that agree.


def agreements(scenes: Scenes, usable: np.ndarray) -> list[Agreement]:
    """The best supported offsets among the usable sightings, strongest first."""
    found: list[Agreement] = []
    left = np.flatnonzero(usable)
    left = left[np.argsort(scenes.offset[left], kind="stable")]
    window = HOUR / 2
    while len(left) and len(found) < _CANDIDATES:
        offsets = scenes.offset[left]
        weight = np.append(0, np.cumsum(1 / (1.05 - scenes.similarity[left])))
        votes = sum(
            weight[np.searchsorted(offsets, offsets + width)]
            - weight[np.searchsorted(offsets, offsets - width)]
            for width in (window, window / 4, window / 16)
        )
        peak = left[np.argmax(votes)]
        near = left[np.abs(offsets - scenes.offset[peak]) <= _STRAY_RANGE / 2]
        best = _agreement(scenes, np.sort(near), scenes.offset[peak])
        found.append(best)
        left = left[~np.isin(left, best.support) & (left != peak)]
    return sorted(found, key=lambda one: -one.evidence)


def _densities(misses: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each lag: each sighting's chance of being no stray, its variance, and the likelihood."""
    variance = (_SCATTERED[:, None] * noise) ** 2 + _LAGS[:, None] ** 2
    density = np.exp(-0.5 * misses**2 / variance) / np.sqrt(2 * np.pi * variance)
    total = density + _STRAYS / _STRAY_RANGE
    return density / total, variance, np.log(total).sum(axis=1)


def _agreement(scenes: Scenes, near: np.ndarray, start: float) -> Agreement:
    offsets, centres = scenes.offset[near], np.full((len(_LAGS), 1), start)
    for _ in range(6):
        belongs, variance, likelihood = _densities(offsets - centres, scenes.noise[near])
        pull = belongs / variance + 1e-30
        centres = (pull * offsets).sum(axis=1, keepdims=True) / pull.sum(axis=1, keepdims=True)
    # Exact agreement must be clear, as a few scenes can fall together by luck.
    likelihood -= 3 * (1 - _SCATTERED)
    best = likelihood.argmax()
    offset, lag = float(centres[best, 0]), float(_LAGS[best])
    agrees = belongs[best] >= min(0.5, belongs[best].max())
    support = near[agrees]
    distinct = _distinct(scenes, support)
    weights = 1 / variance[best, agrees]
    misfit = (weights * (scenes.offset[support] - offset) ** 2).mean()
    # Sightings of one picture by several cameras share its error.
    independent = max(len(distinct), len(support) / 3)
    error = np.sqrt(max(misfit, 1) / weights.mean() / independent)
    gain = likelihood[best] - _densities(offsets, scenes.noise[near])[2].max()
    gain *= independent / len(support)

    noise = np.hypot(_SCATTERED[best] * scenes.noise[distinct], lag)
    together = noise[1:] ** 2 + noise[:-1] ** 2
    apart = together + (_PACE * np.minimum(np.diff(scenes.time[distinct]), _LONGEST_STEP)) ** 2
    step = np.diff(scenes.offset[distinct]) ** 2
    evidence = 0.5 * (np.log(apart / together) - step / together + step / apart).sum()
    return Agreement(offset, float(error), 3 * lag, float(evidence), gain, len(distinct), support)


def _distinct(scenes: Scenes, support: np.ndarray) -> np.ndarray:
    """One sighting for each look: the same desk on ten days is one scene."""
    ranked = support[np.argsort(-scenes.similarity[support], kind="stable")][:_MOST_SCENES]
    vectors = scenes.vectors[ranked]
    distance = 1 - vectors @ vectors.T
    repeats = distance <= 1.5 * (1 - scenes.similarity[ranked, None]) + 0.02
    repeats |= scenes.time[ranked, None] == scenes.time[ranked]
    kept = np.zeros(len(ranked), bool)
    for index in range(len(ranked)):
        kept[index] = not repeats[index, kept].any()
    return np.sort(ranked[kept])


def on_the_beat(agreement: Agreement, gaps: np.ndarray) -> float | None:
    """A finer offset, if the cameras clearly fired at the same moments.

    `gaps` are the clock differences of the matched pairs of pictures.
    """
    for beat in _BEATS:
        reach = max(4 * agreement.error, 15 * beat)
        near = np.sort(gaps[np.abs(gaps - agreement.offset) <= reach])
        if len(near):
            counts = np.searchsorted(near, near + beat) - np.searchsorted(near, near - beat)
            miss = np.abs(near - near[counts.argmax()])
            rival = counts[miss > 3 * beat].max(initial=1)
            if counts.max() >= rival + 2.5 * np.sqrt(rival) + 1:
                return float(np.median(near[miss <= 2 * beat]))
    return None
