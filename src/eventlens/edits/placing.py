"""Where the store's items are, and where an edit puts them."""

import sqlite3
from pathlib import Path

import polars as pl

from eventlens.edits import log
from eventlens.store import files
from eventlens.store.identity import KEY
from eventlens.store.snapshot import Snapshot


def stored_places(store: Snapshot) -> pl.DataFrame:
    """Every item's `key`, `event`, `burst` and `time`. All steps of an edit share one reading."""
    return store.cached("places", lambda: _read_places(store))


def _read_places(store: Snapshot) -> pl.DataFrame:
    none = {KEY: pl.Int64(), "event": pl.Int64(), "burst": pl.Int64(), "time": pl.Datetime("us")}
    tables = [pl.DataFrame(schema=none)]
    for file in store.files():
        keys = files.scan(store.folder / file.items).select(KEY).collect()
        members = files.scan(store.folder / file.members).select("event", "burst", "time")
        tables.append(keys.hstack(members.collect()))
    return pl.concat(tables, how="vertical_relaxed").rename({KEY: "key"})


def place(db: sqlite3.Connection, items: pl.DataFrame) -> None:
    """Have this run put each `key` in the event `part`, and leave all other items where they are.

    `claim` is the id that the item brings to its event. The table ends with the connection.
    """
    db.execute("CREATE TEMP TABLE placed (key, part, claim)")
    db.executemany("INSERT INTO placed VALUES (?, ?, ?)", items["key", "part", "claim"].rows())


def placed(db: sqlite3.Connection) -> pl.DataFrame | None:
    """What `place` was given, if this is an edit's own run."""
    if not db.execute("SELECT 1 FROM temp.sqlite_master WHERE name = 'placed'").fetchone():
        return None
    return log.table(db, "key part claim", "SELECT * FROM placed")


def as_placed(db: sqlite3.Connection, edited: pl.DataFrame) -> pl.DataFrame:
    """Every item's `key`, with its event after the edit as `group`."""
    path = db.execute("SELECT file FROM pragma_database_list WHERE name = 'main'").fetchone()[0]
    others = stored_places(Snapshot(Path(path).parent, db)).join(edited, "key", "anti")
    return pl.concat([others.select("key", group="event"), edited.select("key", group="part")])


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
