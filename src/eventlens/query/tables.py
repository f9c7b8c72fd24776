"""The tables that `export` writes, in parts that fit in memory."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from eventlens.base.choices import Exported
from eventlens.query.listing import condition, read_rows
from eventlens.query.query import Query
from eventlens.store import files
from eventlens.store.shown import USER
from eventlens.store.snapshot import Snapshot


def table_parts(store: Snapshot, what: str, query: Query) -> Iterator[pl.DataFrame]:
    """What belongs to the events that the query asks for, or the stories that it asks for."""
    if what in (Exported.events, Exported.stories):
        query = replace(query, stories=what == Exported.stories)
        test = condition(store.db, query)
        order = "significance DESC, id" if store.fits_memory else "id"
        return read_rows(store, query, f"WHERE {test.text} ORDER BY {order}", test.values)
    wanted = _wanted(store, query)
    if what == Exported.items:
        return (store.with_stories(part.filter(wanted)) for part in store.shown_parts())
    return _attendance(store, wanted)


def _wanted(store: Snapshot, query: Query) -> pl.Expr:
    """Without a filter, also the items that are in no event."""
    if query == Query():
        return pl.lit(True)
    test = condition(store.db, query)
    rows = store.db.execute(f"SELECT id FROM events WHERE {test.text}", test.values)
    return pl.col("event").is_in(pl.Series([id for (id,) in rows], dtype=pl.Int64).implode())


def _attendance(store: Snapshot, wanted: pl.Expr) -> Iterator[pl.DataFrame]:
    """A row for each known user at each event. In a large store, as each event's files are read."""
    times = dict.fromkeys(("start", "end"), pl.Datetime("us"))
    waiting = pl.DataFrame(schema={"user": str, "event": int, "items": int, **times})
    order, last_files = ("event", "start", "user"), _last_files(store)
    for number, file in enumerate(store.files()):
        members = files.scan(store.folder / file.members).collect()
        users = members.get_column(USER, default=store.scan(file, ["user"]).collect()["user"])
        rows = members.select(users.alias("user"), "event", items=1, start="time", end="time")
        rows = rows.filter(wanted).drop_nulls(["user", "event"]).cast(waiting.schema)
        both = pl.concat([waiting, rows]).group_by("user", "event")
        waiting = both.agg(pl.sum("items"), pl.min("start"), pl.max("end"))
        is_whole = pl.col("event").is_in(last_files.filter(file=number)["event"].implode())
        if (whole := waiting.filter(is_whole)).height:
            yield store.with_stories(whole.sort(order))
            waiting = waiting.filter(~is_whole)
    yield store.with_stories(waiting.sort(order))


def _last_files(store: Snapshot) -> pl.DataFrame:
    """The number of the last `file` that holds each `event`; none where all can wait to the end."""
    held = [pl.DataFrame(schema={"event": int, "file": int})]
    for number, file in enumerate([] if store.fits_memory else store.files()):
        events = files.scan(store.folder / file.members).select(pl.col("event").unique())
        held.append(events.with_columns(file=number).collect().cast(held[0].schema))
    return pl.concat(held).group_by("event").max()
