"""The descriptors of the `vision` extra, computed from thumbnails on demand and kept."""

import io
import threading
import time
from collections.abc import Iterator, Sequence
from functools import partial
from importlib import import_module

import numpy as np
from PIL import Image

from eventlens.base.errors import InputError, are_installed, need_extra
from eventlens.base.networks import NEEDS
from eventlens.base.progress import Progress
from eventlens.read.pictures.pictures import BASIC, SEEN, Pictures

_NEEDS = {"siglip": NEEDS, SEEN: NEEDS, "vlad": ("cv2", "faiss"), BASIC: ()}
_BATCH = 16
_ONE_AT_A_TIME = threading.Lock()  # A worker may have several threads, but has one model.


def is_installed(name: str) -> bool:
    return are_installed(*_NEEDS[name])


def choose_descriptor(vision: str) -> str:
    """The descriptor that a `vision` setting means on this install."""
    if vision == "auto":
        return "siglip" if is_installed("siglip") else BASIC
    if vision not in _NEEDS or vision == SEEN:
        raise InputError(f"vision must be auto, basic, vlad or siglip, not {vision!r}")
    need_extra(vision, "vision", *_NEEDS[vision])
    return str(vision)


def embed(
    name: str, pictures: Pictures, progress: Progress, ids: Sequence[str]
) -> dict[str, np.ndarray]:
    """The vectors of these pictures, of which the missing ones are worked out."""
    for step in embed_missing(name, pictures, ids):
        progress(step)
    return pictures.vectors(name, ids)


def embed_missing(name: str, pictures: Pictures, ids: Sequence[str]) -> Iterator[str]:
    """In the order given, telling its progress. Each batch is saved as it is done."""
    held = pictures.with_vectors(name, ids)
    missing = [id for id in dict.fromkeys(ids) if id not in held]
    batches = [missing[start : start + _BATCH] for start in range(0, len(missing), _BATCH)]
    thumbnails = ([pictures.thumbnail(id) for id in batch] for batch in batches)
    job = partial(_embed_batch, name)
    vectors = pictures.workers.map(job, thumbnails) if pictures.workers else map(job, thumbnails)
    started = 0.0
    for done, batch in enumerate(batches):
        step = f"looking at pictures: {done * _BATCH:,} of {len(missing):,}"
        if done > 1:
            seconds = (time.monotonic() - started) / (done - 1) * (len(batches) - done)
            step += f", {time_left(seconds)} left"
        yield step
        pictures.put_vectors(name, batch, next(vectors), if_decoded=True)
        started = started or time.monotonic()  # The first batch also loads the network.


def time_left(seconds: float) -> str:
    if seconds < 60:
        return "under a minute"
    minutes = round(seconds / 60)
    return f"about {minutes} min" if minutes < 100 else f"about {minutes / 60:.1f} h"


def _embed_batch(name: str, thumbnails: Sequence[bytes | None]) -> np.ndarray:
    if not is_installed(name):
        raise InputError(f"{name} needs the vision extra on every worker: install it there")
    # A picture that was removed meanwhile has no thumbnail, and its vector is not kept.
    images = [
        Image.open(io.BytesIO(one)) if one else Image.new("RGB", (8, 8)) for one in thumbnails
    ]
    with _ONE_AT_A_TIME:
        return import_module(f"eventlens.read.pictures.{name}").embed(images)
