"""Near-duplicates: sketches that look alike coarsely are laid over each other and compared."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import polars as pl

from eventlens.read.pictures.basic import unit
from eventlens.read.pictures.sketch import SIDE

_NEIGHBOURS = 6
_LEAF, _TREES = 512, 8
_COARSE_MATCH = 0.62
_ROUNDS = ((4.5, 3, 0.7), (2.2, 3, 0.85), (0.9, 2, 0.85))
"""Alignment from coarse to fine: blur, steps, and the correlation that a pair needs to go on."""
_FINE_MATCH = 0.95
_FLAT = 0.35
"""Grey levels of fine detail below which a picture shows nothing to recognise it by."""
_REACH = np.array([SIDE / 5, 0.35] * 2, np.float32)
"""The largest shift and stretch, down and across."""
_WITHOUT_BAR = np.array([[-SIDE / 16, -1 / 8, 0, 0]], np.float32)
"""The warp that drops the lowest eighth, where a caption may have been added."""
_BATCH = 64

_PIXELS = np.arange(SIDE, dtype=np.float32)
# Captions lie at the top or bottom and crops take the rim, so only the middle is compared.
_ROWS, _COLUMNS = slice(SIDE // 5, -(SIDE // 5)), slice(SIDE // 8, -(SIDE // 8))
_OFFSETS = _PIXELS - _PIXELS.mean()


def find_stacks(hashes: Sequence[bytes]) -> np.ndarray:
    """For each hash, the position of the first of its stack."""
    if not hashes:
        return np.empty(0, np.int32)
    unknown = np.full(len(hashes), -1)
    return grow_stacks(describe_sketches(hashes), lambda rows: [hashes[n] for n in rows], unknown)


def describe_sketches(hashes: Sequence[bytes]) -> np.ndarray:
    """Each sketch's outline, then its outline above a caption bar. Zeros if it is flat."""
    described = []
    for start in range(0, len(hashes), _BATCH):
        part = _sketches(hashes[start : start + _BATCH])
        outlines = np.hstack([_outline(part), _outline(_warp(part, _WITHOUT_BAR))])
        described.append(outlines * (_middle(_detail(part)).std(axis=1, keepdims=True) > _FLAT))
    return np.concatenate(described)


def grow_stacks(
    outlines: np.ndarray, hashes_of: Callable[[np.ndarray], Sequence[bytes]], known: np.ndarray
) -> np.ndarray:
    """For each picture, the row of the first of its stack.

    `known` is that row for the pictures that have been compared with each other, and else -1.
    """
    parents = np.where(known < 0, np.arange(len(known)), known).tolist()

    def root(row: int) -> int:
        while parents[row] != row:
            parents[row] = parents[parents[row]]
            row = parents[row]
        return row

    pairs = _candidates(outlines, known < 0)
    for start in range(0, len(pairs), _BATCH):
        batch = [
            pair
            for pair in pairs[start : start + _BATCH].tolist()
            if root(pair[0]) != root(pair[1])
        ]
        first, second = np.array(batch, np.int64).reshape(-1, 2).T
        same = _agreement(_sketches(hashes_of(first)), _sketches(hashes_of(second))) >= _FINE_MATCH
        for one, other in zip(first[same], second[same], strict=True):
            low, high = sorted((root(one), root(other)))
            parents[high] = low
    return np.array([root(row) for row in range(len(parents))], np.int32)


def _sketches(hashes: Sequence[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(hashes), np.uint8).reshape(-1, SIDE, SIDE)


def _candidates(described: np.ndarray, is_new: np.ndarray) -> np.ndarray:
    """Pairs of rows with a new picture, the most alike first; a bounded number for each."""
    outlines, above_bar = np.hsplit(described, 2)
    rows = np.flatnonzero(outlines.any(axis=1))
    new = rows[is_new[rows]]
    if len(rows) < 2 or not len(new):
        return np.empty((0, 2), np.int64)
    if len(new) < len(rows) and len(new) <= _LEAF * _TREES:
        # Few enough to be compared with all. Either of two copies may be the one with a caption.
        found, others, bars = [], outlines[rows].T, above_bar[rows].T
        for some in np.array_split(new, -(-len(new) // _BATCH)):
            alike = np.maximum(outlines[some] @ others, above_bar[some] @ others)
            found.append(_nearest(np.maximum(alike, outlines[some] @ bars), some, rows))
    else:
        found, random = [], np.random.default_rng(0)
        for _ in range(_TREES if len(rows) > _LEAF else 1):
            for leaf in _leaves(outlines, rows, random):
                others = outlines[leaf].T
                alike = np.maximum(others.T @ others, above_bar[leaf] @ others)
                found.append(_nearest(alike, leaf, leaf))
    pairs = (
        pl.concat(found)
        .sort("score", "row", "other", descending=True)
        .unique(["row", "other"], keep="first", maintain_order=True)
        .filter(pl.int_range(pl.len()).over("row") < _NEIGHBOURS)
        .select(low=pl.min_horizontal("row", "other"), high=pl.max_horizontal("row", "other"))
        .unique(keep="first", maintain_order=True)
        .to_numpy()
    )
    return pairs[is_new[pairs].any(axis=1)]


def _nearest(alike: np.ndarray, rows: np.ndarray, others: np.ndarray) -> pl.DataFrame:
    """`alike` has a row for each of `rows`, and a column for each of the `others`."""
    alike[rows[:, None] == others] = -1
    most = min(_NEIGHBOURS, len(others))
    best = np.argpartition(alike, -most, axis=1)[:, -most:]
    scores = np.take_along_axis(alike, best, axis=1)
    row, rank = np.nonzero(scores > _COARSE_MATCH)
    return pl.DataFrame(
        {"row": rows[row], "other": others[best[row, rank]], "score": scores[row, rank]}
    )


def _leaves(
    points: np.ndarray, rows: np.ndarray, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """A random projection tree: halve along the line between two of the points."""
    if len(rows) <= _LEAF:
        yield rows
        return
    one, other = points[random.choice(rows, 2, replace=False)]
    for half in np.array_split(rows[np.argsort(points[rows] @ (one - other), kind="stable")], 2):
        yield from _leaves(points, half, random)


def _outline(sketches: np.ndarray) -> np.ndarray:
    """The large light and dark areas, which survive a crop or a filter."""
    areas = _blur(sketches, 3.0) - _blur(sketches, 9.0)
    areas = areas[:, _ROWS, _COLUMNS][:, 1::3, 1::3].reshape(len(sketches), -1)
    return _standard(np.sign(areas) * np.sqrt(np.abs(areas)))


def _agreement(fixed: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """The correlation of fine detail once `moving` is fitted to `fixed` by Gauss-Newton steps."""
    scores = np.zeros(len(fixed), np.float32)
    alive = np.arange(len(fixed))
    warps = np.zeros((len(fixed), 4), np.float32)
    for blur, steps, needed in _ROUNDS:
        target, source = (
            _blur(part[alive], blur) - _blur(part[alive], 3 * blur) for part in (fixed, moving)
        )
        down, across = np.gradient(target, axis=(1, 2))
        slopes = down, down * _OFFSETS[:, None], across, across * _OFFSETS
        strength = np.linalg.norm(_middle(target), axis=1)[:, None, None] + 1e-6
        jacobian = np.stack([_middle(slope) for slope in slopes], axis=1) / strength
        curvature = jacobian @ jacobian.swapaxes(1, 2) + 1e-4 * np.eye(4, dtype=np.float32)
        solver = np.linalg.inv(curvature) @ jacobian
        wanted = _standard(_middle(target))
        for _ in range(steps):
            error = wanted - _standard(_middle(_warp(source, warps)))
            warps = (warps + (solver @ error[..., None])[..., 0]).clip(-_REACH, _REACH)
        close = (wanted * _standard(_middle(_warp(source, warps)))).sum(axis=1) > needed
        alive, warps = alive[close], warps[close]
    one, other = fixed[alive], _warp(moving[alive], warps)
    # A filter may have bent the tones of either picture.
    versions = (one, other), (_toned(one, other), other), (one, _toned(other, one))
    scores[alive] = np.max([_local_correlation(*map(_detail, pair)) for pair in versions], axis=0)
    return scores


def _toned(sketches: np.ndarray, models: np.ndarray) -> np.ndarray:
    """Each sketch with the histogram of its model."""
    own, wanted = (np.sort(_middle(part), axis=1)[:, ::32] for part in (sketches, models))
    return np.reshape(list(map(np.interp, sketches, own, wanted)), sketches.shape)


def _local_correlation(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Parts with detail count alike, so that one bright window cannot make two shots the same."""
    shared, own, others = (
        _middle(_blur(product, 1.5)) + 0.02 for product in (one * other, one**2, other**2)
    )
    energy = np.sqrt(own * others)
    return np.average(shared / energy, axis=1, weights=energy / (energy + 4))


def _warp(sketches: np.ndarray, warps: np.ndarray) -> np.ndarray:
    def sampler(shift: np.ndarray, stretch: np.ndarray) -> np.ndarray:
        places = (_PIXELS + shift[:, None] + stretch[:, None] * _OFFSETS).clip(0, SIDE - 1)
        return np.maximum(0, 1 - np.abs(places[..., None] - _PIXELS))

    return sampler(*warps.T[:2]) @ sketches @ sampler(*warps.T[2:]).swapaxes(1, 2)


def _blur(sketches: np.ndarray, sigma: float) -> np.ndarray:
    weights = np.exp(-0.5 * np.minimum(((_PIXELS[:, None] - _PIXELS) / sigma) ** 2, 50))
    weights /= weights.sum(axis=1, keepdims=True)
    return weights @ sketches.astype(np.float32, copy=False) @ weights.T


def _detail(sketches: np.ndarray) -> np.ndarray:
    return _blur(sketches, 0.6) - _blur(sketches, 1.2)


def _middle(sketches: np.ndarray) -> np.ndarray:
    middle = sketches[:, _ROWS, _COLUMNS]
    return middle.reshape(len(middle), middle.shape[1] * middle.shape[2])


def _standard(vectors: np.ndarray) -> np.ndarray:
    return unit(vectors - vectors.mean(axis=1, keepdims=True))
