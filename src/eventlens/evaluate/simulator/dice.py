"""Seeded random draws, a column at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from eventlens.evaluate.simulator.knobs import Simulation


@dataclass(frozen=True)
class Dice:
    """Every draw is a series of `rows` values."""

    rng: np.random.Generator
    rows: int

    def chance(self, share: float | np.ndarray) -> pl.Series:
        return pl.Series(self.rng.random(self.rows) < share)

    def uniform(self, low: float = 0, high: float = 1) -> pl.Series:
        return pl.Series(self.rng.uniform(low, high, self.rows))

    def whole(self, low: int, high: int) -> pl.Series:
        """Whole numbers, both ends included."""
        return pl.Series(self.rng.integers(low, high + 1, self.rows))

    def normal(self) -> pl.Series:
        return pl.Series(self.rng.standard_normal(self.rows))

    def skewed(self, median: float, spread: float) -> pl.Series:
        return pl.Series(median * self.rng.lognormal(0, spread, self.rows))

    def rank(self, count: int, head: float = 3) -> pl.Series:
        """Ranks below `count` by Zipf's law; a larger `head` flattens the first ones."""
        ranks = head * (1 + count / head) ** self.rng.random(self.rows) - head
        return pl.Series(np.minimum(ranks.astype(np.int64), count - 1))

    def pick(self, values: Sequence[str] | pl.Series) -> pl.Series:
        return pl.Series(values).gather(self.whole(0, len(values) - 1))

    def zipf(self, values: Sequence[str] | pl.Series, head: float = 3) -> pl.Series:
        return pl.Series(values).gather(self.rank(len(values), head))

    def weighted(self, **weights: float) -> pl.Series:
        odds = np.array(list(weights.values()))
        chosen = self.rng.choice(len(odds), self.rows, p=odds / odds.sum())
        return pl.Series(list(weights)).gather(chosen)

    def maybe(self, share: float, value: pl.Expr | pl.Series | str) -> pl.Expr:
        """The value (or the column of that name) on a share of rows, null on the others."""
        return pl.when(self.chance(share)).then(value)


def repeat(frame: pl.DataFrame, counts: pl.Series, index: str) -> pl.DataFrame:
    """Repeat each row, numbering its copies from 0 in the column `index`."""
    times = counts.cast(pl.Int64).to_numpy()
    rows = np.repeat(np.arange(frame.height), times)
    return frame[rows].with_columns(
        pl.Series(index, np.arange(len(rows)) - (np.cumsum(times) - times)[rows])
    )


def join_words(*parts: pl.Expr | pl.Series | str, separator: str = " ") -> pl.Expr:
    """Join the parts that are not null; null if all are."""
    joined = pl.concat_str(list(parts), separator=separator, ignore_nulls=True)
    return joined.replace("", None)


def numbered(prefix: str, number: pl.Expr) -> pl.Expr:
    return prefix + number.cast(pl.String).str.zfill(4)


def shuffled(rng: np.random.Generator, labelled: pl.DataFrame) -> Simulation:
    """Split off the labels, so that neither ids nor row order give them away."""
    ids = pl.Series("id", 10**9 + rng.permutation(labelled.height)).cast(pl.String)
    rows = labelled[rng.permutation(labelled.height)].insert_column(0, ids)
    labels = pl.selectors.by_name("event", "series", "story", require_all=False)
    return Simulation(
        rows.drop(labels, "type", strict=False),
        rows.select("id", labels.cast(pl.Int64)),
        rows.select("id", "type") if "type" in rows.columns else None,
    )
