"""A node's neighbours in each modality. The work for one node is bounded, however crowded.

Each finder maps nodes to a table with a row of neighbours for each, padded with -1.
"""

from collections.abc import Callable

import numpy as np

from eventlens.base.kernel import kernel
from eventlens.base.text.bags import group_rows
from eventlens.base.units import EARTH_KM
from eventlens.detection.papers.quantiser import Quantiser
from eventlens.detection.papers.traits import Terms, Traits

Finder = Callable[[np.ndarray], np.ndarray]

# A list is read this far to either side of a node in time, until ROOM nodes have been met.
REACH, ROOM = 100, 640
HASHES = 16
_CURVE_BITS = 21


def in_time(traits: Traits, count: int) -> Finder:
    return _along(np.arange(len(traits.taken)), traits.taken[:, None], count)


def in_place(traits: Traits, count: int) -> Finder:
    """The nearest along a Z-order curve, on which nodes of one spot lie in order of time."""
    placed = np.flatnonzero(~np.isnan(traits.point).any(axis=1))
    share = (traits.point[placed].astype(np.float64) / EARTH_KM + 1) / 2
    cell, code = (share * (2**_CURVE_BITS - 2)).astype(np.int64), np.zeros(len(placed), np.int64)
    for bit in range(_CURVE_BITS):
        code |= ((cell >> bit & 1) @ [1, 2, 4]) << 3 * bit
    return _along(placed[np.argsort(code, kind="stable")], traits.point, count)


def in_text(traits: Traits, count: int) -> Finder:
    """The highest cosines, summed over a node's weightiest terms in an inverted index."""
    text, owner = traits.text, traits.text.owners()
    order = np.lexsort((-text.weight, owner))
    order = order[np.arange(len(order)) - text.starts[owner] < HASHES]
    entries = owner[order], text.terms[order], text.weight[order]
    meet = _index(entries, entries, len(traits.taken), None)
    return lambda nodes: _best(*meet(nodes), count)


def by_text_hash(traits: Traits, earliest: np.ndarray) -> Finder:
    """The earlier nodes, from `earliest` on, that share a bucket of weighted MinHash."""
    text = traits.text
    chosen = _min_hashes(text)
    owner = text.owners()[chosen]
    order = np.lexsort((-text.weight[chosen], owner))
    entries = owner[order], text.terms[chosen][order], text.weight[chosen][order]
    meet = _index(entries, entries, len(earliest), earliest)
    return lambda nodes: meet(nodes)[0]


def in_looks(
    traits: Traits, count: int, earliest: np.ndarray | None = None, farthest: float = 2.0
) -> Finder:
    """The nearest by product quantisation, among the nodes of the nearest coarse cells."""
    pictured = np.flatnonzero(traits.seen >= 0)
    if not len(pictured):
        return lambda nodes: np.empty((len(nodes), 0), np.int32)
    quantiser = Quantiser(traits.vectors)
    probes = quantiser.probes
    asked = np.repeat(pictured, probes.shape[1]), probes.ravel(), np.ones(probes.size, np.float32)
    filed = pictured, probes[:, 0], np.ones(len(probes), np.float32)
    meet = _index(asked, filed, len(traits.seen), earliest)

    def find(nodes: np.ndarray) -> np.ndarray:
        met = meet(nodes)[0]
        distance = quantiser.distances(traits.seen[nodes], np.where(met < 0, -1, traits.seen[met]))
        return _best(np.where(distance <= farthest, met, -1), -distance, count)

    return find


def as_pairs(nodes: np.ndarray, table: np.ndarray) -> np.ndarray:
    held = table >= 0
    return np.stack([np.repeat(nodes, held.sum(axis=1)), table[held]], axis=1, dtype=np.int32)


def _best(met: np.ndarray, score: np.ndarray, count: int) -> np.ndarray:
    if count >= met.shape[1]:
        return met
    return np.take_along_axis(met, np.argpartition(-score, count, axis=1)[:, :count], axis=1)


def _min_hashes(text: Terms) -> np.ndarray:
    """Which entries win a race. Two texts share a winner as often as their weights overlap."""
    chosen, owner = np.zeros(len(text.terms), np.bool_), text.owners()
    random, pace = np.random.default_rng(0), text.weight**2 + np.float32(1e-12)
    for _ in range(HASHES):
        finish = random.standard_exponential(text.width, np.float32)[text.terms] / pace
        best = np.full(len(text.starts), np.inf, np.float32)
        np.minimum.at(best, owner, finish)
        chosen |= finish == best[owner]
    return chosen


def _along(order: np.ndarray, points: np.ndarray, count: int) -> Finder:
    position, line = np.full(len(points), -1), points[order].astype(np.float64)
    position[order] = np.arange(len(order))

    def find(nodes: np.ndarray) -> np.ndarray:
        table = np.full((len(nodes), count), -1, np.int32)
        _walk(position[nodes], order, line, table)
        return table

    return find


def _index(
    asked: tuple[np.ndarray, ...],
    filed: tuple[np.ndarray, ...],
    size: int,
    earliest: np.ndarray | None,
) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
    """Entries are nodes, ascending, with keys and weights. Given `earliest`, only look back."""
    starts, keys = np.searchsorted(asked[0], np.arange(size + 1)), asked[1].astype(np.int32)
    list_starts, at = group_rows(filed[1], int(keys.max(initial=0)) + 1)
    lists = list_starts, filed[0][at].astype(np.int32), filed[2][at]
    first, ahead = (np.zeros(size, np.int64), REACH) if earliest is None else (earliest, 0)

    def meet(nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        met = np.full((len(nodes), ROOM), -1, np.int32)
        score, slot = np.zeros(met.shape, np.float32), np.zeros(size, np.int16)
        _meet(nodes, starts, keys, asked[2], *lists, first, ahead, slot, met, score)
        return met, score

    return meet


@kernel
def _walk(positions: np.ndarray, order: np.ndarray, line: np.ndarray, table: np.ndarray) -> None:
    """Step outwards from each position, always to the nearer side."""
    for row in range(len(positions)):
        at = positions[row]
        left, right = at - 1, at + 1
        for k in range(min(table.shape[1], len(order) - 1) if at >= 0 else 0):
            lead = 0.0
            if left >= 0 and right < len(order):
                for axis in range(line.shape[1]):
                    here = line[at, axis]
                    lead += (line[right, axis] - here) ** 2 - (line[left, axis] - here) ** 2
            if right == len(order) or (left >= 0 and (lead > 0 or (lead == 0 and k % 2 == 0))):
                table[row, k], left = order[left], left - 1
            else:
                table[row, k], right = order[right], right + 1


@kernel
def _meet(
    nodes: np.ndarray,
    starts: np.ndarray,
    keys: np.ndarray,
    weights: np.ndarray,
    list_starts: np.ndarray,
    listed: np.ndarray,
    listed_weights: np.ndarray,
    earliest: np.ndarray,
    ahead: int,
    slot: np.ndarray,
    met: np.ndarray,
    score: np.ndarray,
) -> None:
    for row in range(len(nodes)):
        node, count = nodes[row], 0
        for entry in range(starts[node], starts[node + 1]):
            first, last = list_starts[keys[entry]], list_starts[keys[entry] + 1]
            low, high = first, last
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if listed[middle] < node else (low, middle)
            for at in range(max(first, low - REACH), min(last, low + ahead)):
                other = listed[at]
                if other == node or other < earliest[node]:
                    continue
                if met[row, slot[other]] != other:
                    if count == ROOM:
                        continue
                    slot[other], met[row, count] = count, other
                    count += 1
                score[row, slot[other]] += weights[entry] * listed_weights[at]
