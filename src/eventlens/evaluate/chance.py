"""Two figures that need no labels: joins, and the share of them that chance would give."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from eventlens.base.progress import Progress, silent

Detector = Callable[[pl.DataFrame], pl.Series]
"""Gives the event of each row of an item table; null for a row in no event."""

DRAWS = 3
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
    draws: tuple[float, ...]  # The chance share of each draw.
    caveat: str | None
    sampled: int | None = None  # The items that the draws were made on, if not all.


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
    again. Its chance share is the share of the moved users' days that fall in an event of
    several users, over the same share for the users left in place.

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
    chance = measure_chance(items, detect, seed, progress)
    return ChanceCheck(users, shared, count_joins(items, events), joins_among, *chance)


def measure_chance(
    items: pl.DataFrame, detect: Detector, seed: int = 0, progress: Progress = silent
) -> tuple[float | None, tuple[float, ...], str | None]:
    """The chance share, that of each draw, and the caveat if there is none."""
    users = items["user"].drop_nulls().unique().sort()
    draws: list[float] = []
    caveat = _caveat(items, len(users))
    rng = np.random.default_rng(seed)
    while caveat is None and len(draws) < DRAWS:
        progress(f"moving a third of the users, draw {len(draws) + 1} of {DRAWS}")
        share = _draw(items, users, detect, rng)
        if share is None:
            draws, caveat = [], "Too few users share an event for a chance share to be measured."
        else:
            draws.append(share)
    return float(np.mean(draws)) if draws else None, tuple(draws), caveat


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
) -> float | None:
    moved = users.gather(rng.permutation(len(users))[: round(len(users) / 3)])
    weeks = rng.integers(*SHIFT_WEEKS, len(moved), endpoint=True) * rng.choice([-1, 1], len(moved))
    shift = items["user"].replace_strict(moved, pl.Series(weeks), default=0)
    decoy = items.with_columns(pl.col(_times(items)) + pl.duration(weeks=pl.lit(shift)))
    days = (
        decoy.select("user", _day(decoy), event=detect(decoy), moved=shift != 0)
        .drop_nulls("user")
        .with_columns(
            shared=(pl.col("user").n_unique().over("event") > 1) & pl.col("event").is_not_null()
        )
        .drop_nulls("day")
        .group_by("moved", "user", "day")
        .agg(pl.col("shared").any())
    )
    shares = dict(days.group_by("moved").agg(pl.col("shared").mean()).rows())
    return shares[True] / shares[False] if shares.get(False) and True in shares else None
