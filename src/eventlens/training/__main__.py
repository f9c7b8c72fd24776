"""Train the prior model again."""

from pathlib import Path
from typing import Annotated

import typer

from eventlens.detection.model import PRIOR_FILE, save_model
from eventlens.training.prior import STEPS, make_lessons, train_prior
from eventlens.training.simulated import WORLDS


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
    left_out = tuple(without or ())
    lessons = [one for one in make_lessons(data, worlds) if not one.source.startswith(left_out)]
    save_model(train_prior(lessons, steps, lambda step: typer.echo(step, err=True)), output)
    typer.echo(f"Wrote {output}")


if __name__ == "__main__":
    typer.run(main)
