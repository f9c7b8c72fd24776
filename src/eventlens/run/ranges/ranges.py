"""The timeline of all bursts, cut into ranges of equal work that overlap at their edges."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from eventlens.run.ranges.parcels import Stretch

RANGE_BURSTS = 400_000
# The most bursts that a range borrows from either side, however dense the time.
MOST_BEFORE, MOST_AFTER = 80_000, 40_000


class Range(NamedTuple):
    stretches: list[Stretch]
    first: int
    """The place in the timeline of the first burst that it reads."""
    own: slice
    """Those of the bursts read that it answers for."""


@dataclass(frozen=True)
class Timeline:
    """Bursts are numbered share after share. A burst's place is its rank in time."""

    guess: np.ndarray
    share_starts: np.ndarray

    @cached_property
    def order(self) -> np.ndarray:
        """The burst at each place."""
        return np.argsort(self.guess, kind="stable").astype(np.int32)

    @cached_property
    def place(self) -> np.ndarray:
        place = np.empty_like(self.order)
        place[self.order] = np.arange(len(place))
        return place

    @cached_property
    def times(self) -> np.ndarray:
        return self.guess[self.order]

    def ranges(self, before: float, after: float) -> list[Range]:
        """With margins of so many seconds."""
        times, count = self.times, -(-len(self.times) // RANGE_BURSTS)
        count += count > 1 and count % 2  # So that two workers end together.
        found = []
        for start, end in pairwise(np.linspace(0, len(times), count + 1).astype(int).tolist()):
            first = max(int(times.searchsorted(times[start] - before)), start - MOST_BEFORE)
            last = min(int(times.searchsorted(times[end - 1] + after, "right")), end + MOST_AFTER)
            edges = np.array([first, last], np.int32)
            stretches = [
                Stretch(str(share), *places.searchsorted(edges).tolist())
                for share, places in enumerate(np.split(self.place, self.share_starts[1:-1]))
            ]
            found.append(Range(stretches, first, slice(start - first, end - first)))
        return found
