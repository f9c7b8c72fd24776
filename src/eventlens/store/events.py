"""Put a run's events in the database, with their redirects, search terms and record of changes."""

import json
import sqlite3
from collections.abc import Iterable

import polars as pl

from eventlens.base.event_columns import story_numbers
from eventlens.store import large
from eventlens.store.event_ids import EventIds
from eventlens.store.snapshot import EVENTS, Snapshot

ROWS_PER_INSERT = 500
# The rows of `changes` that a store keeps.
CHANGES = 100_000


def among(ids: list[int] | None) -> str:
    return "" if ids is None else f"WHERE id IN (SELECT value FROM json_each('{json.dumps(ids)}'))"


def with_terms(store: Snapshot, ids: list[int]) -> pl.DataFrame:
    """These events in order, with their `terms`."""
    clauses = f"{among(ids)} ORDER BY id"
    terms = [terms for (terms,) in store.db.execute(f"SELECT terms FROM events {clauses}")]
    return store.events(clauses).with_columns(terms=pl.Series(terms, dtype=pl.String))


def redirect(db: sqlite3.Connection, ids: EventIds) -> None:
    db.executemany("INSERT OR REPLACE INTO redirects VALUES (?, ?)", ids.redirects)
    # Older redirects move on too, so that none takes more than one step.
    db.execute(
        "UPDATE redirects SET event = "
        "(SELECT later.event FROM redirects AS later WHERE later.id = redirects.event) "
        "WHERE event IN (SELECT id FROM redirects)"
    )
    db.execute("UPDATE counters SET next = ? WHERE name = 'event'", [ids.next_id])


def replace_events(
    db: sqlite3.Connection, batches: Iterable[pl.DataFrame], old: list[int] | None, run: int
) -> None:
    """Replace the `old` events, or all. A store's first run records no changes."""
    db.execute("CREATE TEMP TABLE had (id INTEGER PRIMARY KEY, size INTEGER)")
    db.execute(f"INSERT INTO had SELECT id, items FROM events {among(old)}")
    if old is None:
        large.drop_indexes(db)
        db.execute("INSERT INTO search (search) VALUES ('delete-all')")
    else:
        deletions = f"SELECT 'delete', id, terms FROM events {among(old)} ORDER BY id"
        db.execute(f"INSERT INTO search (search, rowid, terms) {deletions}")
    db.execute(f"DELETE FROM events {among(old)}")
    db.execute("DELETE FROM changes WHERE seq <= (SELECT max(seq) FROM changes) - ?", [CHANGES])
    for number, events in enumerate(batches):
        table = events.select(*EVENTS, "terms").with_columns(story_numbers(pl.col("story")))
        insert(db, "events", table)
        is_all = old is None and number == 0
        new = "WHERE true" if is_all else among(events["id"].to_list())
        db.execute(
            f"INSERT INTO search (rowid, terms) SELECT id, terms FROM events {new} ORDER BY id"
        )
        if run > 1:
            kind = "iif(size IS NULL, 'new', iif(items < size, 'shrank', 'grew'))"
            db.execute(
                f"INSERT INTO changes SELECT NULL, {run}, id, {kind}, NULL, items FROM events "
                f"LEFT JOIN had USING (id) {new} AND items IS NOT size ORDER BY id"
            )
    db.execute(
        f"INSERT INTO changes SELECT NULL, {run}, id, iif(event, 'merged', 'removed'), event, size "
        "FROM had LEFT JOIN redirects USING (id) "
        "WHERE id NOT IN (SELECT id FROM events) ORDER BY id"
    )
    db.execute("DROP TABLE had")


def insert(db: sqlite3.Connection, name: str, described: pl.DataFrame) -> None:
    """Add rows to the table of events or of stories."""
    table = described.with_columns(
        pl.col("start", "end", "earliest").dt.epoch("us"), pl.col("tags").list.join(",")
    )
    into = f"{name} ({', '.join(table.columns)})"
    row = f"({', '.join('?' * table.width)})"
    # Many rows a statement, bound from one flat list, halve the cost of executemany.
    for batch in (table if table["id"].is_sorted() else table.sort("id")).iter_slices(
        ROWS_PER_INSERT
    ):
        values: list[object] = [None] * (batch.height * batch.width)
        for place, column in enumerate(batch):
            values[place :: batch.width] = column.to_list()
        db.execute(f"INSERT INTO {into} VALUES {', '.join([row] * batch.height)}", values)
