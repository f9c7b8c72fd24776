"""A contact sheet: rows of uncropped pictures, each with its time and credit."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from eventlens.base.errors import InputError
from eventlens.present.share.album import Album, Entry
from eventlens.present.share.pixels import Pixels

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont
Tile = tuple[Entry, Image.Image]

_WIDTH, _MARGIN, _GAP, _HEADER, _CAPTION = 2000, 70, 18, 230, 84
_INNER = _WIDTH - 2 * _MARGIN
_INK, _FAINT = "#1d1b19", "#6b665f"
# Pillow's own font has few letters, so the system's are tried first.
_FONTS = [
    *("NotoSans-Regular.ttf", "DejaVuSans.ttf", "segoeui.ttf", "Helvetica.ttc"),
    *("NotoSansCJK-Regular.ttc", "msyh.ttc", "malgun.ttf", "Nirmala.ttf", "Arial Unicode.ttf"),
    *("NotoSansDevanagari-Regular.ttf", "NotoSansThai-Regular.ttf"),
]


def write_sheet(album: Album, pixels: Pixels, path: Path) -> list[str | None]:
    found = [(entry, pixels.image(entry.picture, 720)) for entry in album.entries]
    tiles = [(entry, image) for entry, image in found if image]
    if not tiles:
        raise InputError(
            f"event {album.event.id} has no pictures for a sheet. Share it as a story."
        )
    rows = list(_rows(tiles, 420 if len(tiles) <= 12 else 330))
    bottom = _HEADER + sum(height + _CAPTION for _, height in rows)
    sheet = Image.new("RGB", (_WIDTH, bottom + _MARGIN - _GAP), "white")
    draw = ImageDraw.Draw(sheet)
    what, where = album.heading
    _write(draw, (_MARGIN, 56), what, 68, _INNER, _INK)
    count = f"{len(tiles)} of {album.event.items:,}"
    _write(draw, (_MARGIN, 148), " · ".join(filter(None, [where, count])), 32, _INNER, _FAINT)
    top = _HEADER
    for row, height in rows:
        left = _MARGIN
        for entry, image in row:
            width = max(1, round(height * image.width / image.height))
            sheet.paste(image.resize((width, height), Image.Resampling.LANCZOS), (left, top))
            when = (entry.stated or "")[:16].replace("T", " ")
            terms = " · ".join(filter(None, [when, entry.licence]))
            _write(draw, (left, top + height + 8), entry.credit or "", 21, width, _INK)
            _write(draw, (left, top + height + 36), terms, 17, width, _FAINT)
            left += width + _GAP
        top += height + _CAPTION
    # A PDF would take its title from the file's name.
    sheet.save(path, quality=90, resolution=_WIDTH / 8.27, title=album.event.name)
    return [None if image else "left out for lack of a picture" for _, image in found]


def _rows(tiles: list[Tile], tallest: int) -> Iterator[tuple[list[Tile], int]]:
    """Each row with the height at which it fills the width."""
    row: list[Tile] = []
    for tile in tiles:
        row.append(tile)
        height = (_INNER - _GAP * (len(row) - 1)) / sum(i.width / i.height for _, i in row)
        if height <= tallest:
            yield row, max(1, int(height))
            row = []
    if row:
        yield row, tallest * 9 // 10


def _write(
    draw: ImageDraw.ImageDraw, at: tuple[int, int], text: str, size: int, room: int, ink: str
) -> None:
    text = " ".join(text[:200].split())
    font = min(_fonts(size), key=lambda font: sum(_lacks(font, letter) for letter in set(text)))
    while len(text) > 1 and font.getlength(text) > room:
        text = f"{text[:-2]}…"
    draw.text(at, text, ink, font)


@cache
def _fonts(size: int) -> list[Font]:
    fonts: list[Font] = []
    for name in _FONTS:
        with suppress(OSError):
            fonts.append(ImageFont.truetype(name, size))
    return [*fonts, ImageFont.load_default(size)]


@cache
def _lacks(font: Font, letter: str) -> bool:
    return bytes(font.getmask(letter)) == bytes(font.getmask("\U0010fffd"))
