"""What real collections do to their items and the simulators do not. Tables here carry `event`."""

import numpy as np
import polars as pl

from eventlens.base.items import PRECISION
from eventlens.base.units import DAY, HOUR, YEAR
from eventlens.training.plain import between


def with_diarists(items: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Add people who post a snapshot or two every day for weeks, all under an app's tags."""
    count = int(items.height * between(rng, 0.005, 0.08)) + 10
    diarist = np.sort(rng.integers(count // int(between(rng, 10, 100)) + 1, size=count))
    home = items.gather(rng.integers(items.height, size=diarist.max() + 1)[diarist])
    waits = np.cumsum(3 * HOUR + rng.exponential(between(rng, 0.3, 3) * DAY, count)).astype(int)
    waited = pl.duration(seconds=pl.lit(waits - waits[np.searchsorted(diarist, diarist)]))
    roam = rng.normal(0, 0.01, (2, count)) * (rng.random(count) < rng.random())
    style = pl.Series(rng.choice(["rise", "amaro", "lofi", "hefe", "walden", "sierra"], count))
    app = pl.Series(
        rng.choice(["square,snapapp,phoneography,", "daily,", "mobile,snapapp,"], count)[diarist]
    )
    snapshots = home.with_columns(
        id=pl.format("diary{}", pl.int_range(count)),
        event=-1 - pl.int_range(count),
        user=pl.when(pl.col("user").is_not_null()).then(pl.format("diarist{}", pl.Series(diarist))),
        taken=pl.col("taken") + waited,
        uploaded=pl.when(pl.col("uploaded").is_not_null()).then(
            pl.col("taken") + waited + pl.duration(minutes=5)
        ),
        lat=pl.col("lat") + roam[0],
        lon=pl.col("lon") + roam[1],
        tags=app + style,
        title=None,
        description=None,
    )
    return pl.concat([items, snapshots], how="vertical_relaxed")


def with_second_clocks(items: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Misdate part of some people's photos of an event, as a second camera or an editor does."""
    stay = items.select(pl.struct("event", "user").rank("dense")).to_series().to_numpy()

    def for_stay() -> pl.Series:
        return pl.Series(rng.random(items.height + 1)[stay])

    taken, factory = pl.col("taken"), pl.datetime(int(rng.choice([1970, 1980, 2000, 2000])), 1, 1)
    kind, hit = (
        for_stay(),
        (for_stay() < rng.uniform(0, 0.12))
        & (for_stay() * 0.8 > pl.Series(rng.random(items.height))),
    )
    misdated = (
        pl.when(kind < 0.25)
        .then(factory)
        .when(kind < 0.6)
        .then(factory + (taken - taken.min().over("event", "user")))
        .when(kind < 0.8)
        .then(pl.col("uploaded") - pl.duration(hours=7))
        .otherwise(taken - pl.duration(seconds=pl.lit(for_stay() * 5 * YEAR).cast(pl.Int64)))
    )
    uploaded = pl.col("uploaded").is_not_null()
    return items.with_columns(taken=pl.when(uploaded & hit).then(misdated).otherwise(taken))


def thinned(items: pl.DataFrame, rng: np.random.Generator, photos: bool) -> pl.DataFrame:
    """Drop or blur fields as real exports do."""
    chances = {"uploaded": 0.25, "device": 0.7, "description": 0.3}
    if photos:
        chances |= {"title": 0.15, "title tags description": 0.06, "user": 0.06, "lat lon": 0.1}
        if rng.random() < 0.25:
            items = items.with_columns(
                pl.col("taken").dt.truncate("1m"),
                pl.col("uploaded").dt.truncate("1h"),
                pl.col("lat", "lon").round(3),
            )
        elif rng.random() < 0.1:
            day = pl.lit("day", PRECISION)
            items = items.with_columns(pl.col("taken").dt.truncate("1d"), precision=day)
    dropped = {
        name for names, chance in chances.items() if rng.random() < chance for name in names.split()
    }
    return items.with_columns(pl.lit(None, items[name].dtype).alias(name) for name in dropped)


def excerpt(items: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """A handful of items from a few events, as in a first try. Half the time they are at once."""
    events = items["event"].gather(rng.integers(items.height, size=int(between(rng, 1, 9))))
    early, late = (pl.col("taken").quantile(share, "lower").over("event") for share in (0.2, 0.8))
    festivals = items.filter((late - early).dt.total_hours().is_between(15, 120))["event"]
    if len(festivals) and rng.random() < 0.4:
        events[0] = festivals[int(rng.integers(len(festivals)))]
    items = items.filter(pl.col("event").is_in(events.implode()))
    items = items.filter(rng.random(items.height) < between(rng, 8, 200) / items.height)
    if rng.random() < 0.5:
        return items
    start = pl.col("taken").quantile(0.25, "lower").over("event")
    days_apart = pl.duration(days=pl.col("event") % int(rng.choice([1, 1, 5])))
    return items.with_columns(
        pl.col("taken", "uploaded") - (start - start.max()) + days_apart,
        user=pl.col("user") + pl.col("event").cast(pl.String),
    )
