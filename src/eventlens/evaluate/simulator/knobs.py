"""What can be varied in a simulated world, and what a simulation returns."""

import math
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from eventlens.base.errors import InputError

START = datetime(2024, 4, 29)  # A Monday, so that day % 7 is the weekday.


@dataclass(frozen=True)
class Knobs:
    """The kind of photo collection. Shares run from 0 to 1 and are met roughly."""

    cities: int | None = None  # By default one for every 3,000 items, and 600 at most.
    items_per_user: float = 25
    burst_size: float = 1.0  # Scales the photos that a person takes on one occasion.
    public: float = 0.2  # Occasions that others may attend too.
    geotagged: float = 0.6
    no_user: float = 0.03  # Photographers whose user is withheld.
    wrong_clocks: float = 0.08
    no_words: float = 0.1  # Bursts with no word about their occasion.
    word_noise: float = 1.0  # Scales habitual and unrelated words; 0 leaves none.
    titles_only: bool = False  # No tags and no descriptions.

    def __post_init__(self) -> None:
        _require(self, "public geotagged no_user wrong_clocks no_words", 0, 1)
        _require(self, "cities items_per_user", 1)
        _require(self, "burst_size word_noise", 0)


@dataclass(frozen=True)
class PostKnobs:
    """The kind of post stream. Shares run from 0 to 1 and are met roughly."""

    story_size: float = 30  # Posts in the median story.
    chatter: float = 0.5  # Posts that belong to no story.
    trickle: float = 0.2  # Stories that run for weeks, where the stream is that long.
    related: float = 0.2  # Stories that share a name with another.
    retweets: float = 0.2
    hashtags: float = 0.3
    no_user: float = 0.0
    word_noise: float = 1.0  # Scales the words that say nothing about the story.
    accounts: int | None = None  # So few people write everything: 1 is one person's archive.
    bots: float = 0.0  # Chatter that programs post from a template.
    links: float = 0.0  # Posts of a story that link to one of its few articles.
    geotagged: float = 0.0
    local: float = 0.3  # With geotags: stories that people post from one spot.

    def __post_init__(self) -> None:
        _require(self, "chatter trickle related retweets hashtags no_user", 0, 1)
        _require(self, "bots links geotagged local", 0, 1)
        _require(self, "story_size word_noise", 0)
        _require(self, "accounts", 1)


@dataclass(frozen=True)
class FamilyKnobs:
    """The kind of family library."""

    phones: int = 3
    geotagged: float = 0.7  # Phones that record their place.
    captions: float = 0.0  # Photos with a sentence for a title.
    snaps: float = 1.0  # On an ordinary day.
    outings: float = 0.2  # On an ordinary day.
    trips: float = 6  # A year.
    photos: float = 15  # Of a typical outing.

    def __post_init__(self) -> None:
        _require(self, "geotagged captions", 0, 1)
        _require(self, "snaps outings trips", 0)
        _require(self, "phones photos", 1)


@dataclass(frozen=True)
class Simulation:
    """Items in random order, and each one's `id`, `event` and, for photos, `series` or null."""

    items: pl.DataFrame
    truth: pl.DataFrame
    types: pl.DataFrame | None = None  # For photos: each one's `id` and its event's `type`.


def _require(knobs: object, names: str, low: float, high: float = math.inf) -> None:
    for name in names.split():
        value = getattr(knobs, name)
        if value is not None and not low <= value <= high:
            raise InputError(f"{name} must lie between {low} and {high}, not {value}.")


def require_size(items: int, days: int) -> None:
    if items < 1 or days < 1:
        raise InputError(f"A simulation needs at least 1 item and 1 day, not {items} and {days}.")


def as_time(seconds: pl.Expr) -> pl.Expr:
    """Turn seconds since the stream's start into a datetime."""
    return pl.lit(START) + pl.duration(seconds=seconds.cast(pl.Int64))
