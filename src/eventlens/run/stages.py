"""One run: the stages in order, into a store or in memory."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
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
from eventlens.read import Reading
from eventlens.read.model import PROBLEMS
from eventlens.read.pictures.pictures import Pictures
from eventlens.run import intake
from eventlens.run.ranges.cluster import picture_work
from eventlens.run.settings import MODELS, Detector, Options, Plan, make_plan
from eventlens.run.windows.finding import find
from eventlens.run.windows.outcome import Outcome
from eventlens.run.windows.spilling import check_memory, split_inputs
from eventlens.run.windows.update import Update
from eventlens.store import erasing, files, removal, removed, reposts
from eventlens.store.database import check_folder, open_pictures
from eventlens.store.edits.constraints import apply_labels
from eventlens.store.identity import Merge
from eventlens.store.runs import Run
from eventlens.store.snapshot import Snapshot, read
from eventlens.store.writer import Found, writing

Change = Callable[[sqlite3.Connection], None]


def run_in_memory(
    inputs: Iterable[Input], options: Options, progress: Progress
) -> tuple[Reading, Merge, Found]:
    plan, sources = make_plan(options, {}), intake.flatten(inputs)
    if not sources:
        raise InputError("name at least one input")
    check_memory(plan, sources)
    with closing(Pictures(None)) as pictures, picture_work(plan.cluster, pictures):
        with _loading_detector(True):
            reading = intake.read_inputs(sources, plan, pictures, progress)
        merged = intake.merge_reading(None, reading, pictures)
        return reading, merged, find(merged, pictures, plan, progress)


def add(
    folder: Path,
    inputs: Iterable[Input],
    options: Options,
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
        earlier = previous.settings if previous else {}
        plan = make_plan(options, earlier, folder)
        _check_request(folder, previous, streamed or bool(sources), plan, demo)
        plan = replace(plan, detector=_with_own_models(plan.detector, folder))
        parts, known_parts = intake.export_parts(sources, earlier.get("parts", []))
        tables, sources = split_inputs(plan, previous, sources)
        admit = intake.admitter(writer.db, pictures, plan)
        # Files that were read before most likely call for no detection.
        with _loading_detector(not earlier.get("descriptor")):
            given = [*parts, *sources]
            if reading:
                reading = admit(reading)
            else:
                reading = intake.read_inputs(given, plan, pictures, progress, admit)
        update = Update(
            writer,
            pictures,
            plan,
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
        return _publish(update, outcome, plan.record() | {"parts": known_parts}, demo)


def refresh(folder: Path, keys: Sequence[int], change: Change, progress: Progress) -> Run:
    """Apply `change` to the database, and bring the events around these items up to date."""
    with _amending(folder, progress) as (update, previous):
        change(update.writer.db)
        if len(keys):
            outcome = replace(update, keys=keys).apply()
        else:
            outcome = Outcome(None, previous.counts.held(), previous.settings.get("descriptor"))
        return _publish(update, outcome, previous.settings | {"prune": False}, previous.demo)


def remove(folder: Path, items: Sequence[str], users: Sequence[str], progress: Progress) -> Run:
    """Erase these items, and all items of these users, and keep them out of later runs."""
    if not (items or users):
        raise InputError("name at least one item or user")
    with _amending(folder, progress) as (update, previous):
        keys = removal.bar(Snapshot(folder, update.writer.db), update.pictures, items, users)
        update = replace(update, gone=keys, gone_users=users)
        return _publish(update, update.apply(), previous.settings | {"prune": False}, previous.demo)


def readmit(
    folder: Path, items: Sequence[str], users: Sequence[str], all: bool, progress: Progress
) -> int:
    """Let later runs read these removed items and users again."""
    if not (items or users or all):
        raise InputError("name at least one item or user, or ask for all")
    with _amending(folder, progress) as (update, previous):
        count = removed.readmit(update.writer.db, items, users, all)
        outcome = Outcome(None, previous.counts.held(), previous.settings.get("descriptor"))
        _publish(update, outcome, previous.settings | {"prune": False}, previous.demo)
        return count


@contextmanager
def _amending(folder: Path, progress: Progress) -> Iterator[tuple[Update, Run]]:
    """A run that reads nothing, with the settings of the one before."""
    read(folder, lambda store: None)  # Refuses a missing store, which `writing` would create.
    with writing(folder, progress) as writer, open_pictures(folder) as pictures:
        assert writer.previous
        plan = replace(make_plan({}, {}), detector=Detector.of(writer.previous.settings, folder))
        nothing = Reading(SCHEMA.to_frame(), PROBLEMS.to_frame(), [])
        yield Update(writer, pictures, plan, progress, nothing), writer.previous


def _with_own_models(detector: Detector, folder: Path) -> Detector:
    """Have the store keep a copy of each trained model, as the user's file may go."""
    for name, where in MODELS.items():
        source = getattr(detector, where)
        if source and source != (copy := folder / getattr(detector, name)):
            content = source.read_bytes()
            if not (copy.exists() and copy.read_bytes() == content):
                with files.durable(copy) as file:
                    file.write(content)
            detector = replace(detector, **{where: copy})
    return detector


def _publish(update: Update, outcome: Outcome, settings: dict[str, Any], demo: bool) -> Run:
    writer, found, previous = update.writer, outcome.found, update.writer.previous
    update.progress("saving")
    run = Run(
        writer.run,
        datetime.now(UTC).replace(microsecond=0),
        __version__,
        demo,
        [asdict(source) for source in (*update.reading.inputs, *outcome.inputs)],
        settings | {"descriptor": outcome.descriptor, "streamed": update.streamed},
        found.calibration if found else previous.calibration if previous else {},
        outcome.counts,
        writer.write_report(chain([update.reading.problems], outcome.problems)),
    )
    reposts.forget(writer.db, "by", intake.leaving_users(update.reading, update.gone_users))
    erasing.owe_pictures(writer.db, outcome.unused_pictures)
    if run.counts.removed:
        erasing.owe_words(writer.db)
    writer.publish(run, found, apply_labels)
    return run


@contextmanager
def _loading_detector(needed: bool) -> Iterator[None]:
    """Loading numba takes about as long as reading a large file, and can share its time."""
    with ThreadPoolExecutor(max_workers=1) as background:
        if needed:
            background.submit(import_module, "eventlens.detection.pipeline")
        yield


def _check_request(
    folder: Path, previous: Run | None, has_input: bool, plan: Plan, demo: bool
) -> None:
    if not has_input and (not previous or plan.prune or plan.attachments):
        raise InputError("name at least one input")
    if previous and previous.demo != demo:
        held = "the generated demo" if previous.demo else "real items"
        raise InputError(f"{folder} holds {held}, and the two do not mix. Use another store.")
