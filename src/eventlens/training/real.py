"""Lessons from the real sets: each at several sizes, and some with fields or events taken away."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from eventlens.evaluate.real_sets import LABELLED, load_set, load_truth
from eventlens.training import distortions
from eventlens.training.lessons import Lesson, make_lesson
from eventlens.training.plain import between

# What a pair of each set counts for, beside a simulated one.
WEIGHTS = {
    "lyon/with-users": 80.0,
    "lyon/with-titles": 80.0,
    "cities/dresden": 40.0,
    "cities/washington": 40.0,
    "lyon/all": 50.0,
    "sed2013": 16.0,
    "tweets/day": 4.0,
    "tweets/sparse": 8.0,
    "posts/english": 3.0,
    "posts/french": 2.0,
    "posts/headlines": 2.0,
    "posts/crises": 3.0,
    "posts/replies": 3.0,
    "posts/dutch": 5.0,
    "posts/dutch-stream": 2.0,
    "libraries/captioned": 10.0,
    "libraries/outings": 10.0,
    "libraries/flickr-albums": 5.0,
}
# An album may be a whole trip. Within one, only photos without such a pause are surely one event.
_ALBUMS = ("libraries/captioned", "libraries/outings")
_LONG_PAUSE_HOURS = 5
# Their labels are stories of days or weeks. Only the posts of one day count as one event.
_STORIES = ("posts/crises", "posts/replies")
# The news of the unlabelled stream. A thin sample of the rest is model-labelled as chatter.
_NEWS = r"(?i)stroom|storing|germanwings|4u9525|crash|piloot|vliegtuig|ramp"
_ONE_ACCOUNT_WORLDS = 8


def real_lessons(data: Path, name: str) -> Iterator[Lesson]:
    rng, items, weight = np.random.default_rng(0), load_set(data, name), WEIGHTS[name]
    if name in LABELLED:
        items = items.join(load_truth(data, name), "id", "left", maintain_order="left")
    if name in _ALBUMS:
        pauses = pl.col("taken").diff().dt.total_hours().fill_null(0) >= _LONG_PAUSE_HOURS
        outing = pl.format("{} {}", "event", pauses.cum_sum())
        items = items.sort("taken").with_columns(story="event", event=outing)
    if name in _STORIES:
        day = pl.format("{} {}", "event", pl.col("taken").dt.date())
        items = items.with_columns(story="event", event=day)
    if name == "cities/washington":  # It has hardly a shared event, and no other labels.
        items = items.with_columns(story="user", event=pl.lit(None, pl.String))
    if name == "posts/dutch-stream":
        chatter = items.filter(~pl.col("title").str.contains(_NEWS))
        versions = _unrelated(chatter, rng)
    else:
        versions = _versions(items, rng)
    yield from (make_lesson(name, version, weight) for version in versions)
    if name == "tweets/day":
        versions = _unrelated(items.filter(pl.col("event").is_null()), rng)
        yield from (
            make_lesson(name, version, WEIGHTS["posts/dutch-stream"]) for version in versions
        )


def _versions(items: pl.DataFrame, rng: np.random.Generator) -> Iterator[pl.DataFrame]:
    """The set, and its events at other densities and over a shorter time."""
    yield items
    for share in (0.5, 0.2):
        yield distortions.without_some_fields(items.filter(rng.random(items.height) < share), rng)
    if "event" in items.columns:
        for _ in range(4):
            size = int(items.height * between(rng, 0.03, 0.4))
            yield items.sort("taken", "id").slice(int(rng.integers(items.height - size)), size)


def _unrelated(chatter: pl.DataFrame, rng: np.random.Generator) -> Iterator[pl.DataFrame]:
    """Worlds with no events: samples so thin that two posts seldom share one."""
    chatter = chatter.with_columns(event="id")
    for size in (4000, 1500, 500, 200):
        yield chatter.filter(rng.random(chatter.height) < size / chatter.height)
    one_each = chatter.unique("user", keep="first", maintain_order=True)
    for _ in range(_ONE_ACCOUNT_WORLDS):
        share = between(rng, 50, 1200) / one_each.height
        yield distortions.as_one_account(one_each.filter(rng.random(one_each.height) < share), rng)
