"""One run: the stages in order, into a store or in memory."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict

import numpy  # noqa: F401  (loaded whole before two threads ask for it at once)
import polars as pl

from eventlens import __version__
from eventlens.errors import InputError
from eventlens.items import SCHEMA
from eventlens.progress import Progress
from eventlens.read import Reading, ReadOptions, read
from eventlens.store.database import check_folder
from eventlens.store.event_ids import EventIds, assign_ids
from eventlens.store.identity import Merge, merge
from eventlens.store.runs import Counts, Run
from eventlens.store.writer import Writer, writing

if TYPE_CHECKING:
    from eventlens.detection.pipeline import Settings

Input = Any
"""A path, a polars or pandas DataFrame, or a list of these."""


class Options(TypedDict, total=False):
    method: str
    machine_tags: bool
    timezone: str
    columns: Mapping[str, str]
    date_order: Literal["dmy", "mdy"] | None
    since: str | datetime | None
    until: str | datetime | None
    bbox: tuple[float, float, float, float] | None


@dataclass(frozen=True)
class Found:
    members: pl.DataFrame  # Row-aligned with the items: event (its id), burst, time.
    events: pl.DataFrame
    ids: EventIds
    calibration: dict[str, Any]


def read_inputs(
    inputs: Iterable[Input], options: Options, progress: Progress
) -> tuple[Reading, "Settings", dict[str, Any]]:
    """What was read, the detector's settings, and every option in effect for the record."""
    groups = (given if isinstance(given, list | tuple) else [given] for given in inputs)
    sources = [Path(one) if isinstance(one, PathLike) else one for group in groups for one in group]
    if not sources:
        raise InputError("name at least one input")
    reading: dict[str, Any] = dict(options)
    detecting = {name: reading.pop(name) for name in ("method", "machine_tags") if name in reading}
    read_options = ReadOptions(**reading)
    # Loading numba takes about as long as reading a large file, and can share its time.
    with ThreadPoolExecutor(max_workers=1) as background:
        pipeline = background.submit(import_module, "eventlens.detection.pipeline")
        result = read(sources, read_options, progress)
    settings = pipeline.result().Settings(**detecting)
    return result, settings, asdict(settings) | asdict(read_options)


def find(
    merged: Merge,
    settings: "Settings",
    progress: Progress,
    writer: Writer | None = None,
    before: pl.Series | None = None,
) -> Found:
    """Detect and describe events. `before` holds the earlier event ids of the first items."""
    from eventlens.describe import describe_events
    from eventlens.detection.pipeline import find_events
    from eventlens.text.words import index_words

    items = merged.items.select(SCHEMA.names())
    progress("indexing words")
    words = index_words(items)
    detection = find_events(items, words, settings, progress)
    numbers = detection.members["event"]
    ids = assign_ids(
        pl.Series(dtype=pl.Int64) if before is None else before,
        numbers,
        writer.next_event if writer else 1,
    )
    members = detection.members.select("burst", "time", event=ids.ids.gather(numbers))
    progress("describing events")
    events = describe_events(items, words, detection.members)
    if writer:
        # Not sooner: saving the events is the step that leaves a core idle.
        writer.write_items(merged)
        writer.write_members(members)
    events = events.with_columns(id=ids.ids.gather(events["event"]))
    return Found(members, events, ids, detection.calibration)


def add(
    folder: Path, inputs: Iterable[Input], options: Options, progress: Progress, demo: bool = False
) -> Run:
    """Read `inputs` into the store and bring its events up to date."""
    check_folder(folder)
    reading, settings, record = read_inputs(inputs, options, progress)
    with writing(folder, progress) as writer:
        previous = writer.previous
        if previous and previous.demo != demo:
            held = "the generated demo" if previous.demo else "real items"
            raise InputError(f"{folder} holds {held}, and the two do not mix. Use another store.")
        stored, before = writer.stored_items()
        merged = merge(stored, reading.items, next_key=writer.next_key, run=writer.run)
        rows = sum(source.kept + source.repeated for source in reading.inputs)
        tally = {
            "added": merged.added,
            "updated": merged.updated,
            "unchanged": rows - merged.added - merged.updated,
            "filtered": sum(source.filtered for source in reading.inputs),
            "unreadable": sum(source.unreadable for source in reading.inputs),
            "bad_fields": int(reading.problems["kept"].sum()),
        }
        sources = [asdict(source) for source in reading.inputs]
        report = writer.write_report(reading.problems)
        del stored, reading  # After a merge these are a second copy of the items.

        found = None
        if previous and merged.is_no_change and _same_detector(previous, settings):
            counts, calibration = replace(previous.counts, **tally), previous.calibration
        else:
            found = find(merged, settings, progress, writer, before)
            counts, calibration = _count(merged.items, found, tally), found.calibration
        progress("saving")
        finished = datetime.now(UTC).replace(microsecond=0)
        run = Run(
            writer.run, finished, __version__, demo, sources, record, calibration, counts, report
        )
        writer.publish(run, (found.events, found.ids) if found else None)
    return run


def _same_detector(run: Run, settings: "Settings") -> bool:
    return run.version == __version__ and asdict(settings).items() <= run.settings.items()


def _count(items: pl.DataFrame, found: Found, tally: dict[str, int]) -> Counts:
    return Counts(
        **tally,
        items=items.height,
        undated=found.members["event"].null_count(),
        users=items["user"].drop_nulls().n_unique(),
        events=found.events.height,
        shared_events=int((found.events["users"] > 1).sum()),
    )
