"""The 2015 paper's sliding window: cluster three days at a time, and track the clusters."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from eventlens.detection.papers.recipe import Recipe
from eventlens.detection.papers.scan import Clusters, Graph, attach, build_graph, root, scan

# Also the days without a photo that close an event, as it then has no edge left in the window.
WINDOW_DAYS = 3
LEAST_JACCARD = 0.6


class Window(NamedTuple):
    first: int
    """The node that is 0 in its graph."""
    graph: Graph


class _Step(NamedTuple):
    first: int
    cluster: np.ndarray
    """Each node's, numbered across all windows, or -1."""
    inner: np.ndarray
    """The edges within clusters, in the window's own numbering."""


def slide(day: np.ndarray, edges: np.ndarray) -> Iterator[Window]:
    """The windows that hold an edge. `edges` are sorted, with the later node first."""
    later = np.ascontiguousarray(edges[:, 0])
    days = np.unique(np.unique(day)[:, None] + np.arange(WINDOW_DAYS))
    bounds = np.searchsorted(day, [days - WINDOW_DAYS, days], "right").T.astype(np.int32)
    for (first, end), (low, high) in zip(bounds, np.searchsorted(later, bounds), strict=True):
        held = edges[low:high]
        if len(held := held.compress(held[:, 1] >= first, axis=0)):
            yield Window(int(first), build_graph(int(end - first), held - first))


def track(size: int, windows: Iterable[Window], recipe: Recipe) -> Clusters:
    """Each node's best-connected event, or -1, and the further events of hubs."""
    recent: list[_Step] = []
    count, matches, members = 0, [np.empty((0, 2), np.int64)], [np.empty((0, 3), np.int64)]
    for first, graph in windows:
        label, also = attach(graph, scan(graph, recipe.epsilon, recipe.mu), recipe.hub_edges, False)
        nodes = np.flatnonzero(label >= 0)
        names, cluster = np.unique(label[nodes]), np.full(graph.size, -1)
        cluster[nodes] = count + np.searchsorted(names, label[nodes])
        a, b = label[graph.edges[:, 0]], label[graph.edges[:, 1]]
        step = _Step(first, cluster, graph.edges.compress((a == b) & (a >= 0), axis=0))
        matches += [_match(older, step, recipe.tracking == "literal") for older in recent]
        degree = np.bincount(step.inner.ravel(), minlength=graph.size)
        members.append(np.stack([first + nodes, cluster[nodes], degree[nodes]], axis=1))
        # No edges are counted for a hub's further clusters, so that they never come first.
        members.append(np.stack([first + also[:, 0], cluster[also[:, 1]], 0 * also[:, 0]], axis=1))
        recent, count = [*recent, step][1 - WINDOW_DAYS :], count + len(names)
    event = np.arange(count)
    for pair in np.concatenate(matches):
        oldest, newest = sorted(root(event, cluster) for cluster in pair)
        event[newest] = oldest
    while (event != event[event]).any():
        event = event[event]
    node, cluster, degree = np.concatenate(members).T
    table = pl.DataFrame({"node": node, "event": event[cluster], "edges": degree})
    return _settle(size, table, recipe.min_size)


def _match(older: _Step, newer: _Step, literal: bool) -> np.ndarray:
    """Pairs of clusters whose edges, among the nodes of both windows or else all, mostly agree."""
    shift = newer.first - older.first
    new = newer.inner[: np.searchsorted(newer.inner[:, 0], len(older.cluster) - shift)]
    a, b = older.cluster[shift:][new[:, 0]], older.cluster[shift:][new[:, 1]]
    both = (a == b) & (a >= 0)
    if not both.any():
        return np.empty((0, 2), np.int64)
    keys, shared = np.unique_counts(a[both] << 32 | newer.cluster[new[:, 0][both]])
    pairs = np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1)
    old = older.inner[:, 0] if literal else older.inner[:, 0][older.inner[:, 1] >= shift]
    sides = older.cluster[old], newer.cluster[(newer.inner if literal else new)[:, 0]]
    total = sum(
        np.bincount(side - side.min())[named - side.min()]
        for side, named in zip(sides, pairs.T, strict=True)
    )
    return pairs[shared > LEAST_JACCARD * (total - shared)]


def _settle(size: int, table: pl.DataFrame, min_size: int) -> Clusters:
    edges = pl.col("edges")
    table = table.group_by("node", "event").agg(edges.max(), hub=edges.min() == 0)
    table = table.with_columns(size=pl.len().over("event")).filter(pl.col("size") >= min_size)
    table = table.sort("edges", "size", "event", "node", descending=[True, True, False, False])
    is_best = pl.col("node").is_first_distinct()
    best, label = table.filter(is_best), np.full(size, -1)
    label[best["node"].to_numpy()] = best["event"].to_numpy()
    also = table.filter(~is_best, "hub", pl.col("event").is_in(best["event"].implode()))
    return Clusters(label, also.select("node", "event").to_numpy())
