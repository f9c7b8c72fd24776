"""Which edits decided whether two items share an event."""

import json
import sqlite3
from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from eventlens.store.edits import log
from eventlens.store.edits.log import GROUPING, Edit


class Causes(NamedTuple):
    hid: Edit | None  # It hid one of the two.
    regrouped: Edit | None  # It brought them together or took them apart.
    holds: Edit | None  # The latest that fixed the event of either, whatever the detector says.


def causes_of(db: sqlite3.Connection, places: pl.DataFrame, rows: Sequence[int]) -> Causes:
    """`places` holds the `key`, `event` and `time` of the two `rows` and of their events' items."""
    pair = places[list(rows)].to_dicts()
    keys = [item["key"] for item in pair]
    hidden = log.hidden(db).filter(pl.col("key").is_in(keys))["key"].to_list()
    if hidden:
        return Causes(_touching(db, "kind = 'hide'", hidden)[0], None, None)
    if any(item["event"] is None for item in pair):
        return Causes(None, None, None)
    events = [places.filter(event=item["event"])["key"] for item in pair]
    same = pair[0]["event"] == pair[1]["event"]
    regrouped, holds = None, None
    # Back through the edits, with the items that each one's event held at the time.
    for edit in _touching(db, f"kind IN {GROUPING}", pl.concat(events).to_list()):
        query = "SELECT key, part, was FROM edit_items WHERE edit = ?"
        recorded = log.table(db, "key part was", query, [edit.id])
        timed = recorded.join(places.select("key", "time"), "key", "left")
        a, b = sides = [_entry(edit, timed, *side) for side in zip(pair, events, strict=True)]
        holds = holds or (edit if a or b else None)
        if a and b and (a["part"] == b["part"]) == same != (a["was"] == b["was"]):
            regrouped = edit
            break
        events = [
            recorded.filter(pl.col("was").eq_missing(side["was"]))["key"] if side else event
            for side, event in zip(sides, events, strict=True)
        ]
    return Causes(None, regrouped, holds)


def _entry(
    edit: Edit, recorded: pl.DataFrame, item: dict[str, Any], event: pl.Series
) -> dict[str, Any] | None:
    """What `edit` recorded of an item or, if that came later, of the neighbour that drew it in."""
    is_other = pl.col("key") != item["key"]
    was_moved = pl.col("part").ne_missing(pl.col("was")) & (edit.kind == "move")
    apart = (pl.col("time") - pl.lit(item["time"], pl.Datetime("us"))).abs()
    found = recorded.filter(~is_other | pl.col("key").is_in(event.implode()))
    return next(found.sort(is_other, was_moved, apart, nulls_last=True).iter_rows(named=True), None)


def _touching(db: sqlite3.Connection, condition: str, keys: list[int]) -> list[Edit]:
    """The edits that stand and recorded any of these items, the latest first."""
    found = db.execute(
        f"SELECT DISTINCT id FROM edits JOIN edit_items ON edit = id WHERE {condition} "
        "AND NOT undone AND key IN (SELECT value FROM json_each(?)) ORDER BY id DESC",
        [json.dumps(keys)],
    )
    return [edit for (id,) in found.fetchall() for edit in log.edits(db, id)]
