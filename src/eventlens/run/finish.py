"""The last steps of every run: apply the edits, keep the ids, describe, count and publish.

What a run adds to each item goes into `members`, and what it says of each event into `describe`.
"""

from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from eventlens.base.event_columns import story_ids
from eventlens.base.progress import Progress
from eventlens.base.settings import Settings
from eventlens.run import intake
from eventlens.run.folder_names import for_naming
from eventlens.run.outcome import Outcome
from eventlens.run.request import Request
from eventlens.run.scope import Scope, Window, concerned, kept_whole
from eventlens.store import erasing, reposts
from eventlens.store.edits.constraints import claimed, constrain, moved_keys
from eventlens.store.event_ids import EventIds, assign_ids
from eventlens.store.identity import KEY
from eventlens.store.runs import Counts, Run
from eventlens.store.shown import FURTHER
from eventlens.store.writer import Writer

if TYPE_CHECKING:
    from eventlens.base.text.words import Words
    from eventlens.describe.background import Background
    from eventlens.detection.pipeline import Detection
    from eventlens.event_types.stored import TypeChooser

BACKGROUND = "background"


@dataclass(frozen=True)
class Found:
    members: pl.DataFrame
    """Each item's `event` by id, `burst`, `time` and amendments. A window's have their keys."""
    events: pl.DataFrame
    cameras: pl.DataFrame


def finish(
    scope: Scope,
    words: "Words",
    detection: "Detection",
    type_chooser: "TypeChooser",
    writer: Writer | None,
    progress: Progress,
    background: "Background | None" = None,
) -> Found:
    """Without a `writer`, as for a new store. Without a `background`, the scope is its own."""
    from eventlens.base.text.words import index_words

    keys, before, window, members = scope.items[KEY], scope.before, scope.window, detection.members
    evidence = scope.evidence
    if window and window.keeps_events:
        members = members.with_columns(event=kept_whole(members["event"], before))
    if writer:
        members, before = constrain(writer.db, keys, members), claimed(writer.db, keys, before)
    numbers = members["event"]
    if window:
        kept, replaced = concerned(scope, window, numbers)
        numbers = _dense(numbers.set(~kept, None))[0]
    ids = assign_ids(before, numbers, writer.next_event if writer else 1)
    members = members.select(pl.exclude("event"), event=ids.ids.gather(numbers))
    members = members.hstack(evidence.amendments)
    if detection.also.height:
        settled = keys.is_in(moved_keys(writer.db).implode() if writer else [])
        further = _further_events(detection, members["event"], settled)
        members = members.hstack([further] if further.count() else [])

    progress("describing events")
    items = for_describing(scope, members["event"])
    words = words if items is evidence.items else index_words(items)
    events, own = describe(items, words, members, type_chooser, background)
    if writer:
        writer.write_cameras(evidence.cameras)
    if writer and window:
        members = members.hstack([keys]).filter(kept)
        _write_window(writer, window, members, events, ids, replaced)
    elif writer:
        writer.write_members(members)  # Not sooner: saving the events leaves a core idle.
        save_background(writer, background or own)
        writer.write_events(ids, [events], None)
    return Found(members, events, evidence.cameras)


def describe(
    items: pl.DataFrame,
    words: "Words",
    members: pl.DataFrame,
    type_chooser: "TypeChooser",
    background: "Background | None" = None,
) -> tuple[pl.DataFrame, "Background"]:
    """A row for each id in the `event` of `members`, and what these items alone count."""
    from eventlens.describe import describe_events

    numbers, ids = _dense(members["event"])
    numbered = members.with_columns(event=numbers)
    events, own = describe_events(items, words, numbered, type_chooser, background)
    return events.with_columns(id=ids).with_columns(
        story=story_ids(pl.col("id")).alias("story")
    ), own


def for_describing(scope: Scope, events: pl.Series) -> pl.DataFrame:
    """The items with the folders that may name an event, as judged over the whole library."""
    if not scope.items["folder"].count():
        return scope.evidence.items
    if not (whole := scope.whole):
        return for_naming(scope.items, scope.evidence.items, events)
    numbered = whole.items.select(KEY).with_row_index("row")
    rows = scope.items.select(KEY).join(numbered, KEY, maintain_order="left")["row"]
    events = whole.before.clone().scatter(rows, events.fill_null(scope.before))
    return for_naming(whole.items, whole.evidence.items, events)[rows]


def save_background(writer: Writer, background: "Background") -> None:
    writer.write_statistics(BACKGROUND, background.table)


def stored_background(writer: Writer) -> "Background | None":
    from eventlens.describe.background import Background

    table = writer.statistics(BACKGROUND)
    return None if table is None else Background(table)


def count(counts: Counts, scope: Scope, members: pl.DataFrame, writer: Writer) -> Counts:
    """With the items, users and undated items that the store holds once `members` are written."""
    undated, window = _undated(members), scope.window
    if window:
        is_replaced = pl.col("leaves") | pl.col(KEY).is_in(members[KEY].implode())
        undated += counts.undated - _undated(window.places.filter(is_replaced))
    if window and not scope.whole:
        users = counts.users + _gained_users(writer, window)
    else:
        users = (scope.whole or scope).evidence.items["user"].drop_nulls().hash().n_unique()
    items = counts.items + counts.added - counts.removed if window else members.height
    return replace(counts, items=items, users=users, undated=undated)


def publish(
    request: Request, outcome: Outcome, settings: Settings, version: str, demo: bool
) -> Run:
    """Record the run, and make all that it wrote show at once."""
    writer, reading, previous = request.writer, request.reading, request.writer.previous
    request.progress("saving")
    is_whole = outcome.scope == "everything"
    run = Run(
        writer.run,
        datetime.now(UTC).replace(microsecond=0),
        version,
        demo,
        [asdict(source) for source in (*reading.inputs, *outcome.inputs)],
        settings,
        previous.calibration if previous and not is_whole else outcome.calibration,
        replace(outcome.counts, events=writer.event_count, shared_events=writer.shared_count),
        writer.write_report(chain([reading.problems], outcome.problems)),
    )
    reposts.forget(writer.db, "by", intake.leaving_users(reading, request.gone_users))
    if run.counts.removed:
        erasing.owe_words(writer.db)
    writer.publish(run, outcome.scope)
    return run


def _write_window(
    writer: Writer,
    window: Window,
    members: pl.DataFrame,
    events: pl.DataFrame,
    ids: EventIds,
    replaced: list[int],
) -> None:
    if window.joining is not None and window.joining.height:
        from eventlens.run.partners import grown

        larger = writer.events(window.joining["event"].to_list())
        larger = grown(larger, window.joining, window.fresh)
        members = pl.concat([members, window.joining], how="diagonal_relaxed")
        events = pl.concat([events.select(larger.columns), larger])
        replaced = [*replaced, *larger["id"]]
    writer.write_patch(window.places, window.fresh, members)
    writer.write_events(ids, [events], replaced)


def _dense(events: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The events numbered from 0 in their order, and the event that each number stands for."""
    distinct = events.drop_nulls().unique().sort().cast(pl.Int64)
    if len(distinct) > len(events) // 100 and (span := distinct[-1] + 1) < 4 * len(events):
        numbers = np.zeros(span, np.int32)  # A table is many times quicker than ranking.
        numbers[distinct] = np.arange(len(distinct))
        return pl.Series("event", numbers).gather(events), distinct
    return (events.rank("dense").cast(pl.Int32) - 1).alias("event"), distinct


def _undated(members: pl.DataFrame) -> int:
    return int((members["event"].is_null() & members["time"].is_null()).sum())


def _gained_users(writer: Writer, window: Window) -> int:
    """The users who come with the fresh items, less those whose last item leaves."""
    left, come = writer.rows.items(window.places.filter("leaves"))["user"], window.fresh["user"]
    if (users := pl.concat([left, come]).drop_nulls().unique()).is_empty():
        return 0
    held = writer.rows.users_among(users)
    lost = held.join(left.value_counts(name="len"), ["user", "len"])["user"]
    staying = pl.concat([held["user"].filter(~held["user"].is_in(lost.implode())), come])
    return staying.drop_nulls().n_unique() - held.height


def _further_events(detection: "Detection", ids: pl.Series, settled: pl.Series) -> pl.Series:
    """Each item's other events, given the `ids` of the events that the items ended up in.

    Edits may have regrouped a detected event, so it goes by the id that most of its items have.
    An item that is hidden, or `settled` by hand, is in no other event.
    """
    items = pl.DataFrame({"event": detection.members["event"].cast(pl.Int64), "id": ids})
    heirs = items.drop_nulls().group_by("event", "id").len()
    heirs = heirs.sort("len", "id", descending=[True, False]).unique("event", keep="first")
    rows = detection.also["row"]
    visits = (
        detection.also.cast(pl.Int64)
        .with_columns(own=ids.gather(rows))
        .filter(~settled.gather(rows))
        .join(heirs, "event")
        .filter(pl.col("id") != pl.col("own"))
        .group_by("row")
        .agg(pl.col("id").unique().sort().alias(FURTHER))
    )
    every = pl.select(row=pl.int_range(len(ids)))
    return every.join(visits, "row", "left", maintain_order="left")[FURTHER]
