"""Pairs of pictures from different cameras that look alike."""

from collections.abc import Iterator

import numpy as np

_NEIGHBOURS = 12
_LEAF = 1024
_TREES = 3
_SKETCH = 128  # Dimensions in which the trees split.
_SCRAMBLE = 100  # Digits this far behind the point are as good as random.
# A match may be this many times as far as either picture's nearest, plus the slack.
_RATIO, _SLACK = 2.0, 0.02


def alike_pairs(
    vectors: np.ndarray, camera: np.ndarray, floor: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Both rows and the similarity of each match, once. Large sets are searched approximately."""
    count = len(vectors)
    keys, similarities = [], []
    for rows in _leaves(vectors):
        leaf = vectors[rows].astype(np.float32)
        similarity = leaf @ leaf.T
        similarity[camera[rows, None] == camera[rows]] = -1
        wanted = min(_NEIGHBOURS, len(rows))
        nearest = np.argpartition(similarity, -wanted, axis=1)[:, -wanted:]
        values = np.take_along_axis(similarity, nearest, axis=1)
        own, rank = np.nonzero(values >= floor)
        a, b = rows[own], rows[nearest[own, rank]]
        keys.append(np.minimum(a, b) * count + np.maximum(a, b))
        similarities.append(values[own, rank])
    distinct, first = np.unique(np.concatenate(keys), return_index=True)
    a, b = np.divmod(distinct, count)
    distance = 1 - np.concatenate(similarities)[first]
    least = np.full(count, 2, np.float32)
    np.minimum.at(least, a, distance)
    np.minimum.at(least, b, distance)
    close = distance <= _RATIO * np.minimum(least[a], least[b]) + _SLACK
    return a[close], b[close], 1 - distance[close]


def _leaves(vectors: np.ndarray) -> Iterator[np.ndarray]:
    """The leaves of a few random projection trees."""
    dice = np.random.default_rng(0)
    axes = dice.standard_normal((vectors.shape[1], _SKETCH), np.float32)
    sketch = np.vstack([vectors[at : at + _LEAF] @ axes for at in range(0, len(vectors), _LEAF)])
    trees = 1 if len(vectors) <= _LEAF else _TREES
    pending = [(np.arange(len(vectors)), tree) for tree in range(trees)]
    while pending:
        rows, axis = pending.pop()
        if len(rows) <= _LEAF:
            yield rows
            continue
        # The two are drawn by their content, so that a new picture changes few others' matches.
        lots = np.modf(_SCRAMBLE * np.abs(sketch[rows, axis % _SKETCH]))[0]
        one, other = sketch[rows[[lots.argmax(), lots.argmin()]]]
        halves = np.array_split(rows[np.argsort(sketch[rows] @ (one - other))], 2)
        pending += [(half, axis + _TREES) for half in halves]


def components(count: int, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """For each node, the lowest node that the edges connect it to."""
    label = np.arange(count)
    while (label[a] != label[b]).any():
        np.minimum.at(label, np.maximum(label[a], label[b]), np.minimum(label[a], label[b]))
        while (label[label] != label).any():
            label = label[label]
    return label
