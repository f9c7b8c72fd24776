"""Coordinates: decimal degrees, decimal commas, degrees and minutes, hemispheres."""

import polars as pl

from eventlens.read.values import MISSING, as_text

_NUMBER = r"[0-9]+(?:\.[0-9]*)?"
_SPELLED = (
    rf"^(?<lead>[nsew])? ?(?<sign>[-+−–])? ?(?<degrees>{_NUMBER}(?:e[-+]?[0-9]+)?)"
    r"(?: ?(?:°|deg|o|d))?"
    rf"(?:[ :]*(?<minutes>{_NUMBER}) ?['′’]?)?(?:[ :]*(?<seconds>{_NUMBER}) ?(?:\"|”|′′|'')?)?"
    r" ?(?:(?<trail>[nsew])(?:orth|outh|ast|est)?)?$"
)
_AXES = {"lat": (90, "n", "s"), "lon": (180, "e", "w")}


def read_degrees(values: pl.Series, axis: str, hemisphere: pl.Series | None) -> pl.DataFrame:
    """`degrees` on the axis "lat" or "lon" and, where a value is no such thing, `cause`."""
    limit, _, negative = _AXES[axis]
    values = values if values.dtype.is_numeric() else as_text(values)
    degrees = values.cast(pl.Float64, strict=False)
    cause = pl.Series(dtype=pl.String).clear(len(values))
    odd = (values.is_not_null() & (degrees.abs() <= limit).ne_missing(True)).arg_true()
    if len(odd):
        texts = values.gather(odd).cast(pl.String).str.strip_chars()
        spelled = _spelled(texts, axis)
        inside = (spelled.abs() <= limit).fill_null(False)
        degrees = degrees.clone().scatter(odd, pl.select(pl.when(inside).then(spelled)).to_series())
        unknown = pl.when(spelled.is_null()).then(pl.lit("not a coordinate"))
        why = unknown.otherwise(pl.lit(f"outside -{limit} to {limit}"))
        cause.scatter(
            odd, pl.select(pl.when(~inside & ~texts.is_in(MISSING)).then(why)).to_series()
        )
    if hemisphere is not None:
        flip = as_text(hemisphere).str.strip_chars().str.to_lowercase().str.starts_with(negative)
        degrees = pl.select(pl.when(flip).then(-degrees.abs()).otherwise(degrees)).to_series()
    return pl.DataFrame({"degrees": degrees, "cause": cause})


def split_position(values: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Latitude and longitude from one column that holds both."""
    text = as_text(values).str.strip_chars("()[] ")
    # The first separator that splits it in two, as commas may also be decimal.
    halves = [text.str.extract_groups(f"^([^{s}]+){s}([^{s}]+)$").struct.unnest() for s in "; ,"]
    lat = pl.select(pl.coalesce(*(half.to_series(0) for half in halves), text)).to_series()
    lon = pl.select(pl.coalesce(half.to_series(1) for half in halves)).to_series()
    return lat.str.strip_chars_end(","), lon


def _spelled(texts: pl.Series, axis: str) -> pl.Series:
    _, positive, negative = _AXES[axis]
    plain = texts.str.normalize("NFKC").str.to_lowercase().str.strip_chars_start("'")
    # XMP writes 45,30.5N for 45° 30.5'.
    plain = plain.str.replace(r"^([0-9]+),([0-9]+\.[0-9]+[nsew])$", "$1 $2")
    parts = plain.str.replace_all(",", ".", literal=True).str.extract_groups(_SPELLED)
    degrees, minutes, seconds = (
        pl.col(n).cast(pl.Float64) for n in ("degrees", "minutes", "seconds")
    )
    minutes, seconds = minutes.fill_null(0), seconds.fill_null(0)
    size = degrees + minutes / 60 + seconds / 3600
    letter = pl.coalesce("lead", "trail", pl.lit(positive))
    is_negative = (letter == negative) | (pl.col("sign").fill_null("+") != "+")
    whole_before_minutes = pl.col("minutes").is_null() | ~pl.col("degrees").str.contains(r"\.")
    valid = (
        letter.is_in([positive, negative]) & (minutes < 60) & (seconds < 60) & whole_before_minutes
    )
    signed = pl.when(is_negative).then(-size).otherwise(size)
    return parts.struct.unnest().select(pl.when(valid).then(signed)).to_series()
