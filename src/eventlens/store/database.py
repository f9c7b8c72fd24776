"""The store's SQLite database: its format, and how it is opened."""

import math
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from eventlens.base.errors import InputError
from eventlens.store import privacy
from eventlens.store.migrate import FORMAT, migrate

if TYPE_CHECKING:
    from eventlens.read.pictures.pictures import Pictures

DATABASE = "eventlens.db"
PICTURES = "pictures.db"
LOCK = "eventlens.lock"
TOKEN = "token"
# How long to wait for other connections, as a removal does to clear the log.
BUSY_SECONDS = 60
APPLICATION_ID = int.from_bytes(b"EvLn")

# Format 1, which `migrate` adds to. Times are microseconds since 1970 on the local wall clock.
TABLES = (
    "CREATE TABLE counters (name TEXT PRIMARY KEY, next INTEGER NOT NULL)",
    "INSERT INTO counters VALUES ('event', 1), ('item', 1), ('fitted', 0), ('store', random())",
    """CREATE TABLE runs (
        id INTEGER PRIMARY KEY, finished TEXT NOT NULL, version TEXT NOT NULL,
        demo INTEGER NOT NULL, inputs TEXT NOT NULL, settings TEXT NOT NULL,
        calibration TEXT NOT NULL, counts TEXT NOT NULL, report TEXT)""",
    """CREATE TABLE files (
        items TEXT PRIMARY KEY, members TEXT NOT NULL, rows INTEGER NOT NULL,
        first INTEGER, last INTEGER, keys TEXT, events TEXT, times TEXT)""",
    """CREATE TABLE events (
        id INTEGER PRIMARY KEY, name TEXT, start INTEGER, end INTEGER, items INTEGER,
        users INTEGER, lat REAL, lon REAL, place TEXT, tags TEXT, reach TEXT, audience TEXT,
        type TEXT, significance REAL, terms TEXT)""",
    """CREATE TABLE cameras (
        camera TEXT, user TEXT, device TEXT, items INTEGER, seconds INTEGER, evidence TEXT,
        manual INTEGER)""",
    "CREATE TABLE redirects (id INTEGER PRIMARY KEY, event INTEGER NOT NULL)",
    """CREATE TABLE changes (
        seq INTEGER PRIMARY KEY, run INTEGER NOT NULL, event INTEGER NOT NULL, kind TEXT NOT NULL,
        "into" INTEGER, items INTEGER NOT NULL)""",
    """CREATE TABLE edits (
        id INTEGER PRIMARY KEY AUTOINCREMENT, made TEXT NOT NULL, kind TEXT NOT NULL,
        event INTEGER, other INTEGER, name TEXT, cut INTEGER, items INTEGER, redirects TEXT,
        undone INTEGER DEFAULT 0)""",
    "CREATE TABLE hidden (key INTEGER PRIMARY KEY, home INTEGER NOT NULL)",
    """CREATE TABLE edit_items (
        edit INTEGER, key INTEGER, part INTEGER, was INTEGER,
        PRIMARY KEY (edit, key)) WITHOUT ROWID""",
    "CREATE TABLE watching (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE active (event INTEGER PRIMARY KEY, heard INTEGER)",
    """CREATE TABLE feed (
        seq INTEGER PRIMARY KEY, kind TEXT NOT NULL, event INTEGER NOT NULL, name TEXT,
        items INTEGER, "into" INTEGER)""",
    'CREATE TABLE reposts (id TEXT, "by" TEXT, PRIMARY KEY (id, "by")) WITHOUT ROWID',
    "CREATE TABLE tombstones (hash INTEGER PRIMARY KEY, until INTEGER NOT NULL)",
    # Terms are already split and folded, and `ascii` leaves every other script alone.
    "CREATE VIRTUAL TABLE search USING fts5(terms, content='', tokenize='ascii')",
    # A larger buffer writes the index in one piece, which is quicker to build and to read.
    "INSERT INTO search (search, rank) VALUES ('hashsize', 1 << 26)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    "PRAGMA user_version = 1",
)


def check_folder(folder: Path) -> None:
    """Raise unless `folder` is a store or can become one without touching anyone's files."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file, and a store is a folder")
    names = {path.name for path in folder.iterdir() if not path.name.startswith(".")}
    if DATABASE in names:
        with connect(folder):
            privacy.tighten(folder)
    elif not all(name.startswith((LOCK, TOKEN)) for name in names):
        raise InputError(
            f"{folder} is not an eventlens store: it holds other files and no {DATABASE}. "
            "Name a store, or a new or empty folder."
        )


@contextmanager
def connect(folder: Path, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    """Open the database with explicit transactions. `create` also migrates, in a writer's turn."""
    path = folder / DATABASE
    if create:
        privacy.make_file(path)
    try:
        with closing(_open(_uri(path, create), create)) as db:
            if not has_tables(db, folder) and create:
                _create(db)
            if create:
                db.execute("PRAGMA secure_delete = ON")
                migrate(db)
            _add_missing_maths(db)
            yield db
    except sqlite3.OperationalError as error:
        raise OSError(f"cannot use {path}: {error}") from error
    except sqlite3.ProgrammingError:
        raise  # The caller's mistake, such as a change of thread, and no damage.
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path} is damaged or is no eventlens database: {error}") from error


def _uri(path: Path, create: bool) -> str:
    options = "mode=rwc" if create else "mode=rw"
    if not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists():
        options = "immutable=1"  # Otherwise even a reader has to create the WAL's index.
    # Not `as_uri`: it makes a host of a Windows share's server, which SQLite refuses.
    return f"file:{quote(bytes(path.resolve()), safe='')}?{options}"


def _open(uri: str, writes: bool) -> sqlite3.Connection:
    opening = partial(sqlite3.connect, uri, uri=True, timeout=BUSY_SECONDS, isolation_level=None)
    db = opening()
    try:
        db.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        db.close()
        if writes or error.sqlite_errorcode != sqlite3.SQLITE_IOERR_SHMSIZE:
            raise
        # A full disk has no room for the WAL's index. A lone reader can keep that in memory.
        db = opening()
        db.execute("PRAGMA locking_mode = EXCLUSIVE")
    return db


def _add_missing_maths(db: sqlite3.Connection) -> None:
    """They are an option of SQLite's build, and before 3.35 there are none."""
    if not db.execute("SELECT sqlite_compileoption_used('ENABLE_MATH_FUNCTIONS')").fetchone()[0]:
        for function in (math.cos, math.pow, math.radians, math.sin):
            db.create_function(function.__name__, -1, partial(_or_null, function))


def _or_null(function: Callable[..., float], *values: float | None) -> float | None:
    return None if None in values else function(*values)


def open_pictures(folder: Path) -> "closing[Pictures]":
    from eventlens.read.pictures.pictures import Pictures

    privacy.make_file(folder / PICTURES)
    try:
        return closing(Pictures(_uri(folder / PICTURES, create=True)))
    except sqlite3.DatabaseError as error:
        raise InputError(f"cannot use {folder / PICTURES}: {error}") from error


def has_tables(db: sqlite3.Connection, folder: Path) -> bool:
    """Tell a finished database from a blank one, and refuse any that we cannot read."""
    application, version, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and application != APPLICATION_ID:
        raise InputError(f"{folder} is not an eventlens store: {DATABASE} is another program's")
    if version > FORMAT:
        raise InputError(
            f"{folder} has store format {version}, which is newer than this eventlens reads "
            f"({FORMAT}). Upgrade eventlens."
        )
    return tables > 0


def _create(db: sqlite3.Connection) -> None:
    db.execute("PRAGMA page_size = 16384")
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("BEGIN IMMEDIATE")
    for statement in TABLES:
        db.execute(statement)
    db.execute("COMMIT")
