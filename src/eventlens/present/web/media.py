"""An item's pixels: its thumbnail, or the original in a form that browsers show."""

import io
import re
import threading
from functools import lru_cache
from pathlib import Path

from fastapi import HTTPException
from fastapi.responses import FileResponse, Response

from eventlens.base.errors import InputError
from eventlens.base.suffixes import VIDEOS
from eventlens.read.media.files import MediaFile
from eventlens.read.pictures.pictures import PictureReader
from eventlens.store.originals import find_original

LONG_SIDE = 2560
LARGEST_FROM_ARCHIVE = 256 << 20
TYPES = {
    **dict.fromkeys((".jpg", ".jpeg", ".jpe", ".jfif"), "image/jpeg"),
    **{f".{name}": f"image/{name}" for name in ("png", "gif", "webp", "avif")},
    **dict.fromkeys(VIDEOS, "video/mp4"),  # Browsers tell containers apart by their content.
    **dict.fromkeys((".webm", ".mkv"), "video/webm"),
}
_GONE = "The file was moved, changed or deleted, or its disk is not connected."
_ELSEWHERE = "The original is not on this server."
_TOO_LARGE = "The file is too large to open inside its archive. Unpack that, and add the folder."
_UNREADABLE = "The file cannot be read."
# Decoding and unpacking take much memory.
_heavy_work = threading.Semaphore(2)


def thumbnail(pictures: PictureReader, picture: str | None) -> Response:
    jpeg = pictures.thumbnail(picture or "")
    if jpeg is None:
        raise HTTPException(404, "the store has no picture of this item")
    return Response(jpeg, 200, {"Cache-Control": "private, max-age=86400"}, "image/jpeg")


def full(pictures: PictureReader, picture: str | None, path: str | None, wanted: str) -> Response:
    """The original, or else the thumbnail with a header that says why. `wanted` is a Range."""
    try:
        file = _original(pictures, picture, path) if picture else None
        if file and (file.path or file.size <= LARGEST_FROM_ARCHIVE):
            return _for_browsers(file, wanted)
        cause = _TOO_LARGE if file else _GONE if _was_on_disk(pictures, picture) else _ELSEWHERE
    except (OSError, InputError):
        cause = _UNREADABLE
    response = thumbnail(pictures, picture)
    del response.headers["Cache-Control"]
    response.headers["Eventlens-Preview"] = cause
    return response


def _original(pictures: PictureReader, picture: str, path: str | None) -> MediaFile | None:
    """A file that a run decoded `picture` from. `path` is a mere hint: a table may name any."""
    return find_original(pictures, picture, [path or ""]) or find_original(
        pictures, picture, pictures.locations([picture]).get(picture, [])
    )


def _was_on_disk(pictures: PictureReader, picture: str | None) -> bool:
    locations = pictures.locations([picture]).get(picture, []) if picture else []
    return any(Path(location).is_absolute() for location in locations)


def _for_browsers(file: MediaFile, wanted: str) -> Response:
    media_type = TYPES.get(file.suffix)
    if file.path and file.suffix in VIDEOS:
        return FileResponse(file.path, media_type=media_type)
    with _heavy_work:
        if not media_type or (file.suffix not in VIDEOS and _would_lie_wrong(file)):
            return Response(_as_jpeg(file), media_type="image/jpeg")
        if file.path:
            return FileResponse(file.path, media_type=media_type)
        return _from_memory(_unpacked(file), media_type, wanted)


def _would_lie_wrong(file: MediaFile) -> bool:
    """Only in a JPEG do all browsers follow the EXIF orientation."""
    from eventlens.read.pictures.decode import orientation
    from eventlens.read.pictures.stills import open_still

    with file.path.open("rb") if file.path else io.BytesIO(_unpacked(file)) as stream:
        image = open_still(stream)
        return image.format != "JPEG" and orientation(image) != 1


@lru_cache(maxsize=1)
def _unpacked(file: MediaFile) -> bytes:
    """Kept, as a player asks for one video many times."""
    return file.read()


def _as_jpeg(file: MediaFile) -> bytes:
    from eventlens.read.pictures.decode import open_image

    jpeg = io.BytesIO()
    open_image(file.path or file.read(), file.name, LONG_SIDE).save(jpeg, "JPEG", quality=88)
    return jpeg.getvalue()


def _from_memory(data: bytes, media_type: str, wanted: str) -> Response:
    headers = {"Accept-Ranges": "bytes"}
    # HTTP lets a server answer any other form of range with the whole.
    if not (asked := re.fullmatch(r"bytes=(\d{1,18})-(\d{0,18})", wanted)):
        return Response(data, 200, headers, media_type)
    start, end = int(asked[1]), min(int(asked[2] or len(data)) + 1, len(data))
    if start >= end:
        raise HTTPException(416, "no such range", {"Content-Range": f"bytes */{len(data)}"})
    headers["Content-Range"] = f"bytes {start}-{end - 1}/{len(data)}"
    return Response(memoryview(data)[start:end], 206, headers, media_type)
