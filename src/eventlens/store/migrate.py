"""Bring a database to the present format. Only writers do; readers take any format as it is."""

import sqlite3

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
    ),
}
FORMAT = max(STEPS)


def migrate(db: sqlite3.Connection) -> None:
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version < FORMAT:
        with db:
            db.execute("BEGIN IMMEDIATE")
            for step in range(version + 1, FORMAT + 1):
                for statement in STEPS[step]:
                    db.execute(statement)
            db.execute(f"PRAGMA user_version = {FORMAT}")
