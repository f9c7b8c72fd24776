"""Writers take turns at a store."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from eventlens.base.errors import InputError
from eventlens.base.progress import Progress
from eventlens.store import privacy
from eventlens.store.database import DATABASE, LOCK, PICTURES

QUEUE = f"{LOCK}.next"


@contextmanager
def writers_turn(folder: Path, progress: Progress) -> Iterator[None]:
    """Wait until no other run is writing. Bad input to a store's first run leaves nothing.

    The lock is SQLite's own on an empty database, so it works on every system and ends with its
    process. Whoever waits for it holds a second one, so that no run takes two turns in a row.
    """
    waiting = False

    def take(name: str) -> sqlite3.Connection:
        nonlocal waiting
        privacy.make_file(folder / name)
        lock = sqlite3.connect(folder / name, timeout=0.05, isolation_level=None)
        locks.callback(lock.close)
        while not _take(lock):
            if not waiting:
                progress("waiting for another run on this store")
            waiting = True
        return lock

    while True:
        made = [path for path in (folder, *folder.parents) if not path.exists()]
        privacy.make_folder(folder)
        if not os.access(folder, os.W_OK):
            raise InputError(f"{folder} is read-only")
        privacy.tighten(folder)
        is_new = False
        try:
            with ExitStack() as locks:
                with closing(take(QUEUE)):
                    take(LOCK)
                # The run that we waited for may have taken the folder with it.
                if (folder / LOCK).exists():
                    is_new = not (folder / DATABASE).exists()
                    with _undoing(folder if is_new else None):
                        yield
                    return
        except InputError:
            with suppress(OSError):
                if is_new:
                    (folder / LOCK).unlink()
                    (folder / QUEUE).unlink()
                for path in made:
                    path.rmdir()
            raise
        except sqlite3.OperationalError as error:
            if folder.exists():
                raise OSError(f"cannot lock {folder}: {error}") from error


@contextmanager
def _undoing(new_store: Path | None) -> Iterator[None]:
    try:
        yield
    except InputError:
        if new_store:
            for path in [*new_store.glob(f"{PICTURES}*"), *new_store.glob(f"{DATABASE}*")]:
                path.unlink()
            for name in ("reports", "models"):
                with suppress(OSError):
                    (new_store / name).rmdir()
        raise


def _take(lock: sqlite3.Connection) -> bool:
    try:
        lock.execute("PRAGMA journal_mode = MEMORY")  # So that it needs no room on the disk.
        lock.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True
