"""Who took each picture."""

import re
from collections.abc import Sequence
from itertools import zip_longest

import polars as pl

# Such a folder is of a time, not of a person.
_DATED = re.compile(r"(19|20)\d\d($|[-_. ]?[01]\d)|\d\d$")
_NOBODY = (
    r"(?i)^(unknown|none|n/?a|user|owner|admin(istrator)?|artist|photographer|picasa.*|[\W0]*)$"
)


def homes(trails: Sequence[tuple[str, ...]]) -> list[str]:
    """Each file's top-level folder: the first on its trail that not all files share."""
    steps = {trail: [name for name in trail if not _DATED.match(name)] for trail in set(trails)}
    differs = [len(set(names)) > 1 for names in zip_longest(*steps.values())]
    depth = differs.index(True) + 1 if any(differs) else 1
    return ["/".join(steps[trail][:depth]) for trail in trails]


def name_users(rows: pl.DataFrame) -> pl.Series:
    """The person that the export or the file states, else the camera itself."""
    stated = pl.col("owner", "artist", "serial")
    rows = rows.with_columns(pl.when(~stated.str.contains(_NOBODY)).then(stated))
    device, home = pl.col("device"), pl.col("home").replace("", None)
    # Phones state no serial number, so only their folders tell two of one model apart.
    camera = pl.coalesce(device + " #" + pl.col("serial"), device + " (" + home + ")", device)
    user = pl.coalesce("user", "owner", "artist", camera)
    # Android's videos and pictures from messengers name no camera.
    only = pl.when(pl.col("user").drop_nulls().n_unique() == 1).then(pl.col("user").max())
    return rows.with_columns(user=user).select(pl.col("user").fill_null(only.over("home")))["user"]
