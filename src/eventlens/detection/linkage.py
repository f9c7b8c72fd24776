"""Weighted average linkage over a sparse graph of link probabilities."""

import numpy as np

from eventlens.base.kernel import AHEAD, kernel, prefetch
from eventlens.base.text.bags import group_rows

# Two clusters need links for this share of the smaller one's weight, so one bridge joins nothing.
SUPPORT = 0.7
# Links read for one decision, which bounds the work on the largest clusters.
MOST_LINKS_READ = 1500


def link(pairs: np.ndarray, chance: np.ndarray, size: np.ndarray, threshold: float) -> np.ndarray:
    """Each node's cluster, numbered by first member.

    Links are tried from the likeliest down. One joins its two clusters if the mean `chance` of all
    links between them passes `threshold`, where a link weighs the `size` of its smaller end.
    """
    strong = np.flatnonzero(chance > threshold)
    strong = strong[np.argsort(-chance[strong], kind="stable")]
    starts, ends = group_rows(pairs.ravel(), len(size))
    nodes = np.arange(len(size), dtype=np.int32)
    root = nodes.copy()
    _merge(
        strong, pairs.ravel(), chance, starts, ends, size, threshold,
        root, nodes.copy(), size.copy(), np.zeros(len(pairs), np.bool_),
    )  # fmt: skip
    first = nodes.copy()
    first[root[::-1]] = nodes[::-1]
    return (np.cumsum(first[root] == nodes, dtype=np.int32) - 1)[first[root]]


def connect(pairs: np.ndarray, nodes: int) -> np.ndarray:
    """Each node's connected component."""
    return link(pairs, np.ones(len(pairs), np.float32), np.ones(nodes), 0.0)


@kernel
def _merge(
    strong: np.ndarray,
    node_at: np.ndarray,
    chance: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    size: np.ndarray,
    threshold: float,
    root: np.ndarray,
    following: np.ndarray,
    mass: np.ndarray,
    judged: np.ndarray,
) -> None:
    """Link e has the ends 2e and 2e + 1. `following` chains each cluster's nodes in a ring."""
    last = len(strong) - 1
    for step, edge in enumerate(strong):
        prefetch(node_at, 2 * strong[min(step + 2 * AHEAD, last)])
        for side in range(2):
            prefetch(starts, node_at[2 * strong[min(step + AHEAD, last)] + side])
            prefetch(ends, starts[node_at[2 * strong[min(step + AHEAD // 2, last)] + side]])
        small, large = root[node_at[2 * edge]], root[node_at[2 * edge + 1]]
        if small == large or judged[edge]:
            continue
        if mass[small] > mass[large]:
            small, large = large, small
        votes = weight = covered = 0.0
        node, read = small, 0
        while covered == 0 or (node != small and read < MOST_LINKS_READ):
            prefetch(ends, starts[following[node]])
            for at in range(starts[node], starts[node + 1]):
                prefetch(node_at, ends[at])
                prefetch(chance, ends[at] >> 1)
            for at in range(starts[node], starts[node + 1]):
                other = node_at[ends[at] ^ 1]
                if root[other] == large:
                    votes += min(size[node], size[other]) * chance[ends[at] >> 1]
                    weight += min(size[node], size[other])
                    judged[ends[at] >> 1] = True
            read += starts[node + 1] - starts[node]
            covered += size[node]
            node = following[node]
        if votes > threshold * max(weight, SUPPORT * covered):
            root[small], node = large, following[small]
            while node != small:
                root[node], node = large, following[node]
            following[small], following[large] = following[large], following[small]
            mass[large] += mass[small]
