"""Open a picture's header, whatever its size."""

import struct
from contextlib import suppress
from types import SimpleNamespace
from typing import IO, cast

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

_FRAME_MARKERS = {
    marker.to_bytes(2)
    for marker, (_, _, handler) in JpegImagePlugin.MARKER.items()
    if handler is JpegImagePlugin.SOF
}


class _SizeHider:
    """A JPEG's header, in which the frame has one pixel. The true size is kept aside."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self.tell = stream, stream.tell
        self._before = b""
        self.size = 0, 0

    def read(self, count: int) -> bytes:
        data = self._stream.read(count)
        # A segment is read whole, after two bytes of marker and two of length.
        if len(data) > 5 and self._before[:2] in _FRAME_MARKERS:
            height, width = struct.unpack_from(">HH", data, 1)
            self.size = width, height
            data = data[:1] + struct.pack(">HH", 1, 1) + data[5:]
        self._before = (self._before + data[-4:])[-4:]
        return data


class _Jpeg(JpegImagePlugin.JpegImageFile):
    """Pillow's reader, less the count of pixels that it makes in the header."""

    def _open(self) -> None:
        stream = self.fp
        assert stream
        header = _SizeHider(stream)
        self.fp = cast(IO[bytes], header)
        super()._open()
        self.fp, self._size = stream, header.size


class _Avif(AvifImagePlugin.AvifImageFile):
    """Pillow's reader, which stops at 45 megapixels, held to about the stated size instead."""

    def _open(self) -> None:
        super()._open()
        get_frame, most = self._decoder.get_frame, 2 * self.width * self.height
        self._decoder = SimpleNamespace(
            get_frame=lambda frame, limit: get_frame(frame, max(limit, most))
        )


class _Tiff(TiffImagePlugin.TiffImageFile):
    """Pillow's reader, less the count of pixels that it makes in the header."""

    _stored: tuple[int, int] | None = None
    _in_header = False

    @property
    def _tile_size(self) -> tuple[int, int] | None:
        return (1, 1) if self._in_header else self._stored

    @_tile_size.setter
    def _tile_size(self, size: tuple[int, int] | None) -> None:
        self._stored = size

    def _setup(self) -> None:
        self._in_header = True
        super()._setup()
        self._in_header = False


# Naming the formats keeps files from plug-ins that start other programs, such as PostScript's.
_FORMATS: tuple[type[ImageFile], ...] = (
    _Jpeg,
    PngImagePlugin.PngImageFile,
    pillow_heif.HeifImageFile,
    WebPImagePlugin.WebPImageFile,
    _Tiff,
    GifImagePlugin.GifImageFile,
    BmpImagePlugin.BmpImageFile,
    _Avif,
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
