"""The grid on which the papers' methods are tuned. Pairs are scored once for each classifier."""

from collections.abc import Iterator
from itertools import groupby, product
from operator import itemgetter
from typing import Any

import polars as pl

from eventlens.base.text.words import index_words
from eventlens.detection.papers import stages
from eventlens.detection.papers.recipe import CERTH2015, CLASSIFIERS, make_recipe
from eventlens.detection.papers.traits import gather_traits

GRID: dict[str, Any] = {
    "classifier": CLASSIFIERS,
    "threshold": (0.5, 0.9, 0.97, 0.99),
    "epsilon": (0.15, 0.3, 0.5, 0.7),
    "mu": (1, 3, 5),
}


def grid(method: str) -> list[dict[str, Any]]:
    # The size rule would break every small event into single items, which F1 punishes.
    fixed = {"min_size": 1} if method == CERTH2015 else {}
    return [dict(zip(GRID, point, strict=True)) | fixed for point in product(*GRID.values())]


def sweep(method: str, items: pl.DataFrame) -> Iterator[pl.Series]:
    """The items' events at each point of the grid."""
    traits = gather_traits(method, items, index_words(items), None)
    node = pl.Series(traits.node).replace(-1, None)
    for classifier, points in groupby(grid(method), itemgetter("classifier")):
        model = stages.choose_model(make_recipe(method, {"classifier": classifier}), None)
        edges, odds = stages.score_candidates(traits, model, min(GRID["threshold"]))
        for threshold, tunings in groupby(points, itemgetter("threshold")):
            windows = list(stages.lay_out(traits, edges[odds > stages.logit(threshold)], method))
            for tuning in tunings:
                clusters = stages.cluster(traits, windows, make_recipe(method, tuning))
                yield pl.Series(stages.number_events(clusters).label).gather(node)
