"""Times and places, counted in few enough bins to draw."""

from datetime import datetime, timedelta
from typing import NamedTuple

import polars as pl

from eventlens.base.units import to_microseconds

Box = tuple[float, float, float, float]
WORLD: Box = (-180, -90, 180, 90)


class Axis(NamedTuple):
    """Bins of one width, one of which begins at `origin`. Times are in microseconds."""

    origin: float
    width: float


def time_axis(start: datetime, end: datetime, bins: int) -> Axis:
    """The bins of `over_time`."""
    start, width, _ = _time_bins(start, end, bins)
    return Axis(to_microseconds(start), width * 10**6)


def space_axes(box: Box, side: int) -> dict[str, Axis]:
    """The cells of `over_space`."""
    west, south, east, north = box
    across = east - west + (360 if west > east else 0)
    spans = {"lon": (west, across), "lat": (south, north - south)}
    return {name: Axis(low, max(span, 1e-6) / side) for name, (low, span) in spans.items()}


def _time_bins(start: datetime, end: datetime, most: int) -> tuple[datetime, int, int]:
    """The first bin's start, the seconds in each, and how many there are."""
    start = start.replace(microsecond=0)
    seconds = max(-((start - end) // timedelta(seconds=1)), 1)
    width = -(-seconds // most)
    return start, width, -(-seconds // width)


def over_time(
    rows: pl.DataFrame, start: datetime, end: datetime, bins: int, **counts: pl.Expr
) -> pl.DataFrame:
    """`start`, `end` and `counts` by the rows' `time`, in at most `bins` bins of whole seconds.

    Rows outside the range count in its first or last bin.
    """
    start, width, bins = _time_bins(start, end, bins)
    place = ((pl.col("time") - start).dt.total_seconds() // width).clip(0, bins - 1)
    counted = rows.drop_nulls("time").group_by(bin=place).agg(**counts)
    edge = pl.lit(start) + pl.duration(seconds=pl.col("bin") * width)
    return (
        pl.select(bin=pl.int_range(bins))
        .join(counted, "bin", "left", maintain_order="left")
        .select(pl.col(*counts).fill_null(0), start=edge, end=edge + timedelta(seconds=width))
    )


def over_space(rows: pl.DataFrame, box: Box | None, side: int, **counts: pl.Expr) -> pl.DataFrame:
    """The mean place and `counts` in each of `side` by `side` cells of `box` or the rows' own.

    A row weighs as its `events`, if it has that column.
    """
    rows = rows.drop_nulls(["lat", "lon"])
    cell = {
        f"{name} cell": ((pl.col(name) - axis.origin) % 360 / axis.width).floor().clip(0, side - 1)
        for name, axis in space_axes(box or box_of(rows) or WORLD, side).items()
    }
    place, weight = pl.col("lat", "lon"), pl.col("events")
    mean = (place * weight).sum() / weight.sum() if "events" in rows.columns else place.mean()
    return rows.group_by(**cell, maintain_order=True).agg(mean, **counts).drop(*cell)


def box_of(rows: pl.DataFrame) -> Box | None:
    lat, lon = pl.col("lat"), pl.col("lon")
    box = rows.select(w=lon.min(), s=lat.min(), e=lon.max(), n=lat.max()).row(0)
    return None if None in box else box


def within(box: Box) -> pl.Expr:
    west, south, east, north = box
    lon = pl.col("lon")
    across = (lon >= west) | (lon <= east) if west > east else lon.is_between(west, east)
    return across & pl.col("lat").is_between(south, north)
