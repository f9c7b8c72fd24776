"""Train the prior once for each fold, so that every real set has a model that never saw it."""

import argparse
from pathlib import Path

from benchmarks.report import note
from eventlens.detection.model import save_model
from eventlens.training.prior import make_lessons, train_prior

# The sets that each fold leaves out, by the start of their names. Those that overlap go together.
FOLDS = {
    "a": ("lyon", "cities", "posts/english", "libraries/captioned"),
    "b": ("sed2013", "posts/french", "posts/dutch", "posts/replies", "libraries/outings"),
    "c": ("tweets", "posts/headlines", "posts/crises", "libraries/flickr-albums"),
}


def model_for(name: str, directory: Path) -> Path:
    """A set that no model is trained on gets the last fold's."""
    fold = next((fold for fold, left_out in FOLDS.items() if name.startswith(left_out)), "c")
    return directory / f"{fold}.npz"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.held_out", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the real sets")
    parser.add_argument("output", type=Path, help="the folder for the models")
    options = parser.parse_args(arguments)
    options.output.mkdir(parents=True, exist_ok=True)
    lessons = make_lessons(options.data)
    for fold, left_out in FOLDS.items():
        kept = [lesson for lesson in lessons if not lesson.source.startswith(left_out)]
        save_model(train_prior(kept, progress=note), options.output / f"{fold}.npz")


if __name__ == "__main__":
    main()
