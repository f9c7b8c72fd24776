"""Summaries of rows by group, for items into bursts and bursts into clusters alike."""

import numpy as np
from numba import njit

LEAST, MOST, TOTAL, MEAN = range(4)


def pool(values: np.ndarray, how: list[int], group: np.ndarray, pooled: np.ndarray) -> np.ndarray:
    """Fill column c of `pooled` with `how[c]` of that column over each group's rows, skipping NaN."""
    _pool(values, np.array(how), group, pooled, np.zeros((len(pooled), len(how)), np.int32))
    return pooled


@njit(cache=True, nogil=True)
def _pool(
    values: np.ndarray, how: np.ndarray, group: np.ndarray, pooled: np.ndarray, seen: np.ndarray
) -> None:
    for row in range(len(group)):
        g = group[row]
        for c in range(len(how)):
            value = values[row, c]
            if np.isnan(value):
                continue
            seen[g, c] += 1
            if seen[g, c] == 1:
                pooled[g, c] = value
            elif how[c] == LEAST:
                pooled[g, c] = min(pooled[g, c], value)
            elif how[c] == MOST:
                pooled[g, c] = max(pooled[g, c], value)
            elif how[c] == TOTAL:
                pooled[g, c] += value
            else:
                pooled[g, c] += (value - pooled[g, c]) / seen[g, c]
