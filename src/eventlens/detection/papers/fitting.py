"""Fit a paper's same-event model to labelled items. Needs scikit-learn."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from eventlens.base.errors import InputError, need_extra
from eventlens.base.text.bags import group_rows
from eventlens.base.text.words import Words
from eventlens.detection.papers import neighbours as near
from eventlens.detection.papers.features import COLUMNS, FEATURES, pair_features
from eventlens.detection.papers.model import PaperModel
from eventlens.detection.papers.recipe import CERTH2013, CERTH2015, make_recipe
from eventlens.detection.papers.traits import Traits, gather_traits

if TYPE_CHECKING:
    from eventlens.read.pictures.looks import Looks

PAIRS = 20_000
HARD_SHARE, HARD_NEIGHBOURS, HARD_NODES = 0.2, 50, 2000
THRESHOLDS = {CERTH2013: 0.5, CERTH2015: 0.9}
# Gaps are scaled to this quantile, or one wrong clock would squeeze all the others to 0.
GAP_QUANTILE = 0.9
BOOSTING = {
    "n_estimators": 12,
    "max_depth": 4,
    "min_samples_leaf": 20,
    "learning_rate": 0.5,
    "init": "zero",
    "random_state": 0,
}


def fit(
    method: str,
    items: pl.DataFrame,
    words: Words,
    looks: "Looks | None",
    labels: np.ndarray,
    classifier: str = "svm",
    entities: str = "fast",
    seed: int = 0,
) -> PaperModel:
    """`labels` number each item's event, with -1 for unlabelled. The threshold is the paper's."""
    make_recipe(method, {"classifier": classifier})
    traits = gather_traits(method, items, words, looks, entities)
    pairs, same = sample_pairs(method, traits, labels[traits.rows], np.random.default_rng(seed))
    return fit_pairs(method, pair_features(traits, pairs), same, classifier)


def sample_pairs(
    method: str, traits: Traits, labels: np.ndarray, random: np.random.Generator, count: int = PAIRS
) -> tuple[np.ndarray, np.ndarray]:
    """`count` pairs of nodes of one event and as many of two, and which are of one."""
    event = np.full(len(labels), -1)
    names, event[labels >= 0] = np.unique_inverse(labels[labels >= 0])
    starts, nodes = group_rows(event, len(names))
    sizes = np.diff(starts)
    if len(names) < 2 or sizes.max() < 2:
        raise InputError("training needs two labelled events with times, one of several items")

    def two_of(choices: np.ndarray) -> np.ndarray:
        first = random.integers(choices)
        return np.stack([first, (first + random.integers(1, choices)) % choices], axis=1)

    chosen = random.choice(np.flatnonzero(sizes > 1), count)
    positive = nodes[starts[chosen, None] + two_of(sizes[chosen])]
    chosen = two_of(np.full(count, len(names)))
    negative = nodes[starts[chosen] + random.integers(sizes[chosen])]
    if method == CERTH2015 and (pools := _hard_negatives(traits, event, random)):
        share = int(HARD_SHARE * count) // len(pools)
        negative[: share * len(pools)] = np.concatenate([random.choice(p, share) for p in pools])
    return np.concatenate([positive, negative]).astype(np.int32), np.arange(2 * count) < count


def _hard_negatives(
    traits: Traits, event: np.ndarray, random: np.random.Generator
) -> list[np.ndarray]:
    """For each modality that has any, pairs of near neighbours from different events."""
    nodes = np.sort(random.permutation(np.flatnonzero(event >= 0))[:HARD_NODES])
    pools = []
    for finder in (near.in_time, near.in_text, near.in_looks):
        pairs = near.as_pairs(nodes, finder(traits, HARD_NEIGHBOURS)(nodes))
        a, b = event[pairs].T
        pools.append(pairs[(a != b) & (b >= 0)])
    return [pool for pool in pools if len(pool)]


def fit_pairs(method: str, features: np.ndarray, same: np.ndarray, classifier: str) -> PaperModel:
    need_extra("training", "train", "sklearn")
    from sklearn.ensemble import GradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import LinearSVC

    names = FEATURES[method]
    x = features[:, [COLUMNS.index(name) for name in names]].astype(np.float64)
    is_gap = [name.endswith("apart") for name in names]
    low, high = x.min(axis=0), np.where(is_gap, np.quantile(x, GAP_QUANTILE, axis=0), x.max(axis=0))
    high = np.where(high > low, high, np.maximum(x.max(axis=0), low + 1))
    weights, bias, roots = np.zeros(len(names)), 0.0, [0]
    branches, values = [np.empty((0, 3), np.int64)], [np.empty((0, 2))]
    if classifier == "svm":
        scaled = (x.clip(low, high) - low) / (high - low)
        svm = LinearSVC(C=1, random_state=0).fit(scaled, same)
        curve = LogisticRegression().fit(svm.decision_function(scaled)[:, None], same)
        weights = curve.coef_[0, 0] * svm.coef_[0]
        bias = float(curve.coef_[0, 0] * svm.intercept_[0] + curve.intercept_[0])
    else:
        boosted = GradientBoostingClassifier(**BOOSTING)
        for tree in (stage.tree_ for stage in boosted.fit(x, same).estimators_[:, 0]):
            children = np.stack([tree.children_left, tree.children_right], axis=1)
            children = np.where(children < 0, -1, children + roots[-1])
            branches.append(np.column_stack([tree.feature, children]))
            steps = boosted.learning_rate * tree.value.ravel()
            values.append(np.column_stack([tree.threshold, steps]))
            roots.append(roots[-1] + tree.node_count)
    trees = np.array(roots[:-1], np.int64), np.concatenate(branches), np.concatenate(values)
    return PaperModel(method, THRESHOLDS[method], bias, low, high, weights, *trees)
