"""Product quantisation with coarse cells (Jégou et al., 2011), fitted to the vectors at hand."""

import numpy as np

from eventlens.base.kernel import kernel

MOST_CELLS, PROBES, MOST_CODES, CENTRES = 8192, 8, 64, 256
# k-means sees this many vectors for each centre, this many times.
SAMPLE, STEPS = 16, 5
BATCH = 4096


class Quantiser:
    def __init__(self, vectors: np.ndarray) -> None:
        count, width = vectors.shape
        cells = _k_means(vectors, min(MOST_CELLS, int(count**0.5)))
        self.probes = _nearest(vectors, cells, min(PROBES, len(cells)))
        codes = min(MOST_CODES, -(-width // 4))
        padded = np.pad(vectors, ((0, 0), (0, -width % codes)))
        self._parts = padded.reshape(count, codes, -1).swapaxes(0, 1)
        self._books = np.stack([_k_means(part, min(CENTRES, count)) for part in self._parts])
        nearest = map(_nearest, self._parts, self._books)
        self._codes = np.hstack(list(nearest)).astype(np.uint8)

    def distances(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """From each of `rows` to the codes of its row of `others`; infinite where that is -1."""
        squares = np.full(others.shape, np.inf, np.float32)
        _look_up(_squares(self._parts[:, rows], self._books), self._codes, others, squares)
        return np.sqrt(squares.clip(0))


def _squares(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    table = points @ (-2 * centres).swapaxes(-1, -2)
    table += (points**2).sum(-1)[..., None]
    table += (centres**2).sum(-1)[..., None, :]
    return table


def _nearest(points: np.ndarray, centres: np.ndarray, count: int = 1) -> np.ndarray:
    def rank(start: int) -> np.ndarray:
        table = _squares(points[start : start + BATCH], centres)
        return table.argmin(1)[:, None] if count == 1 else table.argsort(1)[:, :count].copy()

    return np.concatenate([rank(start) for start in range(0, len(points), BATCH)])


def _k_means(points: np.ndarray, count: int) -> np.ndarray:
    sample = points[np.random.default_rng(0).permutation(len(points))[: SAMPLE * count]]
    centres = sample[:count].copy()
    for _ in range(STEPS):
        owner, sums = _nearest(sample, centres)[:, 0], np.zeros_like(centres)
        np.add.at(sums, owner, sample)
        sizes = np.bincount(owner, minlength=count)[:, None]
        np.divide(sums, sizes, out=centres, where=sizes > 0, casting="unsafe")
    return centres


@kernel
def _look_up(table: np.ndarray, codes: np.ndarray, others: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(others)):
        for k in range(others.shape[1]):
            if others[row, k] >= 0:
                total = 0.0
                for part in range(codes.shape[1]):
                    total += table[part, row, codes[others[row, k], part]]
                out[row, k] = total
