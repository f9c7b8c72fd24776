"""Fit the weight of pixels in a link, and measure how well they place undated pictures."""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks.report import print_table
from eventlens.base.items import SCHEMA
from eventlens.base.settings import Settings
from eventlens.base.text.words import index_words
from eventlens.detection.pipeline import find_events
from eventlens.detection.sight import SHOWN
from eventlens.detection.undated import place_undated
from eventlens.read import read, read_table
from eventlens.read.pictures.looks import Looks, load_looks
from eventlens.read.pictures.pictures import Pictures

PAIRS = 2000
DRAWS = 10


def group_pairs(
    vectors: np.ndarray, event: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The standardised likeness of pairs of small groups, and which pairs are of one event."""
    likeness = vectors @ vectors.T
    usual = likeness[np.triu_indices(len(event), 1)]
    members = [np.flatnonzero(event == e) for e in np.unique(event) if (event == e).sum() > 1]
    same, values = np.arange(PAIRS) % 2 == 0, []
    for together in same:
        a, b = (rng.permutation(members[e]) for e in rng.permutation(len(members))[:2])
        a, b = np.array_split(a, 2) if together else (a, b)
        sizes = rng.integers(1, SHOWN + 1, 2)
        values.append(likeness[np.ix_(a[: sizes[0]], b[: sizes[1]])].mean())
    return (np.array(values) - usual.mean()) / (usual.std() + 0.02), same


def fit_weight(sets: list[tuple[np.ndarray, np.ndarray]]) -> list[str]:
    """Slope and neutral point from the even events, and the area under the ROC curve on the odd."""
    rng = np.random.default_rng(0)
    halves = [
        [
            group_pairs(vectors[event % 2 == half], event[event % 2 == half], rng)
            for vectors, event in sets
        ]
        for half in (0, 1)
    ]
    (x, y), (held_x, held_y) = (map(np.concatenate, zip(*half, strict=True)) for half in halves)
    line = LogisticRegression().fit(x[:, None], y)
    slope, intercept = line.coef_[0, 0], line.intercept_[0]
    return [f"{value:.2f}" for value in (slope, -intercept / slope, roc_auc_score(held_y, held_x))]


def placed_share(items: pl.DataFrame, looks: Looks, event: np.ndarray) -> str:
    """How many of a random fifth, stripped of their times, land in their own meetup."""
    rng, hits = np.random.default_rng(1), []
    for _ in range(DRAWS):
        kept = rng.random(items.height) >= 0.2
        stripped = items.with_columns(pl.when(pl.Series(kept)).then(pl.col("taken", "gps_time")))
        found = (
            find_events(stripped, index_words(stripped), looks=looks).members["event"].to_numpy()
        )
        hits += [found[row] in found[kept & (event == event[row])] for row in np.flatnonzero(~kept)]
    return f"{np.mean(hits):.0%}"


def joined_right(looks: Looks, event: np.ndarray) -> str:
    """Of undated pictures that join an event, those that are right; and the share so placed.

    A fifth of the pictures lose their dates. As many again are of events that are left out.
    """
    rng, right, joined, asked = np.random.default_rng(2), 0, 0, 0
    events = np.unique(event[event >= 0])
    for _ in range(4 * DRAWS):
        absent = np.isin(event, rng.permutation(events)[: len(events) // 4])
        present = (event >= 0) & ~absent
        loose = present & (rng.random(len(event)) < 0.2)
        strangers = rng.permutation(np.flatnonzero(absent))[: loose.sum()]
        rows = np.append(np.flatnonzero(present), strangers)
        given = np.where(present & ~loose, event, -1)[rows]
        found = place_undated(SCHEMA.to_frame().clear(len(rows)), given, looks.take(rows))
        right += ((given < 0) & (found == event[rows])).sum()
        joined, asked = joined + ((given < 0) & (found >= 0)).sum(), asked + loose.sum()
    return f"{right} of {joined}, placing {right / asked:.0%}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sight", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds meetups/ and albums/")
    parser.add_argument("--vision", nargs="+", default=["basic", "vlad", "siglip"])
    parser.add_argument("--cache", type=Path, help="a file that keeps the vectors between runs")
    options = parser.parse_args()
    pictures, unnamed = Pictures(options.cache), Settings(folder_names=False)
    meetups, albums = (
        read([options.data / name], unnamed, pictures=pictures).items
        for name in ("meetups/photos", "albums")
    )
    truth = dict(read_table(options.data / "meetups/truth.csv").rows())
    meetup = np.unique_inverse([truth[Path(path).name] for path in meetups["path"]])[1]
    album = np.unique_inverse([Path(path).parent.name for path in albums["path"]])[1]
    rows = []
    for name in options.vision:
        seen = [load_looks(items, pictures, name) for items in (meetups, albums)]
        vectors = [looks.best(np.arange(len(looks.has))) for looks in seen]
        fitted = fit_weight(list(zip(vectors, (meetup, album), strict=True)))
        rows.append([name, *fitted, placed_share(meetups, seen[0], meetup)])
        # The rule was chosen on the even meetups.
        rows[-1] += map(joined_right, seen, (np.where(meetup % 2, meetup, -1), album))
    columns = ["Descriptor", "Slope", "Neutral", "Held-out AUC", "Undated placed right"]
    print_table([*columns, "Joins right, odd meetups", "Joins right, albums"], rows)


if __name__ == "__main__":
    main()
