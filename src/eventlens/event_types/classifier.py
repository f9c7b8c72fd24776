"""Decide a class from words and pictures. The built-in classifier has learned from no label."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from eventlens.base.choices import CLASSES, NON_EVENT, UNKNOWN
from eventlens.base.model_files import open_arrays, save_arrays
from eventlens.base.text.tokens import squash
from eventlens.base.text.words import Words
from eventlens.event_types import prompts
from eventlens.event_types.words import find_mentions, score_words
from eventlens.read.pictures.basic import unit

WIDTH = 768
SURE = 0.55
"""Below this probability the answer is UNKNOWN."""
_SHARPNESS, _TRAINED_SHARPNESS = 60, 6
_VAGUENESS = 0.2
_NAMED = 4
"""The log odds of a user's class where the words hold its name."""
_KIND = "types"


@dataclass(frozen=True)
class Classifier:
    classes: tuple[str, ...]
    scenes: np.ndarray
    """SigLIP vectors of texts. There are none if it cannot judge pictures."""
    owners: np.ndarray
    """Each scene's class. Empty after training on pictures, where scenes only describe."""
    examples: np.ndarray
    """SigLIP vectors of the pictures that it was trained on."""
    example_weights: np.ndarray
    """Examples by classes."""
    tokens: np.ndarray
    token_weights: np.ndarray
    """What training adds to the lexicon's verdict: tokens by classes."""

    def read(self, words: Words, group: np.ndarray, groups: int) -> np.ndarray:
        """Groups by classes: log odds by the words. `group` is each item's group, or -1."""
        same = np.equal.outer(CLASSES, self.classes).astype(np.float32)
        scores = score_words(words, group, groups) @ same
        if len(self.tokens):
            mentions = find_mentions(words, group, groups, pl.Series(self.tokens))
            scores += mentions.times(self.token_weights)
        return scores

    def look(self, vectors: np.ndarray) -> np.ndarray:
        """Pictures by classes: log odds by their SigLIP vectors."""
        if len(self.examples):
            return _TRAINED_SHARPNESS * self.likeness(vectors) @ self.example_weights
        # A vague scene, which is near all the others, would win every vague picture.
        fit = (vectors - _VAGUENESS * self.scenes.mean(axis=0)) @ self.scenes.T
        odds = np.exp(_SHARPNESS * fit.astype(np.float64))
        return np.log(odds @ np.eye(len(self.classes))[self.owners])

    def likeness(self, vectors: np.ndarray) -> np.ndarray:
        """Pictures by examples: a kernel, high if two look alike and fit the same scenes."""
        both, centre = (vectors, self.examples), self.examples.mean(axis=0)
        look, their_look = (unit(some - centre) for some in both)
        fit, their_fit = (np.sqrt(softmax(70 * some @ self.scenes.T)) for some in both)
        near = np.exp(look @ their_look.T - 1)
        return near * (near + 2 * fit @ their_fit.T) + 0.1

    def decide(
        self, words: np.ndarray | None, pictures: np.ndarray | None, always_answer: bool = False
    ) -> pl.DataFrame:
        """The `type` and `confidence` of each group. Without evidence there is no confidence.

        `words` is what `read` gives. `pictures` holds one SigLIP vector or several for each
        group, with zeros for none.
        """
        groups = next(len(given) for given in (words, pictures) if given is not None)
        scores = np.zeros((groups, len(self.classes))) if words is None else words.astype(float)
        informed = scores.any(axis=1)
        if pictures is not None and pictures.size and len(self.scenes):
            pictures = pictures.reshape(groups, -1, WIDTH)
            present = np.asarray(pictures.any(axis=2))
            votes = np.zeros((groups, len(self.classes)))
            np.add.at(votes, present.nonzero()[0], softmax(self.look(pictures[present])))
            # The floor lets clear words overrule a picture of a face or a wall at the event.
            scores += np.log(votes / present.sum(axis=1, keepdims=True).clip(1) + 0.02)
            informed |= present.any(axis=1)
        if NON_EVENT in self.classes:
            scores[~informed, self.classes.index(NON_EVENT)] = 1
        chances = softmax(scores)
        confidence = pl.Series(np.where(informed, chances.max(axis=1), np.nan), dtype=pl.Float32)
        answers = always_answer | (informed & (chances.max(axis=1) >= SURE))
        chosen = np.where(answers, chances.argmax(axis=1), len(self.classes))
        names = pl.Series([*self.classes, UNKNOWN]).gather(chosen)
        return pl.DataFrame({"type": names, "confidence": confidence.fill_nan(None)})

    def save(self, path: Path) -> None:
        save_arrays(path, _KIND, {name: np.array(value) for name, value in vars(self).items()})


def softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def untrained(classes: Sequence[str] = CLASSES, *, sees: bool = True) -> Classifier:
    """A class that is not built in is known by its name, for which SigLIP's text tower runs."""
    scenes, owners = [np.empty((0, WIDTH), np.float32)], []
    if sees:
        with np.load(prompts.SHIPPED) as shipped:
            vectors, of_class = shipped["vectors"], np.array(CLASSES)[shipped["owners"]]
        described = {name: vectors[of_class == name] for name in CLASSES}
        if own := [name for name in classes if name not in CLASSES]:
            embedded = prompts.embed_scenes([name.replace("_", " ") for name in own])
            described |= zip(own, embedded[:, None], strict=True)
        scenes += [described[name] for name in classes]
        owners = [number for number, name in enumerate(classes) for _ in described[name]]
    names = pl.select(squash(pl.lit(pl.Series(classes)))).to_numpy().ravel().astype(str)
    tokens = np.unique(names[~np.isin(classes, CLASSES)])
    return Classifier(
        tuple(classes),
        np.concatenate(scenes),
        np.array(owners, np.int64),
        np.empty((0, WIDTH), np.float32),
        np.empty((0, len(classes)), np.float32),
        tokens,
        _NAMED * np.equal.outer(tokens, names).astype(np.float32),
    )


_built_in = cache(untrained)


def load(model: Path | None = None) -> Classifier:
    """The built-in classifier, or one that was saved. A file holds arrays, and no code runs."""
    if model is None:
        return _built_in()
    with open_arrays(model, _KIND) as arrays:
        classes, *others = (arrays[field.name] for field in fields(Classifier))
        found = Classifier(tuple(map(str, classes)), *others)
        _check(found)
    return found


def _check(model: Classifier) -> None:
    classes = len(model.classes)
    numbers = model.scenes, model.examples, model.example_weights, model.token_weights
    shapes = [
        (len(model.owners) or len(model.scenes), WIDTH),
        (len(model.example_weights), WIDTH),
        (len(model.examples), classes),
        (len(set(model.tokens)), classes),
    ]
    by_scenes = len(model.scenes) and not len(model.examples)
    if (
        [array.shape for array in numbers] != shapes
        or not all(np.isfinite(array).all() for array in numbers)
        or set(model.owners) != set(range(classes) if by_scenes else ())
    ):
        raise ValueError
