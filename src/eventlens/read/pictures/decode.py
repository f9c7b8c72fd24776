"""One cheap decode a picture: an upright thumbnail, a hash and a small descriptor."""

import io
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePath
from typing import IO

import numpy as np
import xxhash
from PIL import Image, ImageCms, UnidentifiedImageError
from PIL.ExifTags import Base as Tag
from PIL.JpegImagePlugin import JpegImageFile

from eventlens.base.errors import InputError
from eventlens.base.suffixes import RAWS, VIDEOS
from eventlens.read.pictures import jpeg_xl
from eventlens.read.pictures.basic import describe
from eventlens.read.pictures.sketch import sketch
from eventlens.read.pictures.stills import open_still
from eventlens.read.pictures.videos import open_video

THUMBNAIL_SIDE = 400
SMALLEST_PREVIEW = 320
"""A preview or scaled decoding with this long side is taken for the thumbnail."""
MAX_PIXELS = 170_000_000
"""Counted after scaled decoding."""
CONTAINERS = "mov,avi,matroska,mpeg,mpegts,asf"
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

Source = io.BytesIO | str
Size = tuple[int, int]


class UnreadablePicture(InputError):
    """The message is the cause alone; the caller names the file."""


@dataclass(frozen=True)
class Picture:
    """The size is the upright original's. The thumbnail is a JPEG with no metadata."""

    width: int
    height: int
    thumbnail: bytes
    hash: bytes
    descriptor: np.ndarray
    sharpness: float


def content_id(data: bytes | Path) -> str:
    """The same for the same bytes, wherever they lie."""
    if isinstance(data, bytes):
        return xxhash.xxh3_128_hexdigest(data)
    digest = xxhash.xxh3_128()
    with data.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def decode(data: bytes | Path, name: str) -> Picture:
    """Everything that is kept of a picture's pixels. A video gives one frame."""
    image, (width, height) = _read(data, name, THUMBNAIL_SIDE, SMALLEST_PREVIEW)
    thumbnail = io.BytesIO()
    image.save(thumbnail, "JPEG", quality=80)
    grey = image.convert("L")
    return Picture(
        width, height, thumbnail.getvalue(), sketch(grey), describe(image), _sharpness(grey)
    )


def open_image(data: bytes | Path, name: str, long_side: int) -> Image.Image:
    """The picture upright, in sRGB, without metadata and no larger than `long_side`."""
    return _read(data, name, long_side, long_side)[0]


def _read(data: bytes | Path, name: str, long_side: int, enough: int) -> tuple[Image.Image, Size]:
    suffix = PurePath(name).suffix.lower()
    reader = _frame if suffix in VIDEOS else _raw if suffix in RAWS else _still
    try:
        image, size, turn = reader(
            io.BytesIO(data) if isinstance(data, bytes) else str(data), enough
        )
        image = _scaled_rgb(image, long_side)
    except UnidentifiedImageError:
        raise UnreadablePicture("not a picture, or its header is damaged") from None
    except Image.DecompressionBombError:
        raise UnreadablePicture("too many pixels") from None
    except Exception as error:  # Each codec has its own errors for a damaged file.
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise UnreadablePicture(cause.strip()) from error
    if turn in _TURNS:
        image = image.transpose(_TURNS[turn])
    image.info = {}
    return image, (size[1], size[0]) if turn in (5, 6, 7, 8) else size


def _still(source: Source, enough: int) -> tuple[Image.Image, Size, int]:
    """The pixels, the full size and the EXIF orientation that is still to be applied."""
    with Path(source).open("rb") if isinstance(source, str) else source as stream:
        if jpeg_xl.is_jpeg_xl(stream):
            _check_size(*jpeg_xl.stated_size(stream))
            upright = jpeg_xl.pixels(stream)
            return upright, upright.size, 1
        return _by_pillow(stream, enough)


def _by_pillow(stream: IO[bytes], enough: int) -> tuple[Image.Image, Size, int]:
    image = open_still(stream)
    size = image.size
    if isinstance(image, JpegImageFile) and max(size) >= 8 * enough:
        from eventlens.read.pictures.jpeg import block_means

        _check_size(size[0] // 3, size[1] // 3)
        stream.seek(0)
        if small := block_means(image, stream.read()):
            small.info = image.info
            return small, size, orientation(image)
    image.draft(None, _fitted(size, enough))
    _check_size(*image.size)
    image.load()
    # HEIF and TIFF are turned as they load, and their tag is then cleared.
    return image, size, orientation(image)


def orientation(image: Image.Image) -> int:
    try:
        return image.getexif().get(Tag.Orientation, 1)
    except Exception:  # Damaged metadata does not spoil the pixels.
        return 1


def _raw(source: Source, enough: int) -> tuple[Image.Image, Size, int]:
    import rawpy

    with rawpy.imread(source) as raw:
        size = raw.sizes.width, raw.sizes.height
        _check_size(*size)
        turn = {3: 3, 5: 8, 6: 6}.get(raw.sizes.flip, 1)
        try:
            preview = raw.extract_thumb().data
        except rawpy.LibRawError:
            preview = raw.postprocess(half_size=True, use_camera_wb=True, user_flip=0)
        if isinstance(preview, bytes):
            return _still(io.BytesIO(preview), enough)[0], size, turn
        return Image.fromarray(preview), size, turn


def _frame(source: Source, enough: int) -> tuple[Image.Image, Size, int]:
    """The key frame before the middle, as many videos start black."""
    import av

    # A playlist named like a video must not open other files or addresses.
    with open_video(source, {"format_whitelist": CONTAINERS}) as video:
        if not video.streams.video:
            raise UnreadablePicture("the video has no pictures")
        stream = video.streams.video[0]
        _check_size(stream.codec_context.width, stream.codec_context.height)
        frame = None
        for start in ((video.duration or 0) // 2, 0):
            with suppress(av.FFmpegError):
                video.seek(start)
                frame = next(video.decode(stream), None)
            if frame is not None:
                size = frame.width, frame.height
                width, height = _fitted(size, 2 * enough)
                turn = {90: 8, 180: 3, 270: 6}.get(frame.rotation % 360, 1)
                return frame.to_image(width=width, height=height), size, turn
    raise UnreadablePicture("no frame of the video can be decoded")


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadablePicture(f"too many pixels: the limit is {MAX_PIXELS // 10**6} million")


def _fitted(size: Size, long_side: int) -> Size:
    scale = min(1, long_side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _scaled_rgb(image: Image.Image, long_side: int) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        levels = np.nan_to_num(np.asarray(_shrunk(image.convert("F"), long_side)))
        white = next((top for top in (1, 255, 65535) if levels.max() <= top), levels.max())
        image = Image.fromarray((levels.clip(0) * (255 / white)).astype(np.uint8))
    if image.has_transparency_data:
        image = _shrunk(image.convert("RGBA"), long_side)
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    if image.mode not in ("RGB", "CMYK", "L"):
        image = image.convert("RGB")
    image = _shrunk(image, long_side)
    if profile and (transform := _to_srgb(profile, image.mode)):
        return transform.apply(image)
    return image.convert("RGB")


def _shrunk(image: Image.Image, long_side: int) -> Image.Image:
    return image.resize(_fitted(image.size, long_side), Image.Resampling.HAMMING, reducing_gap=2)


@lru_cache(maxsize=16)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None where the colours are sRGB already, or the profile does not fit the pixels."""
    with suppress(OSError, ImageCms.PyCMSError):
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if "sRGB" not in ImageCms.getProfileDescription(source):
            return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    return None


def _sharpness(grey: Image.Image) -> float:
    """The root mean square step between neighbouring pixels, from 0 to 1."""
    levels = np.asarray(grey, np.float32)
    steps = (levels[1:] - levels[:-1], levels[:, 1:] - levels[:, :-1])
    return float(np.sqrt(sum(np.square(step).sum() for step in steps) / (2 * levels.size)) / 255)
