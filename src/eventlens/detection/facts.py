"""What is known of a burst or a cluster, as the columns of one array. NaN is unknown."""

import numpy as np

from eventlens.detection.pooling import LEAST, MEAN, MOST, TOTAL, pool

# Times are seconds. START and END come from trusted clocks alone, the guesses from any.
START, END, GUESS_START, GUESS_END, FIRST_UPLOAD, LAST_UPLOAD, OFFSET = range(7)
# The mean position, in kilometres from the Earth's centre.
X, Y, Z = range(7, 10)
# Shares of the members: with a known user, posts, dated only to the day, files of a library.
KNOWN, POST, VAGUE, FILE = range(10, 14)
# The mean direction of the hand on a 24-hour clock, and the number of items.
HAND_X, HAND_Y, ITEMS = range(14, 17)

_POOLED = [LEAST, MOST] * 3 + [MEAN] * 10 + [TOTAL]
COLUMNS = len(_POOLED)
TIMES = slice(START, LAST_UPLOAD + 1)
PLACE = slice(X, Z + 1)


def pool_facts(facts: np.ndarray, group: np.ndarray, groups: int) -> np.ndarray:
    return pool(facts, _POOLED, group, groups)


def span(facts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The best start and end."""
    blind = np.isnan(facts[:, START])
    return (
        np.where(blind, facts[:, GUESS_START], facts[:, START]),
        np.where(blind, facts[:, GUESS_END], facts[:, END]),
    )
