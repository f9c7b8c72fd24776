"""Choose what to share, and put the result in place whole or not at all."""

import shutil
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple
from zipfile import ZipFile

import polars as pl

from eventlens.base.choices import ShareFormat
from eventlens.base.errors import InputError
from eventlens.base.event_columns import SEPARATOR
from eventlens.base.file_names import safe
from eventlens.event import Event, Story
from eventlens.present.share.album import Album, make_album, with_live_videos
from eventlens.store.database import open_pictures
from eventlens.store.shown import as_members

if TYPE_CHECKING:
    from eventlens.read.pictures.pictures import PictureReader

SHOWN, MOST_SHOWN = 24, 300
"""The items on a story or a sheet, by default and at most."""
_SUFFIXES = {"story": (".html", ".htm"), "sheet": (".jpg", ".jpeg", ".png", ".pdf")}
_DOWNLOADS = {
    "story": (".html", "text/html"),
    "sheet": (".jpg", "image/jpeg"),
    "copies": (".zip", "application/zip"),
    "xmp": (" xmp.zip", "application/zip"),
}


@dataclass(frozen=True)
class Shared:
    path: Path
    items: int
    shortfalls: dict[str, int]  # How many of the items each remark applies to.


class Download(NamedTuple):
    path: Path  # Its name is the one to offer.
    media_type: str
    shortfalls: dict[str, int]


class Shareable(NamedTuple):
    """An event or story, and where its summary of so many items and its pictures come from."""

    event: Event | Story
    items: pl.DataFrame  # Those of its members that may be shared.
    summary: Callable[[int], pl.DataFrame]
    pictures: Callable[[], AbstractContextManager["PictureReader"]]
    pins: dict[int, pl.DataFrame]  # The stored rows of pinned covers, by event.


def guess_format(path: Path) -> str:
    for format, suffixes in _SUFFIXES.items():
        if path.suffix.lower() in suffixes:
            return format
    raise InputError(f"{path}: the name tells no format. Add --format {'|'.join(ShareFormat)}.")


def write(
    store: Path,
    shareable: Shareable,
    format: str,
    path: Path,
    *,
    n: int | None = None,
    exact_places: bool = False,
    paths: bool = False,
    overwrite: bool = False,
) -> Shared:
    _check_request(format, n)
    _check_target(format, path, overwrite)
    if store.resolve() in path.resolve().parents:
        raise InputError(f"{path} is among the store's own files. Choose another place.")
    if path.is_file() and _is_original(store, path):
        raise InputError(f"{path} is one of the store's pictures. Choose another name.")
    n = n or (SHOWN if format in _SUFFIXES else None)
    album = _album(shareable, format, n, exact_places, paths)
    target = path.resolve()
    # Inside an empty folder that is there already, as its parent may not be ours to write to.
    home = target if target.is_dir() else target.parent
    with TemporaryDirectory(".tmp", ".eventlens-", home) as scratch:
        draft = Path(scratch, f"draft{path.suffix}")
        remarks = _render(shareable, album, format, draft)
        if target.is_dir():
            for file in list(draft.iterdir()):
                shutil.move(file, target)
        else:
            draft.replace(target)
    return Shared(path, len(album.entries), _tally(remarks))


def pack(
    shareable: Shareable, format: str, folder: Path, *, n: int | None, exact_places: bool
) -> Download:
    """One file, made in an empty `folder` that the caller removes. A folder comes as a zip.

    Without `n`, it holds all items.
    """
    _check_request(format, n)
    suffix, media_type = _DOWNLOADS[format]
    album = _album(shareable, format, n, exact_places, paths=False)
    file = folder / (safe(album.event.name.replace(SEPARATOR, ", ")) + suffix)
    target = file if format in _SUFFIXES else folder / "files"
    remarks = _render(shareable, album, format, target)
    if target != file:
        with ZipFile(file, "x") as archive:
            for member in sorted(target.rglob("*")):
                archive.write(member, member.relative_to(target))
        shutil.rmtree(target)
    return Download(file, media_type, _tally(remarks))


def _tally(remarks: list[str | None]) -> dict[str, int]:
    return dict(Counter(filter(None, remarks)))


def _album(
    shareable: Shareable, format: str, n: int | None, exact_places: bool, paths: bool
) -> Album:
    rows = shareable.summary(n) if n else shareable.items
    if rows.is_empty():
        raise InputError(f"there is no {'picture' if format == 'sheet' else 'item'} to share here")
    if n and format not in _SUFFIXES:
        rows = with_live_videos(shareable.event.members, rows)
    # Of a story's pins, the one that leads its card.
    cover = as_members(shareable.pins[max(shareable.pins)]) if shareable.pins else None
    return make_album(shareable.event, rows, exact_places, paths, cover)


def _check_request(format: str, n: int | None) -> None:
    if format not in list(ShareFormat):
        raise InputError(f"the format is one of {', '.join(ShareFormat)}, not {format!r}")
    if n is not None and n < 1:
        raise InputError(f"share at least 1 item, not {n}")
    if n and n > MOST_SHOWN and format in _SUFFIXES:
        raise InputError(f"a {format} holds at most {MOST_SHOWN} items. Share copies for more.")


def _check_target(format: str, path: Path, overwrite: bool) -> None:
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}")
    if format not in _SUFFIXES:
        if path.exists() and not (path.is_dir() and not any(path.iterdir())):
            raise InputError(f"{path} is in use. Name a new or empty folder.")
    elif path.suffix.lower() not in _SUFFIXES[format]:
        raise InputError(f"{path}: a {format}'s name ends in {' or '.join(_SUFFIXES[format])}")
    elif path.is_dir():
        raise InputError(f"{path} is a folder")
    elif path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or add --overwrite.")


def _is_original(store: Path, path: Path) -> bool:
    from eventlens.read.pictures.decode import content_id

    with open_pictures(store) as pictures:
        return pictures.has(content_id(path))


def _render(shareable: Shareable, album: Album, format: str, draft: Path) -> list[str | None]:
    from eventlens.present.share import copies, pixels, sheet, story, xmp

    if format not in _SUFFIXES:
        draft.mkdir()
    with shareable.pictures() as pictures:
        ids = (entry.picture for entry in (*album.entries, album.cover) if entry and entry.picture)
        source = pixels.Pixels(pictures, ids)
        if format == "story":
            story.write_story(album, source, draft)
            return []
        writers = {"sheet": sheet.write_sheet, "copies": copies.write_copies}
        return writers.get(format, xmp.write_sidecars)(album, source, draft)
