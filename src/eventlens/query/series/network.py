"""The small neural networks that weigh features, from `python -m benchmarks.series --fit`."""

from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

WEIGHTS = Path(__file__).with_name("weights.npz")


def as_features(values: dict[str, pl.Expr]) -> dict[str, pl.Expr]:
    numbers = {name: value.cast(pl.Float32).fill_null(0) for name, value in values.items()}
    return {**numbers, "bias": pl.lit(1, pl.Float32)}


def log_odds(network: str, rows: pl.DataFrame) -> pl.Series:
    """That each row's events share a series. The `network` is pairs or groups."""
    weights = load_weights()
    features = rows.select(weights[f"{network}_features"].tolist()).to_numpy().T
    hidden, output = weights[f"{network}_hidden"], weights[f"{network}_output"]
    # Not `@`, whose threads cost more than they save at this size.
    units = np.tanh(np.einsum("fh,fr->hr", hidden, features))
    odds = np.einsum("h,hr->r", output[:-1], units) + output[-1]
    # Rounded, as the order of a sum must not decide between equals.
    return pl.Series(odds).round(3)


@cache
def load_weights() -> dict[str, np.ndarray]:
    with np.load(WEIGHTS) as arrays:
        return dict(arrays)
