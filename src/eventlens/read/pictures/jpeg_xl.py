"""JPEG XL (ISO/IEC 18181), which Pillow does not read."""

from contextlib import suppress
from typing import IO

import numpy as np
from PIL import Image

from eventlens.read.pictures.boxes import boxes

_CODESTREAM = b"\xff\x0a"
_CONTAINER = b"\0\0\0\x0cJXL \r\n\x87\n"
_MAX_BLOCK = 16 << 20
_RATIOS = [(1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1)]


def is_jpeg_xl(stream: IO[bytes]) -> bool:
    stream.seek(0)
    return stream.read(len(_CONTAINER)).startswith((_CODESTREAM, _CONTAINER))


def stated_size(stream: IO[bytes]) -> tuple[int, int]:
    """The width and height in the header, which the codec tells only after decoding."""
    bits = int.from_bytes(_header(stream), "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << count)
        return value

    def side() -> int:
        return 8 * (take(5) + 1) if is_small else take((9, 13, 18, 30)[take(2)]) + 1

    is_small = take(1)
    height = side()
    if ratio := take(3):
        across, down = _RATIOS[ratio - 1]
        return height * across // down, height
    return side(), height


def _header(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    start = stream.read(16)
    if start.startswith(_CONTAINER):
        # A codestream may come in parts, each after its number.
        parts = (box for box in boxes(stream) if box.kind in (b"jxlc", b"jxlp"))
        start = b"".join(box.read(stream, 20)[4 * (box.kind == b"jxlp") :] for box in parts)
    if not start.startswith(_CODESTREAM):
        raise ValueError("not a picture, or its header is damaged")
    return start[2:16]


def metadata_blocks(stream: IO[bytes]) -> dict[str, bytes]:
    """The EXIF and XMP blocks, under the names that Pillow's `info` has for them."""
    from imagecodecs import brotli_decode

    stream.seek(0)
    found: dict[str, bytes] = {}
    for box in boxes(stream) if stream.read(len(_CONTAINER)) == _CONTAINER else ():
        if box.kind not in (b"Exif", b"xml ", b"brob"):
            continue
        kind, content = box.kind, box.read(stream, _MAX_BLOCK)
        with suppress(RuntimeError):  # One damaged block does not cost the other.
            if kind == b"brob":
                kind, content = content[:4], bytes(brotli_decode(content[4:], out=_MAX_BLOCK))
            if kind == b"Exif":
                found.setdefault("exif", content[4 + int.from_bytes(content[:4]) :])
            elif kind == b"xml ":
                found.setdefault("xmp", content)
    return found


def pixels(stream: IO[bytes]) -> Image.Image:
    """The first frame. The codec turns it upright, so EXIF's orientation does not apply."""
    from imagecodecs import jpegxl_decode

    stream.seek(0)
    levels = jpegxl_decode(stream.read(), index=0, numthreads=1)
    if levels.dtype.kind == "f":
        levels = np.nan_to_num(levels).clip(0, 1) * 255 + 0.5
    elif levels.dtype.itemsize > 1:
        # Samples of 10 or 12 bits come unscaled.
        depth = next(bits for bits in (10, 12, 16) if int(levels.max()) < 1 << bits)
        levels = levels >> depth - 8
    return Image.fromarray(levels.astype(np.uint8, copy=False))
