"""How much two items repeat each other, and what speaks for showing one."""

import numpy as np
import polars as pl

from eventlens.query.summary.words import Words

# What each kind of likeness costs. Words and one photographer's burst cost up to 1 each.
SAME_USER = SAME_DAY = 0.2
LOOKS = 0.1
NEAR_TIME, NEAR_PLACE = 0.02, 0.15
SAME_SCENE = 0.6
_SCENE_WIDTH = 0.25
"""As a share of the distance from a picture to the one least like it."""
_SITTING_SECONDS = 600

# What an item earns or loses by itself.
TYPICAL, TYPICAL_POST = 0.03, 0.8
BLUR, REPOSTED, UNSEEN = 0.6, 0.05, 1.0
_SHARP_ENOUGH = 0.75
"""Sharpness also depends on the subject, so small differences do not count."""


def weigh(
    items: pl.DataFrame, vectors: np.ndarray, sharpness: np.ndarray, n: int
) -> tuple[np.ndarray, np.ndarray]:
    """The overlap of each pair, and the merit of each item in a summary of `n`."""
    user, day = (_same(column) for column in (items["user"], items["time"].dt.date()))
    seconds = items["time"].dt.epoch("s").cast(pl.Float64).to_numpy()
    apart = np.abs(seconds[:, None] - seconds).astype(np.float32)
    sitting = _or_usual(1 / (1 + np.sqrt(apart / _SITTING_SECONDS)))
    nearby = NEAR_TIME * _nearness(apart) + NEAR_PLACE * _nearness(_degrees_apart(items))
    text = Words.of(items)
    words = _or_usual(np.where(np.outer(text.known, text.known), np.sqrt(text.cosines()), np.nan))
    looks, typical_look = _looks(vectors)
    overlap = words + user * (sitting + SAME_USER) + SAME_DAY * day + nearby
    overlap += looks

    # Without this pull the picks would be the oddest items. An odd post is mostly off the topic.
    pull = np.where(items["post"], TYPICAL_POST, TYPICAL) * words.mean(axis=1)
    merit = n * pull + TYPICAL * typical_look + REPOSTED * np.log2(1 + items["reposts"].to_numpy())
    merit += SAME_DAY * items["extra_places"].to_numpy()
    merit -= UNSEEN * ~items["seen"].to_numpy() + BLUR * _blur(sharpness)
    return overlap, merit


def _same(column: pl.Series) -> np.ndarray:
    """Unknown values count as one: a library without names is one person's."""
    codes = column.rank("dense").fill_null(0).to_numpy()
    return codes[:, None] == codes


def _degrees_apart(items: pl.DataFrame) -> np.ndarray:
    lat, lon = items["lat"].to_numpy(), items["lon"].to_numpy()
    north, east = (np.abs(axis[:, None] - axis).astype(np.float32) for axis in (lat, lon))
    width = np.cos(np.radians(lat), dtype=np.float32)
    return np.sqrt(north**2 + np.minimum(east, 360 - east) ** 2 * np.outer(width, width).clip(0))


def _nearness(distances: np.ndarray) -> np.ndarray:
    """From 1 to 0, on the scale of these distances."""
    positive = distances[distances > 0]
    return _or_usual(1 / (1 + 4 * distances / (np.median(positive) if len(positive) else 1)))


def _or_usual(likeness: np.ndarray) -> np.ndarray:
    """An item must not pass for novel because little is known of it."""
    unknown = np.isnan(likeness)
    return np.where(unknown, 0 if unknown.all() else likeness[~unknown].mean(), likeness)


def _looks(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The overlap of the pictures, and how typical each is.

    Centring the kernel keeps a picture that is unlike all others from winning by that alone.
    """
    looks, typical = np.zeros((len(vectors),) * 2, np.float32), np.zeros(len(vectors))
    seen = np.flatnonzero(vectors.any(axis=1))
    if len(seen) > 2:
        exact = vectors[seen].astype(float)
        distances = (1 - exact @ exact.T).clip(0)
        kernel = np.exp(-distances / max(np.median(distances), 1e-6))
        typical[seen] = usual = kernel.mean(axis=1)
        kernel += usual.mean() - usual - usual[:, None]
        lengths = np.sqrt(kernel.diagonal().clip(1e-9))
        width = max(_SCENE_WIDTH * np.median(distances.max(axis=1)), 1e-6)
        scene = SAME_SCENE * (1 - distances / width).clip(0) ** 2
        looks[np.ix_(seen, seen)] = LOOKS * kernel / np.outer(lengths, lengths) + scene
    return looks, typical


def _blur(sharpness: np.ndarray) -> np.ndarray:
    """How many halvings a picture lies below what is sharp enough among these."""
    known = sharpness[sharpness > 0]
    if not len(known):
        return np.zeros(len(sharpness))
    return np.nan_to_num(
        np.log2(_SHARP_ENOUGH * np.quantile(known, 0.75) / sharpness.clip(1e-6)).clip(0, 3)
    )
