"""Fit a network to labelled pairs and decoy trials together, with Adam.

The loss on decoys is our own, so scikit-learn cannot fit it, and PyTorch is too large to require.
"""

from itertools import pairwise

import numpy as np

from eventlens.base.network import Network
from eventlens.detection.calibration import decoy_loss
from eventlens.detection.features import DIRECTIONS
from eventlens.detection.model import probability
from eventlens.training.examples import Examples

HIDDEN = (64, 24)
BATCH = 1024
RATE, FINE_RATE = 0.03, 0.003
DECAY = 0.05


def weight_signs(widths: list[int]) -> list[np.ndarray]:
    """The sign that each weight must keep, or 0 where it is free.

    Half of the hidden units rise with the evidence for a link and half fall. With these signs,
    every path from a feature to the log-odds acts in that feature's direction.
    """
    directions = [DIRECTIONS, *((-1.0) ** np.arange(width) for width in widths)]
    return [np.outer(given, out).astype(np.float32) for given, out in pairwise(directions)]


def fit_network(
    examples: Examples,
    steps: int,
    rng: np.random.Generator,
    start: Network | None = None,
    hidden: tuple[int, ...] = HIDDEN,
) -> Network:
    """From random weights or, in smaller steps, from those of `start`."""
    sample = examples.x[:: 1 + len(examples.x) // 200_000]
    limits = start.limits if start else np.quantile(sample, [0.0005, 0.9995], axis=0)
    limits = limits.astype(np.float32)
    x = np.clip(examples.x, *limits)
    centre, scale = x.mean(axis=0, dtype=np.float64), sample.std(axis=0, dtype=np.float64) + 0.2
    x -= centre
    x /= scale
    signs = weight_signs([layer.shape[1] for layer in start.layers] if start else [*hidden, 1])
    if start:
        layers = [layer.copy() for layer in start.layers]
        layers[0][-1] += centre @ layers[0][:-1]
        layers[0][:-1] *= scale[:, None]
    else:
        layers = [_random_layer(sign, rng) for sign in signs]
    moments = [np.zeros((2, *layer.shape), np.float32) for layer in layers]
    # Half of each weight goes into how often its example is drawn, which steadies the steps.
    weight = np.sqrt(examples.weight)
    draws = np.repeat(
        np.arange(len(x)), rng.poisson(weight * (steps * BATCH / weight.sum() * 1.01))
    )
    weight = (weight / weight[draws].mean()).astype(np.float32)
    for step, rows in enumerate(np.array_split(rng.permutation(draws), steps), 1):
        batch = x.take(rows, axis=0)
        slopes = _slopes(layers, batch, examples.target[rows], examples.base[rows], weight[rows])
        rate = (FINE_RATE if start else RATE) * min(step / 200, 1 - step / steps)
        for layer, sign, slope, (mean, square) in zip(layers, signs, slopes, moments, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.005 * (slope**2 - square)
            layer[:-1] *= 1 - rate * DECAY
            layer -= rate * mean / (np.sqrt(square) + 1e-6)
            layer[:-1] *= layer[:-1] * sign >= 0
            if not step % 50:  # Subnormal numbers are slow.
                for values in (layer, mean, square):
                    values[np.abs(values) < 1e-20] = 0
    layers[0][:-1] /= scale[:, None]
    layers[0][-1] -= centre @ layers[0][:-1]
    return Network(limits, layers)


def _random_layer(sign: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sparse, as units whose weights all have a fixed sign would otherwise start out alike."""
    weights = rng.normal(0, len(sign) ** -0.5, sign.shape)
    weights *= weights * sign >= 0
    return np.vstack([weights, np.zeros(sign.shape[1])]).astype(np.float32)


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
