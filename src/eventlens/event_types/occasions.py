"""A family's occasions, such as a birthday party, as their pictures and words tell them."""

import tomllib
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from eventlens.base.choices import FAMILY_TYPES
from eventlens.base.text.tokens import squash
from eventlens.base.text.words import Words
from eventlens.event_types.classifier import softmax
from eventlens.event_types.prompts import OCCASIONS
from eventlens.event_types.words import find_mentions
from eventlens.read.pictures.pictures import SEEN, PictureReader

OTHER, PAPER, ANYWHERE = "other", "paper", "anywhere"
MOST_PICTURES = 100  # Of an event.
# A name needs this share of an event's pictures, and so many times that of any rival.
LEAST_SHARE, LEAD = 0.3, 2.5
# So many blank pictures are counted in, so that one or two have to be very clear.
_DOUBT = 2.5
# Most pictures of these show guests, so a few clear ones of the cake or the gown are enough.
MILESTONES = ("Birthday party", "Wedding", "Graduation")
CLEAR, FEWEST_CLEAR, CLEAR_SHARE = 0.7, 3, 0.08
SURE_OF_PAPER = 0.8
LEAST_MENTIONS = 0.3  # The share of an event's items that have a type's words.
_SHARPNESS = 100


@cache
def _written() -> dict[str, Any]:
    return tomllib.loads(OCCASIONS.with_suffix(".toml").read_text("utf-8"))


@cache
def _scenes() -> tuple[np.ndarray, np.ndarray]:
    with np.load(OCCASIONS) as shipped:
        return shipped["vectors"].astype(np.float32), shipped["owners"]


def names() -> list[str]:
    return list(_written()["scenes"])


def shares(vectors: np.ndarray) -> np.ndarray:
    """Pictures by `names`: how well each fits, adding up to 1."""
    scenes, owners = _scenes()
    return softmax(_SHARPNESS * vectors @ scenes.T) @ np.eye(len(names()))[owners]


def find_papers(pictures: PictureReader, ids: Iterable[str]) -> set[str]:
    """The indexed pictures that surely are screenshots, receipts or documents."""
    if not (seen := pictures.vectors(SEEN, ids)):
        return set()
    is_paper = shares(np.stack(list(seen.values())))[:, names().index(PAPER)] >= SURE_OF_PAPER
    return set(pl.Series(list(seen)).filter(is_paper))


def name_by_pictures(pictures: PictureReader, shots: pl.DataFrame, events: int) -> pl.Series:
    """Each event's name or null, by those of its `shots` (event, time, picture) that were seen."""
    named = pl.Series(dtype=pl.String).clear(events)
    shots = shots.drop_nulls(["event", "picture"])
    if shots.is_empty() or not (seen := pictures.with_vectors(SEEN, shots["picture"])):
        return named
    spread = (pl.int_range(pl.len()) * MOST_PICTURES // pl.len()).is_first_distinct().over("event")
    shots = shots.filter(pl.col("picture").is_in(list(seen)))
    shots = shots.sort("time", "picture").filter(spread)
    found = pictures.vectors(SEEN, shots["picture"])
    pictured, group = np.unique(shots["event"], return_inverse=True)
    vectors = np.stack([found[id] for id in shots["picture"]])
    return named.scatter(pictured, name_groups(vectors, group))


def name_groups(vectors: np.ndarray, group: np.ndarray) -> pl.Series:
    """The name of each group of pictures, or null where it is not sure."""
    fit, sizes = shares(vectors), np.bincount(group)

    def leading(votes: np.ndarray, least: np.ndarray) -> pl.Series:
        totals = np.zeros((len(sizes), len(names())))
        np.add.at(totals, group, votes)
        rival, best = np.sort(totals)[:, -2:].T
        is_unsure = (best < least) | (best < LEAD * rival)
        return pl.Series(names()).gather(totals.argmax(axis=1)).set(pl.Series(is_unsure), None)

    main = leading(fit * ~np.isin(names(), [PAPER, ANYWHERE]), LEAST_SHARE * (sizes + _DOUBT))
    clear = (fit >= CLEAR) & np.isin(names(), MILESTONES)
    milestone = leading(clear, np.maximum(FEWEST_CLEAR, CLEAR_SHARE * sizes))
    return milestone.fill_null(main.replace(OTHER, None))


def type_by_name(named: pl.Series) -> pl.Series:
    return named.replace_strict(_written()["types"], default=None, return_dtype=pl.String)


def type_by_words(words: Words, group: np.ndarray, groups: int) -> pl.Series:
    """The family type that each group's words tell, or null."""
    tokens, weights = _family_words()
    mentions = find_mentions(words, group, groups, tokens).times(weights)
    found = pl.Series(FAMILY_TYPES).gather(mentions.argmax(axis=1))
    return found.set(pl.Series(mentions.max(axis=1) < LEAST_MENTIONS), None)


@cache
def _family_words() -> tuple[pl.Series, np.ndarray]:
    lists = [_written()["words"][type].split() for type in FAMILY_TYPES]
    spelled = pl.Series([word for some in lists for word in some])
    weights = np.repeat(np.eye(len(lists)), list(map(len, lists)), axis=0)
    return pl.select(squash(pl.lit(spelled))).to_series(), weights
