"""Score stories against labelled trips and news stories, beside the best rule of one time gap."""

import argparse
from pathlib import Path
from statistics import mean

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from benchmarks import datasets
from benchmarks.accuracy import add_model_options, members, model_of, scored
from benchmarks.datasets import Labelled
from benchmarks.report import note, print_table
from eventlens.base.errors import InputError
from eventlens.detection.trips import find_trips
from eventlens.detection.visits import list_visits
from eventlens.evaluate.real_sets import load_items
from eventlens.evaluate.simulator import simulate_family
from eventlens.evaluate.simulator.knobs import FamilyKnobs

REAL = [
    "libraries/captioned", "libraries/outings", "libraries/flickr-albums",
    "posts/crises", "posts/replies",
]  # fmt: skip
# How many of a family's three phones record their place.
FAMILIES = {"family/gps": 3, "family/one-gps": 1, "family/no-gps": 0}
GAP_HOURS = (0.25, 0.5, 1, 2, 3, 6, 9, 12, 15, 18, 24, 36, 48, 72)
COLUMNS = (
    "Set", "Precision", "Recall", "F1", "Events alone", "Words alone", "Trips alone", "Best gap",
    "Hours",
)  # fmt: skip


def family(placed_phones: int, days: int, seed: int) -> Labelled:
    world = simulate_family(days, seed=seed, knobs=FamilyKnobs(geotagged=1))
    is_placed = pl.col("user").rank("dense") <= placed_phones
    items = world.items.with_columns(pl.when(is_placed).then(pl.col("lat", "lon")))
    return Labelled(load_items(items), world.truth.select("id", event="story"))


def united(first: pl.Series, second: pl.Series) -> pl.Series:
    """The groups in which either grouping's are whole."""
    left, right = (side.rank("dense").fill_null(0).to_numpy() for side in (first, second))
    nodes = 2 * len(left) + 2
    links = coo_array((np.ones(len(left)), (left, right + nodes // 2)), (nodes, nodes))
    return pl.Series(connected_components(links, directed=False)[1][left])


def groupings(case: Labelled, model: Path | None) -> list[pl.Series]:
    """Each item's story, its event, and its story by words alone and by trips alone."""
    found = members(case.items, model=model)
    trips = find_trips(list_visits(case.items, found)).events
    found = found.join(trips, "event", "left", maintain_order="left")
    by_trips = found.select(pl.coalesce(-1 - pl.col("trip"), "event")).to_series()
    return [united(found["story"], by_trips), found["event"], found["story"], by_trips]


def by_gap(items: pl.DataFrame, hours: float, by_user: bool) -> pl.Series:
    time, user = pl.coalesce("taken", "uploaded"), pl.col("user") if by_user else pl.col("source")
    opens = (time.diff().dt.total_seconds() > hours * 3600) | user.ne_missing(user.shift())
    rows = items.with_row_index("row").sort(user, time)
    return rows.select("row", group=opens.fill_null(True).cum_sum()).sort("row")["group"]


def measure(cases: list[Labelled], model: Path | None) -> list[str]:
    """The means over the cases. The gap is chosen on their labels, for all users or for each."""
    scores = [[scored(case, groups) for groups in groupings(case, model)] for case in cases]
    stories, *parts = zip(*scores, strict=True)
    gap, hours = max(
        (mean(scored(case, by_gap(case.items, hours, by_user)).f1 for case in cases), hours)
        for hours in GAP_HOURS
        for by_user in (False, True)
    )
    figures = [
        mean(getattr(one, name) for one in stories) for name in ("precision", "recall", "f1")
    ]
    figures += [mean(one.f1 for one in part) for part in parts]
    return [*(f"{figure:.3f}" for figure in (*figures, gap)), f"{hours:g}"]


def cases_of(name: str, options: argparse.Namespace) -> list[Labelled]:
    if name in REAL:
        return [datasets.real(name, options.data)]
    seeds = range(datasets.FIRST_TEST_SEED, datasets.FIRST_TEST_SEED + options.seeds)
    return [family(FAMILIES[name], options.days, seed) for seed in seeds]


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.stories", description=__doc__)
    parser.add_argument("--data", type=Path, metavar="DIR", help="the folder of the real sets")
    parser.add_argument("--only", nargs="+", choices=[*REAL, *FAMILIES], help="sets to run")
    parser.add_argument("--days", type=int, default=730, help="days in a simulated library")
    parser.add_argument("--seeds", type=int, default=5, help="simulated libraries to average over")
    add_model_options(parser)
    options = parser.parse_args(arguments)
    sets = options.only or [*(REAL if options.data else []), *FAMILIES]
    if options.data is None and set(sets) & set(REAL):
        parser.error("the real sets need --data DIR")
    if options.seeds < 1:
        parser.error("--seeds must be at least 1")
    rows = []
    try:
        for name in sets:
            rows.append([name, *measure(cases_of(name, options), model_of(name, options))])
            note(" | ".join(rows[-1]))
    except InputError as error:
        parser.error(str(error))
    print_table(COLUMNS, rows)


if __name__ == "__main__":
    main()
