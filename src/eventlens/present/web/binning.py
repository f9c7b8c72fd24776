"""Times and places, counted in few enough bins to draw."""

from datetime import datetime
from typing import NamedTuple

import polars as pl

from eventlens.base.units import from_microseconds, to_microseconds

Box = tuple[float, float, float, float]
WORLD: Box = (-180, -90, 180, 90)
SECOND, DAY = 10**6, 86_400 * 10**6
# Bins of less than a day begin at round times, and longer ones at midnight.
_ROUND = [n * unit * SECOND for unit in (1, 60) for n in (1, 2, 5, 10, 15, 20, 30)]
_ROUND += [hours * 3600 * SECOND for hours in (1, 2, 3, 4, 6, 12)]


class Axis(NamedTuple):
    """Bins of one width, one of which begins at `origin`. Times are in microseconds."""

    origin: float
    width: float


class Periods(NamedTuple):
    """The bins of `axis` from `start` up to `end`, which cut the first and the last one short."""

    start: datetime
    end: datetime
    axis: Axis

    def bin_of(self, column: str) -> pl.Expr:
        return (pl.col(column).dt.epoch("us") - int(self.axis.origin)) // int(self.axis.width)

    def tally(self, rows: pl.DataFrame, column: str, **counts: pl.Expr) -> pl.DataFrame:
        """Each bin's `start`, `end`, and `counts` of the rows whose `column` lies in it."""
        inside = rows.filter(pl.col(column).is_between(self.start, self.end, "left"))
        origin, width = map(int, self.axis)
        edges = range(origin + width, to_microseconds(self.end), width)
        inner = [from_microseconds(edge) for edge in edges]
        return (
            pl.DataFrame({"start": [self.start, *inner], "end": [*inner, self.end]})
            .with_columns(bin=pl.int_range(pl.len()))
            .join(
                inside.group_by(bin=self.bin_of(column)).agg(**counts),
                "bin",
                "left",
                maintain_order="left",
            )
            .select(pl.col(*counts).fill_null(0), "start", "end")
        )


def periods(start: datetime, end: datetime, most: int) -> Periods:
    """At most `most` bins of a round width, from a whole second to a whole second."""
    first = to_microseconds(start) // SECOND * SECOND
    last = max(-(-to_microseconds(end) // SECOND) * SECOND, first + SECOND)
    midnight = first // DAY * DAY
    days = -((midnight - last) // (most * DAY))
    axes = [Axis(first // width * width, width) for width in _ROUND] + [Axis(midnight, days * DAY)]
    axis = next(axis for axis in axes if axis.origin + most * axis.width >= last)
    return Periods(from_microseconds(first), from_microseconds(last), axis)


def space_axes(box: Box, side: int) -> dict[str, Axis]:
    """The cells of `over_space`."""
    west, south, east, north = box
    across = east - west + (360 if west > east else 0)
    spans = {"lon": (west, across), "lat": (south, north - south)}
    return {name: Axis(low, max(span, 1e-6) / side) for name, (low, span) in spans.items()}


def over_time(
    rows: pl.DataFrame, start: datetime, end: datetime, bins: int, **counts: pl.Expr
) -> pl.DataFrame:
    """`start`, `end` and `counts` by the rows' `time`, in at most `bins` bins."""
    return periods(start, end, bins).tally(rows, "time", **counts)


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
