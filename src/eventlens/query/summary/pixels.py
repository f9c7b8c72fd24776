"""What is known of the items' pixels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eventlens.read.pictures.basic import unit

_COPY_SHARE = 0.1
"""Vectors are copies when they are this close, as a share of the usual distance."""
_COPY_LIMITS = 0.01, 0.1


@dataclass(frozen=True)
class PixelFacts:
    """Both take row numbers, so that only the rows that matter are fetched."""

    vectors: Callable[[np.ndarray], np.ndarray] = lambda rows: np.zeros((len(rows), 0), np.float32)
    """Of unit length, or zeros where unknown."""
    sharpness: Callable[[np.ndarray], np.ndarray] = lambda rows: np.full(len(rows), np.nan)


def has_pixels(vectors: np.ndarray) -> np.ndarray:
    return np.count_nonzero(vectors, axis=1) > 0


def scenes(vectors: np.ndarray) -> np.ndarray:
    """Unit vectors of how each picture differs from the rest, so any descriptor has one scale."""
    known = has_pixels(vectors)
    if known.sum() < 2:
        return vectors
    centred = (vectors - vectors[known].mean(axis=0)) * known[:, None]
    spread = centred[known].std(axis=0)
    return unit(centred / (spread + 0.1 * np.median(spread) + 1e-6))


def copy_cosine(vectors: np.ndarray) -> float:
    """The cosine from which two of these vectors show one picture."""
    known = vectors[has_pixels(vectors)]
    usual = np.sqrt(2 * known.var(axis=0).sum()) if len(known) else 0
    return float(1 - np.clip(_COPY_SHARE * usual, *_COPY_LIMITS) ** 2 / 2)
