"""The base install's descriptor: the colours of a picture."""

import numpy as np
from PIL import Image


def describe(image: Image.Image) -> np.ndarray:
    cells = np.asarray(image.resize((96, 96), Image.Resampling.BOX)) >> 5
    counts = np.bincount((cells @ np.array([64, 8, 1])).ravel(), minlength=512)
    return unit(np.sqrt(counts))


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scaled to length 1 along the last axis. Zeros stay zeros."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return (vectors / np.maximum(lengths, 1e-12)).astype(np.float32)
