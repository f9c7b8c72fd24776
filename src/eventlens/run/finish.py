"""The last steps of every run: apply the edits, keep the ids, describe, count and publish.

What a run adds to each item goes into `members`, and what it says of each event into `describe`.
"""

from concurrent.futures import ThreadPoolExecutor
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
from eventlens.run.folder_names import for_describing
from eventlens.run.outcome import Outcome
from eventlens.run.request import Request
from eventlens.run.scope import Scope, Window, concerned, kept_whole
from eventlens.run.stories import describing, grouping, saving
from eventlens.store import erasing, reposts
from eventlens.store.edits import story_edits
from eventlens.store.edits.constraints import claimed, constrain, moved_keys
from eventlens.store.event_ids import EventIds, assign_ids
from eventlens.store.identity import KEY
from eventlens.store.runs import Counts, Run
from eventlens.store.shown import FURTHER
from eventlens.store.snapshot import STORIES
from eventlens.store.stories import Regrouping
from eventlens.store.writer import Writer

if TYPE_CHECKING:
    from eventlens.base.text.words import Words
    from eventlens.describe.background import Background
    from eventlens.detection.pipeline import Detection
    from eventlens.event_types.stored import TypeChooser

BACKGROUND, ROUTINES = "background", "routines"
_last_background: "list[Background]" = []


@dataclass(frozen=True)
class Found:
    members: pl.DataFrame
    """Each item's `event` by id, `burst`, `time` and amendments. A window's have their keys."""
    events: pl.DataFrame
    stories: pl.DataFrame
    """The rows of those of several events, each with a number as its `id`."""
    cameras: pl.DataFrame

    def all_stories(self) -> pl.DataFrame:
        """STORIES, with those of lone events."""
        several = self.stories.with_columns(story_ids(pl.col("id")))
        lone = self.events.with_columns(id="story", events=1, kind=None).join(several, "id", "anti")
        return pl.concat(table.select(STORIES.names()).cast(STORIES) for table in (several, lone))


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
    evidence, topics = scope.evidence, grouping.of_several_events(members)
    members = members.drop("story", strict=False)
    if window and window.keeps_events:
        members = members.with_columns(event=kept_whole(members["event"], before))
    if writer:
        members, before = constrain(writer.db, keys, members), claimed(writer.db, keys, before)
    numbers, kept, replaced = members["event"], None, None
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

    change = _find_stories(scope, members.with_columns(topics), kept, replaced, ids, writer)

    progress("describing events")
    items = for_describing(scope, members["event"])
    words = words if items is evidence.items else index_words(items)
    events, own = describe(items, words, members, type_chooser, background)
    events = with_stories(events, change.events)
    sample = describing.sample_of(items, members, describing.rates_of(change.events))
    background, members = background or own, members.hstack([keys])
    if writer:
        writer.write_cameras(evidence.cameras)
    if writer and window and kept is not None and replaced is not None:
        members = members.filter(kept)
        larger = _grown_events(writer, window, change)
        job = saving.to_describe(writer, change, [sample], events, scope.whole, background, larger)
        with ThreadPoolExecutor(1) as aside:
            described = aside.submit(job)
            _write_window(writer, window, members, events, larger, ids, replaced)
        stories = described.result()
    else:
        with ThreadPoolExecutor(1) as aside:  # Not sooner: saving the events leaves a core idle.
            described = aside.submit(
                describing.describe_stories, sample, change.events, events, background
            )
            if writer:
                writer.write_members(members.drop(KEY))
                save_background(writer, background)
                writer.write_events(ids, [events], None)
        stories = described.result()
    if writer:
        saving.save(writer, change, stories, members)
    return Found(members if window else members.drop(KEY), events, stories, evidence.cameras)


def with_stories(events: pl.DataFrame, placed: pl.DataFrame) -> pl.DataFrame:
    """The rows of `events`, each with the story that `placed` has for it."""
    stories = placed.select(story_ids(pl.col("story")), id="event")
    own = events.select("id").join(stories, "id", "left", maintain_order="left")
    return events.drop("story", strict=False).with_columns(own["story"])


def _find_stories(
    scope: Scope,
    members: pl.DataFrame,
    kept: pl.Series | None,
    replaced: list[int] | None,
    ids: EventIds,
    writer: Writer | None,
) -> Regrouping:
    """A window writes the events of its `kept` items, and sees the others as they are stored."""
    from eventlens.detection.trips import find_trips, list_visits

    written, trips = members["event"], None
    if kept is not None:
        members = members.with_columns(written.zip_with(kept, scope.before))
    is_edit = writer and story_edits.claims(writer.db)[0]
    if not is_edit and members["event"].count():
        routines = writer.statistics(ROUTINES) if writer and scope.window else None
        trips, routines = find_trips(list_visits(scope.evidence.items, members), routines)
        if writer and not scope.window:
            writer.write_statistics(ROUTINES, routines)
    found = grouping.unite(grouping.count_votes(members), trips)
    if is_edit:
        origins = pl.DataFrame({"event": members["event"], "origin": scope.before}).drop_nulls()
        found = found.join(
            origins.group_by("event").agg(pl.col("origin").mode().min()), "event", "left"
        )
    if scope.window:
        found = found.with_columns(written=pl.col("event").is_in(written.unique().implode()))
    if scope.window and scope.window.joining is not None and replaced is not None:
        # These only grow. They are in no group but their own.
        grown = scope.window.joining.with_columns(story=pl.lit(None, pl.Int32))
        grown = grouping.unite(grouping.count_votes(grown), None)
        sizes = writer.events(grown["event"].to_list())["items"] if writer else 0
        grown = grown.sort("event").with_columns(pl.col("items") + sizes, written=True)
        found = pl.concat([found, grown], how="diagonal")
    return grouping.regroup(writer.db if writer else None, found, replaced, ids.redirects)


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
    return events.with_columns(id=ids), own


def save_background(writer: Writer, background: "Background") -> None:
    writer.write_statistics(BACKGROUND, background.table)


def stored_background(writer: Writer) -> "Background | None":
    """A stream's batches all ask for the same one, so it is sorted only once."""
    from eventlens.describe.background import Background

    if (table := writer.statistics(BACKGROUND)) is None:
        return None
    if not (_last_background and _last_background[0].table is table):
        _last_background[:] = [Background(table)]
    return _last_background[0]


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
        replace(
            outcome.counts,
            events=writer.event_count,
            shared_events=writer.shared_count,
            stories=writer.db.execute("SELECT count(*) FROM stories").fetchone()[0],
        ),
        writer.write_report(chain([reading.problems], outcome.problems)),
    )
    reposts.forget(writer.db, "by", intake.leaving_users(reading, request.gone_users))
    if run.counts.removed:
        erasing.owe_words(writer.db)
    writer.publish(run, outcome.scope)
    return run


def _grown_events(writer: Writer, window: Window, change: Regrouping) -> pl.DataFrame | None:
    """The new rows of the events that items join without a detection."""
    if window.joining is None or window.joining.is_empty():
        return None
    from eventlens.run.partners import grown

    larger = writer.events(window.joining["event"].to_list())
    return with_stories(grown(larger, window.joining, window.fresh), change.events)


def _write_window(
    writer: Writer,
    window: Window,
    members: pl.DataFrame,
    events: pl.DataFrame,
    larger: pl.DataFrame | None,
    ids: EventIds,
    replaced: list[int],
) -> None:
    if larger is not None and window.joining is not None:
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
