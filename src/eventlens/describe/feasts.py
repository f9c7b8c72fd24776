"""The days that have a name: each country's holidays, and those known nearly everywhere."""

import re
import warnings
from datetime import date, timedelta
from functools import cache
from importlib.metadata import version

import polars as pl

from eventlens.base import geonames
from eventlens.base.cache import cached_table

YEARS = range(1930, 2061)
# Raise this when a cached table changes.
LAYOUT = 1
CHRISTMAS, EASTER, HALLOWEEN = "Christmas Day", "Easter Sunday", "Halloween"
NEW_YEARS_EVE, VALENTINES = "New Year's Eve", "Valentine's Day"
_NEW_YEAR = {(12, 31): NEW_YEARS_EVE, (1, 1): "New Year's Day"}
_WESTERN = {
    (12, 24): "Christmas Eve",
    (12, 25): CHRISTMAS,
    (10, 31): HALLOWEEN,
    (2, 14): VALENTINES,
}
_NO_OCCASION = re.compile(r"(?i)day off|bridge|substitut|in lieu|election|groundhog|^sunday$")
_LUNAR_NEW_YEAR = re.compile(r"(Chinese|Lunar|Korean) New Year")
_SCHEMA = pl.Schema({"day": pl.Date(), "holiday": pl.String()})


def name_days(day: pl.Series, country: pl.Series) -> pl.Series:
    """What each day is called in its country, or null. The country may be null too."""
    asked = pl.DataFrame({"day": day, "country": country})
    tables = [
        _calendar(name).with_columns(country=pl.lit(name, pl.String)) for name in country.unique()
    ]
    named = asked.join(
        pl.concat(tables), asked.columns, "left", nulls_equal=True, maintain_order="left"
    )
    return named["holiday"]


@cache
def _calendar(country: str | None) -> pl.DataFrame:
    code = _codes()[country] if country else ""
    return cached_table(f"holidays-{code}-{_version()}-{LAYOUT}", lambda: _build(code))


@cache
def _version() -> str:
    return version("holidays")


@cache
def _codes() -> dict[str, str]:
    return {name: code for code, name in geonames.country_names().items()}


def _build(code: str) -> pl.DataFrame:
    from dateutil.easter import easter

    own = _holidays_of(code)
    is_western = not own or any((day.month, day.day) == (12, 25) for day in own)
    added, easters = {}, {year: easter(year) for year in YEARS if is_western}
    for day, name in own.items():
        if _LUNAR_NEW_YEAR.fullmatch(name) and own.get(eve := day - timedelta(1)) != name:
            added[eve] = f"{name}'s Eve"
        # Orthodox countries have their own Easter, and few list a Sunday among their holidays.
        elif re.search(r"(Good|Great|Holy) Friday|Easter (Sunday|Monday)", name):
            easters[day.year] = day + timedelta({4: 2, 0: -1}.get(day.weekday(), 0))
    added |= dict.fromkeys(easters.values(), EASTER)
    fixed = _NEW_YEAR | (_WESTERN if is_western else {})
    added |= {date(year, *day): name for year in YEARS for day, name in fixed.items()}
    return pl.DataFrame(sorted((own | added).items()), _SCHEMA, orient="row")


def _holidays_of(code: str) -> dict[date, str]:
    import holidays

    if not hasattr(holidays, code):
        return {}
    kinds = {"public", "unofficial"} & {*holidays.country_holidays(code).supported_categories}
    with warnings.catch_warnings(action="ignore"):  # Some calendars cover fewer years.
        found = holidays.country_holidays(
            code, years=YEARS, observed=False, language="en_US", categories=tuple(kinds)
        )
    names = {day: re.sub(r" \(.*", "", found.get_list(day)[0]) for day in found}
    return {day: name for day, name in names.items() if not _NO_OCCASION.search(name)}
