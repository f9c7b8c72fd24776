"""Train a same-event model on a user's labels, and measure it beside the shipped one."""

import shutil
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from eventlens.base.errors import InputError
from eventlens.base.model_files import method_of
from eventlens.base.progress import Progress
from eventlens.base.settings import AUTO, Settings
from eventlens.detection.model import PRIOR_FILE
from eventlens.evaluate.labels import Labels
from eventlens.read.pictures.pictures import Pictures
from eventlens.run import intake
from eventlens.run.ranges.cluster import picture_work
from eventlens.run.settings import make_settings
from eventlens.training.labelled import Labelled, read_labelled
from eventlens.training.learners import learn, links, thresholds_of
from eventlens.training.splits import (
    TEST,
    TRAINING,
    VALIDATION,
    PairAccuracy,
    draw_pairs,
    f1_of,
    pair_accuracy,
    split_events,
)


@dataclass(frozen=True)
class Measures:
    validation_f1: float
    test_f1: float
    pairs: PairAccuracy  # Of the test events.


@dataclass(frozen=True)
class Training:
    path: Path
    method: str
    threshold: float
    events: tuple[int, ...]  # How many went to training, validation and test.
    items: tuple[int, ...]
    unused_labels: int  # Those of items that are missing or have no time.
    unreadable: int  # Rows of the inputs.
    trained: Measures
    shipped: Measures
    better: bool
    """On the validation events. If not, `auto` writes the shipped model to `path` instead."""


def train(
    inputs: Iterable[intake.Input],
    labels: Labels | None,
    column: str | None,
    output: Path,
    seed: int,
    options: Mapping[str, Any],
    progress: Progress,
) -> Training:
    _check_output(output)
    if options.get("model"):
        raise InputError("training starts from the shipped model, so it takes no `model`")
    # Labels are often made from machine tags or folders, which would then give them away.
    settings = make_settings({**options, "machine_tags": False, "folder_names": False})
    with closing(Pictures(None)) as pictures, picture_work(settings.cluster, pictures):
        data = read_labelled(inputs, labels, column, settings, pictures, progress)
        return _train(data, settings, output, seed, progress)


def _train(
    data: Labelled, settings: Settings, output: Path, seed: int, progress: Progress
) -> Training:
    rng = np.random.default_rng(seed)
    part = split_events(data.event, rng)
    pairs = draw_pairs(data, np.where(part == TEST, data.event, -1), rng)

    def f1_with(model: Path | None) -> tuple[float, float]:
        found = data.detect(replace(settings, model=model))
        return f1_of(data.event, found, part, VALIDATION), f1_of(data.event, found, part, TEST)

    def pairs_with(model: Path | None) -> PairAccuracy:
        return pair_accuracy(links(data, replace(settings, model=model), pairs))

    progress("fitting the model")
    save = learn(data, np.where(part == TRAINING, data.event, -1), settings, seed)
    progress("measuring the shipped model")
    shipped = Measures(*f1_with(None), pairs_with(None))
    # Beside the output, so that the chosen file can take its place in one step.
    with TemporaryDirectory(prefix=".eventlens-", dir=output.parent) as drafts:
        tried = {}
        for threshold in thresholds_of(settings):
            progress(f"trying the threshold {threshold}")
            save(threshold, draft := Path(drafts, f"{threshold}.npz"))
            tried[threshold] = draft, f1_with(draft)
        threshold = max(tried, key=lambda threshold: tried[threshold][1][0])
        draft, f1 = tried[threshold]
        trained = Measures(*f1, pairs_with(draft))
        better = trained.validation_f1 > shipped.validation_f1
        if settings.method == AUTO and not better:
            shutil.copyfile(PRIOR_FILE, draft)
        draft.replace(output)
    parts = [data.event[part == which] for which in (TRAINING, VALIDATION, TEST)]
    return Training(
        output, settings.method, threshold,
        tuple(len(np.unique(events)) for events in parts), tuple(map(len, parts)),
        data.unused_labels, data.unreadable, trained, shipped, better,
    )  # fmt: skip


def _check_output(path: Path) -> None:
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}")
    if path.exists():
        try:
            method_of(path)
        except InputError:
            raise InputError(f"{path} exists and is no model. Choose another name.") from None
