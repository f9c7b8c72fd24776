"""Open a picture's header, whatever its size."""

import struct
from contextlib import suppress
from typing import IO

import pillow_heif
from PIL import (
    AvifImagePlugin,
    BmpImagePlugin,
    GifImagePlugin,
    Image,
    JpegImagePlugin,
    PngImagePlugin,
    TiffImagePlugin,
    UnidentifiedImageError,
    WebPImagePlugin,
)
from PIL.ImageFile import ImageFile

# Naming the formats keeps files from plug-ins that start other programs, such as PostScript's.
_FORMATS: tuple[type[ImageFile], ...] = (
    JpegImagePlugin.JpegImageFile,
    PngImagePlugin.PngImageFile,
    pillow_heif.HeifImageFile,
    WebPImagePlugin.WebPImageFile,
    TiffImagePlugin.TiffImageFile,
    GifImagePlugin.GifImageFile,
    BmpImagePlugin.BmpImageFile,
    AvifImagePlugin.AvifImageFile,
)

pillow_heif.register_heif_opener()


def open_still(stream: IO[bytes]) -> ImageFile:
    """As `Image.open`, but the caller must check the size before it loads the pixels.

    Pillow counts pixels before scaled decoding, and would refuse a phone's 200-megapixel JPEG.
    Its limit is shared with the program that uses this library, so is not ours to raise.
    """
    stream.seek(0)
    start = stream.read(16)
    for format in _FORMATS:
        _, accepts = Image.OPEN[str(format.format)]
        with suppress(SyntaxError, IndexError, TypeError, struct.error):
            if accepts and accepts(start) is True:
                stream.seek(0)
                return format(stream)
    raise UnidentifiedImageError("not a picture")
