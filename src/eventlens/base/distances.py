"""Short distances between places, with the Earth taken as flat around the first."""

import math

import polars as pl

from eventlens.base.units import KM_PER_DEGREE


def km_to(lat: pl.Expr | float, lon: pl.Expr | float) -> pl.Expr:
    """From the columns `lat` and `lon`."""
    east = ((pl.col("lon") - lon + 180) % 360 - 180) * pl.col("lat").radians().cos()
    return KM_PER_DEGREE * (east**2 + (pl.col("lat") - lat) ** 2).sqrt()


def km_between(lat: float, lon: float, other_lat: float, other_lon: float) -> float:
    east = ((lon - other_lon + 180) % 360 - 180) * math.cos(math.radians(lat))
    return KM_PER_DEGREE * math.hypot(east, lat - other_lat)
