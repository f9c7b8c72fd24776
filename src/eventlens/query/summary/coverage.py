"""The default summary: the items of most merit that overlap least."""

import numpy as np
import polars as pl

from eventlens.query.summary.overlap import weigh
from eventlens.query.summary.pixels import PixelFacts, copy_cosine

POOL = 300
"""The most items that are compared with each other at once."""
_SWEEPS = 4
_DAY = pl.col("time").dt.date()


def choose(items: pl.DataFrame, n: int, pixels: PixelFacts) -> list[int]:
    """Positions in `items`, which are in time order."""
    items = items.with_columns(extra_places=_extra_places(min(n, POOL // 2)))
    rows, waiting = items["row"].to_numpy(), _spread(items)
    chosen: list[int] = []
    shown: list[np.ndarray] = []
    copy = None
    # One round is the rule. More are needed for long summaries, or when most items are copies.
    while len(chosen) < n and len(waiting):
        pool, waiting = np.sort(waiting[:POOL]), waiting[POOL:]
        vectors = pixels.vectors(rows[pool])
        copy = copy or copy_cosine(vectors)
        if shown and vectors.size:
            fresh = (vectors @ np.concatenate(shown).T).max(axis=1) < copy
            pool, vectors = pool[fresh], vectors[fresh]
        if not len(pool):
            continue
        places = min(n - len(chosen), POOL // 2)
        overlap, merit = weigh(items[pool], vectors, pixels.sharpness(rows[pool]), places)
        picks, unused = disperse(overlap, merit, vectors @ vectors.T >= copy, places)
        chosen += pool[picks].tolist()
        shown.append(vectors[picks])
        waiting = np.concatenate([waiting, pool[unused]])
    return chosen


def disperse(
    overlap: np.ndarray, merit: np.ndarray, copies: np.ndarray, n: int
) -> tuple[list[int], np.ndarray]:
    """Pick greedily, then swap each pick for a better one. Also says which items remain free."""
    copies = copies | copies.T | np.eye(len(merit), dtype=bool)
    picks: list[int] = []
    cost, barred = -merit.astype(float), np.zeros(len(merit), int)
    for step in range(n * (1 + _SWEEPS)):
        if step >= n:
            oldest = picks.pop(0)
            cost -= overlap[oldest]
            barred -= copies[oldest]
        if not barred.all():
            picks.append(best := int(np.where(barred, np.inf, cost).argmin()))
            cost += overlap[best]
            barred += copies[best]
    return picks, barred == 0


def _extra_places(n: int) -> pl.Expr:
    """Once each day that matters has a pick, half of the other picks favour the busy days."""
    share = pl.len().over(_DAY) / pl.len()
    days = (_DAY.is_first_distinct() & (share >= 0.01)).sum().cast(pl.Int64)
    return share * (n - days).clip(0) / 2


def _spread(items: pl.DataFrame) -> np.ndarray:
    """An order whose every beginning is a sample that favours small days and rare users."""
    if len(items) <= POOL:
        return np.arange(len(items))
    crowd = pl.len().over(_DAY).cast(pl.Float64) * pl.len().over("user")
    density = items.select(crowd.sqrt() / (1 + pl.col("reposts"))).to_series().to_numpy()
    # Multiples of the golden ratio fall evenly, however many are taken.
    golden = (np.arange(1, len(items) + 1) * (5**0.5 - 1) / 2) % 1
    return np.argsort(golden * density, kind="stable")
