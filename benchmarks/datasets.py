"""The labelled sets, read so that no label can reach a method."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from eventlens.base.items import SCHEMA
from eventlens.evaluate.simulator import Simulation, simulate, simulate_posts
from eventlens.read import read, read_table

TUNING_SEEDS = (0, 1)
FIRST_TEST_SEED = 2000
SIMULATED: dict[str, Callable[..., Simulation]] = {
    "sim-photos": simulate,
    "sim-posts": simulate_posts,
}
REAL = {
    "lyon": ("lyon/all.csv.gz", "lyon/truth.csv"),
    "sed2013": ("sed2013/sample.xml", "sed2013/truth.csv"),
    "tweets-day": ("tweets/day.csv.gz", "tweets/truth.csv"),
    "tweets-sparse": ("tweets/sparse.csv.gz", "tweets/sparse-truth.csv"),
}


@dataclass(frozen=True)
class Labelled:
    items: pl.DataFrame
    truth: pl.DataFrame


def simulated(name: str, items: int, seed: int) -> Labelled:
    simulation = SIMULATED[name](items, seed=seed)
    return Labelled(load_items(simulation.items), simulation.truth)


def real(name: str, data: Path) -> Labelled:
    items, truth = REAL[name]
    return Labelled(load_items(data / items), read_table(data / truth))


def load_items(source: Path | pl.DataFrame) -> pl.DataFrame:
    """The item table without machine tags or other columns, in random order."""
    items = read([source]).items.select(SCHEMA.names())
    tags = pl.col("tags").str.replace_all(r"[^,:=]+:[^,=]+=[^,]*,?", "").str.strip_chars_end(",")
    return items.with_columns(tags.replace("", None)).sample(fraction=1, shuffle=True, seed=0)
