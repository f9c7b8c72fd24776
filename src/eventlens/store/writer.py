"""Write a run's files in the background, then publish them in one transaction."""

import errno
import json
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import polars as pl

from eventlens.base.csv_writer import write_csv
from eventlens.base.items import without_unused_media
from eventlens.base.progress import Progress
from eventlens.store import erasing, events, files, large
from eventlens.store.database import connect
from eventlens.store.edits import labels
from eventlens.store.event_ids import EventIds
from eventlens.store.files import File
from eventlens.store.identity import KEY, Merge
from eventlens.store.rows import Rows
from eventlens.store.runs import Run
from eventlens.store.shown import AMENDMENTS
from eventlens.store.snapshot import Snapshot, damaged
from eventlens.store.turns import writers_turn

# How many runs of streams a store keeps.
STREAMED_RUNS = 1000


@dataclass(frozen=True)
class Found:
    # Event (its id), burst, time and amendments: row-aligned with the items, or a window's by key.
    members: pl.DataFrame
    events: pl.DataFrame
    ids: EventIds
    cameras: pl.DataFrame
    calibration: dict[str, Any]
    replaced: list[int] | None = None  # The stored events that these stand for, unless all.
    is_written: bool = False  # Then `members` and `events` are empty.


class Writer:
    """One run in the making. Nothing that it does shows until `publish`."""

    def __init__(self, store: Snapshot, background: ThreadPoolExecutor) -> None:
        self._store = store
        self.db, self.folder, self.files = store.db, store.folder, store.files
        self._afterwards: list[Callable[[], None]] = []
        self._background = background
        self._jobs: list[Future[None]] = []
        self._parts: list[files.Part] = []
        self._item_files: list[Callable[[], None]] = []  # Those still to write.
        self._files: list[File] = []
        self._bounded = pl.DataFrame()
        self.runs = store.runs
        self.previous = next(iter(store.runs(last=1)), None)
        self.run = self.previous.id + 1 if self.previous else 1
        counters = dict(store.db.execute("SELECT name, next FROM counters"))
        self.next_key: int = counters["item"]
        self.next_event: int = counters["event"]
        self.fitted_on: int = counters["fitted"]

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.folder, self._store.files())

    def events(self, ids: list[int]) -> pl.DataFrame:
        return events.with_terms(self._store, ids)

    def write_patch(self, old: pl.DataFrame, fresh: pl.DataFrame, members: pl.DataFrame) -> None:
        """Start writing the files that a window's detection changes, as `Rows.rewrite` does."""
        rewrite = partial(self.rows.rewrite, self.run, old, fresh, members)
        self._jobs.append(self._background.submit(lambda: self._files.extend(rewrite())))
        self.next_key = max([self.next_key, *(fresh[KEY].tail(1) + 1)])

    def stored_items(self) -> tuple[pl.DataFrame | None, pl.Series]:
        """The stored items, if there are any, and the event of each."""
        try:
            items = self._store.items()
        except (FileNotFoundError, pl.exceptions.ComputeError) as error:
            raise damaged(self.folder, error) from error
        as_read = items.drop("event", *AMENDMENTS, strict=False)
        return as_read if items.height else None, items["event"]

    def write_items(self, merge: Merge) -> None:
        """Start writing the item files that `merge` of the stored items calls for."""
        stored, start, self._bounded = [], 0, files.bounded(merge.items)
        for file in self._store.files():
            rows = pl.int_range(start, start := start + file.rows, dtype=pl.UInt32, eager=True)
            stored.append(files.Part(file.items, rows, file.first, file.last))
        if merge.removed.is_empty():
            self._parts = files.keep_parts(stored, merge.changed, growing=merge.added > 0)
        if merge.added:
            self.next_key = merge.items[KEY][-1] + 1

        def write() -> None:
            items = without_unused_media(merge.items)
            new = files.new_parts(items, self._parts, self.run)
            self._parts += new
            self._item_files = [
                partial(files.write, self.folder / part.name, items, part.rows) for part in new
            ]
            # Half fill the gaps that detection leaves on a core, and half those of saving events.
            for _ in range(len(new) // 2):
                self._item_files.pop()()

        self._jobs.append(self._background.submit(write))

    def write_members(self, members: pl.DataFrame) -> None:
        """Start writing the rest of `write_items`, and each of its rows' event, burst and time."""

        def write() -> None:
            while self._item_files:
                self._item_files.pop()()
            for number, part in enumerate(self._parts):
                name = files.file_name("members", self.run, number)
                files.write(self.folder / name, members, part.rows)
                tables = self._bounded[part.rows], members[part.rows]
                self._files.append(files.entry(part.name, name, *tables))

        self._jobs.append(self._background.submit(write))

    def adopt(self, file: File, items: Path, members: Path) -> None:
        """Take in a pair of files that were written elsewhere."""
        names = [files.file_name(kind, self.run, len(self._files)) for kind in ("items", "members")]
        for source, name in zip((items, members), names, strict=True):
            self._jobs.append(self._background.submit(files.adopt, source, self.folder / name))
        self._files.append(file._replace(items=names[0], members=names[1]))

    def write_events(
        self, ids: EventIds, batches: Iterable[pl.DataFrame], old: list[int] | None
    ) -> None:
        events.redirect(self.db, ids)
        events.replace_events(self.db, batches, old, self.run)

    def write_report(self, tables: Iterable[pl.DataFrame]) -> Path | None:
        problems = (table for table in tables if table.height)
        if (first := next(problems, None)) is None:
            return None
        path = self.folder / "reports" / f"{self.run:06}.csv"
        with files.durable(path) as file:
            write_csv(first, file)
            for table in problems:
                write_csv(table, file, header=False)
        return path

    def afterwards(self, step: Callable[[], None]) -> None:
        """Do this once the run is published."""
        self._afterwards.append(step)

    def publish(self, run: Run, found: Found | None) -> None:
        """Record `run` and, if it detected again, its files, its events and their ids."""
        db = self.db
        if found:
            if not found.is_written:
                self.write_events(found.ids, [found.events], found.replaced)
            large.index_events(db, run.counts.events)
            db.execute("DELETE FROM cameras")
            db.executemany("INSERT INTO cameras VALUES (?, ?, ?, ?, ?, ?, ?)", found.cameras.rows())
            for job in self._jobs:
                job.result()
            db.execute("DELETE FROM files")
            db.executemany("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?)", self._files)
            fitted = run.counts.items if found.replaced is None else self.fitted_on
            counters = [(self.next_key, "item"), (fitted, "fitted")]
            db.executemany("UPDATE counters SET next = ? WHERE name = ?", counters)
        labels.after_run(self._store, run)
        db.execute(
            "DELETE FROM runs WHERE id = ? AND json_extract(settings, '$.streamed')",
            [run.id - STREAMED_RUNS],
        )
        details = (run.inputs, dict(run.settings), run.calibration, asdict(run.counts))
        db.execute(
            "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(run.id, run.finished.isoformat(), run.version, run.demo),
                *(json.dumps(detail, default=str) for detail in details),
                run.report and run.report.relative_to(self.folder).as_posix(),
            ),
        )
        db.execute("COMMIT")
        for step in self._afterwards:
            step()
        # An interrupted run's work is of an earlier state now, and may hold removed items.
        shutil.rmtree(self.folder / files.WORK, ignore_errors=True)


@contextmanager
def writing(folder: Path, progress: Progress, tidy: bool = True) -> Iterator[Writer]:
    """Take a turn at the store in `folder`, which has passed `check_folder`, or create it.

    Unless told not to be `tidy`, it finishes the erasing that earlier runs and this one owe.
    """
    with writers_turn(folder, progress), connect(folder, create=True) as db:
        db.execute("PRAGMA cache_size = -65536")
        if tidy:
            with suppress(OSError):  # The run itself may make room.
                _finish_erasing(folder, db, progress)
        try:
            db.execute("BEGIN IMMEDIATE")
            labels.before_run(Snapshot(folder, db))
            with ThreadPoolExecutor(max_workers=1) as background:
                yield Writer(Snapshot(folder, db), background)
        except (OSError, sqlite3.OperationalError) as error:
            if (
                getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
                or getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
            ):
                raise OSError(f"the disk is full. The store at {folder} is as it was.") from error
            raise
        finally:
            db.rollback()
            live = db.execute(
                "SELECT items FROM files UNION SELECT members FROM files "
                "UNION SELECT report FROM runs UNION SELECT value FROM json_each("
                "(SELECT settings FROM runs ORDER BY id DESC LIMIT 1)) "
                "WHERE key IN ('model', 'type_model')"
            )
            files.sweep(folder, {name for (name,) in live})
        if tidy:
            _finish_erasing(folder, db, progress)


def _finish_erasing(folder: Path, db: sqlite3.Connection, progress: Progress) -> None:
    if erasing.is_owed(db):
        progress("erasing")
        try:
            erasing.finish(Snapshot(folder, db))
        except sqlite3.OperationalError as error:
            raise OSError(
                f"the run is saved, but what it removed is not yet erased from {folder}: {error}. "
                "The next run finishes that."
            ) from error
