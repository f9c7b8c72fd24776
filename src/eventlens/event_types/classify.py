"""Type pictures and table rows, with the built-in classifier or one trained on the spot."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from PIL import Image

from eventlens.base.choices import UNKNOWN
from eventlens.base.errors import InputError
from eventlens.base.progress import Progress, silent
from eventlens.base.text.words import index_words
from eventlens.evaluate.labels import Labels
from eventlens.evaluate.scores import class_names
from eventlens.event_types import classifier, fitting, paper
from eventlens.event_types.inputs import read_inputs
from eventlens.event_types.labels import label_items
from eventlens.read.pictures.extra import choose_descriptor, embed
from eventlens.read.pictures.pictures import Pictures

if TYPE_CHECKING:
    from eventlens.base.items import Input

_SHOWN_PROBLEMS = 10


def classify(
    *inputs: "Input",
    always_answer: bool = False,
    train: Labels | None = None,
    save: str | Path | None = None,
    model: str | Path | None = None,
    classes: Sequence[str] | None = None,
    method: str = "auto",
    run: int | None = None,
    images: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    vision: str = "auto",
    progress: Progress = silent,
    warn: Callable[[str], None] = warnings.warn,
) -> pl.DataFrame:
    """The `id`, `path`, `type` and `confidence` of each picture and row.

    The names of files and folders are never evidence.
    """
    if not inputs:
        raise InputError("name a picture, a folder or a table to classify")
    if sum(given is not None for given in (train, model, classes)) > 1:
        raise InputError("give only one of --train, --model and --classes")
    if save and train is None and classes is None:
        raise InputError("--save needs --train or --classes")
    if save and not Path(save).expanduser().parent.is_dir():
        raise InputError(f"{save}: there is no folder {Path(save).parent}")
    file = Path(model).expanduser() if model else None
    by_paper = _is_paper(method, run, file, trains=train is not None)
    sees = choose_descriptor(vision) == "siglip"
    chosen = None if by_paper or train is not None else _choose(file, classes, sees)

    with closing(Pictures(None)) as pictures:
        folder = Path(images) if images else None
        items, problems = read_inputs(inputs, folder, columns or {}, pictures, progress)
        _report(problems, warn)
        keys = pictures.hashes(items["picture"].drop_nulls())
        labels = None
        if train is not None:
            labels, strays = label_items(items, train)
            if strays:
                warn(f"Labels that fit no input: {len(strays):,}, such as {strays[0]!r}.")
        if by_paper:
            progress("following the paper")
            fitted, answers = _by_paper(items, pictures, labels, run or 4, file, always_answer)
        else:
            words, rows, vectors = index_words(items), np.arange(items.height), None
            if keys and not (sees and (chosen is None or len(chosen.scenes))):
                warn("Only words count here. Pictures need SigLIP, from the vision extra.")
            elif keys:
                seen = embed("siglip", pictures, progress, list(keys))
                blank = np.zeros(classifier.WIDTH, np.float32)
                vectors = np.array([seen.get(key, blank) for key in items["picture"]])
            chosen = chosen or fitting.fit(pl.Series(labels), words, vectors)
            answers = chosen.decide(chosen.read(words, rows, len(rows)), vectors, always_answer)
    if save:
        (chosen or fitted).save(Path(save).expanduser())
    return items.select("id", "path").hstack(answers)


def _is_paper(method: str, run: int | None, model: Path | None, *, trains: bool) -> bool:
    if method not in ("auto", "certh2013"):
        raise InputError(f"method must be auto or certh2013, not {method!r}")
    if run is not None and not (method == "certh2013" and trains and run in paper.RUNS):
        raise InputError("--run takes 1 to 5, with --method certh2013 and --train")
    if model and paper.is_model(model):
        return True
    if method == "certh2013" and not trains:
        raise InputError("certh2013 needs --train, or a --model that it has trained")
    return method == "certh2013"


def _choose(model: Path | None, classes: Sequence[str] | None, sees: bool) -> classifier.Classifier:
    if classes is None:
        return classifier.load(model)
    names = class_names(pl.Series(classes, dtype=pl.String)).unique(maintain_order=True)
    names = names.filter(~names.is_in(["", UNKNOWN]))
    if len(names) < 2:
        raise InputError("--classes takes two names or more, such as wedding,hike")
    return classifier.untrained(names.to_list(), sees=sees)


def _by_paper(
    items: pl.DataFrame,
    pictures: Pictures,
    labels: pl.Series | None,
    run: int,
    model: Path | None,
    always_answer: bool,
) -> tuple["paper.TypeModel", pl.DataFrame]:
    thumbnails = (key and pictures.thumbnail(key) for key in items["picture"])
    images = [Image.open(io.BytesIO(jpeg)) if jpeg else None for jpeg in thumbnails]
    if model:
        fitted = paper.load(model)
        answers = fitted.predict(items["tags"], images)
    else:
        fitted, answers = paper.fit_runs([run], items["tags"], images, pl.Series(labels))[run]
    answer = pl.when(pl.col("informed") | always_answer).then("type").otherwise(pl.lit(UNKNOWN))
    # The margin of an SVM is no probability.
    return fitted, answers.select(type=answer, confidence=pl.lit(None, pl.Float32))


def _report(problems: pl.DataFrame, warn: Callable[[str], None]) -> None:
    for problem in problems.head(_SHOWN_PROBLEMS).iter_rows(named=True):
        where = problem["line"] and f"line {problem['line']}"
        warn(
            ": ".join(filter(None, [problem["file"], where or problem["value"], problem["cause"]]))
        )
    if problems.height > _SHOWN_PROBLEMS:
        warn(f"And {problems.height - _SHOWN_PROBLEMS:,} more such problems.")
