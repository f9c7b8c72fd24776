"""The course of an event or story: its days, and its developments, stops or spots in order."""

from dataclasses import dataclass

import polars as pl

from eventlens.base.distances import km_between
from eventlens.base.event_columns import SEPARATOR
from eventlens.base.text.lexicon import PLAIN, kind_of
from eventlens.base.text.tokens import MACHINE_TAG, squash
from eventlens.query.series.nodes import DATE

PAUSE = pl.duration(hours=2)
SPOT_KM = 0.4
FEWEST_ITEMS = 5
MOST_SPOTS, MOST_SUB_EVENTS = 100, 30
PLACES_A_DAY = 3

SUB_EVENTS = pl.Schema(
    {
        "start": pl.Datetime("us"),
        "end": pl.Datetime("us"),
        "items": pl.Int64(),
        "users": pl.Int64(),
        "lat": pl.Float64(),
        "lon": pl.Float64(),
        "name": pl.String(),
        "place": pl.String(),
        "headline": pl.String(),
        "event": pl.Int64(),
    }
)


@dataclass(frozen=True)
class Course:
    days: pl.DataFrame  # day, items, users, place. Empty for one day or evening.
    sub_events: pl.DataFrame  # Of SUB_EVENTS.


def days_of(members: pl.DataFrame) -> pl.DataFrame:
    timed = members.select("time", "user").drop_nulls("time")
    return timed.group_by(day=pl.col("time").dt.date()).agg(**_sizes()).sort("day")


def course_of(members: pl.DataFrame, events: pl.DataFrame) -> Course:
    """Of the items in `members`, with their `time`, and the rows of their one or more `events`."""
    items = members.drop_nulls("time").sort("time", "id")
    several_days = items if items.select(DATE.n_unique()).item() > 1 else items.clear()
    # Only posts have a headline.
    posts = events.drop_nulls("headline")["items"].sum()
    if items.height and 2 * posts > events["items"].sum():
        parts = _developments(items)
    elif events.height > 1:
        parts = _stops(items, events)
    else:
        parts = _spots(several_days)
    parts = pl.concat([SUB_EVENTS.to_frame(), parts], how="diagonal_relaxed")
    days = days_of(several_days).join(_places(several_days, events), "day", "left")
    return Course(days.sort("day"), parts.select(SUB_EVENTS.names()))


def _sizes() -> dict[str, pl.Expr]:
    return {"items": pl.len(), "users": pl.col("user").drop_nulls().n_unique()}


def _extent() -> dict[str, pl.Expr]:
    return {"start": pl.min("time"), "end": pl.max("time"), **_sizes()}


def _places(items: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """The places of each day's events, in order of arrival."""
    places = events.select("place", event="id").drop_nulls()
    placed = items.select("time", "event").join(places, "event", maintain_order="left")
    listed = pl.col("place").unique(maintain_order=True).head(PLACES_A_DAY).str.join(", ")
    return placed.group_by(day=pl.col("time").dt.date()).agg(listed)


def _developments(posts: pl.DataFrame) -> pl.DataFrame:
    """Each post counts for the development of its time. A lone one would tell nothing."""
    from eventlens.query.developments import find_developments

    found = find_developments(posts)
    if found.height < 2:
        return SUB_EVENTS.to_frame()
    number = (found["start"].search_sorted(posts["time"], "right").clip(1) - 1).alias("number")
    parts = posts.select("time", "user", number).group_by("number").agg(**_extent())
    return parts.join(found.drop("start").with_row_index("number"), "number").sort("start")


def _stops(items: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    what = pl.col("name").str.split(SEPARATOR).list.first()
    stops = events.select("lat", "lon", what, "place", event="id")
    return items.group_by("event").agg(**_extent()).join(stops, "event").sort("start", "event")


def _spots(items: pl.DataFrame) -> pl.DataFrame:
    """What went on at one spot without a pause."""
    time, spot = pl.col("time"), pl.col("spot")
    is_new = (spot.ne_missing(spot.shift()) | (time > time.shift() + PAUSE)).fill_null(True)
    items = _with_spots(items.select("time", "user", "lat", "lon", "tags"))
    items = items.sort("spot", "time").with_columns(part=is_new.cum_sum())
    return (
        items.group_by("part")
        .agg(pl.median("lat", "lon"), **_extent())
        .filter(pl.col("items").is_between(FEWEST_ITEMS, items.height - 1))
        .sort("users", "items", "part", descending=True)
        .head(MOST_SUB_EVENTS)
        .join(_names(items), "part", "left")
        .sort("start", "part")
    )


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
