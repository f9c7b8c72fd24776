"""The public functions that need no store of the user's own."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from eventlens.base.choices import DEMO_STORE
from eventlens.base.errors import InputError
from eventlens.base.items import Input
from eventlens.base.progress import Progress, silent
from eventlens.collection import Collection
from eventlens.run import stages
from eventlens.store.database import check_folder
from eventlens.store.shown import as_shown, with_stories
from eventlens.store.snapshot import EVENTS

if TYPE_CHECKING:
    from eventlens.evaluate.labels import Labels
    from eventlens.evaluate.scores import Scores
    from eventlens.training.trainer import Training

# Hidden, so that a folder with only these in it can still become a store.
DEMO_PICTURES = ".demo-pictures"


@dataclass(frozen=True)
class Result:
    items: pl.DataFrame  # In the order of the input, with each item's `event` and `story`.
    events: pl.DataFrame  # All of them, the most significant first.
    problems: pl.DataFrame  # Unreadable rows and bad fields.
    cameras: pl.DataFrame  # The clock corrections.
    stories: pl.DataFrame  # As `events`, with those of one event.

    def _repr_html_(self) -> str:
        from eventlens.present.notebook import headings

        return headings(self.events).html


def detect(*inputs: Input, progress: Progress = silent, **options: Any) -> Result:
    """Find the events in files, folders or data frames as a new store would, and write nothing."""
    reading, merged, found = stages.run_in_memory(inputs, options, progress)
    items = merged.items.hstack(found.members.drop("burst", "time", "confidence", strict=False))
    events = found.events.select(EVENTS.names()).cast(EVENTS)
    return Result(
        with_stories(as_shown(items), events),
        events.sort("significance", "id", descending=[True, False], nulls_last=True),
        reading.problems,
        found.cameras,
        found.all_stories().sort("significance", "start", "id", descending=[True, False, False]),
    )


def train(
    *inputs: Input,
    output: str | Path,
    labels: Input = None,
    label_column: str | None = None,
    seed: int = 0,
    progress: Progress = silent,
    **options: Any,
) -> "Training":
    """Fit a same-event model to true events, given as `score` takes them or in a column."""
    from eventlens.training import trainer

    truth, path = None if labels is None else _labels(labels), Path(output).expanduser()
    return trainer.train(inputs, truth, label_column, path, seed, options, progress)


def score(truth: Input, predicted: Input) -> "Scores":
    """Compare predicted events with true ones. Each is a file or table of ids and events."""
    from eventlens.evaluate import scores

    return scores.score(_labels(truth), _labels(predicted))


def _labels(given: Input) -> "Labels":
    if isinstance(given, Result):
        return given.items
    if isinstance(given, pl.DataFrame | str | Path):
        return given
    # A pandas frame. `pl.from_pandas` would need pyarrow.
    text = given.astype("string")
    columns = {str(name): text[name].to_numpy(object, na_value=None).tolist() for name in text}
    return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))


def demo(store: str | Path = DEMO_STORE, *, progress: Progress = silent) -> Collection:
    """Fill a store of its own with a generated collection. No photo or person in it is real."""
    collection = Collection(store, progress=progress)
    check_folder(collection.store)
    try:
        runs = collection.runs()
    except InputError:  # There is no store yet; any other fault comes up again below.
        runs = []
    folder = collection.store.resolve() / DEMO_PICTURES
    if runs and not runs[-1].demo:
        raise InputError(f"{store} holds real items, and the two do not mix. Use another store.")
    if not (runs and folder.is_dir()):
        from eventlens.evaluate.simulator.showcase import showcase

        progress("painting pictures")
        options = {"images": folder, "vision": "basic"}
        stages.add(collection.store, [showcase(folder)], options, progress, demo=True)
    return collection
