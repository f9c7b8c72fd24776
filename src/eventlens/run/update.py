"""Bring a store's events up to date: choose the scope, and detect in memory or in ranges."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import polars as pl

from eventlens import __version__
from eventlens.base.items import SCHEMA
from eventlens.base.progress import Progress
from eventlens.base.settings import AUTO, Settings
from eventlens.read.pictures.pictures import Pictures
from eventlens.run import scope as scopes
from eventlens.run import window as windows
from eventlens.run.evidence import has_evidence, looks_of
from eventlens.run.finish import (
    BACKGROUND,
    ROUTINES,
    Found,
    count,
    describe,
    finish,
    save_background,
    stored_background,
)
from eventlens.run.folder_names import for_describing
from eventlens.run.memory import can_use_ranges
from eventlens.run.outcome import Outcome
from eventlens.run.request import Changes, Request
from eventlens.run.scope import Scope
from eventlens.run.stories import grouping, saving
from eventlens.store.identity import KEY
from eventlens.store.runs import Counts
from eventlens.store.shown import AMENDMENTS
from eventlens.store.snapshot import EVENTS
from eventlens.store.writer import Writer

if TYPE_CHECKING:
    from eventlens.detection.pipeline import Detection

USAGE = "usage"
# What is global is worked out again when the store is this many times as large as it was then.
GROWTH = 1.2


def update(request: Request, changes: Changes) -> Outcome:
    writer, settings, held = request.writer, request.settings, request.held.items
    is_current = _is_current(request, changes)
    if request.tables:
        return _in_ranges(request, changes, is_current)
    if is_current and changes.is_none:
        return Outcome(changes.counts)
    limits, total = settings.limits, held + changes.counts.added - changes.counts.removed
    is_large = held > 0 and total > limits.memory_items
    fewest = limits.window_pictures if changes.descriptor else limits.window_items
    # A busy stream cannot wait for a run over everything.
    can_wait = not (settings.streamed and held >= limits.stream_items)
    is_stale = total > GROWTH * writer.fitted_on or not (is_large or writer.has_statistics(USAGE))
    suits_window = is_current and settings.method == AUTO and min(held, total) >= fewest
    suits_window &= not (can_wait and is_stale)

    whole = None
    if suits_window and (has_evidence(changes.fresh, settings) or writer.rows.hold_media()):
        suits_window = not is_large
        whole = scopes.of_everything(request, changes) if suits_window else None
    if suits_window and (window := windows.around(request, changes, whole, can_wait)):
        if not request.expires:  # What was usual in the days that go is still the best guide.
            _forget_removed(writer, changes, settings)
        _forget_routines(writer, changes)
        return run(request, scopes.of_window(writer, window, whole), changes.counts)
    wants_ranges = is_large or settings.out_of_core or (settings.cluster and held >= fewest)
    if wants_ranges and can_use_ranges(settings, writer.previous, request.sources):
        return _in_ranges(request, changes, is_current)
    whole = whole or scopes.of_everything(request, changes)
    writer.write_items(whole.items, changes.left[KEY])
    return run(request, whole, changes.counts)


def regroup(request: Request, keys: pl.Series) -> Outcome:
    """Carry out an edit of these items' events. It has them described anew, and detects nothing."""
    from eventlens.detection.pipeline import Detection

    writer, settings = request.writer, request.settings
    _ensure_background(request)
    if settings.method != AUTO:  # A paper's items may be in several events, which detection finds.
        nothing = writer.rows.items(writer.rows.with_keys(keys.clear()))
        scope = scopes.of_everything(request, Changes(request.held, nothing, nothing, None))
        writer.write_items(scope.items, keys.clear())
        return run(request, scope, request.held, is_edit=True)
    window = windows.of_keys(writer, keys)
    scope = scopes.of_window(writer, window, None)
    if scope.items["folder"].count():
        scope = scopes.of_window(writer, window, scopes.as_stored(writer))
    if settings.descriptor == "siglip":  # Only then do pictures have a say in events' types.
        looks = looks_of(scope.items, request.pictures, settings, request.progress)
        scope = replace(scope, evidence=replace(scope.evidence, looks=looks))
    stored = window.places.drop("file", "row", KEY, "leaves", *AMENDMENTS, strict=False)
    numbered = stored.with_columns(pl.col("event").rank("dense").cast(pl.Int32) - 1)
    return run(request, scope, request.held, Detection(numbered, {}), is_edit=True)


def regroup_stories(request: Request) -> None:
    """Carry out an edit that moves whole events."""
    writer, none = request.writer, EVENTS.to_frame()
    _ensure_background(request)
    change = grouping.regroup(writer.db, grouping.FOUND.to_frame(), [], [])
    rows = saving.to_describe(writer, change, [], none, None, stored_background(writer))()
    saving.save(writer, change, rows)


def run(
    request: Request,
    scope: Scope,
    counts: Counts,
    given: "Detection | None" = None,
    is_edit: bool = False,
) -> Outcome:
    """Detect over `scope`, unless the result is `given`, and write what follows from it."""
    writer = request.writer
    found, calibration = in_memory(
        scope, request.pictures, request.settings, request.progress, writer, given, is_edit
    )
    counts = replace(count(counts, scope, found.members, writer), recomputed=scope.items.height)
    return Outcome(counts, "window" if scope.window else "everything", calibration)


def in_memory(
    scope: Scope,
    pictures: Pictures,
    settings: Settings,
    progress: Progress,
    writer: Writer | None = None,
    detection: "Detection | None" = None,
    is_edit: bool = False,
) -> tuple[Found, dict[str, Any]]:
    """Also gives the calibration. A window reads what is global, and a whole run stores it."""
    from eventlens.base.text.words import index_words
    from eventlens.detection.pipeline import Known, find_events
    from eventlens.event_types.stored import make_type_chooser

    items, looks = scope.evidence.items, scope.evidence.looks
    progress("indexing words")
    words = index_words(items)
    if detection is None:
        known = None
        if scope.window and writer and writer.previous:
            known = Known.of(writer.previous.calibration, writer.statistics(USAGE))
        detection = find_events(items, words, settings, progress, looks=looks, known=known)
        if writer and detection.statistics:
            writer.write_statistics(USAGE, detection.statistics.to_table())
    background = stored_background(writer) if writer and (scope.window or is_edit) else None
    type_chooser = make_type_chooser(settings.type_model, looks, pictures, progress)
    found = finish(scope, words, detection, type_chooser, writer, progress, background)
    return found, detection.calibration


def _in_ranges(request: Request, changes: Changes, is_current: bool) -> Outcome:
    from eventlens.run.ranges.driver import Load, detect_in_ranges
    from eventlens.run.ranges.reading import WAS

    writer, leaving, fresh = request.writer, changes.left[KEY], changes.fresh
    was = pl.Series(dtype=pl.Int64).clear(fresh.height)
    if len(leaving):
        was = scopes.events_of(fresh, writer.rows.with_keys(leaving))
    load = Load(leaving, fresh.with_columns(was.alias(WAS)), request.tables)
    return detect_in_ranges(
        *(writer, request.settings, load, changes.counts, is_current and changes.is_none),
        *(request.progress, request.pictures.workers),
    )


def _is_current(request: Request, changes: Changes) -> bool:
    """Whether the stored events came about as this run would make them."""
    previous, settings = request.writer.previous, request.settings
    return bool(
        previous
        and previous.version == __version__
        and previous.settings.groups_like(settings)
        and previous.settings.descriptor == changes.descriptor
        and not settings.vectors  # New vectors change no item.
    )


def _ensure_background(request: Request) -> None:
    """A store of format 1 has none. One that fits in memory gets it before its first edit."""
    from eventlens.base.text.words import index_words
    from eventlens.event_types.stored import TypeChooser

    writer = request.writer
    if writer.has_statistics(BACKGROUND):
        return
    if request.held.items <= request.settings.limits.memory_items:
        whole = scopes.as_stored(writer)
        members = writer.rows.places(pl.col(KEY).is_not_null())
        items = for_describing(whole, whole.before)
        save_background(writer, describe(items, index_words(items), members, TypeChooser())[1])


def _forget_removed(writer: Writer, changes: Changes, settings: Settings) -> None:
    """Take the words and places of removed items out of the stored usage."""
    gone = changes.left.join(changes.fresh, KEY, "anti")
    if gone.is_empty() or (table := writer.statistics(USAGE)) is None:
        return
    from eventlens.base.text.words import index_words
    from eventlens.detection.statistics import Statistics
    from eventlens.detection.world import prepare

    tags = pl.concat_str("tags", "folder", separator=",", ignore_nulls=True)
    gone = gone.with_columns(tags=tags).select(SCHEMA.names())
    material = prepare(gone, index_words(gone), settings.machine_tags)
    if len(material.bursts.owner):
        writer.write_statistics(USAGE, Statistics.from_table(table).without(material).to_table())


def _forget_routines(writer: Writer, changes: Changes) -> None:
    """A routine holds a user's home, so it goes with their last item."""
    gone = changes.left.join(changes.fresh, KEY, "anti")["user"].drop_nulls()
    if gone.is_empty() or (routines := writer.statistics(ROUTINES)) is None:
        return
    from eventlens.base.text.fingerprints import fingerprint

    held = writer.rows.users_among(gone.unique())
    lost = held.join(gone.value_counts(name="len"), ["user", "len"])["user"]
    if len(lost):
        theirs = pl.col("owner", "household").is_in(pl.Series(fingerprint(lost).value).implode())
        writer.write_statistics(ROUTINES, routines.remove(pl.any_horizontal(theirs)))
