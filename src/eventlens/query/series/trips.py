"""A person's consecutive days away from home."""

import polars as pl

from eventlens.base.distances import km_to

AWAY_KM = 100
HOME_DEGREES = 0.5
# Home is where a person is seen in the most weeks, and in at least so many.
HOME_WEEKS = 3
# A trip survives two days without a placed photo.
STEP_DAYS = 3
LONGEST_DAYS = 90


def find_trips(events: pl.DataFrame, visits: pl.DataFrame) -> pl.DataFrame:
    """Each trip's `user`, the `key` of its first item, and its `events` in a list for each day."""
    lat, lon, day = pl.col("lat"), pl.col("lon"), pl.col("day")
    # The centre of a wider event says little about where any one person was.
    local = events.filter(pl.col("reach") == "local").select("lat", "lon", event="id")
    seen = visits.join(local, "event").with_columns(day.cast(pl.Int64))
    if visits["user"].count():  # Otherwise the whole collection counts as one person's.
        seen = seen.drop_nulls("user")
    homes = (
        seen.group_by("user", row=lat // HOME_DEGREES, column=lon // HOME_DEGREES)
        .agg(weeks=(day // 7).n_unique(), home_lat=lat.median(), home_lon=lon.median())
        .filter(pl.col("weeks") >= HOME_WEEKS)
        .sort("weeks", "row", "column", descending=True)
        .unique("user", keep="first")
    )
    away = km_to(pl.col("home_lat"), pl.col("home_lon")) > AWAY_KM
    goes_on = (
        pl.col("user").eq_missing(pl.col("user").shift()) & away.shift() & (day.diff() <= STEP_DAYS)
    )
    return (
        seen.join(homes, "user", nulls_equal=True)
        .sort("user", "time", "key")
        .with_columns(trip=(~goes_on.fill_null(False)).cum_sum())
        .filter(away)
        .filter((day.max() - day.min()).over("trip").is_between(1, LONGEST_DAYS))
        .unique(["trip", "event"], keep="first", maintain_order=True)
        .group_by("trip", "day", maintain_order=True)
        .agg(pl.first("user", "key"), "event")
        .group_by("trip", maintain_order=True)
        .agg(pl.first("user", "key"), events="event")
        .filter(pl.col("events").list.len() > 1)
        .drop("trip")
    )
