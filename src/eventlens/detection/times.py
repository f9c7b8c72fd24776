"""Which taken times to believe, and what to use in place of the others."""

import polars as pl

from eventlens.base.items import FACTORY_DATES
from eventlens.base.units import DAY, HOUR, MINUTE, YEAR
from eventlens.detection.witnesses import witnessed

# Where a restarted clock begins, in seconds since 1970, and for how many days it is known by that.
_RESTARTS = [(-62_135_596_800, 60), (0, 60), (315_532_800, 60), (1_039_348_800, 1 / 24)]
_MILLENNIUM = 946_684_800


def judge_clocks(items: pl.DataFrame) -> pl.DataFrame:
    """For each item, in seconds: `shot` (the camera's reading, else `uploaded`) and `uploaded`.

    `shot` is null for an undated item. It is `vague` if known to the day at best, and `blind` if it
    does not say when the occasion was. A blind one is `wrong` if it is from a misset clock.
    """
    taken, uploaded, precision = pl.col("taken"), pl.col("uploaded"), pl.col("precision")
    vague = (precision != "time").fill_null(False)
    # A file that is dated to a day or year has that from a person, and not from a camera's clock.
    is_meant = vague & ((taken.dt.year() == 2000) | pl.col("kind").is_not_null())
    placeholder = taken.is_in(FACTORY_DATES) & ~is_meant
    shot, upload = pl.col("shot"), pl.col("upload")
    times = items.lazy().select(
        "taken",
        "precision",
        shot=pl.when(~placeholder).then(taken.dt.epoch("s")),
        upload=uploaded.dt.epoch("s"),
        vague=vague,
        tagged=pl.col("tags").is_not_null(),
    )
    delay = upload - shot
    # Flickr fills in a missing date with the upload time, in a zone of its own choice.
    copied = ((delay.abs() <= 14 * HOUR) & (delay % HOUR == 0) & (shot % MINUTE != 0)).fill_null(
        False
    )
    running = [
        shot.is_between(start - DAY * (start == 0), start + days * DAY) for start, days in _RESTARTS
    ]
    millennium = (shot - _MILLENNIUM) / DAY
    restarted = ~pl.col("vague") & pl.any_horizontal(
        *running,
        millennium.is_between(0, 7) & delay.is_null(),
        millennium.is_between(0, 60) & (delay > 2 * YEAR),
    )
    real = pl.lit(witnessed(items))
    # Newer cameras restart on 1 January of the year they were made, but so do New Year parties.
    # Only tags could lead such a photo to its true date, so without any its date is kept.
    day = pl.when(delay > YEAR, "tagged").then(taken).dt.ordinal_day()
    perhaps_restarted = (day == 1) | ((day <= 31) & (delay > 2 * YEAR))
    wrong = ((delay < -DAY) | (restarted & ~real)).fill_null(False)
    blind = (
        wrong
        | (perhaps_restarted & ~pl.col("vague") & ~real)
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
