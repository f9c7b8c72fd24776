"""Bring a database to the present format. Only writers do; readers take any format as it is."""

import sqlite3

from eventlens.store import large

# What each format adds to the one before. A new store is made as format 1, and takes them all.
STEPS = {
    2: (
        "CREATE TABLE removed (hash INTEGER, entry INTEGER, PRIMARY KEY (hash, entry)) "
        "WITHOUT ROWID",
        "CREATE TABLE owed (kind TEXT, name TEXT, PRIMARY KEY (kind, name)) WITHOUT ROWID",
        # Parquet tables about the whole collection, which a run over a part of it reads.
        "CREATE TABLE statistics (name TEXT PRIMARY KEY, content BLOB NOT NULL)",
        # Format 1 left the words of deleted posts behind, and of an interrupted removal.
        "INSERT INTO owed SELECT kind, '' FROM (SELECT 'words' AS kind UNION SELECT 'strays') "
        "WHERE EXISTS (SELECT 1 FROM tombstones) "
        "OR EXISTS (SELECT 1 FROM runs WHERE json_extract(counts, '$.removed') > 0)",
        "ALTER TABLE edits ADD COLUMN next_key INTEGER",
        "CREATE TABLE detected (id INTEGER PRIMARY KEY, name TEXT, type TEXT)",
        "CREATE TABLE replaced_events (items BLOB PRIMARY KEY, row BLOB NOT NULL)",
        "ALTER TABLE events ADD COLUMN confidence REAL",
        "ALTER TABLE events ADD COLUMN earliest INTEGER",
        "UPDATE events SET earliest = start",
    ),
}
FORMAT = max(STEPS)


def event_column(db: sqlite3.Connection, name: str) -> str:
    """What to ask for in place of a column of `events` that this database may not have yet."""
    stand_in = {"confidence": "NULL", "earliest": "start"}.get(name)
    return stand_in if stand_in and db.execute("PRAGMA user_version").fetchone()[0] < 2 else name


def migrate(db: sqlite3.Connection) -> None:
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version < FORMAT:
        with db:
            db.execute("BEGIN IMMEDIATE")
            was_large = large.is_large(db)
            large.drop_indexes(db)  # They copy the events' columns.
            for step in range(version + 1, FORMAT + 1):
                for statement in STEPS[step]:
                    db.execute(statement)
            if was_large:
                large.build_indexes(db, db.execute("SELECT count(*) FROM events").fetchone()[0])
            db.execute(f"PRAGMA user_version = {FORMAT}")
