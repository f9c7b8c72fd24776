"""The small neural networks that weigh features, from `python -m benchmarks.series --fit`."""

from functools import cache
from pathlib import Path

import polars as pl
from threadpoolctl import threadpool_limits

from eventlens.base.model_files import open_arrays
from eventlens.base.network import Network

WEIGHTS = Path(__file__).with_name("weights.npz")


def as_features(values: dict[str, pl.Expr]) -> dict[str, pl.Expr]:
    return {name: value.cast(pl.Float32).fill_null(0) for name, value in values.items()}


def log_odds(name: str, features: pl.DataFrame) -> pl.Series:
    """That each row's events share a series. The network's `name` is pairs or groups."""
    network = load_network(name, tuple(features.columns))
    with threadpool_limits(1, "blas"):  # At this size, threads cost more than they save.
        odds = network.log_odds(features.to_numpy())
    # Rounded, as the order of a sum must not decide between equals.
    return pl.Series(odds).round(3)


@cache
def load_network(name: str, features: tuple[str, ...]) -> Network:
    with open_arrays(WEIGHTS, "series") as arrays:
        return Network.from_arrays(arrays, name, features)
