"""A folder that pictures, archives and tables are copied into."""

import sqlite3
import time
from dataclasses import replace
from pathlib import Path

import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.progress import silent
from eventlens.base.settings import Settings
from eventlens.base.suffixes import MEDIA
from eventlens.read import Reading, read
from eventlens.read.filters import item_filter
from eventlens.read.media.files import ARCHIVES, MediaFile
from eventlens.read.media.gather import gather
from eventlens.read.media.library import read_library
from eventlens.read.media.services import is_part_of_export
from eventlens.read.media.takeout_names import is_sidecar_name
from eventlens.read.media.walk import walk
from eventlens.run.watch.batches import Batch, Warn, unreadable
from eventlens.run.watch.feed import recall
from eventlens.store.database import open_pictures
from eventlens.store.snapshot import Snapshot
from eventlens.store.turns import writers_turn

SETTLE_SECONDS = 1.0
BATCH_FILES = 1000
TABLES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".csv.gz", ".jsonl.gz")


class Folder:
    def __init__(
        self, path: Path, store: Path, options: Settings, db: sqlite3.Connection, warn: Warn
    ) -> None:
        self._path, self._store, self._options, self._warn = path, store, options, warn
        self._db = db
        self._stored = {
            file.location: recall(db, _key(file)) for file in walk(path, TABLES, trash=True)[0]
        }
        # Since when each file that is not stored has looked as it does now.
        self._waiting: dict[MediaFile, float] = {}
        self._failures: dict[str, str] = {}

    def take(self, stopping: bool) -> Batch | None:
        files = [] if stopping else self._list()
        now = time.monotonic()
        self._waiting = {
            file: self._waiting.get(file, now)
            for file in files
            if self._stored.get(file.location) != file.stamp
        }
        ready = [file for file, since in self._waiting.items() if now - since >= SETTLE_SECONDS]
        if not ready:
            return None
        albums = {Path(file.name).parent for file in files if file.suffix in MEDIA}
        alone = [file for file in ready if _stands_alone(file, albums)]
        chosen = alone[:1] or ready[:BATCH_FILES]
        self._stored |= {file.location: file.stamp for file in chosen}
        known = {f.location for f in files if self._stored.get(f.location) == f.stamp}
        with writers_turn(self._store, silent):
            reading = self._read_alone(chosen[0]) if alone else self._read_pictures(chosen, known)
        return Batch(reading, {_key(file): file.stamp for file in chosen})

    def is_over(self, once: bool) -> bool:
        return once and not self._waiting

    def _list(self) -> list[MediaFile]:
        files, failures = walk(self._path, TABLES, trash=True)
        for path in sorted(failures.keys() - self._failures.keys()):
            self._warn(f"{path}: {failures[path]}")
        self._failures = failures
        return files

    def _read_alone(self, file: MediaFile) -> Reading:
        with open_pictures(self._store) as pictures:
            try:
                return read([file.path], self._options, silent, pictures)
            except InputError as error:
                return _failed(file.location, error)

    def _read_pictures(self, new: list[MediaFile], known: set[str]) -> Reading:
        """Earlier files are read too, from the cache: they may be a new one's twin or sidecar."""
        wanted = item_filter(self._options)
        with open_pictures(self._store) as pictures:
            try:
                found = gather([self._path])
                found.files = [file for file in found.files if file.location in known]
                reading = read_library(found, [self._path], self._options, wanted, pictures, silent)
            except InputError as error:
                return _failed(new[0].location, error)
        paths = [file.location for file in new]
        # An earlier file that is not stored was left out on purpose.
        stored = self._stored_among(reading.items["id"])
        is_due = pl.col("path").is_in(paths) | pl.col("id").is_in(stored.implode())
        problems = reading.problems.filter(pl.col("file").is_in(paths))
        return replace(reading, items=reading.items.filter(is_due), problems=problems)

    def _stored_among(self, ids: pl.Series) -> pl.Series:
        store = Snapshot(self._store, self._db)
        return store.items(["id"], pl.col("id").is_in(ids.implode()))["id"]


def _key(file: MediaFile) -> str:
    return f"file {file.location}"


def _failed(location: str, error: InputError) -> Reading:
    return unreadable(location, None, str(error).removeprefix(f"{location}: "))


def _stands_alone(file: MediaFile, albums: set[Path]) -> bool:
    """Whether this is a table or an archive, as opposed to a picture or its sidecar."""
    if is_part_of_export(file):
        return False
    if file.suffix == ".json":
        return Path(file.name).parent not in albums and not is_sidecar_name(file.name)
    return file.name.lower().endswith((*TABLES, *ARCHIVES))
