"""Bring a database to the present format. Only writers do; readers take any format as it is."""

import sqlite3

from eventlens.store import large

_DESCRIBED = (
    "name, start, end, items, users, lat, lon, place, tags, reach, audience, type, significance"
)
# A story of one event has no row: it is that event.
_STORY_TABLES = (
    """CREATE TABLE {schema}.stories (
        id INTEGER PRIMARY KEY, name TEXT, start INTEGER, end INTEGER, items INTEGER,
        users INTEGER, lat REAL, lon REAL, place TEXT, tags TEXT, reach TEXT, audience TEXT,
        type TEXT, significance REAL, confidence REAL, earliest INTEGER, headline TEXT,
        events INTEGER, kind TEXT, terms TEXT, detected_name TEXT, detected_type TEXT)""",
    "CREATE TABLE {schema}.story_redirects "
    "(id INTEGER PRIMARY KEY, story INTEGER NOT NULL, edit INTEGER)",
    "CREATE VIRTUAL TABLE {schema}.story_search USING fts5(terms, content='', tokenize='ascii')",
    # Without the casts, the two halves differ in type, and SQLite uses no index through the view.
    f"""CREATE VIEW {{schema}}.all_stories AS
        SELECT id, {_DESCRIBED}, confidence, earliest, headline, events, kind, terms,
            CAST(NULL AS INTEGER) AS event FROM stories
        UNION ALL
        SELECT {{story}}, {_DESCRIBED}, {{confidence}}, {{earliest}}, {{headline}},
            CAST(1 AS INTEGER), CAST(NULL AS TEXT), terms, id
        FROM events WHERE {{story}} NOT IN (SELECT id FROM stories)""",
)
# What stands in for the columns of `events` that format 1 lacks.
_STAND_INS = {"confidence": "NULL", "earliest": "start", "headline": "NULL", "story": "id"}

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
        "ALTER TABLE tombstones ADD COLUMN run INTEGER",
        "ALTER TABLE edits ADD COLUMN next_key INTEGER",
        "CREATE TABLE detected (id INTEGER PRIMARY KEY, name TEXT, type TEXT)",
        "CREATE TABLE replaced_events (items BLOB PRIMARY KEY, row BLOB NOT NULL)",
        "ALTER TABLE events ADD COLUMN confidence REAL",
        "ALTER TABLE events ADD COLUMN earliest INTEGER",
        "ALTER TABLE events ADD COLUMN headline TEXT",
        "ALTER TABLE events ADD COLUMN story INTEGER",
        "UPDATE events SET earliest = start, story = id",
        "CREATE INDEX by_story ON events (story)",
        # The few events that a window may take along, in a stream that is mostly lone posts.
        "CREATE INDEX by_several ON events (start) WHERE users >= 3",
        "INSERT INTO counters SELECT 'story', next FROM counters WHERE name = 'event'",
        *(sql.format(schema="main", **{n: n for n in _STAND_INS}) for sql in _STORY_TABLES),
        """CREATE TABLE alerts (
            seq INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, time INTEGER, event INTEGER,
            people INTEGER, words TEXT, unshown INTEGER, unsent INTEGER)""",
        """CREATE TABLE edit_events (
            edit INTEGER, event INTEGER, part INTEGER, was INTEGER, kind TEXT,
            PRIMARY KEY (edit, event)) WITHOUT ROWID""",
    ),
}
FORMAT = max(STEPS)


def event_column(db: sqlite3.Connection, name: str) -> str:
    """What to ask for in place of a column of `events` that this database may not have yet."""
    return _STAND_INS[name] if name in _STAND_INS and _is_first_format(db) else name


def stand_in_for_stories(db: sqlite3.Connection) -> None:
    """For a reader of format 1, each event is a story of its own, under the same number."""
    if _is_first_format(db):
        for sql in _STORY_TABLES:
            db.execute(sql.format(schema="temp", **_STAND_INS))


def _is_first_format(db: sqlite3.Connection) -> bool:
    return bool(db.execute("PRAGMA user_version").fetchone()[0] < 2)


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
