"""What the graph knows of the stored events: when each really was, and who was there."""

from typing import NamedTuple

import polars as pl

from eventlens.store import files
from eventlens.store.shown import USER
from eventlens.store.snapshot import Snapshot

# Of a store with more events than the first number, only the most significant take part.
ALL_EVENTS, MOST_EVENTS = 100_000, 50_000
# The small hours belong to the evening before.
DAWN = pl.duration(hours=5)
DATE = (pl.col("time") - DAWN).dt.date()


class Node(NamedTuple):
    first: int  # Days since 1970.
    last: int
    id: int
    day: int  # The first day with over half the people of the busiest.
    hour: float
    users: int
    owner: str | None  # The user of an event that has just one.
    lat: float | None
    lon: float | None
    story: str


def _among(store: Snapshot) -> str:
    leading = f"SELECT id FROM events ORDER BY significance DESC, id LIMIT {MOST_EVENTS}"
    return f"WHERE id IN ({leading})" if store.runs(last=1)[0].counts.events > ALL_EVENTS else ""


def _visits(store: Snapshot) -> pl.DataFrame:
    """A row for each `event`, `user` and `day`, with its first `time`, and `items`."""
    wanted = pl.col("event").is_not_null()
    if among := _among(store):
        ids = pl.Series([id for (id,) in store.db.execute(f"SELECT id FROM events {among}")])
        wanted = pl.col("event").is_in(ids.implode())

    def summed(visits: pl.DataFrame) -> pl.DataFrame:
        return visits.group_by("event", "user", day=DATE).agg(pl.min("time"), pl.sum("items"))

    schema = {"event": pl.Int64(), "time": pl.Datetime(), "user": pl.String()}
    one = pl.lit(1, pl.UInt32)
    tables = [summed(pl.DataFrame(schema=schema).with_columns(items=one))]
    for file in store.files():
        members = files.scan(store.folder / file.members).collect()
        items = files.scan(store.folder / file.items).select("user").collect()
        user = members.get_column(USER, default=items["user"])
        visits = members.select("event", "time", user=user, items=one)
        tables.append(summed(visits.filter(wanted).drop_nulls("time")))
    return summed(pl.concat(tables, how="vertical_relaxed"))


def _with_days(events: pl.DataFrame, visits: pl.DataFrame) -> pl.DataFrame:
    """Stray items at either end do not count, and one wrong clock moves no `day` or `hour`."""
    day, items, people = pl.col("day"), pl.col("items"), pl.col("people")
    days = (
        visits.with_columns(hour=(pl.col("time") - DAWN).dt.time().cast(pl.Int64) / 3.6e12)
        .group_by(day.cast(pl.Int64), id="event")
        .agg(pl.median("hour"), items.sum(), people=pl.len())
        .with_columns(first=day, last=day)
    )
    several = pl.col("id").is_duplicated()
    until = items.cum_sum().over("id") / items.sum().over("id")
    long = (
        days.filter(several)
        .sort("id", "day")
        .filter(until > 0.1, until.shift(fill_value=0).over("id") < 0.9)
        .with_columns(first=day.min().over("id"), last=day.max().over("id"))
        .filter(2 * people > people.max().over("id"))
        .unique("id", keep="first")
    )
    spans = pl.concat([days.filter(~several), long]).drop("items", "people")
    owners = visits.drop_nulls("user").select(id="event", owner="user").unique("id")
    return (
        events.join(spans, "id")
        .join(owners, "id", "left")
        .with_columns(owner=pl.when(pl.col("users") == 1).then("owner"))
        .sort("day", "id")
    )


def read_events(store: Snapshot) -> pl.DataFrame:
    """The dated events, with their first `terms` and the fields of a Node.

    A name or type that a user gave plays no part, so that it changes no series.
    """
    from eventlens.store.edits.labels import as_detected  # It loads numpy.

    among = _among(store)
    rows = store.db.execute(f"SELECT id, substr(terms, 1, 1000) FROM events {among}").fetchall()
    terms = pl.DataFrame(rows, {"id": pl.Int64, "terms": pl.String}, orient="row")
    return _with_days(as_detected(store.db, store.events(among).join(terms, "id")), _visits(store))
