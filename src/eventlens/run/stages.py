"""The ways to start a run: add, edit, remove and readmit, or detect without a store."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy  # noqa: F401  (loaded whole before two threads ask for it at once)
import polars as pl

from eventlens import __version__
from eventlens.base.errors import InputError
from eventlens.base.items import SCHEMA, Input
from eventlens.base.progress import Progress, silent
from eventlens.base.settings import DEFAULTS, LIMITS, Limits, Settings
from eventlens.read import Reading
from eventlens.read.model import PROBLEMS
from eventlens.read.pictures.pictures import Pictures
from eventlens.run import intake
from eventlens.run.finish import Found, publish
from eventlens.run.memory import check_memory, split_inputs
from eventlens.run.outcome import Outcome
from eventlens.run.ranges.cluster import picture_work
from eventlens.run.request import Request, find_changes
from eventlens.run.scope import of_new_items
from eventlens.run.settings import (
    make_settings,
    with_own_models,
    with_private_inputs,
    without_outdated_model,
)
from eventlens.run.update import in_memory, regroup, regroup_stories, update
from eventlens.store import removal, removed
from eventlens.store.database import check_folder, open_pictures
from eventlens.store.edits import story_edits
from eventlens.store.identity import Merge
from eventlens.store.runs import Run
from eventlens.store.snapshot import read
from eventlens.store.writer import writing

Change = Callable[[sqlite3.Connection], None]


def run_in_memory(
    inputs: Iterable[Input], options: Mapping[str, Any], progress: Progress
) -> tuple[Reading, Merge, Found]:
    """As for a new store, but nothing is written."""
    settings, sources = make_settings(options), intake.flatten(inputs)
    if not sources:
        raise InputError("name at least one input")
    check_memory(settings, sources)
    with closing(Pictures(None)) as pictures, picture_work(settings.cluster, pictures):
        with _loading_detector(True):
            reading = intake.read_inputs(sources, settings, pictures, progress)
        merged = intake.merge_reading(None, reading, pictures)
        scope = of_new_items(merged.items, pictures, settings, progress)
        return reading, merged, in_memory(scope, pictures, settings, progress)[0]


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
        writing(folder, progress, not streamed, options.get("limits") or LIMITS) as writer,
        open_pictures(folder) as pictures,
        picture_work(options.get("cluster"), pictures),
    ):
        previous = writer.previous
        earlier = previous.settings if previous else DEFAULTS
        settings = make_settings(options, earlier)
        _check_request(folder, previous, streamed or bool(sources), settings, demo)
        settings = without_outdated_model(settings, set_aside=True)
        settings = with_private_inputs(with_own_models(settings, folder), sources)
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
        settings = replace(settings, parts=tuple(known_parts), streamed=streamed)
        request = Request(
            writer, pictures, settings, progress, reading, sources, parts, tables, appended
        )
        return _update(request, demo, within)


def refresh(
    folder: Path, keys: Sequence[int], change: Change, progress: Progress, limits: Limits = LIMITS
) -> Run:
    """Apply `change` to the database, and then regroup the events of these items as it says."""
    with _amending(folder, progress, limits) as (request, previous):
        change(request.writer.db)
        outcome = Outcome(request.held)
        if len(keys):
            outcome = regroup(request, pl.Series(keys, dtype=pl.Int64))
        elif story_edits.claims(request.writer.db)[1].height:
            regroup_stories(request)
        return _publish_as_before(request, outcome, previous)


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
    with _amending(folder, progress, limits) as (request, previous):
        keys = removal.bar(request.writer.store, request.pictures, items, users)
        settings = without_outdated_model(request.settings, set_aside=True)
        request = replace(request, settings=settings, gone=keys, gone_users=users)
        return _update(request, previous.demo)


def expire(folder: Path, keys: Sequence[int], within: Change, limits: Limits) -> Run:
    """Drop these items of a stream, which sees to the erasing itself. They are not barred."""
    with _amending(folder, silent, limits, tidy=False) as (request, previous):
        # What replaces them counts as growth, so that a small store's statistics are renewed.
        request.writer.fitted_on = max(request.writer.fitted_on - len(keys), 0)
        settings = replace(without_outdated_model(request.settings, set_aside=True), streamed=True)
        request = replace(request, settings=settings, gone=keys, expires=True)
        return _update(request, previous.demo, within)


def readmit(
    folder: Path, items: Sequence[str], users: Sequence[str], all: bool, progress: Progress
) -> int:
    """Let later runs read these removed items and users again."""
    if not (items or users or all):
        raise InputError("name at least one item or user, or ask for all")
    with _amending(folder, progress, LIMITS) as (request, previous):
        count = removed.readmit(request.writer.db, items, users, all)
        _publish_as_before(request, Outcome(request.held), previous)
        return count


def republish(folder: Path) -> None:
    """A run that does only what every run ends with, such as giving the index's types."""
    with _amending(folder, silent, LIMITS) as (request, previous):
        settings = replace(request.settings, streamed=previous.settings.streamed)
        _publish_as_before(replace(request, settings=settings), Outcome(request.held), previous)


@contextmanager
def _amending(
    folder: Path, progress: Progress, limits: Limits, tidy: bool = True
) -> Iterator[tuple[Request, Run]]:
    """A run that reads nothing, with the settings of the one before."""
    read(folder, lambda store: None)  # Refuses a missing store, which `writing` would create.
    with writing(folder, progress, tidy, limits) as writer, open_pictures(folder) as pictures:
        assert writer.previous
        earlier = writer.previous.settings
        settings = replace(earlier.kept(), limits=limits, descriptor=earlier.descriptor)
        nothing = Reading(SCHEMA.to_frame(), PROBLEMS.to_frame(), [])
        yield Request(writer, pictures, settings, progress, nothing), writer.previous


def _update(request: Request, demo: bool, within: Change | None = None) -> Run:
    changes = find_changes(request)
    outcome = update(request, changes)
    if within:
        within(request.writer.db)
    settings = replace(request.settings, descriptor=changes.descriptor)
    return publish(request, outcome, settings, __version__, demo)


def _publish_as_before(request: Request, outcome: Outcome, previous: Run) -> Run:
    """The version stays the one that detected the events, so that a later one detects again."""
    return publish(request, outcome, request.settings, previous.version, previous.demo)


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
