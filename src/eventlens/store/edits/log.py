"""Read the log of edits, and what follows from it."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import polars as pl

Kind = Literal["rename", "type", "merge", "split", "move", "hide", "unhide", "cover"]
GROUPING: tuple[Kind, ...] = ("merge", "split", "move")
HIDING: tuple[Kind, ...] = ("hide", "unhide")
LABELLING: tuple[Kind, ...] = ("rename", "type")
NEW = 0  # In place of an event's id: the event that an edit makes.
# An edit that groups records every item of the events that it names, with the `part` that it is
# to be in and the event that it `was` in. Items of one edit and part are a group.
_GROUP = "(edit << 40) + part"


@dataclass(frozen=True)
class Edit:
    id: int
    made: datetime
    kind: Kind
    event: int | None
    other: int | None
    description: str
    undone: bool


def edits(db: sqlite3.Connection, id: int | None = None) -> list[Edit]:
    """All edits, oldest first, or the one with this id."""
    rows = db.execute(
        "SELECT id, made, kind, event, other, name, items, undone FROM edits "
        "WHERE id = coalesce(?, id) ORDER BY id",
        [id],
    )
    return [
        Edit(
            *(number, datetime.fromisoformat(made), kind, event, other),
            description=_describe(kind, event, other, name, items),
            undone=bool(undone),
        )
        for number, made, kind, event, other, name, items, undone in rows
    ]


def _describe(kind: Kind, event: int, other: int, name: str, count: int) -> str:
    items = f"{count:,} item{'' if count == 1 else 's'}"
    return {
        "rename": f"Renamed event {event} to “{name}”",
        "type": f"Set the type of event {event} to “{name}”",
        "merge": f"Merged {items} into event {event}",
        "split": f"Split {items} off event {event} as event {other}",
        "move": f"Moved {items} to event {event}",
        "hide": f"Hid {items} of event {event}",
        "unhide": f"Put {items} back in event {event}",
        "cover": f"Pinned the cover of event {event}",
    }[kind]


def table(
    db: sqlite3.Connection, columns: str, query: str, values: Sequence[Any] = ()
) -> pl.DataFrame:
    """The answer to a query for whole numbers."""
    schema = dict.fromkeys(columns.split(), pl.Int64)
    return pl.DataFrame(db.execute(query, values).fetchall(), schema, orient="row")


def pins(db: sqlite3.Connection) -> pl.DataFrame:
    """Each grouped item's `group`, and whether it was ever `moved`.

    By its latest edit also the event that it `was` in, and the `next_key` that items got after it.
    """
    rows = table(
        db,
        "key group was next_key moved",
        f"SELECT key, {_GROUP}, was, next_key, kind = 'move' AND part IS NOT was "
        f"FROM edits JOIN edit_items ON edit = id WHERE NOT undone AND kind IN {GROUPING}",
    )
    # Format 1 did not note the next key.
    next_key = pl.col("next_key").fill_null(pl.col("key").max().over("group") + 1)
    rows = rows.with_columns(next_key, pl.col("moved").max().over("key").cast(pl.Boolean))
    return rows.sort("group").unique("key", keep="last")


def cuts(db: sqlite3.Connection) -> pl.DataFrame:
    """For each split at a time, the groups `before` and `after` it."""
    return table(
        db,
        "before after cut",
        f"SELECT (id << 40) + event, (id << 40) + {NEW}, cut FROM edits WHERE cut IS NOT NULL",
    )


def hidden(db: sqlite3.Connection) -> pl.DataFrame:
    """Each hidden item's key, and the event that it would be in."""
    return table(
        db,
        "key home",
        "SELECT key, coalesce(redirects.event, home) FROM hidden "
        "LEFT JOIN redirects ON redirects.id = home",
    )


def covers(db: sqlite3.Connection) -> list[tuple[int, int]]:
    """Events, under the ids that they go by now, and the keys pinned for them, oldest first."""
    return db.execute(
        "SELECT coalesce(redirects.event, edits.event), key FROM edits "
        "JOIN edit_items ON edit = edits.id LEFT JOIN redirects ON redirects.id = edits.event "
        "WHERE kind = 'cover' AND NOT undone ORDER BY edits.id"
    ).fetchall()
