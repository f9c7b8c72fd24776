"""The covers that users pinned."""

from collections.abc import Sequence

import polars as pl

from eventlens.store.edits import log
from eventlens.store.snapshot import Snapshot


def pinned_covers(store: Snapshot, events: Sequence[int]) -> dict[int, pl.DataFrame]:
    """For each of `events` that has one, the stored row of the latest cover that is still in it."""
    found = {}
    for event, key in log.covers(store.db):
        if event in events and (item := store.stored_members([event], key=key)).height:
            found[event] = item
    return found
