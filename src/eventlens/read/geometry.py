"""Positions within JSON values: GeoJSON, and objects with a latitude and a longitude."""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from eventlens.read.values import each_distinct, patch

# The middle of a wider shape, such as a region, says nothing about where an item was.
_WIDEST_DEGREES = 0.5
_TOO_WIDE = f"a shape over {_WIDEST_DEGREES} degrees wide"
_NUMBER = r"""\s*["']?([-+.0-9eE]+)["']?\s*"""
_PAIR = rf"""["']coordinates["']\s*:\s*[\[(]{_NUMBER},{_NUMBER}"""
_LAT = rf"""(?i)["']_?lat(?:itude)?["']\s*:{_NUMBER}"""
_LON = rf"""(?i)["']_?(?:lon|lng|long|longitude)["']\s*:{_NUMBER}"""
_SHAPE = r"""["']coordinates["']\s*:\s*[\[(]\s*[\[(]"""


def positions(objects: pl.Series) -> pl.DataFrame:
    """`lat` and `lon` as text, however deep they lie. A shape stands for its middle."""
    pair = objects.str.extract_groups(_PAIR).struct
    lat = objects.str.extract(_LAT).fill_null(pair.field("2"))
    lon = objects.str.extract(_LON).fill_null(pair.field("1"))
    is_shape = lat.is_null() & objects.str.contains(_SHAPE)
    if is_shape.any():
        middles = each_distinct(objects.filter(is_shape), _middle).str.split_exact(",", 1).struct
        lat = patch(lat, is_shape, lambda _: middles.field("field_0"))
        lon = patch(lon, is_shape, lambda _: middles.field("field_1"))
    return pl.DataFrame({"lat": lat, "lon": lon})


def _middle(text: str) -> str:
    try:
        lons, lats = zip(*_corners(json.loads(text)), strict=True)
    except (ValueError, TypeError, OverflowError, RecursionError):
        return "a damaged shape"
    if max(lons) - min(lons) > 180:  # It crosses the date line.
        lons = tuple(lon % 360 for lon in lons)
    if max(max(lons) - min(lons), max(lats) - min(lats)) > _WIDEST_DEGREES:
        return _TOO_WIDE
    lat, lon = (min(lats) + max(lats)) / 2, (min(lons) + max(lons)) / 2
    return f"{lat:.7f},{lon - 360 if 180 < lon <= 360 else lon:.7f}"


def _corners(value: Any, *, inside: bool = False) -> Iterator[tuple[float, float]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _corners(inner, inside=name == "coordinates")
    elif isinstance(value, list):
        if inside and len(value) > 1 and not isinstance(value[0], list):
            yield float(value[0]), float(value[1])
        else:
            for inner in value:
                yield from _corners(inner, inside=inside)
