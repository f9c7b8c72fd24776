"""A share: all rows of some owners, with the rows that are one item folded into one."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from eventlens.items import SCHEMA, stack
from eventlens.read import ids
from eventlens.scale.spread import WAS, expand, owner_hashes
from eventlens.scale.work import Work
from eventlens.store.identity import KEY, merge
from eventlens.text.fingerprints import BASE

# A bucket with this many times the usual rows, as of one very busy owner, is divided by day.
OVERFULL = 2
_UNUSED_KEYS = 2**62


class Part(NamedTuple):
    """One piece's rows in a bucket."""

    name: str
    columns: list[str]
    first_key: int  # 0 for stored rows.


@dataclass(frozen=True)
class Share:
    parts: list[Part]
    run: int
    # Which of how many divisions of its bucket.
    division: int = 0
    divisions: int = 1

    def rows(self, work: Work, *, narrow: bool = False) -> tuple[pl.DataFrame, int]:
        """The same rows in the same order on each call, and how many stored ones were updated.

        `narrow` rows may lack the inputs' other columns.
        """
        rows = expand([self._read(work, part, narrow) for part in self.parts])
        rows = rows if WAS in rows.columns else rows.with_columns(pl.lit(None, pl.Int64).alias(WAS))
        first_new = min((part.first_key for part in self.parts if part.first_key), default=None)
        if first_new is None or ids.are_distinct(rows["id"]):
            return rows, 0
        if narrow:
            return self.rows(work)
        is_new = rows[KEY] >= first_new
        rows = pl.concat([rows.filter(~is_new), ids.renumber_twins(rows.filter(is_new))])
        is_shared = rows["id"].is_duplicated()
        folded, updated = _fold(rows.filter(is_shared), first_new, self.run)
        return stack([rows.filter(~is_shared), folded]).rechunk(), updated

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

    def _read(self, work: Work, part: Part, narrow: bool) -> pl.DataFrame:
        wanted = [name for name in part.columns if name in (*SCHEMA, KEY, WAS)]
        rows = work.table(part.name, wanted if narrow else None)
        if self.divisions > 1:
            rows = expand([rows])
            day = pl.coalesce("taken", "uploaded").dt.epoch("d").cast(pl.Int64).fill_null(0)
            days = rows.select(day).to_series().to_numpy().view(np.uint64)
            mixed = (owner_hashes(rows) + days) * BASE >> 32
            rows = rows.filter(mixed % self.divisions == self.division)
        return rows.with_columns(pl.col(KEY) + part.first_key)


def plan_shares(notes: list[dict[str, Any]], next_key: int, run: int) -> tuple[list[Share], int]:
    """The shares of the pieces that `spread` noted, and the first key that they leave unused."""
    sizes, first_keys = np.array([note["sizes"] for note in notes]), []
    for note in notes:
        is_new = WAS not in note["columns"]
        first_keys.append(next_key * is_new)
        next_key += sum(note["sizes"]) * is_new
    shares, usual = [], sizes.sum() / sizes.shape[1]
    for bucket, held in enumerate(sizes.T):
        parts = [
            Part(f"rows-{bucket}-{n}", notes[n]["columns"], first_keys[n])
            for n in held.nonzero()[0]
        ]
        count = round(held.sum() / usual) if held.sum() > OVERFULL * usual else 1
        shares += [Share(parts, run, division, count) for division in range(count) if parts]
    return shares, next_key


def _fold(rows: pl.DataFrame, first_new: int, run: int) -> tuple[pl.DataFrame, int]:
    stored, new = rows.filter(pl.col(KEY) < first_new), rows.filter(pl.col(KEY) >= first_new)
    if new.is_empty():
        return stored, 0
    # Each piece has settled the ids that it repeats, but not those that its file does.
    new = new.with_columns(pl.col("source").str.replace(r"#\d+$", "")).drop(WAS)
    files = []
    for file in new.partition_by("source"):
        if (repeats := ids.exact_repeats(file.drop(KEY))) is not None:
            file = file.filter(~repeats)
            file = ids.separate_namesakes(file.drop(KEY)).with_columns(file[KEY])
        files.append(file)
    new = pl.concat(files).sort(KEY)
    fields = new.select(
        name for name in new.columns if not name.startswith("_") or new[name].count()
    )
    merged = merge(
        stored.drop(WAS) if stored.height else None,
        fields.drop(KEY),
        next_key=_UNUSED_KEYS,
        run=run,
    )
    keys = merged.items[KEY].replace(range(_UNUSED_KEYS, _UNUSED_KEYS + new.height), new[KEY])
    was = keys.replace_strict(stored[KEY], stored[WAS], default=None, return_dtype=pl.Int64)
    return merged.items.with_columns(keys, was.alias(WAS)), merged.updated
