"""Which taken times to believe, and what to use in place of the others."""

from datetime import datetime

import polars as pl

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86_400, 604_800

# What a camera or a program writes when it has no date.
FACTORY_DATES = [
    *(datetime(year, 1, 1) for year in (1, 1601, 1900, 1904, 1970, 1980, 2000)),
    datetime(2002, 12, 8, 12),
]


def judge_clocks(items: pl.DataFrame) -> pl.DataFrame:
    """For each item, in seconds: `shot` (the camera's reading, else `uploaded`) and `uploaded`.

    `shot` is null for an undated item. It is `vague` if known to the day at best, and `blind` if it
    does not say when the occasion was. A blind one is `wrong` if it is from a misset clock.
    """
    taken, uploaded, precision = pl.col("taken"), pl.col("uploaded"), pl.col("precision")
    vague = (precision != "time").fill_null(False)
    placeholder = taken.is_in(FACTORY_DATES) & ~(vague & (taken.dt.year() == 2000))
    shot, upload = pl.col("shot"), pl.col("upload")
    times = items.lazy().select(
        "taken",
        "precision",
        shot=pl.when(~placeholder).then(taken.dt.epoch("s")),
        upload=uploaded.dt.epoch("s"),
        vague=vague,
    )
    delay = upload - shot
    # Flickr fills in a missing date with the upload time, in a zone of its own choice.
    copied = ((delay.abs() <= 14 * HOUR) & (delay % HOUR == 0) & (shot % MINUTE != 0)).fill_null(
        False
    )
    new_year, year = taken.dt.ordinal_day(), taken.dt.year()
    restarted = ~pl.col("vague") & (
        (year.is_in([1, 1970, 1980]) & (new_year <= 60))
        | (shot.is_between(-DAY, 0))
        | ((year == 2000) & (new_year <= 7) & delay.is_null())
        | ((new_year <= 31) & (delay > 2 * 365 * DAY) & (year >= 2000))
        | ((new_year == 1) & (delay > 365 * DAY))
    )
    wrong = ((delay < -DAY) | restarted).fill_null(False)
    blind = (
        wrong
        | (copied & (copied.mean() < 0.5))
        | precision.is_in(["month", "year"])
        # Where nothing has a taken time, upload times are the clock.
        | (shot.is_null() & shot.is_not_null().any())
    )
    return times.select(
        shot=pl.coalesce(shot, upload),
        uploaded=upload,
        wrong=wrong,
        blind=blind.fill_null(False),
        vague=pl.col("vague") & shot.is_not_null(),
    ).collect()
