"""An item's pixels: its thumbnail, or the original in a form that browsers show."""

import io
import re
import threading
from contextlib import suppress
from functools import lru_cache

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
# Decoding and unpacking take much memory.
_heavy_work = threading.Semaphore(2)


def thumbnail(pictures: PictureReader, picture: str | None) -> Response:
    jpeg = pictures.thumbnail(picture or "")
    if jpeg is None:
        raise HTTPException(404, "the store has no picture of this item")
    return Response(jpeg, 200, {"Cache-Control": "private, max-age=86400"}, "image/jpeg")


def full(pictures: PictureReader, picture: str | None, path: str | None, wanted: str) -> Response:
    """The original or, if it has moved or changed, the thumbnail. `wanted` is a Range header."""
    with suppress(OSError, InputError):
        if picture and (file := _original(pictures, picture, path)):
            if file.path and file.suffix in TYPES:
                return FileResponse(file.path, media_type=TYPES[file.suffix])
            with _heavy_work:
                if file.suffix in TYPES:
                    return _from_memory(_unpacked(file), TYPES[file.suffix], wanted)
                return Response(_as_jpeg(file), media_type="image/jpeg")
    response = thumbnail(pictures, picture)
    del response.headers["Cache-Control"]
    return response


def _original(pictures: PictureReader, picture: str, path: str | None) -> MediaFile | None:
    """A file that a run decoded `picture` from. `path` is a mere hint: a table may name any."""
    file = find_original(pictures, picture, [path or ""]) or find_original(
        pictures, picture, pictures.locations([picture]).get(picture, [])
    )
    return file if file and (file.path or file.size <= LARGEST_FROM_ARCHIVE) else None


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
