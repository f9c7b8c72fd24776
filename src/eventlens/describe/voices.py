"""Who speaks in each event. A voice is one author's items in one event.

An author is a known user, or else one burst of rows with no user.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numba import njit

from eventlens.text.bags import group_rows
from eventlens.text.words import number_distinct


@dataclass(frozen=True)
class Voices:
    events: int
    row_starts: np.ndarray
    rows: np.ndarray
    """Event e's items are `rows[row_starts[e]:row_starts[e + 1]]`."""
    starts: np.ndarray
    """Event e's voices are numbered from `starts[e]` to `starts[e + 1]`."""
    of_item: np.ndarray
    author: np.ndarray
    """Of each voice: a position in `users`, or beyond its end for an unknown author."""
    size: np.ndarray
    users: pl.Series

    @property
    def known(self) -> np.ndarray:
        return self.author < len(self.users)

    def total(self, of_voice: np.ndarray) -> np.ndarray:
        """Each event's sum of a whole number that every voice has."""
        return np.add.reduceat(of_voice.astype(np.int64), self.starts[:-1])


def find_voices(items: pl.DataFrame, members: pl.DataFrame) -> Voices:
    event = members["event"].fill_null(-1).to_numpy().astype(np.int32)
    events = int(event.max()) + 1
    row_starts, rows = group_rows(event, events)
    user, users = number_distinct(items["user"])
    stranger = members["burst"].fill_null(-1).to_numpy() + len(users) + 1
    author_of_item = np.where(user < 0, stranger, user).astype(np.int32)
    starts, of_item = np.zeros(events + 1, np.int64), np.full(items.height, -1, np.int32)
    author, size = np.zeros((2, items.height), np.int32)
    latest = np.full(author_of_item.max() + 1, -1, np.int64)
    _number(row_starts, rows, author_of_item, latest, starts, of_item, author, size)
    count = starts[-1]
    return Voices(events, row_starts, rows, starts, of_item, author[:count], size[:count], users)


@njit(cache=True, nogil=True)
def _number(
    row_starts: np.ndarray,
    rows: np.ndarray,
    author_of_item: np.ndarray,
    latest: np.ndarray,
    starts: np.ndarray,
    of_item: np.ndarray,
    author: np.ndarray,
    size: np.ndarray,
) -> None:
    voices = 0
    for event in range(len(starts) - 1):
        for at in range(row_starts[event], row_starts[event + 1]):
            who = author_of_item[rows[at]]
            if latest[who] < starts[event]:
                latest[who], author[voices] = voices, who
                voices += 1
            of_item[rows[at]] = latest[who]
            size[latest[who]] += 1
        starts[event + 1] = voices
