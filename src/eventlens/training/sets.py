"""The collections that the prior learns from: varied simulated worlds, and real sets if given."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from eventlens.base.settings import Settings
from eventlens.base.text.words import index_words
from eventlens.detection.model import Model
from eventlens.detection.pipeline import find_events
from eventlens.detection.world import Material, prepare
from eventlens.evaluate.simulator import Knobs, PostKnobs, Simulation, simulate, simulate_posts
from eventlens.read import read, read_table
from eventlens.training.distortions import excerpt, thinned, with_diarists, with_second_clocks
from eventlens.training.plain import between, simulate_plain

# Name: items, truth, weight. A set with no truth teaches through its decoys.
REAL_SETS = {
    "lyon/with-users": ("lyon/with-users.csv.gz", None, 40.0),
    "lyon/with-titles": ("lyon/with-titles.csv.gz", None, 40.0),
    "lyon/all": ("lyon/all.csv.gz", "lyon/truth.csv", 50.0),
    "sed2013": ("sed2013/sample.xml", "sed2013/truth.csv", 8.0),
    "tweets/sparse": ("tweets/sparse.csv.gz", "tweets/sparse-truth.csv", 3.0),
}


@dataclass(frozen=True)
class Lesson:
    material: Material
    label: np.ndarray | None
    """Each burst's true event, -1 where unknown."""
    weight: float = 1.0
    items: pl.DataFrame | None = None
    """Kept for a set with no labels."""


def make_lesson(items: pl.DataFrame, truth: pl.DataFrame | None, weight: float = 1.0) -> Lesson:
    material = prepare(items, index_words(items), machine_tags=False)
    if truth is None:
        return Lesson(material, None, weight, items)
    known = items.select("id", burst=material.bursts.of_item).join(truth, on="id")
    votes = (
        known.filter(pl.col("burst") >= 0)
        .group_by("burst", pl.col("event").rank("dense"))
        .len()
        .sort("len", "event")
    )
    label = np.full(len(material.bursts.owner), -1, np.int64)
    label[votes["burst"]] = votes["event"]
    return Lesson(material, label, weight)


def simulated_lessons(worlds: int) -> Iterator[Lesson]:
    """Seeds stay below 1,000; the benchmarks use higher ones."""
    for seed in range(min(worlds, 1000)):
        rng = np.random.default_rng(seed)
        kind = _KINDS[seed % len(_KINDS)]
        simulation = kind(rng, seed)
        truth = simulation.truth.select(
            pl.col("id").cast(pl.String), pl.col("event").cast(pl.Int64)
        )
        whole = read([simulation.items]).items.join(truth, on="id", maintain_order="left")
        if kind is _photos and rng.random() < 0.6:
            whole = with_diarists(whole, rng)
        if kind is not _posts and rng.random() < 0.6:
            whole = with_second_clocks(whole, rng)
        parts = [(excerpt(whole, rng), 6) for _ in range(4)]
        for items, weight in [(whole, 1 + 2 * (whole.height < 2000)), *parts]:
            items = thinned(items, rng, photos=kind is not _posts)
            yield make_lesson(items.drop("event"), items.select("id", "event"), weight)


def real_lessons(folder: Path, names: list[str]) -> Iterator[Lesson]:
    for name in names:
        items_file, truth_file, weight = REAL_SETS[name]
        items, truth = read([folder / items_file]).items, None
        if truth_file:
            truth = read_table(folder / truth_file)
            truth = truth.rename({"cluster": "event", "document_id": "id"}, strict=False)
        yield make_lesson(items, truth, weight)
        # A thinner copy shows the same events at another density.
        for share in (0.5, 0.2):
            kept = np.random.default_rng(0).random(items.height) < share
            yield make_lesson(items.filter(kept), truth, weight)


def anonymous_lessons(lesson: Lesson, model: Model) -> Iterator[Lesson]:
    """Copies of an unlabelled set with users withheld, model-labelled while they were known.

    Decoys need users, so this is how their teaching reaches rows that have none.
    """
    if (items := lesson.items) is None:
        return
    found = find_events(items, index_words(items), Settings(machine_tags=False), prior=model)
    truth = items.select("id", event=found.members["event"]).drop_nulls()
    for share in (0.7, 1.0):
        shown = pl.Series(np.random.default_rng(0).random(items.height) >= share)
        yield make_lesson(items.with_columns(pl.when(shown).then("user")), truth, 2.0)


def _photos(rng: np.random.Generator, seed: int) -> Simulation:
    items = int(between(rng, 40, 60_000)) if seed % 56 else 300_000
    days = int(rng.choice([3, 14, 60, 60, 60, 365, 1500]))
    # Nobody is at more than a few occasions a day.
    per_user = min(between(rng, 12, 300), 6.0 * days, items / 2)
    knobs = Knobs(
        cities=None if rng.random() < 0.6 or items > 60_000 else int(between(rng, 1, 100)),
        items_per_user=25 if rng.random() < 0.3 else per_user,
        burst_size=between(rng, 0.4, 2),
        public=between(rng, 0.04, 0.9),
        geotagged=float(rng.choice([0, 0.3, 0.45, 0.6, 0.6, 0.8, 1, 1])),
        no_user=float(rng.choice([0, 0, 0, 0.03, 0.03, 0.2, 0.6, 1])),
        wrong_clocks=float(rng.choice([0, 0.03, 0.08, 0.15])),
        no_words=between(rng, 0.03, 0.4),
        word_noise=rng.uniform(0, 1.8),
        titles_only=rng.random() < 0.12,
    )
    return simulate(items, seed=seed, days=days, knobs=knobs)


def _plain(rng: np.random.Generator, seed: int) -> Simulation:
    items = int(between(rng, 200, 60_000)) if seed % 56 != 3 else 300_000
    return simulate_plain(items, int(rng.choice([14, 60, 60, 365, 1000])), rng)


def _circle(rng: np.random.Generator, seed: int) -> Simulation:
    """A family or a club: a few cameras, often together, with few words and no uploads."""
    items = int(between(rng, 20, 4000))
    days = int(items / between(rng, 0.3, 12)) + 1
    simulation = simulate_plain(items, days, rng, circle=int(between(rng, 1, 9)))
    dropped = ["uploaded", *["title", "tags"] * (rng.random() < 0.6)]
    return Simulation(simulation.items.drop(dropped), simulation.truth)


def _posts(rng: np.random.Generator, seed: int) -> Simulation:
    knobs = PostKnobs(
        story_size=between(rng, 8, 120),
        chatter=float(rng.choice([0, 0.05, 0.3, 0.5, 0.8])),
        trickle=rng.uniform(0, 0.4),
        related=rng.uniform(0, 0.3),
        retweets=rng.uniform(0, 0.4),
        hashtags=rng.uniform(0, 0.6),
        no_user=float(rng.random() < 0.3),
        word_noise=rng.uniform(0.5, 2),
    )
    days = int(rng.choice([1, 1, 3, 7, 30, 120, 600]))
    return simulate_posts(int(between(rng, 200, 60_000)), seed=seed, days=days, knobs=knobs)


_KINDS = (_photos, _photos, _photos, _plain, _posts, _circle, _circle)
