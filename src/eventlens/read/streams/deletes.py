"""Which posts a stream's deletes apply to."""

import polars as pl
import polars.selectors as cs

FOREVER = 2**62
"""The `until` of a delete whose id is never used again, as on Mastodon."""


def is_deleted(items: pl.DataFrame, deleted: pl.DataFrame) -> pl.Series:
    """A delete names a post's `id`, its `user` or both, and spares what arrived after `until`."""
    gone = pl.repeat(False, items.height, eager=True)
    if deleted.is_empty() or items.is_empty():
        return gone
    posts = items.select(cs.by_name("id", "user", "arrived", require_all=False)).with_row_index()
    # As text, which the column is once it shares a store with a table's own.
    text = pl.col("arrived").cast(pl.String) if "arrived" in items.columns else pl.lit("")
    arrived = text.str.replace("T", " ").str.to_datetime("%F %T%.f", time_unit="us", strict=False)
    for on, unnamed in ((["id", "user"], []), (["id"], ["user"]), (["user"], ["id"])):
        deletes = deleted.filter(True, *(pl.col(name).is_null() for name in unnamed))
        met = posts.join(deletes, on).filter(arrived.dt.epoch("us").fill_null(0) <= pl.col("until"))
        gone = gone.scatter(met["index"], True)
    return gone


def deleted_users(deleted: pl.DataFrame) -> pl.Series:
    return deleted.filter(pl.col("id").is_null())["user"].drop_nulls()
