"""Score eventlens, the papers' methods and tuned peers on simulated and real labelled sets."""

import argparse
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
import polars as pl

from benchmarks import datasets, papers
from benchmarks.datasets import Labelled
from benchmarks.peers import PEERS, Peer, Rows
from benchmarks.report import note, print_table
from eventlens.base.errors import InputError
from eventlens.base.settings import Settings
from eventlens.detection.papers.recipe import PAPERS
from eventlens.evaluate import chance
from eventlens.evaluate.scores import Scores, score

OURS = "eventlens"
PRIORS: list[Path] = []  # Holds the model given with --prior.
# A paper's method runs tuned under its name, and at the paper's own values under this one.
UNTUNED = {f"{method}-untuned": method for method in PAPERS}
METHODS = [OURS, *PAPERS, *UNTUNED, *PEERS]
UNLABELLED = "lyon-joins"
REAL_SETS = [*datasets.REAL, UNLABELLED]
SETS = [*datasets.SIMULATED, *REAL_SETS]

_TAKEN = pl.col("taken").dt
FESTIVAL_WEEK = ((_TAKEN.month() == 12) & _TAKEN.day().is_between(4, 11)).fill_null(False)


def ours(items: pl.DataFrame, method: str = "auto", **tuning: Any) -> pl.Series:
    from eventlens.base.text.words import index_words
    from eventlens.detection.pipeline import find_events

    model = PRIORS[0] if PRIORS and method == "auto" else None
    settings = Settings(method, machine_tags=False, model=model, tuning=tuning)
    return find_events(items, index_words(items), settings).members["event"]


def detector(method: str, settings: dict[str, Any]) -> chance.Detector:
    if method == OURS:
        return ours
    if method not in PEERS:
        return partial(ours, method=UNTUNED.get(method, method), **settings)
    return lambda items: pl.Series(PEERS[method].run(Rows(items), **settings))


def scored(case: Labelled, events: pl.Series) -> Scores:
    return score(case.truth, case.items.select("id", "user", event=events), shuffles=1)


def tune(peer: Peer, cases: list[Labelled]) -> dict[str, Any]:
    """The point of the peer's grid with the best mean F1."""
    grid = peer.settings()
    totals = [0.0] * len(grid)
    for case in cases:
        rows = Rows(case.items)
        for index, settings in enumerate(grid):
            totals[index] += scored(case, pl.Series(peer.run(rows, **settings))).f1
    return grid[totals.index(max(totals))]


def best_settings(method: str, cases: Callable[[], list[Labelled]]) -> dict[str, Any]:
    if method in PAPERS:
        f1 = [
            [scored(case, events).f1 for events in papers.sweep(method, case.items)]
            for case in cases()
        ]
        return papers.grid(method)[np.argmax(np.sum(f1, axis=0))]
    return tune(PEERS[method], cases()) if method in PEERS else {}


def measure(method: str, tests: list[Labelled], settings: dict[str, Any]) -> list[str]:
    """Mean F1, NMI, cross-user F1 and CPU seconds over the test cases, and the settings used."""
    detect = detector(method, settings)
    detect(tests[0].items.head(500))  # Keeps imports and compiling out of the timing.
    results, seconds = [], []
    for case in tests:
        started = time.process_time()
        events = detect(case.items)
        seconds.append(time.process_time() - started)
        results.append(scored(case, events))
    cross_user = [one.cross_user_f1 for one in results if one.cross_user_f1 is not None]
    return [
        f"{mean(one.f1 for one in results):.3f}",
        f"{mean(one.nmi for one in results):.3f}",
        f"{mean(cross_user):.3f}" if cross_user else "",
        f"{mean(seconds):.2f}",
        ", ".join(f"{name}={value}" for name, value in settings.items()) or "defaults",
    ]


def festival_share(items: pl.DataFrame, events: pl.Series) -> float:
    """The share of photos tagged for the Fête des Lumières that lie in their year's main event."""
    folded = pl.col("tags").str.to_lowercase().str.normalize("NFKD").str.replace_all(r"\pM", "")
    counts = (
        items.with_columns(event=events, year=_TAKEN.year())
        .filter(
            FESTIVAL_WEEK,
            pl.col("year").is_between(2007, 2013),
            folded.str.split(",").list.contains("fetedeslumieres"),
        )
        .group_by("year", "event")
        .len()
    )
    largest = counts.group_by("year").agg(pl.col("len").max())
    return int(largest["len"].sum()) / int(counts["len"].sum())


def lyon_figures(method: str, items: pl.DataFrame) -> list[str]:
    detect = detector(method, {})
    events = detect(items)
    result = chance.check(items, detect, events=events, among=~FESTIVAL_WEEK)
    return [
        f"{result.joins:,}",
        "" if result.chance_share is None else f"{result.chance_share:.1%}",
        f"{result.joins_among:,}",
        f"{festival_share(items, events):.1%}",
    ]


def labelled_rows(name: str, methods: list[str], options: argparse.Namespace) -> list[list[str]]:
    if name in datasets.SIMULATED:
        draw = partial(datasets.simulated, name, options.items)
        tests = [draw(datasets.FIRST_TEST_SEED + seed) for seed in range(options.seeds)]
        tuning = cache(lambda: [draw(seed) for seed in datasets.TUNING_SEEDS])
    else:
        tests = [datasets.real(name, options.data)]
        tuning = cache(lambda: tests)
    rows = []
    for method in methods:
        rows.append([name, method, *measure(method, tests, best_settings(method, tuning))])
        note("  ".join(rows[-1]))
    return rows


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--data", type=Path, metavar="DIR", help="the folder of the real sets")
    parser.add_argument(
        "--only", nargs="+", default=[], choices=SETS + METHODS, help="sets and methods to run"
    )
    parser.add_argument("--items", type=int, default=30_000, help="items in a simulated set")
    parser.add_argument("--seeds", type=int, default=3, help="simulated sets to average over")
    parser.add_argument("--prior", type=Path, metavar="FILE", help="a model in place of ours")
    options = parser.parse_args(arguments)
    PRIORS[:] = [options.prior] if options.prior else []
    methods = [name for name in METHODS if name in options.only] or METHODS
    sets = [name for name in SETS if name in options.only]
    sets = sets or (SETS if options.data else list(datasets.SIMULATED))
    if options.data is None and set(sets) & set(REAL_SETS):
        parser.error("the real sets need --data DIR")
    if options.seeds < 1:
        parser.error("--seeds must be at least 1")
    try:
        if labelled := [name for name in sets if name != UNLABELLED]:
            print_table(
                ["Set", "Method", "F1", "NMI", "Cross-user F1", "CPU seconds", "Settings"],
                [row for name in labelled for row in labelled_rows(name, methods, options)],
            )
        if UNLABELLED in sets:
            items = datasets.load_items(options.data / "lyon/with-users.csv.gz")
            print_table(
                ["Method", "Joins", "Chance share", "Joins outside 4–11 Dec", "Festival share"],
                [
                    [method, *lyon_figures(method, items)]
                    for method in methods
                    if method not in UNTUNED
                ],
            )
    except InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
