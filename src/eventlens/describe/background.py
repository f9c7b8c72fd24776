"""What is usual in a whole collection, so that a few of its events can be described alone.

Words, users and texts are known by their fingerprints. What only one event shows is left out, as
that event's own items show it again.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl

# A row counts something of one `kind`, or gives a word's spelling (null: the word as it is).
TABLE = pl.Schema(
    {"kind": pl.String(), "key": pl.UInt64(), "count": pl.Int64(), "spelling": pl.Binary()}
)
# A sum of backgrounds keeps so many rows of each kind: those with the highest counts.
MOST_ROWS = 1_000_000
_ODD = np.uint64(0xD1342543DE82EF95)


@dataclass(frozen=True)
class Background:
    table: pl.DataFrame

    @cached_property
    def kinds(self) -> dict[str, pl.DataFrame]:
        """The rows of each kind, one for each key, in order of keys."""
        # A sum may hold several spellings of a word, the commonest first.
        parts = self.table.partition_by("kind", as_dict=True, include_key=False)
        is_first = pl.col("key").ne_missing(pl.col("key").shift())
        return {
            kind: rows.sort("key", maintain_order=True).filter(is_first)
            for (kind,), rows in parts.items()
        }

    @staticmethod
    def sum(parts: "Iterable[Background]") -> "Background":
        """Of parts that share no event. An author counts once in each part that they are in."""
        rows = pl.concat([TABLE.to_frame(), *(part.table for part in parts)])
        rows = rows.group_by("kind", "key", "spelling").agg(pl.sum("count"))
        rows = rows.sort("kind", -pl.col("count"), "key", "spelling")
        return Background(rows.filter(pl.int_range(pl.len()).over("kind") < MOST_ROWS)[[*TABLE]])


class Tally:
    """Records what the events at hand count, and answers for the whole collection.

    The answer is the larger of their count and the background's, which may be older than they are.
    """

    def __init__(self, background: Background | None) -> None:
        self._stored = background.kinds if background else {}
        self._own: dict[str, pl.DataFrame] = {}

    def own(self) -> Background:
        """The background of the events at hand."""
        tables = [
            table.with_columns(kind=pl.lit(kind)) for kind, table in sorted(self._own.items())
        ]
        return Background(pl.concat([TABLE.to_frame(), *tables], how="diagonal"))

    def total(self, kind: str, own: int) -> int:
        key = np.zeros(1, np.uint64)
        return int(self.count(kind, np.array([own]), key.take, np.ones(1, np.bool_))[0])

    def count(
        self,
        kind: str,
        own: np.ndarray,
        keys_at: Callable[[np.ndarray], np.ndarray],
        kept: np.ndarray,
    ) -> np.ndarray:
        """`keys_at` gives the keys of places in `own`. `kept` marks those to record, a key once."""
        at = np.flatnonzero(kept)
        self._own[kind] = pl.DataFrame({"key": keys_at(at), "count": own[at].astype(np.int64)})
        if kind not in self._stored:
            return own
        rows = self._rows_of(kind, keys_at(np.arange(len(own))))
        stored = self._stored[kind]["count"].gather(rows).fill_null(0)
        return np.maximum(own, stored.to_numpy()).astype(own.dtype)

    def spelling(
        self, kind: str, own: pl.Series, words: pl.Series, keys: np.ndarray, kept: np.ndarray
    ) -> pl.Series:
        """The stored spelling of each of `words`, or else their `own`, which may be null."""
        at = np.flatnonzero(kept & own.is_not_null().to_numpy())
        unlike = (own[at] != words[at]).arg_true()
        masked = _masked(own[at][unlike].cast(pl.Binary), words[at][unlike])
        self._own[kind] = pl.DataFrame({"key": keys[at], "count": np.ones(len(at), np.int64)}).join(
            pl.DataFrame({"key": keys[at][unlike], "spelling": masked}), "key", "left"
        )
        if kind not in self._stored:
            return own
        stored = self._stored[kind].select(pl.all().gather(self._rows_of(kind, keys)))
        unlike = stored["spelling"].is_not_null().arg_true()
        spelled = _masked(stored["spelling"][unlike], words[unlike]).cast(pl.String)
        return own.zip_with(stored["count"].is_null(), words.clone().scatter(unlike, spelled))

    def _rows_of(self, kind: str, keys: np.ndarray) -> pl.Series:
        """Each key's stored row, or null."""
        stored, order = self._stored[kind]["key"].to_numpy(), np.argsort(keys)
        rows = np.empty(len(keys), np.uint32)
        rows[order] = stored.searchsorted(keys[order]).clip(max=len(stored) - 1)
        return pl.Series(rows).set(pl.Series(stored[rows] != keys), None)


def pair_keys(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One key for each pair of fingerprints or whole numbers."""
    return first.astype(np.uint64) * _ODD + second.astype(np.uint64)


def _masked(spellings: pl.Series, words: pl.Series) -> pl.Series:
    """Hide each spelling behind its word, or bring it back.

    Once the last item with a word is removed, the store no longer shows how it was written.
    """
    from eventlens.base.text.fingerprints import fingerprint

    sizes = spellings.bin.size().to_numpy().astype(np.int64)
    starts = np.append(0, np.cumsum(sizes))
    place = np.arange(starts[-1]) - np.repeat(starts[:-1], sizes)
    noise = pair_keys(np.repeat(fingerprint(words.str.reverse() + "#").value, sizes), place)
    for _ in range(2):
        noise = (noise ^ noise >> np.uint64(31)) * _ODD
    letters = np.frombuffer(b"".join(spellings.to_list()), np.uint8)
    mixed = (letters ^ (noise >> np.uint64(56)).astype(np.uint8)).tobytes()
    return pl.Series([mixed[a:b] for a, b in pairwise(starts.tolist())], dtype=pl.Binary)
