"""Two figures that need no labels: joins, and the share of them that chance would give."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from eventlens.base.progress import Progress, silent

Detector = Callable[[pl.DataFrame], pl.Series]
"""Gives the event of each row of an item table; null for a row in no event."""

FEWEST_DRAWS, MOST_DRAWS = 3, 12
# Draws go on until they have seen so many shared days of unmoved users, or detected so many items.
ENOUGH_DAYS, ENOUGH_ITEMS = 3000, 200_000
MIN_JOINS = 10
WIDE = 0.3  # An interval that says little.
SHIFT_WEEKS = (3, 20)
# In a shorter collection most moved users land outside it, where there is nobody to join.
MIN_WEEKS = 2 * SHIFT_WEEKS[1]
MIN_USERS = 20


@dataclass(frozen=True)
class ChanceCheck:
    """More joins at a lower chance share is better."""

    users: int
    shared_events: int  # Events of two or more known users.
    joins: int  # An event of k known users makes k - 1.
    joins_among: int | None  # Joins when only the chosen rows are counted.
    chance_share: float | None  # None where it would mean nothing, as `caveat` then explains.
    interval: tuple[float, float] | None  # Its 95% confidence interval.
    draws: int
    caveat: str | None
    sampled: int | None = None  # The items that the draws were made on, if not all.


class Chance(NamedTuple):
    share: float | None = None
    interval: tuple[float, float] | None = None
    draws: int = 0
    caveat: str | None = None


def check(
    items: pl.DataFrame,
    detect: Detector,
    *,
    events: pl.Series | None = None,
    among: pl.Expr | pl.Series | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> ChanceCheck:
    """Count the joins that `detect` makes, and measure how many are chance.

    Each draw moves a random third of the users by 3 to 20 whole weeks either way and detects
    again. The chance share is the share of the moved users' days that fall in an event of
    several users, over the same share for the users left in place, counted over all draws.

    Pass `events` if the items are already detected, and a row mask `among` to count joins
    within those rows too.
    """
    if events is None:
        progress("finding events")
        events = detect(items)
    joins_among = None
    if among is not None:
        chosen = items.select(among).to_series()
        joins_among = count_joins(items.filter(chosen), events.filter(chosen))
    users, shared = items["user"].drop_nulls().n_unique(), int((_crowds(items, events) > 1).sum())
    joins = count_joins(items, events)
    chance = measure_chance(items, detect, joins, seed, progress)
    return ChanceCheck(users, shared, joins, joins_among, *chance)


def measure_chance(
    items: pl.DataFrame, detect: Detector, joins: int, seed: int = 0, progress: Progress = silent
) -> Chance:
    users = items["user"].drop_nulls().unique().sort()
    if caveat := _caveat(items, len(users)):
        return Chance(caveat=caveat)
    too_few = "Too few users share an event for a chance share to be measured"
    if joins < MIN_JOINS:
        return Chance(caveat=f"{too_few}: it takes {MIN_JOINS} joins.")
    rng, draws, seen = np.random.default_rng(seed), list[pl.DataFrame](), 0
    while len(draws) < FEWEST_DRAWS or (
        len(draws) < MOST_DRAWS and seen < ENOUGH_DAYS and len(draws) * len(items) < ENOUGH_ITEMS
    ):
        progress(f"moving a third of the users, draw {len(draws) + 1}")
        draws.append(_draw(items, users, detect, rng).with_columns(draw=len(draws)))
        seen += draws[-1].filter("shared", ~pl.col("moved")).height
    days = pl.concat(draws)
    if not (seen and days["moved"].any()):
        return Chance(caveat=f"{too_few}.")
    share, low, high = (round(min(figure, 1.0), 6) for figure in _estimate(days))
    caveat = "There are too few joins, or they rest on too few users, to tell more closely."
    return Chance(share, (low, high), len(draws), caveat if high - low > WIDE else None)


def _estimate(days: pl.DataFrame) -> tuple[float, float, float]:
    """The chance share and its 95% interval, from the days of all draws.

    A user's days are alike, and so are the days of one event, in whichever draw. So the variance
    is the sum of those clustered by user and by real week. What both count is left in, as users
    also meet across weeks. The interval is the gamma interval of Fay and Feuer (1997), which holds
    for few chance joins or none.
    """
    shared, moved = pl.col("shared"), pl.col("moved")
    rates = dict(days.group_by("moved").agg(shared.mean()).rows())
    share = rates[True] / rates[False]
    # What each day adds to the error of the ratio, to first order.
    residual = (shared - shared.mean()).over(moved) / pl.len().over(moved) / rates[False]
    days = days.with_columns(
        error=residual * pl.when(moved).then(1).otherwise(-share),
        week=pl.col("day").dt.truncate("1w"),
    )
    variance = sum(
        float((days.group_by(by).agg(pl.sum("error"))["error"] ** 2).sum())
        for by in ("user", "week")
    )

    # The upper end allows for one more chance meeting, of as many days as a shared event has.
    meeting = days.filter(shared).group_by("draw", "event").len()["len"].to_numpy().mean()
    step = float(meeting / days["moved"].sum() / rates[False])

    def quantile(mean: float, variance: float, level: float) -> float:
        if mean < 1e-9 or variance < 1e-18:
            return mean
        return float(_gamma_quantile(mean**2 / variance, level) * variance / mean)

    high = quantile(share + step, variance + step**2, 0.975)
    return share, quantile(share, variance, 0.025), max(high, share)


def count_joins(items: pl.DataFrame, events: pl.Series) -> int:
    """The sum over events of their known users less one."""
    crowds = _crowds(items, events)
    return int(crowds.sum()) - len(crowds)


def _crowds(items: pl.DataFrame, events: pl.Series) -> pl.Series:
    """The number of known users of each event that has any."""
    return items.select("user", event=events).drop_nulls().unique().group_by("event").len()["len"]


def _times(items: pl.DataFrame) -> list[str]:
    return [column for column in ("taken", "uploaded") if column in items.columns]


def _day(items: pl.DataFrame) -> pl.Expr:
    return pl.coalesce(_times(items)).dt.date().alias("day")


def _caveat(items: pl.DataFrame, users: int) -> str | None:
    if users < MIN_USERS:
        return f"A chance share needs at least {MIN_USERS} known users; there are {users}."
    days = items.select("user", _day(items)).drop_nulls().unique()["day"].cast(pl.Int64).to_numpy()
    # From the middle 80%, so that a few wrong clocks do not make a collection look long.
    weeks = np.ptp(np.quantile(days, [0.1, 0.9])) / 0.8 / 7 if len(days) else 0
    if weeks < MIN_WEEKS:
        return (
            f"A chance share needs a collection that spans {MIN_WEEKS} weeks or more, as it moves "
            f"users by up to {SHIFT_WEEKS[1]}; most of this one lies within {int(weeks) + 1}."
        )
    return None


def _draw(
    items: pl.DataFrame, users: pl.Series, detect: Detector, rng: np.random.Generator
) -> pl.DataFrame:
    """Each `user` and real `day`, whether it was `moved`, and if it is `shared`, its `event`."""
    moved = users.gather(rng.permutation(len(users))[: round(len(users) / 3)])
    weeks = rng.integers(*SHIFT_WEEKS, len(moved), endpoint=True) * rng.choice([-1, 1], len(moved))
    shift = items["user"].replace_strict(moved, pl.Series(weeks), default=0)
    decoy = items.with_columns(pl.col(_times(items)) + pl.duration(weeks=pl.lit(shift)))
    return (
        items.select("user", _day(items), event=detect(decoy), moved=shift != 0)
        .drop_nulls("user")
        .with_columns(
            shared=(pl.col("user").n_unique().over("event") > 1) & pl.col("event").is_not_null()
        )
        .drop_nulls("day")
        .group_by("moved", "user", "day")
        .agg(pl.col("shared").any(), pl.col("event").filter("shared").min())
    )


def _gamma_quantile(shape: float, share: float) -> float:
    """By bisection on the series of the incomplete gamma function. SciPy is too large for this."""
    reach = 10 * math.sqrt(shape) + 30
    low, high, steps = 0.0, shape + reach, shape + np.arange(1, 2 * reach)
    for _ in range(60):
        x = (low + high) / 2
        first = shape * math.log(x) - x - math.lgamma(shape + 1)
        below = math.exp(first) + np.exp(first + np.log(x / steps).cumsum()).sum()
        low, high = (x, high) if below < share else (low, x)
    return low
