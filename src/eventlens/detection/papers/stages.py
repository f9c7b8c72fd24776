"""A paper's stages: candidates, scored pairs, a graph, and its clusters."""

from collections.abc import Callable, Iterable
from math import log
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from eventlens.base.threads import in_threads
from eventlens.base.units import DAY
from eventlens.detection.papers import neighbours as near
from eventlens.detection.papers.features import pair_features, text_cosine
from eventlens.detection.papers.model import PaperModel, shipped
from eventlens.detection.papers.recipe import CERTH2013, Recipe
from eventlens.detection.papers.scan import Clusters, attach, build_graph, scan
from eventlens.detection.papers.traits import Traits
from eventlens.detection.papers.window import WINDOW_DAYS, Window, slide, track

TEXT, TIME, PLACE, VISUAL = 150, 200, 50, 100
LEAST_COSINE, FARTHEST_LOOKS = 0.2, 1.0
BLOCK = 512


def choose_model(recipe: Recipe, path: Path | None) -> PaperModel:
    return PaperModel.load(path or shipped(recipe.method, recipe.classifier), recipe.method)


def find_clusters(traits: Traits, model: PaperModel, recipe: Recipe) -> Clusters:
    edges, _ = score_candidates(traits, model, recipe.threshold or model.threshold)
    return cluster(traits, lay_out(traits, edges, recipe.method), recipe)


def score_candidates(
    traits: Traits, model: PaperModel, threshold: float
) -> tuple[np.ndarray, np.ndarray]:
    """The pairs whose probability passes `threshold`, sorted, later node first, with log-odds."""
    size, least = len(traits.rows), logit(threshold)
    propose = _candidates(traits, model.method)

    def score_block(start: int) -> tuple[np.ndarray, np.ndarray]:
        a, b = propose(np.arange(start, min(start + BLOCK, size))).T
        keys = np.sort(np.maximum(a, b).astype(np.int64) << 32 | np.minimum(a, b))
        keys = keys[np.diff(keys, prepend=-1) > 0]
        odds = model.log_odds(pair_features(traits, _unpack(keys)))
        return keys[odds > least], odds[odds > least]

    with threadpool_limits(1, "blas"):
        blocks = in_threads(score_block, range(0, max(size, 1), BLOCK))
    keys, odds = map(np.concatenate, zip(*blocks, strict=True))
    del blocks
    # Two blocks may propose the same pair. Their sorted runs make this sort quick.
    order = np.argsort(keys, kind="stable")
    order = order[np.diff(keys[order], prepend=-1) > 0]
    return _unpack(keys[order]), odds[order]


def lay_out(traits: Traits, edges: np.ndarray, method: str) -> Iterable[Window]:
    """The graphs to cluster: in 2013 one of everything, in 2015 one for each window."""
    if method == CERTH2013:
        return [Window(0, build_graph(len(traits.rows), edges))]
    return slide(_days(traits), edges)


def cluster(traits: Traits, windows: Iterable[Window], recipe: Recipe) -> Clusters:
    if recipe.method != CERTH2013:
        return track(len(traits.rows), windows, recipe)
    [(_, graph)] = windows
    label = scan(graph, recipe.epsilon, recipe.mu)
    label, also = attach(graph, label, recipe.hub_edges, recipe.outliers_join)
    return Clusters(label, also[:0])


def number_events(clusters: Clusters) -> Clusters:
    """Events from 0 in order of start, where a node of no cluster is an event of its own."""
    label, also = clusters
    nodes = np.arange(len(label))
    first = np.full(label.max(initial=0) + 1, len(label))
    np.minimum.at(first, label[label >= 0], nodes[label >= 0])
    leader = np.where(label >= 0, first[label], nodes)
    number = np.cumsum(leader == nodes, dtype=np.int32) - 1
    return Clusters(number[leader], np.stack([also[:, 0], number[first[also[:, 1]]]], axis=1))


def logit(probability: float) -> float:
    return log(probability / (1 - probability))


def _candidates(traits: Traits, method: str) -> Callable[[np.ndarray], np.ndarray]:
    if method == CERTH2013:
        finders = [
            near.in_text(traits, TEXT),
            near.in_time(traits, TIME),
            near.in_place(traits, PLACE),
            near.in_looks(traits, VISUAL),
        ]
        return lambda nodes: near.as_pairs(nodes, np.hstack([find(nodes) for find in finders]))
    day = _days(traits)
    earliest = np.searchsorted(day, day - WINDOW_DAYS, "right")
    by_text = near.by_text_hash(traits, earliest)
    by_looks = near.in_looks(traits, near.ROOM, earliest, FARTHEST_LOOKS)

    def propose(nodes: np.ndarray) -> np.ndarray:
        hashed = near.as_pairs(nodes, by_text(nodes))
        alike = hashed.compress(text_cosine(traits, hashed) >= LEAST_COSINE, axis=0)
        return np.concatenate([alike, near.as_pairs(nodes, by_looks(nodes))])

    return propose


def _days(traits: Traits) -> np.ndarray:
    return (traits.taken // DAY).astype(np.int64)


def _unpack(keys: np.ndarray) -> np.ndarray:
    return np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1, dtype=np.int32)
