"""What every detection calls, in this order, so that edits last."""

import sqlite3

import polars as pl


def companions(db: sqlite3.Connection, keys: pl.Series) -> pl.Series:
    """The other items that must be loaded with `keys`."""
    return keys.clear()


def constrain(db: sqlite3.Connection, keys: pl.Series, members: pl.DataFrame) -> pl.DataFrame:
    """The detector's `members` with the edits applied."""
    return members


def claimed(db: sqlite3.Connection, keys: pl.Series, before: pl.Series) -> pl.Series:
    """The earlier event ids for `assign_ids`: `before`, but for those that an undo gives back.

    `before` is row-aligned with the first of `keys`. An id given back is in no `events` row.
    """
    return before


def dress(db: sqlite3.Connection, events: pl.DataFrame) -> pl.DataFrame:
    """Described events under the names that users gave them."""
    return events
