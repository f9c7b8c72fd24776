"""Event types on labelled pictures, and what SigLIP's faster arithmetic costs.

python -m benchmarks.types DATA [--cache DIR] [--speed]
"""

import argparse
import io
import time
from pathlib import Path

import numpy as np
import polars as pl
import torch
from PIL import Image
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold
from transformers import SiglipVisionModel

from benchmarks.report import note, print_table
from eventlens.event_types import classifier
from eventlens.event_types.fitting import fit
from eventlens.read.pictures import siglip
from eventlens.read.pictures.decode import decode

BATCH, DRAWS = 16, 1000


def thumbnails(files: list[Path]) -> list[Image.Image]:
    """The pixels as the product sees them. No name goes any further."""
    return [Image.open(io.BytesIO(decode(file, file.name).thumbnail)) for file in files]


def embedded(files: list[Path], arithmetic: str, cache: Path | None) -> np.ndarray:
    kept = cache and cache / f"{arithmetic}.npy"
    if kept and kept.exists():
        return np.load(kept)
    note(f"embedding in {arithmetic}")
    batches = (files[start : start + BATCH] for start in range(0, len(files), BATCH))
    vectors = np.concatenate([siglip.embed(thumbnails(some), arithmetic) for some in batches])
    if kept:
        np.save(kept, vectors)
    return vectors


def macro_f1(true: np.ndarray, found: np.ndarray) -> str:
    """With a 95% bootstrap interval over the pictures."""
    names, codes = np.unique(np.append(true, found), return_inverse=True)
    true, found = codes.reshape(2, -1)
    draws = np.random.default_rng(0).integers(len(true), size=(DRAWS, len(true)))
    scores = []
    for rows in draws:
        due, given = true[rows], found[rows]
        hits, dues, givens = (
            np.bincount(some, minlength=len(names)) for some in (due[due == given], due, given)
        )
        scores.append(np.mean(2 * hits[dues > 0] / (dues + givens)[dues > 0]))
    low, high = np.percentile(scores, [2.5, 97.5])
    score = f1_score(true, found, labels=np.unique(true), average="macro")
    return f"{score:.3f} ({low:.2f} to {high:.2f})"


def guesses(model: classifier.Classifier, vectors: np.ndarray) -> np.ndarray:
    return model.decide(None, vectors, always_answer=True)["type"].to_numpy()


def accuracy(labels: pl.DataFrame, vectors: np.ndarray) -> list[list[str]]:
    types, test = labels["type"].to_numpy(), (labels["split"] == "test").to_numpy()
    train, built_in = np.flatnonzero(~test), classifier.load()
    folded = types.copy()
    for known, held in StratifiedKFold(10, shuffle=True, random_state=0).split(train, types[train]):
        model = fit(labels["type"][train[known]], None, vectors[train[known]])
        folded[train[held]] = guesses(model, vectors[train[held]])
    trained = fit(labels["type"][train], None, vectors[train])
    rows = []
    for name, model, on_train in (
        ("untrained", built_in, guesses(built_in, vectors[train])),
        ("trained", trained, folded[train]),
    ):
        careful = model.decide(None, vectors[test])["type"].to_numpy()
        answered = careful != "unknown"
        rows.append(
            [
                name,
                macro_f1(types[train], on_train),
                macro_f1(types[test], guesses(model, vectors[test])),
                f"{answered.mean():.0%}",
                f"{(careful == types[test])[answered].mean():.0%}",
            ]
        )
    return rows


def speed(files: list[Path], arithmetics: list[str]) -> None:
    """Processor time on one thread: the median of three turns, against the plain call."""
    torch.set_num_threads(1)
    images = thumbnails(files[:BATCH])
    plain = SiglipVisionModel.from_pretrained(siglip.MODEL).eval()
    calls = {"plain float32": torch.inference_mode(lambda: plain(torch.rand(BATCH, 3, 224, 224)))}
    calls |= {name: lambda name=name: siglip.embed(images, name) for name in arithmetics}
    for name in arithmetics:
        siglip.embed(images[:1], name)
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(3):
        for name, call in calls.items():
            start = time.process_time()
            call()
            times[name].append((time.process_time() - start) / BATCH)
    each = {name: np.median(turns) for name, turns in times.items()}
    rows = [[n, f"{1000 * t:.0f}", f"{each['plain float32'] / t:.1f}x"] for n, t in each.items()]
    print_table(["arithmetic", "ms a picture", "speed"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--arithmetic", nargs="+", default=["float32", "bfloat16", "int8"])
    parser.add_argument("--cache", type=Path, help="a folder that keeps the vectors")
    parser.add_argument("--speed", action="store_true", help="time SigLIP instead")
    options = parser.parse_args()
    labels = pl.read_csv(options.data / "types/labels.csv", infer_schema=False)
    files = [options.data / f"types/images/{id}.jpg" for id in labels["id"]]
    if options.speed:
        speed(files, [name for name in options.arithmetic if name != "float32"])
        return
    rows = [
        [name, *row]
        for name in options.arithmetic
        for row in accuracy(labels, embedded(files, name, options.cache))
    ]
    print_table(["arithmetic", "model", "F1, train", "F1, test", "answered", "of them right"], rows)


if __name__ == "__main__":
    main()
