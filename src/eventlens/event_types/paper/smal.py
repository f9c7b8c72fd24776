"""SMaL: Laplacian eigenmaps from one small eigenproblem a dimension (after Fergus et al., 2009)."""

from typing import NamedTuple

import numpy as np

from eventlens.base.errors import InputError
from eventlens.read.pictures.pca import Pca, fit_pca

SIZE = 500
_BINS, _SMOOTHING, _SIGMA = 50, 0.1, 0.2
_LEAST_EIGENVALUE = 1e-10
_LEAST_RANGE = 1e-6  # The vectors are no longer than 1, so less than this is rounding.


class Smal(NamedTuple):
    """A row of each array but `mean` for each eigenfunction, the smoothest first."""

    mean: np.ndarray
    axes: np.ndarray
    centres: np.ndarray
    values: np.ndarray  # At the bins' centres, scaled as the output is.
    limits: np.ndarray

    def embed(self, vectors: np.ndarray) -> np.ndarray:
        coordinates = Pca(self.mean, self.axes).project(vectors).clip(*self.limits.T)
        curves = zip(coordinates.T, self.centres, self.values, strict=True)
        return np.column_stack([np.interp(*curve) for curve in curves])


def fit_smal(vectors: np.ndarray, size: int = SIZE) -> Smal:
    """Fit to labelled and unlabelled vectors alike."""
    pca = fit_pca(vectors.astype(np.float64))
    rotated = pca.project(vectors).T
    varying = np.ptp(rotated, axis=1) > _LEAST_RANGE
    if not varying.any():
        raise InputError("Every row has the same tags or picture, so there is nothing to learn.")
    axes, rotated = pca.axes[varying], rotated[varying]
    bins = int(np.clip(len(vectors) // 10, 2, _BINS))
    solved = [eigenfunctions(coordinates, bins) for coordinates in rotated]
    centres, eigenvalues, functions = map(np.stack, zip(*solved, strict=True))
    order = np.argsort(eigenvalues, axis=None, kind="stable")
    kept = order[eigenvalues.flat[order] >= _LEAST_EIGENVALUE][:size]
    axis, function = np.divmod(kept, bins)
    limits = np.percentile(rotated, [2.5, 97.5], axis=1).T
    smal = Smal(pca.mean, axes[axis], centres[axis], functions[axis, function], limits[axis])
    lengths = np.linalg.norm(smal.embed(vectors), axis=0)
    return smal._replace(values=smal.values / np.maximum(lengths, 1e-12)[:, None])


def eigenfunctions(coordinates: np.ndarray, bins: int) -> tuple[np.ndarray, ...]:
    """The bins' centres, and each s and g (as a row) that solve (D - A) g = s D g."""
    counts, edges = np.histogram(coordinates, bins)
    centres = (edges[:-1] + edges[1:]) / 2
    density = counts / counts.sum() + _SMOOTHING
    density /= density.sum()
    gaps = np.subtract.outer(centres, centres)
    affinity = np.outer(density, density) * np.exp(-(gaps**2) / (2 * _SIGMA**2))
    # Scaled by the root of D on both sides, the problem is an ordinary symmetric one.
    scale = affinity.sum(axis=1) ** -0.5
    eigenvalues, vectors = np.linalg.eigh(np.eye(bins) - affinity * np.outer(scale, scale))
    return centres, eigenvalues, vectors.T * scale
