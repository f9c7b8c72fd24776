"""The official measures of MediaEval's Social Event Detection task, and cross-user F1."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from eventlens.base.choices import NON_EVENT
from eventlens.evaluate.labels import Labels, align


@dataclass(frozen=True)
class Scores:
    """How well predicted events match the true ones, over the items that the truth labels."""

    items: int
    true_events: int
    predicted_events: int
    precision: float  # B-cubed, as are recall and F1.
    recall: float
    f1: float
    nmi: float
    pairwise_f1: float  # "F1 (Div)" in the official scorer's output.
    divergence: float  # F1 less the F1 of items dealt at random into the predicted sizes.
    # Pairwise F1 over the pairs of items of two different known users. None if the users are
    # unknown or neither side links any such pair.
    cross_user_f1: float | None


@dataclass(frozen=True)
class ClassScores:
    """How well predicted event types match the true ones (the task's second challenge)."""

    items: int
    class_f1: dict[str, float]
    f1: float  # The unweighted mean over the true classes.
    event_f1: float  # The same, with all types but non-event taken as one class.
    divergence: float
    event_divergence: float


def score(truth: Labels, predicted: Labels, *, shuffles: int = 10, seed: int = 0) -> Scores:
    """Score a clustering. Each side is a frame or file with an id and an event for each item.

    Cross-user F1 needs a `user` column on either side. The random baseline behind the
    divergence is the mean of `shuffles` shuffles.
    """
    rows = align(truth, predicted)
    true, found = _codes(rows["truth"]), _codes(rows["predicted"])
    both = _combine(true, found)
    precision, recall = _b_cubed(true, found)
    f1 = _harmonic(precision, recall)
    rng = np.random.default_rng(seed)
    baseline = [_harmonic(*_b_cubed(true, rng.permutation(found))) for _ in range(shuffles)]
    entropies = _entropy(true) + _entropy(found)
    links = _pairs(true) + _pairs(found)
    return Scores(
        items=rows.height,
        true_events=int(true.max()) + 1,
        predicted_events=int(found.max()) + 1,
        precision=precision,
        recall=recall,
        f1=f1,
        nmi=max(0.0, 2 - 2 * _entropy(both) / entropies) if entropies else 1.0,
        pairwise_f1=2 * _pairs(both) / links if links else 1.0,
        divergence=f1 - float(np.mean(baseline)),
        cross_user_f1=_cross_user_f1(true, found, rows["user"]),
    )


def score_classes(
    truth: Labels, predicted: Labels, *, shuffles: int = 10, seed: int = 0
) -> ClassScores:
    """Score event types. A class that is never predicted scores 0."""
    rows = align(truth, predicted, classes=True)
    names = class_names(pl.concat([rows["truth"], rows["predicted"].fill_null("")]))
    classes = names.unique().sort()
    types = _codes(names).reshape(2, -1)
    is_event = (names != NON_EVENT).cast(pl.Int64).to_numpy().reshape(2, -1)
    rng = np.random.default_rng(seed)

    def mean_and_divergence(true: np.ndarray, found: np.ndarray) -> tuple[float, float]:
        draws = [found, *(rng.permutation(found) for _ in range(shuffles))]
        real, *baseline = (np.mean(list(_class_f1(true, draw).values())) for draw in draws)
        return float(real), float(real - np.mean(baseline))

    f1, divergence = mean_and_divergence(*types)
    event_f1, event_divergence = mean_and_divergence(*is_event)
    class_f1 = {classes[code]: value for code, value in _class_f1(*types).items()}
    return ClassScores(rows.height, class_f1, f1, event_f1, divergence, event_divergence)


def class_names(labels: pl.Series) -> pl.Series:
    """In lower case, with one spelling of non-event."""
    return labels.str.strip_chars().str.to_lowercase().str.replace(r"^non?[-_ ]?event$", NON_EVENT)


def _codes(labels: pl.Series) -> np.ndarray:
    """Number the labels from 0, in sorted order. Each null gets a number of its own."""
    known = labels.drop_nulls().unique().sort()
    codes = labels.cast(pl.Enum(known)).to_physical().cast(pl.Int64)
    singles = labels.is_null().cum_sum().cast(pl.Int64) + (len(known) - 1)
    return codes.fill_null(singles).to_numpy()


def _combine(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a * (b.max(initial=0) + 1) + b


def _sizes(codes: np.ndarray) -> np.ndarray:
    return np.unique_counts(codes).counts


def _pairs(codes: np.ndarray) -> int:
    sizes = _sizes(codes)
    return int((sizes * (sizes - 1)).sum()) // 2


def _entropy(codes: np.ndarray) -> float:
    shares = _sizes(codes) / len(codes)
    return float(-(shares * np.log2(shares)).sum())


def _harmonic(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall)


def _b_cubed(true: np.ndarray, found: np.ndarray) -> tuple[float, float]:
    cells, counts = np.unique_counts(_combine(true, found))
    of_true, of_found = np.divmod(cells, found.max() + 1)
    precision = (counts**2 / np.bincount(found)[of_found]).sum()
    recall = (counts**2 / np.bincount(true)[of_true]).sum()
    return float(precision / len(true)), float(recall / len(true))


def _cross_user_f1(true: np.ndarray, found: np.ndarray, users: pl.Series) -> float | None:
    known = users.is_not_null().to_numpy()
    true, found, user = true[known], found[known], _codes(users.drop_nulls())

    def links(codes: np.ndarray) -> int:
        return _pairs(codes) - _pairs(_combine(codes, user))

    total = links(true) + links(found)
    cells = np.unique_inverse(_combine(true, found)).inverse_indices
    return 2 * links(cells) / total if total else None


def _class_f1(true: np.ndarray, found: np.ndarray) -> dict[int, float]:
    size = max(true.max(), found.max()) + 1
    hits, due, given = (np.bincount(x, minlength=size) for x in (true[true == found], true, found))
    return {int(c): float(2 * hits[c] / (due[c] + given[c])) for c in np.flatnonzero(due)}
