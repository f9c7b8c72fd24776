"""A folder of copies, with their credits."""

import struct
from pathlib import Path

import polars as pl

from eventlens.base.csv_writer import write_csv
from eventlens.base.errors import InputError
from eventlens.base.file_names import safe
from eventlens.present.share.album import Album, Entry
from eventlens.present.share.coordinates import Censor
from eventlens.present.share.pixels import Pixels
from eventlens.present.share.scrub import copy_clean

CREDITS = "credits.csv"
_COLUMNS = ["file", "title", "credit", "licence", "taken", "link", "path", "note"]


def write_copies(album: Album, pixels: Pixels, folder: Path) -> list[str | None]:
    """Numbered in order of time. Returns a remark on each copy that falls short."""
    rows, digits = [], max(3, len(str(len(album.entries))))
    for entry in album.entries:
        stem = folder / safe(f"{entry.pick:0{digits}}-{entry.file.stem}")
        file, note = _copy(entry, album.censor, pixels, stem)
        facts = entry.title or None, entry.credit, entry.licence, entry.stated, entry.link
        rows.append((file, *facts, entry.path, note))
    table = pl.DataFrame(rows, dict.fromkeys(_COLUMNS, pl.String), orient="row")
    if not table["file"].count():
        raise InputError(f"event {album.event.id} has no pictures to copy. Share it as a story.")
    with (folder / CREDITS).open("wb") as output:
        write_csv(table if table["path"].count() else table.drop("path"), output)
    return table["note"].to_list()


def _copy(
    entry: Entry, censor: Censor | None, pixels: Pixels, stem: Path
) -> tuple[str | None, str | None]:
    cause = "the original is not at hand"
    if original := pixels.original(entry.picture):
        try:
            return copy_clean(*original, entry, censor, stem).name, None
        except (InputError, ValueError, TypeError, struct.error):
            cause = "the original cannot be cleared of its metadata"
    if thumbnail := pixels.thumbnail(entry.picture):
        return copy_clean(
            thumbnail, "", entry, censor, stem
        ).name, f"only a small preview, as {cause}"
    return None, "left out for lack of a picture"
