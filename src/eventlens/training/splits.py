"""Split labelled events into parts, and measure a model on one part."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from eventlens.base.errors import InputError
from eventlens.detection.papers.fitting import sample_pairs
from eventlens.detection.papers.recipe import CERTH2013
from eventlens.detection.papers.traits import gather_traits
from eventlens.training.labelled import Labelled

TRAINING, VALIDATION, TEST = range(3)
PARTS_OF_FIVE = (TRAINING, TRAINING, TRAINING, VALIDATION, TEST)
FEWEST_EVENTS = 2 * len(PARTS_OF_FIVE)
PAIRS = 10_000


@dataclass(frozen=True)
class PairAccuracy:
    positives: float
    negatives: float
    hard_negatives: float
    """On items of different events that follow each other in time."""


def split_events(event: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each item's part, or -1. Events go by size, so that every part gets large ones."""
    size = np.bincount(event[event >= 0])
    if (usable := int((size > 1).sum())) < FEWEST_EVENTS:
        raise InputError(
            f"too few labels: training needs {FEWEST_EVENTS} events of two or more dated items, "
            f"so that some can be held out, and these labels give {usable}"
        )
    rounds = np.tile(PARTS_OF_FIVE, (len(size) // len(PARTS_OF_FIVE) + 1, 1))
    part = np.empty(len(size), np.int64)
    part[np.lexsort((rng.random(len(size)), -size))] = rng.permuted(rounds, axis=1).flat[
        : len(size)
    ]
    return np.where(event >= 0, part[event], -1)


def f1_of(event: np.ndarray, found: pl.Series, part: np.ndarray, which: int) -> float:
    """B-cubed F1 over the items of one part. Merging with an earlier part's events counts too."""
    items = pl.DataFrame({"true": event, "found": found, "part": part})
    right = pl.len().over("true", "found")
    precision, recall = (
        items.filter(pl.col("part").is_between(0, which))
        .with_columns(pl.col("found").fill_null(-1 - pl.int_range(pl.len())))
        .select("part", p=right / pl.len().over("found"), r=right / pl.len().over("true"))
        .filter(part=which)
        .select(pl.mean("p", "r"))
        .row(0)
    )
    return 2 * precision * recall / (precision + recall)


def draw_pairs(data: Labelled, event: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Positives and negatives as the 2013 paper draws them, and then the hard negatives."""
    traits = gather_traits(CERTH2013, data.items, data.words, None)
    drawn, _ = sample_pairs(CERTH2013, traits, event[traits.rows], rng, PAIRS)
    by_time = traits.rows[event[traits.rows] >= 0]
    close = np.stack([by_time[:-1], by_time[1:]], axis=1)
    return np.concatenate([traits.rows[drawn], close[np.ptp(event[close], axis=1) > 0]])


def pair_accuracy(linked: np.ndarray) -> PairAccuracy:
    """From a model's verdicts on `draw_pairs`."""
    same, different, hard = (float(part.mean()) for part in np.split(linked, [PAIRS, 2 * PAIRS]))
    return PairAccuracy(same, 1 - different, 1 - hard)
