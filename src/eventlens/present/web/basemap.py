"""A map that needs no network: land from tzfpy's time zones, and the gazetteer's towns."""

import json
import threading
from functools import cache
from typing import Any

import numpy as np
import polars as pl
import tzfpy

from eventlens.present.web.binning import Box, within

TOWNS = 60
# Outlines are drawn to about this many steps across the view.
STEPS = 700
_loading = threading.Lock()


def land(box: Box) -> list[list[list[float]]]:
    """Rings of longitude and latitude. Outside the view they run along a margin around it."""
    west, south, east, north = box
    if west > east:
        return land((west, south, 180, north)) + land((-180, south, east, north))
    step = max(east - west, north - south, 1e-3) / STEPS
    low = np.array([west, south]) - STEPS / 2 * step
    high = np.array([east, north]) + STEPS / 2 * step
    with _loading:
        rings, lows, highs = _rings()
    seen = (highs >= low).all(1) & (lows <= high).all(1) & ((highs - lows).max(1) > 2 * step)
    outlines = (_simplified(rings[ring].clip(low, high), step) for ring in np.flatnonzero(seen))
    return [outline.tolist() for outline in outlines if len(outline) > 2]


def towns(box: Box) -> list[dict[str, Any]]:
    """The largest towns in the view."""
    with _loading:
        table = _towns()
    return table.filter(within(box)).head(TOWNS).to_dicts()


def _simplified(ring: np.ndarray, step: float) -> np.ndarray:
    """One point of each grid cell where the outline turns."""
    cells = np.rint(ring / step)
    moves = (cells != np.roll(cells, 1, 0)).any(1)
    ring, cells = ring[moves], cells[moves]
    come, go = cells - np.roll(cells, 1, 0), np.roll(cells, -1, 0) - cells
    turns = (come[:, 0] * go[:, 1] != come[:, 1] * go[:, 0]) | ((come * go).sum(1) < 0)
    return ring[turns].round(max(0, int(-np.log10(step)) + 2))


@cache
def _rings() -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """The outer rings of all zones but the oceans', and the corners of their boxes."""
    rings = [
        np.array(polygon[0], np.float32)
        for zone in tzfpy.timezonenames()
        if not zone.startswith("Etc/")
        for feature in json.loads(tzfpy.get_tz_polygon_geojson(zone))["features"]
        for polygon in feature["geometry"]["coordinates"]
    ]
    return rings, np.array([r.min(0) for r in rings]), np.array([r.max(0) for r in rings])


@cache
def _towns() -> pl.DataFrame:
    from eventlens.base.gazetteer import RADIUS_KM, RADIUS_POWER, load_towns

    table = load_towns()
    x, y, z = table["point"].to_numpy().astype(float).T
    return table.select(
        "name",
        population=((pl.col("radius") / RADIUS_KM) ** (1 / RADIUS_POWER)).round().cast(pl.Int64),
        lat=np.degrees(np.arctan2(z, np.hypot(x, y))).round(4),
        lon=np.degrees(np.arctan2(y, x)).round(4),
    ).sort("population", descending=True)
