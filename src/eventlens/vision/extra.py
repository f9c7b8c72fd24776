"""The descriptors of the `vision` extra, computed from thumbnails on demand and kept."""

import io
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec

import numpy as np
from PIL import Image

from eventlens.errors import InputError
from eventlens.progress import Progress
from eventlens.vision.pictures import BASIC, Pictures

_NEEDS = {"siglip": ("torch", "transformers"), "vlad": ("cv2", "faiss"), BASIC: ()}
_BATCH = 16


def is_installed(name: str) -> bool:
    return all(find_spec(module) for module in _NEEDS[name])


def choose_descriptor(vision: str) -> str:
    """The descriptor that a `vision` setting means on this install."""
    if vision == "auto":
        return "siglip" if is_installed("siglip") else BASIC
    if vision not in _NEEDS:
        raise InputError(f"vision must be auto, basic, vlad or siglip, not {vision!r}")
    if not is_installed(vision):
        raise InputError(f"{vision} needs the vision extra: pip install 'eventlens[vision]'")
    return str(vision)


def embed(
    name: str, pictures: Pictures, progress: Progress, ids: Sequence[str]
) -> dict[str, np.ndarray]:
    """Each batch is saved as it is done, so an interrupted run loses little."""
    missing = sorted(set(ids) - pictures.with_vectors(name, ids))
    for start in range(0, len(missing), _BATCH):
        progress(f"looking at pictures with {name}: {start:,} of {len(missing):,}")
        batch = missing[start : start + _BATCH]
        images = [Image.open(io.BytesIO(pictures.thumbnail(id) or b"")) for id in batch]
        pictures.put_vectors(name, batch, import_module(f"eventlens.vision.{name}").embed(images))
    return pictures.vectors(name, ids)
