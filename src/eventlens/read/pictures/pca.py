"""Principal component analysis, without whitening."""

from typing import NamedTuple

import numpy as np


class Pca(NamedTuple):
    mean: np.ndarray
    axes: np.ndarray  # One a row, the widest first.

    def project(self, points: np.ndarray) -> np.ndarray:
        return (points - self.mean) @ self.axes.T


def fit_pca(points: np.ndarray, count: int | None = None) -> Pca:
    """At most `count` axes: n points span no more than n - 1."""
    mean = points.mean(axis=0)
    axes = np.linalg.svd(points - mean, full_matrices=False)[2]
    return Pca(mean, axes[: len(points) - 1][:count])
