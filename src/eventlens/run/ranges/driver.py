"""One detection over more items than memory holds: the stages in order."""

import hashlib
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain, groupby
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from eventlens import __version__
from eventlens.base.errors import InputError
from eventlens.base.items import CAMERAS, Input
from eventlens.base.progress import Progress
from eventlens.base.settings import Settings
from eventlens.base.threads import Threads, Workers
from eventlens.describe.background import Background
from eventlens.detection.pipeline import prior_of
from eventlens.detection.world import lifetime_of, reach_of
from eventlens.event_types.stored import make_type_chooser
from eventlens.read import pieces
from eventlens.read.model import InputRecord
from eventlens.run.finish import save_background, with_stories
from eventlens.run.outcome import Outcome, with_rows
from eventlens.run.ranges import bursts, duplicates, finishing, linking, reading, stories
from eventlens.run.ranges.cluster import Cluster, shared_folder
from eventlens.run.ranges.jobs import Jobs, Work
from eventlens.run.ranges.reading import Bucket, Bucketing, Note
from eventlens.run.ranges.sizes import Sizes
from eventlens.run.stories import saving
from eventlens.run.stories.describing import rates_of
from eventlens.run.update import USAGE
from eventlens.store import removed
from eventlens.store.event_ids import EventIds
from eventlens.store.files import WORK, File
from eventlens.store.identity import KEY
from eventlens.store.privacy import make_folder
from eventlens.store.runs import Counts
from eventlens.store.writer import Writer

# A job keeps about two cores busy.
FEWEST_JOBS, MOST_JOBS = 2, 4
# Counting the background costs as much as describing, so only this many batches are counted.
SURVEYED_BATCHES = 6


@dataclass(frozen=True)
class Load:
    """All rows of a run: the store's, less the keys that are `leaving`, and the new ones."""

    leaving: pl.Series
    fresh: pl.DataFrame
    """Merged already, with their keys and earlier events."""
    tables: Sequence[Input]
    """Still to be read."""


def detect_in_ranges(
    writer: Writer,
    settings: Settings,
    load: Load,
    counts: Counts,
    is_current: bool,
    progress: Progress,
    workers: Workers | None = None,
) -> Outcome:
    """Write the files, events and statistics, which the caller has only to publish.

    `counts` tells of the rows that are merged already. The store `is_current` if only the tables
    can give it cause to detect again. `workers` are a cluster's.
    """
    sizes = Sizes.of(load.tables, counts.items, settings.limits)
    width = settings.jobs or min(max(pl.thread_pool_size() // 2, FEWEST_JOBS), MOST_JOBS)
    with _work_folder(writer, settings, load, progress) as root:
        if isinstance(workers, Cluster):
            workers.check_folder(root)
        work = Work(root, "lz4" if sizes.is_tight else "uncompressed")
        writer.afterwards(work.remove)
        run = _Run(Jobs(work, workers or Threads(width), progress), writer, settings, sizes)

        first_new = max([writer.next_key, *(load.fresh[KEY].top_k(1) + 1)])
        read = run.read(load)
        next_key = reading.give_keys(read, first_new)
        notes = run.merge(read, first_new)
        buckets = reading.plan_buckets(notes, run.bucketing)
        held = run.cut(buckets, read, first_new)

        inputs, updated = _inputs(notes), sum(note.get("updated", 0) for note in notes)
        bad_fields = sum(note["bad_fields"] for note in notes)
        counts = with_rows(counts, inputs, held["added"], updated, bad_fields)
        problems = (work.table(f"problems-{n}") for n, note in enumerate(notes) if note["problems"])
        if is_current and not (held["added"] or updated):
            return Outcome(counts, inputs=inputs, problems=problems)
        users = _count_users(work, buckets)
        calibration = run.detect(buckets, users)
        writer.next_key = next_key
    items, undated = held["items"], held["undated"]
    counts = replace(counts, items=items, recomputed=items, undated=undated, users=users)
    return Outcome(counts, "everything", calibration, inputs=inputs, problems=problems)


@dataclass(frozen=True)
class _Run:
    jobs: Jobs
    writer: Writer
    settings: Settings
    sizes: Sizes

    @property
    def bucketing(self) -> Bucketing:
        return Bucketing(self.sizes.buckets, self.settings.people)

    def read(self, load: Load) -> list[Note]:
        """A note of each piece. Once all are read, a resumed run need not open the inputs."""
        work, sizes, stored = self.jobs.work, self.sizes, self.writer.files()
        if work.has("read.json"):
            return work.note("read.json")
        barred = removed.marks(self.writer.db)
        common = self.settings.kept(), self.bucketing, sizes.every, barred, bool(stored), sizes.fits
        tasks = (reading.ReadTask(piece, *common) for piece in self._pieces(load))
        try:
            notes = list(
                self.jobs.run("read", reading.read_piece, tasks, len(stored) + sizes.pieces)
            )
        except InputError:
            if not self.settings.cluster:  # Bad input is not worth resuming, unlike a lost cluster.
                work.remove()
            raise
        return work.put_note("read.json", notes)

    def _pieces(self, load: Load) -> Iterator[pieces.Piece | reading.StoredPiece | pl.DataFrame]:
        for file in self.writer.files():
            items, members = (
                (self.writer.folder / name).read_bytes() for name in (file.items, file.members)
            )
            yield reading.StoredPiece(items, members, load.leaving)
        yield from [load.fresh] if load.fresh.height else []
        yield from pieces.cut(load.tables, self.settings, self.sizes.piece_bytes)

    def merge(self, read: list[Note], first_new: int) -> list[Note]:
        jobs, run = self.jobs, self.writer.run
        reading.settle_zones(jobs, read, self.bucketing, self.settings.timezone)
        notes = duplicates.merge_duplicates(jobs, read, self.bucketing, first_new, run)
        jobs.work.discard(*(f"ids-{number}" for number in range(len(read))))
        return notes

    def cut(self, buckets: list[Bucket], read: list[Note], first_new: int) -> Counter[str]:
        """Gives the numbers of items, added items and undated items."""
        jobs, given = self.jobs, self.settings.given
        if near := [number for number, note in enumerate(read) if note["near_factory_dates"]]:
            list(jobs.run("dates", bursts.check_dates, [near], 1))
        times = np.sort([time for note in read for time in note["times"]] or [0])
        instants = not any(note["has_local_times"] for note in read)
        settings, reach = replace(self.settings.kept(), given=given), reach_of(lifetime_of(times))
        tasks = (
            bursts.CutTask(bucket, settings, instants, bool(near), reach, first_new)
            for bucket in buckets
        )
        held = Counter[str]()
        for note in jobs.run("cut", bursts.cut, tasks, len(buckets)):
            held.update(note)
        if given and buckets:
            examples = pl.concat(jobs.work.table(f"examples-{n}") for n in range(len(buckets)))
            try:
                reading.evidence_of(examples, settings, is_all=True)
            except InputError:
                jobs.work.remove()
                raise
        return held

    def detect(self, buckets: list[Bucket], users: int) -> dict[str, Any]:
        """Gives the calibration."""
        work, writer, settings = self.jobs.work, self.writer, self.settings
        if not buckets:
            self._write(EventIds(pl.Series(dtype=pl.Int64), [], writer.next_event), [], 0)
            return {}
        timeline, size = linking.Timeline.read(work, len(buckets)), settings.limits.range_bursts
        with threadpool_limits(1, "blas"):
            linked, calibration, statistics = linking.link_ranges(
                self.jobs, timeline, users, prior_of(settings), size
            )
        work.discard(*chain.from_iterable(bursts.files_of(str(n)) for n in range(len(buckets))))
        if statistics:
            writer.write_statistics(USAGE, statistics.to_table())
        writer.write_cameras(_sum_cameras(work, len(buckets)))
        events = finishing.apply_edits(work, writer.db, timeline, linked)
        del timeline, linked, statistics
        ids = events.assign_ids(work, writer.next_event)
        batches = self._sort(buckets, events, ids)
        del events
        self._write(ids, batches, len(buckets))
        return calibration

    def _sort(
        self, buckets: list[Bucket], events: finishing.Events, ids: EventIds
    ) -> list[list[str]]:
        """The files of each batch. Batches hold about as many items each, in order of time."""
        count, sizes = self.sizes.buckets, events.sizes
        batch = (np.cumsum(sizes) - sizes) * count // max(int(sizes.sum()), 1)
        memberships = events.by_bucket(pl.DataFrame({"event": ids.ids, "batch": batch}))
        tasks = (
            finishing.SortTask(*pair, count) for pair in zip(buckets, memberships, strict=True)
        )
        batches: list[list[str]] = [[] for _ in range(count)]
        notes = self.jobs.run("sort", finishing.sort_rows, tasks, len(buckets))
        for number, (reached, bucket) in enumerate(zip(notes, buckets, strict=True)):
            for at in reached:
                batches[at].append(f"batch-{at}-{number}")
            if bucket.split == bucket.splits - 1:
                self.jobs.work.discard(*(file.name for file in bucket.files))
        return [names for names in batches if names]

    def _write(self, ids: EventIds, batches: list[list[str]], buckets: int) -> None:
        work, writer = self.jobs.work, self.writer
        change = stories.regroup(work, writer, buckets, ids)
        work.put_table("rates", rates_of(change.events))
        events = (with_stories(batch, change.events) for batch in self._describe(batches))
        writer.write_events(ids, events, None)
        background = Background.sum([])
        for number in range(len(batches)):
            own = Background(work.table(f"background-{number}"))
            background = Background.sum([background, own])
        save_background(writer, background)
        saving.save(
            writer, change, stories.describe(work, writer, len(batches), change, background)
        )

    def _describe(self, batches: list[list[str]]) -> Iterator[pl.DataFrame]:
        jobs, work, rows = self.jobs, self.jobs.work, self.settings.limits.file_rows
        chooser, has_survey = make_type_chooser(self.settings.type_model), len(batches) > 1
        tasks = [finishing.DescribeTask(names, chooser, rows, has_survey) for names in batches]
        if has_survey:
            count = min(len(tasks), SURVEYED_BATCHES)
            sample = [tasks[(2 * n + 1) * len(tasks) // (2 * count)] for n in range(count)]
            notes = jobs.run("survey", finishing.survey, sample, count)
            surveyed = [Background(work.table(f"survey-{n}")) for n, _ in enumerate(notes)]
            work.put_table("survey", Background.sum(surveyed).table)
        for batch, written in enumerate(
            jobs.run("describe", finishing.describe, tasks, len(tasks))
        ):
            work.discard(*batches[batch])
            for number, file in enumerate(written):
                paths = (work.root / name for name in finishing.store_files(batch, number))
                self.writer.adopt(File(*file), *paths)
            yield work.table(f"events-{batch}")


def _inputs(notes: list[Note]) -> list[InputRecord]:
    records = pieces.total(InputRecord(**one) for note in notes for one in note.get("inputs", []))
    repeated = sum((Counter(note.get("repeated", {})) for note in notes), Counter[str]())
    return [
        replace(one, kept=one.kept - count, repeated=one.repeated + count)
        for one in records
        for count in [repeated[one.source]]
    ]


def _count_users(work: Work, buckets: list[Bucket]) -> int:
    """The splits of an overfull bucket share users."""
    groups = groupby(range(len(buckets)), lambda number: number - buckets[number].split)
    return sum(pl.concat(work.table(f"users-{n}") for n in same).n_unique() for _, same in groups)


def _sum_cameras(work: Work, buckets: int) -> pl.DataFrame:
    cameras = pl.concat(work.table(f"cameras-{number}") for number in range(buckets))
    cameras = cameras.group_by(pl.exclude("items")).sum().select(CAMERAS.names())
    return cameras.sort("camera", "seconds", "evidence")


@contextmanager
def _work_folder(
    writer: Writer, settings: Settings, load: Load, progress: Progress
) -> Iterator[Path]:
    """The one that this run left, if it was interrupted."""
    own = writer.folder.resolve() / WORK
    root = (shared_folder(settings.work) if settings.work else own) / _name(writer, settings, load)
    for stale in own.glob("*"):
        if stale != root:
            shutil.rmtree(stale)
    try:
        if root.exists():
            progress("resuming the interrupted run")
        if not settings.work:
            make_folder(own)
            make_folder(root)
        root.mkdir(parents=True, exist_ok=True)
        yield root
    except KeyboardInterrupt as stop:
        stop.add_note("Stopped. Give the same command again, and it goes on from here.")
        raise
    finally:
        with suppress(OSError):
            own.rmdir()  # If it is empty.


def _name(writer: Writer, settings: Settings, load: Load) -> str:
    """It differs unless the store, the inputs and the settings are all the same."""
    facts: list[object] = [__version__, pl.__version__, writer.folder.resolve(), writer.previous]
    facts += [dict(settings), settings.limits, sorted(settings.given)]
    for table in (*load.tables, load.fresh, load.leaving.to_frame()):
        if isinstance(table, Path):
            facts += [table.resolve(), table.stat().st_size, table.stat().st_mtime_ns]
        elif not isinstance(table, pl.DataFrame):
            facts.append(uuid4())  # Nothing tells whether it is the same.
        elif table.height:
            facts += [table.schema, hashlib.sha256(table.hash_rows().to_numpy().tobytes()).digest()]
    return f"eventlens-{hashlib.sha256(repr(facts).encode()).hexdigest()[:24]}"
