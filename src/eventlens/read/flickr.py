"""Flickr's own codes, in its API's replies and in tables made from them."""

import polars as pl

from eventlens.base.items import PRECISION
from eventlens.read.columns import find
from eventlens.read.values import as_text

# The ids of flickr.photos.licenses.getInfo.
_LICENCES = {
    "0": "All Rights Reserved",
    "1": "CC BY-NC-SA 2.0",
    "2": "CC BY-NC 2.0",
    "3": "CC BY-NC-ND 2.0",
    "4": "CC BY 2.0",
    "5": "CC BY-SA 2.0",
    "6": "CC BY-ND 2.0",
    "7": "No known copyright restrictions",
    "8": "United States Government Work",
    "9": "CC0 1.0",
    "10": "Public Domain Mark",
    "11": "CC BY 4.0",
    "12": "CC BY-SA 4.0",
    "13": "CC BY-ND 4.0",
    "14": "CC BY-NC 4.0",
    "15": "CC BY-NC-SA 4.0",
    "16": "CC BY-NC-ND 4.0",
}
# 8 is "circa", a year or so.
_GRANULARITIES = {"4": "month", "6": "year", "8": "year"}
_PICTURE = "https://live.staticflickr.com/{}/{}_{}_z.jpg"
# The sizes that a reply may link to besides those that `url` is read from, the largest first.
_SIZES = ("url_k", "url_h", "url_w", "url_n", "url_s", "url_q", "url_t", "url_sq")


def apply_flickr_codes(items: pl.DataFrame, cells: pl.DataFrame) -> pl.DataFrame:
    def column(*names: str) -> pl.Series | None:
        name = next(filter(None, (find(cells.columns, name) for name in names)), None)
        return None if name is None else as_text(cells[name])

    granularity = column("datetakengranularity", "takengranularity")
    if granularity is not None:
        stated = granularity.replace_strict(_GRANULARITIES, default=None, return_dtype=PRECISION)
        items = items.with_columns(precision=pl.coalesce(stated, "precision"))
    if (unknown := column("datetakenunknown", "takenunknown")) is not None:
        # Flickr then fills in the upload time, which we would take for a real one.
        is_unknown = unknown.str.to_lowercase().is_in(["1", "true"]).fill_null(False)
        items = items.with_columns(
            taken=pl.when(~is_unknown | pl.col("uploaded").is_null()).then("taken")
        )
    if granularity is not None or column("datetaken") is not None:
        items = items.with_columns(pl.col("licence").replace(_LICENCES))
    server, secret = column("server"), column("secret")
    if server is not None and secret is not None:
        id = pl.col("id")
        is_photo = server.str.contains(r"^[1-9][0-9]*$") & secret.str.contains(r"^[0-9a-f]+$")
        made = pl.when(is_photo & id.str.contains(r"^[0-9]+$"))
        made_url = made.then(pl.format(_PICTURE, pl.lit(server), id, pl.lit(secret)))
        items = items.with_columns(pl.col("url").fill_null(made_url))
    for size in _SIZES:
        if (linked := column(size)) is not None:
            items = items.with_columns(pl.col("url").fill_null(linked.replace("", None)))
    return items
