"""Which events consist of posts. A photo shows where it was taken; a post may tell of anywhere."""

import numpy as np
import polars as pl

from eventlens.base.items import IS_TEXT
from eventlens.describe.background import Tally
from eventlens.describe.contributions import Contributions

SHORTEST_POST = 20  # In bytes.
# Among posts, at least this share has a handle, a hashtag or a link.
MARKED_SHARE = 0.05


def are_posts(items: pl.DataFrame, contributions: Contributions, tally: Tally) -> np.ndarray:
    """Whether most of an event's items are a text with one time, from no file or camera.

    One person's texts are captions, unless the collection has the handles and links of posts.
    """
    title = pl.col("title")
    long, marked = title.str.len_bytes() >= SHORTEST_POST, title.str.contains(r"[@#]\pL|https?:")
    flags = items.select(text=IS_TEXT, long=IS_TEXT & long, marked=IS_TEXT & marked).to_numpy()
    texts, long_texts, marks = np.add.reduceat(
        flags[contributions.rows], contributions.row_starts[:-1], dtype=np.int64
    ).T
    sizes = np.diff(contributions.row_starts)
    everything = tally.total("event items", int(sizes.sum()))
    if tally.total("marked texts", int(marks.sum())) >= MARKED_SHARE * everything:
        return 2 * texts > sizes
    return (2 * long_texts > sizes) & (contributions.total(contributions.known) > 1)
