"""Clear what removed items leave behind.

A run notes what is owed in its own transaction. Each note goes only once its work is done, so any
later writer can finish after an interruption.
"""

import shutil
import sqlite3
from collections.abc import Iterable
from pathlib import PurePath
from typing import TYPE_CHECKING

from eventlens.base.items import SCHEMA, stack
from eventlens.base.suffixes import RAWS
from eventlens.read.media.pairs import shot_of
from eventlens.store import files, large
from eventlens.store.database import PICTURES
from eventlens.store.snapshot import Snapshot

if TYPE_CHECKING:
    from eventlens.read.pictures.pictures import Pictures


def owe_words(db: sqlite3.Connection) -> None:
    """Of items that left: in the feed, the indexes, unused pages and the log."""
    _owe(db, "words", [""])


def drop_reports(db: sqlite3.Connection) -> None:
    """They quote rows by file and line, and cannot tell whose they are."""
    db.execute("UPDATE runs SET report = NULL WHERE report NOT NULL")


def owe_pictures(db: sqlite3.Connection, ids: Iterable[str], paths: Iterable[str] = ()) -> None:
    """These pictures, and the sidecars and RAW twins of these files, unless an item needs them."""
    _owe(db, "picture", ids)
    _owe(db, "path", paths)


def is_owed(db: sqlite3.Connection) -> bool:
    return db.execute("SELECT 1 FROM owed LIMIT 1").fetchone() is not None


def finish(store: Snapshot) -> None:
    """Do what is owed. This needs the writer's turn, and no open transaction."""
    db = store.db
    if _owed(db, "picture") or _owed(db, "path") or _owed(db, "strays"):
        if (store.folder / PICTURES).exists():
            with store.pictures() as pictures:
                _forget_pictures(store, pictures)
        db.execute("DELETE FROM owed WHERE kind IN ('picture', 'path', 'strays')")
    if _owed(db, "words"):
        _forget_words(store)
    if _owed(db, "picture log"):
        with store.pictures() as pictures:
            if pictures.empty_log():
                db.execute("DELETE FROM owed WHERE kind = 'picture log'")
    # A reader of an earlier run keeps the log in use. Then the next writer tries again.
    if _owed(db, "log") and not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        db.execute("DELETE FROM owed WHERE kind = 'log'")


def _forget_pictures(store: Snapshot, pictures: "Pictures") -> None:
    db = store.db
    scans = (store.scan(file, ["picture", "path"]) for file in store.files())
    having = [scan.drop_nulls("picture") for scan in scans if "picture" in scan.collect_schema()]
    items = stack([SCHEMA.to_frame(), *(scan.collect() for scan in having)])
    used = set(items["picture"])
    ids = set(pictures.ids() if _owed(db, "strays") else _owed(db, "picture")) - used
    paths = [*_owed(db, "path"), *(p for some in pictures.locations(ids).values() for p in some)]
    shots = set(map(shot_of, paths)) - set(map(shot_of, items["path"].drop_nulls()))
    beside = {
        path: id
        for path, id in (pictures.files() if shots else {}).items()
        if PurePath(path).suffix.lower() in (*RAWS, ".xmp") and id not in used
        if {shot_of(path), shot_of(path.rpartition(".")[0])} & shots
    }
    ids |= set(filter(None, beside.values()))
    if beside or pictures.holds_any(ids):
        _owe(db, "picture log", [""])
        pictures.forget(ids, beside)
    # A picture that an edit replaced is no secret, and not worth writing all others again for.
    if _owed(db, "picture log") and (_owed(db, "words") or _owed(db, "path")):
        pictures.compact()


def _forget_words(store: Snapshot) -> None:
    db = store.db
    # An interrupted run's work is of an earlier state.
    shutil.rmtree(store.folder / files.WORK, ignore_errors=True)
    with db:
        db.execute("BEGIN IMMEDIATE")
        present = '(SELECT name FROM events WHERE id = coalesce(feed."into", feed.event))'
        db.execute(f"UPDATE feed SET name = {present} WHERE name IS NOT {present}")
        for index in ("search", "story_search", *(["leading"] if large.is_large(db) else [])):
            db.execute(f"INSERT INTO {index} ({index}) VALUES ('optimize')")
        _owe(db, "log", [""])
    db.execute("VACUUM")  # Rows that once moved between pages have left copies of themselves.
    db.execute("DELETE FROM owed WHERE kind = 'words'")


def _owe(db: sqlite3.Connection, kind: str, names: Iterable[str]) -> None:
    db.executemany("INSERT OR IGNORE INTO owed VALUES (?, ?)", ((kind, name) for name in names))


def _owed(db: sqlite3.Connection, kind: str) -> list[str]:
    return [name for (name,) in db.execute("SELECT name FROM owed WHERE kind = ?", [kind])]
