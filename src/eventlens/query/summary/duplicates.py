"""Fold each stack of pictures, and each text with its reposts, into one item."""

import numpy as np
import polars as pl

from eventlens.base.text.tokens import squash, strip_markup
from eventlens.query.summary.pixels import PixelFacts
from eventlens.read.media.pairs import live_partners

_REPOST = r"(?s)^(?:.*\bRT|(?i:rt)) ?@\w+:?"
_CUT_REPOST = 70
"""Letters. A repost may be cut short, so only the start of a text counts."""
_SENTENCE = r"^(?:\S+\s+){5}\S"
_COUNTS = r"(?i)^(retweet|repost|reblog|share)s?[_ ]?(count)?$"


def live_pairs(items: pl.DataFrame) -> pl.DataFrame:
    """The rows of each Live Photo's `still` and `video`. A table's own `kind` may be anything."""
    is_ours = items.schema.get("kind") == items.schema.get("picture") == pl.String
    return live_partners(items if is_ours else items.drop("kind", strict=False))


def without_live_videos(items: pl.DataFrame) -> pl.DataFrame:
    videos = live_pairs(items)["video"]
    return items.filter(~pl.int_range(pl.len()).is_in(videos.implode())) if len(videos) else items


def without_copies(items: pl.DataFrame, pixels: PixelFacts, posts: bool) -> pl.DataFrame:
    """The sharpest of each stack and the first original of each text, with `reposts` and `post`."""
    items = without_live_videos(items)
    counts = pl.selectors.matches(_COUNTS).cast(pl.Float64, strict=False)
    stated = pl.max_horizontal(pl.lit(0.0), pl.when(counts.is_finite()).then(counts))
    items = items.with_columns(_stated=stated, _copies=pl.lit(1))
    if items["stack"].count():
        stacked = items.select(pl.col("stack").is_not_null() & pl.col("stack").is_duplicated())
        rows = stacked.to_series().arg_true().to_numpy()
        blur = np.zeros(len(items))
        blur[rows] = -np.nan_to_num(pixels.sharpness(items["row"].to_numpy()[rows]))
        items = _fold(items, items["stack"], pl.Series(blur))

    text = items.select(pl.coalesce("title", "description")).to_series()
    reposted = text.str.contains(_REPOST).fill_null(False)
    is_text = _is_post(posts or reposted.any())
    if items.schema.get("network") == pl.String:
        streamed = pl.col("network").is_in(["bluesky", "mastodon", "twitter"])
        is_text = pl.when(streamed).then(pl.col("url").is_null()).otherwise(is_text)
    items = items.with_columns(post=is_text)
    is_post = items["post"]
    if (is_post | reposted).any():
        quoted = squash(strip_markup(pl.lit(text).str.replace(_REPOST, "")))
        quoted = quoted.str.head(_CUT_REPOST) if reposted.any() else quoted
        wording = pl.select(quoted.replace("", None).fill_null(pl.lit(text))).to_series()
        counted = is_post | wording.is_in(wording.filter(reposted).implode())
        items = _fold(items, pl.select(pl.when(counted).then(wording)).to_series(), reposted)
    return items.with_columns(reposts=pl.max_horizontal("_stated", pl.col("_copies") - 1))


def _is_post(among_posts: bool) -> pl.Expr:
    """A post is its text. Photos may share a title and still differ."""
    pictured = pl.any_horizontal("seen", pl.col("stack", "path", "device").is_not_null())
    if among_posts:
        return ~pictured
    text = pl.coalesce("title", "description")
    bare = pl.all_horizontal(
        pl.col("title").is_null() | pl.col("description").is_null(),
        pl.col("taken").is_null() | pl.col("uploaded").is_null(),
        pl.col("tags").is_null() | text.str.contains("#", literal=True),
    )
    return (~pictured & bare & (bare.mean() > 0.9) & text.str.contains(_SENTENCE)).fill_null(False)


def _fold(items: pl.DataFrame, group: pl.Series, cost: pl.Series) -> pl.DataFrame:
    """Keep each group's first item of least cost, and all items that are in no group."""
    alone = pl.col("_group").is_null()
    best = pl.int_range(pl.len()) == pl.col("_cost").cast(pl.Float64).arg_min()
    copies = pl.when(alone).then("_copies").otherwise(pl.sum("_copies").over("_group"))
    items = items.with_columns(_group=group, _cost=cost).with_columns(_copies=copies)
    return items.filter(alone | best.over("_group"))
