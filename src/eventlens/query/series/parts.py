"""The days of a long event, and its sub-events: what went on at one spot without a pause."""

from dataclasses import dataclass

import polars as pl

from eventlens.base.distances import km_between
from eventlens.base.text.lexicon import PLAIN, kind_of
from eventlens.base.text.tokens import MACHINE_TAG, squash
from eventlens.query.series.nodes import DATE

PAUSE = pl.duration(hours=2)
SPOT_KM = 0.4
FEWEST_ITEMS = 5
MOST_SPOTS, MOST_SUB_EVENTS = 100, 30


@dataclass(frozen=True)
class Parts:
    days: pl.DataFrame  # day, items, users
    sub_events: pl.DataFrame  # start, end, items, users, lat, lon, name


def days_of(members: pl.DataFrame) -> pl.DataFrame:
    timed = members.select("time", "user").drop_nulls("time")
    return timed.group_by(day=pl.col("time").dt.date()).agg(**_sizes()).sort("day")


def parts_of(members: pl.DataFrame) -> Parts:
    """Both tables are empty for an event of one day or evening."""
    items = members.select("time", "user", "lat", "lon", "tags").drop_nulls("time")
    if items.select(DATE.n_unique()).item() < 2:
        items = items.clear()
    time, spot = pl.col("time"), pl.col("spot")
    items = (
        _with_spots(items)
        .sort("spot", "time")
        .with_columns(
            part=(spot.ne_missing(spot.shift()) | (time > time.shift() + PAUSE))
            .fill_null(True)
            .cum_sum()
        )
    )
    parts = (
        items.group_by("part")
        .agg(pl.median("lat", "lon"), start=time.min(), end=time.max(), **_sizes())
        .filter(pl.col("items").is_between(FEWEST_ITEMS, items.height - 1))
        .sort("users", "items", "part", descending=True)
        .head(MOST_SUB_EVENTS)
        .join(_names(items), "part", "left")
        .sort("start", "part")
    )
    columns = "start", "end", "items", "users", "lat", "lon", "name"
    return Parts(days_of(items), parts.select(columns))


def _sizes() -> dict[str, pl.Expr]:
    return {"items": pl.len(), "users": pl.col("user").drop_nulls().n_unique()}


def _with_spots(items: pl.DataFrame) -> pl.DataFrame:
    """The busiest points become spots, and take in the points around them."""
    items = items.with_columns(y=pl.col("lat").round(3), x=pl.col("lon").round(3))
    points = items.drop_nulls(["y", "x"]).group_by("y", "x").len()
    points = points.sort("len", "y", "x", descending=True).drop("len")
    centres: list[tuple[float, float]] = []
    spots = []
    for point in points.iter_rows():
        near = (at for at, centre in enumerate(centres) if km_between(*centre, *point) < SPOT_KM)
        spots.append(next(near, len(centres)))
        if spots[-1] == len(centres) < MOST_SPOTS:
            centres.append(point)
    return items.join(
        points.with_columns(spot=pl.Series(spots, dtype=pl.Int64)), ["y", "x"], "left"
    )


def _names(items: pl.DataFrame) -> pl.DataFrame:
    """The tag that covers most of each part and least of the rest, and that people share."""
    name, uses = pl.col("name"), pl.col("uses")
    tags = items.select(
        "part", "user", size=pl.len().over("part"), name=pl.col("tags").str.split(",")
    ).explode("name")
    distinct = tags.select(name.drop_nulls().unique()).with_columns(key=squash(name))
    telling = distinct.filter(kind_of(pl.col("key")) == PLAIN)["name"]
    own = uses / uses.sum().over("name")
    return (
        tags.filter(name.is_in(telling.implode()), ~name.str.contains(MACHINE_TAG))
        .group_by("part", "name")
        .agg(pl.first("size"), uses=pl.len(), users=pl.col("user").n_unique())
        .with_columns(score=own * uses / pl.col("size") * pl.col("users") ** 2)
        .filter(own > 1.5 * pl.col("size") / max(items.height, 1))
        .sort("score", "name", descending=[True, False])
        .unique("part", keep="first")
        .select("part", "name")
    )
