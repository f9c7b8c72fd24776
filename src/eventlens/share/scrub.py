"""Copy a picture or video with only the metadata that we choose. What is unknown is left out."""

import io
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

from PIL import Image
from PIL.ExifTags import GPS, IFD
from PIL.ExifTags import Base as Tag

from eventlens.read.media.files import suffix_of
from eventlens.share.album import Entry
from eventlens.suffixes import RAWS, VIDEOS
from eventlens.videos import open_video
from eventlens.vision.decode import CONTAINERS, open_image

_MAIN_TAGS = (Tag.Make, Tag.Model, Tag.Copyright)
_EXPOSURE_TAGS = (
    *(Tag.ExposureTime, Tag.FNumber, Tag.ISOSpeedRatings, Tag.FocalLength, Tag.LensModel),
    Tag.ColorSpace,
)
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_JPEG_COLOUR = (b"\xe2ICC_PROFILE\0", b"\xeeAdobe")
_PNG_CHUNKS = b"IHDR PLTE IDAT IEND tRNS gAMA cHRM sRGB iCCP cICP sBIT acTL fcTL fdAT"
_WEBP_CHUNKS = (b"VP8 ", b"VP8L", b"ICCP", b"ANIM", b"ANMF", b"ALPH")
_LONGEST_SIDE = 65_500  # A JPEG's.


def copy_clean(data: bytes | Path, name: str, entry: Entry, stem: Path) -> Path:
    """Write the copy at `stem` plus the suffix that suits it."""
    suffix = suffix_of(name)
    if suffix in VIDEOS:
        target = stem.with_name(stem.name + suffix)
        _remux(data, entry, target)
        return target
    suffix, content = _still(data if isinstance(data, bytes) else data.read_bytes(), name, entry)
    target = stem.with_name(stem.name + suffix)
    target.write_bytes(content)
    return target


def _still(data: bytes, name: str, entry: Entry) -> tuple[str, bytes]:
    if data.startswith(b"\xff\xd8"):
        return ".jpg", b"".join(_jpeg(data, _exif(data, entry)))
    if data.startswith(b"\x89PNG"):
        return ".png", b"".join(_png(data, _exif(data, entry)))
    if data[8:12] == b"WEBP":
        return ".webp", _webp(data, _exif(data, entry))
    output = io.BytesIO()
    if data.startswith(b"GIF8"):
        Image.open(io.BytesIO(data), formats=["GIF"]).save(output, "GIF", save_all=True, comment="")
        return ".gif", output.getvalue()
    exif = _exif(b"" if suffix_of(name) in RAWS else data, entry, turned=True)
    open_image(data, name, _LONGEST_SIDE).save(output, "JPEG", quality=95, exif=exif)
    return ".jpg", output.getvalue()


def _exif(data: bytes, entry: Entry, turned: bool = False) -> bytes:
    """The camera's model and exposure from the file; time, credit and place from the store."""
    exif = Image.Exif()
    details: dict[int, object] = {}
    with suppress(OSError, ValueError, SyntaxError), Image.open(io.BytesIO(data)) as image:
        old = image.getexif()
        tags = _MAIN_TAGS if turned else (*_MAIN_TAGS, Tag.Orientation)
        exif.update({tag: old[tag] for tag in tags if tag in old})
        exposure = old.get_ifd(IFD.Exif)
        details.update({tag: exposure[tag] for tag in _EXPOSURE_TAGS if tag in exposure})
    if entry.credit:
        exif[Tag.Artist] = entry.credit[:500].encode()
    if entry.time and entry.is_timed:
        details[Tag.DateTimeOriginal] = f"{entry.time:%Y:%m:%d %H:%M:%S}"
    if entry.position:
        lat, lon = entry.position
        exif[IFD.GPSInfo] = {
            GPS.GPSVersionID: bytes([2, 3, 0, 0]),
            GPS.GPSLatitudeRef: "NS"[lat < 0],
            GPS.GPSLatitude: _sexagesimal(lat),
            GPS.GPSLongitudeRef: "EW"[lon < 0],
            GPS.GPSLongitude: _sexagesimal(lon),
        }
    if details:
        exif[IFD.Exif] = details | {Tag.ExifVersion: b"0232"}
    return exif.tobytes()


def _sexagesimal(degrees: float) -> tuple[int, int, Fraction]:
    minutes, seconds = divmod(Fraction(round(abs(degrees) * 3_600_000), 1000), 60)
    return *divmod(minutes, 60), seconds


def _jpeg(data: bytes, exif: bytes) -> Iterator[bytes]:
    """Stop at the picture's end: previews and motion clips after it have places of their own."""
    yield b"\xff\xd8\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif
    marker = _MARKER.search(data, 2)
    while marker and (kind := marker[0][1]) != 0xD9:
        start, body = marker.start(), marker.end() + 2
        end = marker.end() + int.from_bytes(data[marker.end() : body])
        marker = _MARKER.search(data, end)
        if kind == 0xDA:  # The scan runs up to the next marker.
            yield data[start : marker.start() if marker else None]
        elif kind < 0xE0 or (bytes([kind]) + data[body:end]).startswith(_JPEG_COLOUR):
            yield data[start:end]
    yield b"\xff\xd9"


def _png(data: bytes, exif: bytes) -> Iterator[bytes]:
    yield data[:8]
    at, kind = 8, b""
    while at < len(data) and kind != b"IEND":
        kind, end = data[at + 4 : at + 8], at + 12 + int.from_bytes(data[at : at + 4])
        if kind in _PNG_CHUNKS.split():
            yield data[at:end]
        if kind == b"IHDR":
            chunk = b"eXIf" + exif.removeprefix(b"Exif\0\0")
            yield struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        at = end


def _webp(data: bytes, exif: bytes) -> bytes:
    chunks, at = [], 12
    while at < len(data):
        kind, size = data[at : at + 4], int.from_bytes(data[at + 4 : at + 8], "little")
        body = data[at + 8 : at + 8 + size]
        if kind == b"VP8X" and body:  # Its flags announce EXIF (8) and XMP (4).
            chunks.append((kind, bytes([body[0] & ~4 | 8]) + body[1:]))
        elif kind in _WEBP_CHUNKS:
            chunks.append((kind, body))
        at += 8 + size + size % 2
    if chunks and chunks[0][0] == b"VP8X":
        chunks.append((b"EXIF", exif.removeprefix(b"Exif\0\0")))
    content = b"WEBP" + b"".join(
        kind + struct.pack("<I", len(body)) + body + bytes(len(body) % 2) for kind, body in chunks
    )
    return b"RIFF" + struct.pack("<I", len(content)) + content


def _remux(data: bytes | Path, entry: Entry, target: Path) -> None:
    """Pictures and sound alone: data and subtitle tracks can hold a whole route."""
    import av

    given = io.BytesIO(data) if isinstance(data, bytes) else str(data)
    options = {"format_whitelist": CONTAINERS}
    try:
        with open_video(given, options) as source, av.open(str(target), "w") as copy:
            kept = [*source.streams.video[:1], *source.streams.audio[:1]]
            streams = {old.index: copy.add_stream_from_template(old, opaque=True) for old in kept}
            if entry.position:
                copy.metadata["location"] = "{:+09.5f}{:+010.5f}/".format(*entry.position)
            for packet in source.demux(kept):
                if packet.size:
                    packet.stream = streams[packet.stream.index]
                    copy.mux(packet)
    except (av.FFmpegError, ValueError) as error:
        target.unlink(missing_ok=True)
        raise ValueError("the video cannot be rewritten") from error
