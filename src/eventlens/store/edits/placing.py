"""Where the store's items are, and where an edit puts them."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from eventlens.store.edits import log
from eventlens.store.identity import KEY
from eventlens.store.rows import Rows
from eventlens.store.shown import BURST, TIME
from eventlens.store.snapshot import Snapshot


def stored_places(
    store: Snapshot, events: Sequence[int], keys: Sequence[int] | pl.Series
) -> pl.DataFrame:
    """The `key`, `event`, `burst` and `time` of these items and of these events' items."""
    schema = {KEY: pl.Int64(), "event": pl.Int64(), "burst": pl.Int64(), "time": pl.Datetime("us")}
    places = pl.DataFrame(schema=schema)
    if held := store.files():
        rows = Rows(store.folder, held)
        places = rows.with_keys(pl.Series(keys, dtype=pl.Int64))
        places = rows.of_events(pl.Series(events, dtype=pl.Int64), places) if events else places
    return places.select(*schema).cast(pl.Schema(schema)).rename({KEY: "key"})


def stored_by_key(store: Snapshot, keys: Sequence[int] | pl.Series) -> pl.DataFrame:
    """As `Snapshot.stored_members`, of the items with these keys, in an event or not."""
    if not (held := store.files()):
        return store.stored_members([])
    rows = Rows(store.folder, held)
    places = rows.with_keys(pl.Series(keys, dtype=pl.Int64))
    own = places.drop("file", "row", KEY, "confidence", strict=False)
    return rows.items(places).hstack(own.rename({"burst": BURST, "time": TIME}))


def place(db: sqlite3.Connection, items: pl.DataFrame) -> None:
    """Have this run put each `key` in the event `part`, and leave all other items where they are.

    `claim` is that event's id too, or null if it is new. The table ends with the connection.
    """
    db.execute("CREATE TEMP TABLE placed (key, time, part, claim)")
    rows = items.select("key", pl.col("time").cast(pl.Int64), "part", "claim").rows()
    db.executemany("INSERT INTO placed VALUES (?, ?, ?, ?)", rows)


def placed(db: sqlite3.Connection) -> pl.DataFrame | None:
    """What `place` was given, if this is an edit's own run."""
    if not db.execute("SELECT 1 FROM temp.sqlite_master WHERE name = 'placed'").fetchone():
        return None
    return log.table(db, "key time part claim", "SELECT * FROM placed")


def stored_events(db: sqlite3.Connection, keys: pl.Series) -> pl.DataFrame:
    """Each `key` of these that the store holds, and its `stored` event from before this run."""
    path = db.execute("SELECT file FROM pragma_database_list WHERE name = 'main'").fetchone()[0]
    return stored_places(Snapshot(Path(path).parent, db), [], keys).select("key", stored="event")


def with_nearest_groups(items: pl.DataFrame, cuts: pl.DataFrame) -> pl.DataFrame:
    """Give items without a `group` one from their `event`: by a cut, their burst, or else time.

    An item that was `moved` stands among items that it does not belong with, so it draws others
    only where nothing else does.
    """
    group, time = pl.col("group"), pl.col("time").dt.epoch("us")
    draws = group.is_not_null() & ~pl.col("moved").fill_null(False) & time.is_not_null()
    anchor, at = pl.when(draws).then(group), pl.when(draws).then(time)

    def nearest(within: list[str]) -> pl.Expr:
        since, until = time - at.forward_fill(), at.backward_fill() - time
        later = pl.when(until < since).then(anchor.backward_fill())
        return pl.coalesce(later, anchor.forward_fill(), anchor.backward_fill()).over(within)

    guesses = (
        items.with_row_index("row")
        .filter(pl.col("event").is_in(pl.col("event").filter(group.is_not_null()).implode()))
        .sort("time", "key")
        .with_columns(
            before=anchor.forward_fill().over("event"),
            after=anchor.backward_fill().over("event"),
            by_burst=pl.when(pl.col("burst").is_not_null()).then(nearest(["event", "burst"])),
            by_time=nearest(["event"]),
            by_any=group.max().over("event"),
        )
        .join(cuts, ["before", "after"], "left")
    )
    by_cut = pl.when(time < pl.col("cut")).then("before").when(time >= pl.col("cut")).then("after")
    chosen = guesses.select(
        "row", group=pl.coalesce(group, by_cut, "by_burst", "by_time", "by_any")
    ).sort("row")
    return items.with_columns(items["group"].clone().scatter(chosen["row"], chosen["group"]))
