"""A user's items as the detector reads them, with their labels kept apart."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.items import SCHEMA
from eventlens.base.progress import Progress
from eventlens.base.settings import Settings
from eventlens.base.text.words import Words, drop_machine_tags, index_words
from eventlens.detection.pipeline import find_events
from eventlens.detection.times import judge_clocks
from eventlens.evaluate.labels import Labels, true_events
from eventlens.read import columns
from eventlens.read.pictures.pictures import Pictures
from eventlens.run import intake
from eventlens.run.evidence import gather

if TYPE_CHECKING:
    from eventlens.read.pictures.looks import Looks


@dataclass(frozen=True)
class Labelled:
    items: pl.DataFrame
    words: Words
    looks: "Looks | None"
    event: np.ndarray
    """Each item's true event, from 0. It is -1 for an item with no label or no time."""
    unused_labels: int
    unreadable: int

    def detect(self, settings: Settings) -> pl.Series:
        return find_events(self.items, self.words, settings, looks=self.looks).members["event"]


def read_labelled(
    inputs: Iterable[intake.Input],
    labels: Labels | None,
    column: str | None,
    settings: Settings,
    pictures: Pictures,
    progress: Progress,
) -> Labelled:
    """Only item fields go on to the detector, and a `column` of labels must be none of them.

    `pictures` must stay open while the result is in use.
    """
    if (labels is None) == (column is None):
        raise InputError("give the true events either with --labels or with --label-column")
    if not (sources := intake.flatten(inputs)):
        raise InputError("name at least one input")
    truth = None if labels is None else true_events(labels)
    reading = intake.read_inputs(sources, settings, pictures, progress)
    stored = intake.merge_reading(None, reading, pictures).items
    if truth is None:
        label = _of_column(stored, column or "")
        given = label.count()
    else:
        label, given = _of_ids(stored, truth), truth.height
    evidence = gather(stored, pictures, settings, progress)
    items = evidence.items
    event = label.set(judge_clocks(items)["shot"].is_null(), None).rank("dense").cast(pl.Int64) - 1
    return Labelled(
        items,
        drop_machine_tags(index_words(items)),
        evidence.looks,
        event.fill_null(-1).to_numpy(),
        max(given - event.count(), 0),
        sum(source.unreadable for source in reading.inputs),
    )


def _of_column(items: pl.DataFrame, name: str) -> pl.Series:
    others = [other for other in items.columns if other not in SCHEMA and other[0] != "_"]
    if not (found := columns.find(others, name) or columns.find(others, f"input_{name}")):
        names = ", ".join(other.removeprefix("input_") for other in others) or "there are none"
        raise InputError(
            f"--label-column: {name!r} is missing, or is read as evidence, which labels must not "
            f"be. Name one of the other columns: {names}."
        )
    rows = items.select(id=pl.int_range(pl.len()).cast(pl.String), event=items[found])
    return _look_up(rows["id"], true_events(rows))


def _of_ids(items: pl.DataFrame, truth: pl.DataFrame) -> pl.Series:
    """Labels name items by id or, failing that, by their files' paths or names."""
    for names in (items["id"], items["path"], items["path"].str.replace(r".*[/\\]", "")):
        label = _look_up(names, truth)
        if len(shared := names.filter(names.is_duplicated() & label.is_not_null())):
            raise InputError(f"{shared.min()!r} names several items, so its label is ambiguous")
        if label.count():
            return label
    raise InputError(f"no label names an item of the inputs. The first is for {truth['id'][0]!r}.")


def _look_up(names: pl.Series, truth: pl.DataFrame) -> pl.Series:
    return names.to_frame("id").join(truth, "id", "left", maintain_order="left")["label"]
