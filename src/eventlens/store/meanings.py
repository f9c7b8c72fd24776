"""The index by meaning: vectors of what listed events and stories say, and the types they tell.

Only a store that was indexed has the table. A row's `part` says what it stands for: the headline or
name of one of the "events" or "stories", or a sample of an event's "posts". It lasts as long as all
that text is shown.
"""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import polars as pl
from xxhash import xxh3_64_hexdigest

from eventlens.base.choices import LISTED_ITEMS, LISTED_USERS, UNKNOWN
from eventlens.base.event_columns import MARK, SEPARATOR
from eventlens.base.plain_names import PLAIN_NAMES
from eventlens.store import files
from eventlens.store.identity import KEY
from eventlens.store.large import is_large
from eventlens.store.snapshot import Snapshot

EVENTS, STORIES, POSTS = "events", "stories", "posts"
NUMBERS = "<f2"  # How a vector is stored.
# An event of so many posts is sampled, and again when it has grown or shrunk by this factor.
SAMPLED_FROM, RESAMPLED = 10, 1.5
_LISTED = f"(+items >= {LISTED_ITEMS} OR +users >= {LISTED_USERS})"
# A name's place and date say nothing of what happened.
_WHAT = f"substr(name, 1, instr(name || '{SEPARATOR}', '{SEPARATOR}') - 1)"
_TEXT = f"coalesce(headline, CASE WHEN {_WHAT} NOT IN {PLAIN_NAMES!r} THEN {_WHAT} END)"


class Entry(NamedTuple):
    part: str
    subject: int
    """The id of the event, or the number of the story."""
    source: str
    """The text, or the `digest` of the sample."""
    size: int
    is_typed: bool
    """A name is too little to tell a type by, and a story takes its events' type."""
    keys: Sequence[int] = ()
    """Those of the sample."""


def has_index(db: sqlite3.Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = 'meanings'").fetchone())


def create(db: sqlite3.Connection, usual: bytes) -> None:
    """`usual` is what the vectors of all texts have in common."""
    db.execute(
        "CREATE TABLE IF NOT EXISTS meanings (part TEXT NOT NULL, subject INTEGER NOT NULL, "
        "source TEXT, size INTEGER, keys TEXT, told TEXT, vector BLOB, UNIQUE (part, subject))"
    )
    db.execute("REPLACE INTO meanings (part, subject, vector) VALUES ('usual', 0, ?)", [usual])


def usual(db: sqlite3.Connection) -> bytes:
    return bytes(db.execute("SELECT vector FROM meanings WHERE part = 'usual'").fetchone()[0])


def described(db: sqlite3.Connection) -> int:
    """How many pictures were indexed when their events were last described."""
    return int(db.execute("SELECT total(size) FROM meanings WHERE part = 'seen'").fetchone()[0])


def note_described(db: sqlite3.Connection, pictures: int) -> None:
    db.execute("REPLACE INTO meanings (part, subject, size) VALUES ('seen', 0, ?)", [pictures])


def count(db: sqlite3.Connection, part: str) -> int:
    return int(db.execute("SELECT count(*) FROM meanings WHERE part = ?", [part]).fetchone()[0])


def digest(titles: Iterable[str | None]) -> str:
    return xxh3_64_hexdigest(json.dumps(list(titles)).encode())


def missing(db: sqlite3.Connection) -> list[Entry]:
    """What needs a vector, the most significant first. Samples have yet to be taken."""
    held = "SELECT 1 FROM meanings WHERE subject = id AND part ="
    selects = [
        f"SELECT '{part}', id, {_TEXT} AS said, items, {is_typed}, significance FROM {part} "
        f"WHERE {_LISTED} AND said NOT NULL AND NOT EXISTS ({held} '{part}')"
        for part, is_typed in ((EVENTS, "headline NOT NULL"), (STORIES, "0"))
    ]
    selects.append(
        f"SELECT '{POSTS}', id, '', items, 1, significance FROM events "
        f"WHERE items >= {SAMPLED_FROM} AND headline NOT NULL AND NOT EXISTS ({held} '{POSTS}' "
        f"AND items BETWEEN size / {RESAMPLED} AND size * {RESAMPLED})"
    )
    rows = db.execute(f"{' UNION ALL '.join(selects)} ORDER BY significance DESC, id")
    return [Entry(*row[:-1]) for row in rows]


def put(store: Snapshot, rows: Iterable[tuple[Entry, str | None, bytes]]) -> None:
    """Keep each entry's type and vector, unless a run has taken its text away meanwhile."""
    for entry, told, vector in rows:
        keys = json.dumps(entry.keys) if entry.keys else None
        store.db.execute(
            "REPLACE INTO meanings VALUES (?, ?, ?, ?, ?, ?, ?)", [*entry[:4], keys, told, vector]
        )
    drop_outdated(store, has_lost_posts=True)


def drop_outdated(store: Snapshot, *, has_lost_posts: bool) -> None:
    """Follows each run. Samples are checked only if it may have removed or rewritten a post."""
    db = store.db
    tests = {
        EVENTS: f"events WHERE {_TEXT} = source AND {_LISTED}",
        STORIES: f"stories WHERE {_TEXT} = source AND {_LISTED}",
        POSTS: f"events WHERE items >= {SAMPLED_FROM} "
        "AND NOT EXISTS (SELECT 1 FROM json_each(keys) WHERE value IN (SELECT key FROM hidden))",
    }
    for part, test in tests.items():
        db.execute(
            f"DELETE FROM meanings WHERE part = '{part}' "
            f"AND NOT EXISTS (SELECT 1 FROM {test} AND id = subject)"
        )
    if not has_lost_posts:
        return
    rows = db.execute(f"SELECT rowid, source, keys FROM meanings WHERE part = '{POSTS}'")
    samples = [(row, source, json.loads(keys or "[]")) for row, source, keys in rows]
    titles = _titles(store, [key for *_, keys in samples for key in keys])
    gone = [(row,) for row, source, keys in samples if digest(map(titles.get, keys)) != source]
    db.executemany("DELETE FROM meanings WHERE rowid = ?", gone)


def _titles(store: Snapshot, keys: list[int]) -> dict[int, str]:
    held, wanted = store.files(), pl.col(KEY).is_in(pl.Series(keys, dtype=pl.Int64).implode())
    scans = [files.scan(store.folder / held[n].items) for n in files.holding(held, "keys", keys)]
    tables = pl.collect_all(scan.select(KEY, "title").filter(wanted) for scan in scans)
    return {key: title for table in tables for key, title in table.rows()}


def give_types(db: sqlite3.Connection) -> int:
    """Fill in the types that detection left unknown, and say of how many events.

    Under a user's label the detected type is kept apart, so the labels have to follow this.
    """
    # An event's posts tell more than its headline.
    told = (
        "(SELECT told FROM meanings JOIN events AS own ON own.id = subject "
        f"WHERE subject = {{table}}.id AND part IN {EVENTS, POSTS} AND told NOT NULL "
        f"AND (part = '{POSTS}' OR source = own.headline) ORDER BY part = '{POSTS}' DESC LIMIT 1)"
    )
    # As in detection, a story has the type of most of its items.
    main = (
        "(SELECT coalesce(detected.type, events.type) AS own FROM events LEFT JOIN detected "
        "USING (id) WHERE story = stories.id GROUP BY own "
        "ORDER BY sum(items) DESC, own DESC LIMIT 1)"
    )
    events = "SELECT subject FROM meanings WHERE told NOT NULL"
    stories = f"SELECT story FROM events WHERE id IN ({events})"

    def fill(table: str, column: str, test: str = "1") -> int:
        ids, type = (stories, main) if table == STORIES else (events, told.format(table=table))
        return db.execute(
            f"UPDATE {table} SET {column} = {type} "
            f"WHERE id IN ({ids}) AND {column} = '{UNKNOWN}' AND {test} AND {type} != '{UNKNOWN}'"
        ).rowcount

    unlabelled = f"NOT instr(terms, '{MARK}')"
    typed = fill(EVENTS, "type", unlabelled) + fill("detected", "type")
    fill(STORIES, "type", unlabelled)
    fill(STORIES, "detected_type")
    if is_large(db):
        fill("digest", "type", "id NOT IN (SELECT id FROM detected)")
    return typed
