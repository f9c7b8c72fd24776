"""Events that photographers declared themselves, with a machine tag such as lastfm:event=1."""

import numpy as np
import polars as pl

from eventlens.detection.linkage import link
from eventlens.detection.world import World

EVENT_TAG = r"^[\w-]+:event(?:id)?=\d+$"


def join_declared(world: World, vocabulary: pl.Series, group: np.ndarray) -> np.ndarray:
    """Join the groups that share such a tag. A world built without machine tags holds none."""
    is_tag = vocabulary.str.contains(EVENT_TAG).to_numpy()
    if not is_tag.any():
        return group
    at = np.flatnonzero(is_tag[world.words.keys])
    at = at[np.argsort(world.words.keys[at], kind="stable")]
    holder = group[np.searchsorted(world.words.starts, at, "right") - 1]
    pairs = np.column_stack([holder[1:], holder[:-1]])[np.diff(world.words.keys[at]) == 0]
    return link(pairs, np.ones(len(pairs), np.float32), np.ones(group.max() + 1), 0.0)[group]
