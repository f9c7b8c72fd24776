"""The rows of events that edits replaced, so that the same items get the same row back."""

import sqlite3
from collections.abc import Iterator
from hashlib import sha256

import polars as pl


def keep(db: sqlite3.Connection, events: pl.DataFrame, items: pl.DataFrame) -> None:
    """`items` holds the `key`, `time` and `event` of all items of these `events`."""
    rows = events.partition_by("id", as_dict=True)
    for event, digest in _digests(items):
        if (event,) in rows:
            row = rows[event,].write_ipc(None, compat_level=pl.CompatLevel.oldest()).getvalue()
            db.execute("REPLACE INTO replaced_events VALUES (?, ?)", [digest, row])


def recall(db: sqlite3.Connection, items: pl.DataFrame) -> list[pl.DataFrame]:
    """The kept row of each `event` whose `items` were an event before, under its present id."""
    query = "SELECT row FROM replaced_events WHERE items = ?"
    return [
        pl.read_ipc(row).with_columns(id=pl.lit(event, pl.Int64))
        for event, digest in _digests(items)
        for (row,) in db.execute(query, [digest])
    ]


def forget(db: sqlite3.Connection) -> None:
    db.execute("DELETE FROM replaced_events")


def _digests(items: pl.DataFrame) -> Iterator[tuple[int, bytes]]:
    for (event,), own in items.drop_nulls("event").sort("key").group_by("event"):
        numbers = own.select("key", pl.col("time").cast(pl.Int64).fill_null(0))
        yield event, sha256(numbers.to_numpy().tobytes()).digest()
