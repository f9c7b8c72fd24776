"""One run: the stages in order, into a store or in memory."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from datetime import UTC, datetime
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any

import numpy  # noqa: F401  (loaded whole before two threads ask for it at once)

from eventlens import __version__
from eventlens.base.errors import InputError
from eventlens.base.items import SCHEMA, Input
from eventlens.base.progress import Progress
from eventlens.base.settings import DEFAULTS, LIMITS, Limits, Settings
from eventlens.read import Reading
from eventlens.read.model import PROBLEMS
from eventlens.read.pictures.pictures import Pictures
from eventlens.run import intake
from eventlens.run.ranges.cluster import picture_work
from eventlens.run.settings import make_settings, with_own_models
from eventlens.run.windows.finding import find
from eventlens.run.windows.outcome import Outcome
from eventlens.run.windows.spilling import check_memory, split_inputs
from eventlens.run.windows.update import Update
from eventlens.store import erasing, removal, removed, reposts
from eventlens.store.database import check_folder, open_pictures
from eventlens.store.identity import Merge
from eventlens.store.runs import Run
from eventlens.store.snapshot import Snapshot, read
from eventlens.store.writer import Found, writing

Change = Callable[[sqlite3.Connection], None]


def run_in_memory(
    inputs: Iterable[Input], options: Mapping[str, Any], progress: Progress
) -> tuple[Reading, Merge, Found]:
    settings, sources = make_settings(options), intake.flatten(inputs)
    if not sources:
        raise InputError("name at least one input")
    check_memory(settings, sources)
    with closing(Pictures(None)) as pictures, picture_work(settings.cluster, pictures):
        with _loading_detector(True):
            reading = intake.read_inputs(sources, settings, pictures, progress)
        merged = intake.merge_reading(None, reading, pictures)
        return reading, merged, find(merged, pictures, settings, progress)


def add(
    folder: Path,
    inputs: Iterable[Input],
    options: Mapping[str, Any],
    progress: Progress,
    demo: bool = False,
    *,
    reading: Reading | None = None,
    within: Change | None = None,
    appended: bool = False,
) -> Run:
    """Read `inputs` into the store and bring its events up to date.

    A stream gives its `reading` instead, and saves its position `within` the run's transaction.
    Its rows may be `appended` to those read before. It sees to the erasing itself.
    """
    check_folder(folder)
    sources, streamed = intake.flatten(inputs), reading is not None
    with (
        writing(folder, progress, tidy=not streamed) as writer,
        open_pictures(folder) as pictures,
        picture_work(options.get("cluster"), pictures),
    ):
        previous = writer.previous
        earlier = previous.settings if previous else DEFAULTS
        settings = make_settings(options, earlier)
        _check_request(folder, previous, streamed or bool(sources), settings, demo)
        settings = with_own_models(settings, folder)
        parts, known_parts = intake.export_parts(sources, earlier.parts)
        tables, sources = split_inputs(settings, previous, sources)
        admit = intake.admitter(writer.db, pictures, settings)
        # Files that were read before most likely call for no detection.
        with _loading_detector(not earlier.descriptor):
            given = [*parts, *sources]
            if reading:
                reading = admit(reading)
            else:
                reading = intake.read_inputs(given, settings, pictures, progress, admit)
        update = Update(
            writer,
            pictures,
            settings,
            progress,
            reading,
            sources,
            parts,
            tables=tables,
            streamed=streamed,
            appended=appended,
        )
        outcome = update.apply()
        if within:
            within(writer.db)
        return _publish(update, outcome, replace(settings, parts=tuple(known_parts)), demo)


def refresh(
    folder: Path, keys: Sequence[int], change: Change, progress: Progress, limits: Limits = LIMITS
) -> Run:
    """Apply `change` to the database, and bring the events around these items up to date."""
    with _amending(folder, progress, limits) as (update, previous):
        change(update.writer.db)
        if len(keys):
            outcome = replace(update, keys=keys).apply()
        else:
            outcome = Outcome(None, previous.counts.held(), previous.settings.descriptor)
        return _publish(update, outcome, update.settings, previous.demo)


def remove(
    folder: Path,
    items: Sequence[str],
    users: Sequence[str],
    progress: Progress,
    limits: Limits = LIMITS,
) -> Run:
    """Erase these items, and all items of these users, and keep them out of later runs."""
    if not (items or users):
        raise InputError("name at least one item or user")
    with _amending(folder, progress, limits) as (update, previous):
        keys = removal.bar(Snapshot(folder, update.writer.db), update.pictures, items, users)
        update = replace(update, gone=keys, gone_users=users)
        return _publish(update, update.apply(), update.settings, previous.demo)


def readmit(
    folder: Path, items: Sequence[str], users: Sequence[str], all: bool, progress: Progress
) -> int:
    """Let later runs read these removed items and users again."""
    if not (items or users or all):
        raise InputError("name at least one item or user, or ask for all")
    with _amending(folder, progress, LIMITS) as (update, previous):
        count = removed.readmit(update.writer.db, items, users, all)
        outcome = Outcome(None, previous.counts.held(), previous.settings.descriptor)
        _publish(update, outcome, update.settings, previous.demo)
        return count


@contextmanager
def _amending(folder: Path, progress: Progress, limits: Limits) -> Iterator[tuple[Update, Run]]:
    """A run that reads nothing, with the settings of the one before."""
    read(folder, lambda store: None)  # Refuses a missing store, which `writing` would create.
    with writing(folder, progress) as writer, open_pictures(folder) as pictures:
        assert writer.previous
        settings = replace(writer.previous.settings.kept(), limits=limits)
        nothing = Reading(SCHEMA.to_frame(), PROBLEMS.to_frame(), [])
        yield Update(writer, pictures, settings, progress, nothing), writer.previous


def _publish(update: Update, outcome: Outcome, settings: Settings, demo: bool) -> Run:
    writer, found, previous = update.writer, outcome.found, update.writer.previous
    update.progress("saving")
    run = Run(
        writer.run,
        datetime.now(UTC).replace(microsecond=0),
        __version__,
        demo,
        [asdict(source) for source in (*update.reading.inputs, *outcome.inputs)],
        replace(settings, descriptor=outcome.descriptor, streamed=update.streamed),
        found.calibration if found else previous.calibration if previous else {},
        outcome.counts,
        writer.write_report(chain([update.reading.problems], outcome.problems)),
    )
    reposts.forget(writer.db, "by", intake.leaving_users(update.reading, update.gone_users))
    erasing.owe_pictures(writer.db, outcome.unused_pictures)
    if run.counts.removed:
        erasing.owe_words(writer.db)
    writer.publish(run, found)
    return run


@contextmanager
def _loading_detector(needed: bool) -> Iterator[None]:
    """Loading numba takes about as long as reading a large file, and can share its time."""
    with ThreadPoolExecutor(max_workers=1) as background:
        if needed:
            background.submit(import_module, "eventlens.detection.pipeline")
        yield


def _check_request(
    folder: Path, previous: Run | None, has_input: bool, settings: Settings, demo: bool
) -> None:
    if not has_input and (not previous or settings.prune or settings.attaches):
        raise InputError("name at least one input")
    if previous and previous.demo != demo:
        held = "the generated demo" if previous.demo else "real items"
        raise InputError(f"{folder} holds {held}, and the two do not mix. Use another store.")
