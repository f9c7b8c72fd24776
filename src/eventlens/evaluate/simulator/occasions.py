"""Who was where and when: one row for each person's stay at an event."""

import polars as pl

from eventlens.base.units import DAY, HOUR
from eventlens.evaluate.simulator import lexicon
from eventlens.evaluate.simulator.dice import Dice, join_words, repeat
from eventlens.evaluate.simulator.world import KM_PER_DEGREE, World, scatter

BIG_EVENT = 8  # Photographers.


def plan_stays(world: World, occasions: int) -> pl.DataFrame:
    """Stays at about that many occasions, with nobody in two places at once.

    A stay has an event, user, city, venue, lat, lon, roam (km), start and length (seconds of
    local time), photos, a name, a short name, a theme if the event is public, a subject, and the
    series if it is a date of a weekly or yearly event or of a tour.
    """
    events = _public_events(world, round(occasions * world.knobs.public))
    personal = _personal_stays(world, round(occasions * (1 - world.knobs.public)), events)
    stays = pl.concat([_attendance(world, events), personal], how="diagonal_relaxed")
    appetite = world.users["appetite"].gather(stays["user"])
    return _without_clashes(
        stays.with_columns(photos=(pl.col("photos") * appetite).round().clip(1, 600).cast(pl.Int64))
    )


def _day(dice: Dice, days: int) -> pl.Expr:
    """Any day, with weekends busier."""
    day = pl.lit(dice.whole(0, days - 1))
    weekend = day - day % 7 + dice.whole(5, 6)
    return pl.when(dice.chance(0.25) & (weekend < days)).then(weekend).otherwise(day)


def _public_events(world: World, count: int) -> pl.DataFrame:
    """Single events and festivals, and series whose every date is an event of its own."""
    dice = world.dice(count)
    city = world.any_city(count)
    theme, kind, short = pl.col("theme"), pl.col("kind"), pl.col("short")
    endings, hours, *_ = (pl.lit(pl.Series(part)) for part in zip(*lexicon.THEMES, strict=True))
    series = world.venue_in(city).with_columns(
        series=pl.int_range(count),
        city=city,
        day=_day(dice, world.days),
        kind=dice.weighted(single=0.8, festival=0.08, weekly=0.05, tour=0.03, yearly=0.04),
        theme=dice.whole(0, lexicon.CONCERT + 8),
        short=lexicon.proper_name(dice, 0.5),
        subject=lexicon.invent(dice),
        crowd=(dice.uniform(1e-6, 1) ** -0.75).clip(1, 40),
    )
    series = series.with_columns(
        theme=pl.when(kind == "festival")
        .then(theme % lexicon.CONCERT)
        .when((kind == "tour") | (theme > lexicon.MATCH))
        .then(lexicon.CONCERT)
        .otherwise(theme)
    ).with_columns(
        name=pl.when(theme == lexicon.CONCERT)
        .then(join_words(short, dice.pick(lexicon.CREATURES)))
        .when(theme == lexicon.MATCH)
        .then(join_words(short, dice.pick(lexicon.CREATURES), pl.lit("v"), _title("subject")))
        .otherwise(join_words(short, endings.gather(theme))),
        hour=hours.gather(theme) + dice.uniform(-1.5, 1.5),
        hours=dice.uniform(1.5, 5) * pl.when(kind == "festival").then(1.5).otherwise(1),
        days=pl.when(kind == "festival").then(dice.whole(2, 5)).otherwise(1),
        crowd=(pl.col("crowd") * pl.when(kind == "festival").then(3).otherwise(1)).floor(),
        roam=dice.skewed(0.08, 0.9),
        step=kind.replace_strict({"weekly": 7, "tour": 2, "yearly": 364}, default=0),
    )
    dates = series.select(pl.when(pl.col("step") > 0).then(dice.whole(3, 7)).otherwise(1))
    events = (
        repeat(series, dates.to_series(), "date")
        .with_columns(day=pl.col("day") + pl.col("date") * pl.col("step"))
        .filter(pl.col("day") < world.days)
        .with_columns(
            event=pl.int_range(pl.len()),
            days=pl.min_horizontal("days", world.days - pl.col("day")),
            city=(pl.col("city") + pl.col("date") * (kind == "tour")) % world.cities.height,
        )
    )
    return _moved(world, events, kind == "tour")


def _title(column: str) -> pl.Expr:
    return pl.col(column).str.to_titlecase()


def _moved(world: World, rows: pl.DataFrame, which: pl.Expr, **options: bool) -> pl.DataFrame:
    """Send some rows to another venue of their city."""
    return rows.with_columns(
        pl.when(which).then(column).otherwise(column.name).alias(column.name)
        for column in world.venue_in(rows["city"], **options)
    )


def _attendance(world: World, events: pl.DataFrame) -> pl.DataFrame:
    guests = repeat(events, events["crowd"], "seat")
    dice = world.dice(guests.height)
    # The same seat of a series draws the same person, which gives it regulars.
    regular = (pl.col("series") * 0.7548776662 + pl.col("seat") * 0.6180339887) % 1
    draw = guests.select(dice.maybe(0.6, regular).fill_null(dice.uniform())).to_series()
    home = guests["city"].zip_with(dice.chance(0.85), world.any_city(guests.height))
    guests = guests.with_columns(
        user=world.resident_of(home, draw), alias=dice.uniform(), first_day=dice.whole(0, 59)
    )
    stays = repeat(guests, guests["days"], "nth")
    dice = world.dice(stays.height)
    length = pl.col("hours") * dice.uniform(0.2, 1)
    arrival = pl.col("hour") + (pl.col("hours") - length) * dice.uniform()
    festival = pl.col("kind") == "festival"
    stays = stays.with_columns(
        start=(pl.col("day") + pl.col("nth")) * DAY + arrival * HOUR,
        length=length * HOUR,
        photos=dice.skewed(7, 0.9),
    )
    stays = _moved(world, stays, festival & dice.chance(0.25))
    attends = (pl.col("nth") == pl.col("first_day") % pl.col("days")) | dice.chance(0.4)
    return stays.filter(attends).select(
        *("event", "user", "city", "venue", "lat", "lon", "roam", "start", "length", "photos"),
        *("name", "short", "theme", "subject", "alias", "crowd"),
        series=pl.when(pl.col("step") > 0).then("series"),
    )


def _personal_stays(world: World, count: int, events: pl.DataFrame) -> pl.DataFrame:
    """Snapshots, outings and landmark visits; some follow another, some pass a big event."""
    dice = world.dice(count)
    home = world.any_city(count)
    kind = pl.col("kind")
    stays = pl.DataFrame(
        {
            "user": world.resident_of(home, dice.uniform()),
            "kind": dice.weighted(snapshot=0.5, outing=0.3, landmark=0.2),
        }
    ).with_columns(
        event=events.height + pl.int_range(count),
        city=dice.maybe(0.07, world.any_city(count)).fill_null(home),
        start=_day(dice, world.days) * DAY + (14.5 + dice.normal() * 3.5).clip(6, 23) * HOUR,
    )
    second = pl.lit(dice.chance(0.08)) & (pl.int_range(count) > 0)
    stays = stays.with_columns(
        pl.when(second).then(pl.col("user", "city").shift()).otherwise(pl.col("user", "city")),
        start=pl.when(second)
        .then(pl.col("start").shift() + dice.uniform(2, 8) * HOUR)
        .otherwise("start"),
    )
    stays = stays.hstack(world.venue_in(stays["city"]))
    stays = stays.with_columns(*scatter(dice, 1.0), venue=dice.maybe(0.3, "venue"))
    stays = _moved(world, stays, kind == "landmark", landmark=True)
    stays = _with_bystanders(world, stays, events.filter(pl.col("crowd") >= BIG_EVENT))
    subject = dice.zipf(world.vocabulary, 30)
    stays = stays.with_columns(
        subject=subject,
        name=pl.when(kind == "landmark")
        .then("venue")
        .when(kind == "outing")
        .then(join_words(subject.str.to_titlecase(), dice.zipf(lexicon.OUTINGS)))
        .otherwise(subject.str.to_titlecase()),
        photos=kind.replace_strict({"snapshot": 1.0, "outing": 7.0, "landmark": 3.0})
        * dice.skewed(1, 0.7),
        length=kind.replace_strict({"snapshot": 0.1, "outing": 1.5, "landmark": 0.5})
        * dice.skewed(HOUR, 0.5),
        roam=pl.when(kind == "outing").then(dice.skewed(0.15, 1)).otherwise(0.04),
        alias=dice.uniform(),
    )
    resumed = stays.with_columns(
        start=pl.col("start") + pl.col("length") + dice.uniform(1, 5) * HOUR
    ).filter((kind == "outing") & dice.chance(0.15))
    return pl.concat([stays, resumed]).drop("kind")


def _with_bystanders(world: World, stays: pl.DataFrame, big: pl.DataFrame) -> pl.DataFrame:
    """Move some snapshots to the hours of a big event and a few streets from it."""
    if big.is_empty():
        return stays
    dice = world.dice(stays.height)
    near = big[dice.whole(0, big.height - 1)]
    bearing = dice.uniform(0, 6.283)
    degrees = (dice.uniform(0.3, 1.5) + 2 * near["roam"]) / KM_PER_DEGREE
    passing = {
        "user": world.resident_of(near["city"], dice.uniform()),
        "city": near["city"],
        "start": near["day"] * DAY + (near["hour"] + near["hours"] * dice.uniform()) * HOUR,
        "lat": near["lat"] + degrees * bearing.sin(),
        "lon": near["lon"] + degrees * bearing.cos() / (near["lat"] / 57.3).cos(),
        "venue": None,
    }
    share = min(0.2, float(big["crowd"].sum()) / max(stays.height, 1))
    which = (pl.col("kind") == "snapshot") & dice.chance(share)
    return stays.with_columns(
        pl.when(which).then(value).otherwise(name).alias(name) for name, value in passing.items()
    )


def _without_clashes(stays: pl.DataFrame) -> pl.DataFrame:
    """Drop each stay that its user could not have reached from the ones before."""
    user, city, start = pl.col("user"), pl.col("city"), pl.col("start")
    busy_until = (start + pl.col("length")).cum_max().shift().over("user")
    travel = pl.when(city == city.shift()).then(0.75 * HOUR).otherwise(14 * HOUR)
    free = (user != user.shift()).fill_null(True) | (start > busy_until + travel)
    return stays.sort("user", "start", maintain_order=True).filter(free)
