"""What the words of a group of items say about its class."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import polars as pl

from eventlens.base.choices import CLASSES, NON_EVENT
from eventlens.base.text.bags import bag_words
from eventlens.base.text.tokens import squash
from eventlens.base.text.words import FIELDS, Words

_WEIGHTS = {"sure": 1.0, "hint": 0.3}
# Scenery is tagged at events too, so it may decide only where nothing else speaks.
_MOST_SCENERY = 0.6
_ONLY_DESCRIBED = 1 << FIELDS.index("description")


class Lexicon(NamedTuple):
    tokens: pl.Series
    weights: np.ndarray
    """Tokens by classes."""
    pairs: pl.DataFrame
    """The positions in `tokens` of each two-word `phrase`, and of its `token` and `other`."""


class Mentions(NamedTuple):
    """A sparse matrix of groups by tokens, with the share of the group's items that say each."""

    group: np.ndarray
    token: np.ndarray
    share: np.ndarray
    groups: int

    def times(self, weights: np.ndarray) -> np.ndarray:
        sums = [np.bincount(self.group, self.share * w[self.token], self.groups) for w in weights.T]
        return np.stack(sums, axis=1).astype(np.float32)

    def transposed(self, tokens: int) -> "Mentions":
        return Mentions(self.token, self.group, self.share, tokens)


def score_words(words: Words, group: np.ndarray, groups: int) -> np.ndarray:
    """Groups by CLASSES: log odds by the built-in lexicon, and 0 where no word tells.

    `group` gives each item's group, or -1 for none.
    """
    tokens, weights, pairs = built_in_lexicon()
    mentions = find_mentions(words, group, groups, tokens)
    sums = mentions.times(weights) + _WEIGHTS["hint"] * _paired(mentions, pairs).times(weights)
    scenery = sums[:, CLASSES.index(NON_EVENT)]
    np.minimum(scenery, _MOST_SCENERY, out=scenery)
    # One sure word on every item gives nine to one; further words add ever less.
    return 4 * np.log1p(2 * sums)


def find_mentions(words: Words, group: np.ndarray, groups: int, tokens: pl.Series) -> Mentions:
    position = words.vocabulary.cast(pl.Enum(tokens), strict=False).to_physical()
    token_of_term = position.cast(pl.Int32).fill_null(-1).to_numpy()
    if not (token_of_term >= 0).any():
        nothing = np.empty(0, np.int64)
        return Mentions(nothing, nothing, np.empty(0), groups)
    bags = bag_words(words, group, groups, token_of_term >= 0)
    owner = np.repeat(np.arange(groups), np.diff(bags.starts))
    share = bags.counts / np.bincount(group[group >= 0], minlength=groups)[owner]
    # Descriptions wander off the occasion more than titles and tags do.
    share[bags.fields == _ONLY_DESCRIBED] *= 0.6
    return Mentions(owner, token_of_term[bags.terms], share, groups)


def _paired(mentions: Mentions, pairs: pl.DataFrame) -> Mentions:
    """The phrases whose two words a group says, in a title or as separate tags."""
    said = pl.DataFrame(mentions[:3], {"group": pl.Int64, "token": pl.Int64, "share": pl.Float64})
    both = said.join(pairs, "token", maintain_order="left").join(
        said.rename({"token": "other"}), ["group", "other"], maintain_order="left"
    )
    found = both.select("group", "phrase", pl.min_horizontal("share", "share_right"))
    group, phrase, share = (column.to_numpy() for column in found)
    return Mentions(group, phrase, share, mentions.groups)


@cache
def built_in_lexicon() -> Lexicon:
    lists = tomllib.loads(files(__package__).joinpath("lexicon.toml").read_text("utf-8"))
    entries = [
        (word, CLASSES.index(name), _WEIGHTS[strength])
        for name, of_class in lists.items()
        for strength, text in of_class.items()
        for word in text.split()
    ]
    spelled, classes, strengths = zip(*entries, strict=True)
    phrases = [word for word in spelled if re.fullmatch(r"\w{3,}-\w{3,}", word)]
    parts = [part for phrase in phrases for part in (phrase, *phrase.split("-"))]
    squashed = pl.select(squash(pl.lit(pl.Series([*spelled, *parts])))).to_numpy().ravel()
    tokens, rows = np.unique(squashed.astype(str), return_inverse=True)
    listed, pairs = rows[: len(spelled)], rows[len(spelled) :].reshape(-1, 3)
    weights = np.zeros((len(tokens), len(CLASSES)), np.float32)
    np.maximum.at(weights, (listed, np.array(classes)), strengths)
    return Lexicon(pl.Series(tokens), weights, pl.DataFrame(pairs, ["phrase", "token", "other"]))
