"""What may be shared of an event or story. The formats see, and so can leak, nothing else."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from pathlib import PurePosixPath
from typing import Any

import polars as pl

from eventlens.base.event_columns import SEPARATOR
from eventlens.base.file_names import Names, leaf, safe
from eventlens.base.text.captions import plain_caption
from eventlens.base.text.tokens import MACHINE_TAG
from eventlens.describe.name import UNTITLED
from eventlens.event import Event, Story
from eventlens.present.export import as_exported
from eventlens.present.share.coordinates import MARK, Censor
from eventlens.query.summary.duplicates import live_pairs

# How the reader names a camera that has no owner: after its serial number or its folder.
_CAMERA = re.compile(r"(.+?) (?:#.+|\(.+\))", re.DOTALL)


@dataclass(frozen=True)
class OwnerText:
    """An item's words as its owner's library has them. They may hold coordinates."""

    file: PurePosixPath
    title: str
    text: str
    tags: list[str]
    author: str  # Never a camera.
    is_corrected: bool  # Whether we moved its clock.


@dataclass(frozen=True)
class Entry:
    pick: int  # From 1. A Live Photo's still and video have the same.
    file: PurePosixPath  # A bare, safe name.
    picture: str | None
    credit: str | None
    time: datetime | None
    zone: timezone | None
    stated: str | None  # The time taken in ISO 8601, no finer than it is known.
    title: str
    text: str
    tags: list[str]
    licence: str | None
    link: str | None
    position: tuple[float, float] | None
    path: str | None
    own: OwnerText  # For sidecars, which write it whole or not at all.

    @property
    def is_timed(self) -> bool:
        return "T" in (self.stated or "")

    @property
    def taken(self) -> datetime | None:
        """With its UTC offset, where that is known."""
        return self.time.replace(tzinfo=self.zone) if self.time and self.is_timed else None


@dataclass(frozen=True)
class Album:
    event: Event | Story  # With a name, headline and tags that are safe to share.
    entries: list[Entry]
    credits: list[tuple[str, int]]  # Of the entries, the largest contributor first.
    censor: Censor | None  # None where exact places are wanted.
    cover: Entry | None  # The one that the user pinned. It need not be among the entries.

    @property
    def heading(self) -> tuple[str, str]:
        """What the event was, and where and when."""
        what, _, rest = self.event.name.partition(SEPARATOR)
        return what, rest


def with_live_videos(members: pl.DataFrame, picks: pl.DataFrame) -> pl.DataFrame:
    pairs, key = live_pairs(members), ["source", "id"]
    rows = members.select(key).with_row_index("row").join(picks.select(key), key, "semi")["row"]
    videos = pairs.filter(pl.col("still").is_in(rows.implode()))["video"]
    return members[pl.concat([rows, videos]).unique().sort()]


def make_album(
    event: Event | Story,
    rows: pl.DataFrame,
    exact_places: bool,
    paths: bool,
    cover: pl.DataFrame | None = None,
) -> Album:
    near = None if event.lat is None or event.lon is None else (event.lat, event.lon)
    censor = None if exact_places else Censor(near)
    credits = {} if paths else _camera_credits(event.members)
    rows = _timed(event, rows)
    stills = {video: still for still, video in live_pairs(rows).iter_rows()}
    picks: dict[int, int] = {}
    entries = []
    for number, row in enumerate(rows.iter_rows(named=True)):
        pick = picks.setdefault(stills.get(number, number), len(picks) + 1)
        entries.append(_entry(pick, row, credits, censor, paths))
    counts = Counter(entry.credit for entry in entries if entry.credit)
    pinned = None
    if cover is not None:
        pinned = _entry(0, _timed(event, cover).row(0, named=True), credits, censor, paths)
    return Album(_public_event(event, censor), entries, counts.most_common(), censor, pinned)


def _timed(event: Event | Story, rows: pl.DataFrame) -> pl.DataFrame:
    """Outside its event's span lies only a clock's reading that the detector did not believe."""
    # The detector counts whole seconds, and so does the span.
    second = pl.col("taken").dt.truncate("1s")
    believed = second.is_between(pl.lit(event.earliest), pl.lit(event.end))
    believed |= pl.col("precision") != "time"
    if isinstance(event, Event):  # A guest may lie outside.
        believed |= pl.col("event") != event.id
    believed &= second.is_not_null()
    stated = as_exported(rows.select("taken", "precision", "uploaded"))["taken"]
    return rows.with_columns(
        time=pl.when(believed).then("taken").otherwise("uploaded"),
        stated=pl.when(believed).then(stated),
    ).sort("time", nulls_last=True, maintain_order=True)


def _entry(
    pick: int, row: dict[str, Any], credits: dict[str, str], censor: Censor | None, paths: bool
) -> Entry:
    def censored(text: str | None, mark: str = MARK) -> str:
        return censor(text or "", mark) if censor else text or ""

    url, offset, file = row["url"] or "", row["utc_offset"], leaf(row["path"] or row["id"])
    is_link = re.match(r"(?i)https?://[^/@]+(/|$)", url) and censored(url) == url
    tags = [tag for tag in (row["tags"] or "").split(",") if tag]
    words = row["title"] or "", row["description"] or ""
    return Entry(
        pick=pick,
        file=PurePosixPath(safe(censored(file.name, "place"))),
        picture=row["picture"] if isinstance(row.get("picture"), str) else None,
        credit=censored(credits.get(row["user"], row["user"])) or None,
        time=row["time"],
        zone=None if offset is None else timezone(timedelta(minutes=offset)),
        stated=row["stated"],
        title=censored(_one_line(row["title"])),
        text=censored(_one_line(row["description"])),
        # Commas part tags, and also a latitude from its longitude.
        tags=_public_tags(censored(row["tags"]).split(",")),
        licence=censored(row["licence"]) or None,
        link=url if is_link else None,
        position=(row["lat"], row["lon"]) if not censor and row["lat"] is not None else None,
        path=censored(row["path"]) or None if paths else None,
        own=OwnerText(file, *words, tags, _author(row), bool(row.get("clock_offset"))),
    )


def _author(row: dict[str, Any]) -> str:
    user, device = row["user"] or "", row["device"]
    # A file that names no camera is lent the user of its folder.
    is_guess = user.startswith(device) if device else row["id"] == row.get("picture")
    return "" if is_guess else user


def _public_event(event: Event | Story, censor: Censor | None) -> Event | Story:
    if not censor:
        return replace(event, tags=_public_tags(event.tags))
    fields = [name for name in ("title", "description", "tags", "folder") if name in event.members]
    texts = event.members.select(pl.col(fields).cast(pl.String)).unpivot()["value"]
    texts = texts.drop_nulls().unique()
    # Only the texts that share a number with the name, headline or a tag are searched.
    what, separator, rest = event.name.partition(SEPARATOR)
    numbers = set(re.findall(r"\d+", " ".join([what, event.headline or "", *event.tags])))
    digits = texts.str.replace_all(r"\D", "")
    sources = texts.filter(digits.str.contains_any(list(numbers))).to_list() if numbers else []
    if (censored := censor.quoting(what, sources)) != what:
        what = " ".join(censored.split()).strip(" ,;:/@(-…") or UNTITLED
    tags = [tag for tag in event.tags if censor.quoting(tag, sources) == tag]
    headline = event.headline
    if headline and censor.quoting(headline, sources) != headline:
        headline = None
    name = what + separator + censor(rest)
    return replace(event, name=name, headline=headline, tags=_public_tags(tags))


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
    return [tag for tag in tags if tag and MARK not in tag and not re.match(MACHINE_TAG, tag)]


def _one_line(text: str | None) -> str:
    return " ".join(plain_caption(text).split())
