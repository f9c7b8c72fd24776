"""Fit the paper's runs to labelled rows, helped by unlabelled ones."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from eventlens.base.errors import InputError, need_extra
from eventlens.evaluate.scores import class_names
from eventlens.event_types.paper.model import RUNS, Embedded, TypeModel, answer, count_rows, fuse
from eventlens.event_types.paper.smal import SIZE, fit_smal
from eventlens.event_types.paper.svm import fit_if_max_score, fit_max_score
from eventlens.event_types.paper.topics import fit_topics
from eventlens.event_types.paper.visual import Picture, fit_vlad

Labels = Sequence[str | None] | pl.Series
_LABELS_PER_EIGENFUNCTION, _FEWEST_EIGENFUNCTIONS = 10, 10


class Fitted(NamedTuple):
    model: TypeModel
    answers: pl.DataFrame  # What the model predicts for each row that it was given.


def fit(
    run: int,
    tags: pl.Series | None,
    images: Sequence[Picture] | None,
    labels: Labels,
    *,
    seed: int = 0,
) -> TypeModel:
    """A row has comma-joined tags, a picture and a label; any of them may be None."""
    return fit_runs([run], tags, images, labels, seed=seed)[run].model


def fit_runs(
    runs: Iterable[int],
    tags: pl.Series | None,
    images: Sequence[Picture] | None,
    labels: Labels,
    *,
    seed: int = 0,
    visual_size: int | None = None,
) -> dict[int, Fitted]:
    """Several runs on features computed once. Unlabelled rows shape all but the SVMs.

    `visual_size` counts the pictures' eigenfunctions. By default it grows with the labels to the
    authors' 500, as the SVMs would merely memorise a small set with so many.
    """
    runs = list(runs)
    names = class_names(pl.Series(labels).cast(pl.String)).replace("", None)
    _check(runs, tags, images, names)
    labelled, known = names.is_not_null().to_numpy(), np.array(names.drop_nulls().to_list())
    by_tags = by_pictures = None
    embedded = {}
    if tags is not None and any(RUNS[run].tags for run in runs):
        topics = fit_topics(tags, np.random.default_rng(seed))
        mixes, informed = topics.describe(tags)
        by_tags = topics, fit_smal(mixes)
        embedded["tags"] = Embedded(by_tags[1].embed(mixes), informed)
    if images is not None and any(RUNS[run].visual for run in runs):
        vlad, vectors = fit_vlad(images, np.random.default_rng(seed))
        size = np.clip(len(known) // _LABELS_PER_EIGENFUNCTION, _FEWEST_EIGENFUNCTIONS, SIZE)
        by_pictures = vlad, fit_smal(vectors, visual_size or int(size))
        embedded["visual"] = Embedded(
            by_pictures[1].embed(vectors), np.linalg.norm(vectors, axis=1) > 0
        )

    def finish(run: int) -> Fitted:
        needs = RUNS[run]
        rows = fuse([part for name, part in embedded.items() if getattr(needs, name)])
        if needs.if_max:
            svms = fit_if_max_score(rows.features[labelled], known, np.random.default_rng(seed))
        else:
            svms = fit_max_score(rows.features[labelled], known)
        model = TypeModel(
            run, svms, by_tags if needs.tags else None, by_pictures if needs.visual else None
        )
        return Fitted(model, answer(svms, rows))

    return {run: finish(run) for run in runs}


def _check(
    runs: list[int], tags: pl.Series | None, images: Sequence[Picture] | None, names: pl.Series
) -> None:
    for run in runs:
        if run not in RUNS:
            raise InputError(f"The paper's runs are 1 to {len(RUNS)}, not {run}.")
        if RUNS[run].tags and tags is None:
            raise InputError(f"Run {run} ({RUNS[run]}) needs tags.")
        if RUNS[run].visual and images is None:
            raise InputError(f"Run {run} ({RUNS[run]}) needs pictures.")
    count_rows(labels=names, tags=tags, images=images)
    if (count := names.drop_nulls().n_unique()) < 2:
        raise InputError(f"The labels must name at least 2 types, not {count}.")
    need_extra("fitting", "train", "sklearn")
