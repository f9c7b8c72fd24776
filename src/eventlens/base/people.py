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


def assign_people(items: pl.DataFrame, people: Mapping[str, str]) -> tuple[pl.Series, list[str]]:
    """Each item's user under the mapping, and the mapping's names that match no item."""
    if not people:
        return items["user"], []
    fields = items.select(_folded(pl.col("user", "device", "path")))
    user, device = pl.col("user"), pl.col("device")
    folders = "/" + pl.col("path").str.replace_all(r"\\|!/", "/")
    rules, unused = [], []
    # The longest name first, so that `Ana/phone` is tried before `Ana`.
    for name in sorted(people, key=len, reverse=True):
        key = name_key(name).replace("\\", "/").strip("/")
        fits = pl.any_horizontal(
            user + "/" + device == key,
            user == key,
            (" " + device).str.ends_with(f" {key}"),
            folders.str.contains(f"/{key}/", literal=True),
        )
        fitting = fields.select(fits).to_series()
        rules.append(pl.when(fitting).then(pl.lit(people[name])))
        unused += [] if fitting.any() else [name]
    return items.select(user=pl.coalesce(*rules, "user")).to_series(), unused


def _folded(text: pl.Expr) -> pl.Expr:
    return text.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ")
