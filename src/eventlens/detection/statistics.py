"""How often a whole collection uses each word and place, so that a part can be judged alone.

Words and places go by their fingerprints, which are the same in any part of a collection.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from eventlens.detection import facts as f
from eventlens.detection.habits import Uses
from eventlens.detection.usage import Usual, count_owners, find_spikes
from eventlens.detection.world import (
    SPOT_KM,
    TOWN_KM,
    Material,
    cell_codes,
    lifetime_of,
    reach_of,
)

# A habit is a word that one owner comes back to. Its `visits` are 1 over its novelty.
WORD, SPOT, TOWN, EVERYWHERE, HABIT = range(5)
_ODD = np.uint64(0xD1342543DE82EF95)
KEY = ["kind", "print"]
# Tables wait to be summed until they have this many rows.
WAITING_ROWS = 5_000_000


@dataclass(frozen=True)
class Statistics:
    lifetime: float
    keys: pl.DataFrame
    """Each word's and place's `kind`, `print`, `visits` and mean `spike`, if visited twice."""

    @classmethod
    def of(cls, material: Material, usual: Usual) -> "Statistics":
        """Of a collection that was detected over at once."""
        visits = usual.words, usual.spots, usual.towns, np.array([usual.visits])
        keys = _table(material, visits)
        spike = np.zeros(keys.height, np.float32)
        words = min(len(material.prints), len(usual.spikes))
        spike[:words] = usual.spikes[:words]
        return cls.of_visits(usual.lifetime, keys.with_columns(spike=spike))

    @classmethod
    def of_visits(cls, lifetime: float, visits: pl.DataFrame) -> "Statistics":
        """From `count_visits`, summed over sets of owners."""
        keys = visits.filter((pl.col("visits") > 1) | (pl.col("kind") == EVERYWHERE))
        spike = keys.get_column("spike", default=pl.zeros(keys.height, eager=True))
        return cls(lifetime, keys.with_columns(spike=spike.cast(pl.Float32)))

    @classmethod
    def from_table(cls, table: pl.DataFrame) -> "Statistics":
        return cls(table["lifetime"][0], table.drop("lifetime"))

    def to_table(self) -> pl.DataFrame:
        return self.keys.with_columns(lifetime=self.lifetime)

    def with_spikes(self, spikes: pl.DataFrame) -> "Statistics":
        """`spikes` holds words' `print` and mean `spike`."""
        spikes = spikes.select(
            "print", pl.col("spike").cast(pl.Float32), kind=pl.lit(WORD, pl.UInt8)
        )
        return Statistics(self.lifetime, self.keys.update(spikes, KEY))

    def without(self, material: Material) -> "Statistics":
        """Less the visits of removed items, so that a word or place of theirs alone is gone."""
        gone = count_visits(material, reach_of(self.lifetime)).rename({"visits": "gone"})
        left = (pl.col("visits") - pl.col("gone").fill_null(0)).clip(1)
        keys = self.keys.join(gone, KEY, "left").with_columns(visits=left).drop("gone")
        habits = _pairs(material, np.arange(len(material.words.uses.keys)))
        keys = keys.filter(~pl.col("print").is_in(pl.Series(habits).implode()))
        return Statistics.of_visits(self.lifetime, keys)

    def with_habits(self, material: Material) -> Material:
        """A part of the collection, with the habits that its owners show at other times."""
        uses = material.words.uses
        pairs = pl.DataFrame({"print": _pairs(material, np.arange(len(uses.keys)))})
        known = self.keys.filter(pl.col("kind") == HABIT).join(pairs, "print", "semi")
        known = known.group_by("print").agg(pl.max("visits"))
        visits = pairs.join(known, "print", "left", maintain_order="left")["visits"].fill_null(1)
        novelty = np.minimum(uses.novelty, (1 / visits).cast(pl.Float32).to_numpy())
        return replace(material, words=replace(material.words, uses=uses._replace(novelty=novelty)))

    def usual(self, material: Material) -> Usual:
        """By the keys of this part of the collection."""
        tables = []
        for kind, (_, prints) in enumerate(_keyed(material)):
            wanted = pl.DataFrame({"print": prints if len(prints) else np.zeros(1, np.uint64)})
            known = self.keys.filter(pl.col("kind") == kind)
            tables.append(wanted.join(known, "print", "left", maintain_order="left"))
        words, spots, towns, everywhere = (
            table["visits"].fill_null(1).cast(pl.Float32).to_numpy(writable=True)
            for table in tables
        )
        most = self.keys.select(pl.col("visits").filter(pl.col("kind") == WORD).max()).item() or 1.0
        spikes = tables[WORD]["spike"].fill_null(0).to_numpy(writable=True)
        return Usual(self.lifetime, float(everywhere[0]), most, spots, towns, words, spikes)

    def usual_with(self, material: Material) -> Usual:
        """For a part with newer items: what it uses more than the whole did counts by that."""
        order, timeline = _in_time(material)
        known = self.usual(material)
        lifetime = max(self.lifetime, lifetime_of(timeline))
        (near, words), (_, spots), (_, towns), (crowd, everywhere) = (
            count_owners(uses, order, timeline, reach_of(lifetime)) for uses, _ in _keyed(material)
        )
        words, spots, towns = (
            np.maximum(stored, np.pad(own, (0, len(stored) - len(own))))
            for stored, own in [(known.words, words), (known.spots, spots), (known.towns, towns)]
        )
        total = max(known.visits, float(everywhere[0]))
        share = crowd / (np.maximum(total - crowd, 0) + 1)
        spikes = find_spikes(material.words.uses, near, words, share)[1]
        spikes = np.where(words > known.words, spikes, known.spikes)
        most = max(known.most, float(words.max()))
        return Usual(lifetime, total, most, spots, towns, words, spikes)


def count_visits(material: Material, reach: float) -> pl.DataFrame:
    """The `visits` of each `kind` and `print`. Those of different owners add up."""
    order, timeline = _in_time(material)
    visits = [count_owners(uses, order, timeline, reach)[1] for uses, _ in _keyed(material)]
    return _table(material, visits).filter(pl.col("visits") > 0)


def sum_by_key(tables: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Add up the rows with the same `print`, and the same `kind` if they have one."""

    def total(held: list[pl.DataFrame]) -> pl.DataFrame:
        return pl.concat(held).group_by(name for name in KEY if name in held[0].columns).sum()

    held: list[pl.DataFrame] = []
    for table in tables:
        held.append(table)
        if sum(waiting.height for waiting in held[1:]) > max(WAITING_ROWS, held[0].height // 2):
            held = [total(held)]
    return total(held)


def _in_time(material: Material) -> tuple[np.ndarray, np.ndarray]:
    when = material.bursts.facts[:, f.GUESS_START]
    order = np.argsort(when, kind="stable").astype(np.int32)
    return order, when[order]


def _keyed(material: Material) -> list[tuple[Uses, np.ndarray]]:
    """The uses of each kind, with the print of each key."""

    def cells(uses: Uses, side_km: float) -> tuple[Uses, np.ndarray]:
        prints = np.zeros(int(uses.keys.max(initial=-1)) + 1, np.uint64)
        prints[uses.keys] = cell_codes(material.bursts.facts, side_km).view(np.uint64)
        return uses, prints

    return [
        (material.words.uses, material.prints),
        cells(material.spots, SPOT_KM),
        cells(material.towns, TOWN_KM),
        (material.everywhere, np.zeros(1, np.uint64)),
    ]


def _table(material: Material, visits: Iterable[np.ndarray]) -> pl.DataFrame:
    tables = []
    for kind, ((_, prints), counts) in enumerate(zip(_keyed(material), visits, strict=True)):
        size = min(len(prints), len(counts))
        columns = {"print": prints[:size], "visits": counts[:size].astype(np.float64)}
        tables.append(pl.DataFrame({"kind": np.full(size, kind, np.uint8), **columns}))
    return pl.concat([*tables, _habits(material)])


def _habits(material: Material) -> pl.DataFrame:
    uses = material.words.uses
    at = np.flatnonzero(uses.novelty < 1)
    one_use = np.full(int(uses.owned.max(initial=0)) + 1, -1)
    one_use[uses.owned[at]] = at
    at = one_use[one_use >= 0]
    columns = {"print": _pairs(material, at), "visits": 1 / uses.novelty[at].astype(np.float64)}
    return pl.DataFrame({"kind": np.full(len(at), HABIT, np.uint8), **columns})


def _pairs(material: Material, at: np.ndarray) -> np.ndarray:
    """A print of the owner and the word, for each of these uses."""
    uses = material.words.uses
    owner = np.repeat(material.bursts.name, np.diff(uses.starts))[at]
    return owner * _ODD + material.prints[uses.keys[at]]
