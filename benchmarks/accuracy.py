"""Score eventlens, the papers' methods and tuned peers on simulated and real sets."""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_mutual_info_score

from benchmarks import confidence, datasets, embeddings, papers, unlabelled
from benchmarks.datasets import Labelled
from benchmarks.held_out import model_for
from benchmarks.peers import PEERS, Peer, Rows
from benchmarks.report import note, print_table
from eventlens.base.errors import InputError
from eventlens.base.settings import Settings
from eventlens.base.text.words import index_words
from eventlens.detection.papers.recipe import PAPERS
from eventlens.detection.pipeline import find_events
from eventlens.evaluate.chance import Detector
from eventlens.evaluate.real_sets import LABELLED
from eventlens.evaluate.scores import Scores, score

Row = list[str]
OURS = "eventlens"
# A paper's method runs tuned under its name, and at the paper's own values under this one.
UNTUNED = {f"{method}-untuned": method for method in PAPERS}
METHODS = [OURS, *PAPERS, *UNTUNED, *PEERS]
SIMULATED_SETS = [*datasets.SIMULATED, unlabelled.ONE_ACCOUNT]
SETS = [*SIMULATED_SETS, *LABELLED, *unlabelled.CITIES, unlabelled.STREAM]
# Published figures for these corpora are of one day at a time.
DAILY = ("posts/english", "posts/french")
COLUMNS = (
    "Precision", "Recall", "F1", "NMI", "Daily AMI", "Cross-user F1", "CPU seconds", "Settings",
)  # fmt: skip


def members(
    items: pl.DataFrame, method: str = "auto", model: Path | None = None, **tuning: Any
) -> pl.DataFrame:
    settings = Settings(method, machine_tags=False, model=model, tuning=tuning)
    return find_events(items, index_words(items), settings).members


def ours(items: pl.DataFrame, method: str = "auto", **options: Any) -> pl.Series:
    return members(items, method, **options)["event"]


def add_model_options(parser: argparse.ArgumentParser) -> None:
    """Those that `model_of` reads."""
    models = parser.add_mutually_exclusive_group()
    models.add_argument("--prior", type=Path, metavar="FILE", help="a model in place of ours")
    models.add_argument(
        "--held-out",
        type=Path,
        metavar="DIR",
        help="score each set with the model from benchmarks.held_out that never saw it",
    )


def model_of(name: str, options: argparse.Namespace) -> Path | None:
    return model_for(name, options.held_out) if options.held_out else options.prior


def detector(method: str, settings: dict[str, Any], model: Path | None) -> Detector:
    if method == OURS:
        return partial(ours, model=model)
    if method not in PEERS:
        return partial(ours, method=UNTUNED.get(method, method), **settings)
    return lambda items: pl.Series(PEERS[method].run(Rows(items), **settings))


def scored(case: Labelled, events: pl.Series) -> Scores:
    return score(case.truth, case.items.select("id", "user", event=events), shuffles=1)


def tune(peer: Peer, cases: list[Labelled]) -> dict[str, Any]:
    """The point of the peer's grid with the best mean F1."""
    grid = peer.settings(placed=any(case.items["lat"].count() for case in cases))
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


def daily_ami(case: Labelled, detect: Detector) -> float:
    """The mean adjusted mutual information of the days, each detected alone."""
    days = case.items.with_columns(day=pl.col("taken").dt.date()).partition_by("day")
    judged = [
        day.select("id", found=detect(day.drop("day"))).join(case.truth, "id") for day in days
    ]
    return mean(adjusted_mutual_info_score(day["event"], day["found"]) for day in judged)


def measure(name: str, detect: Detector, tests: list[Labelled]) -> list[str]:
    """The means over the test cases, for all of `COLUMNS` but the last."""
    detect(tests[0].items.head(500))  # Keeps imports and compiling out of the timing.
    results, seconds = [], []
    for case in tests:
        started = time.process_time()
        events = detect(case.items)
        seconds.append(time.process_time() - started)
        results.append(scored(case, events))
    cross_user = [one.cross_user_f1 for one in results if one.cross_user_f1 is not None]
    return [
        *(
            f"{mean(getattr(one, figure) for one in results):.3f}"
            for figure in ("precision", "recall", "f1", "nmi")
        ),
        f"{daily_ami(tests[0], detect):.3f}" if name in DAILY else "",
        f"{mean(cross_user):.3f}" if cross_user else "",
        f"{mean(seconds):.2f}",
    ]


def labelled_rows(name: str, methods: list[str], options: argparse.Namespace) -> Iterator[Row]:
    if name in datasets.SIMULATED:
        draw = partial(datasets.simulated, name, options.items)
        tests = [draw(datasets.FIRST_TEST_SEED + seed) for seed in range(options.seeds)]
        tuning = cache(lambda: [draw(seed) for seed in datasets.TUNING_SEEDS])
    else:
        tests = [datasets.real(name, options.data)]
        tuning = cache(lambda: tests)
    for method in methods:
        settings = best_settings(method, tuning)
        figures = measure(name, detector(method, settings, model_of(name, options)), tests)
        chosen = ", ".join(f"{key}={value}" for key, value in settings.items())
        yield [name, method, *figures, chosen or "defaults"]


def city_rows(name: str, methods: list[str], options: argparse.Namespace) -> Iterator[Row]:
    items = unlabelled.load_city(options.data, name)
    for method in methods:
        detect = detector(method, {}, model_of(name, options))
        yield [name, method, *unlabelled.city_figures(name, items, detect)]


def share_rows(name: str, methods: list[str], options: argparse.Namespace) -> Iterator[Row]:
    for method in methods:
        detect = detector(method, {}, model_of(name, options))
        share = unlabelled.share_of(name, options.data, detect)
        yield [name, method, unlabelled.SHARES[name], f"{share:.1%}"]


def judge_confidence(name: str, options: argparse.Namespace) -> pl.DataFrame:
    case = datasets.real(name, options.data)
    found = members(case.items, model=model_of(name, options)).with_columns(case.items["id"])
    return confidence.judge(case.truth, found)


def report(sets: list[str], methods: list[str], options: argparse.Namespace) -> None:
    # Without labels nothing is tuned, so the untuned rows would repeat others.
    plain = [method for method in methods if method not in UNTUNED]
    for columns, make_rows, names, chosen in (
        (COLUMNS, labelled_rows, [*datasets.SIMULATED, *LABELLED], methods),
        (unlabelled.CITY_COLUMNS, city_rows, unlabelled.CITIES, plain),
        (("Figure", "Share"), share_rows, unlabelled.SHARES, plain),
    ):
        rows = []
        for name in filter(names.__contains__, sets):
            for row in make_rows(name, chosen, options):
                note(" | ".join(row))
                rows.append(row)
        if rows:
            print_table(["Set", "Method", *columns], rows)
    if OURS in methods and (real := [name for name in sets if name in LABELLED]):
        judged = [judge_confidence(name, options) for name in real]
        print_table(confidence.COLUMNS, confidence.by_bin(judged))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--data", type=Path, metavar="DIR", help="the folder of the real sets")
    parser.add_argument(
        "--only", nargs="+", default=[], choices=SETS + METHODS, help="sets and methods to run"
    )
    parser.add_argument("--items", type=int, default=30_000, help="items in a simulated set")
    parser.add_argument("--seeds", type=int, default=3, help="simulated sets to average over")
    add_model_options(parser)
    options = parser.parse_args(arguments)
    methods = [name for name in METHODS if name in options.only] or METHODS
    sets = [name for name in dict.fromkeys(options.only) if name in SETS]
    sets = sets or (SETS if options.data else SIMULATED_SETS)
    if options.data is None and set(sets) - set(SIMULATED_SETS):
        parser.error("the real sets need --data DIR")
    if options.seeds < 1:
        parser.error("--seeds must be at least 1")
    if "embeddings" in methods and not embeddings.available():
        note("The peer `embeddings` is skipped: it needs torch and transformers.")
        methods = [method for method in methods if method != "embeddings"]
    try:
        report(sets, methods, options)
    except InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
