"""The best picture that the store has for an item."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from PIL import Image

from eventlens.base.errors import InputError
from eventlens.read.pictures.decode import UnreadablePicture, open_image
from eventlens.read.pictures.pictures import PictureReader
from eventlens.store.originals import find_original


class Pixels:
    """Reads only files that the store itself has scanned, and never a row's `path`."""

    def __init__(self, pictures: PictureReader, ids: Iterable[str]) -> None:
        self._pictures = pictures
        self._locations = pictures.locations(ids)

    def original(self, id: str | None) -> tuple[bytes | Path, str] | None:
        """The file and its location, if it is still there and still the same."""
        file = id and find_original(self._pictures, id, self._locations.get(id, []))
        with suppress(OSError, InputError):
            return (file.path or file.read(), file.location) if file else None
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
