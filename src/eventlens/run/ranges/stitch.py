"""Join the clusters of overlapping ranges."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from eventlens.detection.linkage import connect
from eventlens.run.ranges.ranges import Range


def stitch(ranges: Sequence[Range], clusters: Sequence[np.ndarray]) -> np.ndarray:
    """The event at each place of the timeline, from each range's `clusters`.

    A burst is where its own range put it. A cluster with bursts of its own joins a cluster of
    another range if it took in most of what it saw of that one.
    """
    firsts = np.cumsum([0, *(found.max() + 1 for found in clusters)])
    numbered = [
        (found + first).astype(np.int32) for found, first in zip(clusters, firsts, strict=False)
    ]
    home = np.concatenate([found[r.own] for r, found in zip(ranges, numbered, strict=True)])
    pairs = []
    for r, found in zip(ranges, numbered, strict=True):
        borrowed = np.r_[: r.own.start, r.own.stop : len(found)]
        seen = pl.DataFrame({"ours": found[borrowed], "theirs": home[r.first + borrowed]})
        size = pl.col("len")
        agreed = seen.group_by(seen.columns).len().filter(2 * size > size.sum().over("theirs"))
        agreed = agreed.filter(pl.col("ours").is_in(pl.Series(found[r.own]).unique().implode()))
        pairs.append(agreed.select(seen.columns).sort(seen.columns).to_numpy())
    event = connect(np.concatenate(pairs), int(firsts[-1]))[home]
    is_used = np.bincount(event) > 0
    return (np.cumsum(is_used, dtype=np.int32) - 1)[event]
