"""Which items are read: the filters on time and place, joined with those on text."""

from datetime import date, datetime, timedelta
from functools import lru_cache

import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.relative_times import is_relative
from eventlens.base.settings import Settings
from eventlens.read.text_filters import in_languages, with_words
from eventlens.read.times import PERIODS, read_times


def parse_bound(text: str | date, *, end: bool) -> datetime:
    """A --from or --to as local time. An end is exclusive, so a bare date ends on the next day."""
    return _bound(text, end)[0]


def item_filter(options: Settings) -> pl.Expr | None:
    """True for the items to keep; None if the options keep all."""
    tests = []
    since = _bound(options.since, end=False) if options.since else None
    until = _bound(options.until, end=True) if options.until else None
    if since and until and since[0] >= until[0] and since[1] == until[1]:
        raise InputError(f"--from {options.since} is not before --to {options.until}")
    if since:
        tests.append(_time_at(since[1]) >= since[0])
    if until:
        tests.append(_time_at(until[1]) < until[0])
    if options.bbox:
        tests.append(_inside(*options.bbox))
    if options.languages:
        tests.append(in_languages(options.languages))
    if options.containing:
        tests.append(with_words(options.containing))
    return pl.all_horizontal(tests).fill_null(False) if tests else None


@lru_cache  # A page asks several routes for the same dates.
def _bound(given: str | date, end: bool) -> tuple[datetime, int | None]:
    if is_relative(given):
        raise InputError(f"{given!r} counts back from a store's latest items: here, write a date")
    [parsed] = read_times([pl.Series([str(given)])], None)
    time, precision, offset, _ = parsed.row(0)
    if time is None or time > datetime.max - timedelta(days=367):
        raise InputError(
            f"{str(given)!r} is no clear date; write it like 2012-12-31 or 2012-12-31 18:00"
        )
    if end and precision in PERIODS:
        time = parsed["time"].dt.offset_by(PERIODS[precision]).item()
    return time, offset


def _time_at(offset: int | None) -> pl.Expr:
    """An item's time on the bound's clock where both state an offset, and else its local time."""
    shift = pl.duration(minutes=(pl.lit(offset, pl.Int16) - pl.col("utc_offset")).fill_null(0))
    return pl.coalesce(pl.col("taken") + shift, pl.col("uploaded") + timedelta(minutes=offset or 0))


def _inside(west: float, south: float, east: float, north: float) -> pl.Expr:
    if not (-90 <= south <= north <= 90 and abs(west) <= 180 and abs(east) <= 180):
        raise InputError("--bbox: give west,south,east,north in degrees, with south below north")
    past_west, before_east = pl.col("lon") >= west, pl.col("lon") <= east
    # A box whose west lies east of its east crosses the date line.
    across = past_west & before_east if west <= east else past_west | before_east
    return across & pl.col("lat").is_between(south, north)
