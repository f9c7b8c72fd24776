"""What real collections do to their items and the simulators do not. Tables here carry `event`."""

import numpy as np
import polars as pl

from eventlens.base.items import PRECISION
from eventlens.base.units import DAY, HOUR, YEAR
from eventlens.evaluate.simulator.accounts import session_seconds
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


def with_regulars(items: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Add people who shoot show after show at a few venues, with mostly the same tags."""
    shows = int(items.height * between(rng, 0.001, 0.01)) + 4
    regular = np.sort(rng.integers(shows // 25 + 1, size=shows))
    waits = np.cumsum(rng.geometric(1 / between(rng, 1.5, 12), shows))
    evening = (waits - waits[np.searchsorted(regular, regular)]) * DAY + 19 * HOUR
    show = np.repeat(np.arange(shows), rng.integers(4, 40, shows))
    seconds = evening[show] + rng.integers(3 * HOUR, size=len(show))
    home = items.gather(rng.integers(items.height, size=regular.max() + 1)[regular[show]])
    venue = rng.integers(3, size=shows)
    act, style = (
        [[f"{kind}x{_spell(n)}" for n in numbers] for numbers in rows]
        for kind, rows in (
            ("act", rng.integers(10**5, size=(shows, int(rng.integers(1, 6))))),
            ("style", rng.integers(int(between(rng, 8, 60)), size=(shows, 10))),
        )
    )
    tags = [
        ",".join([*act[n], *style[n], f"hallx{_spell(3 * regular[n] + venue[n])}", "concert,live"])
        for n in range(shows)
    ]
    taken = pl.col("taken").dt.truncate("1d") + pl.duration(seconds=pl.lit(pl.Series(seconds)))
    sent = pl.duration(
        hours=pl.lit(pl.Series(rng.integers(24, 24 + int(between(rng, 6, 300)), shows)[show]))
    )
    photos = home.with_columns(
        id=pl.format("show{}", pl.int_range(len(show))),
        event=10**9 + pl.Series(show),
        user=pl.when(pl.col("user").is_not_null()).then(
            pl.format("regular{}", pl.Series(regular[show]))
        ),
        taken=taken,
        uploaded=pl.when(pl.col("uploaded").is_not_null()).then(taken.dt.truncate("1d") + sent),
        lat=pl.col("lat") + 0.02 * venue[show],
        tags=pl.Series(tags).gather(show),
        title=None,
        description=None,
    )
    return pl.concat([items, photos], how="vertical_relaxed")


def _spell(number: int) -> str:
    """In letters, as the detector ignores numbered words."""
    return "".join("abcdefghij"[int(digit)] for digit in str(number))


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
        elif rng.random() < 0.04:
            month = pl.lit("month", PRECISION)
            items = items.with_columns(pl.col("taken").dt.truncate("1mo"), precision=month)
        elif rng.random() < 0.15:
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
    if rng.random() < 0.4:  # As in the result of a search for one tag.
        items = items.with_columns(tags=pl.col("tags") + ",searched")
        if rng.random() < 0.5:  # Then only the other words tell the events apart.
            items = items.with_columns(pl.when(False).then(pl.col("lat", "lon")))
    if rng.random() < 0.5:
        return items
    start = pl.col("taken").quantile(0.25, "lower").over("event")
    days_apart = pl.duration(days=pl.col("event") % int(rng.choice([1, 1, 5])))
    return items.with_columns(
        pl.col("taken", "uploaded") - (start - start.max()) + days_apart,
        user=pl.col("user") + pl.col("event").cast(pl.String),
    )


def without_some_fields(items: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Take a field from some of the users, as from a camera without GPS among phones."""
    user = items["user"].rank("dense").fill_null(0).to_numpy()
    for names in (["lat", "lon"], ["title", "tags", "description"], ["device"], ["uploaded"]):
        if rng.random() < 0.2:
            keeps = pl.Series((rng.random(user.max(initial=0) + 1) < 0.6)[user])
            items = items.with_columns(pl.when(keeps).then(name) for name in names)
    return items


def uploaded_in_bulk(items: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """As when everyone backs up all their old photos in one go."""
    place = pl.col("taken").rank("ordinal").over("user").cast(pl.Int64)
    seconds = int(between(rng, 1, 2000) * DAY) + place * int(rng.integers(1, 20))
    return items.with_columns(uploaded=pl.col("taken").max() + pl.duration(seconds=seconds))


def newest_uploads(items: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """What a crawl of the latest few days' uploads finds: a sudden crowd, and a few old photos."""
    until = items["uploaded"].quantile(rng.uniform(0.5, 0.9), "lower")
    since = pl.lit(until) - pl.duration(hours=int(between(rng, 24, 120)))
    return items.filter(pl.col("uploaded").is_between(since, until))


def with_passers_by(items: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Add strangers with one snapshot each, all over town, to which an app gave the same tags."""
    count = int(between(rng, 15, 150))
    latest = items.top_k(items.height // 2 + 1, by="taken")
    titles = latest["title"].gather(rng.integers(latest.height, size=count))
    style = pl.Series(rng.choice(["dusk", "amber", "faded", "crisp"], count))
    town = pl.Series(np.where(rng.random(count) < rng.uniform(0, 0.4), " in bigtown", ""))
    sent = pl.col("taken") + pl.duration(
        seconds=pl.lit(pl.Series(rng.integers(0, 8 * HOUR, count)))
    )
    snapshots = latest.gather(rng.integers(latest.height, size=count)).with_columns(
        id=pl.format("snap{}", pl.int_range(count)),
        event=2 * 10**9 + pl.int_range(count),
        user=pl.format("passer{}", pl.int_range(count)),
        taken=sent,
        uploaded=sent + pl.duration(minutes=3),
        lat=pl.col("lat").median() + rng.normal(0, 0.012, count),
        lon=pl.col("lon").median() + rng.normal(0, 0.012, count),
        title=pl.concat_str(pl.lit(titles).str.reverse(), pl.lit(town)),
        tags=str(rng.choice(["snapapp,", "snapapp,phoneshot,", ""])) + style,
        description=None,
    )
    return pl.concat([items, snapshots], how="vertical_relaxed")


def as_one_account(items: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Unrelated posts as one person's, who wrote them over hours or over years."""
    seconds = session_seconds(rng, items.height, between(rng, 0.3, 700), between(rng, 1, 6))
    at_home = rng.random() < 0.15
    return items.with_columns(
        pl.col("lat", "lon").first() if at_home else pl.when(False).then(pl.col("lat", "lon")),
        user=pl.lit("someone"),
        taken=pl.col("taken").min()
        + pl.duration(seconds=pl.lit(pl.Series(seconds.astype(np.int64)))),
    )
