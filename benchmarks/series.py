"""Series on simulated collections, and on Lyon if its folder is given."""

import argparse
import re
import time
from collections.abc import Callable
from itertools import combinations, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import polars as pl

from benchmarks.datasets import FIRST_TEST_SEED, TUNING_SEEDS
from benchmarks.report import print_table
from eventlens import Collection
from eventlens.evaluate.simulator import simulate
from eventlens.series.fit import weigh
from eventlens.series.likeness import compare, group_alike
from eventlens.series.nodes import read_events, read_visits
from eventlens.series.subjects import list_mentions, list_words
from eventlens.store.snapshot import read

DAYS = (90, 730, 1830)

T = TypeVar("T")
Pairs = set[tuple[int, int]]


def linked_pairs(collection: Collection, truth: pl.DataFrame) -> tuple[Pairs, Pairs]:
    """The pairs of true events that share a found series, and those that share a true one.

    A found event stands for the true event of most of its items. An event in no series is in no
    pair, so it earns nothing. The simulator has no truth for trips, which are left out.
    """
    items = collection.items().select("id", found="event").join(truth, "id")
    stands_for = dict(items.group_by("found").agg(pl.col("event").mode().min()).rows())
    found = [
        {stands_for[event] for occurrence in series.occurrences for event in occurrence.events}
        for series in collection.series()
        if series.kind != "trip"
    ]
    true = truth.drop_nulls("series").group_by("series").agg(pl.col("event").unique())["event"]
    return _pairs(found), _pairs([set(events) for events in true])


def _pairs(groups: list[set[int]]) -> Pairs:
    return {pair for group in groups for pair in combinations(sorted(group), 2)}


def labelled_features(collection: Collection, truth: pl.DataFrame) -> list[pl.DataFrame]:
    """The features of pairs, and of events against groups; and whether the series is the `same`."""
    events = read(collection.store, lambda store: read_events(store, read_visits(store)))
    words = list_words(events, list_mentions(events))
    items = collection.items().select("id", found="event").join(truth, "id")
    series = items.group_by(id="found").agg(pl.col("series").fill_null(-1).mode().min())
    pairs = (
        compare(events, words).join(series, "id").join(series, left_on="id_right", right_on="id")
    )
    members = group_alike(events, words)
    groups = members.join(series, "id").group_by("group").agg(pl.col("series").mode().max())
    fits = weigh(members, events, words).join(series, "id").join(groups, "group")
    same = (pl.col("series") == pl.col("series_right")) & (pl.col("series") >= 0)
    return [rows.select(pl.exclude("^(id|group|series).*$"), same=same) for rows in (pairs, fits)]


def fit_weights(links: pl.DataFrame) -> dict[str, float]:
    from sklearn.linear_model import LogisticRegression

    features = links.drop("same")
    model = LogisticRegression(C=3, fit_intercept=False, max_iter=2000)
    weights = model.fit(features.to_numpy(), links["same"].to_numpy()).coef_[0].round(2)
    return dict(zip(features.columns, weights.tolist(), strict=True))


def on_simulated(
    judge: Callable[[Collection, pl.DataFrame], T], items: int, days: int, seed: int
) -> T:
    simulation = simulate(items, seed=seed, days=days)
    with TemporaryDirectory() as folder:
        collection = Collection(folder)
        collection.add(simulation.items)
        return judge(collection, simulation.truth)


def count_pairs(collection: Collection, truth: pl.DataFrame) -> tuple[int, int, int]:
    """How many pairs are right, found and true."""
    found, true = linked_pairs(collection, truth)
    return len(found & true), len(found), len(true)


def simulated_row(label: str, counts: list[tuple[int, int, int]]) -> list[str]:
    right, found, true = map(sum, zip(*counts, strict=True))
    scores = right / max(found, 1), right / max(true, 1), 2 * right / max(found + true, 1)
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
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--fit", action="store_true", help="Print new weights instead.")
    options = parser.parse_args()
    if options.fit:
        cases = product(DAYS, TUNING_SEEDS)
        tables = [on_simulated(labelled_features, options.items, *case) for case in cases]
        for module, parts in zip(("likeness", "fit"), zip(*tables, strict=True), strict=True):
            print(module, fit_weights(pl.concat(parts)))
        return
    seeds = range(FIRST_TEST_SEED, FIRST_TEST_SEED + options.seeds)
    counts = {
        days: [on_simulated(count_pairs, options.items, days, seed) for seed in seeds]
        for days in DAYS
    }
    rows = [simulated_row(str(days), counts[days]) for days in DAYS]
    rows.append(simulated_row("All", [count for days in DAYS for count in counts[days]]))
    print_table(["Days", "True pairs", "Precision", "Recall", "F1"], rows)
    if options.data:
        paths = [options.data / "lyon" / name for name in ("all.csv.gz", "with-users.csv.gz")]
        header = ["File", "Series", "Fête des Lumières", "Periodic, with a museum event", "CPU s"]
        print_table(header, [lyon_row(path) for path in paths])


if __name__ == "__main__":
    main()
