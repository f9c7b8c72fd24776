"""Who took part in each event. A contribution is one author's items in one event.

An author is a known user, or else one burst of rows with no user.
"""

from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np
import polars as pl

from eventlens.base.kernel import kernel
from eventlens.base.ranks import Best, find_best
from eventlens.base.text.bags import group_rows
from eventlens.base.text.distinct import number_distinct
from eventlens.base.text.fingerprints import fingerprint
from eventlens.base.text.words import FIELDS
from eventlens.describe.background import Tally

# In a collection of more items, only so many are read: an equal number, within these limits, from
# each contribution.
ITEMS_READ, ITEMS_READ_PER_CONTRIBUTION = 200_000, (3, 200)


@dataclass(frozen=True)
class Contributions:
    events: int
    row_starts: np.ndarray
    rows: np.ndarray
    """Event e's items are `rows[row_starts[e]:row_starts[e + 1]]`."""
    starts: np.ndarray
    """Event e's contributions are numbered from `starts[e]` to `starts[e + 1]`."""
    of_item: np.ndarray
    draw: np.ndarray
    """For each item, a random number that depends on its content alone."""
    author: np.ndarray
    """Of each contribution: a position in `users`, or beyond its end for an unknown author."""
    users: pl.Series
    author_prints: np.ndarray
    """Each author's fingerprint, or 0 for an unknown one."""

    @property
    def known(self) -> np.ndarray:
        return self.author < len(self.users)

    def people(self) -> np.ndarray:
        """How much of a person each contribution is. An event's unknown authors may all be one."""
        strangers = np.repeat(self.total(~self.known), np.diff(self.starts))
        return np.where(self.known, 1, 0.7 * strangers.clip(1) ** -0.65)

    def per_author(self, kind: str, of_contribution: np.ndarray, tally: Tally) -> np.ndarray:
        """Each author's sum, over the whole collection, of a number that contributions have."""
        own = np.bincount(self.author, of_contribution).astype(np.int64)
        returns = (np.bincount(self.author) > 1) & (np.arange(len(own)) < len(self.users))
        return tally.count(kind, own, self.author_prints.take, returns)

    def total(self, of_contribution: np.ndarray) -> np.ndarray:
        """Each event's sum of a whole number that every contribution has."""
        return np.add.reduceat(of_contribution.astype(np.int64), self.starts[:-1])


def find_contributions(
    items: pl.DataFrame, members: pl.DataFrame, aside: Executor
) -> Contributions:
    hashing = aside.submit(items.select("lat", "lon", *FIELDS, members["time"]).hash_rows)
    event = members["event"].fill_null(-1).to_numpy().astype(np.int32)
    events = int(event.max()) + 1
    row_starts, rows = group_rows(event, events)
    user, users = number_distinct(items["user"])
    stranger = members["burst"].fill_null(-1).to_numpy() + len(users) + 1
    author_of_item = np.where(user < 0, stranger, user).astype(np.int32)
    starts, of_item = np.zeros(events + 1, np.int64), np.full(items.height, -1, np.int32)
    author = np.zeros(items.height, np.int32)
    latest = np.full(author_of_item.max() + 1, -1, np.int64)
    _number(row_starts, rows, author_of_item, latest, starts, of_item, author)
    draw = (hashing.result().to_numpy() >> 33).astype(np.int32)
    prints = np.zeros(max(len(latest), len(users)), np.uint64)
    prints[: len(users)] = fingerprint(users).value
    return Contributions(
        events, row_starts, rows, starts, of_item, draw, author[: starts[-1]], users, prints
    )


def sample_items(contributions: Contributions, tally: Tally) -> tuple[Best, bool]:
    """The items whose words are read for each contribution, and whether they are only a sample."""
    starts, rows = group_rows(contributions.of_item, len(contributions.author))
    count = tally.total("contributions", len(contributions.author))
    if tally.total("items", len(rows)) <= ITEMS_READ:
        return Best(starts, rows), False
    most = int(np.clip(ITEMS_READ // count, *ITEMS_READ_PER_CONTRIBUTION))
    best = find_best(starts, np.ones(len(rows), np.float32), contributions.draw[rows], most)
    return Best(best.starts, rows[best.entries]), True


@kernel
def _number(
    row_starts: np.ndarray,
    rows: np.ndarray,
    author_of_item: np.ndarray,
    latest: np.ndarray,
    starts: np.ndarray,
    of_item: np.ndarray,
    author: np.ndarray,
) -> None:
    contributions = 0
    for event in range(len(starts) - 1):
        for at in range(row_starts[event], row_starts[event + 1]):
            who = author_of_item[rows[at]]
            if latest[who] < starts[event]:
                latest[who], author[contributions] = contributions, who
                contributions += 1
            of_item[rows[at]] = latest[who]
        starts[event + 1] = contributions
