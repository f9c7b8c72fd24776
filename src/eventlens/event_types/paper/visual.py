"""A picture as one vector: SIFT on a grid, summed by VLAD and reduced by PCA."""

from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from eventlens.base.errors import InputError, need_extra
from eventlens.base.threads import in_threads
from eventlens.read.pictures.basic import unit
from eventlens.read.pictures.decode import THUMBNAIL_SIDE, UnreadablePicture, open_image
from eventlens.read.pictures.pca import Pca, fit_pca
from eventlens.read.pictures.residuals import aggregate

Picture = Path | Image.Image | None

WORDS, SIZE = 64, 512
_STEP, _PATCH = 8, 24  # Pixels.
_SCALES = (1, 2**-0.5, 0.5)
_WORD_PICTURES, _WORD_FEATURES, _PCA_PICTURES = 200, 250, 4000
_BATCH = 256


class Vlad(NamedTuple):
    words: np.ndarray
    mean: np.ndarray
    axes: np.ndarray

    def describe(self, pictures: Sequence[Picture]) -> tuple[np.ndarray, np.ndarray]:
        """A unit vector for each picture, and whether it has one: zeros if missing or blank."""
        vectors = np.zeros((len(pictures), len(self.axes)), np.float32)
        for start in range(0, len(pictures), _BATCH):
            batch = slice(start, start + _BATCH)
            vectors[batch] = self.reduce(_sums(pictures[batch], self.words))
        return vectors, np.linalg.norm(vectors, axis=1) > 0

    def reduce(self, sums: np.ndarray) -> np.ndarray:
        return unit(Pca(self.mean, self.axes).project(sums)) * sums.any(axis=1, keepdims=True)


def fit_vlad(pictures: Sequence[Picture], rng: np.random.Generator) -> tuple[Vlad, np.ndarray]:
    """The words and axes, learned on samples, and every picture's vector."""
    from sklearn.cluster import KMeans

    given = rng.permutation(np.flatnonzero([one is not None for one in pictures]))
    sample = [
        rng.permutation(features)[:_WORD_FEATURES]
        for features in _each(dense_sift, [pictures[row] for row in given[:_WORD_PICTURES]])
    ]
    if len(sample) < 2 or sum(map(len, sample)) < WORDS:
        raise InputError("A visual run needs at least 2 pictures that are not blank or tiny.")
    means = KMeans(WORDS, max_iter=50, random_state=rng.integers(2**31))
    words = means.fit(np.concatenate(sample)).cluster_centers_
    first, rest = np.split(given, [_PCA_PICTURES])
    sums = _sums([pictures[row] for row in first], words)
    vlad = Vlad(words, *fit_pca(sums, SIZE))
    vectors = np.zeros((len(pictures), len(vlad.axes)), np.float32)
    vectors[first] = vlad.reduce(sums)
    vectors[rest] = vlad.describe([pictures[row] for row in rest])[0]
    return vlad, vectors


def dense_sift(picture: Picture) -> np.ndarray:
    """Upright unit-length SIFT features of overlapping patches, at three scales; none if flat."""
    found: list[np.ndarray] = [np.empty((0, 128), np.float32)]
    if picture is None:
        return found[0]
    import cv2

    for grey in _pyramid(picture):
        ys, xs = (range(_PATCH // 2, side - _PATCH // 2 + 1, _STEP) for side in grey.shape)
        # OpenCV's descriptor is 4 cells across, each 1.5 times the key point's size.
        if grid := [cv2.KeyPoint(x, y, _PATCH / 6, 0) for y in ys for x in xs]:
            # The layers serve only to detect key points, and each costs a blur.
            found.append(cv2.SIFT.create(nOctaveLayers=1).compute(grey, grid)[1])
    features = np.concatenate(found)
    return unit(features[features.any(axis=1)])


def _pyramid(picture: Path | Image.Image) -> list[np.ndarray]:
    if isinstance(picture, Path):
        try:
            picture = open_image(picture, picture.name, THUMBNAIL_SIDE)
        except UnreadablePicture as error:
            raise InputError(f"{picture}: {error}") from error
    grey = picture.convert("L")
    fit = min(1, THUMBNAIL_SIDE / max(grey.size))
    sizes = np.ceil(np.outer(_SCALES, grey.size) * fit).astype(int).tolist()
    return [np.asarray(grey.resize(size, Image.Resampling.HAMMING)) for size in sizes]


def _sums(pictures: Sequence[Picture], words: np.ndarray) -> np.ndarray:
    return np.stack(_each(lambda picture: aggregate(dense_sift(picture), words), pictures))


def _each(work: Callable[[Picture], np.ndarray], pictures: Sequence[Picture]) -> list[np.ndarray]:
    if any(picture is not None for picture in pictures):
        need_extra("dense SIFT", "vision", "cv2")
        import_module("cv2")  # Before the threads: they could see it half loaded.
    with threadpool_limits(1):  # The pictures already share out the cores.
        return in_threads(work, pictures)
