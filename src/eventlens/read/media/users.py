"""Who took each picture."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import zip_longest

import polars as pl

from eventlens.errors import InputError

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


def name_users(rows: pl.DataFrame, people: Mapping[str, str]) -> pl.Series:
    """The person given for a folder or camera, else the stated one, else the camera itself."""
    stated = pl.col("owner", "artist", "serial")
    rows = rows.with_columns(pl.when(~stated.str.contains(_NOBODY)).then(stated))
    device, home = pl.col("device"), pl.col("home").replace("", None)
    # Phones state no serial number, so only their folders tell two of one model apart.
    camera = pl.coalesce(device + " #" + pl.col("serial"), device + " (" + home + ")", device)
    rows = rows.with_columns(camera=camera)
    user = pl.coalesce(*_given(rows, people), "user", "owner", "artist", "camera")
    # Android's videos and pictures from messengers name no camera.
    only = pl.when(pl.col("user").drop_nulls().n_unique() == 1).then(pl.col("user").max())
    return rows.with_columns(user=user).select(pl.col("user").fill_null(only.over("home")))["user"]


def _given(rows: pl.DataFrame, people: Mapping[str, str]) -> list[pl.Expr]:
    """A rule for each name, longest first, so that `Anna/phone` is tried before `Anna`."""
    path = "/" + _folded(pl.col("path")).str.replace_all(r"\\|!/", "/")
    rules: list[pl.Expr] = []
    for name in sorted(people, key=len, reverse=True):
        key = unicodedata.normalize("NFC", name).lower().replace("\\", "/").strip(" /")
        ends = _folded(pl.col("device")).str.ends_with(f" {key}")
        names = [_folded(pl.col(column)) == key for column in ("camera", "device", "serial")]
        fits = pl.any_horizontal(path.str.contains(f"/{key}/", literal=True), ends, *names)
        if not rows.select(fits.any()).item():
            raise InputError(f"no camera or folder is named {name!r}, so {people[name]!r} has none")
        rules.append(pl.when(fits).then(pl.lit(people[name])))
    return rules


def _folded(text: pl.Expr) -> pl.Expr:
    return text.str.normalize("NFC").str.to_lowercase()
