"""Read the log of edits, and what follows from it."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

import polars as pl

from eventlens.base.story_ids import story_id

StoryKind = Literal["rename-story", "type-story", "merge-stories", "split-story", "move-events"]
Kind = Literal["rename", "type", "merge", "split", "move", "hide", "unhide", "cover", StoryKind]
STORY_LABELLING: tuple[Kind, ...] = ("rename-story", "type-story")
STORY_GROUPING: tuple[Kind, ...] = ("merge-stories", "split-story", "move-events")
OF_STORIES = (*STORY_LABELLING, *STORY_GROUPING)
GROUPING: tuple[Kind, ...] = ("merge", "split", "move")
HIDING: tuple[Kind, ...] = ("hide", "unhide")
LABELLING: tuple[Kind, ...] = ("rename", "type")
NEW = 0  # In place of an event's id: the event that an edit makes.
NO_EVENT = 0  # Likewise, for a hidden item that was in none.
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
    # An edit of stories has these in place of `event` and `other`.
    story: str | None = None
    other_story: str | None = None


@dataclass(frozen=True)
class Mention:
    """An event or a story in an edit's description."""

    id: int | str

    def __str__(self) -> str:
        return f"{'story' if isinstance(self.id, str) else 'event'} {self.id}"


def edits(db: sqlite3.Connection, id: int | None = None) -> list[Edit]:
    """All edits, oldest first, or the one with this id."""
    rows = db.execute(
        "SELECT id, made, kind, event, other, name, items, undone FROM edits "
        "WHERE id = coalesce(?, id) ORDER BY id",
        [id],
    )
    return [_edit(*row) for row in rows]


def append(
    db: sqlite3.Connection,
    kind: Kind,
    subject: int,
    other: int | None,
    name: str | None,
    cut: int | None,
    count: int,
    redirects: str = "[]",
) -> int:
    """Log an edit of the event or story `subject`, and give its id."""
    made = datetime.now(UTC).replace(microsecond=0).isoformat()
    db.execute(
        "INSERT INTO edits VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, 0, "
        "(SELECT next FROM counters WHERE name = 'item'))",
        (made, kind, subject, other, name, cut, count, redirects),
    )
    return int(db.execute("SELECT last_insert_rowid()").fetchone()[0])


def mark_undone(db: sqlite3.Connection, edit: int) -> None:
    db.execute("UPDATE edits SET undone = 1 WHERE id = ?", [edit])
    db.execute("DELETE FROM story_redirects WHERE edit = ?", [edit])


def wording(db: sqlite3.Connection, edit: int) -> list[str | Mention]:
    """The edit's description in pieces."""
    query = "SELECT kind, event, other, name, items FROM edits WHERE id = ?"
    return _pieces(*db.execute(query, [edit]).fetchone())


def named_keys(db: sqlite3.Connection, edit: int, limit: int) -> list[int]:
    """The first keys of the items that an edit moved, hid, put back, pinned or labelled."""
    query = (
        "SELECT key FROM edit_items WHERE edit = ? AND (part IS NULL OR part IS NOT was) "
        "ORDER BY key LIMIT ?"
    )
    return [key for (key,) in db.execute(query, [edit, limit])]


def _edit(
    id: int, made: str, kind: Kind, subject: int, other: int, name: str, count: int, undone: int
) -> Edit:
    head = id, datetime.fromisoformat(made), kind
    tail = "".join(map(str, _pieces(kind, subject, other, name, count))), bool(undone)
    if kind in OF_STORIES:
        return Edit(*head, None, None, *tail, story_id(subject), story_id(other) if other else None)
    return Edit(*head, subject or None, other or None, *tail)


def _pieces(kind: Kind, subject: int, other: int, name: str, count: int) -> list[str | Mention]:
    items, events = (f"{count:,} {noun}{'' if count == 1 else 's'}" for noun in ("item", "event"))
    it, new = (Mention(story_id(id) if kind in OF_STORIES else id) for id in (subject, other or 0))
    if kind in HIDING and subject == NO_EVENT:
        return [f"Hid {items}" if kind == "hide" else f"Put {items} back"]
    more = [" and others"] if other is not None else []
    pieces: dict[Kind, list[str | Mention]] = {
        "rename": ["Renamed ", it, f" to “{name}”"],
        "type": ["Set the type of ", it, f" to “{name}”"],
        "merge": [f"Merged {items} into ", it],
        "split": [f"Split {items} off ", it, " as ", new],
        "move": [f"Moved {items} to ", it],
        "hide": [f"Hid {items} of ", it, *more],
        "unhide": [f"Put {items} back in ", it, *more],
        "cover": ["Pinned the cover of ", it],
        "rename-story": ["Renamed ", it, f" to “{name}”"],
        "type-story": ["Set the type of ", it, f" to “{name}”"],
        "merge-stories": [f"Merged {events} into ", it],
        "split-story": [f"Split {events} off ", it, " as ", new],
        "move-events": [f"Moved {events} to ", it],
    }
    return pieces[kind]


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
    """Each hidden item's key, and the event that it would be in, if any."""
    return table(
        db,
        "key home",
        f"SELECT key, coalesce(redirects.event, nullif(home, {NO_EVENT})) FROM hidden "
        "LEFT JOIN redirects ON redirects.id = home",
    )


def hidden_by(db: sqlite3.Connection) -> pl.DataFrame:
    """Each hidden item's `key`, and the latest `edit` that hid it."""
    return table(
        db,
        "key edit",
        "SELECT key, max(edit) FROM edits JOIN edit_items ON edit = id JOIN hidden USING (key) "
        "WHERE kind = 'hide' GROUP BY key",
    )


def covers(db: sqlite3.Connection) -> list[tuple[int, int]]:
    """Events, under the ids that they go by now, and the keys pinned for them, oldest first."""
    return db.execute(
        "SELECT coalesce(redirects.event, edits.event), key FROM edits "
        "JOIN edit_items ON edit = edits.id LEFT JOIN redirects ON redirects.id = edits.event "
        "WHERE kind = 'cover' AND NOT undone ORDER BY edits.id"
    ).fetchall()
