"""Events that photographers declared themselves, with a machine tag such as lastfm:event=1."""

import numpy as np

from eventlens.detection.linkage import connect
from eventlens.detection.world import Material

EVENT_TAG = r"^[\w-]+:event(?:id)?=\d+$"


def find_declared(material: Material) -> tuple[np.ndarray, np.ndarray]:
    """The burst and the fingerprint of each use of such a tag."""
    uses, is_tag = material.words.uses, material.vocabulary.str.contains(EVENT_TAG).to_numpy()
    at = np.flatnonzero(is_tag[uses.keys] if is_tag.any() else [])
    return np.searchsorted(uses.starts, at, "right") - 1, material.prints[uses.keys[at]]


def join_declared(bursts: np.ndarray, tags: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Join the groups whose `bursts` share one of the `tags`."""
    if not len(tags):
        return group
    order = np.argsort(tags, kind="stable")
    holder = group[bursts[order]]
    pairs = np.column_stack([holder[1:], holder[:-1]])[np.diff(tags[order]) == 0]
    return connect(pairs, group.max() + 1)[group]
