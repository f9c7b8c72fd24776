"""The timed pictures of known cameras, cut into sessions and stretches."""

from datetime import date

import polars as pl

from eventlens.base.items import FACTORY_DATES
from eventlens.base.units import DAY, HOUR, MINUTE
from eventlens.detection.times import judge_clocks

# A pause this long ends an occasion in one's own library.
LIBRARY_HOURS = 6
_SESSION_GAP = 45 * MINUTE
_OCCASION_GAP = LIBRARY_HOURS * HOUR
_STRETCH_GAP = 45 * DAY
_FIRST_DIGITAL_YEAR = 1995
_PHONES = (
    r"(?i)phone|ipad|pixel|nexus|galaxy|\b(sm|gt)-[a-z]\d|xperia|huawei|honor|xiaomi|redmi|oneplus"
    r"|\b(oppo|vivo|realme|moto|motorola|nokia|htc|lge?|google|ipod|poco|asus|zte|tcl|tecno)\b"
    r"|\b(infinix|nothing|hmd|blackberry|lenovo|meizu|wiko|alcatel|sony (xq-\w+|[c-j]\d{4}))\b"
)


def list_shots(items: pl.DataFrame) -> pl.DataFrame:
    """The items that a camera timed, in order of camera and `time` (seconds on its clock).

    A `session` is a run of shots, which share one offset. An `occasion` is a run of sessions with
    no long pause. A `stretch` is a run of those, whose evidence is pooled. It is `restarted` if it
    runs from a factory date.
    """
    taken, time = pl.col("taken"), pl.col("time")
    timed = (pl.col("precision") == "time").fill_null(True) & ~taken.is_in(FACTORY_DATES)
    camera = pl.struct("user", "device").rle_id()
    new_camera = pl.col("camera").diff().fill_null(1) != 0
    return (
        items.select("id", "user", "device", "taken", "precision", "utc_offset", "lat", "lon")
        .with_columns(items["gps_time"], restarted=judge_clocks(items)["wrong"])
        .with_row_index("row")
        .filter(timed, pl.any_horizontal(pl.col("user", "device").is_not_null()))
        .sort("user", "device", "taken", "id")
        .with_columns(camera=camera, time=taken.dt.epoch("s"))
        .with_columns(
            session=(new_camera | (time.diff() > _SESSION_GAP)).cum_sum().cast(pl.Int64) - 1,
            occasion=(new_camera | (time.diff() > _OCCASION_GAP)).cum_sum(),
            stretch=(new_camera | (time.diff() > _STRETCH_GAP)).cum_sum().cast(pl.Int64) - 1,
            phone=pl.col("device").str.contains(_PHONES).fill_null(False),
            plausible=taken.dt.year().is_between(_FIRST_DIGITAL_YEAR, date.today().year + 1),
        )
        .with_columns(pl.col("restarted").any().over("stretch"))
    )
