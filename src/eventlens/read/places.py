"""Coordinates: decimal degrees, decimal commas, degrees and minutes, hemispheres."""

import re
import struct

import polars as pl

from eventlens.read.columns import words
from eventlens.read.values import MISSING, as_text, each_distinct, patch

_NUMBER = r"[0-9]+(?:\.[0-9]*)?"
_SPELLED = (
    rf"^(?<lead>[nsew])? ?(?<sign>[-+−–])? ?(?<degrees>{_NUMBER}(?:e[-+]?[0-9]+)?)"
    r"(?: ?(?:°|deg|o|d))?"
    rf"(?:[ :]*(?<minutes>{_NUMBER}) ?['′’]?)?(?:[ :]*(?<seconds>{_NUMBER}) ?(?:\"|”|′′|'')?)?"
    r" ?(?:(?<trail>[nsew])(?:orth|outh|ast|est)?)?$"
)
_AXES = {"lat": (90, "n", "s"), "lon": (180, "e", "w")}
_SIGNED = rf"[-+]?{_NUMBER}(?:[eE][-+]?[0-9]+)?"
_LAT, _LON = f"(?<lat>{_SIGNED})", f"(?<lon>{_SIGNED})"
_IS = r"""["']?\s*[:=]?\s*["']?"""
_LAT_IS, _LON_IS = rf"\blat(?:itude)?{_IS}{_LAT}", rf"\b(?:lon|lng|long|longitude){_IS}{_LON}"
_NORTH, _EAST = "[0-9][^a-z]*(?:deg[^a-z]*)?[ns]", "[0-9][^a-z]*(?:deg[^a-z]*)?[ew]"
# Forms that say which number is which.
_ORDERED = [
    f"(?is){form}"
    for form in (
        rf"^(?:srid=\d+;)?(?:multi)?point ?z?m?[( ]+{_LON}[ ,]+{_LAT}[^,]*$",  # WKT
        rf"""^\{{.*["']coordinates["']: ?[\[(] ?{_LON}, ?{_LAT}""",  # GeoJSON
        rf"^geo:{_LAT},{_LON}",
        rf"^https?://\S*map\S*?(?:@|[?&](?:q|ll|query)=){_LAT}(?:,|%2c){_LON}",
        r"^(?<lat>[-+][0-9]{2}\.[0-9]+)(?<lon>[-+][0-9]{3}\.[0-9]+)(?:[-+][0-9.]+)?/?$",  # ISO 6709
        rf"^\W*{_LAT_IS}.*{_LON_IS}",
        rf"^\W*{_LON_IS}.*{_LAT_IS}",
        rf"^(?<lat>{_NORTH})[ ,;/]*(?<lon>{_EAST})$",
        rf"^(?<lon>{_EAST})[ ,;/]*(?<lat>{_NORTH})$",
        r"^(?<lat>[ns] ?[0-9][^a-z]*?)[ ,;/]+(?<lon>[ew] ?[0-9][^a-z]*)$",
    )
]
_DECIMAL = r"[-+−]?[0-9]{1,3}[.,][0-9]+°?"
_PAIR = rf"^[(\[]? ?{_DECIMAL}(?: ?[,;/|] ?| +){_DECIMAL}(?:, ?{_SIGNED})? ?[)\]]?$"
# A point in well-known binary, as PostGIS and GeoParquet keep it, written in hexadecimal.
_WKB = r"(?i)^01(?:01000000|01000020e6100000)[0-9a-f]{32}$"
_ANY = [*_ORDERED, _PAIR, _WKB]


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


def is_position(text: pl.Series) -> pl.Series:
    """Which values can be nothing but a point."""
    return text.str.contains("|".join(re.sub(r"\?<\w+>", "", f"(?:{form})") for form in _ANY))


def is_lon_first(text: pl.Series) -> bool:
    """Whether a column of bare pairs starts with the longitude, by its name or its values."""
    name = text.name.lower()
    lat, lon = re.search("lat", name), re.search("lon|lng", name)
    if lat and lon:
        return lon.start() < lat.start()
    pairs = text.filter(text.str.contains(_PAIR))
    beyond = [
        (read_degrees(half, "lon", None)["degrees"].abs() > 90).sum() for half in _halves(pairs)
    ]
    if beyond[0] != beyond[1]:
        return beyond[0] > beyond[1]
    said = words(text.name)
    is_geojson = said & {"coordinates", "geometry"} and pairs.str.starts_with("[").any()
    return bool(is_geojson or "xy" in said or {"x", "y"} <= said)


def split_position(values: pl.Series, *, lon_first: bool) -> tuple[pl.Series, pl.Series]:
    """Latitude and longitude from one column that holds both."""
    text = values.bin.encode("hex") if values.dtype == pl.Binary else as_text(values)
    text = text.str.strip_chars()
    text = patch(text, text.str.contains(_WKB), lambda some: each_distinct(some, _wkb_as_text))
    first, second = _halves(text)
    lat, lon = (second, first) if lon_first else (first, second)
    # What is no pair is reported as a latitude.
    lat, lon = lat.zip_with(second.is_not_null(), text), lon.zip_with(second.is_not_null(), second)
    rows = text.str.contains(r"[a-zA-Z]|^[-+][0-9.]+[-+]").arg_true()
    for form in _ORDERED:
        if rows.is_empty():
            break
        parts = text.gather(rows).str.extract_groups(form).struct.unnest()
        fits = parts["lat"].is_not_null()
        if fits.any():
            lat.scatter(rows.filter(fits), parts["lat"].filter(fits))
            lon.scatter(rows.filter(fits), parts["lon"].filter(fits))
            rows = rows.filter(~fits)
    return lat, lon


def _halves(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    text = text.str.strip_chars("()[] ")
    # A third number is the altitude.
    text = text.str.replace(rf"^([^,]+\.[0-9]+, ?[^,]+\.[0-9]+), ?{_SIGNED}$", "$1")
    # The first separator that splits it in two, as commas may also be decimal.
    patterns = (f"^([^{s}]+)[{s}]([^{s}]+)$" for s in (";/|", " ", ","))
    halves = [text.str.extract_groups(pattern).struct.unnest() for pattern in patterns]
    first, second = (pl.select(pl.coalesce(h.to_series(n) for h in halves)) for n in (0, 1))
    return first.to_series().str.strip_chars_end(", "), second.to_series()


def _wkb_as_text(point: str) -> str:
    return "point({} {})".format(*struct.unpack("<dd", bytes.fromhex(point[-32:])))


def _spelled(texts: pl.Series, axis: str) -> pl.Series:
    _, positive, negative = _AXES[axis]
    plain = texts.str.normalize("NFKC").str.to_lowercase().str.strip_chars_start("'")
    # Spreadsheets may write a negative number as (4.8) or 4.8-.
    plain = plain.str.replace(r"^\(([0-9.,]+)\)$|^([0-9.,]+)-$", "-$1$2")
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
