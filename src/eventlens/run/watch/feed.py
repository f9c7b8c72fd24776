"""Which events are active, and the numbered record of how they changed."""

import json
import sqlite3
from dataclasses import asdict, dataclass
from typing import Any

import polars as pl

from eventlens.base.units import DAY_MICROSECONDS
from eventlens.run.watch.clock import Clock

QUIET = 3 * DAY_MICROSECONDS
PAGE = 10_000


@dataclass(frozen=True)
class Change:
    """A line of the feed. `into` is the event that took a merged one."""

    seq: int
    kind: str
    event: int
    name: str | None
    items: int
    into: int | None


def recall(db: sqlite3.Connection, name: str, default: Any = None) -> Any:
    row = db.execute("SELECT value FROM watching WHERE name = ?", [name]).fetchone()
    return json.loads(row[0]) if row else default


def remember(db: sqlite3.Connection, name: str, value: Any) -> None:
    db.execute("REPLACE INTO watching VALUES (?, ?)", [name, json.dumps(value)])


def stream_clock(db: sqlite3.Connection) -> Clock:
    return Clock(**recall(db, "clock", {}))


def changes_after(db: sqlite3.Connection, seq: int) -> list[Change]:
    rows = db.execute("SELECT * FROM feed WHERE seq > ? ORDER BY seq LIMIT ?", [seq, PAGE])
    return [Change(*row) for row in rows]


def tick(db: sqlite3.Connection, items: pl.DataFrame) -> None:
    """Move stream time on by the items that have just arrived."""
    remember(db, "clock", asdict(stream_clock(db).after(items)))


def begin(db: sqlite3.Connection) -> None:
    """On a store's first watch, its events so far are no news, and the latest are active."""
    with db:
        db.execute("BEGIN IMMEDIATE")
        if recall(db, "told") is not None:
            return
        # Ample for the clock's votes, even if many lie in the future.
        query = "SELECT end FROM events WHERE end NOT NULL ORDER BY end DESC LIMIT 100000"
        times = pl.Series([end for (end,) in db.execute(query)][::-1], dtype=pl.Datetime("us"))
        tick(
            db, times.to_frame("taken").with_columns(user=pl.lit(None, pl.String), uploaded="taken")
        )
        now = stream_clock(db).now
        db.execute(
            "INSERT INTO active SELECT id, end FROM events WHERE coalesce(end >= ? - ?, 1)",
            [now, QUIET],
        )
        remember(db, "told", _latest(db))


def advance(db: sqlite3.Connection) -> None:
    """Extend the feed by the runs since the last call, whoever made them."""
    if recall(db, "told") == _latest(db):
        return
    with db:
        db.execute("BEGIN IMMEDIATE")
        (run, change), now = recall(db, "told"), stream_clock(db).now
        if run:
            _tell(db, change, now)
        else:  # A store's first run records no changes.
            db.execute("INSERT INTO feed SELECT NULL, 'new', id, name, items, NULL FROM events")
            db.execute("INSERT INTO active SELECT id, end FROM events")
        if now is not None:
            _close(db, now)
        remember(db, "told", _latest(db))


def _latest(db: sqlite3.Connection) -> list[int]:
    query = "SELECT (SELECT max(id) FROM runs), (SELECT max(seq) FROM changes)"
    return [number or 0 for number in db.execute(query).fetchone()]


def _tell(db: sqlite3.Connection, told: int, now: int | None) -> None:
    """Run by run, as a run changes an event only once."""
    rows = (
        'changes LEFT JOIN events ON id = coalesce("into", changes.event) '
        "LEFT JOIN active ON active.event = changes.event WHERE seq BETWEEN :first AND :last"
    )
    reopens = "kind = 'grew' AND active.event IS NULL"
    # Late items are news now, however long ago they were taken.
    other = f"iif({reopens}, :now, heard)"
    statements = (
        f"INSERT INTO feed SELECT NULL, iif({reopens}, 'reopened', kind), changes.event, name, "
        f'changes.items, "into" FROM {rows} ORDER BY seq',
        f"REPLACE INTO active SELECT changes.event, coalesce(max(end, {other}), end, {other}) "
        f"FROM {rows} AND kind IN ('new', 'grew')",
        "DELETE FROM active WHERE event IN (SELECT event FROM changes "
        "WHERE seq BETWEEN :first AND :last AND kind IN ('merged', 'removed'))",
    )
    query = "SELECT min(seq), max(seq) FROM changes WHERE seq > ? GROUP BY run ORDER BY run"
    for first, last in db.execute(query, [told]).fetchall():
        for statement in statements:
            db.execute(statement, {"first": first, "last": last, "now": now})


def _close(db: sqlite3.Connection, now: int) -> None:
    db.execute("UPDATE active SET heard = ? WHERE heard IS NULL", [now])  # Undated events.
    db.execute(
        "INSERT INTO feed (kind, event, name, items) SELECT 'closed', id, name, items "
        "FROM active JOIN events ON id = event WHERE heard < ? ORDER BY id",
        [now - QUIET],
    )
    db.execute("DELETE FROM active WHERE heard < ?", [now - QUIET])
