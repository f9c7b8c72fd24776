"""Where each event was: its centre, how far it spread, and the name of the place."""

import numpy as np
import polars as pl

from eventlens.base.gazetteer import chord, find_towns, load_countries, load_towns, to_points
from eventlens.base.kernel import kernel
from eventlens.base.place_names import COUNTRY, TOWN, load_places
from eventlens.base.ranks import Best
from eventlens.base.text.fingerprints import fingerprint
from eventlens.base.text.tokens import tokenize
from eventlens.base.text.words import Words
from eventlens.base.units import EARTH_KM
from eventlens.describe.background import pair_keys
from eventlens.describe.contributions import Contributions
from eventlens.describe.folder_places import find_folder_places
from eventlens.describe.mentions import find_named_places
from eventlens.describe.terms import list_tokens

CANDIDATES = 16
LOCAL_KM, REGIONAL_KM = 100, 500
# A town names an event that has at least half of its located items this close to its centre.
TOWN_KM = 50
# Posts' geotags are believed when so many authors, or most of them, were this close to the centre.
WITNESSES, SPOT_KM = 3, 15
# About so many of an event's posts are searched for places, or of a trip's photos placed.
ITEMS_READ = 100
# An area names a trip if it holds the first share of it, and finds it in a search with the second.
COVERED, SEARCHED = 0.75, 0.05


def locate_events(
    items: pl.DataFrame,
    words: Words,
    contributions: Contributions,
    posts: np.ndarray,
    trips: pl.Series | None = None,
) -> pl.DataFrame:
    """lat, lon, spread (the mean km from there), place, country, town, terms and folder.

    `town` is a row of the gazetteer or -1, and `terms` are the words of the place's names. The
    place of each of the `trips` is the area that covers it. `folder` is one that is named after a
    place, which stands in where the items give none.
    """
    found = _locate(items, words, contributions, posts, trips)
    found = found.with_columns(folder=pl.lit(None, pl.String))
    if (
        not items["folder"].count()
        or (named := find_folder_places(items, contributions)).is_empty()
    ):
        return found
    found = found.with_columns(found["folder"].clone().scatter(named["event"], named["folder"]))
    named = named.filter(found["lat"].is_null()[named["event"]])
    facts = load_places()[named["row"]]
    lent = {
        "place": facts["name"],
        "country": load_places()["name"][facts["country"]],
        "terms": facts["terms"],
    }
    return found.with_columns(
        found[column].clone().scatter(named["event"], values) for column, values in lent.items()
    )


def _locate(
    items: pl.DataFrame,
    words: Words,
    contributions: Contributions,
    posts: np.ndarray,
    trips: pl.Series | None,
) -> pl.DataFrame:
    lat, lon = (items[name].to_numpy()[contributions.rows] for name in ("lat", "lon"))
    centre = np.full(contributions.events, -1, np.int64)
    spread, gathered = (
        np.full(contributions.events, np.nan),
        np.zeros(contributions.events, np.bool_),
    )
    points, picks = to_points(lat, lon), np.zeros(CANDIDATES, np.int64)
    starts, draw = contributions.row_starts, contributions.draw[contributions.rows]
    _find_medoids(starts, lat, lon, points, draw, picks, centre, spread, gathered)
    middle = [np.where(centre < 0, np.nan, axis[centre]) for axis in (lat, lon)]
    town, far = find_towns(*middle)
    found = pl.DataFrame(
        {"lat": middle[0], "lon": middle[1], "spread": spread, "far": far, "gathered": gathered},
        nan_to_null=True,
    ).with_columns(row=pl.Series(town, dtype=pl.Int32).replace(-1, None))

    is_trip = np.zeros(contributions.events, np.bool_) if trips is None else trips.to_numpy()
    several = np.diff(starts) > 1
    posts = posts & several & ~is_trip
    if posts.any():
        found = _heed_texts(found, words, contributions, posts, points, centre)
    # A collection with no coordinates and no posts never pays for the gazetteer.
    if not found["row"].count():
        nothing = pl.lit(None, pl.String)
        return found.select(
            "lat", "lon", "spread", place=nothing, country=nothing, town=-1, terms=nothing
        )
    found = _name_places(found, several)
    if (is_trip & (centre >= 0)).any():
        found = _cover_trips(found, lat, lon, _read_some(contributions, is_trip, ~np.isnan(lat)))
    return found


def _read_some(
    contributions: Contributions, events: np.ndarray, usable: np.ndarray | bool = True
) -> Best:
    """Usable items of these events, drawn by their content, as positions in `rows`."""
    starts = contributions.row_starts
    at = np.flatnonzero(np.repeat(events, np.diff(starts)) & usable)
    sizes = np.diff(np.searchsorted(at, starts))
    at = at[
        contributions.draw[contributions.rows[at]]
        < np.repeat(2**31 * ITEMS_READ // sizes.clip(1), sizes)
    ]
    return Best(np.searchsorted(at, starts), at)


def _heed_texts(
    found: pl.DataFrame,
    words: Words,
    contributions: Contributions,
    posts: np.ndarray,
    points: np.ndarray,
    centre: np.ndarray,
) -> pl.DataFrame:
    """A post's geotag is where its author was. So it counts only if enough authors agree."""
    authors = np.diff(contributions.starts)
    located, witnesses = _count_witnesses(contributions, posts, points, centre)
    enough = np.minimum(WITNESSES, authors // 2 + 1)
    on_the_spot = (witnesses >= enough) & (2 * witnesses > located)
    some = _read_some(contributions, posts)
    named = find_named_places(words, Best(some.starts, contributions.rows[some.entries]))
    found = found.with_row_index("event").join(
        named.cast({"event": pl.UInt32}), "event", "left", suffix="_named", maintain_order="left"
    )
    spot, facts = pl.lit(pl.Series(on_the_spot)), load_places().select("country", "name")
    # Geotags are more exact than the name of their own country, and tell namesakes apart.
    same_country, same_name = (
        fact.gather(found["row"]) == fact.gather(found["place"]) for fact in facts
    )
    outvoted = pl.Series(witnesses / authors) > found["share"]
    by_text = pl.col("place").is_not_null() & ~(
        spot & pl.lit((same_country | same_name).fill_null(False) | outvoted)
    )
    is_photos, has_enough = pl.lit(pl.Series(~posts)), pl.lit(pl.Series(located >= enough))
    by_geotags = is_photos | spot

    def choose(named: str, own: str) -> pl.Expr:
        return pl.when(by_text).then(named).when(by_geotags).then(own).alias(own)

    return found.select(
        choose("lat_named", "lat"),
        choose("lon_named", "lon"),
        choose("place", "row"),
        spread=pl.when(is_photos | has_enough).then("spread"),
        far=pl.col("far") & ~by_text,
        gathered=pl.col("gathered") | ~is_photos,
    )


def _count_witnesses(
    contributions: Contributions, posts: np.ndarray, points: np.ndarray, centre: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How many authors of each event of `posts` gave a geotag, and how many one at its centre."""
    sizes = np.diff(contributions.row_starts)
    at = np.flatnonzero(np.repeat(posts, sizes) & ~np.isnan(points[:, 0]))
    is_near = np.linalg.norm(points[at] - points[np.repeat(centre, sizes)[at]], axis=1) <= SPOT_KM
    whose = contributions.of_item[contributions.rows[at]]
    located, near = (
        contributions.total(np.bincount(some, minlength=len(contributions.author)) > 0)
        for some in (whose, whose[is_near])
    )
    return located, near


def _name_places(found: pl.DataFrame, several: np.ndarray) -> pl.DataFrame:
    """A scattered event has only its centre's country, and a lone item no other names."""
    places, row, gathered = load_places(), pl.col("row"), pl.col("gathered")
    country = places["country"].gather(found["row"])
    found = found.with_columns(
        row=pl.when(gathered).then(row).when(pl.col("spread") <= REGIONAL_KM).then(country)
    )
    name, level = (pl.lit(places[fact].gather(found["row"])) for fact in ("name", "level"))
    searched = found["row"].fill_null(country).set(pl.Series(~several), None)
    place = pl.when(pl.col("far") & gathered).then("near " + name).otherwise(name)
    found = found.select(
        "lat",
        "lon",
        "spread",
        place=place,
        country=places["name"].gather(country),
        town=pl.when(level == TOWN).then(row).otherwise(-1),
        terms=places["terms"].gather(searched),
    )
    lone = pl.concat_str("place", "country", separator=" ", ignore_nulls=True)
    plain = list_tokens(found.select(pl.when(pl.Series(~several)).then(lone)).to_series())
    return found.with_columns(pl.col("terms").fill_null(plain))


def _cover_trips(found: pl.DataFrame, lat: np.ndarray, lon: np.ndarray, read: Best) -> pl.DataFrame:
    """Give each trip the smallest area that holds most of it, or else the two that hold most."""
    places = load_places()
    town, far = find_towns(lat[read.entries], lon[read.entries])
    stops = pl.DataFrame({"event": read.groups(), "town": town, "far": far})
    stops = stops.filter(pl.col("town") >= 0).cast({"town": pl.Int32})
    stops = stops.hstack(places.select("region", "country")[stops["town"]])
    stops = stops.with_columns(
        size=pl.len().over("event"), town=pl.when(~pl.col("far")).then("town")
    )
    areas = pl.concat(
        stops.drop_nulls(part)
        .group_by("event", row=part)
        .agg(share=pl.len() / pl.first("size"), level=level)
        for level, part in enumerate(("town", "region", "country"))
    ).sort("event", "level", -pl.col("share"), "row")
    areas = areas.hstack(places.select("name", "terms")[areas["row"]])
    name, share = pl.col("name"), pl.col("share")
    covering = name.filter(share >= COVERED).first()
    countries = name.filter(pl.col("level") == COUNTRY).head(2).str.join(" and ")
    words = pl.col("terms").filter(share >= SEARCHED).str.join(" ").str.split(" ")
    trips = areas.group_by("event").agg(
        place=covering.fill_null(countries),
        terms=words.list.unique(maintain_order=True).list.join(" "),
    )
    return found.with_columns(
        found[column].clone().scatter(trips["event"], trips[column])
        for column in ("place", "terms")
    )


def names_town(prints: np.ndarray, town: np.ndarray, *, parts: bool = False) -> np.ndarray:
    """Whether each fingerprint is that of a name of its town or, with `parts`, of a word in it."""
    known = pl.Series(pair_keys(*list_town_names(town, parts=parts))).implode()
    return pl.Series(pair_keys(town, prints)).is_in(known).to_numpy()


def list_town_names(town: np.ndarray, *, parts: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of one of these towns and the fingerprint of a name, or with `parts` of a word too."""
    rows = np.flatnonzero(np.bincount(town + 1)[1:])
    if not len(rows):
        return rows, np.empty(0, np.uint64)
    towns = load_towns().select("name", "aliases")[rows]
    aliases = towns.select(town=rows, alias="aliases").explode("alias")
    named, prints = aliases["town"].to_numpy(), aliases["alias"].to_numpy()
    if not parts:
        return named, prints
    words = tokenize(towns["name"])
    return np.append(named, rows[words["row"]]), np.append(
        prints, fingerprint(words["token"]).value
    )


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
