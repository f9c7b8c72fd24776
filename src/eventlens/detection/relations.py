"""What posts say of each other: replies, quotes and links to one page.

A reply or a quote is about what its parent is about, whatever its own words.
"""

import numpy as np
import polars as pl

from eventlens.base.text.fingerprints import BASE, fingerprint
from eventlens.detection import facts as f
from eventlens.detection.linkage import connect

# An address with a path, less its scheme. A site's front page is no subject, and a cut-off
# address is no page.
_PAGE = (
    r"https?://(?:www\.)?([^\s/]+/[^\s#…\"<>]{3,}[^\s#….,;:!?)/\"'<>”])[.,;:!?)/]*(?:[\s#\"<”]|$)"
)
_TRACKING = r"[?&](?:utm_\w+|fbclid|ref|si?)=[^&]*"


def hash_texts(texts: pl.Series) -> pl.Series:
    """Whole numbers that a float holds exactly, and null for null."""
    hashes = pl.Series(dtype=pl.Int64).clear(len(texts))
    if not texts.count():
        return hashes
    values = (fingerprint(texts.drop_nulls()).value * BASE >> 12).astype(np.int64)
    return hashes.scatter(texts.is_not_null().arg_true(), values)


def hash_parents(items: pl.DataFrame) -> pl.Series:
    """For each item, the post that it replies to or else quotes."""
    return hash_texts(_first_given(items, "reply_to", "quote_of"))


def hash_links(items: pl.DataFrame, rows: np.ndarray) -> pl.Series:
    """For these rows, the first page that they link to."""
    texts = _first_given(items, "links", "title").gather(rows)
    return hash_texts(texts.str.extract(_PAGE).str.replace_all(_TRACKING, ""))


def _first_given(items: pl.DataFrame, *names: str) -> pl.Series:
    given = [pl.col(name).cast(pl.String) for name in names if name in items.columns]
    nothing = pl.Series(dtype=pl.String).clear(items.height)
    return items.select(pl.coalesce(given)).to_series() if given else nothing


def join_replies(facts: np.ndarray) -> np.ndarray:
    """Each burst's thread. Replies to one post meet even where that post is missing."""
    replies = np.flatnonzero(~np.isnan(facts[:, f.PARENT]))
    if not len(replies):
        return np.arange(len(facts), dtype=np.int32)
    parents = np.flatnonzero(np.isin(facts[:, f.POST], facts[replies, f.PARENT]))
    burst = np.append(parents, replies).astype(np.int32)
    post = np.append(facts[parents, f.POST], facts[replies, f.PARENT])
    order = np.lexsort([burst, post])
    burst, post = burst[order], post[order]
    follows = (np.diff(post) == 0) & (np.diff(facts[burst, f.GUESS_START]) <= f.LONGEST_PAUSE)
    return connect(np.column_stack([burst[1:], burst[:-1]])[follows], len(facts))
