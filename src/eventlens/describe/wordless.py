"""Names for events that have no words, from the calendar and the clock."""

import numpy as np
import polars as pl

from eventlens.base import plain_names as plain
from eventlens.base.items import DOCUMENT, SCREENSHOT
from eventlens.describe import feasts
from eventlens.describe.contributions import Contributions
from eventlens.describe.dates import EXACT, MONTH

# Days that are the occasion of nearly all that is photographed on them.
_FEASTS = r"Christmas|Easter Sunday|New Year|Halloween|^Thanksgiving|Diwali|Eid al|Mid-Autumn"
# What a feast is called with a part of the day, or with the days around it.
_SEASONS = {feasts.CHRISTMAS: "Christmas", feasts.EASTER: "Easter"}
# An event of more hours fills its day, and one of more days is not named by them.
PART_HOURS, FEW_DAYS = 7, 7
# On these days, the morning is like any other.
_FROM_NOON = [feasts.HALLOWEEN, feasts.VALENTINES]


def name_by_calendar(
    wanted: pl.Series, dates: pl.DataFrame, country: pl.Series, posts: np.ndarray
) -> pl.DataFrame:
    """For the `wanted` events: a well-known `feast`, any `holiday`, and always a `plain` name."""
    rows = wanted.arg_true()
    names = pl.DataFrame(schema=dict.fromkeys(["feast", "holiday", "plain"], pl.String))
    names = names.clear(len(wanted))
    if rows.is_empty():
        return names
    events = dates.with_columns(country=country, posts=posts)[rows]
    first, last, start, end = (pl.col(n) for n in ("first_day", "last_day", "start", "end"))
    events = events.with_columns(
        pl.when(start.is_not_null(), pl.col("finest") < MONTH).then(
            pl.col("first_day", "last_day").cast(pl.Date)
        )
    )
    # By its middle, so that a party from 17:30 on is an evening. Small hours end the day before.
    hour = (start + (end - start) / 2).dt.hour()
    is_timed = (pl.col("finest") == EXACT) & pl.col("is_local") & (first == last)
    is_brief = is_timed & (end - start <= pl.duration(hours=PART_HOURS))
    is_early = (
        is_timed & (start.dt.hour() < plain.PARTS["morning"]) & (hour < plain.PARTS["morning"])
    )
    parts = [pl.when(hour >= since).then(pl.lit(name)) for name, since in plain.PARTS.items()]
    events = events.with_columns(
        days=(last - first).dt.total_days() + 1,
        part=pl.when(is_brief).then(pl.coalesce(*parts[::-1], pl.lit("night"))),
        is_early=is_early,
    )
    found = events.with_columns(holiday=_holiday_of(events)).select(_holiday(), _plain())
    holiday = pl.col("holiday")
    found = found.with_columns(feast=pl.when(holiday.str.contains(_FEASTS)).then(holiday))
    return names.with_columns(
        names[name].clone().scatter(rows, found[name]) for name in names.columns
    )


def name_documents(kind: pl.Series, contributions: Contributions) -> pl.Series:
    """A name for each event that holds only screenshots or only documents."""
    names = kind.clear(contributions.events)
    for one, name in ((SCREENSHOT, plain.SCREENSHOTS), (DOCUMENT, plain.DOCUMENTS)):
        if kind.count() and (fits := kind.eq_missing(one)).any():
            every = np.logical_and.reduceat(
                fits.to_numpy()[contributions.rows], contributions.row_starts[:-1]
            )
            names = names.scatter(np.flatnonzero(every), name)
    return names


def _holiday_of(events: pl.DataFrame) -> pl.Series:
    """That of each event's one day, or the foremost feast among its few days."""
    days = (
        events.with_row_index("event")
        .filter(pl.col("days") <= FEW_DAYS)
        .select("event", "country", "days", day=pl.date_ranges("first_day", "last_day"))
        .explode("day")
    )
    names = events["country"].clear(events.height)
    if days.is_empty():
        return names
    holiday = pl.col("holiday")
    days = days.with_columns(feasts.name_days(days["day"], days["country"])).drop_nulls("holiday")
    is_feast = holiday.str.contains(_FEASTS) & ~holiday.is_in(_FROM_NOON)
    days = days.filter((pl.col("days") == 1) | is_feast)
    days = days.sort(~holiday.is_in([*_SEASONS]), "day").unique("event", keep="first")
    return names.scatter(days["event"], days["holiday"])


def _holiday() -> pl.Expr:
    holiday, part, is_early = pl.col("holiday"), pl.col("part"), pl.col("is_early")
    season = holiday.replace_strict(_SEASONS, default=None)
    day = pl.col("first_day")
    return (
        pl.when(pl.col("days") > 1)
        .then(season.fill_null(holiday))
        .when(is_early, day.dt.ordinal_day() == 1)
        .then(pl.lit(feasts.NEW_YEARS_EVE))
        .when(holiday.is_in(_FROM_NOON), is_early | part.eq_missing("morning"))
        .then(None)
        .otherwise((season + " " + pl.when(~is_early).then(part)).fill_null(holiday))
        .alias("holiday")
    )


def _plain() -> pl.Expr:
    days, since = pl.col("days"), pl.col("first_day").dt.weekday()
    weekday = pl.lit(pl.Series(plain.WEEKDAYS)).gather(since - 1)
    return (
        pl.when(days == 1)
        .then(pl.concat_str(weekday, "part", separator=" ", ignore_nulls=True))
        .when(since >= 5, since + days <= 8)
        .then(pl.lit(plain.WEEKEND))
        .when(days <= FEW_DAYS)
        .then(pl.lit(plain.DAYS))
        .when("posts")
        .then(pl.lit(plain.POSTS))
        .otherwise(pl.lit(plain.PHOTOS))
        .alias("plain")
    )
