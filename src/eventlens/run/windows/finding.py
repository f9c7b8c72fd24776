"""Detect events among a whole store's items or a window's, give them ids, and describe them."""

from typing import TYPE_CHECKING, Any

import polars as pl

from eventlens.base.items import CAMERAS
from eventlens.base.progress import Progress
from eventlens.base.settings import Settings
from eventlens.read.pictures.pictures import Pictures
from eventlens.run.evidence import for_detector, gather
from eventlens.run.windows.naming import for_naming
from eventlens.store.edits.constraints import claimed, constrain, moved_keys
from eventlens.store.event_ids import assign_ids
from eventlens.store.identity import KEY, Merge
from eventlens.store.shown import FURTHER
from eventlens.store.writer import Found, Writer

if TYPE_CHECKING:
    from eventlens.detection.pipeline import Detection

# The share of an event's size in new items that may merge it into another, in a scattered window.
BRIDGE = 0.25


def find(
    merged: Merge,
    pictures: Pictures,
    settings: Settings,
    progress: Progress,
    writer: Writer | None = None,
    before: pl.Series | None = None,
) -> Found:
    """Detect over all items. `before` holds the earlier event ids of the first of them."""
    from eventlens.base.text.words import index_words
    from eventlens.describe import describe_events
    from eventlens.detection.pipeline import find_events
    from eventlens.event_types.stored import make_type_chooser

    evidence = gather(merged.items, pictures, settings, progress)
    items, keys = evidence.items, merged.items[KEY]
    progress("indexing words")
    words = index_words(items)
    if writer:
        writer.write_items(merged)
    detection = find_events(items, words, settings, progress, looks=evidence.looks)
    detected = detection.members
    before = pl.Series(dtype=pl.Int64) if before is None else before
    if writer:
        detected, before = constrain(writer.db, keys, detected), claimed(writer.db, keys, before)
    numbers = detected["event"]
    ids = assign_ids(before, numbers, writer.next_event if writer else 1)
    members = detected.select("burst", "time", event=ids.ids.gather(numbers))
    members = members.hstack(evidence.amendments)
    if detection.also.height:
        settled = keys.is_in(moved_keys(writer.db).implode() if writer else [])
        further = further_events(detection, members["event"], settled)
        members = members.hstack([further] if further.count() else [])
    progress("describing events")
    if items["folder"].count():
        items = for_naming(merged.items, items, numbers)
        words = index_words(items)
    type_chooser = make_type_chooser(settings.type_model, evidence.looks, pictures, progress)
    events, _ = describe_events(items, words, detected, type_chooser)
    if writer:
        # Not sooner: saving the events leaves a core idle.
        writer.write_members(members)
    events = events.with_columns(id=ids.ids.gather(events["event"]))
    return Found(members, events, ids, evidence.cameras, detection.calibration)


def further_events(detection: "Detection", ids: pl.Series, settled: pl.Series) -> pl.Series:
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


def find_around(
    items: pl.DataFrame,
    old: pl.DataFrame,
    touched: pl.Series,
    settings: Settings,
    calibration: dict[str, Any],
    writer: Writer,
    progress: Progress,
    revising: bool,
) -> Found:
    """Detect over a window, and keep what concerns the `touched` keys.

    `old` holds the key and event of the window's stored items, also of those that are gone.
    A window that lacks their surroundings has little ground for `revising` stored events.
    """
    from eventlens.base.text.words import index_words
    from eventlens.describe import describe_events
    from eventlens.detection.pipeline import find_events
    from eventlens.event_types.stored import make_type_chooser

    keys, table = items[KEY], for_detector(items)
    words = index_words(table)
    detected = find_events(table, words, settings, progress, calibration=calibration).members
    if not revising:
        before = keys.to_frame().join(old, KEY, "left", maintain_order="left")["event"]
        detected = detected.with_columns(event=kept_whole(detected["event"], before))
    detected = constrain(writer.db, keys, detected)
    links = detected.select(keys, "burst", "time", number="event").join(
        old.select(KEY, "event"), KEY, "full", coalesce=True
    )
    links = connected(links, touched).sort(KEY)
    kept = links.filter(pl.col(KEY).is_in(keys.implode()))
    numbers = kept["number"].rank("dense") - 1
    ids = assign_ids(claimed(writer.db, kept[KEY], kept["event"]), numbers, writer.next_event)
    members = kept.select(KEY, "burst", "time", event=ids.ids.gather(numbers))
    progress("describing events")
    # The events around them show which words are common.
    events, _ = describe_events(table, words, detected, make_type_chooser(settings.type_model))
    events = events[kept["number"].drop_nulls().unique().sort()]
    replaced = links["event"].drop_nulls().unique().to_list()
    events = events.with_columns(id=ids.ids)
    return Found(members, events, ids, CAMERAS.to_frame(), calibration, replaced)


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


def connected(links: pl.DataFrame, touched: pl.Series) -> pl.DataFrame:
    """The items that a chain of old `event`s and new `number`s leads to from a touched one."""
    reached = links[KEY].is_in(touched.implode())
    while True:
        grown = reached
        for side in links.select("event", "number"):
            grown = grown | side.is_in(side.filter(grown).unique().implode()).fill_null(False)
        if grown.sum() == reached.sum():
            return links.filter(reached)
        reached = grown
