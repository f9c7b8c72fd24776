"""A second, plainer kind of simulated world, so that the prior does not lean on one simulator.

Here each photo is drawn on its own from its event's times, place and words, and people have no
home town or routine. How much of each is shared is drawn afresh for every world.
"""

import numpy as np
import polars as pl

from eventlens.base.units import DAY, HOUR
from eventlens.evaluate.simulator import Simulation

_SYLLABLES = pl.Series([consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"])


def between(rng: np.random.Generator, low: float, high: float) -> float:
    """Uniform on a logarithmic scale."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def simulate_plain(items: int, days: int, rng: np.random.Generator, circle: int = 0) -> Simulation:
    """With `circle`, all photos are by that many users, who are often together."""
    each = between(rng, 2, 12)
    count = int(items / each) + 1
    crowd = np.minimum(rng.pareto(between(rng, 1, 3), count) + 1, 60).astype(int)
    if circle:
        crowd = 1 + rng.binomial(circle - 1, rng.uniform(0.1, 0.9), count)
    event_of = np.repeat(np.arange(count), crowd)[:count]
    stay = np.repeat(np.arange(count), rng.geometric(1 / each, count))
    event, rows = event_of[stay], len(stay)
    users = circle or max(int(count / between(rng, 1.2, min(30, 1.5 + days / 5))), 2)
    user = (np.arange(count) % circle if circle else rng.integers(users, size=count))[stay]

    def chance(share: float, unit: np.ndarray | None = None) -> np.ndarray:
        """Drawn for each stay or, in some worlds, for each photo."""
        unit = (stay if rng.random() < 0.6 else np.arange(rows)) if unit is None else unit
        return (rng.random(unit.max() + 1) < share)[unit]

    def words(numbers: np.ndarray, kind: int, share: float) -> pl.Expr:
        code = numbers * 7 + kind
        parts = (pl.lit(_SYLLABLES.gather(code // 70**place % 70)) for place in range(4))
        return pl.when(pl.Series(chance(share))).then(pl.concat_str(parts))

    def common(unit: np.ndarray) -> np.ndarray:
        return (between(rng, 200, 20_000) ** rng.random(unit.max() + 1)).astype(int)[unit]

    long = rng.random(count) < rng.uniform(0, 0.15)
    length = np.where(long, rng.uniform(1, 4, count) * DAY, rng.uniform(0.5, 8, count) * HOUR)[
        event
    ]
    part = np.minimum(length, between(rng, 1, 100) * HOUR)
    taken = (rng.random(count) * days * DAY)[event] + rng.random(count)[stay] * (length - part)
    taken += rng.random(rows) * part
    delay = between(rng, 2, 200) * HOUR
    uploaded = taken + rng.exponential(delay, rows)
    if rng.random() < 0.6:
        sent = np.zeros(count)
        np.maximum.at(sent, stay, taken)
        uploaded = (sent + rng.exponential(delay, count))[stay] + rng.random(rows) * 600
    wrong = chance(rng.uniform(0, 0.08), rng.choice([stay, user]))
    error = rng.choice([HOUR, 8 * HOUR, DAY, 365 * DAY, 2000 * DAY], users) * rng.normal(size=users)
    taken += wrong * error[user]

    towns = int(between(rng, 1, 300))
    venues = int(between(rng, 0.1, 3) * count) + 1
    venue = rng.integers(venues, size=count)[event]
    town = venue % towns
    place = rng.uniform(-60, 60, (towns, 2))[town]
    place += rng.normal(0, between(rng, 0.02, 0.2), (venues, 2))[venue]
    place += rng.normal(0, between(rng, 1e-4, 4e-3), (rows, 2))
    place[~chance(rng.uniform(0.2, 1.2))] = np.nan

    names = max(int(between(rng, 0.3, 30) * count), 300)
    name = rng.integers(names, size=(count, int(rng.integers(1, 5))))[event]
    told, noise = rng.uniform(0.5, 1), rng.uniform(0, 0.8)
    tags = [
        *(words(column, 0, told) for column in name.T),
        words(town, 1, rng.random()),
        words(venue, 2, rng.random() ** 2),
        words(common(event) % 30, 3, rng.random()),
        *(words(common(unit), 4, noise) for unit in (user, user, stay, *[np.arange(rows)] * 2)),
    ]
    title = [*(words(column, 0, told * rng.random()) for column in name.T), *tags[-2:]]
    table = pl.select(
        id=pl.int_range(rows),
        user=pl.format("user{}", pl.Series(user)),
        taken=pl.from_epoch(pl.Series(taken + 1.3e9).cast(pl.Int64)),
        uploaded=pl.from_epoch(pl.Series(uploaded + 1.3e9).cast(pl.Int64)),
        lat=pl.Series(place[:, 0]).fill_nan(None),
        lon=pl.Series(place[:, 1]).fill_nan(None),
        title=pl.concat_str(title, separator=" ", ignore_nulls=True),
        tags=pl.concat_str(tags, separator=",", ignore_nulls=True),
    )
    return Simulation(table, table.select("id", event=event))
