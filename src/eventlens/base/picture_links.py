"""Which items have a picture: one in the store, or one that they link to."""

import polars as pl

PICTURE_URL = (
    r"(?i)^https?://[^\s/]+/\S*(?:[.@]|[?&]format=)(?:jpe?g|png|gif|webp|avif)(?:[?#&:]\S*)?$"
)
HAS_PICTURE = pl.col("picture").is_not_null() | pl.col("url").str.contains(PICTURE_URL)
