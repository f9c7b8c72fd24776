"""The best few entries of each group."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from eventlens.base.kernel import kernel

# Groups are joined about so many strings at a time, which keeps memory low.
JOINED_AT_ONCE = 1 << 18


class Best(NamedTuple):
    """Group g's best are `entries[starts[g]:starts[g + 1]]`, the very best first."""

    starts: np.ndarray
    entries: np.ndarray

    def groups(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def nth(self, n: int, values: np.ndarray, default: float) -> np.ndarray:
        """Each group's value of its entry at rank n."""
        found = np.full(len(self.starts) - 1, default, values.dtype)
        has = np.diff(self.starts) > n
        found[has] = values[self.entries[self.starts[:-1][has] + n]]
        return found


def find_best(starts: np.ndarray, score: np.ndarray, tie: np.ndarray, most: int) -> Best:
    """Only scores above 0 count. Of equal ones, that with the lower `tie` is better."""
    best = Best(np.zeros(len(starts), np.int64), np.empty(len(score) + 1, np.int64))
    _fill(starts, np.asarray(score, np.float32), np.asarray(tie, np.int32), most, *best)
    return Best(best.starts, best.entries[: best.starts[-1]])


def gather(values: pl.Series, rows: np.ndarray) -> pl.Series:
    """`values[rows]`, with null for -1."""
    return values.gather(pl.Series(rows).replace(-1, None))


def take_groups(starts: np.ndarray, groups: np.ndarray) -> Best:
    """The positions from `starts[g]` to `starts[g + 1]`, for each g of `groups` in turn."""
    first = starts[groups]
    sizes = starts[groups + 1] - first
    taken = np.append(0, np.cumsum(sizes, dtype=np.int64))
    return Best(taken, np.repeat(first - taken[:-1], sizes) + np.arange(taken[-1]))


def join_groups(
    strings: pl.Series, starts: np.ndarray, glue: str = " ", picks: np.ndarray | None = None
) -> pl.Series:
    """Each `strings[picks][starts[g]:starts[g + 1]]` as one text, or null if there are none."""
    cuts = np.searchsorted(starts, np.arange(JOINED_AT_ONCE, starts[-1], JOINED_AT_ONCE))
    joined = []
    for first, last in pairwise([0, *cuts, len(starts) - 1]):
        span, sizes = slice(starts[first], starts[last]), np.diff(starts[first : last + 1])
        some = strings[span] if picks is None else strings[picks[span]]
        group = pl.Series(
            "group", np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        ).set_sorted()
        lists = some.to_frame("list").group_by(group, maintain_order=True).agg("list")["list"]
        joined.append(
            gather(lists.list.join(glue), np.where(sizes > 0, np.cumsum(sizes > 0), 0) - 1)
        )
    return pl.concat(joined, rechunk=True)


@kernel
def _fill(
    starts: np.ndarray,
    score: np.ndarray,
    tie: np.ndarray,
    most: int,
    best_starts: np.ndarray,
    best: np.ndarray,
) -> None:
    for group in range(len(starts) - 1):
        first = end = best_starts[group]
        for entry in range(starts[group], starts[group + 1]):
            if score[entry] > 0:
                at = end
                while at > first:
                    above = best[at - 1]
                    if score[above] > score[entry] or (
                        score[above] == score[entry] and tie[above] <= tie[entry]
                    ):
                        break
                    best[at] = above
                    at -= 1
                best[at] = entry
                end += end - first < most
        best_starts[group + 1] = end
