"""Decide a class from words and pictures. The built-in classifier has learned from no label."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import polars as pl

from eventlens.errors import InputError
from eventlens.event_types import CLASSES, NON_EVENT, UNKNOWN, prompts
from eventlens.event_types.words import find_mentions, score_words
from eventlens.text.words import Words

WIDTH = 768
SURE = 0.55
"""Below this probability the answer is UNKNOWN."""
_SHARPNESS = 100
_FORMAT = "eventlens types 1"


@dataclass(frozen=True)
class Classifier:
    classes: tuple[str, ...]
    scenes: np.ndarray
    """SigLIP vectors of texts that describe the classes. None of them, if it is blind."""
    owners: np.ndarray
    """Each scene's class."""
    picture_weights: np.ndarray
    """What training adds to the scenes' verdict: WIDTH and a bias, by classes."""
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
        likeness = np.exp(_SHARPNESS * (vectors @ self.scenes.T).astype(np.float64))
        by_scenes = np.log(likeness @ np.eye(len(self.classes))[self.owners])
        return by_scenes + vectors @ self.picture_weights[:-1] + self.picture_weights[-1]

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
            present = pictures.any(axis=2)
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
        with path.open("wb") as file:
            np.savez_compressed(file, format=_FORMAT, **vars(self))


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
    return Classifier(
        tuple(classes),
        np.concatenate(scenes),
        np.array(owners, np.int64),
        np.zeros((WIDTH + 1, len(classes)), np.float32),
        np.empty(0, str),
        np.empty((0, len(classes)), np.float32),
    )


_built_in = cache(untrained)


def load(model: Path | None = None) -> Classifier:
    """The built-in classifier, or one that was saved. A file holds arrays, and no code runs."""
    if model is None:
        return _built_in()
    try:
        with np.load(model, allow_pickle=False) as file:
            arrays = dict(file)
        if arrays.pop("format") != _FORMAT:
            raise ValueError
        found = Classifier(tuple(map(str, arrays.pop("classes"))), **arrays)
        _check(found)
    except OSError as error:
        raise InputError(f"{model}: {error.strerror or error}") from error
    except (ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        raise InputError(f"{model} is no model of event types that `auto` trained") from error
    return found


def _check(model: Classifier) -> None:
    classes = len(model.classes)
    numbers = model.scenes, model.picture_weights, model.token_weights
    shapes = [(len(model.owners), WIDTH), (WIDTH + 1, classes), (len(set(model.tokens)), classes)]
    if (
        [array.shape for array in numbers] != shapes
        or not all(np.isfinite(array).all() for array in numbers)
        or set(model.owners) not in (set(), set(range(classes)))
    ):
        raise ValueError
