"""A family's phones: daily snaps, outings and parties, and trips of several days."""

from typing import Any

import numpy as np
import polars as pl

from eventlens.base.units import DAY, HOUR, MINUTE
from eventlens.evaluate.simulator import lexicon
from eventlens.evaluate.simulator.dice import Dice, join_words, numbered, repeat, shuffled
from eventlens.evaluate.simulator.knobs import FamilyKnobs, Simulation, as_time, require_size

_DEFAULT = FamilyKnobs()
_KM_A_DEGREE = 111


def simulate_family(days: int, *, seed: int = 0, knobs: FamilyKnobs = _DEFAULT) -> Simulation:
    """The truth has each photo's `event`, and its `story`: the trip, or else the event alone."""
    require_size(1, days)
    rng = np.random.default_rng(seed)
    occasions = _occasions(rng, days, knobs)
    dice, vocabulary = Dice(rng, occasions.height), lexicon.vocabulary(Dice(rng, 0))
    occasions = occasions.with_columns(subject=lexicon.proper_name(dice, 0))
    photos = repeat(occasions, occasions["photos"], "shot")
    dice = Dice(rng, photos.height)

    # Shots come in flurries, with no pause of three hours within an occasion.
    pause = (dice.skewed(1, 1.8).clip(0, 30)).alias("pause")
    share = (pl.col("pause") / pl.col("pause").sum()).over("event")
    waited = (share * pl.col("length")).clip(0, 2.5 * HOUR)
    photos = photos.with_columns(pause).with_columns(since=waited.cum_sum().over("event"))
    walked = pl.col("since") / pl.col("length") * pl.col("roam") / _KM_A_DEGREE
    phone = (pl.col("first_phone") + (dice.uniform() * pl.col("phones")).floor()) % knobs.phones
    photos = photos.with_columns(phone=phone.cast(pl.Int64))
    placed = pl.Series(rng.random(knobs.phones) < knobs.geotagged).gather(photos["phone"])
    sentence = join_words(
        *(dice.zipf(words) for _ in range(2) for words in (vocabulary, lexicon.FILLER)),
        dice.maybe(0.6, dice.zipf(vocabulary)),
        dice.maybe(0.4, dice.zipf(vocabulary)),
        dice.maybe(0.5, "subject"),
    )
    return shuffled(
        rng,
        photos.select(
            "event",
            "story",
            user=numbered("phone", pl.col("phone")),
            device=numbered("model", pl.col("phone")),
            taken=as_time(pl.col("start") + pl.col("since")),
            lat=pl.when(placed).then(pl.col("lat") + walked + dice.normal() * 2e-4),
            lon=pl.when(placed).then(pl.col("lon") + dice.normal() * 2e-4),
            title=dice.maybe(knobs.captions, sentence),
        ),
    )


def _occasions(rng: np.random.Generator, days: int, knobs: FamilyKnobs) -> pl.DataFrame:
    home = np.array([rng.uniform(-50, 60), rng.uniform(-170, 170)])
    rows: list[dict[str, Any]] = []
    base, away_until, trip = home, 0, 0

    def add(start: float, hours: float, km: float, photos: int, phones: int, story: int) -> None:
        lat, lon = base + rng.normal(0, km / _KM_A_DEGREE, 2)
        roam = rng.exponential(0.7) * hours * (km > 0) * (rng.random() < 0.5)
        rows.append(
            {"event": len(rows), "story": story, "start": start, "length": hours * HOUR}
            | {"lat": lat, "lon": lon, "roam": roam, "photos": photos, "phones": phones}
            | {"first_phone": int(rng.integers(knobs.phones))}
        )

    for day in range(days):
        if day >= away_until:
            base, trip = home, 0
            if rng.random() < knobs.trips / 365:
                base = home + rng.normal(0, rng.choice([1.5, 6]), 2)
                away_until, trip = day + int(rng.choice([2, 2, 3, 5, 8, 14])), -1 - len(rows)
        hour = rng.uniform(7, 17 - 6 * bool(trip))
        while hour < 22:
            start, story = day * DAY + hour * HOUR, trip or len(rows)
            hours = 0.0
            if not rows or rng.random() < (0.8 if trip else knobs.outings / 2):
                hours = float(np.clip(rng.lognormal(np.log(2.5), 0.7), 0.3, 10))
                phones = 1 + int(rng.binomial(knobs.phones - 1, 0.6))
                photos = 2 + int(rng.lognormal(np.log(knobs.photos * hours / 2.5), 0.7))
                add(start, hours, rng.choice([0, 3, 15]), photos, phones, story)
            elif rng.random() < knobs.snaps / 2:
                hours = rng.uniform(1, 5) * MINUTE / HOUR
                add(start, hours, rng.choice([0, 0, 4]), int(rng.geometric(0.6)), 1, story)
            hour += hours + rng.uniform(3, 8)
    return pl.DataFrame(rows)
