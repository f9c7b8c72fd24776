"""Where each event was: its centre, how far it spread, and the name of the place."""

import numpy as np
import polars as pl

from eventlens.base.gazetteer import chord, find_towns, load_countries, load_towns, to_points
from eventlens.base.kernel import kernel
from eventlens.base.ranks import gather
from eventlens.base.text.fingerprints import fingerprint
from eventlens.base.text.tokens import tokenize
from eventlens.base.units import EARTH_KM
from eventlens.describe.background import pair_keys
from eventlens.describe.contributions import Contributions

CANDIDATES = 16
LOCAL_KM, REGIONAL_KM = 100, 500
# A town names an event that has at least half of its located items this close to its centre.
TOWN_KM = 50


def locate_events(items: pl.DataFrame, contributions: Contributions) -> pl.DataFrame:
    """lat, lon, spread (the mean km from there), place, country, town (a gazetteer row or -1)."""
    lat, lon = (items[name].to_numpy()[contributions.rows] for name in ("lat", "lon"))
    centre = np.full(contributions.events, -1, np.int64)
    spread, gathered = (
        np.full(contributions.events, np.nan),
        np.zeros(contributions.events, np.bool_),
    )
    points, picks = to_points(lat, lon), np.zeros(CANDIDATES, np.int64)
    starts, draw = contributions.row_starts, contributions.draw[contributions.rows]
    _find_medoids(starts, lat, lon, points, draw, picks, centre, spread, gathered)
    lat, lon = (np.where(centre < 0, np.nan, axis[centre]) for axis in (lat, lon))
    town, far = find_towns(lat, lon)
    found = pl.DataFrame({"lat": lat, "lon": lon, "spread": spread}, nan_to_null=True)
    # A collection with no coordinates never pays for the gazetteer.
    towns = load_towns() if town.max() >= 0 else pl.DataFrame({"name": [""], "country": [""]})
    name, country = gather(towns["name"], town), gather(towns["country"], town)
    return found.with_columns(
        place=pl.when(pl.Series(gathered))
        .then(pl.when(pl.Series(far)).then("near " + name).otherwise(name))
        .when(pl.col("spread") <= REGIONAL_KM)
        .then(country),
        country=country,
        town=pl.Series(np.where(gathered, town, -1)),
    )


def names_town(prints: np.ndarray, town: np.ndarray, *, parts: bool = False) -> np.ndarray:
    """Whether each fingerprint is that of a name of its town or, with `parts`, of a word in it."""
    rows = np.flatnonzero(np.bincount(town + 1)[1:])
    if not len(rows):
        return np.zeros(len(prints), np.bool_)
    towns = load_towns().select("name", "aliases")[rows]
    aliases = towns.select(town=rows, alias="aliases").explode("alias")
    keys = [pair_keys(aliases["town"].to_numpy(), aliases["alias"].to_numpy())]
    if parts:
        words = tokenize(towns["name"])
        keys.append(pair_keys(rows[words["row"]], fingerprint(words["token"]).value))
    known = pl.Series(np.concatenate(keys)).implode()
    return pl.Series(pair_keys(town, prints)).is_in(known).to_numpy()


def names_country(prints: np.ndarray, country: pl.Series) -> np.ndarray:
    """Whether each fingerprint is that of a name of its country, in one of many languages."""
    if country.null_count() == len(country):
        return np.zeros(len(prints), np.bool_)
    known = load_countries().explode("aliases")
    keys = known["aliases"] ^ known["country"].hash()
    return (pl.Series(prints) ^ country.hash()).is_in(keys.implode()).to_numpy()


@kernel
def _find_medoids(
    starts: np.ndarray,
    lat: np.ndarray,
    lon: np.ndarray,
    points: np.ndarray,
    draw: np.ndarray,
    picks: np.ndarray,
    centre: np.ndarray,
    spread: np.ndarray,
    gathered: np.ndarray,
) -> None:
    """Of a few items, drawn by their content, the one that is nearest to all the others."""
    for event in range(len(centre)):
        first, last = starts[event], starts[event + 1]
        located = 0
        for i in range(first, last):
            located += points[i, 0] == points[i, 0]
        picked = min(located, CANDIDATES)
        for slot in range(picked):
            picks[slot] = -1
        slot = -1
        for i in range(first, last):
            if points[i, 0] == points[i, 0]:
                slot = slot + 1 if located <= CANDIDATES else draw[i] % CANDIDATES
                if picks[slot] < 0 or draw[i] < draw[picks[slot]]:
                    picks[slot] = i
        best, least = -1, 0
        for slot in range(picked):
            pick = picks[slot]
            if pick < 0 or (best >= 0 and lat[pick] == lat[best] and lon[pick] == lon[best]):
                continue
            # Whole metres add up the same in any order.
            metres = near = 0
            for i in range(first, last):
                km = chord(points, pick, points, i)
                if km <= TOWN_KM:
                    metres, near = metres + int(1000 * km), near + 1
                elif km == km:
                    metres += int(2000 * EARTH_KM * np.arcsin(min(km / EARTH_KM / 2, 1.0)))
            earlier = lat[pick] < lat[best] or (lat[pick] == lat[best] and lon[pick] < lon[best])
            if best < 0 or metres < least or (metres == least and earlier):
                best, least = pick, metres
                spread[event], gathered[event] = metres / 1000 / located, 2 * near >= located
        centre[event] = best
