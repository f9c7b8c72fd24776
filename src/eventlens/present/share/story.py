"""One HTML file that tells the event day by day, and needs nothing else."""

import io
from base64 import b64encode
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from eventlens.base.items import IS_TEXT
from eventlens.present.share.album import Album, Entry
from eventlens.present.share.pixels import Pixels
from eventlens.present.templates import render

_LONG_SIDE = 1280


@dataclass(frozen=True)
class Card:
    entry: Entry
    caption: str
    source: str | None = None
    width: int = 0
    height: int = 0


def write_story(album: Album, pixels: Pixels, path: Path) -> None:
    cards = [_card(entry, album, pixels) for entry in album.entries]
    pictured = [card for card in cards if card.source]
    wide = [card for card in pictured if card.width > card.height and card.width >= 640]
    pinned = _card(album.cover, album, pixels) if album.cover else None
    cover = pinned if pinned and pinned.source else wide[len(wide) // 2] if wide else None
    members = album.event.members
    are_texts = 2 * members.select(IS_TEXT.sum()).item() > members.height
    page = render(
        "share/story.html",
        album=album,
        cover=cover,
        noun="post" if are_texts and not pictured else "photo",
        days=[(day, list(group)) for day, group in groupby(cards, lambda card: _day(card.entry))],
    )
    path.write_text(page, encoding="utf-8")


def _card(entry: Entry, album: Album, pixels: Pixels) -> Card:
    image = pixels.image(entry.picture, _LONG_SIDE)
    if not image:
        return Card(entry, entry.title)
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=80, optimize=True)
    says_nothing = entry.title in (album.heading[0], entry.file.stem, entry.file.name)
    source = f"data:image/jpeg;base64,{b64encode(jpeg.getvalue()).decode()}"
    return Card(entry, "" if says_nothing else entry.title, source, *image.size)


def _day(entry: Entry) -> str:
    if not entry.time:
        return "Undated"
    if entry.stated and len(entry.stated) < len("2000-01-01"):
        return f"{entry.time:%B %Y}" if "-" in entry.stated else entry.stated
    return f"{entry.time:%A} {entry.time.day} {entry.time:%B %Y}"
