"""The best picture that the store has for an item."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from PIL import Image

from eventlens.errors import InputError
from eventlens.read.media.archives import list_members
from eventlens.read.media.files import MediaFile
from eventlens.store.copies import IN_ARCHIVE
from eventlens.vision.decode import UnreadablePicture, content_id, open_image
from eventlens.vision.pictures import Pictures


class Pixels:
    """Reads only files that the store itself has scanned, and never a row's `path`."""

    def __init__(self, pictures: Pictures, ids: Iterable[str]) -> None:
        self._pictures = pictures
        self._locations = pictures.locations(ids)
        self._members = cache(_members)

    def original(self, id: str | None) -> tuple[bytes | Path, str] | None:
        """The file and its location, if it is still there and still the same."""
        for location in self._locations.get(id or "", []):
            with suppress(OSError, KeyError, InputError):
                data: bytes | Path = Path(location)
                if not Path(location).is_file():
                    data = self._members(location.partition(IN_ARCHIVE)[0])[location].read()
                if content_id(data) == id:
                    return data, location
        return None

    def thumbnail(self, id: str | None) -> bytes | None:
        return self._pictures.thumbnail(id) if id else None

    def image(self, id: str | None, long_side: int) -> Image.Image | None:
        """Upright and without metadata."""
        if original := self.original(id):
            with suppress(UnreadablePicture):
                return open_image(*original, long_side)
        thumbnail = self.thumbnail(id)
        return open_image(thumbnail, "", long_side) if thumbnail else None


def _members(archive: str) -> dict[str, MediaFile]:
    return {file.location: file for file in list_members([Path(archive)]).files}
