"""Why two items share an event or do not. The store gives the verdict, the detector the weights."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.progress import Progress
from eventlens.base.text.words import index_words
from eventlens.detection.explain import Weighing, weigh_link
from eventlens.detection.pipeline import Known
from eventlens.run.replay.excerpts import Excerpt, around
from eventlens.run.settings import without_outdated_model
from eventlens.store.edits.causes import Causes, causes_of
from eventlens.store.edits.log import Edit
from eventlens.store.identity import KEY
from eventlens.store.lookup import find_keys
from eventlens.store.snapshot import Snapshot, read

# The items around each of the two that show their crowds and their users' habits.
NEIGHBOURS = 25_000


@dataclass(frozen=True)
class Explanation:
    same_event: bool
    edit: int | None
    """The edit that decided it, if one did."""
    same_burst: bool
    probability: float | None
    summary: str
    signals: pl.DataFrame
    """`signal`, its `evidence` in words, and its `weight`. The weights add up to the log-odds."""


def explain(folder: Path, a: str, b: str, progress: Progress) -> Explanation:
    def query(store: Snapshot) -> tuple[Excerpt, list[int], Causes]:
        keys = find_keys(store, [a, b], [])
        if keys[0] == keys[1]:
            raise InputError("name two different items")
        excerpt = around(store, keys, NEIGHBOURS)
        rows = [(excerpt.places[KEY] == key).arg_true()[0] for key in keys]
        return excerpt, rows, causes_of(store.db, excerpt.places.rename({KEY: "key"}), rows)

    excerpt, rows, causes = read(folder, query)
    progress("weighing the link")
    weighed = _weigh(excerpt, rows, progress)
    first, second = excerpt.places["event"].gather(rows)
    same = first is not None and first == second
    differs = weighed.linked not in (None, same)
    edit = causes.hid or causes.regrouped or (causes.holds if differs else None)
    sentences = [_verdict(same, None not in (first, second), edit)]
    if differs:
        # Earlier runs judged them among other items, and perhaps with another calibration.
        judge = "The detector alone" if edit else "Run again on the items near them, detection"
        sentences.append(f"{judge} would {'keep them apart' if same else 'join them'}.")
    if weighed.linked is not None or None not in (first, second):
        sentences.append(weighed.reason)
    summary, id = " ".join(sentences), edit.id if edit else None
    return Explanation(same, id, weighed.same_burst, weighed.probability, summary, weighed.signals)


def _weigh(excerpt: Excerpt, rows: list[int], progress: Progress) -> Weighing:
    items, (a, b) = excerpt.items, rows
    settings = without_outdated_model(excerpt.run.settings, set_aside=False)
    known = Known.of(excerpt.run.calibration, excerpt.usage)
    with excerpt.looks(progress) as looks:
        return weigh_link(items, index_words(items), a, b, settings, looks, known)


def _verdict(same: bool, in_events: bool, edit: Edit | None) -> str:
    cause = f", by edit {edit.id} ({edit.description})." if edit else "."
    if not in_events:
        return f"{'A hidden item' if edit else 'An item with no time'} is in no event{cause}"
    return ("Same event" if same else "Different events") + cause
