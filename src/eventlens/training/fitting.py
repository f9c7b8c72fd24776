"""Fit a network to labelled pairs and decoy trials together, with Adam.

The loss on decoys is our own, so scikit-learn cannot fit it, and PyTorch is too large to require.
"""

from itertools import pairwise

import numpy as np

from eventlens.detection.calibration import decoy_loss
from eventlens.detection.model import PairNetwork, probability
from eventlens.training.examples import Examples

HIDDEN = (48, 24)
BATCH = 512
RATE, FINE_RATE = 0.004, 0.001
DECAY = 0.05


def fit_network(
    examples: Examples, steps: int, rng: np.random.Generator, start: PairNetwork | None = None
) -> PairNetwork:
    """From random weights or, in smaller steps, from those of `start`."""
    sample = examples.x[:: 1 + len(examples.x) // 200_000]
    limits = start.limits if start else np.quantile(sample, [0.0005, 0.9995], axis=0)
    limits = limits.astype(np.float32)
    x = np.clip(examples.x, *limits)
    centre, scale = x.mean(axis=0, dtype=np.float64), x.std(axis=0, dtype=np.float64) + 0.2
    x -= centre
    x /= scale
    if start:
        layers = [layer.copy() for layer in start.layers]
        layers[0][-1] += centre @ layers[0][:-1]
        layers[0][:-1] *= scale[:, None]
    else:
        layers = [
            np.vstack([rng.normal(0, wide**-0.5, (wide, out)), np.zeros(out)]).astype(np.float32)
            for wide, out in pairwise((x.shape[1], *HIDDEN, 1))
        ]
    moments = [np.zeros((2, *layer.shape), np.float32) for layer in layers]
    # Half of each weight goes into how often its example is drawn, which steadies the steps.
    weight = np.sqrt(examples.weight)
    draws = np.repeat(
        np.arange(len(x)), rng.poisson(weight * (steps * BATCH / weight.sum() * 1.01))
    )
    weight = (weight / weight[draws].mean()).astype(np.float32)
    for step, rows in enumerate(np.array_split(rng.permutation(draws), steps), 1):
        slopes = _slopes(layers, x[rows], examples.target[rows], examples.base[rows], weight[rows])
        rate = (FINE_RATE if start else RATE) * min(step / 200, 1 - step / steps)
        for layer, slope, (mean, square) in zip(layers, slopes, moments, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.005 * (slope**2 - square)
            layer[:-1] *= 1 - rate * DECAY
            layer -= rate * mean / (np.sqrt(square) + 1e-6)
            layer[np.abs(layer) < 1e-12] = 0  # Subnormal numbers are slow.
    layers[0][:-1] /= scale[:, None]
    layers[0][-1] -= centre @ layers[0][:-1]
    return PairNetwork(limits, layers, centre.astype(np.float32))


def _slopes(
    layers: list[np.ndarray],
    x: np.ndarray,
    target: np.ndarray,
    base: np.ndarray,
    weight: np.ndarray,
) -> list[np.ndarray]:
    """The gradient of the batch's loss for each layer."""
    inputs = [x]
    for layer in layers[:-1]:
        inputs.append(np.maximum(inputs[-1] @ layer[:-1] + layer[-1], 0))
    odds = inputs[-1] @ layers[-1][:-1, 0] + layers[-1][-1, 0]
    of_decoys = decoy_loss(odds, target, np.nan_to_num(base), 0.002)[1]
    error = np.where(np.isnan(base), probability(odds) - target, of_decoys) * weight / len(x)
    error, slopes = error.astype(np.float32)[:, None], []
    for layer, given in zip(layers[::-1], inputs[::-1], strict=True):
        slopes.append(np.vstack([given.T @ error, error.sum(axis=0)]))
        if given is not x:
            error = (error @ layer[:-1].T) * (given > 0)
    return slopes[::-1]
