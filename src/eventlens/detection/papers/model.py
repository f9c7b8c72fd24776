"""A paper's same-event model: a linear SVM or decision trees, held as plain arrays."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from eventlens.base.kernel import kernel
from eventlens.base.model_files import open_arrays, save_arrays
from eventlens.detection.papers.features import COLUMNS, FEATURES

FEATURE, LEFT, RIGHT = range(3)
CUT, VALUE = range(2)


@dataclass(frozen=True)
class PaperModel:
    """The log-odds are `bias`, plus `weights` times the features scaled from `low` and `high` to
    0 and 1, plus the value of a leaf in each tree. An SVM has no trees, and trees no weights."""

    method: str
    threshold: float
    bias: float
    low: np.ndarray
    high: np.ndarray
    weights: np.ndarray
    roots: np.ndarray
    branches: np.ndarray
    """Each tree node's FEATURE, and its LEFT and RIGHT child, which are -1 in a leaf."""
    values: np.ndarray
    """Each tree node's CUT and VALUE."""

    @property
    def columns(self) -> np.ndarray:
        return np.array([COLUMNS.index(name) for name in FEATURES[self.method]])

    def log_odds(self, x: np.ndarray) -> np.ndarray:
        """For rows of `pair_features`."""
        odds = np.full(len(x), self.bias, np.float32)
        per_unit, trees = self.weights / (self.high - self.low), (self.branches, self.values)
        _score(x, self.columns, self.low, self.high, per_unit, self.roots, *trees, odds)
        return odds

    def shares(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """The log-odds of one pair, as a start and what each feature adds to it."""
        own, start = x[self.columns], self.bias + self.values[self.roots, VALUE].sum()
        shares = self.weights * (own.clip(self.low, self.high) - self.low) / (self.high - self.low)
        for node in self.roots:
            while self.branches[node, LEFT] >= 0:
                feature, left, right = self.branches[node]
                child = left if own[feature] <= self.values[node, CUT] else right
                shares[feature] += self.values[child, VALUE] - self.values[node, VALUE]
                node = child
        return float(start), shares

    def save(self, path: Path) -> None:
        names = [part.name for part in fields(self)[1:]]
        save_arrays(path, self.method, {name: np.array(getattr(self, name)) for name in names})

    @classmethod
    def load(cls, path: Path, method: str | None = None) -> "PaperModel":
        with open_arrays(path, method) as file:
            name, threshold, bias, *arrays = (file[part.name] for part in fields(cls))
            kinds = (float, float, float, np.int64, np.int64, float)
            arrays = [np.array(a, kind, order="C") for a, kind in zip(arrays, kinds, strict=True)]
            model = cls(name.item(), float(threshold), float(bias), *arrays)
            if not model._is_sound():
                raise ValueError("unsound arrays")
            return model

    def _is_sound(self) -> bool:
        """The kernel checks no bounds, and a tree that loops would never end."""
        count, nodes = len(FEATURES[self.method]), len(self.values)
        numbers = (self.low, self.high, self.weights, self.values)
        shapes = [part.shape for part in (*numbers, self.branches)]
        if shapes != [(count,)] * 3 + [(nodes, 2), (nodes, 3)] or self.roots.ndim != 1:
            return False
        inner = np.flatnonzero(self.branches[:, LEFT] >= 0)
        feature, children = self.branches[inner, FEATURE], self.branches[inner, LEFT:]
        checks = [
            *(np.isfinite(part) for part in (*numbers, np.array(self.bias))),
            0 < self.threshold < 1,
            self.low < self.high,
            (self.roots >= 0) & (self.roots < nodes),
            (feature >= 0) & (feature < count),
            (children > inner[:, None]) & (children < nodes),
        ]
        return all(map(np.all, checks))


def shipped(method: str, classifier: str) -> Path:
    return Path(__file__).with_name(f"{method}-{classifier}.npz")


@kernel
def _score(
    x: np.ndarray,
    columns: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    per_unit: np.ndarray,
    roots: np.ndarray,
    branches: np.ndarray,
    values: np.ndarray,
    odds: np.ndarray,
) -> None:
    for p in range(len(x)):
        total = 0.0
        for k in range(len(columns)):
            total += per_unit[k] * (min(max(x[p, columns[k]], low[k]), high[k]) - low[k])
        for node in roots:
            while branches[node, LEFT] >= 0:
                above = x[p, columns[branches[node, FEATURE]]] > values[node, CUT]
                node = branches[node, LEFT + above]
            total += values[node, VALUE]
        odds[p] += total
