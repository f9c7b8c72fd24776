"""Summaries of rows by group."""

import numpy as np

from eventlens.base.kernel import kernel
from eventlens.base.text.bags import group_rows

LEAST, MOST, TOTAL, MEAN = range(4)


def pool(values: np.ndarray, how: list[int], group: np.ndarray, groups: int) -> np.ndarray:
    """Column c of the result is `how[c]` of that column over each group's rows, skipping NaN.

    Groups are numbered in order of their first rows.
    """
    if groups == len(values):
        return values[:, : len(how)].copy()
    pooled = np.empty((groups, len(how)))
    _pool(values, np.array(how), *group_rows(group, groups), pooled)
    return pooled


@kernel
def _pool(
    values: np.ndarray, how: np.ndarray, starts: np.ndarray, rows: np.ndarray, pooled: np.ndarray
) -> None:
    for g in range(len(pooled)):
        for c in range(len(how)):
            result, seen = np.nan, 0
            for at in range(starts[g], starts[g + 1]):
                value = values[rows[at], c]
                if np.isnan(value):
                    continue
                seen += 1
                if seen == 1:
                    result = value
                elif how[c] == LEAST:
                    result = min(result, value)
                elif how[c] == MOST:
                    result = max(result, value)
                else:
                    result += value
            pooled[g, c] = result / seen if how[c] == MEAN else result
