"""Whether a row may be another one, corrected or read with another mapping. Rows are aligned."""

import re
from contextlib import suppress
from difflib import SequenceMatcher

import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.items import SCHEMA
from eventlens.read.dates import parse_dates

_ALIKE = 0.75
_LETTERS, _SAMPLE = 200, 50


def are_alike(old: pl.Series, new: pl.Series) -> pl.Series:
    """Equal but for a typo, or one within the other. Null where either is."""
    alike = old == new
    rows = (~alike).arg_true()
    pairs = list(zip(*(side[rows].str.head(_LETTERS) for side in (old, new)), strict=True))
    verdicts = {pair: _is_alike(*pair) for pair in set(pairs)}
    return alike.scatter(rows, pl.Series([verdicts[pair] for pair in pairs], dtype=pl.Boolean))


def _is_alike(old: str, new: str) -> bool:
    short, long = sorted((old.casefold(), new.casefold()), key=len)
    if re.findall(r"\d+", short) != re.findall(r"\d+", long):  # As IMG_0001 and IMG_0002.
        return False
    return f" {short} " in f" {long} " or SequenceMatcher(None, short, long).ratio() >= _ALIKE


def is_time_reread(old: pl.DataFrame, new: pl.DataFrame) -> pl.Series:
    """One row's time is the other's with day and month swapped, or lies in another column."""
    was, now = old["taken"], new["taken"]
    found = [
        was.dt.strftime("%Y %d %m %T") == now.dt.strftime("%Y %m %d %T"),
        was == new["uploaded"],
        now == old["uploaded"],
    ]
    for time, rows, others in ((was, new, old), (now, old, new)):
        for name in _other_columns(rows):
            # The column that gives a row its time is not among its other ones.
            if not others[name].count() and _times(rows[name].drop_nulls().head(_SAMPLE)).count():
                found.append(_times(rows[name]) == time)
    return pl.select(pl.any_horizontal(found).fill_null(False)).to_series()


def is_text_remapped(old: pl.DataFrame, new: pl.DataFrame) -> pl.Series:
    """A field has changed, and its value is in another column of the other row."""
    fields = ["user", "title", "description", "tags", "device"]
    texts = [*fields, *(name for name in _other_columns(old) if old.schema[name] == pl.String)]
    found = [
        one[field].ne_missing(other[field]) & (one[field] == other[name])
        for one, other in ((old, new), (new, old))
        for field in fields
        for name in texts
        if name != field
    ]
    return pl.select(pl.any_horizontal(found).fill_null(False)).to_series()


def _other_columns(rows: pl.DataFrame) -> list[str]:
    return [name for name in rows.columns if name not in SCHEMA and not name.startswith("_")]


def _times(values: pl.Series) -> pl.Series:
    with suppress(InputError, pl.exceptions.PolarsError):
        return parse_dates(values.cast(pl.String), None)["time"]
    return pl.Series(dtype=SCHEMA["taken"]).clear(len(values))
