"""What may be told of an event. The formats see nothing else, so they can leak nothing else."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any

import polars as pl

from eventlens.event import Event
from eventlens.event_columns import SEPARATOR
from eventlens.export import as_exported
from eventlens.file_names import Names, leaf
from eventlens.text.captions import plain_caption
from eventlens.text.tokens import MACHINE_TAG

# How the reader names a camera that has no owner: after its serial number or its folder.
_CAMERA = re.compile(r"(.+?) (?:#.+|\(.+\))", re.DOTALL)
# Flickr's tags also come with their punctuation removed, as in "geolat4576".
_HIDDEN_TAG = re.compile(rf"{MACHINE_TAG}|geo(lat|lon|long)\d")


@dataclass(frozen=True)
class Entry:
    file: PurePosixPath  # A bare, safe name.
    picture: str | None
    credit: str | None
    time: datetime | None
    stated: str | None  # The time taken in ISO 8601, no finer than it is known.
    title: str
    text: str
    tags: list[str]
    licence: str | None
    link: str | None
    position: tuple[float, float] | None
    path: str | None

    @property
    def is_timed(self) -> bool:
        return "T" in (self.stated or "")


@dataclass(frozen=True)
class Album:
    event: Event
    entries: list[Entry]
    tags: list[str]
    credits: list[tuple[str, int]]  # Of the entries, the keenest first.

    @property
    def heading(self) -> tuple[str, str]:
        """What the event was, and where and when."""
        what, _, rest = self.event.name.partition(SEPARATOR)
        return what, rest


def make_album(event: Event, rows: pl.DataFrame, exact_places: bool, paths: bool) -> Album:
    credits = {} if paths else _camera_credits(event.members)
    stated = as_exported(rows.select("taken", "precision", "uploaded"))["taken"]
    # Outside its event's span lies only a time that the detector did not believe.
    believed = pl.col("taken").is_between(pl.lit(event.start), pl.lit(event.end))
    rows = rows.with_columns(
        time=pl.when(believed).then("taken").otherwise("uploaded"),
        stated=pl.when(believed).then(stated),
    ).sort("time", nulls_last=True, maintain_order=True)
    entries = [_entry(row, credits, exact_places, paths) for row in rows.iter_rows(named=True)]
    counts = Counter(entry.credit for entry in entries if entry.credit)
    return Album(event, entries, _public_tags(event.tags), counts.most_common())


def _entry(row: dict[str, Any], credits: dict[str, str], exact: bool, paths: bool) -> Entry:
    url = row["url"] or ""
    return Entry(
        file=leaf(row["path"] or row["id"]),
        picture=row["picture"] if isinstance(row.get("picture"), str) else None,
        credit=credits.get(row["user"], row["user"]),
        time=row["time"],
        stated=row["stated"],
        title=_one_line(row["title"]),
        text=_one_line(row["description"]),
        tags=_public_tags((row["tags"] or "").split(",")),
        licence=row["licence"],
        link=url if re.match(r"(?i)https?://[^/@]+(/|$)", url) else None,
        position=(row["lat"], row["lon"]) if exact and row["lat"] is not None else None,
        path=row["path"] if paths else None,
    )


def _camera_credits(members: pl.DataFrame) -> dict[str, str]:
    """Cameras by their model alone, numbered where two are alike."""
    device = pl.col("device")
    named_after_camera = pl.col("user").str.starts_with(device + " ")
    if "kind" in members.columns:  # A video names no camera, but is lent one.
        named_after_camera |= device.is_null() & pl.col("kind").is_not_null()
    credits, names = {}, Names()
    for user in members.filter(named_after_camera)["user"].drop_nulls().unique().sort():
        if camera := _CAMERA.fullmatch(user):
            use = names.use(camera[1])
            credits[user] = camera[1] if use == 1 else f"{camera[1]} no. {use}"
    return credits


def _public_tags(tags: list[str]) -> list[str]:
    return [tag for tag in tags if tag and not _HIDDEN_TAG.match(tag)]


def _one_line(text: str | None) -> str:
    return " ".join(plain_caption(text).split())
