"""What every detection calls, in this order, so that edits last."""

import sqlite3

import polars as pl

from eventlens.base.event_columns import SEPARATOR, type_weight
from eventlens.store.edits import log
from eventlens.store.edits.placing import as_placed, placed, with_nearest_groups
from eventlens.store.events import replace_events, with_terms
from eventlens.store.snapshot import Snapshot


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
        items = items.join(as_placed(db, edited, keys), "key", "left", maintain_order="left")
        group = pl.col("group")
    else:
        items = items.join(pins, "key", "left", maintain_order="left")
        items = with_nearest_groups(items, log.cuts(db))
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
    """The earlier event ids for `assign_ids`: `before`, but for those that an edit decides.

    `before` is row-aligned with the first of `keys`. An id given back is in no `events` row.
    """
    if (edited := placed(db)) is None:
        return before
    items = pl.DataFrame({"key": keys.head(len(before)), "before": before})
    items = items.join(edited.with_columns(named=True), "key", "left", maintain_order="left")
    return items.select(pl.when("named").then("claim").otherwise("before")).to_series()


def apply_labels(db: sqlite3.Connection, events: pl.DataFrame) -> pl.DataFrame:
    """Described events with the names and types that users gave them."""
    return _typed(_named(events, log.names(db)), log.types(db))


def relabel(store: Snapshot, event: int, kind: str, label: str) -> None:
    """Give a stored event a new name or type, which calls for no detection. Log it afterwards."""
    db, stored = store.db, with_terms(store, [event])
    if kind == "type":
        stored = _typed(stored, {event: label})
    else:
        from eventlens.describe.terms import list_tokens

        if earlier := list_tokens(pl.Series([log.names(db).get(event, "")]))[0]:
            without = pl.col("terms").str.replace(f"; {earlier}", ";", literal=True)
            stored = stored.with_columns(without)
        stored = _named(stored, {event: label})
    replace_events(db, [stored], [event], store.runs(last=1)[0].id + 1)


def _typed(events: pl.DataFrame, types: dict[int, str]) -> pl.DataFrame:
    if not types:
        return events
    found = pl.col("type")
    given = pl.col("id").replace_strict(types, default=found, return_dtype=pl.String)
    significance = pl.col("significance") * type_weight(given) / type_weight(found)
    return events.with_columns(significance, type=given)


def _named(events: pl.DataFrame, names: dict[int, str]) -> pl.DataFrame:
    """Place and date stay current."""
    if not names:
        return events
    from eventlens.describe.terms import list_tokens

    given = events["id"].replace_strict(names, default=None, return_dtype=pl.String)
    if not given.count():
        return events
    setting = pl.col("name").str.extract(f"({SEPARATOR}.*)").fill_null("")
    terms = pl.col("terms").str.splitn(";", 2).struct
    named_terms = pl.concat_str(terms[0], pl.lit("; "), pl.lit(list_tokens(given)), terms[1])
    return events.with_columns(
        name=pl.coalesce(pl.lit(given) + setting, "name"), terms=pl.coalesce(named_terms, "terms")
    )
