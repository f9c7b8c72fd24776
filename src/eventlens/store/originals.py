"""Find the file that a run decoded a picture from. A row's `path` alone is never believed."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from eventlens.base.errors import InputError
from eventlens.read.media.archives import list_members
from eventlens.read.media.files import MediaFile
from eventlens.read.pictures.pictures import PictureReader
from eventlens.store.file_copies import IN_ARCHIVE


def find_original(
    pictures: PictureReader, picture: str, locations: Sequence[str]
) -> MediaFile | None:
    """The first of `locations` that the store scanned as `picture`, and that still holds it."""
    for location, (stamp, note) in pictures.recall(locations).items():
        with suppress(OSError, InputError):
            file = json.loads(note).get("id") == picture and _file_at(location)
            if file and (stamp.endswith(f" {file.stamp}") or _content(file) == picture):
                return file
    return None


def _file_at(location: str) -> MediaFile | None:
    if Path(location).is_file():
        return MediaFile.on_disk(Path(location), Path(location).name)
    archive = Path(location.partition(IN_ARCHIVE)[0])
    return (
        _members(archive, archive.stat().st_mtime_ns).get(location) if archive.is_file() else None
    )


@lru_cache(maxsize=8)
def _members(archive: Path, modified: int) -> dict[str, MediaFile]:
    return {file.location: file for file in list_members([archive]).files}


@lru_cache(maxsize=1024)
def _content(file: MediaFile) -> str:
    from eventlens.read.pictures.decode import content_id

    return content_id(file.path or file.read())
