"""The 2013 paper's five runs on event types: `python -m benchmarks.paper_types [DATA/types]`.

No real set at hand has both tags and types, so the runs on tags see simulated photos only.
"""

import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import f1_score

from benchmarks.report import note, print_table
from eventlens.evaluate.scores import score_classes
from eventlens.evaluate.simulator import paint_event, simulate
from eventlens.event_types import paper
from eventlens.event_types.paper.visual import Picture

HEADER = ["Run", "Features and rule", "Macro F1", "95% interval", "Divergence", "Event or not"]


def simulated(items: int = 100_000, each: int = 150, seed: int = 0) -> pl.DataFrame:
    """One photo from each of up to `each` events of a type, so that no event is in both splits."""
    world = simulate(items, seed=seed)
    photos = world.items.select("id", "tags").join(world.truth, "id").join(world.types, "id")
    return (
        photos.sort("id")
        .unique("event", keep="first", maintain_order=True)
        .with_columns(place=pl.int_range(pl.len()).over("type"))
        .filter(pl.col("place") < each)
        .with_columns(test=pl.col("place") % 3 == 2)
    )


def compare(
    runs: Sequence[int], rows: pl.DataFrame, images: Sequence[Picture], size: int | None = None
) -> None:
    """As in the paper, the test photos are present at the fit, without their labels."""
    labels = rows.select(pl.when(~pl.col("test")).then("type")).to_series()
    truth = rows.filter("test").select("id", "type")
    start = time.process_time()
    tags = rows.get_column("tags", default=None)
    fitted = paper.fit_runs(runs, tags, images, labels, visual_size=size)
    note(f"{rows.height} photos, {truth.height} to test, {time.process_time() - start:.0f} s CPU")
    table = []
    for run, (_, answers) in fitted.items():
        found = truth.with_columns(answers["type"].filter(rows["test"]))
        scores = score_classes(truth, found)
        low, high = _interval(truth["type"], found["type"])
        figures = f"{scores.f1:.3f}", f"{low:.2f} to {high:.2f}", f"{scores.divergence:.3f}"
        table.append([str(run), str(paper.RUNS[run]), *figures, f"{scores.event_f1:.3f}"])
        note(f"run {run}: { ({name: round(f1, 2) for name, f1 in scores.class_f1.items()}) }")
    print_table(HEADER, table)


def _interval(truth: pl.Series, found: pl.Series) -> np.ndarray:
    """Of macro F1, over 1,000 resamplings of the test photos."""
    true, given = pl.concat([truth, found]).rank("dense").to_numpy().reshape(2, -1)
    draws = np.random.default_rng(0).integers(len(true), size=(1000, len(true)))
    scores = [
        f1_score(true[d], given[d], labels=np.unique(true[d]), average="macro") for d in draws
    ]
    return np.percentile(scores, [2.5, 97.5])


def main(folder: Path | None) -> None:
    if folder:
        rows = pl.read_csv(folder / "labels.csv", infer_schema=False)
        files = [folder / "images" / f"{id}.jpg" for id in rows["id"]]
        for size in (None, 500):
            note(f"visual eigenfunctions: {size or 'by the number of labels'}")
            compare([2, 5], rows.with_columns(test=pl.col("split") == "test"), files, size)
    else:
        rows = simulated()
        pictures = [paint_event(*row, (240, 180)) for row in rows["event", "type"].rows()]
        compare(list(paper.RUNS), rows, pictures)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
