"""A photo's tags as a mix of topics: probabilistic latent semantic analysis (Hofmann, 1999)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.kernel import kernel
from eventlens.base.text.tokens import MACHINE_TAG

TAGS, TOPICS = 1000, 200
_LEAST_GAIN, _MAX_ROUNDS = 1e-6, 1000
_FLOOR = 1e-30  # Chances that shrink for ever would become subnormal, and very slow.


class Bags(NamedTuple):
    """The distinct sets of tags: photos of one upload mostly share theirs."""

    starts: np.ndarray
    tags: np.ndarray
    of_row: np.ndarray


@dataclass(frozen=True)
class Topics:
    vocabulary: np.ndarray
    chances: np.ndarray  # P(tag | topic), a row for each tag.

    def __post_init__(self) -> None:
        if self.chances.ndim != 2 or self.chances.shape[:1] != self.vocabulary.shape:
            raise ValueError("the topics do not match the tags")

    def describe(self, tags: pl.Series) -> tuple[np.ndarray, np.ndarray]:
        """P(topic | photo) with the topics frozen, and whether a photo has any known tag."""
        bags = to_bags(tags, self.vocabulary)
        mixes = _uniform(bags, self.chances.shape[1])
        _fold_in(bags.starts, bags.tags, self.chances, mixes, np.empty(mixes.shape[1]))
        return mixes[bags.of_row], np.diff(bags.starts)[bags.of_row] > 0


def fit_topics(tags: pl.Series, rng: np.random.Generator, count: int = TOPICS) -> Topics:
    every = _split(tags).explode(empty_as_null=False).drop_nulls().rename("tag")
    if every.is_empty():
        raise InputError("A run on tags needs tags, and no row has any.")
    common = every.value_counts().sort("count", "tag", descending=[True, False]).head(TAGS)
    vocabulary = np.array(common["tag"].to_list())
    bags = to_bags(tags, vocabulary)
    chances = rng.random((len(vocabulary), count))
    chances /= chances.sum(axis=0)
    mixes, before = _uniform(bags, count), -np.inf
    for _ in range(_MAX_ROUNDS):
        likelihood = improve(bags, chances, mixes)
        if _has_settled(before, likelihood):
            break
        before = likelihood
    return Topics(vocabulary, chances)


def improve(bags: Bags, chances: np.ndarray, mixes: np.ndarray) -> float:
    """One round of expectation and maximisation, in place. Gives the log-likelihood before it."""
    counts, copies = np.zeros_like(chances), np.bincount(bags.of_row)
    scratch = np.empty(chances.shape[1])
    likelihood = _expect(bags.starts, bags.tags, copies, chances, mixes, counts, scratch)
    np.maximum(counts / counts.sum(axis=0), _FLOOR, out=chances)
    return likelihood


def to_bags(tags: pl.Series, vocabulary: np.ndarray) -> Bags:
    number = pl.element().cast(pl.Enum(vocabulary.tolist()), strict=False).to_physical()
    known = _split(tags).list.eval(number.cast(pl.Int64).drop_nulls().sort())
    distinct = known.to_frame("bag").unique(maintain_order=True).with_row_index()
    rows = known.to_frame("bag").join(distinct, "bag", maintain_order="left")
    return Bags(
        np.append(0, distinct["bag"].list.len().cum_sum()),
        distinct["bag"].explode(empty_as_null=False).to_numpy(writable=True),
        rows["index"].to_numpy(),
    )


def _split(tags: pl.Series) -> pl.Series:
    """Machine tags are left out, as they may name the event."""
    tag = pl.element().str.strip_chars()
    lists = tags.cast(pl.String).fill_null("").str.to_lowercase().str.split(",")
    return lists.list.eval(tag.filter((tag != "") & ~tag.str.contains(MACHINE_TAG))).list.unique()


def _uniform(bags: Bags, count: int) -> np.ndarray:
    return np.full((len(bags.starts) - 1, count), 1 / count)


@kernel
def _has_settled(before: float, likelihood: float) -> bool:
    return likelihood - before <= _LEAST_GAIN * abs(likelihood)


@kernel
def _expect(
    starts: np.ndarray,
    tags: np.ndarray,
    copies: np.ndarray,
    chances: np.ndarray,
    mixes: np.ndarray,
    counts: np.ndarray,
    scratch: np.ndarray,
) -> float:
    likelihood = 0.0
    for bag in range(len(mixes)):
        own = tags[starts[bag] : starts[bag + 1]]
        likelihood += copies[bag] * _remix(own, chances, mixes[bag], scratch, counts, copies[bag])
    return likelihood


@kernel
def _fold_in(
    starts: np.ndarray,
    tags: np.ndarray,
    chances: np.ndarray,
    mixes: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Each bag stops by itself, so that a photo's mix does not depend on the other photos."""
    for bag in range(len(mixes)):
        own, before = tags[starts[bag] : starts[bag + 1]], -np.inf
        for _ in range(_MAX_ROUNDS):
            likelihood = _remix(own, chances, mixes[bag], scratch, chances, 0)
            if _has_settled(before, likelihood):
                break
            before = likelihood


@kernel
def _remix(
    tags: np.ndarray,
    chances: np.ndarray,
    mix: np.ndarray,
    shares: np.ndarray,
    counts: np.ndarray,
    copies: int,
) -> float:
    """Share each tag out among the topics, update the mix, and add `copies` of it to `counts`."""
    if len(tags) == 0:
        return 0.0
    likelihood = 0.0
    shares[:] = 0
    for tag in tags:
        total = 0.0
        for topic in range(len(mix)):
            total += chances[tag, topic] * mix[topic]
        likelihood += np.log(total)
        scale = 1 / total
        for topic in range(len(mix)):
            shares[topic] += chances[tag, topic] * mix[topic] * scale
        if copies:
            for topic in range(len(mix)):
                counts[tag, topic] += chances[tag, topic] * mix[topic] * scale * copies
    for topic in range(len(mix)):
        mix[topic] = max(shares[topic] / len(tags), _FLOOR)
    return likelihood
