"""The descriptors of the `vision` extra, computed from thumbnails on demand and kept."""

import io
import threading
from collections.abc import Sequence
from functools import partial
from importlib import import_module

import numpy as np
from PIL import Image

from eventlens.base.errors import InputError, are_installed, need_extra
from eventlens.base.progress import Progress
from eventlens.read.pictures.pictures import BASIC, Pictures

_NEEDS = {"siglip": ("torch", "transformers"), "vlad": ("cv2", "faiss"), BASIC: ()}
_BATCH = 16
_ONE_AT_A_TIME = threading.Lock()  # A worker may have several threads, but has one model.


def is_installed(name: str) -> bool:
    return are_installed(*_NEEDS[name])


def choose_descriptor(vision: str) -> str:
    """The descriptor that a `vision` setting means on this install."""
    if vision == "auto":
        return "siglip" if is_installed("siglip") else BASIC
    if vision not in _NEEDS:
        raise InputError(f"vision must be auto, basic, vlad or siglip, not {vision!r}")
    need_extra(vision, "vision", *_NEEDS[vision])
    return str(vision)


def embed(
    name: str, pictures: Pictures, progress: Progress, ids: Sequence[str]
) -> dict[str, np.ndarray]:
    """Each batch is saved as it is done, so an interrupted run loses little."""
    missing = sorted(set(ids) - pictures.with_vectors(name, ids))
    batches = [missing[start : start + _BATCH] for start in range(0, len(missing), _BATCH)]
    thumbnails = ([pictures.thumbnail(id) or b"" for id in batch] for batch in batches)
    job = partial(_embed_batch, name)
    vectors = pictures.workers.map(job, thumbnails) if pictures.workers else map(job, thumbnails)
    for done, batch in enumerate(batches):
        progress(f"looking at pictures with {name}: {done * _BATCH:,} of {len(missing):,}")
        pictures.put_vectors(name, batch, next(vectors))
    return pictures.vectors(name, ids)


def _embed_batch(name: str, thumbnails: Sequence[bytes]) -> np.ndarray:
    if not is_installed(name):
        raise InputError(f"{name} needs the vision extra on every worker: install it there")
    images = [Image.open(io.BytesIO(thumbnail)) for thumbnail in thumbnails]
    with _ONE_AT_A_TIME:
        return import_module(f"eventlens.read.pictures.{name}").embed(images)
