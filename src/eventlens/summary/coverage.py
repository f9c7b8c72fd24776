"""The default summary: each pick is the item that best stands for what is not yet shown."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from eventlens.summary.sight import Sight, copy_cosine, scenes
from eventlens.summary.words import Words

POOL = 400
"""The most items that are compared with each other at once."""


def choose(items: pl.DataFrame, n: int, sight: Sight) -> list[int]:
    """Positions in `items`, which are in time order."""
    rows, waiting = items["row"].to_numpy(), _spread(items)
    chosen: list[int] = []
    shown: list[np.ndarray] = []
    copy = None
    # One round is the rule. More are needed for long summaries, or when most items are copies.
    while len(chosen) < n and len(waiting):
        pool, waiting = np.sort(waiting[:POOL]), waiting[POOL:]
        vectors = sight.vectors(rows[pool])
        copy = copy or copy_cosine(vectors)
        if shown:
            fresh = (vectors @ np.concatenate(shown).T).max(axis=1) < copy
            pool, vectors = pool[fresh], vectors[fresh]
        if not len(pool):
            continue
        some = items[pool]
        picks, unused = _cover(
            _likeness(some, vectors),
            _weights(some, vectors),
            _quality(some, sight.sharpness(rows[pool])),
            vectors @ vectors.T >= copy,
            min(n - len(chosen), POOL // 2),
        )
        chosen += pool[picks].tolist()
        shown.append(vectors[picks])
        waiting = np.concatenate([waiting, pool[unused]])
    return chosen


def _spread(items: pl.DataFrame) -> np.ndarray:
    """An order whose every beginning is a sample that favours small days and rare users."""
    if len(items) <= POOL:
        return np.arange(len(items))
    crowd = pl.len().over(pl.col("time").dt.date()).cast(pl.Float64) * pl.len().over("user")
    density = items.select(crowd.sqrt() / (1 + pl.col("reposts"))).to_series().to_numpy()
    golden = (np.arange(1, len(items) + 1) * (5**0.5 - 1) / 2) % 1
    return np.argsort(golden * density, kind="stable")


def _likeness(items: pl.DataFrame, vectors: np.ndarray) -> np.ndarray:
    looks = scenes(vectors)
    user = items["user"].rank("dense").to_numpy()
    alike = (
        (looks @ looks.T).clip(0) + 0.5 * Words.of(items).cosines() + 0.5 * (user[:, None] == user)
    )
    return alike.astype(np.float32)


def _weights(items, vectors):
    return np.ones(len(items), np.float32)


def _quality(items, sharpness):
    return np.ones(len(items))


def _cover(
    alike: np.ndarray, weights: np.ndarray, quality: np.ndarray, copies: np.ndarray, n: int
) -> tuple[list[int], np.ndarray]:
    """Greedy facility location. Also returns which items could still be picked."""
    picks: list[int] = []
    covered, free = np.zeros(len(alike), np.float32), np.ones(len(alike), bool)
    while len(picks) < n and free.any():
        gain = quality * ((alike - covered).clip(0) @ weights)
        pick = int(np.where(free, gain, -1).argmax())
        picks.append(pick)
        covered = np.maximum(covered, alike[pick])
        free &= ~copies[pick]
        free[pick] = False
    return picks, free
