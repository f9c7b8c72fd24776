"""A movie's header should hold UTC, but many cameras write their local time there."""

import polars as pl

from eventlens.read.zones import localise

_PHONES = (
    r"(?i)apple|iphone|ipad|google|pixel|samsung|huawei|honor|xiaomi|oneplus|oppo|vivo|motorola"
    r"|nokia|xperia|\blge?\b"
)
_PHONE_FILES = r"(?i)^(img|vid|pxl)[-_]"
# Most of their cameras know no time zone. Those of other makers differ from model to model.
_LOCAL_MAKERS = r"(?i)gopro|\bhero ?\d|olympus|fujifilm|pentax|ricoh|kodak|casio|sanyo|minolta"
_GOPRO_FILES = r"(?i)^(gopr|g[phxl]\d\d)\d{4}\D"
_CAMERA_FILES = r"(?i)^(dsc[_fn]|mvi_|dji_|p\d{3}|imgp|cimg)\d{4}\D"
_NEAR_MINUTES = 20


def with_local_headers(rows: pl.DataFrame) -> pl.DataFrame:
    """Clear `in_utc` where the time `from_header` is local, by the make and by the photos.

    A video votes for the reading that puts it among photos, if the other does not. All videos of
    one camera then get the same reading.
    """
    file = pl.col("name").str.extract(r"[^/]*$", 0).fill_null("")
    device = pl.col("device").fill_null("")
    is_phone = device.str.contains(_PHONES) | ((device == "") & file.str.contains(_PHONE_FILES))
    videos = rows.select(
        "taken",
        doubted=pl.col("from_header") & pl.col("in_utc") & ~is_phone,
        camera=pl.coalesce("device", file.str.extract(r"^\D*", 0)),
        usually_local=device.str.contains(_LOCAL_MAKERS) | file.str.contains(_GOPRO_FILES),
        is_camera=(device != "") | file.str.contains(_CAMERA_FILES),
    )
    if not videos["doubted"].any():
        return rows
    is_photo = ~pl.col("in_utc") & (pl.col("precision") == "time")
    photos = rows.filter(is_photo)["taken"].sort()
    shifted = localise(rows.with_columns(user=pl.lit("")), videos["doubted"], "UTC")["taken"]
    videos = videos.with_columns(
        as_local=_minutes_from(photos, rows["taken"]),
        # Where no zone is known, the two readings cannot be compared.
        as_utc=pl.when(shifted != rows["taken"]).then(_minutes_from(photos, shifted)),
    )

    def votes(reading: str, other: str) -> pl.Expr:
        far = pl.col(other).fill_null(float("inf")) > pl.col(reading) + _NEAR_MINUTES
        return (pl.col("doubted") & (pl.col(reading) <= _NEAR_MINUTES) & far).fill_null(False)

    local, utc = votes("as_local", "as_utc"), votes("as_utc", "as_local")
    days = pl.col("taken").dt.date().filter(local & pl.col("as_utc").is_not_null()).n_unique()
    verdict = (
        pl.when(pl.col("usually_local").any())
        .then(local.sum() >= utc.sum())
        .when(pl.col("is_camera").any())
        .then(local.sum() > utc.sum())
        # It may be a phone's after all, and one day's fit may be chance.
        .otherwise((days >= 2) & (utc.sum() == 0))
    )
    is_local = videos.select(pl.col("doubted") & verdict.over("camera")).to_series()
    return rows.with_columns(in_utc=pl.col("in_utc") & ~is_local)


def _minutes_from(photos: pl.Series, times: pl.Series) -> pl.Series:
    """How far each time is from the nearest of the sorted `photos`."""
    if photos.is_empty():
        return pl.Series(dtype=pl.Int64).clear(len(times))
    after = photos.search_sorted(times).cast(pl.Int64)
    sides = (photos.gather((after - step).clip(0, len(photos) - 1)) for step in (0, 1))
    gaps = ((side - times).dt.total_minutes().abs() for side in sides)
    return pl.select(pl.min_horizontal(*gaps)).to_series()
