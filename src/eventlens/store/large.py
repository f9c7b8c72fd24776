"""What keeps a store of very many events quick to read. Smaller stores go without.

`digest` stands for all events: the leading ones with a `weight` of 1, and an even sample of the
others with a larger one. `leading` indexes the leading ones' terms. Triggers keep both current.
"""

import sqlite3

from eventlens.base.units import DAY_MICROSECONDS

LARGE = 1_000_000  # Events.
LEADING, SAMPLED = 100_000, 100_000
# Shorter events are found by their start alone.
LONG = 7 * DAY_MICROSECONDS
IS_LONG = f"end - start > {LONG}"
INDEXES = {
    # With all that a filter asks of, so that no listing reads the wide table through.
    "by_significance": "(significance DESC, id, items, users, start, end, lat, lon, reach, "
    "audience, type, earliest)",
    "by_start": "(start, end)",
    "by_earliest": "(earliest, start, end) WHERE earliest < start",
    "by_end": f"(end, start) WHERE {IS_LONG}",
    "by_place": "(lat, lon, start, end) WHERE lat NOT NULL",
    "by_items": "(items DESC)",
    "by_users": "(users DESC, items DESC)",
}


def is_large(db: sqlite3.Connection) -> bool:
    return db.execute("SELECT 1 FROM sqlite_master WHERE name = 'digest'").fetchone() is not None


def sample_step(db: sqlite3.Connection) -> int:
    """The digest holds each event whose id is a multiple of this."""
    return int(
        db.execute("SELECT coalesce((SELECT weight FROM digest WHERE weight > 1), 1)").fetchone()[0]
    )


def drop_indexes(db: sqlite3.Connection) -> None:
    """Before all events are replaced: building anew is quicker than keeping up."""
    if is_large(db):
        others = [
            "TRIGGER came",
            "TRIGGER went",
            "TRIGGER IF EXISTS moved",
            "TABLE digest",
            "TABLE leading",
        ]
        for name in [*(f"INDEX IF EXISTS {name}" for name in INDEXES), *others]:
            db.execute(f"DROP {name}")


def index_events(db: sqlite3.Connection, count: int) -> None:
    """Follows each change of the events, of which there are now `count`."""
    if count >= LARGE and not is_large(db):
        build_indexes(db, count)


def build_indexes(db: sqlite3.Connection, count: int) -> None:
    db.execute("PRAGMA threads = 4")
    for name, definition in INDEXES.items():
        db.execute(f"CREATE INDEX {name} ON events {definition}")
    _digest(db, step=count // SAMPLED | 1)


def _digest(db: sqlite3.Connection, step: int) -> None:
    from eventlens.base.event_columns import (
        DESCRIPTION,  # It loads polars, which `--help` must not.
    )

    query = "SELECT significance FROM events ORDER BY significance DESC LIMIT 1 OFFSET ?"
    (least,) = db.execute(query, [LEADING]).fetchone() or (-1.0,)
    leads = f"significance > {least!r}"
    columns = ", ".join([*DESCRIPTION, "story"])
    rows = f"SELECT id, {columns}, iif({leads}, 1, {step}) FROM events"
    digest = f"INSERT INTO digest {rows} WHERE (+{leads} OR id % {step} = 0)"
    terms = f"INSERT INTO leading (rowid, terms) SELECT id, terms FROM events WHERE +{leads}"
    for statement in (
        f"CREATE TABLE digest (id INTEGER PRIMARY KEY, {columns}, weight)",
        "CREATE VIRTUAL TABLE leading USING fts5(terms, content='', tokenize='ascii')",
        digest,
        f"{terms} AND id IN (SELECT id FROM digest)",
        f"""CREATE TRIGGER came AFTER INSERT ON events BEGIN
            {digest} AND id = new.id; {terms} AND id = new.id; END""",
        """CREATE TRIGGER moved AFTER UPDATE OF story ON events BEGIN
            UPDATE digest SET story = new.story WHERE id = new.id; END""",
        f"""CREATE TRIGGER went AFTER DELETE ON events BEGIN
            DELETE FROM digest WHERE id = old.id;
            INSERT INTO leading (leading, rowid, terms)
            SELECT 'delete', old.id, old.terms WHERE old.{leads}; END""",
    ):
        db.execute(statement)
