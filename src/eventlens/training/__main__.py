"""Train the prior model again."""

from pathlib import Path
from typing import Annotated

import typer

from eventlens.detection.model import PRIOR_FILE, save_model
from eventlens.training.lessons import Lesson
from eventlens.training.prior import STEPS, train_prior
from eventlens.training.real import WEIGHTS, real_lessons
from eventlens.training.simulated import WORLDS, simulated_lessons


def main(
    data: Annotated[Path | None, typer.Option(help="The folder of the real sets.")] = None,
    without: Annotated[
        list[str] | None, typer.Option(help="Leave out the real sets whose names start so.")
    ] = None,
    output: Annotated[Path, typer.Option(help="By default, the shipped model.")] = PRIOR_FILE,
    worlds: Annotated[int, typer.Option(min=5, max=900, help="Simulated worlds.")] = WORLDS,
    steps: Annotated[int, typer.Option(min=100, help="Of the last fit.")] = STEPS,
) -> None:
    """Train the prior model on simulated worlds and, with --data, on real sets too."""
    lessons: list[Lesson] = []
    if data:
        names = [name for name in WEIGHTS if not name.startswith(tuple(without or ()))]
        lessons += [lesson for name in names for lesson in real_lessons(data, name)]
    lessons += simulated_lessons(worlds)
    save_model(train_prior(lessons, steps, lambda step: typer.echo(step, err=True)), output)
    typer.echo(f"Wrote {output}")


if __name__ == "__main__":
    typer.run(main)
