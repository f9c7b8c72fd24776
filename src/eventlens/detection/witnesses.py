"""Real dates among those that a restarted clock would show, such as a wedding in January 1980."""

from datetime import datetime, timedelta

import polars as pl

from eventlens.base.items import FACTORY_DATES
from eventlens.base.units import DAY, HOUR

WITNESSED = "_witnessed"
"""A column with the verdict of `witnessed` on a whole collection, for a part of it."""
_MILLENNIUM = datetime(2000, 1, 1)
# The factory dates at which people also took photographs.
_STARTS = [
    datetime(1970, 1, 1),
    datetime(1980, 1, 1),
    _MILLENNIUM,
    datetime(2002, 12, 8, 12),
]
_BEFORE, _AFTER = timedelta(days=1), timedelta(days=61)
_PAUSE = 2 * HOUR  # It ends a run of shots.


def near_factory_dates() -> pl.Expr:
    """The only items that `witnessed` looks at."""
    taken = pl.col("taken")
    near = pl.any_horizontal(taken.is_between(at - _BEFORE, at + _AFTER) for at in _STARTS)
    return near & ~taken.is_in(FACTORY_DATES)


def witnessed(items: pl.DataFrame) -> pl.Series:
    """Which items near a factory date have a time that no restart explains.

    A restarted clock shows no time before its start, and agrees with other clocks only by chance.
    """
    if WITNESSED in items.columns:
        return items[WITNESSED]
    taken, user, age = pl.col("taken"), pl.col("user"), pl.col("age")
    real = pl.repeat(False, items.height, eager=True)
    rows = items.select(near_factory_dates().arg_true()).to_series()
    if rows.is_empty():
        return real
    start = pl.max_horizontal(pl.when(taken >= at - _BEFORE).then(pl.lit(at)) for at in _STARTS)
    shots = (
        items.select("taken", "precision", "user", "device", "lat", "lon", "title", "tags")[rows]
        .with_columns(row=rows, user=pl.coalesce("user", "device"), start=start)
        .filter(user.is_not_null())
        .filter((pl.col("precision") == "time").fill_null(True))
        .with_columns(age=(taken - pl.col("start")).dt.total_seconds())
        # 1970 began at a different hour in each time zone, so its first day proves nothing.
        .filter((pl.col("start") != _STARTS[0]) | (age > DAY))
        .sort("taken")
        .with_columns(run=_run().over("start", "user", "device"))
        .with_columns(run=pl.struct("start", "user", "device", "run").rank("dense"))
    )
    believed = (age.min().over("run") < 0) | pl.col("run").is_in(_in_company(shots).implode())
    return real.scatter(shots.filter(believed)["row"], True)


def _run() -> pl.Expr:
    return (pl.col("age").diff() > _PAUSE).fill_null(False).cum_sum()


def _in_company(shots: pl.DataFrame) -> pl.Series:
    """The runs in which most of the users who share a word, a place or just the year meet."""
    text = pl.concat_str("title", "tags", separator=" ", ignore_nulls=True).str.to_lowercase()
    # Two grids, so that the edge of a cell parts nobody.
    cells = [
        pl.format("{} {} {}", shift, *((pl.col(axis) * 20 + shift) // 1 for axis in ("lat", "lon")))
        for shift in (0, 0.5)
    ]
    clues = pl.concat_list(text.str.extract_all(r"\b\p{L}{3,}\b"), *cells, pl.lit(""))
    meeting = ("start", "clue", "meeting")
    users, first = pl.col("user").n_unique(), pl.col("age").min().over(meeting)
    bare = pl.col("clue") == ""
    # Restarted clocks crowd their first day, and above all its first hour. So did one real night.
    needed = 2 + first.is_between(0, DAY).cast(pl.Int64) + bare.cast(pl.Int64)
    too_soon = first.is_between(0, HOUR) & (bare | (pl.col("start") != _MILLENNIUM))
    return (
        shots.select("start", "user", "age", "run", clue=clues)
        .explode("clue")
        .drop_nulls("clue")
        .with_columns(meeting=_run().over("start", "clue"))
        .filter(
            ~too_soon,
            # Among very many restarted clocks, the run never pauses.
            pl.col("age").max().over(meeting) - first < DAY,
            users.over(meeting) >= needed,
            2 * users.over(meeting) > users.over("start", "clue"),
        )
    )["run"]
