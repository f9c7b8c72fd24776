"""The step that every VLAD shares: many local features become one vector."""

import numpy as np

from eventlens.read.pictures.basic import unit


def aggregate(features: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Each word's summed residuals, end to end, square-rooted and of unit length."""
    nearest = (features @ words.T - (words**2).sum(axis=1) / 2).argmax(axis=1)
    members = np.eye(len(words), dtype=words.dtype)[nearest]
    sums = members.T @ (features - words[nearest])
    return unit((np.sign(sums) * np.sqrt(np.abs(sums))).ravel())
