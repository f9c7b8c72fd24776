"""The setting of a photo stream: cities, their venues, and people with their habits."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from eventlens.base import geonames
from eventlens.base.units import DAY, HOUR
from eventlens.evaluate.simulator import lexicon
from eventlens.evaluate.simulator.dice import Dice, join_words, numbered, repeat
from eventlens.evaluate.simulator.knobs import Knobs

LANDMARKS_PER_CITY = 5
KM_PER_DEGREE = 111.2  # Its own, rounded: the worlds behind the benchmarks depend on it.


@dataclass(frozen=True)
class World:
    rng: np.random.Generator
    knobs: Knobs
    days: int
    cities: pl.DataFrame
    venues: pl.DataFrame  # The same number for each city, landmarks first.
    users: pl.DataFrame  # In order of home city.
    vocabulary: pl.Series

    def dice(self, rows: int) -> Dice:
        return Dice(self.rng, rows)

    def venue_in(self, city: pl.Series, *, landmark: bool = False) -> pl.DataFrame:
        """A venue in each of the cities: `venue`, `lat` and `lon`."""
        dice, each = self.dice(len(city)), self.venues.height // self.cities.height
        if landmark:
            return self.venues[city * each + dice.rank(LANDMARKS_PER_CITY, 1)]
        return self.venues[city * each + each - 1 - dice.rank(each, each / 5)]

    def resident_of(self, city: pl.Series, draw: pl.Series) -> pl.Series:
        """The user that a draw between 0 and 1 picks in each city; keen ones more often."""
        keenness = self.users["keenness"]
        total = np.bincount(self.users["home"], keenness)
        target = (np.cumsum(total) - total)[city] + total[city] * draw.to_numpy()
        return pl.Series(np.searchsorted(keenness.cum_sum(), target)).clip(0, len(keenness) - 1)

    def any_city(self, rows: int) -> pl.Series:
        """Cities, in proportion to the people who live there."""
        return self.users["home"].gather(self.dice(rows).whole(0, self.users.height - 1))


def scatter(dice: Dice, km: float | pl.Expr) -> list[pl.Expr]:
    """Move `lat` and `lon` by about that distance."""
    degrees = km / KM_PER_DEGREE
    return [
        pl.col("lat") + pl.lit(dice.normal()) * degrees,
        pl.col("lon") + pl.lit(dice.normal()) * degrees / pl.col("lat").radians().cos(),
    ]


def build_world(rng: np.random.Generator, items: int, days: int, knobs: Knobs) -> World:
    cities = _cities(rng, knobs.cities or min(items // 3000 + 1, 600))
    vocabulary = lexicon.vocabulary(Dice(rng, 0))
    venues = _venues(rng, cities, int(np.clip(items / cities.height / days * 2, 40, 2000)))
    people = max(round(items / knobs.items_per_user), cities.height)
    users = _users(Dice(rng, people), cities.height, vocabulary, knobs)
    return World(rng, knobs, days, cities, venues, users, vocabulary)


def _cities(rng: np.random.Generator, count: int) -> pl.DataFrame:
    largest = _largest_cities().head(max(2 * count, 300))
    return largest[rng.permutation(largest.height)[:count]]


@cache
def _largest_cities() -> pl.DataFrame:
    """At most 25 from any one country, and none whose venues could cross the date line."""
    towns = geonames.towns().filter(pl.col("population") > 100_000)
    known = towns.select(
        "population",
        city_name="name",
        country=pl.col("countrycode").replace_strict(geonames.country_names()),
        city_lat="latitude",
        city_lon="longitude",
    )
    return (
        known.sort("population", "city_name", descending=True)
        .filter(pl.int_range(pl.len()).over("country") < 25, pl.col("city_lon").abs() < 178)
        .drop("population")
    )


def _venues(rng: np.random.Generator, cities: pl.DataFrame, each: int) -> pl.DataFrame:
    centres = cities.select(lat="city_lat", lon="city_lon")
    venues = repeat(centres, pl.Series([each] * cities.height), "number")
    dice = Dice(rng, venues.height)
    landmark = pl.col("number") < LANDMARKS_PER_CITY
    kind = pl.when(landmark).then(dice.pick(lexicon.LANDMARKS)).otherwise(dice.pick(lexicon.VENUES))
    return venues.select(
        *scatter(dice, pl.when(landmark).then(1.0).otherwise(2.5)),
        venue=join_words(lexicon.proper_name(dice, 0.3), kind),
    )


def _users(dice: Dice, cities: int, vocabulary: pl.Series, knobs: Knobs) -> pl.DataFrame:
    homes = dice.rank(cities, 5).scatter(range(cities), range(cities)).sort()
    users = pl.DataFrame({"home": homes, "number": dice.rng.permutation(dice.rows)})
    handle = numbered("user", pl.col("number"))
    noise, wrong = knobs.word_noise, knobs.wrong_clocks
    habits = [
        dice.maybe(0.2 * noise, handle + "photo"),
        *(dice.maybe(0.4 * noise, dice.zipf(lexicon.GEAR)) for _ in range(2)),
        *(dice.maybe(0.3 * noise, dice.zipf(vocabulary, 20)) for _ in range(3)),
    ]
    # A few people paste the same long list of tags on everything.
    pasted = join_words(*(dice.zipf(vocabulary, 20) for _ in range(12)), separator=",")
    boilerplate = pl.lit(dice.pick(lexicon.BOILERPLATE)).str.replace("{}", handle, literal=True)
    return users.select(
        "home",
        handle=pl.when(~dice.chance(knobs.no_user)).then(handle),
        keenness=dice.skewed(1, 1.2).clip(0, 40),
        appetite=dice.skewed(knobs.burst_size, 0.5),
        device=dice.maybe(0.8, dice.zipf(lexicon.DEVICES)),
        file_prefix=dice.zipf(lexicon.FILE_PREFIXES, 1),
        habits=join_words(*habits, dice.maybe(0.03 * noise, pasted), separator=","),
        boilerplate=dice.maybe(0.25 * noise, boilerplate),
        tagging=dice.weighted(squashed=0.45, spaced=0.15, split=0.25, none=0.15),
        titling=dice.weighted(file=0.35, name=0.2, numbered=0.15, caption=0.2, none=0.1),
        tags_city=dice.chance(0.6),
        tags_country=dice.chance(0.35),
        tags_year=dice.chance(0.25),
        describes=dice.chance(0.35),
        geotags=dice.chance(knobs.geotagged),
        placing=dice.weighted(gps=0.5, pin=0.43, centre=0.07),
        clock=dice.weighted(right=1 - wrong, hours=wrong / 2, reset=wrong / 4, upload=wrong / 4),
        hours_off=dice.rng.choice([-9, -6, -2, -1, -1, 1, 1, 2, 6, 8, 12], dice.rows),
        drift=dice.normal() * 90,
        factory_year=dice.rng.choice([1970, 1980, 2000, 2000, 2004, 2010], dice.rows),
        uploads_at_once=dice.chance(0.2),
        upload_every=dice.skewed(2, 1).ceil() * DAY,
        upload_phase=dice.whole(0, 30) * DAY + dice.uniform(19, 25) * HOUR,
    )
