"""The offset on which several scenes agree, weighed against chance.

The null is a second visit: another person sees the same things, in the same order even, but at a
pace of their own. One scene fits any offset. Each further one is evidence as far as the time since
the last is more alike on both clocks than two visits would make it.
"""

from dataclasses import dataclass

import numpy as np

from eventlens.detection.clocks import HOUR, MINUTE

# Seconds between two people's shots of one scene: from side by side to strolling apart.
_LAGS = (20, MINUTE, 3 * MINUTE, 8 * MINUTE, 20 * MINUTE)
_STRAYS, _STRAY_RANGE = 0.1, 4 * HOUR  # Sightings near an offset by chance.
_PACE = 0.4  # How much the time from one scene to the next differs between two visits...
_LONGEST_STEP = 8 * HOUR  # ...up to this time, as days have a rhythm of their own.
_CANDIDATES = 8
_MOST_SCENES = 200
_BEAT = 20  # Seconds within which two shots are of one moment.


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
    scenes: int  # Those that differ in look.
    support: np.ndarray  # The sightings that agree.


def agreements(scenes: Scenes, usable: np.ndarray) -> list[Agreement]:
    """The best supported offsets among the usable sightings, strongest first."""
    found = []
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


def _fit(offsets: np.ndarray, noise: np.ndarray, start: float) -> tuple[float, float, np.ndarray]:
    """The offset and lag that best explain the sightings, and which of them are no strays."""
    variance = noise**2 + np.array(_LAGS)[:, None] ** 2
    offset = np.full((len(_LAGS), 1), start)
    for _ in range(6):
        density = np.exp(-0.5 * (offsets - offset) ** 2 / variance) / np.sqrt(2 * np.pi * variance)
        total = density + _STRAYS / _STRAY_RANGE
        weights = density / total / variance + 1e-30
        offset = np.average(np.broadcast_to(offsets, weights.shape), 1, weights, keepdims=True)
    best = np.log(total).sum(axis=1).argmax()
    belongs = density[best] / total[best]
    return float(offset[best, 0]), _LAGS[best], belongs >= min(0.5, belongs.max())


def _agreement(scenes: Scenes, near: np.ndarray, start: float) -> Agreement:
    offset, lag, agrees = _fit(scenes.offset[near], scenes.noise[near], start)
    support = near[agrees]
    distinct = _distinct(scenes, support)
    weights = 1 / (scenes.noise[support] ** 2 + lag**2)
    misfit = (weights * (scenes.offset[support] - offset) ** 2).mean()
    # Sightings of one picture by several cameras share its error.
    independent = max(len(distinct), len(support) / 3)
    error = np.sqrt(max(misfit, 1) / weights.mean() / independent)

    noise = np.hypot(scenes.noise[distinct], lag)
    together = noise[1:] ** 2 + noise[:-1] ** 2
    apart = together + (_PACE * np.minimum(np.diff(scenes.time[distinct]), _LONGEST_STEP)) ** 2
    step = np.diff(scenes.offset[distinct]) ** 2
    evidence = 0.5 * (np.log(apart / together) - step / together + step / apart).sum()
    return Agreement(offset, float(error), 3 * lag, float(evidence), len(distinct), support)


def _distinct(scenes: Scenes, support: np.ndarray) -> np.ndarray:
    """One sighting for each look: the same desk on ten days is one scene."""
    ranked = support[np.argsort(-scenes.similarity[support], kind="stable")][:_MOST_SCENES]
    distance = 1 - scenes.vectors[ranked] @ scenes.vectors[ranked].T
    repeats = distance <= 1.5 * (1 - scenes.similarity[ranked, None]) + 0.02
    repeats |= scenes.time[ranked, None] == scenes.time[ranked]
    kept = np.zeros(len(ranked), bool)
    for index in range(len(ranked)):
        kept[index] = not repeats[index, kept].any()
    return np.sort(ranked[kept])


def on_the_beat(agreement: Agreement, gaps: np.ndarray) -> tuple[float, float]:
    """A finer offset and its error, where the cameras fired at the same moments.

    `gaps` are the clock differences of the matched pairs of pictures.
    """
    reach = max(4 * agreement.error, 15 * _BEAT)
    gaps = np.sort(gaps[np.abs(gaps - agreement.offset) <= reach])
    if len(gaps):
        counts = np.searchsorted(gaps, gaps + _BEAT) - np.searchsorted(gaps, gaps - _BEAT)
        peak = gaps[counts.argmax()]
        rival = counts[np.abs(gaps - peak) > 3 * _BEAT].max(initial=1)
        if counts.max() >= rival + 2 * np.sqrt(rival) + 1:
            return float(np.median(gaps[np.abs(gaps - peak) <= 2 * _BEAT])), _BEAT
    return agreement.offset, agreement.error
