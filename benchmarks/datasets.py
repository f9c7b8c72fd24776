"""The labelled sets, simulated and real, in one shape."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from eventlens.evaluate.real_sets import load_items, load_set, load_truth
from eventlens.evaluate.simulator import Simulation, simulate, simulate_posts

TUNING_SEEDS = (0, 1)
FIRST_TEST_SEED = 2000
SIMULATED: dict[str, Callable[..., Simulation]] = {
    "sim-photos": simulate,
    "sim-posts": simulate_posts,
}


@dataclass(frozen=True)
class Labelled:
    items: pl.DataFrame
    truth: pl.DataFrame


def simulated(name: str, items: int, seed: int) -> Labelled:
    simulation = SIMULATED[name](items, seed=seed)
    return Labelled(load_items(simulation.items), simulation.truth)


def real(name: str, data: Path) -> Labelled:
    return Labelled(load_set(data, name), load_truth(data, name))
