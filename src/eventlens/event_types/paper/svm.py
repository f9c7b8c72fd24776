"""One-against-rest linear SVMs, read by max-score or if-max-score."""

from typing import NamedTuple

import numpy as np

from eventlens.base.choices import NON_EVENT
from eventlens.base.errors import InputError

_COST, _VALIDATION = 5, 0.3


class Svms(NamedTuple):
    classes: np.ndarray
    weights: np.ndarray
    biases: np.ndarray
    threshold: np.ndarray  # One number; minus infinity under max-score.

    def decide(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's type and top score."""
        scores = features @ self.weights.T + self.biases
        best, top = self.classes[scores.argmax(axis=1)], scores.max(axis=1)
        return np.where(top > self.threshold, best, NON_EVENT), top


def fit_max_score(features: np.ndarray, labels: np.ndarray) -> Svms:
    return _fit_svms(features, labels, np.unique(labels))


def fit_if_max_score(features: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> Svms:
    """Non-events have no SVM: they are the rows whose top score is no better than the mean."""
    held = np.zeros(len(labels), bool)
    for name in np.unique(labels):
        rows = rng.permutation(np.flatnonzero(labels == name))
        held[rows[: round(_VALIDATION * len(rows))]] = True
    if not held.any():
        raise InputError("If-max-score needs a type with at least 2 labelled rows.")
    classes = np.setdiff1d(labels, [NON_EVENT])
    _, top = _fit_svms(features[~held], labels[~held], classes).decide(features[held])
    return _fit_svms(features, labels, classes)._replace(threshold=np.array(top.mean()))


def _fit_svms(features: np.ndarray, labels: np.ndarray, classes: np.ndarray) -> Svms:
    from sklearn.svm import LinearSVC

    svms = [LinearSVC(C=_COST, dual=False).fit(features, labels == name) for name in classes]
    weights = np.concatenate([svm.coef_ for svm in svms])
    biases = np.concatenate([svm.intercept_ for svm in svms])
    return Svms(classes, weights, biases, np.array(-np.inf))
