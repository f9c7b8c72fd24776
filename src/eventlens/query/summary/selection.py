"""The steps that both methods share."""

from numbers import Integral

import numpy as np
import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.items import IS_DOCUMENT
from eventlens.base.relative_times import Bound
from eventlens.base.settings import Settings
from eventlens.query.summary import certh, coverage
from eventlens.query.summary.duplicates import without_copies
from eventlens.query.summary.pixels import PixelFacts
from eventlens.read.filters import item_filter

METHODS = {"auto": coverage.choose, "certh2015": certh.choose}
_ORDER = ["time", "id", "user", "title", "description", "tags", "lat", "lon"]


def select(
    items: pl.DataFrame,
    n: int,
    pixels: PixelFacts,
    *,
    since: Bound,
    until: Bound,
    method: str,
    posts: bool = False,
) -> list[int]:
    """The rows of a summary, in time order.

    Beside an item's fields, `items` has `time`, `stack`, and `seen` where there are pixels.
    """
    if not isinstance(n, Integral) or n < 0:
        raise InputError(f"the length of a summary is a whole number from 0, not {n!r}")
    if method not in METHODS:
        raise InputError(f"{method!r} is no summary method; use {' or '.join(METHODS)}")
    items = items.with_columns(row=pl.int_range(pl.len()))
    if (wanted := item_filter(Settings(since=since, until=until))) is not None:
        timed = items.with_columns(taken="time", uploaded=pl.lit(None, pl.Datetime("us")))
        items = items.filter(timed.select(wanted).to_series())
    if items.is_empty() or not n:
        return []
    if items["stack"].count() and items.schema.get("kind") == pl.String:  # Our own pictures.
        photos = items.remove(IS_DOCUMENT)
        items = photos if photos.height else items
    # Content sets the order, so the input's order breaks no tie.
    items = without_copies(items.sort(_ORDER, nulls_last=True), pixels, posts)
    chosen = METHODS[method](items, min(int(n), len(items)), pixels)
    return items["row"].gather(np.sort(chosen)).to_list()
