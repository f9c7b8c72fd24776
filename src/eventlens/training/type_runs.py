"""The five runs of the 2013 paper's second challenge: event types."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.suffixes import STILLS
from eventlens.evaluate.labels import Labels, true_types
from eventlens.evaluate.scores import score_classes
from eventlens.event_types import paper
from eventlens.read import read
from eventlens.run import intake

FIGURES = ("f1", "divergence", "event_f1", "event_divergence")


def run_types(
    labels: Labels,
    test_labels: Labels | None,
    photos: Sequence[intake.Input],
    images: Path | None,
    seed: int,
) -> pl.DataFrame:
    """A row for each run. One that lacks its tags or pictures has no figures."""
    rows = _split(labels, test_labels, seed)
    tags = _tags(rows["id"], photos) if photos else None
    pictures = _pictures(rows["id"], images) if images else None
    runs = [
        number
        for number, run in paper.RUNS.items()
        if (tags is not None or not run.tags) and (pictures is not None or not run.visual)
    ]
    if not runs:
        raise InputError("--types needs --type-photos for tags, --type-images, or both")
    fitted = paper.fit_runs(runs, tags, pictures, rows["label"].set(rows["test"], None), seed=seed)
    truth, table = rows.filter("test").select("id", type="label"), []
    for number, run in paper.RUNS.items():
        figures = {}
        if number in fitted:
            figures = vars(score_classes(truth, rows.select("id", fitted[number].answers["type"])))
        table.append({"run": f"{number}: {run}"} | {name: figures.get(name) for name in FIGURES})
    return pl.DataFrame(table)


def _split(labels: Labels, test_labels: Labels | None, seed: int) -> pl.DataFrame:
    """Each item's `id` and `label`, and whether it is for the `test`."""
    rows = true_types(labels)
    if test_labels is not None:
        parts = [rows.with_columns(test=False), true_types(test_labels).with_columns(test=True)]
        rows = pl.concat(parts)
        if len(both := rows["id"].filter(rows["id"].is_duplicated())):
            raise InputError(f"{both[0]!r} is both in --types and in --test-types")
        return rows
    test = (rows["split"].str.to_lowercase() == "test").fill_null(False)
    if not test.any():
        test = pl.Series(np.random.default_rng(seed).permutation(rows.height) % 2 == 0)
    return rows.with_columns(test=test)


def _tags(ids: pl.Series, photos: Sequence[intake.Input]) -> pl.Series:
    items = read(list(photos)).items.unique("id", keep="first")
    tags = ids.to_frame().join(items.select("id", "tags"), "id", "left", maintain_order="left")
    if not tags["tags"].count():
        raise InputError("--type-photos has no tags for any id in --types")
    return tags["tags"]


def _pictures(ids: pl.Series, folder: Path) -> list[Path | None]:
    files = {path.stem: path for path in folder.rglob("*") if path.suffix.lower() in STILLS}
    if files.keys().isdisjoint(ids):
        raise InputError(f"{folder} has no picture that is named after an id in --types")
    return [files.get(id) for id in ids]
