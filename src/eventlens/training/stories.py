"""Teach the story network which events belong together."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from eventlens.base.network import Network
from eventlens.base.units import DAY
from eventlens.detection import facts as f
from eventlens.detection.model import Model
from eventlens.detection.rounds import link_bursts
from eventlens.detection.stories import story_rounds
from eventlens.detection.world import build_world
from eventlens.evaluate.real_sets import load_set, load_truth
from eventlens.training.examples import Examples, joined, labelled_pairs
from eventlens.training.fitting import fit_network
from eventlens.training.lessons import SIMULATED, Lesson, make_lesson
from eventlens.training.plain import between
from eventlens.training.simulated import MOST_WORLDS, simulated_posts

NEWS = ("posts/english", "posts/french", "posts/headlines", "posts/crises", "posts/replies")
# Trips are found by rule, and a city's only labels are its users.
_UNSUITED = ("libraries", "cities")
HIDDEN = (24, 12)
GENERATIONS = 2
MOST_BURSTS = 30_000


def real_story_lessons(data: Path, name: str) -> Iterator[Lesson]:
    rng, items = np.random.default_rng(0), load_set(data, name).join(load_truth(data, name), "id")
    for _ in range(8):
        some = items.sort("id").filter(rng.random(items.height) < between(rng, 0.1, 1))
        yield _drawn_out(name, some, 4.0, rng)


def simulated_story_lessons(worlds: int) -> Iterator[Lesson]:
    for seed in range(MOST_WORLDS - worlds, MOST_WORLDS):
        rng = np.random.default_rng(seed)
        yield _drawn_out(SIMULATED, simulated_posts(rng, seed), 1.0, rng)


def _drawn_out(source: str, items: pl.DataFrame, weight: float, rng: np.random.Generator) -> Lesson:
    """Draw each event out into a story, which comes back for a while after days of silence."""
    items = items.sort("taken", "id")
    size, longest = pl.len().over("event"), between(rng, 2, 14) * DAY
    pauses = pl.lit(pl.Series(rng.random(items.height))) < between(rng, 1, 5) / size.clip(20)
    items = items.with_columns(pause=pauses * rng.uniform(DAY / 2, longest, items.height))
    delay = pl.duration(seconds=pl.col("pause").cum_sum().over("event").cast(pl.Int64))
    items = items.with_columns(pl.col("taken") + delay).drop("pause")
    return replace(make_lesson(source, items, weight), stories_only=True)


def fit_stories(
    lessons: Sequence[Lesson], model: Model, steps: int, rng: np.random.Generator
) -> Network:
    """On the events that `model` finds. Its own network is the first to judge them."""
    lessons = [
        replace(lesson, event=lesson.story)
        for lesson in lessons
        if lesson.event is not None
        and not lesson.source.startswith(_UNSUITED)
        and len(lesson.story) <= MOST_BURSTS
        and not lesson.material.bursts.facts[:, f.FILE].any()
    ]
    gathered: list[Examples] = []
    network, events = model.network, {}
    for _ in range(GENERATIONS):
        for number, lesson in enumerate(lessons):
            world = build_world(lesson.material)
            if number not in events:
                events[number] = link_bursts(world, model)[0]
            gathered += [
                labelled_pairs(step, lesson, rng)
                for step in story_rounds(world, events[number], network)
            ]
        network = fit_network(joined(gathered), steps, rng, hidden=HIDDEN)
    return network
