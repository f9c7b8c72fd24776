"""Write a run's files in the background, then publish them in one transaction."""

import errno
import json
import shutil
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import cached_property, partial
from pathlib import Path

import polars as pl

from eventlens.base.csv_writer import write_csv
from eventlens.base.items import CAMERAS, without_unused_media
from eventlens.base.progress import Progress
from eventlens.base.settings import LIMITS, Limits
from eventlens.store import erasing, events, files, large, meanings
from eventlens.store.database import connect
from eventlens.store.edits import labels, story_labels
from eventlens.store.event_ids import EventIds
from eventlens.store.files import File
from eventlens.store.identity import KEY
from eventlens.store.rows import Rows
from eventlens.store.runs import Counts, Run
from eventlens.store.shown import AMENDMENTS
from eventlens.store.snapshot import Snapshot, damaged
from eventlens.store.turns import writers_turn

# How many runs of streams a store keeps.
STREAMED_RUNS = 1000


class Writer:
    """One run in the making. Nothing that it does shows until `publish`."""

    def __init__(self, store: Snapshot, background: ThreadPoolExecutor, limits: Limits) -> None:
        self.store, self._limits = store, limits
        self.db, self.folder, self.files = store.db, store.folder, store.files
        self._afterwards: list[Callable[[], None]] = []
        self._background = background
        self._jobs: list[Future[None]] = []
        self._parts: list[files.Part] = []
        self._item_files: list[Callable[[], None]] = []  # Those still to write.
        self._files: list[File] = []
        self._bounded = pl.DataFrame()
        self._cameras = CAMERAS.to_frame()
        self._statistics: dict[str, tuple[pl.DataFrame, Future[memoryview]]] = {}
        self.runs = store.runs
        self.previous = next(iter(store.runs(last=1)), None)
        self.run = self.previous.id + 1 if self.previous else 1
        held = self.previous.counts if self.previous else Counts.zero()
        # All events, and those of several users, as `write_events` leaves them.
        self.event_count, self.shared_count = held.events, held.shared_events
        counters = dict(store.db.execute("SELECT name, next FROM counters"))
        self.next_key: int = counters["item"]
        self.next_event: int = counters["event"]
        self.fitted_on: int = counters["fitted"]  # The items of the last run over everything.

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.folder, self.files(), self._limits.file_rows)

    def events(self, ids: list[int]) -> pl.DataFrame:
        return events.with_terms(self.store, ids)

    def write_patch(self, old: pl.DataFrame, fresh: pl.DataFrame, members: pl.DataFrame) -> None:
        """Start writing the files that a window's detection changes, as `Rows.rewrite` does."""
        rewrite = partial(self.rows.rewrite, self.run, old, fresh, members)
        self._jobs.append(self._background.submit(lambda: self._files.extend(rewrite())))
        self.next_key = max([self.next_key, *(fresh[KEY].top_k(1) + 1)])

    def stored_items(self) -> tuple[pl.DataFrame | None, pl.Series]:
        """The stored items, if there are any, and the event of each."""
        try:
            items = self.store.items()
        except (FileNotFoundError, pl.exceptions.ComputeError) as error:
            raise damaged(self.folder, error) from error
        as_read = items.drop("event", *AMENDMENTS, strict=False)
        return as_read if items.height else None, items["event"]

    def write_items(self, items: pl.DataFrame, leaving: pl.Series) -> None:
        """Start writing all `items`: the stored ones less the keys `leaving`, and then others."""
        held, size, self._bounded = self.files(), self._limits.file_rows, files.bounded(items)
        lost = Counter(self.rows.with_keys(leaving)["file"] if len(leaving) else [])
        grows, start = items.height > sum(file.rows for file in held), 0
        for number, file in enumerate(held):
            end = start + file.rows - lost[number]
            # A small file is filled up with the new items.
            if not (lost[number] or (grows and file.rows < size // 2)):
                rows = pl.int_range(start, end, dtype=pl.UInt32, eager=True)
                self._parts.append(files.Part(file.items, rows))
            start = end
        self.next_key = max([self.next_key, *(items[KEY][start:].top_k(1) + 1)])

        def write() -> None:
            table = without_unused_media(items)
            new = files.new_parts(table, self._parts, self.run, size)
            self._parts += new
            self._item_files = [
                partial(files.write, self.folder / part.name, table, part.rows) for part in new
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
        """Replace the `old` events, or all."""
        query = f"SELECT count(*), total(users > 1) FROM events {events.among(old)}"
        gone, shared = self.db.execute(query).fetchone()
        self.event_count -= gone
        self.shared_count -= int(shared)

        def counted(batch: pl.DataFrame) -> pl.DataFrame:
            self.event_count += batch.height
            self.shared_count += int((batch["users"] > 1).sum())
            return batch

        events.redirect(self.db, ids)
        events.replace_events(self.db, map(counted, batches), old, self.run)

    def write_cameras(self, cameras: pl.DataFrame) -> None:
        self._cameras = cameras

    def write_statistics(self, name: str, table: pl.DataFrame) -> None:
        """Keep a table about the whole collection, for later runs over a part of it."""
        self._statistics[name] = table, self._background.submit(files.encode, table)

    def statistics(self, name: str) -> pl.DataFrame | None:
        if name in self._statistics:
            return self._statistics[name][0]
        return self.store.statistics(name)

    def has_statistics(self, name: str) -> bool:
        return bool(self.db.execute("SELECT 1 FROM statistics WHERE name = ?", [name]).fetchone())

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

    def publish(self, run: Run, scope: str) -> None:
        """Record `run` and, unless its `scope` was "nothing", the files that it wrote."""
        db = self.db
        if scope == "everything":
            db.execute("DELETE FROM statistics")
            self.fitted_on = run.counts.items
        if scope != "nothing":
            large.index_events(db, run.counts.events)
            db.execute("DELETE FROM cameras")
            db.executemany("INSERT INTO cameras VALUES (?, ?, ?, ?, ?, ?, ?)", self._cameras.rows())
            for job in self._jobs:
                job.result()
            db.execute("DELETE FROM files")
            db.executemany("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?)", self._files)
            counters = [(self.next_key, "item"), (self.fitted_on, "fitted")]
            db.executemany("UPDATE counters SET next = ? WHERE name = ?", counters)
        for name, (_, encoding) in self._statistics.items():
            db.execute("REPLACE INTO statistics VALUES (?, ?)", [name, encoding.result()])
        if is_indexed := meanings.has_index(db):
            meanings.give_types(db)
        labels.after_run(self.store, run)
        story_labels.after_run(self.store)
        if is_indexed:
            has_lost_posts = bool(run.counts.updated or run.counts.removed)
            meanings.drop_outdated(self.store, has_lost_posts=has_lost_posts)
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
def writing(
    folder: Path, progress: Progress, tidy: bool = True, limits: Limits = LIMITS
) -> Iterator[Writer]:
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
                yield Writer(Snapshot(folder, db), background, limits)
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
