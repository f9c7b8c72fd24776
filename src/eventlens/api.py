"""The public functions that need no store of the user's own."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import polars as pl

from eventlens import stages
from eventlens.choices import DEMO_STORE
from eventlens.collection import Collection
from eventlens.progress import Progress, silent
from eventlens.store.identity import in_arrival_order, merge
from eventlens.store.snapshot import EVENTS

if TYPE_CHECKING:
    from eventlens.evaluate.labels import Labels
    from eventlens.evaluate.scores import Scores

DEMO_ITEMS = 20_000


@dataclass(frozen=True)
class Result:
    items: pl.DataFrame  # In the order of the input, with the id of each item's `event`.
    events: pl.DataFrame  # All of them, the most significant first.
    problems: pl.DataFrame  # Unreadable rows and bad fields.


def detect(
    *inputs: stages.Input, progress: Progress = silent, **options: Unpack[stages.Options]
) -> Result:
    """Find the events in files or data frames as a new store would, and write nothing."""
    reading, settings, _ = stages.read_inputs(inputs, options, progress)
    merged = merge(None, reading.items)
    found = stages.find(merged, settings, progress)
    events = found.events.select(EVENTS.names()).cast(EVENTS)
    return Result(
        in_arrival_order(merged.items.with_columns(found.members["event"])),
        events.sort("significance", "id", descending=[True, False], nulls_last=True),
        reading.problems,
    )


def score(truth: stages.Input, predicted: stages.Input) -> "Scores":
    """Compare predicted events with true ones. Each is a file or table of ids and events."""
    from eventlens.evaluate import scores

    return scores.score(_labels(truth), _labels(predicted))


def _labels(given: stages.Input) -> "Labels":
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
    from eventlens.evaluate.simulator import simulate

    collection = Collection(store, progress=progress)
    progress("generating a collection")
    items = simulate(DEMO_ITEMS).items
    stages.add(collection.store, [items], {}, progress, demo=True)
    return collection
