"""What is kept of each picture, by content id: thumbnail, hash and descriptors."""

import json
import re
import sqlite3
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import call
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

if TYPE_CHECKING:
    from eventlens.base.threads import Result, Workers
    from eventlens.read.pictures.decode import Picture

BASIC, GIVEN = "basic", "given"
"""The names of the one decode's descriptors and of those that the user brings."""
SEEN = "glance"
"""The name of the vectors of the index."""

_SETUP = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS pictures (
    id TEXT PRIMARY KEY, width INTEGER, height INTEGER, sharpness REAL, hash BLOB
);
CREATE TABLE IF NOT EXISTS thumbnails (id TEXT PRIMARY KEY, jpeg BLOB);
CREATE TABLE IF NOT EXISTS vectors (id TEXT, name TEXT, vector BLOB, PRIMARY KEY (id, name));
CREATE TABLE IF NOT EXISTS files (key TEXT PRIMARY KEY, stamp TEXT, note TEXT);
"""
_NOTED_ID = re.compile(r'"id": "(\w+)"')
_AMONG = "IN (SELECT value FROM json_each(?))"
_OF_PICTURES = (
    *(f"{table} WHERE id {_AMONG}" for table in ("pictures", "thumbnails", "vectors")),
    f"files WHERE json_valid(note) AND EXISTS (SELECT 1 FROM json_tree(note) WHERE atom {_AMONG})",
)


class PictureReader(Protocol):
    """What pages, summaries and downloads ask of `Pictures`, or of a published copy."""

    def thumbnail(self, id: str) -> bytes | None: ...
    def sizes(self, ids: Iterable[str]) -> dict[str, tuple[int, int]]: ...
    def sharpness(self, ids: Iterable[str]) -> dict[str, float]: ...
    def vectors(self, name: str, ids: Iterable[str]) -> dict[str, np.ndarray]: ...
    def with_vectors(self, name: str, ids: Iterable[str]) -> set[str]: ...
    def widths(self, name: str, ids: Iterable[str]) -> dict[str, int]: ...
    def recall(self, keys: Sequence[str]) -> dict[str, tuple[str, str]]: ...
    def locations(self, ids: Iterable[str]) -> dict[str, list[str]]: ...


class Pictures:
    """An SQLite file or its URI, or memory if `path` is None. Several threads may share one."""

    def __init__(self, path: Path | str | None) -> None:
        self.workers: Workers | None = None  # Who decodes and embeds, if not this process.
        self.bars: Callable[[str], bool] = lambda id: False  # Of such pictures nothing is kept.
        self._lock = threading.Lock()
        self._database = sqlite3.connect(
            path or ":memory:", timeout=60, check_same_thread=False, uri=True
        )
        self._database.executescript(_SETUP)

    def close(self) -> None:
        self._database.close()

    def compute(self, job: "Callable[..., Result]", *arguments: Any) -> "Result":
        """Run a job that needs no file, on the workers if there are any."""
        if not self.workers:
            return job(*arguments)
        [result] = self.workers.map(call, [partial(job, *arguments)])
        return result

    def has(self, id: str) -> bool:
        return bool(self._ask("SELECT 1 FROM pictures WHERE id = ?", id))

    def put(self, id: str, picture: "Picture") -> None:
        if self.bars(id):
            return
        facts = picture.width, picture.height, picture.sharpness, picture.hash
        self._write(
            pictures=[(id, *facts)],
            thumbnails=[(id, picture.thumbnail)],
            vectors=[(id, BASIC, _packed(picture.descriptor))],
        )

    def thumbnail(self, id: str) -> bytes | None:
        rows = self._ask("SELECT jpeg FROM thumbnails WHERE id = ?", id)
        return rows[0][0] if rows else None

    def sizes(self, ids: Iterable[str]) -> dict[str, tuple[int, int]]:
        rows = self._ask(f"SELECT id, width, height FROM pictures WHERE id {_AMONG}", _listed(ids))
        return {id: (width, height) for id, width, height in rows}

    def hashes(self, ids: Iterable[str]) -> dict[str, bytes]:
        return dict(self._ask(f"SELECT id, hash FROM pictures WHERE id {_AMONG}", _listed(ids)))

    def sharpness(self, ids: Iterable[str]) -> dict[str, float]:
        query = f"SELECT id, sharpness FROM pictures WHERE id {_AMONG}"
        return dict(self._ask(query, _listed(ids)))

    def put_vectors(
        self, name: str, ids: Sequence[str], vectors: np.ndarray, *, if_decoded: bool = False
    ) -> None:
        """`if_decoded` leaves out pictures that are not held, as another process erased them."""
        rows = [(id, name, _packed(vector)) for id, vector in zip(ids, vectors, strict=True)]
        test = "WHERE ?1 IN (SELECT id FROM pictures)" if if_decoded else ""
        with self._lock, self._database as database:
            database.executemany(f"REPLACE INTO vectors SELECT ?1, ?2, ?3 {test}", rows)

    def last_vector(self) -> int:
        """A number that changes when vectors are added."""
        return self._ask("SELECT max(rowid) FROM vectors")[0][0] or 0

    def vectors(self, name: str, ids: Iterable[str]) -> dict[str, np.ndarray]:
        """The float32 vectors of those ids that have one under this name."""
        query = f"SELECT id, vector FROM vectors WHERE id {_AMONG} AND name = ?"
        rows = self._ask(query, _listed(ids), name)
        return {id: np.frombuffer(vector, np.float32) for id, vector in rows}

    def with_vectors(self, name: str, ids: Iterable[str]) -> set[str]:
        query = f"SELECT id FROM vectors WHERE id {_AMONG} AND name = ?"
        return {id for (id,) in self._ask(query, _listed(ids), name)}

    def widths(self, name: str, ids: Iterable[str]) -> dict[str, int]:
        """How many values each vector under this name has."""
        query = f"SELECT id, length(vector) / 4 FROM vectors WHERE id {_AMONG} AND name = ?"
        return dict(self._ask(query, _listed(ids), name))

    def remember(self, key: str, stamp: str, note: str) -> None:
        """Keep what was read from a file, with a stamp that changes when the file does."""
        if not any(map(self.bars, _NOTED_ID.findall(note))):
            self._write(files=[(_escaped(key), stamp, note)])

    def recall(self, keys: Sequence[str]) -> dict[str, tuple[str, str]]:
        """The stamp and note of those keys that are remembered."""
        plain = {_escaped(key): key for key in keys}
        rows = self._ask(f"SELECT key, stamp, note FROM files WHERE key {_AMONG}", _listed(plain))
        return {plain[key]: (stamp, note) for key, stamp, note in rows}

    def locations(self, ids: Iterable[str]) -> dict[str, list[str]]:
        """Where files with these pictures were read."""
        query = f"""SELECT json_extract(note, '$.id') AS id, key FROM files
            WHERE json_valid(note) AND id {_AMONG} AND key != id ORDER BY rowid DESC"""
        found: dict[str, list[str]] = {}
        for id, location in self._ask(query, _listed(ids)):
            found.setdefault(id, []).append(location)
        return found

    def ids(self) -> list[str]:
        return [id for (id,) in self._ask("SELECT id FROM pictures UNION SELECT id FROM vectors")]

    def files(self) -> dict[str, str | None]:
        """Each remembered key, with the id of its picture if it has one."""
        query = "SELECT key, json_extract(note, '$.id') FROM files WHERE json_valid(note)"
        return dict(self._ask(query))

    def holds_any(self, ids: Iterable[str]) -> bool:
        listed = _listed(ids)
        return any(self._ask(f"SELECT 1 FROM {rows} LIMIT 1", listed) for rows in _OF_PICTURES)

    def forget(self, ids: Iterable[str], keys: Iterable[str] = ()) -> None:
        """Delete these pictures, the notes that name them, and the notes under these keys."""
        listed = _listed(ids)
        with self._lock, self._database as database:
            for rows in _OF_PICTURES:
                database.execute(f"DELETE FROM {rows}", [listed])
            database.execute(f"DELETE FROM files WHERE key {_AMONG}", [_listed(keys)])

    def compact(self) -> None:
        """Write the file anew, without the copies that rows leave as they move between pages."""
        self._ask("VACUUM")

    def empty_log(self) -> bool:
        """False if a reader still needs it."""
        return not self._ask("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]

    def _ask(self, query: str, *values: str) -> list[Any]:
        with self._lock:
            return self._database.execute(query, values).fetchall()

    def _write(self, **tables: Sequence[tuple[Any, ...]]) -> None:
        with self._lock, self._database as database:
            for table, rows in tables.items():
                if rows:
                    marks = ", ".join("?" * len(rows[0]))
                    database.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({marks})", rows)


def _packed(vector: np.ndarray) -> bytes:
    return np.asarray(vector, np.float32).tobytes()


def _listed(ids: Iterable[str]) -> str:
    return json.dumps(list(ids))


def _escaped(key: str) -> str:
    """A file's name need not be valid Unicode, but SQLite's text must."""
    return key.encode(errors="backslashreplace").decode()
