"""Item fields from the texts that files state: the best of their times, and their place."""

from collections.abc import Mapping, Sequence

import polars as pl

from eventlens.items import FACTORY_DATES
from eventlens.read.dates import parse_dates
from eventlens.read.places import read_degrees

# Best first. `modified` is the time of an edit, unless a camera wrote it and nothing else.
TIME_SOURCES = [
    *("sidecar_original", "sidecar_created", "original", "xmp_original", "digitised"),
    *("xmp_created", "iptc_created", "recorded", "sidecar_digitised", "xmp_digitised"),
    *("png_created", "gps_time", "camera_modified", "named", "modified"),
]
_TEXTS = ["make", "model", "serial", "owner", "artist", "title", "description", "tags", "people"]
_SCHEMA = dict.fromkeys([*TIME_SOURCES, *_TEXTS, "lat", "lon"], pl.String)
# What cameras put in the caption.
_NO_CAPTION = (
    r"(?i)^(.*digital (still )?camera.*|sony dsc|default|untitled|exif_jpeg\w*|dcim[\\/].*"
    r"|<(digimax|samsung|kenox|vluu).*|created with gimp|my beautiful picture|cof|dav|hdr|mde|sdr"
    r"|rhdr|oznor\w*|(img|dsc[nf]?|pict|p)[-_]?\d{4,}(\.\w+)?)$"
)


def tabulate(records: Sequence[Mapping[str, str | None]]) -> pl.DataFrame:
    """A row per record. `in_utc` marks a `taken` that is still to be made local."""
    texts = pl.DataFrame(records, schema=_SCHEMA)
    texts = texts.with_columns(camera_modified=pl.when(pl.col("make") != "").then("modified"))
    lat, lon = (read_degrees(texts[axis], axis, None)["degrees"] for axis in ("lat", "lon"))
    placed = lat.is_not_null() & lon.is_not_null() & ((lat != 0) | (lon != 0))
    make, model, words = pl.col("make"), pl.col("model"), pl.col("title", "description")
    brand = make.str.extract(r"^\w+", 0).str.to_lowercase()
    repeats_make = model.str.to_lowercase().str.starts_with(brand)
    device = pl.when(repeats_make).then(model).otherwise(make + " " + model)
    return texts.select(
        *("serial", "owner", "artist", "tags", "people"),
        pl.when(~words.str.contains(_NO_CAPTION)).then(words),
        lat=pl.when(placed).then(lat),
        lon=pl.when(placed).then(lon),
        device=pl.coalesce(device, model, make),
    ).hstack(_times(texts))


def _times(texts: pl.DataFrame) -> pl.DataFrame:
    stated = texts.select(TIME_SOURCES).with_row_index("row")
    rows = stated.select("row")
    stated = stated.unpivot(index="row", variable_name="source", value_name="text").drop_nulls()
    distinct = stated["text"].unique()
    parsed = parse_dates(distinct, None).with_columns(text=distinct)
    time, source = pl.col("time"), pl.col("source")
    stated = stated.join(parsed, "text").filter(
        ~time.is_in(FACTORY_DATES) & (time.dt.year() >= 1800)
    )
    # Z is an instant, whereas +00:00 is the local time of London in winter.
    in_utc = pl.col("text").str.contains(r"(Z|GMT|UTC)$")
    stated = stated.with_columns(in_utc=in_utc).sort("row", source.cast(pl.Enum(TIME_SOURCES)))
    # A later source that gives the same reading may know its offset, or the time of that day.
    same_day = time.dt.date() == time.first().dt.date()
    finer = (same_day & (pl.col("precision") == "time")).arg_true().first().fill_null(0)
    same_second = time.dt.truncate("1s") == time.get(finer).dt.truncate("1s")
    best = stated.group_by("row").agg(
        pl.col("precision", "in_utc").get(finer),
        taken=time.get(finer),
        utc_offset=pl.col("offset").filter(same_second & ~pl.col("in_utc")).drop_nulls().first(),
        named=time.filter(
            (source == "named") & (pl.col("precision") == "time") & ~pl.col("in_utc")
        ).first(),
        gps_time=time.filter((source == "gps_time") & (pl.col("precision") == "time")).first(),
    )
    times = rows.join(_zone_from_name(best), "row", "left", maintain_order="left").drop("row")
    return times.with_columns(pl.col("in_utc").fill_null(False))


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
