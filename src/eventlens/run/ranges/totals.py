"""How often each word and place is used in the whole collection."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from eventlens.detection.habits import Uses
from eventlens.detection.usage import Usual
from eventlens.detection.world import SPOT_KM, TOWN_KM, Material, cell_codes
from eventlens.run.ranges.work import Work

KINDS = ("words", "spots", "towns", "everywhere")
# Tables wait to be summed until they have this many rows.
WAITING_ROWS = 5_000_000


def keyed(material: Material) -> dict[str, tuple[Uses, np.ndarray]]:
    """The uses of each kind, with a print for each key that is the same in any part."""
    spots, towns = (
        np.unique(cell_codes(material.bursts.facts, km)).view(np.uint64)
        for km in (SPOT_KM, TOWN_KM)
    )
    uses = material.words.uses, material.spots, material.towns, material.everywhere
    prints = material.prints, spots, towns, np.zeros(1, np.uint64)
    return dict(zip(KINDS, zip(uses, prints, strict=True), strict=True))


def sum_by_print(tables: Iterable[pl.DataFrame]) -> pl.DataFrame:
    held: list[pl.DataFrame] = []
    for table in tables:
        held.append(table)
        if sum(waiting.height for waiting in held[1:]) > max(WAITING_ROWS, held[0].height // 2):
            held = [pl.concat(held).group_by("print").sum()]
    return pl.concat(held).group_by("print").sum().sort("print")


@dataclass(frozen=True)
class Totals:
    """The tables are in the work folder. They leave out the keys with a single visit."""

    lifetime: float
    visits: float
    most: float
    has_spikes: bool = False

    @classmethod
    def add_up(cls, work: Work, shares: int, lifetime: float) -> "Totals":
        most = {}
        for kind in KINDS:
            table = sum_by_print(work.table(f"{kind}-{number}") for number in range(shares))
            work.put_table(kind, table.filter(pl.col("visits") > 1))
            most[kind] = float(table["visits"].to_numpy().max(initial=0))
        return cls(lifetime, most["everywhere"], most["words"])

    def usual(self, work: Work, material: Material) -> Usual:
        """By the keys of this part of the collection."""
        prints = {kind: prints for kind, (_, prints) in keyed(material).items()}
        spots, towns, words = (
            _look_up(work.table(kind), prints[kind], 1) for kind in ("spots", "towns", "words")
        )
        spikes = np.zeros_like(words)
        if self.has_spikes:
            spikes = _look_up(work.table("spikes"), prints["words"], 0)
        return Usual(self.lifetime, self.visits, self.most, spots, towns, words, spikes)


def _look_up(table: pl.DataFrame, prints: np.ndarray, default: float) -> np.ndarray:
    known, values = (column.to_numpy() for column in table)
    found = np.full(max(len(prints), 1), default, np.float32)
    order = np.argsort(prints)  # Searching in order is several times quicker.
    at = known.searchsorted(prints[order])
    hit = at < len(known)
    hit[hit] = known[at[hit]] == prints[order[hit]]
    found[order[hit]] = values[at[hit]]
    return found
