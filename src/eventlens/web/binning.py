"""Times and places, counted in few enough bins to draw."""

from datetime import datetime, timedelta

import polars as pl

Box = tuple[float, float, float, float]
WORLD: Box = (-180, -90, 180, 90)


def over_time(
    rows: pl.DataFrame, start: datetime, end: datetime, bins: int, **counts: pl.Expr
) -> pl.DataFrame:
    """`start`, `end` and `counts` by the rows' `time`, in at most `bins` bins of whole seconds.

    Rows outside the range count in its first or last bin.
    """
    start = start.replace(microsecond=0)
    seconds = max(-((start - end) // timedelta(seconds=1)), 1)
    width = -(-seconds // bins)
    bins = -(-seconds // width)
    place = ((pl.col("time") - start).dt.total_seconds() // width).clip(0, bins - 1)
    counted = rows.drop_nulls("time").group_by(bin=place).agg(**counts)
    edge = pl.lit(start) + pl.duration(seconds=pl.col("bin") * width)
    return (
        pl.select(bin=pl.int_range(bins))
        .join(counted, "bin", "left", maintain_order="left")
        .select(pl.col(*counts).fill_null(0), start=edge, end=edge + timedelta(seconds=width))
    )


def over_space(rows: pl.DataFrame, box: Box | None, side: int, **counts: pl.Expr) -> pl.DataFrame:
    """The mean place and `counts` in each of `side` by `side` cells of `box` or the rows' own."""
    rows = rows.drop_nulls(["lat", "lon"])
    lat, lon = pl.col("lat"), pl.col("lon")
    if box is None and rows.height:
        box = rows.select(w=lon.min(), s=lat.min(), e=lon.max(), n=lat.max()).row(0)
    west, south, east, north = box or WORLD
    spans = {
        "x": ((lon - west) % 360, east - west + (360 if west > east else 0)),
        "y": (lat - south, north - south),
    }
    cell = {
        axis: (offset / max(span, 1e-6) * side).floor().clip(0, side - 1)
        for axis, (offset, span) in spans.items()
    }
    cells = rows.group_by(**cell, maintain_order=True).agg(lat.mean(), lon.mean(), **counts)
    return cells.drop(*cell)


def within(box: Box) -> pl.Expr:
    west, south, east, north = box
    lon = pl.col("lon")
    across = (lon >= west) | (lon <= east) if west > east else lon.is_between(west, east)
    return across & pl.col("lat").is_between(south, north)
