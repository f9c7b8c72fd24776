"""A share: all rows of some owners."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from eventlens.base.items import SCHEMA
from eventlens.base.text.fingerprints import BASE
from eventlens.run.ranges.spread import WAS, expand, owner_hashes
from eventlens.run.ranges.work import Work
from eventlens.store.identity import KEY

# A bucket with this many times the usual rows, as of one very busy owner, is divided by day.
OVERFULL = 2


class Part(NamedTuple):
    """One piece's rows in a bucket."""

    name: str
    columns: list[str]
    first_key: int  # 0 for rows that have their keys.

    def read(self, work: Work, narrow: bool = False) -> pl.DataFrame:
        """`narrow` rows lack the inputs' other columns."""
        wanted = [name for name in self.columns if name in (*SCHEMA, KEY, WAS)]
        rows = work.table(self.name, wanted if narrow else None)
        was = rows.get_column(WAS, default=pl.lit(None, pl.Int64).alias(WAS))
        return rows.with_columns(pl.col(KEY) + self.first_key, was)


@dataclass(frozen=True)
class Share:
    parts: list[Part]
    # Which of how many divisions of its bucket.
    division: int = 0
    divisions: int = 1

    def rows(self, work: Work, *, narrow: bool = False) -> pl.DataFrame:
        """The same rows in the same order on each call."""
        return expand([self._own(part.read(work, narrow)) for part in self.parts])

    def users(self, work: Work, rows: pl.DataFrame) -> int:
        """A bucket's users count once, in its first division."""
        if self.division:
            return 0
        if self.divisions > 1:
            named = (part.name for part in self.parts if "user" in part.columns)
            rows = pl.concat(
                [rows.select("user"), *(work.table(n, ["user"]).unique() for n in named)]
            )
        return rows["user"].drop_nulls().n_unique()

    def _own(self, rows: pl.DataFrame) -> pl.DataFrame:
        if self.divisions == 1:
            return rows
        rows = expand([rows])
        day = pl.coalesce("taken", "uploaded").dt.epoch("d").cast(pl.Int64).fill_null(0)
        days = rows.select(day).to_series().to_numpy().view(np.uint64)
        mixed = (owner_hashes(rows) + days) * BASE >> 32
        return rows.filter(mixed % self.divisions == self.division)


def give_keys(notes: list[dict[str, Any]], next_key: int) -> int:
    """Note each piece's `first_key`. Gives the first key that they leave unused."""
    for note in notes:
        is_new = WAS not in note["columns"]
        note["first_key"] = next_key * is_new
        next_key += sum(note["sizes"]) * is_new
    return next_key


def plan_shares(notes: list[dict[str, Any]]) -> list[Share]:
    sizes = np.array([note["sizes"] for note in notes], ndmin=2)
    shares, usual = [], sizes.sum() / max(sizes.shape[1], 1)
    for bucket, held in enumerate(sizes.T):
        pieces = (notes[n] for n in held.nonzero()[0])
        parts = [Part(n["files"][str(bucket)], n["columns"], n["first_key"]) for n in pieces]
        count = round(held.sum() / usual) if held.sum() > OVERFULL * usual else 1
        shares += [Share(parts, division, count) for division in range(count) if parts]
    return shares
