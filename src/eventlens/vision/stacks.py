"""Near-duplicates."""

from collections.abc import Sequence

import numpy as np


def find_stacks(hashes: Sequence[bytes]) -> np.ndarray:
    first: dict[bytes, int] = {}
    return np.array([first.setdefault(h, row) for row, h in enumerate(hashes)], np.int32)
