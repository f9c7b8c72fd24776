"""Whether dates are weekly, monthly or yearly, with some missing and some off the schedule."""

from collections.abc import Sequence
from itertools import pairwise
from math import comb
from typing import NamedTuple


class Period(NamedTuple):
    name: str
    days: float
    slack: float  # How many days early or late a date may be.


# "The second Saturday" moves by a week, and a yearly date may follow Easter or the moon.
PERIODS = (Period("weekly", 7, 0.5), Period("monthly", 30.44, 4.5), Period("yearly", 365.25, 20))
MOST_MISSED = 2  # In a row.
ANCHORS = 4
SHARE = 0.6


class PeriodicRun(NamedTuple):
    period: Period
    kept: list[int]  # Positions of the dates that keep the period.
    chance: float  # About how many such runs as many random dates would hold.


def find_period(days: Sequence[int], weights: Sequence[float], span: float) -> PeriodicRun | None:
    """The least likely run that holds most of the sorted `days`' weight, in `span` days."""
    heaviest = sorted(range(len(days)), key=lambda at: -weights[at])
    needed = SHARE * sum(weights)
    runs = []
    for period in PERIODS:
        room = int((days[-1] - days[0] + period.slack) / period.days) + 2
        if room < 3 or sum(weights[at] for at in heaviest[:room]) < needed:
            continue
        tried: set[int] = set()
        for anchor in heaviest[:ANCHORS]:
            if anchor in tried:
                continue
            before = _follow(days, weights, period, range(anchor, -1, -1))
            kept = before[:0:-1] + _follow(days, weights, period, range(anchor, len(days)))
            tried.update(kept)
            if len(kept) > 2 and sum(weights[at] for at in kept) >= needed:
                runs.append(PeriodicRun(period, kept, _chance(days, weights, period, kept, span)))
    return min(runs, key=lambda run: run.chance, default=None)


def _follow(
    days: Sequence[float], weights: Sequence[float], period: Period, path: range
) -> list[int]:
    kept = [path[0]]
    for at in path[1:]:
        gap = abs(days[at] - days[kept[-1]])
        steps = round(gap / period.days)
        if steps > MOST_MISSED + 1:
            break
        if abs(gap - steps * period.days) <= period.slack:
            if steps:
                kept.append(at)
            elif len(kept) > 1 and weights[at] > weights[kept[-1]]:
                kept[-1] = at
    return kept


def _chance(
    days: Sequence[float], weights: Sequence[float], period: Period, kept: list[int], span: float
) -> float:
    gaps = [days[b] - days[a] for a, b in pairwise(kept)]
    steps = [round(gap / period.days) for gap in gaps]
    errors = [abs(gap - n * period.days) for gap, n in zip(gaps, steps, strict=True)]
    window = 1 + 2 * sum(errors) / len(errors)
    # Small strays are no rivals to large occurrences.
    typical = sorted(weights[at] for at in kept)[len(kept) // 2]
    rivals = sum(min(weight / typical, 1) ** 2 for weight in weights)
    hit = min(rivals * window / span, 1)
    return rivals * hit ** len(gaps) * min(comb(sum(steps), len(gaps)), 10**300)
