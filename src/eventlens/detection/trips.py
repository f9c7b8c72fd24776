"""Trips: the events of a holiday or a weekend away."""

from typing import NamedTuple

import polars as pl


class Trips(NamedTuple):
    events: pl.DataFrame
    """Each `event` that is in a trip of two events or more, and that `trip`, from 0."""
    routines: pl.DataFrame
    """What is ordinary for each owner. A whole run stores it, and a window passes it back."""


def list_visits(items: pl.DataFrame, members: pl.DataFrame) -> pl.DataFrame:
    """A row for each owner's day at an event. Those of batches of whole events may be stacked."""
    rows = items.select(owner=pl.col("user").hash()).hstack(members.select("event", "time"))
    return rows.drop_nulls().group_by("owner", "event", day=pl.col("time").dt.epoch("d")).len()


def find_trips(visits: pl.DataFrame, routines: pl.DataFrame | None = None) -> Trips:
    """Without `routines`, the visits are the whole collection."""
    starts = (pl.col("owner").diff() != 0) | (pl.col("day").diff() > 1)
    days = visits.sort("owner", "day").with_columns(trip=starts.fill_null(True).cum_sum())
    events = days.unique("event", keep="first").filter(pl.len().over("trip") > 1)
    events = events.select("event", trip=pl.col("trip").rank("dense").cast(pl.Int32) - 1)
    return Trips(events, visits.select("owner").clear())
