"""Columns of times, whatever their type. The usual spellings cost one pass."""

from collections.abc import Sequence

import polars as pl

from eventlens.base.items import PRECISION
from eventlens.base.settings import DateOrder
from eventlens.read.dates import from_epoch, parse_dates
from eventlens.read.values import MISSING, as_text

PERIODS = {"day": "1d", "month": "1mo", "year": "1y"}

# Spelling -> the offset that it states. None for a spelling stands for Unix time.
_USUAL: dict[str | None, int | None] = {
    "%Y-%m-%d %H:%M:%S": None,
    "%Y-%m-%dT%H:%M:%S": None,
    "%Y-%m-%dT%H:%M:%SZ": 0,
    "%Y-%m-%d %H:%M:%S.0": None,
    "%Y-%m-%d %H:%M:%S%.f": None,
    "%Y-%m-%dT%H:%M:%S%.f": None,
    "%Y-%m-%dT%H:%M:%S%.fZ": 0,
    "%Y-%m-%d %H:%M:%S+00:00": 0,
    "%a %b %d %H:%M:%S +0000 %Y": 0,
    None: 0,
}
_MICROS = pl.Datetime("us")


def read_times(
    columns: Sequence[pl.Series], order: DateOrder | None, witnesses: Sequence[str] = ()
) -> list[pl.DataFrame]:
    """For each column: `time`, `precision`, the stated `offset` and, on failure, `cause`.

    The columns are read together, as a 31/01 in one settles the 01/02 in another.
    The `witnesses` serve only to settle that.
    """
    columns = [
        values if values.dtype in (pl.Datetime, pl.Date) else as_text(values) for values in columns
    ]
    parsed = [_usual(values) if values.dtype == pl.String else _typed(values) for values in columns]
    failed = [
        (times["time"].is_null() & values.is_not_null()).arg_true()
        for values, times in zip(columns, parsed, strict=True)
    ]
    if not any(map(len, failed)):
        return parsed
    leftovers = [
        values.gather(rows).cast(pl.String) for values, rows in zip(columns, failed, strict=True)
    ]
    texts = pl.concat([*leftovers, pl.Series(witnesses, dtype=pl.String)])
    missing = texts.str.strip_chars().is_in(MISSING)
    rest = parse_dates(texts, order).with_columns(cause=pl.when(~missing).then("cause"))
    for index, rows in enumerate(failed):
        mended, rest = rest.head(len(rows)), rest.slice(len(rows))
        parsed[index] = pl.DataFrame([c.scatter(rows, mended[c.name]) for c in parsed[index]])
    return parsed


def _usual(texts: pl.Series) -> pl.DataFrame:
    """Whatever fits the usual spelling that suits the first values; null for the rest."""
    sample = texts.head(1000).drop_nulls().head(9)
    sample = sample if len(sample) else texts.drop_nulls().head(9)
    for spelling, offset in _USUAL.items():
        if 2 * _parse(sample, spelling).count() >= len(sample):
            return _table(_parse(texts, spelling), "time", pl.lit(offset))
    return _table(pl.Series(dtype=_MICROS).clear(len(texts)), "time", pl.lit(None))


def _parse(texts: pl.Series, spelling: str | None) -> pl.Series:
    if spelling is None:
        number = pl.first().cast(pl.Float64, strict=False)
        # Other sizes may be dates written without separators.
        is_epoch = number.is_between(1e8, 1.9e9) | number.is_between(1e12, 1e13)
        return texts.to_frame().select(pl.when(is_epoch).then(from_epoch(number))).to_series()
    times = texts.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
    return _within_years(times, first=1000)  # %Y takes the 12 of 12-01-31 for a year.


def _typed(values: pl.Series) -> pl.DataFrame:
    if values.dtype == pl.Date:
        return _table(_within_years(values.cast(_MICROS)), "day", pl.lit(None))
    if not getattr(values.dtype, "time_zone", None):
        return _table(_within_years(values.cast(_MICROS)), "time", pl.lit(None))
    offset = (values.dt.base_utc_offset() + values.dt.dst_offset()).dt.total_minutes()
    return _table(
        _within_years(values.dt.replace_time_zone(None).cast(_MICROS), first=2),
        "time",
        pl.lit(offset),
    )


def _within_years(times: pl.Series, first: int = 1) -> pl.Series:
    """Null outside the years that Python can hold."""
    inside = pl.first().is_between(pl.datetime(first, 1, 1), pl.datetime(9999, 12, 30))
    return times.to_frame().select(pl.when(inside).then(pl.first())).to_series()


def _table(times: pl.Series, precision: str, offset: pl.Expr) -> pl.DataFrame:
    stated = [
        pl.lit(precision, PRECISION).alias("precision"),
        offset.cast(pl.Int16).alias("offset"),
    ]
    if times.has_nulls():
        stated = [pl.when(pl.col("time").is_not_null()).then(value) for value in stated]
    return times.to_frame("time").with_columns(*stated, cause=pl.lit(None, pl.String))
