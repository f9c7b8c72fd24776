"""The `train` command."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import eventlens
from eventlens.base.choices import Vision
from eventlens.cli.options import (
    Columns,
    DateOrder,
    Encoding,
    Json,
    Tune,
    parse_columns,
    parse_tuning,
)
from eventlens.cli.terminal import counted, say, say_table, show_progress, warn

if TYPE_CHECKING:
    from eventlens.training.trainer import Training

Seed = Annotated[int, Option(min=0, metavar="N", help="Decides which events are held out.")]


def train(
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="As for detect.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")
    ],
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="A table of ids and true events.")
    ] = None,
    label_column: Annotated[
        str | None, Option(metavar="NAME", help="Or the inputs' column that holds them.")
    ] = None,
    method: Annotated[str, Option(help="auto, certh2013 or certh2015.")] = "auto",
    tune: Tune = None,
    seed: Seed = 0,
    timezone: Annotated[str, Option(metavar="ZONE", help="As for detect.")] = "UTC",
    column: Columns = None,
    date_order: DateOrder = None,
    encoding: Encoding = None,
    vision: Annotated[Vision, Option(case_sensitive=False, help="As for detect.")] = Vision.auto,
    images: Annotated[Path | None, Option(metavar="DIR", help="As for detect.")] = None,
    vectors: Annotated[Path | None, Option(metavar="FILE", help="As for detect.")] = None,
    json: Json = False,
) -> None:
    """Fit a method's same-event model to your own labelled events."""
    from eventlens.cli import views

    with show_progress() as progress:
        training = eventlens.train(
            inputs,
            labels=labels,
            label_column=label_column,
            output=output,
            seed=seed,
            progress=progress,
            method=method,
            tuning=parse_tuning(tune),
            timezone=timezone,
            columns=parse_columns(column or []),
            date_order=date_order,
            encoding=encoding,
            vision=vision.value,
            images=images,
            vectors=vectors,
        )
    if json:
        views.as_json(training)
    else:
        _show(training)
        tuned = [word for pair in tune or [] for word in ("--tune", pair)]
        use = shlex.join(["eventlens", "detect", "INPUT...", "--model", str(output), *tuned])
        say(f"Wrote {output}. To use it: {use}")
    if not training.better:
        kept = "the shipped one" if training.method == "auto" else "it all the same"
        warn(
            "The trained model does not beat the shipped one on the validation events. "
            f"{training.path} holds {kept}."
        )
    elif training.trained.test_f1 < training.shipped.test_f1:
        warn(
            "The trained model wins on the validation events but loses on the test events, so its "
            "win may be chance. Label more events before you rely on it."
        )


def _show(training: "Training") -> None:
    sizes = zip(training.events, training.items, ("training", "validation", "test"), strict=True)
    say("; ".join(f"{to}: {counted(n, 'event')}, {counted(m, 'item')}" for n, m, to in sizes))
    names = ["F1, validation events", "F1, test events", "accuracy on positive test pairs"]
    names += ["on negative ones", "on negative ones that are next in time"]
    trained, shipped = (
        [f"{one.validation_f1:.4f}", f"{one.test_f1:.4f}"]
        + [f"{share:.2%}" for share in vars(one.pairs).values()]
        for one in (training.trained, training.shipped)
    )
    say_table([("", "trained", "shipped"), *zip(names, trained, shipped, strict=True)], "<>>", "  ")
    say(f"The trained model's threshold is {training.threshold}.")
    if training.unused_labels:
        say(f"Left out {counted(training.unused_labels, 'label')} of missing or undated items.")
    if training.unreadable:
        say(f"Left out {counted(training.unreadable, 'unreadable row')}: `detect` lists them.")
