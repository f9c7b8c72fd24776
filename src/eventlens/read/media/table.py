"""Item fields from the texts that files state: the best of their times, and their place."""

from collections.abc import Mapping, Sequence

import polars as pl

from eventlens.base.items import FACTORY_DATES
from eventlens.read.dates import parse_dates
from eventlens.read.media.captions import without_camera_captions
from eventlens.read.media.video_clocks import with_local_headers
from eventlens.read.places import read_degrees

# Best first. `modified` is the time of an edit, unless a camera wrote it and nothing else.
TIME_SOURCES = [
    *("sidecar_original", "sidecar_created", "original", "xmp_original", "xmp_created"),
    *("iptc_created", "digitised", "content_created", "recorded", "sidecar_digitised"),
    *("xmp_digitised", "png_created", "gps_time", "camera_modified", "named", "modified"),
]
_OWNERS_SOURCES = ["xmp_original", "xmp_created", "iptc_created"]
_KEPT = ["serial", "owner", "artist", "title", "description", "tags", "people"]
_EVIDENCE = ["name", "make", "bare_description"]
_SCHEMA = dict.fromkeys([*TIME_SOURCES, *_KEPT, *_EVIDENCE, "model", "lat", "lon"], pl.String)
_SCANNERS = r"(?i)scan|perfection|fastfoto|noritsu|frontier|plustek|\b(sp|ls)-?\d{4}\b"
_REWRITES = {
    # Some phones count hours from 1 to 24, so 24:08 is early on the day given.
    r"^(\d{4}\D?\d\d\D?\d\d[ T])24(:?\d\d)": "${1}00${2}",
    # Zeros or blanks stand for the parts of a date that are not known.
    r"^([12]\d{3})(?:[-:]?00[-:]?00(?:$|[ T].*)|:  :[ :]*$|:$)": "${1}",
    r"^([12]\d{3})[-:]?(0[1-9]|1[0-2])(?:[-:]?00(?:$|[ T].*)|:[ :]*$)": "${1}-${2}",
    r"^(\d{4}:\d\d:\d\d) [ :]*$": "${1}",
}


def tabulate(records: Sequence[Mapping[str, str | None]]) -> pl.DataFrame:
    """A row per file of a library. `in_utc` marks a `taken` that is still to be made local."""
    texts = pl.DataFrame(records, schema=_SCHEMA)
    texts = texts.with_columns(camera_modified=pl.when(pl.col("make") != "").then("modified"))
    lat, lon = (read_degrees(texts[axis], axis, None)["degrees"] for axis in ("lat", "lon"))
    placed = lat.is_not_null() & lon.is_not_null() & ((lat != 0) | (lon != 0))
    make, model = pl.col("make"), pl.col("model")
    brand = make.str.extract(r"^\w+", 0).str.to_lowercase()
    repeats_make = model.str.to_lowercase().str.starts_with(brand)
    device = pl.when(repeats_make).then(model).otherwise(make + " " + model)
    rows = texts.select(
        *_KEPT,
        *_EVIDENCE,
        lat=pl.when(placed).then(lat),
        lon=pl.when(placed).then(lon),
        device=pl.coalesce(device, model, make),
    ).hstack(_times(texts))
    return without_camera_captions(with_local_headers(rows)).drop(*_EVIDENCE, "from_header")


def _times(texts: pl.DataFrame) -> pl.DataFrame:
    is_scan = pl.concat_str("make", "model", separator=" ", ignore_nulls=True).str.contains(
        _SCANNERS
    )
    stated = texts.select(*TIME_SOURCES, is_scan=is_scan).with_row_index("row")
    rows = stated.select("row")
    stated = stated.unpivot(index=["row", "is_scan"], variable_name="source", value_name="text")
    stated = stated.drop_nulls()
    plain = distinct = stated["text"].unique()
    for pattern, usual in _REWRITES.items():
        plain = plain.str.replace(pattern, usual)
    parsed = parse_dates(plain, None).with_columns(text=distinct)
    time, source = pl.col("time"), pl.col("source")
    # No camera writes a year or a month alone. A person did, and "1980" is then no factory date.
    is_vague = pl.col("precision").is_in(["year", "month"])
    stated = stated.join(parsed, "text").filter(
        (is_vague | ~time.is_in(FACTORY_DATES)) & (time.dt.year() >= 1800)
    )
    # Z is an instant, whereas +00:00 is the local time of London in winter.
    in_utc = pl.col("text").str.contains(r"(Z|GMT|UTC)$")
    by_owner = source.is_in(_OWNERS_SOURCES) & (is_vague | pl.col("is_scan"))
    is_edit = source.is_in(TIME_SOURCES[:2]) | by_owner
    rank = source.cast(pl.Enum(TIME_SOURCES))
    stated = stated.with_columns(in_utc=in_utc).sort("row", ~is_edit, rank)
    # A later source that gives the same reading may know its offset, or the time in that period.
    period, start = pl.col("precision").first(), time.first()
    within = (
        (time.dt.year() == start.dt.year())
        & ((time.dt.month() == start.dt.month()) | (period == "year"))
        & ((time.dt.day() == start.dt.day()) | is_vague.first())
        & ~(is_vague.first() & (pl.col("is_scan") | (source == "modified")))
    )
    finer = (within & (pl.col("precision") == "time")).arg_true().first().fill_null(0)
    same_second = time.dt.truncate("1s") == time.get(finer).dt.truncate("1s")
    best = stated.group_by("row").agg(
        pl.col("precision", "in_utc").get(finer),
        taken=time.get(finer),
        from_header=source.get(finer) == "recorded",
        utc_offset=pl.col("offset").filter(same_second & ~pl.col("in_utc")).drop_nulls().first(),
        named=time.filter(
            (source == "named") & (pl.col("precision") == "time") & ~pl.col("in_utc")
        ).first(),
        gps_time=time.filter((source == "gps_time") & (pl.col("precision") == "time")).first(),
    )
    times = rows.join(_zone_from_name(best), "row", "left", maintain_order="left").drop("row")
    return times.with_columns(pl.col("in_utc", "from_header").fill_null(False))


def _zone_from_name(times: pl.DataFrame) -> pl.DataFrame:
    """Android states a video's end in UTC, and names the file by its start in local time."""
    ahead = (pl.col("named") - pl.col("taken")).dt.total_seconds() / 60
    zone = (ahead / 15).round() * 15
    fits = pl.col("in_utc") & zone.is_between(-720, 840) & (ahead - zone).is_between(-5, 1)
    return times.with_columns(
        taken=pl.col("taken") + pl.duration(minutes=pl.when(fits).then(zone).otherwise(0)),
        utc_offset=pl.when(fits).then(zone).otherwise("utc_offset").cast(pl.Int16),
        in_utc=pl.col("in_utc") & ~fits.fill_null(False),
    ).drop("named")
