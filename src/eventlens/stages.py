"""One run: the stages in order, into a store or in memory."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy  # noqa: F401  (loaded whole before two threads ask for it at once)
import polars as pl

from eventlens import __version__, intake
from eventlens.edits.constraints import constrain, dress
from eventlens.errors import InputError
from eventlens.evidence import gather
from eventlens.intake import Input
from eventlens.naming import for_naming
from eventlens.options import Detector, Options, Plan, make_plan
from eventlens.progress import Progress
from eventlens.read import Reading
from eventlens.store.database import check_folder, open_pictures
from eventlens.store.event_ids import assign_ids
from eventlens.store.identity import Merge
from eventlens.store.prune import unused_pictures
from eventlens.store.runs import Counts, Run
from eventlens.store.shown import USER
from eventlens.store.writer import Found, Writer, writing
from eventlens.vision.pictures import Pictures


def find(
    merged: Merge,
    pictures: Pictures,
    plan: Plan,
    progress: Progress,
    writer: Writer | None = None,
    before: pl.Series | None = None,
) -> Found:
    """Detect and describe events. `before` holds the earlier event ids of the first items."""
    from eventlens.describe import describe_events
    from eventlens.detection.pipeline import find_events
    from eventlens.text.words import index_words

    evidence = gather(merged.items, pictures, plan, progress)
    items = evidence.items
    progress("indexing words")
    words = index_words(items)
    detection = find_events(items, words, plan.detector.settings(), progress, looks=evidence.looks)
    if writer:
        detection = replace(
            detection, members=constrain(writer.db, merged.items["_key"], detection.members)
        )
    numbers = detection.members["event"]
    ids = assign_ids(
        pl.Series(dtype=pl.Int64) if before is None else before,
        numbers,
        writer.next_event if writer else 1,
    )
    members = detection.members.select("burst", "time", event=ids.ids.gather(numbers))
    members = members.hstack(evidence.amendments)
    progress("describing events")
    if items["folder"].count():
        items = for_naming(merged.items, items, numbers)
        words = index_words(items)
    events = describe_events(items, words, detection.members)
    if writer:
        # Not sooner: saving the events is the step that leaves a core idle.
        writer.write_items(merged)
        writer.write_members(members)
    events = events.with_columns(id=ids.ids.gather(events["event"]))
    return Found(members, events, ids, evidence.cameras, detection.calibration)


def run_in_memory(
    inputs: Iterable[Input], options: Options, progress: Progress
) -> tuple[Reading, Merge, Found]:
    plan, sources = make_plan(options, {}), intake.flatten(inputs)
    if not sources:
        raise InputError("name at least one input")
    with closing(Pictures(None)) as pictures:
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
    within: Callable[[sqlite3.Connection], None] | None = None,
) -> Run:
    """Read `inputs` into the store and bring its events up to date."""
    check_folder(folder)
    sources = intake.flatten(inputs)
    with writing(folder, progress) as writer, open_pictures(folder) as pictures:
        previous = writer.previous
        earlier = previous.settings if previous else {}
        plan = make_plan(options, earlier)
        _check_request(folder, previous, [reading] if reading else sources, plan, demo)
        parts, known_parts = intake.export_parts(sources, earlier.get("parts", []))
        # Files that were read before most likely call for no detection.
        with _loading_detector(not earlier.get("descriptor")):
            reading = reading or intake.read_inputs([*parts, *sources], plan, pictures, progress)
        stored, before = writer.stored_items()
        reading = intake.only_updating(reading, parts, stored)
        merged = intake.merge_into(writer, stored, reading, pictures, plan, sources)
        tally = _tally(reading, merged)
        read = [asdict(source) for source in reading.inputs]
        record = plan.record() | {"parts": known_parts, "descriptor": _descriptor(merged, plan)}
        report = writer.write_report(reading.problems)
        unused = unused_pictures(stored, merged.items)
        del stored, reading  # After a merge these are a second copy of the items.

        found = None
        if previous and merged.is_no_change and _same_detector(previous, record):
            counts, calibration = replace(previous.counts, **tally), previous.calibration
        else:
            found = find(merged, pictures, plan, progress, writer, merged.surviving(before))
            counts, calibration = _count(merged.items, found, tally), found.calibration
        progress("saving")
        finished = datetime.now(UTC).replace(microsecond=0)
        run = Run(
            writer.run, finished, __version__, demo, read, record, calibration, counts, report
        )
        writer.begin()
        if within:
            within(writer.db)
        writer.publish(run, found, dress)
        if unused:
            pictures.forget(unused)
    return run


def refresh(
    folder: Path,
    keys: Sequence[int],
    change: Callable[[sqlite3.Connection], None],
    progress: Progress,
) -> Run:
    """Apply `change` to the database, and bring the events around these items up to date."""
    check_folder(folder)
    with writing(folder, progress) as writer, open_pictures(folder) as pictures:
        if not (previous := writer.previous):
            raise InputError(f"there is no store at {folder}. `eventlens detect` makes one.")
        writer.begin()
        change(writer.db)
        stored, before = writer.stored_items()
        found, counts = None, previous.counts
        if keys and stored is not None:
            plan = replace(make_plan({}, {}), detector=Detector.of(previous.settings))
            merged = Merge(stored, pl.Series(dtype=pl.UInt32), 0, 0)
            found = find(merged, pictures, plan, progress, writer, before)
            counts = replace(counts, events=found.events.height)
        run = replace(previous, id=writer.run, inputs=[], counts=counts, report=None)
        writer.publish(run, found, dress)
    return run


@contextmanager
def _loading_detector(needed: bool) -> Iterator[None]:
    """Loading numba takes about as long as reading a large file, and can share its time."""
    with ThreadPoolExecutor(max_workers=1) as background:
        if needed:
            background.submit(import_module, "eventlens.detection.pipeline")
        yield


def _check_request(
    folder: Path, previous: Run | None, sources: list[Input], plan: Plan, demo: bool
) -> None:
    if not sources and (not previous or plan.prune or plan.attachments):
        raise InputError("name at least one input")
    if previous and previous.demo != demo:
        held = "the generated demo" if previous.demo else "real items"
        raise InputError(f"{folder} holds {held}, and the two do not mix. Use another store.")


def _descriptor(merged: Merge, plan: Plan) -> str | None:
    """What `vision` means on this install, which can change between runs."""
    if not merged.items["picture"].count():
        return None
    from eventlens.vision.extra import choose_descriptor

    return choose_descriptor(plan.detector.vision)


def _same_detector(run: Run, record: dict[str, Any]) -> bool:
    return (
        run.version == __version__
        and Detector.of(run.settings) == Detector.of(record)
        and run.settings.get("descriptor") == record["descriptor"]
        # New vectors change no item.
        and not record["vectors"]
    )


def _tally(reading: Reading, merged: Merge) -> dict[str, int]:
    rows = sum(source.kept + source.repeated for source in reading.inputs)
    return {
        "added": merged.added,
        "updated": merged.updated,
        "unchanged": max(rows - merged.added - merged.updated, 0),
        "removed": len(merged.removed),
        "filtered": sum(source.filtered for source in reading.inputs),
        "unreadable": sum(source.unreadable for source in reading.inputs),
        "bad_fields": int(reading.problems["kept"].sum()),
    }


def _count(items: pl.DataFrame, found: Found, tally: dict[str, int]) -> Counts:
    return Counts(
        **tally,
        items=items.height,
        undated=found.members["event"].null_count(),
        users=found.members.get_column(USER, default=items["user"]).drop_nulls().n_unique(),
        events=found.events.height,
        shared_events=int((found.events["users"] > 1).sum()),
    )
