"""Write a planned change in a run's transaction."""

import json
import sqlite3
from datetime import UTC, datetime

import polars as pl

from eventlens.base.units import to_microseconds
from eventlens.store.edits.changes import Change
from eventlens.store.edits.log import GROUPING, NEW
from eventlens.store.edits.placing import place


def record(db: sqlite3.Connection, change: Change) -> int:
    """Log `change` and place its items. Returns the id of the edit."""
    # The run gives this id to the one event that no item brings an id to.
    (fresh,) = db.execute("SELECT next FROM counters WHERE name = 'event'").fetchone()
    edit = _mark_undone(db, change) if change.undoes else _append(db, change, fresh)
    items = change.items
    db.executemany("DELETE FROM hidden WHERE key = ?", items.select("key").rows())
    homes = items.filter("hidden").select("key", pl.col("part").replace(NEW, fresh)).drop_nulls()
    db.executemany("INSERT INTO hidden VALUES (?, ?)", homes.rows())

    # One item of an event that ends brings its id along, which makes that id a redirect.
    shown = items.filter(~pl.col("hidden"))
    was, part = pl.col("was"), pl.col("part")
    ends = ~was.is_in(part.drop_nulls().implode()) & was.is_first_distinct() & (part != NEW)
    claim = pl.when(ends & was.is_not_null()).then(was).when(part != NEW).then(part)
    place(db, shown.with_columns(claim=claim))
    return edit


def _append(db: sqlite3.Connection, change: Change, fresh: int) -> int:
    events = json.dumps(change.items["was"].drop_nulls().unique().to_list())
    redirects = db.execute(
        "SELECT id, event FROM redirects WHERE event IN (SELECT value FROM json_each(?))", [events]
    ).fetchall()
    db.execute(
        "INSERT INTO edits VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, 0)",
        (
            datetime.now(UTC).replace(microsecond=0).isoformat(),
            change.kind,
            change.event or fresh,
            fresh if change.kind == "split" else None,
            change.name,
            change.cut and to_microseconds(change.cut),
            len(change.named),
            json.dumps(redirects),
        ),
    )
    (edit,) = db.execute("SELECT last_insert_rowid()").fetchone()
    grouped = change.items.select("key", "part", "was").rows()
    rows = grouped if change.kind in GROUPING else [(key, None, None) for key in set(change.named)]
    db.executemany(f"INSERT INTO edit_items VALUES ({edit}, ?, ?, ?)", rows)
    return int(edit)


def _mark_undone(db: sqlite3.Connection, change: Change) -> int:
    db.execute("UPDATE edits SET undone = 1 WHERE id = ?", [change.undoes])
    edit, redirects = db.execute(
        "SELECT id, redirects FROM edits WHERE id = ?", [change.undoes]
    ).fetchone()
    if change.kind in GROUPING:
        revived = set(change.items["part"].drop_nulls())
        older = [(id, event) for id, event in json.loads(redirects) if event in revived]
        db.executemany("REPLACE INTO redirects VALUES (?, ?)", older)
        db.executemany("DELETE FROM redirects WHERE id = ?", [(id,) for id in revived])
    return int(edit)
