"""SCAN (Xu et al., 2007): clusters of nodes that share their neighbours, with hubs and outliers."""

from typing import NamedTuple

import numpy as np

from eventlens.base.kernel import kernel
from eventlens.base.text.bags import group_rows
from eventlens.base.threads import in_threads

EDGES_A_JOB = 200_000


class Graph(NamedTuple):
    size: int
    edges: np.ndarray
    sigma: np.ndarray
    """Each edge's structural similarity."""


class Clusters(NamedTuple):
    label: np.ndarray
    """Each node's cluster, named by its first core, or -1. A hub has its best-connected one."""
    also: np.ndarray
    """Pairs of a hub and a further cluster to which it has enough edges."""


def build_graph(size: int, edges: np.ndarray) -> Graph:
    """`edges` are distinct int32 pairs of different nodes."""
    starts, ends = group_rows(edges.ravel(), size)
    neighbours, sigma = edges.ravel()[ends ^ 1], np.empty(len(edges))
    jobs = len(edges) // EDGES_A_JOB + 1

    def fill(job: int) -> None:
        _similarities(job, jobs, starts, neighbours, ends, np.zeros(size, np.uint8), sigma)

    in_threads(fill, range(jobs))
    return Graph(size, edges, sigma)


def scan(graph: Graph, epsilon: float, mu: int) -> np.ndarray:
    """Each node's cluster, or -1 for a hub or an outlier."""
    label, strong = np.arange(graph.size, dtype=np.int32), np.zeros(graph.size, np.int32)
    _cluster(graph.edges, graph.sigma, epsilon, mu, strong, np.zeros(graph.size), label)
    return label


def attach(graph: Graph, label: np.ndarray, hub_edges: int, outliers_join: bool) -> Clusters:
    """Join each hub to the clusters to which it has more than `hub_edges` edges."""
    ends = label[graph.edges]
    loose = np.flatnonzero((ends[:, 0] < 0) != (ends[:, 1] < 0))
    keys = graph.edges[loose, ends[loose].argmin(axis=1)].astype(np.int64) * graph.size
    keys, edges = np.unique_counts(keys + ends[loose].max(axis=1))
    node, cluster = np.divmod(keys, graph.size)
    joins = (edges > hub_edges) & (outliers_join | (np.bincount(node)[node] > 1))
    joined = np.stack([node, cluster], axis=1)[joins]
    joined = joined[np.lexsort((cluster[joins], -edges[joins], node[joins]))]
    best, label = np.diff(joined[:, 0], prepend=-1) > 0, label.copy()
    label[joined[best, 0]] = joined[best, 1]
    return Clusters(label, joined[~best])


@kernel
def _similarities(
    job: int,
    jobs: int,
    starts: np.ndarray,
    neighbours: np.ndarray,
    ends: np.ndarray,
    marked: np.ndarray,
    sigma: np.ndarray,
) -> None:
    """The end with more neighbours marks them and the other counts, so a star costs little."""
    size = len(marked)
    for u in range(size * job // jobs, size * (job + 1) // jobs):
        degree = starts[u + 1] - starts[u]
        for at in range(starts[u], starts[u + 1]):
            marked[neighbours[at]] = 1
        for at in range(starts[u], starts[u + 1]):
            v = neighbours[at]
            other = starts[v + 1] - starts[v]
            if other < degree or (other == degree and v < u):
                shared = 2
                # Unsigned indices spare the check for negative ones.
                for k in range(np.uint64(starts[v]), np.uint64(starts[v + 1])):
                    shared += marked[np.uint32(neighbours[k])]
                sigma[ends[at] >> 1] = shared / np.sqrt((degree + 1) * (other + 1))
        for at in range(starts[u], starts[u + 1]):
            marked[neighbours[at]] = 0


@kernel
def root(parent: np.ndarray, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel
def _cluster(
    edges: np.ndarray,
    sigma: np.ndarray,
    epsilon: float,
    mu: int,
    strong: np.ndarray,
    best: np.ndarray,
    label: np.ndarray,
) -> None:
    for e in range(len(edges)):
        if sigma[e] > epsilon:
            strong[edges[e, 0]] += 1
            strong[edges[e, 1]] += 1
    for e in range(len(edges)):
        u, v = edges[e, 0], edges[e, 1]
        if strong[u] < mu:
            u, v = v, u
        if sigma[e] <= epsilon or strong[u] < mu:
            continue
        if strong[v] >= mu:
            a, b = root(label, u), root(label, v)
            label[max(a, b)] = min(a, b)
        elif sigma[e] > best[v] or (sigma[e] == best[v] and u < label[v]):
            label[v], best[v] = u, sigma[e]
    for u in range(len(label)):
        label[u] = root(label, u) if strong[u] >= mu or best[u] > 0 else -1
