"""A scope: the items that one run in memory works on. It is everything, or a window."""

from dataclasses import dataclass

import polars as pl
import polars.selectors as cs

from eventlens.base.items import stack
from eventlens.base.progress import Progress
from eventlens.base.settings import Settings
from eventlens.read.pictures.pictures import Pictures
from eventlens.run.evidence import Evidence, for_detector, gather
from eventlens.run.request import Changes, Request
from eventlens.store.identity import KEY
from eventlens.store.shown import AMENDMENTS
from eventlens.store.writer import Writer

# The share of an event's size in new items that may merge it into another, in a scattered window.
BRIDGE = 0.25


@dataclass(frozen=True)
class Window:
    """How a scope's items lie among the rest of the store."""

    places: pl.DataFrame
    """Of its stored items, with their memberships. An item that is gone or replaced `leaves`."""
    fresh: pl.DataFrame
    """The new and the changed items."""
    touched: pl.Series
    """The keys of the items that changed. Only the events that they lead to are replaced."""
    joining: pl.DataFrame | None = None
    """The memberships of fresh items that are not in the scope, as they carry on a stored burst."""
    keeps_events: bool = False
    """Whether it lacks so much of its stored events' surroundings that it must split none."""


@dataclass(frozen=True)
class Scope:
    items: pl.DataFrame
    """As they are stored, with their keys."""
    before: pl.Series
    """The event that each was in."""
    evidence: Evidence
    window: Window | None = None
    whole: "Scope | None" = None
    """Everything, for a window of a store whose pictures, folders or people are judged together."""


def of_new_items(
    items: pl.DataFrame, pictures: Pictures, settings: Settings, progress: Progress
) -> Scope:
    before = pl.Series(dtype=pl.Int64).clear(items.height)
    return Scope(items, before, gather(items, pictures, settings, progress))


def of_everything(request: Request, changes: Changes) -> Scope:
    """The stored items that stay as they are, in the files' order, and then the fresh ones."""
    stored, events = request.writer.stored_items()
    needs = request.pictures, request.settings, request.progress
    if stored is None:
        return of_new_items(changes.fresh, *needs)
    stays = ~stored[KEY].is_in(changes.left[KEY].implode())
    left = pl.DataFrame({KEY: stored[KEY], "event": events}).filter(~stays)
    before = pl.concat([events.filter(stays), events_of(changes.fresh, left)])
    items = stack([stored.filter(stays), changes.fresh]).rechunk()
    return Scope(items, before, gather(items, *needs))


def of_window(writer: Writer, window: Window, whole: Scope | None) -> Scope:
    fresh = window.fresh
    if window.joining is not None:
        fresh = fresh.join(window.joining, KEY, "anti", maintain_order="left")
    staying = window.places.filter(~pl.col("leaves"))
    items = stack([writer.rows.items(staying), fresh]).rechunk()
    evidence = whole.evidence.of(items[KEY]) if whole else _as_stored(writer, items, staying)
    return Scope(items, events_of(items, window.places), evidence, window, whole)


def as_stored(writer: Writer) -> Scope:
    """Everything, with the evidence that the last run left."""
    items = writer.store.items()
    as_read = items.drop("event", *AMENDMENTS, strict=False)
    return Scope(as_read, items["event"], _as_stored(writer, as_read, items))


def _as_stored(writer: Writer, items: pl.DataFrame, members: pl.DataFrame) -> Evidence:
    amendments = members.select(cs.by_name(AMENDMENTS, require_all=False)).get_columns()
    table = for_detector(items.hstack(amendments))
    return Evidence(items[KEY], table, None, amendments, writer.store.cameras())


def events_of(items: pl.DataFrame, places: pl.DataFrame) -> pl.Series:
    events = places.select(KEY, pl.col("event").cast(pl.Int64))
    return items.select(KEY).join(events, KEY, "left", maintain_order="left")["event"]


def kept_whole(found: pl.Series, before: pl.Series) -> pl.Series:
    """The events `found`, numbered anew, with each earlier event in one piece.

    A new item follows the event that fills most of its group. Others merge into that one only if
    the new items are many beside them.
    """
    rows = pl.DataFrame({"found": found.cast(pl.Int64), "before": before})
    moves = rows.drop_nulls().group_by(rows.columns).len()
    moves = moves.sort("len", *rows.columns, descending=True)
    new = rows.filter(pl.col("before").is_null()).group_by("found").len("new")
    moves = moves.join(new, "found", "left", maintain_order="left")
    chief = pl.col("before").first().over("found")
    merges = pl.col("new") >= BRIDGE * pl.col("len").sum().over("before")
    moves = moves.with_columns(chief=chief, heir=pl.when(merges).then(chief).otherwise("before"))
    heirs, chiefs = (moves.unique(side, keep="first") for side in ("before", "found"))
    event = pl.coalesce(
        "before", pl.col("found").replace_strict(*chiefs["found", "chief"], default=None)
    )
    event = pl.coalesce(event.replace(*heirs["before", "heir"]), -1 - pl.col("found"))
    return rows.select(event.rank("dense") - 1).to_series().cast(found.dtype)


def concerned(scope: Scope, window: Window, found: pl.Series) -> tuple[pl.Series, list[int]]:
    """The items that a chain of old and `found` events leads to from a touched one, as a mask.

    Also gives the old events on those chains, which the run replaces.
    """
    touched = pl.col(KEY).is_in(window.touched.implode())
    old = window.places.filter(touched)["event"].drop_nulls().cast(pl.Int64)
    reached = scope.items.select(touched).to_series()
    reached |= scope.before.is_in(old.implode()).fill_null(False)
    while True:
        count = reached.sum()
        for side in (found, scope.before):
            reached |= side.is_in(side.filter(reached).unique().implode()).fill_null(False)
        if reached.sum() == count:
            replaced = pl.concat([old, scope.before.filter(reached).drop_nulls()])
            return reached, replaced.unique().to_list()
