"""The summary of Schinas et al. (2015): an MGraph prior, DivRank for each day, a greedy pass."""

from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from eventlens.query.summary.pixels import PixelFacts, copy_cosine, has_pixels, scenes
from eventlens.query.summary.words import FIELDS, Words

REDUNDANT = 0.75
"""The cosine of unit vectors that lie √2/2 apart."""
MOVE, WALK = 0.25, 0.9
"""DivRank's alpha and lambda."""
NEIGHBOURS, BLOCK = 10, 512
_TOLERANCE, _STEPS = 1e-6, 1000


class Graph(NamedTuple):
    """Each undirected edge is listed in both directions."""

    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray


def choose(items: pl.DataFrame, n: int, pixels: PixelFacts) -> list[int]:
    """Positions in `items`, which are in time order."""
    vectors = pixels.vectors(items["row"].to_numpy())
    looks, seen, copy = scenes(vectors), has_pixels(vectors), copy_cosine(vectors)
    words, fields = Words.of(items), [Words.of(items, (field,)) for field in FIELDS]
    reposts = items["reposts"].to_numpy()
    ends = items["time"].dt.date().rle().struct.field("len").cum_sum().to_list()

    @cache
    def ranked(start: int, stop: int) -> np.ndarray:
        graph = neighbours(looks[start:stop], words.between(start, stop))
        weights = prior([field.between(start, stop) for field in fields], reposts[start:stop])
        return start + np.argsort(-divrank(graph, weights).round(12), kind="stable")

    chosen: list[int] = []
    redundant = np.zeros(len(items), bool)

    def take(day: tuple[int, int], places: int) -> None:
        for _ in range(places):
            if redundant[slice(*day)].all():
                return
            item = int(ranked(*day)[redundant[ranked(*day)].argmin()])
            alike = looks @ looks[item]
            if not (by_sight := seen & seen[item]).all():
                alike = np.where(by_sight, alike, words.like(words.between(item, item + 1)))
            redundant[(alike > REDUNDANT) | (vectors @ vectors[item] >= copy)] = True
            redundant[item] = True
            chosen.append(item)

    days = list(zip([0, *ends], ends, strict=False))
    for start, stop in days:
        rate = (n - len(chosen)) / (len(items) - start)
        take((start, stop), min(int(rate * (stop - start) + 0.5), n - len(chosen)))
    for day in days:
        take(day, n - len(chosen))
    return chosen


def prior(fields: list[Words], reposts: np.ndarray) -> np.ndarray:
    """MGraph's attention times coverage of the day's words."""
    coverage = 1 + np.mean([field.like(field) for field in fields], axis=0)
    weights = np.log2(2 + reposts) * coverage
    return weights / weights.sum()


def neighbours(looks: np.ndarray, words: Words) -> Graph:
    """Join each item to those most like it in its block of time, so the cost stays linear."""
    edges = []
    for rows in np.array_split(np.arange(words.size), -(-words.size // BLOCK)):
        alike = words.between(rows[0], rows[-1] + 1).cosines()
        alike += (looks[rows] @ looks[rows].T).clip(0)
        np.fill_diagonal(alike, 0)
        nearest = np.argpartition(-alike, min(NEIGHBOURS, len(rows) - 1))[:, :NEIGHBOURS]
        linked = np.zeros(alike.shape, bool)
        np.put_along_axis(linked, nearest, True, axis=1)
        source, target = np.nonzero((linked | linked.T) & (alike > 0))
        edges.append((rows[source], rows[target], alike[source, target]))
    return Graph(*map(np.concatenate, zip(*edges, strict=True)))


def divrank(graph: Graph, prior: np.ndarray) -> np.ndarray:
    """Pointwise DivRank (Mei et al., 2010): a walk that prefers the nodes it has visited."""
    source, target, weight = graph
    size = len(prior)
    degree = np.bincount(source, weight, size)
    move, stay = MOVE * weight / degree[source], np.where(degree > 0, 1 - MOVE, 1)
    scores = prior
    for _ in range(_STEPS):
        leaving = scores / (stay * scores + np.bincount(source, move * scores[target], size))
        arriving = stay * leaving + np.bincount(target, move * leaving[source], size)
        scores, before = (1 - WALK) * prior + WALK * scores * arriving, scores
        if np.abs(scores - before).sum() < _TOLERANCE:
            break
    return scores
