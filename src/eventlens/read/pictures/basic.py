"""The base install's descriptor: which colours a picture holds."""

import numpy as np
from PIL import Image

_BINS = 4, 16, 16
"""Brightness, red against blue, and green against both."""
_SAMPLE = 96, 96


def describe(image: Image.Image) -> np.ndarray:
    """A unit vector for an RGB image."""
    pixels = np.asarray(image.resize(_SAMPLE, Image.Resampling.BOX), np.float32).reshape(-1, 3)
    # Ratios of channels stay as they are when the exposure changes. The 12 calms dark noise.
    red, green, blue = np.log(pixels.T + 12)
    hues = np.stack([red - blue, 2 * green - red - blue])
    brightness = (pixels @ np.full(3, 1 / 766, np.float32)) ** 0.7
    places = np.vstack([brightness, 0.5 + 0.5 * hues / (np.abs(hues) + 0.5)])
    fine = 2 * np.array(_BINS)
    cells = np.ravel_multi_index(tuple((places * fine[:, None]).astype(np.intp)), tuple(fine))
    counts = np.bincount(cells, minlength=fine.prod()).reshape(fine)
    for _ in _BINS:
        # Halve each axis with overlapping bins, so that no colour sits on an edge.
        padded = np.concatenate([counts[:1], counts, counts[-1:]])
        halved = padded[:-3:2] + 3 * (padded[1:-2:2] + padded[2:-1:2]) + padded[3::2]
        counts = np.moveaxis(halved, 0, -1)
    # A low power lets one person's shirt count beside a whole wall.
    return unit(counts.ravel() ** 0.3)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scaled to length 1 along the last axis. Zeros stay zeros."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return (vectors / np.maximum(lengths, 1e-12)).astype(np.float32, copy=False)
