"""Trips: the events of a holiday or a weekend away.

Each day of a household is either ordinary or part of a trip. The likeliest course of the two is
found from how far each day is from home, and how unusual it is to take so many photos.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from eventlens.base.distances import km_to
from eventlens.base.kernel import kernel
from eventlens.detection.routines import (
    UNSEEN_DAYS,
    days_covered,
    find_households,
    find_routines,
    routine_of,
)
from eventlens.detection.visits import LIBRARY, NOBODY, list_visits

__all__ = ["Trips", "find_trips", "list_visits"]

# The chances that a trip starts on a day, that it ends, and that a day of it has no photo.
STARTS, ENDS, SILENT = 0.02, 0.25, 0.1
# By how many standard deviations a trip's days are busier, for those who take photos daily.
BUSIER = 2.0
# At this distance from home a day is as likely ordinary as not. Beyond FAR_KM, few go home between.
AWAY_KM, FAR_KM = 40, 500
NEAR_KM = 250  # A drive from home.
# Log-odds: the most that distance gives, and those of another time zone and of an album.
AWAY, OTHER_ZONE, ALBUM = 6.0, 4.0, 3.0
# A folder that spans more days than this may be a month's, and is no album.
ALBUM_DAYS = 21
# A library of fewer days is an occasion, not a holiday.
FEWEST_HOLIDAY_DAYS = 3
# What lasts longer is a way of life: with a sign of being away, and with none.
LONGEST_DAYS, LONGEST_UNPLACED_DAYS = 90, 30

_CAMERA_FOLDER = r"(?:^|,)\d{3}[A-Z0-9_]{5}$"  # Such as 100CANON.


class Trips(NamedTuple):
    events: pl.DataFrame
    """Each `event` that is in a trip of two events or more, and that `trip`, from 0."""
    routines: pl.DataFrame
    """What is ordinary for each household. A whole run stores it, and a window passes it back."""


def find_trips(visits: pl.DataFrame, routines: pl.DataFrame | None = None) -> Trips:
    """Without `routines`, the visits are the whole collection."""
    if routines is None:
        households = find_households(visits)
        has_nobody = (visits["owner"] == NOBODY).all()
        # Most people in a public collection are seen once.
        visits = visits.filter(pl.col("owner").is_duplicated())
    else:
        households = routines.select("owner", "household").drop_nulls()
        routines = routines.filter(pl.col("owner").is_null()).drop("owner")
        has_nobody = NOBODY in routines["household"]
    # Rows with no user are one person's only where no row has one.
    visits = visits.filter((pl.col("owner") != NOBODY) | has_nobody)
    visits = visits.with_columns(household=pl.col("owner").replace(*households))
    # A part cannot tell how long a folder lasts.
    has_albums = routines is None and visits["folder"].count()
    visits = visits.with_columns(album=_in_album() if has_albums else False)
    visits = visits.sort("household", "day", "items", "lat", "lon")
    opens = (pl.col("household") != pl.col("household").shift()) | (pl.col("day").diff() != 0)
    visits = visits.with_columns(number=(opens.fill_null(True).cum_sum() - 1).set_sorted())
    days = visits.group_by("number", maintain_order=True).agg(
        pl.first("household", "day"),
        pl.median("zone"),
        pl.max("album"),
        pl.min("posts"),
        busy=pl.col("items").log1p().sum().sqrt(),
        events=pl.len(),
    )
    if routines is not None:
        usual = routines
    else:
        routines = find_routines(visits, days)
        usual = _as_one_holiday(routines, days) if (visits["owner"] == LIBRARY).all() else routines
    years = [routine_of(days, usual, later) for later in (False, True)]
    homes = [year["lat", "lon"][visits["number"]] for year in years]
    km = pl.min_horizontal(km_to(pl.lit(home["lat"]), pl.lit(home["lon"])) for home in homes)
    visits = visits.with_columns(km=km)
    days = days.hstack(_whereabouts(visits)).hstack(_usual(*years))
    # A photographer who is new since the routines is taken to be like the others.
    usual_rate = pl.when(~pl.col("posts")).then(pl.lit(routines["rate"].median(), pl.Float32))
    days = days.with_columns(pl.col("rate").fill_null(usual_rate))
    events = _events_of(visits.with_columns(_follow_days(days).gather(visits["number"])))
    return Trips(events, pl.concat([routines, households], how="diagonal"))


def _as_one_holiday(routines: pl.DataFrame, days: pl.DataFrame) -> pl.DataFrame:
    """Files of a few days were chosen from a life, and show neither its home nor its habits.

    This is not stored, as a library that has just begun looks the same.
    """
    if days.height < FEWEST_HOLIDAY_DAYS or (span := days_covered(days["day"])) > ALBUM_DAYS:
        return routines
    unknown = pl.when(False).then(pl.col("lat", "lon", "level"))
    return routines.with_columns(
        unknown, rate=pl.lit(days.height / (span + UNSEEN_DAYS), pl.Float32)
    )


def _in_album() -> pl.Expr:
    """Whether a visit's folder has a name, and holds most days of a short stretch of time."""
    folder, day = pl.col("folder"), pl.col("day")
    named = folder.str.contains(r"\p{L}{3}[^,]*$") & ~folder.str.contains(_CAMERA_FOLDER)
    span = day.max() - day.min()
    short = (span.is_between(1, ALBUM_DAYS) & (2 * day.n_unique() > span)).over(folder)
    # The newest folder may be short only because it is still being filled.
    closed = day.max().over(folder) < day.max()
    return (named & short & closed).fill_null(False)


def _whereabouts(visits: pl.DataFrame) -> pl.DataFrame:
    """For each day, its largest visit away from home, or else its largest with a place."""
    rank = (pl.col("km") > AWAY_KM).cast(pl.Int64).fill_null(0) + pl.col("lat").is_not_null()
    best = (rank * visits.height + pl.int_range(pl.len())).alias("best")
    rows = visits.select("number", best).group_by("number", maintain_order=True).max()
    return visits["lat", "lon", "km"][rows["best"] % max(visits.height, 1)]


def _usual(earlier: pl.DataFrame, later: pl.DataFrame) -> pl.DataFrame:
    """Of each day's two routines, the one with more days of photos."""
    is_later = (later["rate"] > earlier["rate"]).fill_null(earlier["rate"].is_null())
    names = "rate", "level", "spread", "usual_zone"
    return pl.DataFrame([later[name].zip_with(is_later, earlier[name]) for name in names])


def _odds() -> pl.Expr:
    """The log of how much likelier a day's photos are on a trip."""
    rate, km = pl.col("rate").clip(0, 1), pl.col("km")
    # Those who seldom take photos take them on occasions only, so a trip's days are no busier.
    shift = BUSIER * rate
    excess = ((pl.col("busy") - pl.col("level")) / pl.col("spread").clip(0.2)).clip(-3, 3)
    photos = ((1 - SILENT * (1 - rate)) / rate).log() + (shift * excess - shift**2 / 2).fill_null(0)
    other_zone = (pl.col("zone") - pl.col("usual_zone")).abs() > 60  # More than summer time.
    signs = OTHER_ZONE * other_zone.fill_null(False) + ALBUM * pl.col("album")
    photos += signs  # Null without a rate, as for most posts.
    place = (AWAY * (km / AWAY_KM).log(2)).clip(-4 * AWAY, AWAY)
    # Few photos are no sign of being at home where the place says otherwise.
    photos = pl.when(place > 0).then(photos.clip(0)).otherwise(photos)
    return (photos.fill_null(0) + place.fill_null(0)).cast(pl.Float64)


def _follow_days(days: pl.DataFrame) -> pl.Series:
    """Each day's trip, or null."""
    day, km, household = pl.col("day"), pl.col("km"), pl.col("household")
    silent = day.diff() - 1
    nearer = pl.min_horizontal(km.fill_null(0), km.shift().fill_null(0))
    patience = pl.when(nearer > FAR_KM).then(2).when(nearer > AWAY_KM).then(1.5).otherwise(1)
    goes_on = np.log(1 - ENDS) + silent * np.log(SILENT * (1 - ENDS)) / patience
    # From one place to another that is further than home is from either, the way leads past home.
    leg = km_to(pl.col("lat").shift(), pl.col("lon").shift())
    turns = (leg > pl.max_horizontal(km, km.shift(), 2 * AWAY_KM)) & km.is_not_null()
    # A long flight to or from the country around home begins or ends a trip too.
    turns = (turns | (nearer.is_between(AWAY_KM, NEAR_KM) & (leg > 4 * NEAR_KM))).fill_null(False)
    steps = days.select(
        odds=_odds(),
        goes_on=pl.when(household == household.shift(), ~turns).then(goes_on).otherwise(-np.inf),
    )
    start = np.empty(days.height, np.int32)
    odds, stays = (column.to_numpy(writable=True) for column in steps)
    _best_trips(odds, stays, np.log(STARTS * ENDS), start)
    trip = pl.col("trip")
    longest = pl.when((km > AWAY_KM).any()).then(LONGEST_DAYS).otherwise(LONGEST_UNPLACED_DAYS)
    days = days.with_columns(trip=pl.Series(start).replace(-1, None))
    spans = days.drop_nulls("trip").group_by(trip).agg(short=day.max() - day.min() < longest)
    is_short = trip.is_in(spans.filter("short")["trip"].implode())
    return days.select(pl.when(is_short).then(trip)).to_series()


@kernel
def _best_trips(odds: np.ndarray, goes_on: np.ndarray, opening: float, start: np.ndarray) -> None:
    """Viterbi's method. `start` gets the first day of each day's trip, or -1.

    `goes_on` is the log chance that a trip lasts from the day before, and `opening` that of one.
    """
    # How far the best course that ends in a trip is ahead of the best of all.
    ahead, first = -np.inf, 0
    for day in range(len(odds)):
        if ahead + goes_on[day] > opening:
            ahead += goes_on[day] + odds[day]
        else:
            ahead, first = opening + odds[day], day
        start[day] = first if ahead > 0 else -1
        ahead = min(ahead, 0.0)
    for day in range(len(odds) - 1, 0, -1):
        if 0 <= start[day] < day:
            start[day - 1] = start[day]


def _events_of(visits: pl.DataFrame) -> pl.DataFrame:
    """An event goes with the trip that took most of it, so that none chains strangers."""
    at_home = (pl.col("km") < AWAY_KM / 2).fill_null(False)
    return (
        visits.lazy()
        .filter(pl.col("trip").is_not_null(), ~at_home)
        .group_by("trip", "event")
        .agg(pl.sum("items"), pl.first("size"))
        .filter(2 * pl.col("items") > pl.col("size"))
        .filter(pl.len().over("trip") > 1)
        .select("event", trip=pl.col("trip").rank("dense").cast(pl.Int32) - 1)
        .sort("event")
        .collect()
    )
