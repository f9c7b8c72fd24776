"""The joins of a store's events, and the share of its detector's joins that chance would give."""

from pathlib import Path

import polars as pl

from eventlens.base.progress import Progress
from eventlens.base.text.words import index_words
from eventlens.detection.pipeline import find_events
from eventlens.evaluate.chance import ChanceCheck, measure_chance
from eventlens.run.replay.excerpts import Excerpt, sample
from eventlens.run.settings import without_outdated_model
from eventlens.store.snapshot import Snapshot, read

MOST_ITEMS = 1_000_000


def check(folder: Path, progress: Progress) -> ChanceCheck:
    """Edits count among the joins. They cannot follow a moved user, so no draw knows of any."""

    def query(store: Snapshot) -> tuple[Excerpt, int, int]:
        counts = "SELECT count(*), total(users - 1) FROM events WHERE users > 1"
        shared, joins = store.db.execute(counts).fetchone()
        return sample(store, MOST_ITEMS), shared, int(joins)

    excerpt, shared, joins = read(folder, query)
    items, run = excerpt.items, excerpt.run
    settings = without_outdated_model(run.settings, set_aside=False)
    sampled = items.height if items.height < run.counts.items else None
    with excerpt.looks(progress) as looks:

        def detect(world: pl.DataFrame) -> pl.Series:
            return find_events(world, index_words(world), settings, looks=looks).members["event"]

        chance = measure_chance(items, detect, joins, progress=progress)
    return ChanceCheck(run.counts.users, shared, joins, None, *chance, sampled)
