"""The world's towns, from GeoNames (geonames.org, CC BY 4.0)."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from eventlens.base import geonames
from eventlens.base.cache import cached_table
from eventlens.base.errors import InputError
from eventlens.base.kernel import kernel
from eventlens.base.text.distinct import number_hashes
from eventlens.base.text.fingerprints import fingerprint
from eventlens.base.text.tokens import squash
from eventlens.base.units import EARTH_KM

# Towns are sorted into cells, this many to a degree.
CELLS = 4
CELL_KM = 108 / CELLS  # A little less than a cell's height.
# Nearer than the first a point is in a town, and beyond the second it is near none.
IN_KM, NEAR_KM = 15.0, 80.0
# A town's radius is the first times its population to the power of the second.
RADIUS_KM, RADIUS_POWER = 0.06, 0.36
# A city (200,000 people) names its small suburbs (under 50,000) this far beyond its own radius.
SPRAWL, CITY_RADIUS, SUBURB_RADIUS = 1.5, 4.9, 2.95
# The languages in which a country's name is known as such.
LANGUAGES = """
    ar bg ca cs da de el en es eu fa fi fr he hi hr hu id it ja ko nb nl pl pt ro ru sk sr sv th tr
    uk vi zh zh_Hant
"""
# Raise this when a cached table changes.
LAYOUT = 1


@cache
def load_towns() -> pl.DataFrame:
    """name, country, region, cell, point, radius, and the fingerprints of all its names."""
    return cached("towns", _build_towns)


@cache
def load_countries() -> pl.DataFrame:
    """country, and the fingerprints of its names in LANGUAGES."""
    return cached("countries", _build_countries)


def cached(name: str, build: Callable[[], pl.DataFrame]) -> pl.DataFrame:
    """The table of this name from the user's cache folder, built on first use."""
    return cached_table(f"{name}-{geonames.RELEASE}-{LAYOUT}", build)


class Town(NamedTuple):
    name: str
    country: str
    lat: float
    lon: float


def towns_called(text: str) -> list[Town]:
    """The towns of this name, the largest first. A comma and a country may follow the name."""
    name, _, country = text.encode(errors="replace").decode().partition(",")
    keys = pl.select(squash(pl.lit(pl.Series([name, country])))).to_series()
    town_print, country_print = (pl.lit(value) for value in fingerprint(keys).value)
    towns = load_towns().filter(pl.col("aliases").list.contains(town_print))
    if keys[1]:
        called = load_countries().filter(pl.col("aliases").list.contains(country_print))["country"]
        own = squash(pl.col("country")) == keys[1]
        towns = towns.filter(own | pl.col("country").is_in(called.implode()))
    if not keys[0] or towns.is_empty():
        raise InputError(
            f"no town is called {text[:100]!r}. Give TOWN, TOWN,KM, TOWN,COUNTRY,KM or LAT,LON,KM."
        )
    towns = towns.sort("radius", descending=True, maintain_order=True)
    return [
        Town(
            own, land, math.degrees(math.atan2(z, math.hypot(x, y))), math.degrees(math.atan2(y, x))
        )
        for own, land, (x, y, z) in towns.select("name", "country", "point").rows()
    ]


def find_towns(lat: np.ndarray, lon: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row of `load_towns` a person would name for each point (or -1), and if it is far off."""
    # Many share a spot, such as the middle of a town, so each is looked up once.
    spot, firsts = number_hashes(
        pl.DataFrame([lat, lon], orient="col").hash_rows().to_numpy() | np.uint64(1)
    )
    lat, lon = lat[firsts], lon[firsts]
    town, far = np.full(len(lat), -1, np.int64), np.zeros(len(lat), np.bool_)
    if not np.isnan(lat).all():
        towns = load_towns()
        per_cell = np.bincount(towns["cell"].to_numpy() + 1, minlength=181 * 360 * CELLS**2)
        points, cell_starts = to_points(lat, lon), np.cumsum(per_cell)
        seats, radius, region = (towns[name].to_numpy() for name in ("point", "radius", "region"))
        widest = np.zeros(len(per_cell), np.float32)
        np.maximum.at(widest, towns["cell"].to_numpy(), radius.astype(np.float32))
        _search(lat, lon, points, cell_starts, widest, seats, radius, region, town, far)
    return town[spot], far[spot]


def to_points(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Kilometres from the Earth's centre on three axes, which know no date line and no pole."""
    north, east = np.radians(lat, dtype=np.float32), np.radians(lon, dtype=np.float32)
    ring = EARTH_KM * np.cos(north)
    return np.stack([ring * np.cos(east), ring * np.sin(east), EARTH_KM * np.sin(north)], axis=1)


@kernel
def chord(these: np.ndarray, a: int, those: np.ndarray, b: int) -> float:
    x, y, z = these[a, 0] - those[b, 0], these[a, 1] - those[b, 1], these[a, 2] - those[b, 2]
    return np.sqrt(x * x + y * y + z * z)


@kernel
def _search(
    lat: np.ndarray,
    lon: np.ndarray,
    points: np.ndarray,
    cell_starts: np.ndarray,
    widest: np.ndarray,
    town_points: np.ndarray,
    radius: np.ndarray,
    region: np.ndarray,
    town: np.ndarray,
    far: np.ndarray,
) -> None:
    """The nearest town, or the largest city of the same region that reaches over the point.

    `widest` is the largest radius in each cell. Most cells are too far off for that to count.
    """
    around = 360 * CELLS
    for i in range(len(lat)):
        if lat[i] != lat[i]:
            continue
        for limit in (2 * IN_KM, NEAR_KM):
            rise = limit / 111 * CELLS
            run = min(rise / max(np.cos(lat[i] * np.pi / 180), 1e-3), around / 2)
            row, column = (lat[i] + 90) * CELLS, (lon[i] + 180) * CELLS + around
            nearest = city = hub = -1
            least, outside, bound = np.inf, 0.0, np.inf
            own = int(row) * around + int(column) % around
            for t in range(cell_starts[own], cell_starts[own + 1]):
                km = chord(points, i, town_points, t)
                if km < limit:
                    bound = min(bound, km * km / radius[t])
            narrowing = max(np.cos((abs(lat[i]) + 2) * np.pi / 180), 0.0)
            for r in range(int(max(row - rise, 0.0)), int(min(row + rise, 180.0 * CELLS)) + 1):
                for c in range(int(column - run), int(column + run) + 1):
                    cell = r * around + c % around
                    up = max(r - row, row - r - 1, 0.0)
                    across = max(c - column, column - c - 1, 0.0) * narrowing
                    gap = CELL_KM * np.sqrt(up * up + across * across)
                    if gap > SPRAWL * widest[cell] and gap * gap > bound * widest[cell]:
                        continue
                    for t in range(cell_starts[cell], cell_starts[cell + 1]):
                        km = chord(points, i, town_points, t)
                        if km < limit and km * km < least * radius[t]:
                            nearest, least, outside = t, km * km / radius[t], km - radius[t]
                        if km < radius[t] and (city < 0 or radius[t] > radius[city]):
                            city = t
                        if km < SPRAWL * radius[t] and (hub < 0 or radius[t] > radius[hub]):
                            hub = t
            if nearest >= 0:
                if hub >= 0 and radius[nearest] < SUBURB_RADIUS and radius[hub] > CITY_RADIUS:
                    city = hub
                town[i] = city if city >= 0 and region[city] == region[nearest] else nearest
                far[i] = outside > IN_KM
                break


def _build_countries() -> pl.DataFrame:
    from babel import Locale

    countries = geonames.country_names()
    rows = [
        (countries[code], name)
        for language in LANGUAGES.split()
        for code, name in Locale.parse(language).territories.items()
        if code in countries
    ]
    names = pl.DataFrame(rows, schema=["country", "name"], orient="row").unique()
    aliases = fingerprint(names.select(squash(pl.col("name"))).to_series()).value
    return names.with_columns(aliases=aliases).group_by("country").agg("aliases")


def read_towns() -> pl.DataFrame:
    """GeoNames' fields, `names` and `cell`, row for row with `load_towns`."""
    row = ((pl.col("latitude") + 90) * CELLS).cast(pl.Int32)
    column = ((pl.col("longitude") + 180) * CELLS).cast(pl.Int32) % (360 * CELLS)
    towns = geonames.towns().with_columns(cell=row * 360 * CELLS + column)
    return towns.sort("cell", maintain_order=True)


def _build_towns() -> pl.DataFrame:
    towns = read_towns()
    names = towns["names"]
    spelled = names.explode().to_frame().select(squash(pl.first())).to_series()
    aliases = pl.DataFrame(
        {
            "town": np.repeat(np.arange(towns.height), names.list.len()),
            "aliases": fingerprint(spelled).value,
        }
    )
    return towns.select(
        "name",
        aliases.group_by("town", maintain_order=True).agg(pl.col("aliases").unique())["aliases"],
        country=pl.col("countrycode").replace(geonames.country_names()),
        region=(pl.col("countrycode") + pl.col("admin1code")).rank("dense"),
        cell="cell",
        point=pl.Series(to_points(towns["latitude"].to_numpy(), towns["longitude"].to_numpy())),
        # How far a town's name carries, in km: 1 for a village, 7 for Lyon, 19 for London.
        radius=RADIUS_KM * pl.col("population").clip(1000) ** RADIUS_POWER,
    )
