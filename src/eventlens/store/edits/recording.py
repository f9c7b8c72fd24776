"""Write a planned change in a run's transaction."""

import json
import sqlite3

import polars as pl

from eventlens.base.units import to_microseconds
from eventlens.store.edits import labels, log, replaced, story_edits
from eventlens.store.edits.changes import Change
from eventlens.store.edits.log import GROUPING, HIDING, LABELLING, NEW, NO_EVENT
from eventlens.store.edits.placing import place
from eventlens.store.events import with_terms
from eventlens.store.snapshot import Snapshot


def record(store: Snapshot, change: Change) -> tuple[int, list[int]]:
    """Log `change` and place its items. Gives the edit's id, and the keys to describe again."""
    db, items = store.db, change.items
    # The run gives this id to the one event that claims none.
    (fresh,) = db.execute("SELECT next FROM counters WHERE name = 'event'").fetchone()
    edit = _mark_undone(db, change) if change.undoes else _append(db, change, fresh)
    was, part, undetected = pl.col("was"), pl.col("part"), labels.undetected(db)
    if change.kind in LABELLING:
        items = items.filter(was.is_in(undetected if change.undoes else []))
    if items.is_empty():
        return edit, []

    story_edits.follow_event_edit(store, edit, items, bool(change.undoes))
    shown = items.join(log.hidden(db), "key", "anti").select("key", "time", event="was")
    ids = list(set(shown["event"].drop_nulls()) - set(undetected))
    replaced.keep(db, labels.as_detected(db, with_terms(store, ids)), shown)

    items = items.with_columns(part.replace(NEW, fresh), claim=pl.when(part != NEW).then(part))
    db.executemany("DELETE FROM hidden WHERE key = ?", items.select("key").rows())
    homes = items.filter("hidden").select("key", part.fill_null(NO_EVENT))
    db.executemany("INSERT INTO hidden VALUES (?, ?)", homes.rows())
    # The id of an event that ends leads to where most of its items went.
    ended = items.filter(~was.is_in(part.drop_nulls().implode())).drop_nulls("part")
    heirs = ended.group_by("was").agg(part.mode().min())
    db.executemany("REPLACE INTO redirects VALUES (?, ?)", heirs.rows())
    place(db, items.filter(~pl.col("hidden")))
    return edit, items["key"].to_list()


def _append(db: sqlite3.Connection, change: Change, fresh: int) -> int:
    events = json.dumps(change.items["was"].drop_nulls().unique().to_list())
    redirects = db.execute(
        "SELECT id, event FROM redirects WHERE event IN (SELECT value FROM json_each(?))", [events]
    ).fetchall()
    edit = log.append(
        db,
        change.kind,
        change.event or (NO_EVENT if change.kind in HIDING else fresh),
        fresh if change.kind == "split" else change.other,
        change.name,
        to_microseconds(change.cut) if change.cut else None,
        len(change.named),
        json.dumps(redirects),
    )
    grouped = change.items.select("key", "part", "was").rows()
    rows = grouped if change.kind in GROUPING else [(key, None, None) for key in set(change.named)]
    db.executemany(f"INSERT INTO edit_items VALUES ({edit}, ?, ?, ?)", rows)
    return int(edit)


def _mark_undone(db: sqlite3.Connection, change: Change) -> int:
    edit, redirects = db.execute(
        "SELECT id, redirects FROM edits WHERE id = ?", [change.undoes]
    ).fetchone()
    log.mark_undone(db, edit)
    if change.kind in GROUPING:
        revived = set(change.items["part"].drop_nulls())
        older = [(id, event) for id, event in json.loads(redirects) if event in revived]
        db.executemany("REPLACE INTO redirects VALUES (?, ?)", older)
        db.executemany("DELETE FROM redirects WHERE id = ?", [(id,) for id in revived])
    return int(edit)
