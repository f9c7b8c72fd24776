"""New photos that carry on a stored burst. A detection would put them in its event too."""

import polars as pl

from eventlens.base.distances import km_to
from eventlens.base.text.words import index_words
from eventlens.describe.terms import extend_terms
from eventlens.detection.bursts import LONGEST_STEP_KM, SUBJECT_PAUSE
from eventlens.detection.times import judge_clocks
from eventlens.store.identity import KEY

# An event is detected and described again whenever its size passes a power of this.
STEP = 1.25


def find_continuing(new: pl.DataFrame, own: pl.DataFrame) -> pl.DataFrame:
    """The key and membership of such `new` items. `own` holds their users' stored items."""
    clocks, camera = judge_clocks(new), ["user", "device"]
    is_photo = pl.col("device").is_not_null() | (pl.col("uploaded") != pl.col("taken"))
    shots = new.filter(is_photo, ~(clocks["blind"] | clocks["vague"]))
    shots, own = (
        table.drop_nulls(["user", "time"]).with_columns(pl.col("device").fill_null("")).sort("time")
        for table in (shots.select(KEY, *camera, "lat", "lon", time="taken"), own.drop(KEY))
    )
    nearest = shots.join_asof(
        own,
        on="time",
        by=camera,
        strategy="nearest",
        tolerance=f"{SUBJECT_PAUSE}s",
        check_sortedness=False,
    )
    km = km_to(pl.col("lat_right"), pl.col("lon_right"))
    near = nearest.filter(km.fill_null(0) <= LONGEST_STEP_KM).drop_nulls("event")
    return near.select(KEY, "burst", "time", "event")


def leaving_alike(continuing: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """Those whose stored `events` keep their time span and about their size."""
    size = pl.col("items")
    is_alike = pl.col("time").is_between("start", "end").all() & (
        size.log(STEP).floor() == (size + pl.len()).log(STEP).floor()
    )
    joined = continuing.join(events, left_on="event", right_on="id")
    return joined.filter(is_alike.over("event")).select(continuing.columns)


def grown(events: pl.DataFrame, joining: pl.DataFrame, items: pl.DataFrame) -> pl.DataFrame:
    """Those `events` that the `joining` ones of `items` enter, with their count and words."""
    events = events.join(joining.group_by(id="event").len(), "id")
    rows = items.join(joining.select(KEY, "event"), KEY)
    number = rows["event"].replace_strict(events["id"], range(events.height))
    terms = extend_terms(events["terms"], index_words(rows), number)
    return events.with_columns(pl.col("items") + pl.col("len"), terms).drop("len")
