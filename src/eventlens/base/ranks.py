"""The best few entries of each group."""

from typing import NamedTuple

import numpy as np
import polars as pl

from eventlens.base.kernel import kernel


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


def join_groups(strings: pl.Series, starts: np.ndarray, glue: str = " ") -> pl.Series:
    """Each `strings[starts[g]:starts[g + 1]]` as one text, or null if there are none."""
    sizes = np.diff(starts)
    group = pl.Series("group", np.repeat(np.arange(len(sizes)), sizes)).set_sorted()
    lists = strings.to_frame("list").group_by(group, maintain_order=True).agg("list")["list"]
    return gather(lists.list.join(glue), np.where(sizes > 0, np.cumsum(sizes > 0), 0) - 1)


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
