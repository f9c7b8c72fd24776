"""Which person a camera or a folder stands for."""

import unicodedata
from collections.abc import Mapping

import polars as pl


def name_key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).lower().split())


def camera_name(user: str | None, device: str | None) -> str:
    if user and device and not user.startswith(device):
        return f"{user}/{device}"
    return user or device or ""


def assign_people(
    items: pl.DataFrame, people: Mapping[str, str], shown: pl.Series | None = None
) -> tuple[pl.Series, list[str]]:
    """Each item's user under the mapping, and the mapping's names that match no item.

    `shown` is the user of an item that no name matches. A name may match that or the one read.
    """
    items = items.with_columns(shown=pl.col("user") if shown is None else shown)
    if not people:
        return items["shown"].alias("user"), []
    fields = items.select(_folded(pl.col("user", "shown", "device", "path")))
    user, device = pl.col("user"), pl.col("device")
    folders = "/" + pl.col("path").str.replace_all(r"\\|!/", "/")
    rules, unused = [], []
    # The longest name first, so that `Ana/phone` is tried before `Ana`.
    for name in sorted(people, key=len, reverse=True):
        key = name_key(name).replace("\\", "/").strip("/")
        fits = pl.any_horizontal(
            user + "/" + device == key,
            user == key,
            pl.col("shown") == key,
            (" " + device).str.ends_with(f" {key}"),
            folders.str.contains(f"/{key}/", literal=True),
        )
        fitting = fields.select(fits).to_series()
        rules.append(pl.when(fitting).then(pl.lit(people[name])))
        unused += [] if fitting.any() else [name]
    return items.select(user=pl.coalesce(*rules, "shown")).to_series(), unused


def _folded(text: pl.Expr) -> pl.Expr:
    return text.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ")
