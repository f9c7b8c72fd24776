"""Screenshots and documents are of no occasion, whenever they were made."""

import polars as pl

from eventlens.base.items import IS_DOCUMENT


def set_documents_apart(members: pl.DataFrame, items: pl.DataFrame) -> pl.DataFrame:
    """Give those of each kind and day an event of their own, which is in no story."""
    apart = items.select(IS_DOCUMENT).to_series()
    if not apart.any():
        return members
    # An undated one has only borrowed the time of an event.
    time = pl.when(~apart | pl.col("burst").is_not_null()).then("time")
    members = members.with_columns(time)
    key = pl.struct(
        event=pl.when(~apart).then("event"),
        kind=pl.when(apart).then(items["kind"]),
        day=pl.when(apart).then(pl.col("time").dt.date()),
    )
    order = pl.struct(pl.min("time").over(key).fill_null(pl.max("time")), key.alias("key"))
    event = pl.when(apart | pl.col("event").is_not_null()).then(order).rank("dense")
    linked = pl.selectors.by_name("story", "confidence", require_all=False)
    return members.with_columns(pl.when(~apart).then(linked), event=event.cast(pl.Int32) - 1)
