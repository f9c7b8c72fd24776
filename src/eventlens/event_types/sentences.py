"""The type of an event of posts, by how near they are in meaning to written sentences."""

import tomllib
from functools import cache
from importlib.resources import files

import numpy as np

from eventlens.base.choices import UNKNOWN
from eventlens.base.text import meaning

CHATTER = "chatter"
# A type's nearest sentence is at least this alike, and this much more than any other type's.
# The mean of many posts is less often alike by chance than one text.
LEAST, LEAST_FOR_MEAN, LEAD = 0.6, 0.48, 0.125


def tell_types(vectors: np.ndarray, is_mean: list[bool]) -> list[str | None]:
    """None where it is not sure."""
    types, starts, sentences = _sentences()
    usual = usual_meaning()
    alike = meaning.without(usual, vectors) @ meaning.without(usual, sentences).T
    scores = np.maximum.reduceat(alike, starts, axis=1)
    second, best = np.sort(scores)[:, -2:].T
    told = types[scores.argmax(1)]
    least = np.where(is_mean, LEAST_FOR_MEAN, LEAST)
    is_sure = (best >= least) & (best - second >= LEAD) & ~np.isin(told, [CHATTER, UNKNOWN])
    return [str(type) if sure else None for type, sure in zip(told, is_sure, strict=True)]


def usual_meaning() -> np.ndarray:
    """What everyday posts have in common."""
    types, starts, sentences = _sentences()
    return np.split(sentences, starts[1:])[types.tolist().index(CHATTER)].mean(0)


@cache
def _sentences() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The types, the row at which each one's sentences start, and their vectors."""
    written = tomllib.loads(files(__package__).joinpath("sentences.toml").read_text("utf-8"))
    lists = [text.split(";") for text in written.values()]
    vectors = meaning.embed([sentence.strip() for some in lists for sentence in some])
    return np.array(list(written)), np.cumsum([0, *map(len, lists[:-1])]), vectors
