"""Retrain the shipped models of the papers on simulated photos and posts."""

import numpy as np
import polars as pl

from eventlens.base.text.words import drop_machine_tags, index_words
from eventlens.detection.papers.features import pair_features
from eventlens.detection.papers.fitting import PAIRS, fit_pairs, sample_pairs
from eventlens.detection.papers.model import shipped
from eventlens.detection.papers.recipe import CERTH2015, CLASSIFIERS, PAPERS
from eventlens.detection.papers.traits import gather_traits
from eventlens.evaluate.simulator import simulate, simulate_posts
from eventlens.read import read
from eventlens.read.pictures.basic import unit
from eventlens.read.pictures.looks import Looks

ITEMS, SEED, WIDTH = 15_000, 100, 32
# Each world's share of the pairs, and whether the 2015 model sees pictures in it.
WORLDS = [(simulate, 0.6, False), (simulate, 0.2, True), (simulate_posts, 0.2, False)]


def invent_looks(event: np.ndarray, random: np.random.Generator) -> Looks:
    """Vectors that mostly hold what all pictures share, and a little of their event."""
    scenes = random.normal(size=(event.max() + 1, WIDTH))[event]
    spread = random.uniform(0.2, 0.7, (len(event), 1))
    vectors = unit(1 + 0.3 * scenes + spread * random.normal(size=scenes.shape))
    has, stack = np.ones(len(event), np.bool_), np.arange(len(event))
    return Looks(has, stack, vectors.__getitem__, vectors.__getitem__)


def main() -> None:
    random = np.random.default_rng(SEED)
    samples: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {method: [] for method in PAPERS}
    for offset, (draw, share, pictured) in enumerate(WORLDS):
        world = draw(ITEMS, seed=SEED + offset)  # type: ignore[operator]
        items = read([world.items]).items
        truth = world.truth.select(pl.col("id").cast(pl.String), pl.col("event").rank("dense"))
        event = items.join(truth, "id", "left", maintain_order="left")["event"].to_numpy()
        words = drop_machine_tags(index_words(items))
        for method in PAPERS:
            looks = invent_looks(event, random) if pictured and method == CERTH2015 else None
            traits = gather_traits(method, items, words, looks)
            labels, count = event[traits.rows], int(share * PAIRS)
            pairs, same = sample_pairs(method, traits, labels, random, count)
            samples[method].append((pair_features(traits, pairs), same))
    for method in PAPERS:
        features, same = map(np.concatenate, zip(*samples[method], strict=True))
        for classifier in CLASSIFIERS:
            fit_pairs(method, features, same, classifier).save(shipped(method, classifier))
            print(shipped(method, classifier))


if __name__ == "__main__":
    main()
