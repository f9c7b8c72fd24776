"""Bring a store's stories up to date, once the run's events are written."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from eventlens.run import scope as scopes
from eventlens.run.folder_names import for_describing
from eventlens.run.scope import Scope, Window
from eventlens.run.stories.describing import (
    Sample,
    describe_stories,
    draw,
    rates_of,
    stack_samples,
)
from eventlens.store import files, stories
from eventlens.store.edits import labels, replaced, story_edits, story_labels
from eventlens.store.events import among
from eventlens.store.identity import KEY
from eventlens.store.shown import amended
from eventlens.store.stories import Regrouping
from eventlens.store.writer import Writer

if TYPE_CHECKING:
    from eventlens.describe.background import Background


def to_describe(
    writer: Writer,
    change: Regrouping,
    samples: list[Sample],
    sampled: pl.DataFrame,
    whole: Scope | None,
    background: "Background | None",
    grown: pl.DataFrame | None = None,
) -> Callable[[], pl.DataFrame]:
    """A job that gives the stories' rows. It needs no database, and so can run in a thread.

    `samples` are of the events `sampled`. The store has the others, but for the new rows of
    those that have `grown`.
    """
    rates = rates_of(change.events)
    if (others := rates.filter(~pl.col("event").is_in(sampled["id"].implode()))).height:
        samples = [*samples, _stored_sample(writer, others, whole)]
    if not samples:
        return stories.with_terms(writer.store, []).clone
    stored = detected_events(writer, others["event"])
    if grown is not None:
        stored = stored.update(grown["id", "items"], "id")
    events = pl.concat([sampled.select(stored.columns), stored], how="vertical_relaxed")
    return partial(describe_stories, stack_samples(samples), change.events, events, background)


def detected_events(writer: Writer, ids: pl.Series) -> pl.DataFrame:
    return labels.as_detected(writer.db, writer.store.events(among(ids.to_list())))


def save(
    writer: Writer, change: Regrouping, rows: pl.DataFrame, members: pl.DataFrame | None = None
) -> None:
    """An edit gives the key and `event` of the `members` of the events that it has written."""
    edit = story_edits.claims(writer.db)[0]
    if edit:
        rows = _as_before(writer, change, rows, members)
    stories.regroup(writer.db, change, edit)
    old = None if change.old is None else change.old["was"].unique().to_list()
    stories.replace_rows(writer.db, rows, old)


def _as_before(
    writer: Writer, change: Regrouping, rows: pl.DataFrame, members: pl.DataFrame | None
) -> pl.DataFrame:
    """Keep the rows that an edit replaces, and give a story that had these items its row back."""
    old = stories.events_in(writer.db, None) if change.old is None else change.old
    stored = _stored_items(writer, old["event"])[KEY, "event"]
    written = change.events.filter("written")["event"]
    staying = stored.filter(~pl.col("event").is_in(written.implode()))
    if members is not None:
        staying = pl.concat([staying.join(members, KEY, "anti"), members[KEY, "event"]])

    def contents(items: pl.DataFrame, events: pl.DataFrame, story: str) -> pl.DataFrame:
        """As `replaced` takes an event's items, with each one's event in place of its time."""
        both = items.join(events.drop_nulls("kind"), "event")
        return both.select(key=KEY, time="event", event=story)

    had = stories.with_terms(writer.store, old["was"].unique().to_list())
    replaced.keep(writer.db, story_labels.as_detected(had), contents(stored, old, "was"))
    recalled = replaced.recall(writer.db, contents(staying, change.events, "story"))
    return pl.concat([rows, *recalled], how="diagonal").unique("id", keep="last")


def _stored_items(writer: Writer, events: pl.Series) -> pl.DataFrame:
    """The key, `id`, `user` and `event` of these events' items, as they were before this run."""
    held, wanted = writer.files(), pl.col("event").is_in(events.implode())
    columns = KEY, "id", "user", pl.col("event").cast(pl.Int64)
    scans = (
        writer.store.scan(held[number], (KEY, "id", "user", "taken")).filter(wanted)
        for number in files.holding(held, "events", events) or [0]
    )
    return pl.concat(amended(scan.collect()).select(columns) for scan in scans)


def _stored_sample(writer: Writer, rates: pl.DataFrame, whole: Scope | None) -> Sample:
    stored = _stored_items(writer, rates["event"])
    drawn, users = draw(stored, rates)
    keys = stored[KEY][drawn["row"]]
    places = writer.rows.with_keys(keys).with_columns(leaves=False)
    scope = scopes.of_window(writer, Window(places, writer.rows.items(places.clear()), keys), None)
    if scope.items["folder"].count():
        scope = replace(scope, whole=whole or scopes.as_stored(writer))
    members = places.join(rates, "event", maintain_order="left")
    members = members.select(pl.col("burst").cast(pl.Int64), "time", "story")
    return Sample(for_describing(scope, scope.before), members, users)
