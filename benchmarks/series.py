"""Series on simulated collections, and on Lyon if its folder is given."""

import argparse
import re
import time
from collections.abc import Callable
from itertools import combinations, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from benchmarks.datasets import FIRST_TEST_SEED
from benchmarks.report import print_table
from eventlens import Collection
from eventlens.base.model_files import open_arrays, save_arrays
from eventlens.base.network import Network
from eventlens.evaluate.simulator import simulate
from eventlens.query.series.network import WEIGHTS, load_network
from eventlens.query.series.nodes import read_events
from eventlens.query.series.pairs import SOON_DAYS, compare, group_alike
from eventlens.query.series.regrouping import weigh
from eventlens.query.series.subjects import list_mentions, list_words
from eventlens.store.snapshot import read

DAYS = (90, 730, 1830)
TRAINING_SEEDS = range(4, 40)
HIDDEN_UNITS = 24

T = TypeVar("T")
Pairs = set[tuple[int, int]]


def linked_pairs(collection: Collection, truth: pl.DataFrame) -> tuple[Pairs, Pairs, Pairs]:
    """The pairs of true events that share a found series, those that share a true one, and those
    of the latter that detection left to be linked.

    A found event stands for the true event of most of its items. An event in no series is in no
    pair, so it earns nothing. A tour with no pause of a week is a story, and is left out.
    """
    items = collection.items().select("id", "taken", found="event").join(truth, "id")
    stands_for = dict(items.group_by("found").agg(pl.col("event").mode().min()).rows())
    found = [
        {stands_for[event] for occurrence in series.occurrences for event in occurrence.events}
        for series in collection.series()
    ]
    dated = items.drop_nulls("series").group_by("series", "event").agg(pl.median("taken").dt.date())
    pause = pl.col("taken").sort().diff().max().dt.total_days()
    true = dated.group_by("series").agg("event", pause=pause).filter(pl.col("pause") >= SOON_DAYS)
    groups, detected = [set(events) for events in true["event"]], set(stands_for.values())
    return _pairs(found), _pairs(groups), _pairs([group & detected for group in groups])


def _pairs(groups: list[set[int]]) -> Pairs:
    return {pair for group in groups for pair in combinations(sorted(group), 2)}


class Lesson(NamedTuple):
    events: pl.DataFrame
    words: pl.DataFrame
    series: pl.DataFrame  # Each event's `id` and true `series`, or -1.


def lesson(collection: Collection, truth: pl.DataFrame) -> Lesson:
    events = read(collection.store, read_events)
    items = collection.items().select("id", found="event").join(truth, "id")
    series = items.group_by(id="found").agg(pl.col("series").fill_null(-1).mode().min())
    return Lesson(events, list_words(events, list_mentions(events)), series)


def labelled_pairs(events: pl.DataFrame, words: pl.DataFrame, series: pl.DataFrame) -> pl.DataFrame:
    pairs = compare(events, words).join(series, "id")
    return pairs.join(series, left_on="id_right", right_on="id").sort("id", "id_right")


def labelled_fits(events: pl.DataFrame, words: pl.DataFrame, series: pl.DataFrame) -> pl.DataFrame:
    members = group_alike(events, words)
    groups = members.join(series, "id").group_by("group").agg(pl.col("series").mode().max())
    fits = weigh(members, events, words).join(series, "id").join(groups, "group")
    return fits.sort("id", "group")


def fit_network(name: str, rows: pl.DataFrame) -> dict[str, np.ndarray]:
    from sklearn.neural_network import MLPClassifier

    same = (rows["series"] == rows["series_right"]) & (rows["series"] >= 0)
    table = rows.select(pl.exclude("^(id|group|series).*$"))
    features = table.to_numpy()
    mean, spread = features.mean(0), features.std(0) + 1e-3
    model = MLPClassifier(
        [HIDDEN_UNITS],
        "tanh",
        alpha=0.05,
        batch_size=rows.height // 200,
        learning_rate_init=0.003,
        max_iter=60,
        tol=0,
        random_state=0,
    ).fit((features - mean) / spread, same.to_numpy())
    hidden = model.coefs_[0] / spread[:, None]
    layers = [
        np.vstack([hidden, model.intercepts_[0] - mean @ hidden]).astype(np.float32),
        np.vstack([model.coefs_[1], model.intercepts_[1]]).astype(np.float32),
    ]
    limits = np.array([features.min(0), features.max(0)])
    return Network(limits, layers, activation="tanh").to_arrays(name, table.columns)


def fit(items: int) -> None:
    """The groups that the second network learns from are those of the new first one."""
    lessons = [on_simulated(lesson, items, *case) for case in product(DAYS, TRAINING_SEEDS)]
    with open_arrays(WEIGHTS) as arrays:
        method = arrays.pop("method").item()
    for name, label in {"pairs": labelled_pairs, "groups": labelled_fits}.items():
        arrays |= fit_network(name, pl.concat(label(*one) for one in lessons))
        save_arrays(WEIGHTS, method, arrays)
        load_network.cache_clear()


def on_simulated(
    judge: Callable[[Collection, pl.DataFrame], T], items: int, days: int, seed: int
) -> T:
    simulation = simulate(items, seed=seed, days=days)
    with TemporaryDirectory() as folder:
        collection = Collection(folder)
        collection.add(simulation.items)
        return judge(collection, simulation.truth)


def count_pairs(collection: Collection, truth: pl.DataFrame) -> tuple[int, ...]:
    """How many pairs are right, found, true, and true with both events detected."""
    found, true, detected = linked_pairs(collection, truth)
    return len(found & true), len(found), len(true), len(detected)


def simulated_row(label: str, counts: list[tuple[int, ...]]) -> list[str]:
    right, found, true, detected = map(sum, zip(*counts, strict=True))
    scores = [right / max(found, 1), right / max(true, 1)]
    scores += [2 * right / max(found + wanted, 1) for wanted in (true, detected)]
    return [label, f"{true:,}", *(f"{score:.3f}" for score in scores)]


def lyon_facts(collection: Collection) -> tuple[list[tuple[str | None, list[int]]], list[str]]:
    """Each Fête des Lumières' period and years; the periodic series with a museum event."""
    tagged = pl.col("tags").str.contains("(?i)demeureduchaos|abodeofchaos").fill_null(False)
    shares = collection.items().group_by("event").agg(share=tagged.mean())
    museum = set(shares.filter(pl.col("share") > 0.5)["event"])
    found = collection.series()
    festivals = [
        (series.period, [occurrence.start.year for occurrence in series.occurrences])
        for series in found
        if re.search(r"(?i)f[eê]te.*lumi", series.name)
    ]
    return festivals, [
        series.name
        for series in found
        if series.period and any(museum.intersection(one.events) for one in series.occurrences)
    ]


def lyon_row(path: Path) -> list[str]:
    with TemporaryDirectory() as folder:
        collection = Collection(folder)
        collection.add(path)
        start = time.process_time()
        count = len(collection.series())
        seconds = time.process_time() - start
        festivals, museum = lyon_facts(collection)
    return [path.name, str(count), str(festivals), str(museum), f"{seconds:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="The folder of the real data sets.")
    parser.add_argument("--items", type=int, default=30_000)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--fit", action="store_true", help="Train the networks instead.")
    options = parser.parse_args()
    if options.fit:
        fit(options.items)
        return
    seeds = range(FIRST_TEST_SEED, FIRST_TEST_SEED + options.seeds)
    counts = {
        days: [on_simulated(count_pairs, options.items, days, seed) for seed in seeds]
        for days in DAYS
    }
    rows = [simulated_row(str(days), counts[days]) for days in DAYS]
    rows.append(simulated_row("All", [count for days in DAYS for count in counts[days]]))
    print_table(["Days", "True pairs", "Precision", "Recall", "F1", "F1, detected events"], rows)
    if options.data:
        paths = [options.data / "lyon" / name for name in ("all.csv.gz", "with-users.csv.gz")]
        header = ["File", "Series", "Fête des Lumières", "Periodic, with a museum event", "CPU s"]
        print_table(header, [lyon_row(path) for path in paths])


if __name__ == "__main__":
    main()
