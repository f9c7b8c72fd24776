"""What a camera's own GPS times say about its clock."""

import polars as pl

from eventlens.base.units import DAY, HOUR, MINUTE, WEEK
from eventlens.read.zones import localise

TOLERANCE = 2 * MINUTE
"""A clock this close to right is left alone."""

_FRESH = 30  # Seconds within which fresh fixes agree.
_ROLLOVER = 1024 * WEEK  # Old receivers lose count of the weeks.


def gps_offsets(shots: pl.DataFrame) -> pl.DataFrame:
    """`session`, its `seconds` (0 for a confirmed clock) and the `fixes` that show them.

    A stale fix stands still while the clock runs on. So a correction takes three fixes that keep
    step with the clock over ten minutes.
    """
    fixes = shots.filter(
        pl.col("gps_time").dt.year() > 2000,
        pl.any_horizontal(pl.col("utc_offset", "lat").is_not_null()),
    ).unique(["stretch", "gps_time"], keep="first", maintain_order=True)
    stated = pl.col("utc_offset").cast(pl.Int64) * MINUTE
    instants = fixes.with_columns(taken="gps_time")
    zones = localise(instants, fixes["utc_offset"].is_null(), "UTC")["utc_offset"]
    gps, seconds = pl.col("gps_time").dt.epoch("s"), pl.col("seconds")
    fixes = fixes.with_columns(utc_offset=zones).with_columns(seconds=gps + stated - pl.col("time"))

    right = fixes.filter(seconds.abs() < TOLERANCE)
    confirmed = right.group_by("session").agg(seconds=pl.lit(0, pl.Int64), fixes=pl.len())
    # Some devices write local time for GPS time, or get its date wrong. A phone knows its zone.
    mistaken = (
        ((gps - pl.col("time")).abs() < TOLERANCE)
        | ((seconds.abs() - DAY).abs() < 10 * MINUTE)
        | ((seconds + _ROLLOVER).abs() < DAY)
        | (pl.col("phone") & (((seconds + TOLERANCE) % (HOUR // 2)) < 2 * TOLERANCE))
    )
    corrected = (
        fixes.join(confirmed, "session", "anti")
        .filter(~mistaken, seconds >= seconds.max().over("session") - _FRESH)
        .sort("stretch", "seconds")
        .with_columns(run=(seconds.diff().fill_null(0) > _FRESH).cum_sum().over("stretch"))
        .with_columns(
            seconds.median().cast(pl.Int64).over("stretch", "run"),
            fixes=pl.len().over("stretch", "run"),
            span=(gps.max() - gps.min()).over("stretch", "run"),
        )
        .filter(pl.col("fixes") >= 3, pl.col("span") >= 10 * MINUTE)
        # Where the clock is right at other times, fixes that always lag are the likelier story.
        .filter(
            ~(
                pl.col("stretch").is_in(right["stretch"].implode())
                & seconds.is_between(-HOUR // 2, 0)
            )
        )
        .group_by("session")
        .agg(pl.col("seconds", "fixes").max())
    )
    return pl.concat([confirmed, corrected]).sort("session")
