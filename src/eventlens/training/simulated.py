"""Lessons from simulated worlds of many kinds, some of them with no events at all."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from eventlens.evaluate.simulator import (
    FamilyKnobs,
    Knobs,
    PostKnobs,
    Simulation,
    simulate,
    simulate_family,
    simulate_posts,
)
from eventlens.read import read
from eventlens.training import distortions
from eventlens.training.lessons import SIMULATED, Lesson, make_lesson
from eventlens.training.plain import between, simulate_plain

# The benchmarks use higher seeds.
MOST_WORLDS = 1000
WORLDS = 220
EXCERPTS = 4


def simulated_lessons(worlds: int = WORLDS) -> Iterator[Lesson]:
    for seed in range(min(worlds, MOST_WORLDS)):
        rng, kind = np.random.default_rng(seed), _KINDS[seed % len(_KINDS)]
        whole = kind(rng, seed)
        if whole.is_empty():
            continue
        parts = [(distortions.excerpt(whole, rng), 10) for _ in range(EXCERPTS)]
        for items, weight in [(whole, 4 if whole.height < 2000 else _WEIGHTS.get(kind, 1)), *parts]:
            if kind not in _POSTS:
                items = distortions.without_some_fields(items, rng)
            yield make_lesson(
                SIMULATED, distortions.thinned(items, rng, kind not in _POSTS), weight
            )


def _labelled(simulation: Simulation) -> pl.DataFrame:
    labels = pl.selectors.by_name("event", "story", require_all=False).cast(pl.Int64)
    truth = simulation.truth.select(pl.col("id").cast(pl.String), labels)
    return read([simulation.items]).items.join(truth, on="id", maintain_order="left")


def _photos(rng: np.random.Generator, seed: int) -> pl.DataFrame:
    items = int(between(rng, 100, 60_000)) if seed % 50 else 200_000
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
    world = _labelled(simulate(items, seed=seed, days=days, knobs=knobs))
    for distort in (distortions.with_diarists, distortions.with_regulars):
        world = distort(world, rng) if rng.random() < 0.6 else world
    return distortions.with_second_clocks(world, rng) if rng.random() < 0.6 else world


def _crawl(rng: np.random.Generator, seed: int) -> pl.DataFrame:
    """The newest uploads of one busy city, whose people are mostly strangers."""
    public = float(rng.choice([0, 0.03, 0.1]))
    knobs = Knobs(cities=1, public=public, geotagged=1, no_user=0, burst_size=between(rng, 0.2, 1))
    world = _labelled(simulate(int(between(rng, 4000, 25_000)), seed=seed, days=60, knobs=knobs))
    world = distortions.newest_uploads(world, rng)
    return distortions.with_passers_by(world, rng) if world.height else world


def _plain(rng: np.random.Generator, seed: int) -> pl.DataFrame:
    items = int(between(rng, 200, 40_000))
    world = _labelled(simulate_plain(items, int(rng.choice([14, 60, 60, 365, 1000])), rng))
    return distortions.with_second_clocks(world, rng) if rng.random() < 0.6 else world


def _circle(rng: np.random.Generator, seed: int) -> pl.DataFrame:
    """A club: a few cameras, often together, with few words and no uploads."""
    items = int(between(rng, 20, 4000))
    days = int(items / between(rng, 0.3, 12)) + 1
    simulation = simulate_plain(items, days, rng, circle=int(between(rng, 1, 9)))
    dropped = ["uploaded", *["title", "tags"] * (rng.random() < 0.6)]
    return _labelled(Simulation(simulation.items.drop(dropped), simulation.truth))


def _family(rng: np.random.Generator, seed: int) -> pl.DataFrame:
    knobs = FamilyKnobs(
        phones=int(between(rng, 1, 7)),
        geotagged=float(rng.choice([0, 0.5, 0.5, 1])),
        captions=float(rng.choice([0, 0, 0.2, 1])),
        snaps=float(rng.choice([0, 0.3, 1, 2])),
        outings=between(rng, 0.03, 0.5),
        photos=between(rng, 3, 40),
    )
    world = _labelled(simulate_family(int(between(rng, 1, 700)), seed=seed, knobs=knobs))
    world = distortions.uploaded_in_bulk(world, rng) if rng.random() < 0.35 else world
    kind = pl.lit("photo" if rng.random() < 0.5 else None, pl.String)
    return world.drop("story").with_columns(kind=kind)


def simulated_posts(rng: np.random.Generator, seed: int) -> pl.DataFrame:
    is_archive = rng.random() < 0.25
    knobs = PostKnobs(
        story_size=between(rng, 2, 6) if is_archive else between(rng, 4, 200),
        chatter=float(rng.choice([0.8, 0.95, 1] if is_archive else [0, 0.05, 0.3, 0.5, 0.8, 0.95])),
        trickle=0 if is_archive else rng.uniform(0, 0.3),
        related=rng.uniform(0, 0.3),
        retweets=rng.uniform(0, 0.4),
        hashtags=rng.uniform(0, 0.6),
        no_user=float(rng.random() < 0.2),
        word_noise=rng.uniform(0.5, 2.5),
        accounts=int(between(rng, 1, 4)) if is_archive else None,
        links=float(rng.choice([0, 0.1, 0.4])),
        bots=float(rng.choice([0, 0.1, 0.3])),
        geotagged=float(rng.choice([0, 0, 0.05, 1])) * (not is_archive),
        local=rng.uniform(0.1, 1),
    )
    days = int(rng.choice([1, 1, 3, 7, 30, 120, 600]))
    items = int(between(rng, 100, 3000 if is_archive else 12_000))
    return _labelled(simulate_posts(items, seed=seed, days=days, knobs=knobs))


def _chatter(rng: np.random.Generator, seed: int) -> pl.DataFrame:
    """Many people who talk about nothing."""
    items, days = int(between(rng, 300, 5000)), int(rng.choice([1, 3, 7, 30]))
    return _labelled(simulate_posts(items, seed=seed, days=days, knobs=PostKnobs(chatter=1)))


_POSTS = (simulated_posts, _chatter)
_KINDS = (
    _photos,
    _photos,
    _photos,
    _plain,
    simulated_posts,
    simulated_posts,
    _circle,
    _family,
    _family,
    _crawl,
    _chatter,
)
_WEIGHTS = {_photos: 3, _family: 3, _chatter: 4, _crawl: 4}
