"""The types of detected events: from their words, and from a few pictures of those listed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from eventlens.base.choices import CLASSES, LISTED_ITEMS, LISTED_USERS, NON_EVENT, UNKNOWN
from eventlens.base.progress import Progress, silent
from eventlens.base.text.words import Words
from eventlens.event_types import occasions
from eventlens.event_types.classifier import Classifier, load, untrained

if TYPE_CHECKING:
    from eventlens.read.pictures.looks import Looks
    from eventlens.read.pictures.pictures import Pictures

PICTURES_PER_EVENT = 3
# Portraits and details look like no event wherever they were taken, and the verdict lowers a rank.
SURE_OF_NON_EVENT = 0.75
_VAGUE = ("other", NON_EVENT, UNKNOWN)


@dataclass(frozen=True)
class PictureVectors:
    stack: np.ndarray
    """Per item, a number that near-duplicates share; -1 without a picture."""
    embed: Callable[[Sequence[str]], dict[str, np.ndarray]]


@dataclass(frozen=True)
class TypeChooser:
    classifier: Classifier = field(default_factory=partial(untrained, sees=False))
    pictures: PictureVectors | None = None
    stored: "Pictures | None" = None
    """What the index has seen of these may name an event."""

    def read(self, words: Words, event: np.ndarray, events: int) -> tuple[np.ndarray, pl.Series]:
        """What the words say: each event's scores for the classes, and its family type."""
        scores = self.classifier.read(words, event, events)
        return scores, occasions.type_by_words(words, event, events)

    def decide(
        self,
        said: tuple[np.ndarray, pl.Series],
        items: pl.DataFrame,
        members: pl.DataFrame,
        sizes: pl.DataFrame,
    ) -> tuple[pl.Series, pl.Series]:
        """Each event's type, and the name that its pictures give it, or null."""
        scores, family = said
        types = self._classify(scores, items, members, sizes)
        seen = family.clear(len(family))
        if self.stored:
            shots = members.select("event", "time", picture=items["picture"])
            seen = occasions.name_by_pictures(self.stored, shots, len(types))
        if self.classifier.classes != CLASSES:
            return types, seen
        closer = family.fill_null(occasions.type_by_name(seen)).fill_null(types)
        return closer.zip_with(types.is_in(_VAGUE), types).alias("type"), seen

    def _classify(
        self, scores: np.ndarray, items: pl.DataFrame, members: pl.DataFrame, sizes: pl.DataFrame
    ) -> pl.Series:
        """Each event has a row of word `scores`, and its `items` and `users` in `sizes`."""
        told = np.flatnonzero(scores.any(axis=1))  # Most words tell nothing.
        types = pl.repeat(UNKNOWN, len(scores), eager=True).alias("type")
        types = types.scatter(told, self.classifier.decide(scores[told], None)["type"])
        if not self.pictures:
            return types
        is_listed = (sizes["items"] >= LISTED_ITEMS) | (sizes["users"] >= LISTED_USERS)
        shots = members.select("event", "time", picture=items["picture"], stack=self.pictures.stack)
        chosen = choose_pictures(
            shots.filter(pl.col("event").is_in(is_listed.arg_true().implode()))
        )
        if chosen.is_empty():
            return types
        found = self.pictures.embed(chosen["picture"].to_list())
        seen = np.stack([found[id] for id in chosen["picture"]])
        events, row = np.unique(chosen["event"], return_inverse=True)
        vectors = np.zeros((len(events), PICTURES_PER_EVENT, seen.shape[1]), np.float32)
        vectors[row, chosen["part"]] = seen
        fused = self.classifier.decide(scores[events], vectors)
        doubted = (fused["type"] == NON_EVENT) & (fused["confidence"] < SURE_OF_NON_EVENT)
        return types.scatter(events, fused["type"].set(doubted, UNKNOWN))


def make_type_chooser(
    model: Path | None,
    looks: "Looks | None" = None,
    pictures: "Pictures | None" = None,
    progress: Progress = silent,
) -> TypeChooser:
    """It looks at new pictures only in a run that compares them with SigLIP."""
    if not (looks and pictures and looks.best_name == "siglip"):
        return TypeChooser(load(model) if model else untrained(sees=False), stored=pictures)
    from eventlens.read.pictures.extra import embed

    classifier = load(model)
    vectors = PictureVectors(
        np.where(looks.has, looks.stack, -1), partial(embed, "siglip", pictures, progress)
    )
    return TypeChooser(classifier, vectors if len(classifier.scenes) else None, pictures)


def choose_pictures(shots: pl.DataFrame) -> pl.DataFrame:
    """One `picture` from each `part` of each `event`'s course, and no two of one stack.

    Within a part the lowest content id wins, so an event that grows mostly keeps its choice.
    """
    distinct = (
        shots.filter(pl.col("stack") >= 0)
        .sort("picture", "time")
        .unique(["event", "stack"], keep="first")
        .sort("event", "time", "picture")
    )
    part = (pl.int_range(pl.len()) * PICTURES_PER_EVENT // pl.len()).over("event")
    return distinct.with_columns(part=part).group_by("event", "part").agg(pl.min("picture"))
