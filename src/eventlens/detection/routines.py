"""What is ordinary for a household: who is in it, where it lives, how much it photographs."""

import numpy as np
import polars as pl

from eventlens.detection.visits import NOBODY

# Routines change, so each is of one year. Years overlap by half, and each day lies in two.
HALF_YEAR = 182
# A collection shows only part of anyone's life, so a pause this long is taken to lie around it.
UNSEEN_DAYS = 90
# Home is the map cell seen in the most weeks: in so many separate stays, or for so many weeks.
HOME_DEGREES, HOME_STAYS, HOME_WEEKS = 0.5, 3, 7
# A longer pause ends a stay.
STAY_DAYS = 5
# With more owners than this, a collection is public, and those who meet in it are strangers.
FEW_OWNERS = 12
# Cameras are one household's if they share this much of the events of the one that has fewer.
TOGETHER = 0.2
# Whoever is at more events than this on an average day is a crowd.
CROWD_EVENTS = 15

_YEAR = ["household", "year"]


def find_households(visits: pl.DataFrame) -> pl.DataFrame:
    """The `household` of each `owner` who is not one alone. It goes by one of its owners."""
    seen = visits.filter(~pl.col("posts"), pl.col("owner") != NOBODY).select("owner", "event")
    if seen["owner"].n_unique() > FEW_OWNERS:
        seen = seen.clear()
    seen = seen.unique().with_columns(events=pl.len().over("owner"))
    shared = seen.join(seen, "event").group_by("owner", "owner_right")
    pairs = shared.agg(both=pl.len(), fewer=pl.min_horizontal("events", "events_right").first())
    pairs = pairs.filter(pl.col("both") >= (TOGETHER * pl.col("fewer")).clip(2))
    owners = seen["owner"].unique().sort().to_numpy()
    linked = np.eye(len(owners), dtype=bool)
    linked[tuple(owners.searchsorted(pairs[side]) for side in ("owner", "owner_right"))] = True
    first = [row.argmax() for row in np.linalg.matrix_power(linked, FEW_OWNERS)]
    return pl.DataFrame({"owner": owners, "household": owners[first]})


def find_routines(visits: pl.DataFrame, days: pl.DataFrame) -> pl.DataFrame:
    """A row for each `household` and `year`.

    `rate` is the share of days with photos, and `level` and `spread` say how busy those are.
    `usual_zone` is an offset from UTC, and `lat` and `lon` are of the home.
    """
    day, busy = pl.col("day"), pl.col("busy")
    covered = days_covered(days["day"])
    watched = (day.max() - day.min() + UNSEEN_DAYS).clip(0, min(covered, 2 * HALF_YEAR))
    routines = (
        _in_both_years(days.lazy())
        .group_by(_YEAR)
        .agg(
            rate=pl.len() / watched,
            level=busy.mean(),
            spread=busy.std(),
            usual_zone=pl.median("zone"),
            posts=pl.col("posts").all(),
            crowd=pl.mean("events") > CROWD_EVENTS,
        )
        .join(_homes(visits.lazy(), min(HOME_WEEKS, max(HOME_STAYS, covered // 14))), _YEAR, "left")
        .sort(_YEAR)
        .collect()
    )
    # A year with no home of its own has the last one, or else the first.
    home = pl.col("lat", "lon").forward_fill().backward_fill().over("household")
    # Posting is no sign of a trip. But in one person's long archive with no home, all is away.
    is_archive = covered >= UNSEEN_DAYS and routines["household"].n_unique() == 1
    rate = pl.when(~pl.col("posts") | (pl.col("lat").is_null() & is_archive)).then("rate")
    is_crowd = pl.col("crowd")
    return (
        routines.with_columns(home)
        .with_columns(rate)
        # A crowd has no home, and any day is like the others.
        .with_columns(pl.when(~is_crowd).then(pl.col("lat", "lon", "level", "usual_zone")))
        .with_columns(rate=pl.when(is_crowd).then(1).otherwise("rate"))
        .drop("posts", "crowd")
        .cast({pl.Float64: pl.Float32})
    )


def days_covered(day: pl.Series) -> int:
    """How long a collection lasts, by its middle half, as a few strays must not stretch it."""
    early, late = (day.quantile(share, "linear") or 0 for share in (0.25, 0.75))
    return int(2 * (late - early)) + 1


def routine_of(rows: pl.DataFrame, routines: pl.DataFrame, later: bool) -> pl.DataFrame:
    """For each row, its `household`'s routine nearest to its `day`'s earlier or `later` year."""
    wanted = rows.select("household", year=pl.col("day") // HALF_YEAR + later)
    return wanted.join_asof(
        routines, on="year", by="household", strategy="nearest", check_sortedness=False
    )


def _homes(visits: pl.LazyFrame, least_weeks: int) -> pl.LazyFrame:
    day, lat, lon = pl.col("day"), pl.col("lat"), pl.col("lon")
    cell = ((lat // HOME_DEGREES) * 1000 + lon // HOME_DEGREES).cast(pl.Int32)
    elsewhere = pl.any_horizontal(
        pl.col(name).ne_missing(pl.col(name).shift()) for name in ("household", "cell")
    )
    weeks = (
        visits.drop_nulls("lat")
        .filter((day.max() - day.min()).over("household") > 7)
        .select("household", "day", "lat", "lon", cell=cell)
        .sort("household", "cell", "day", maintain_order=True)
        .with_columns(arrives=elsewhere | (day.diff() > STAY_DAYS))
        .filter(elsewhere | ((day // 7).diff() != 0))
    )
    return (
        _in_both_years(weeks)
        .group_by(*_YEAR, "cell")
        .agg(lat.median(), lon.median(), weeks=pl.len(), stays=pl.sum("arrives"))
        .filter((pl.col("stays") >= HOME_STAYS) | (pl.col("weeks") >= least_weeks))
        .sort("weeks", "stays", "cell")
        .unique(_YEAR, keep="last")
        .select(*_YEAR, lat, lon)
    )


def _in_both_years(rows: pl.LazyFrame) -> pl.LazyFrame:
    return pl.concat(rows.with_columns(year=pl.col("day") // HALF_YEAR + n) for n in (0, 1))
