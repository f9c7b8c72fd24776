"""The place that an event's folder is named after, such as "Portugal 2019" or "Trip to Rome"."""

import numpy as np
import polars as pl

from eventlens.base.place_names import TOWN, TRUSTED, load_names, load_places
from eventlens.base.text.fingerprints import fingerprint
from eventlens.base.text.tokens import squash
from eventlens.describe.contributions import Contributions

# A smaller town's name is as likely a person's.
LEAST_POPULATION = 100_000
_AROUND_A_PLACE = (
    r"(?i)\d+|\b(?:trip|holidays?|vacation|weekend|tour|visit|to|in|spring|summer|autumn|fall"
    r"|winter|urlaub|reise|vacances|voyage|vacaciones|viaje|vacanze|vakantie|f[eé]rias|en|[aà]"
    r"|jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)


def find_folder_places(items: pl.DataFrame, contributions: Contributions) -> pl.DataFrame:
    """Each `event` with most of its items in one place's `folder`, and its `row` in `load_places`.

    Only folders among the tags count, as the others are people's.
    """
    event = np.repeat(np.arange(contributions.events), np.diff(contributions.row_starts))
    held = items.select("folder", "tags")[contributions.rows].with_columns(event=event)
    held = held.group_by(pl.all()).len().with_columns(size=pl.sum("len").over("event"))
    held = held.with_row_index("group").with_columns(pl.col("folder", "tags").str.split(","))
    held = held.explode("folder").filter(pl.col("tags").list.contains(pl.col("folder")))
    # Folders come from the outermost in, so Portugal/Lisbon is in Lisbon.
    held = held.join(_places_of(held["folder"].unique()), "folder", maintain_order="left")
    return (
        held.unique("group", keep="last")
        .group_by("event", "row")
        .agg(pl.min("folder"), share=pl.sum("len") / pl.first("size"))
        .filter(pl.col("share") > 0.5)
        .drop("share")
    )


def _places_of(folders: pl.Series) -> pl.DataFrame:
    bare = squash(pl.first().str.replace_all("_", " ").str.replace_all(_AROUND_A_PLACE, ""))
    keys = fingerprint(folders.to_frame().select(bare).to_series()).value
    named = pl.DataFrame({"folder": folders, "key": keys})
    if named.is_empty():
        return named.select("folder", row=pl.lit(None, pl.Int32))
    named = named.join(load_names(), "key", maintain_order="right")
    named = named.hstack(load_places().select("level", "population")[named["place"]])
    is_large = (pl.col("level") != TOWN) | (pl.col("population") >= LEAST_POPULATION)
    named = named.filter(is_large, pl.col("trust") >= TRUSTED)
    return named.unique("folder", keep="first").select("folder", row="place")
