"""VLAD on SIFT, reduced by PCA and product-quantised (Jégou et al., 2010). Needs the extra.

`python -m eventlens.read.pictures.vlad DATA/types` refits the vocabulary.
"""

import csv
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import faiss
import numpy as np
from PIL import Image

from eventlens.base.threads import in_threads
from eventlens.read.pictures.basic import unit
from eventlens.read.pictures.decode import THUMBNAIL_SIDE, open_image
from eventlens.read.pictures.pca import Pca, fit_pca
from eventlens.read.pictures.residuals import aggregate

VOCABULARY = Path(__file__).with_name("vlad.npz")
_WORDS, _LOCAL_SIZE, _SIZE, _CODES = 64, 32, 128, 64


def embed(images: Sequence[Image.Image]) -> np.ndarray:
    """A unit vector for each image, as its 64 one-byte codes give it back."""
    model = _model()
    local = Pca(model["local_mean"], model["local_axes"])
    sums = [aggregate(local.project(part), model["words"]) for part in in_threads(_sift, images)]
    vectors = unit(Pca(model["mean"], model["axes"]).project(np.stack(sums)))
    quantiser: Any = faiss.ProductQuantizer(_SIZE, _CODES, 8)
    faiss.copy_array_to_vector(model["codebook"], quantiser.centroids)
    return unit(quantiser.decode(quantiser.compute_codes(vectors)))


def fit(images: Sequence[Image.Image]) -> dict[str, np.ndarray]:
    """The two projections, the visual words and the quantiser's codebook."""
    features = in_threads(_sift, images)
    sample = np.concatenate([part[::4] for part in features])
    local = fit_pca(sample, _LOCAL_SIZE)
    words: Any = faiss.Kmeans(_LOCAL_SIZE, _WORDS, seed=0)
    words.train(local.project(sample))
    sums = np.stack([aggregate(local.project(part), words.centroids) for part in features])
    pca = fit_pca(sums, _SIZE)
    quantiser = faiss.ProductQuantizer(_SIZE, _CODES, 8)
    quantiser.cp.min_points_per_centroid = 1
    quantiser.train(unit(pca.project(sums)))
    return {
        "local_mean": local.mean,
        "local_axes": local.axes,
        "words": words.centroids,
        "mean": pca.mean,
        "axes": pca.axes,
        "codebook": faiss.vector_to_array(quantiser.centroids),
    }


def _sift(image: Image.Image) -> np.ndarray:
    """RootSIFT features (Arandjelović and Zisserman, 2012); none for a flat picture."""
    _, features = cv2.SIFT.create(1000).detectAndCompute(np.asarray(image.convert("L")), None)
    return np.empty((0, 128), np.float32) if features is None else unit(np.sqrt(features))


@cache
def _model() -> dict[str, np.ndarray]:
    with np.load(VOCABULARY) as arrays:
        return {name: array.astype(np.float32) for name, array in arrays.items()}


def _refit(folder: Path) -> None:
    with (folder / "labels.csv").open(encoding="utf-8") as file:
        train = {row["id"] for row in csv.DictReader(file) if row["split"] == "train"}
    files = [file for file in sorted((folder / "images").rglob("*.*")) if file.stem in train]
    model = fit([open_image(file, file.name, THUMBNAIL_SIDE) for file in files])
    halves: dict[str, Any] = {name: array.astype(np.float16) for name, array in model.items()}
    np.savez_compressed(VOCABULARY, **halves)


if __name__ == "__main__":
    _refit(Path(sys.argv[1]))
