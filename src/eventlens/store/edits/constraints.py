"""What every detection calls, in this order, so that edits last."""

import sqlite3

import polars as pl

from eventlens.store.edits import log
from eventlens.store.edits.placing import placed, stored_events, with_nearest_groups


def companions(db: sqlite3.Connection, keys: pl.Series) -> pl.Series:
    """The other items that must be loaded with `keys`."""
    pins = log.pins(db)
    if pins.is_empty():
        return keys.clear()
    given = pl.col("key").is_in(keys.implode())
    return pins.filter(given.any().over("group"), ~given)["key"].alias(keys.name)


def constrain(db: sqlite3.Connection, keys: pl.Series, members: pl.DataFrame) -> pl.DataFrame:
    """The detector's `members` with the edits applied."""
    edited, pins, hidden = placed(db), log.pins(db), log.hidden(db)["key"]
    if edited is None and pins.is_empty() and hidden.is_empty():
        return members
    items = members.select("event", "burst", "time", key=keys)
    if edited is not None:
        # The detector has no say in an edit's own run, so that no other event changes.
        others = stored_events(db, keys.filter(~keys.is_in(edited["key"].implode())))
        groups = pl.concat([others.rename({"stored": "part"}), edited["key", "part"]])
        items = items.join(groups, "key", "left", maintain_order="left")
        group = pl.col("part")
    else:
        items = _with_joining(db, items.join(pins, "key", "left", maintain_order="left"))
        group = pl.coalesce("group", "event")  # Groups are numbered far above events.
    items = items.select("time", group=pl.when(~pl.col("key").is_in(hidden.implode())).then(group))
    starts = items.drop_nulls("group").group_by("group").agg(pl.min("time"))
    order = starts.sort("time", "group", nulls_last=True).with_row_index("event")
    numbers = items.join(order, "group", "left", maintain_order="left")["event"]
    return members.with_columns(numbers.cast(members.schema["event"]))


def moved_keys(db: sqlite3.Connection) -> pl.Series:
    """The items that a user put in an event by hand."""
    return log.pins(db).filter("moved")["key"]


def claimed(db: sqlite3.Connection, keys: pl.Series, before: pl.Series) -> pl.Series:
    """The earlier event ids for `assign_ids`: `before`, except where this run's edit sets one.

    `before` is row-aligned with the first of `keys`. An undo may set an id that no event has now.
    """
    if (edited := placed(db)) is None:
        return before
    items = pl.DataFrame({"key": keys.head(len(before)), "before": before})
    items = items.join(edited.with_columns(named=True), "key", "left", maintain_order="left")
    return items.select(pl.when("named").then("claim").otherwise("before")).to_series()


def _with_joining(db: sqlite3.Connection, items: pl.DataFrame) -> pl.DataFrame:
    """Give a `group` to the items that would have joined one of its parts without the edit.

    A part is what a group took from one event. A detected event that merely holds some strays of
    a part draws nothing in, and items that were in other events at the time of the edit stay out.
    """
    items = items.with_row_index("place")
    named, stored = pl.col("group").is_not_null(), pl.col("stored")
    share = pl.len().over("event", "group", "was") / pl.len().over("group", "was")
    met = items.filter(pl.col("event").is_in(pl.col("event").filter(named).implode()))
    met = met.join(stored_events(db, met["key"]), "key", "left", maintain_order="left")
    inside = named | stored.is_in(stored.filter(named).drop_nulls().implode()).fill_null(False)
    met = met.with_columns(inside=inside, share=pl.when(named).then(share))
    outside = ~pl.col("inside") & stored.is_not_null()
    # A detected event goes on from the edited events unless another brings more of its items.
    met = met.with_columns(rival=outside.sum().over("event", "stored"))
    size = pl.col("inside").sum()
    continues = (size >= pl.max("rival")) & ((pl.max("share") > 0.5) | (2 * size >= pl.len()))
    met = with_nearest_groups(met.filter(continues.over("event")), log.cuts(db))

    is_older = outside & (pl.col("key") < pl.col("next_key").max().over("group"))
    met = met.with_columns(older=is_older)
    # A new item stays with the older items of its burst.
    follows_older = (pl.col("older").any() & ~pl.col("inside").any()).over("event", "burst")
    joining = met.filter(~pl.col("older"), ~(follows_older & pl.col("burst").is_not_null()))
    return items.with_columns(items["group"].clone().scatter(joining["place"], joining["group"]))
