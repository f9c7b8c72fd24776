"""Pixels as evidence between groups: extra candidates, and a term in the log-odds."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from eventlens.detection import facts as f
from eventlens.detection.bursts import Bursts

if TYPE_CHECKING:
    from eventlens.read.pictures.looks import Looks

# By descriptor: log-odds for each standard deviation of likeness, and the likeness worth nothing.
# `python -m benchmarks.sight` fits them.
WEIGHTS = {"basic": (1.47, 0.32), "vlad": (1.60, 0.34), "siglip": (2.39, 0.35)}
# One occasion has many scenes and one room many occasions, so pixels only tip a doubtful link.
LEAST, MOST = -0.5, 3.0
SHOWN = 3
# Bursts with doubtful clocks are compared with at most this many others.
MOST_COMPARED = 20_000


@dataclass(frozen=True)
class Sight:
    looks: "Looks"
    bursts: Bursts

    @cached_property
    def rows(self) -> np.ndarray:
        """The dated items that can be seen, in an order that their content sets."""
        rows = np.flatnonzero(self.looks.has & (self.bursts.of_item >= 0))
        return rows[np.lexsort((self.bursts.of_item[rows], self.looks.stack[rows]))]

    @cached_property
    def others(self) -> list["Sight"]:
        return [Sight(looks, self.bursts) for looks in self.looks.others]

    def candidates(self) -> np.ndarray:
        """Bursts that hold copies of a picture, and look-alikes of bursts with no good clock."""
        burst, stack = self.bursts.of_item[self.rows], self.looks.stack[self.rows]
        pairs = [np.column_stack([burst[1:], burst[:-1]])[stack[1:] == stack[:-1]]]
        pairs += [other.candidates() for other in self.others]
        seen, first = np.unique(burst, return_index=True)
        blind = np.isnan(self.bursts.facts[seen, f.START])
        if blind.any() and not blind.all():
            others = np.flatnonzero(~blind)[:: 1 + len(seen) // MOST_COMPARED]
            known = self.looks.cheap(self.rows[first[others]])
            for some in np.array_split(np.flatnonzero(blind), 1 + blind.sum() // 512):
                nearest = (self.looks.cheap(self.rows[first[some]]) @ known.T).argmax(axis=1)
                pairs.append(np.column_stack([seen[some], seen[others[nearest]]]))
        return np.concatenate(pairs).astype(np.int32)

    def weigh(self, group: np.ndarray, pairs: np.ndarray, odds: np.ndarray) -> np.ndarray:
        """What pixels add to each pair's `odds`. Pairs that they cannot tip are not looked at."""
        rows, shown = pick_rows(self.rows, group[self.bursts.of_item[self.rows]], SHOWN)
        doubtful = (odds > -MOST) & (odds < 2 - LEAST) & np.isin(pairs, shown).all(axis=1)
        added = np.zeros(len(pairs), np.float32)
        if doubtful.any():
            asked, ends = np.unique_inverse(pairs[doubtful])
            wanted = np.isin(shown, asked)
            means = mean_vectors(self.looks.best(rows[wanted]), shown[wanted])
            likeness = np.einsum("ij,ij->i", means[ends[:, 0]], means[ends[:, 1]])
            # A user's own vectors are taken to be as telling as our simplest.
            slope, neutral = WEIGHTS.get(self.looks.best_name, WEIGHTS["basic"])
            mean, spread = self.looks.usual
            added[doubtful] = np.clip(slope * ((likeness - mean) / spread - neutral), LEAST, MOST)
        return np.clip(sum((o.weigh(group, pairs, odds) for o in self.others), added), LEAST, MOST)


def pick_rows(rows: np.ndarray, group: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The first few rows of each group, and their groups, sorted by group."""
    order = np.argsort(group, kind="stable")
    order = order[np.arange(len(order)) - np.searchsorted(group[order], group[order]) < most]
    return rows[order], group[order]


def mean_vectors(vectors: np.ndarray, group: np.ndarray) -> np.ndarray:
    """A row for each distinct value of the sorted `group`."""
    _, first, sizes = np.unique(group, return_index=True, return_counts=True)
    return np.add.reduceat(vectors, first) / sizes[:, None].astype(np.float32)
