"""The names and types that users gave to stories.

Each shows on the story that has most items of the events that it was given to.
"""

import polars as pl

from eventlens.base.event_columns import MARK
from eventlens.store import stories
from eventlens.store.edits.labels import LABELS, labelled, typed
from eventlens.store.edits.log import STORY_LABELLING
from eventlens.store.edits.story_edits import RECORDED
from eventlens.store.snapshot import Snapshot

_DETECTED = ("detected_name", "detected_type")


def after_run(store: Snapshot) -> None:
    db = store.db
    if not db.execute(f"SELECT 1 FROM edits WHERE kind IN {STORY_LABELLING}").fetchone():
        return
    labels = _labels(store)
    had = [id for (id,) in db.execute("SELECT id FROM stories WHERE detected_name NOT NULL")]
    stored = stories.with_terms(store, list({*had, *labels["id"]}))
    has_label = pl.when(pl.col("id").is_in(labels["id"].implode()))
    rows = as_detected(stored).with_columns(
        detected_name=has_label.then("name"), detected_type=has_label.then("type")
    )
    changed = labelled(rows, labels).filter(pl.struct(pl.all()) != stored.to_struct())
    stories.replace_rows(db, changed, changed["id"].to_list())


def as_detected(stored: pl.DataFrame) -> pl.DataFrame:
    """Rows of `stories.with_terms` as they would be without labels."""
    rows = stored.with_columns(
        pl.col("terms").str.split(MARK).list.first(),
        name=pl.coalesce("detected_name", "name"),
        _type="detected_type",
    )
    return typed(rows).drop("_type", *_DETECTED)


def _labels(store: Snapshot) -> pl.DataFrame:
    """Where labels meet, those given to the story's own id win, and then the later ones."""
    holders = store.db.execute(
        "SELECT edit, edits.kind, edits.name, story, story = edits.event AS own FROM edits "
        f"JOIN {RECORDED} ON edit = edits.id JOIN events ON events.id = now "
        f"WHERE edits.kind IN {STORY_LABELLING} AND NOT undone "
        "GROUP BY edit, story ORDER BY total(events.items), own, story DESC"
    )
    chosen: dict[int, dict[str, str]] = {}
    best = {row[0]: row for row in holders}.values()
    for _, kind, label, story, _ in sorted(best, key=lambda row: (row[4], row[0])):
        chosen.setdefault(story, {})[kind] = label
    rows = [(story, *map(own.get, STORY_LABELLING)) for story, own in chosen.items()]
    return pl.DataFrame(rows, LABELS, orient="row")
