"""Copy a picture or video with only the metadata that we choose. What is unknown is left out."""

import io
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image
from PIL.ExifTags import GPS, IFD
from PIL.ExifTags import Base as Tag

from eventlens.base.suffixes import RAWS, VIDEOS
from eventlens.present.share.album import Entry
from eventlens.present.share.coordinates import Censor
from eventlens.read.media.files import suffix_of
from eventlens.read.pictures.decode import CONTAINERS, open_image
from eventlens.read.pictures.stills import open_still
from eventlens.read.pictures.videos import open_video

if TYPE_CHECKING:
    from av import Packet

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
# AVCHD camcorders put their notes, with the position, into the picture stream under this id.
_CAMCORDER_NOTES = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM"
# The containers that FFmpeg writes a date into.
_DATED = (".mp4", ".mov", ".m4v", ".3gp", ".3g2", ".mkv", ".webm")


def copy_clean(
    data: bytes | Path, name: str, entry: Entry, censor: Censor | None, stem: Path
) -> Path:
    """Write the copy at `stem` plus the suffix that suits it."""
    suffix = suffix_of(name)
    if suffix in VIDEOS:
        for choice in [suffix] if suffix in _DATED else [".mov", ".mkv", suffix]:
            if _remux(data, entry, target := _unused(stem, choice)):
                return target
        raise ValueError("the video cannot be rewritten")
    data = data if isinstance(data, bytes) else data.read_bytes()
    suffix, content = _still(data, name, entry, censor)
    target = _unused(stem, suffix)
    target.write_bytes(content)
    return target


def _unused(stem: Path, suffix: str) -> Path:
    """A Live Photo's two files have one stem, and the video's preview is a JPEG too."""
    target = stem.with_name(stem.name + suffix)
    return _unused(stem.with_name(f"{stem.name}_"), suffix) if target.exists() else target


def _still(data: bytes, name: str, entry: Entry, censor: Censor | None) -> tuple[str, bytes]:
    if data.startswith(b"\xff\xd8"):
        return ".jpg", b"".join(_jpeg(data, _exif(data, entry, censor)))
    if data.startswith(b"\x89PNG"):
        return ".png", b"".join(_png(data, _exif(data, entry, censor)))
    if data[8:12] == b"WEBP":
        return ".webp", _webp(data, _exif(data, entry, censor))
    output = io.BytesIO()
    if data.startswith(b"GIF8"):
        Image.open(io.BytesIO(data), formats=["GIF"]).save(output, "GIF", save_all=True, comment="")
        return ".gif", output.getvalue()
    exif = _exif(b"" if suffix_of(name) in RAWS else data, entry, censor, turned=True)
    open_image(data, name, _LONGEST_SIDE).save(output, "JPEG", quality=95, exif=exif)
    return ".jpg", output.getvalue()


def _exif(data: bytes, entry: Entry, censor: Censor | None, turned: bool = False) -> bytes:
    """The camera's model and exposure from the file; time, credit and place from the store."""
    exif = Image.Exif()
    details: dict[int, object] = {}
    with suppress(OSError, ValueError, SyntaxError), open_still(io.BytesIO(data)) as image:
        old = image.getexif()
        tags = _MAIN_TAGS if turned else (*_MAIN_TAGS, Tag.Orientation)
        exif.update({tag: old[tag] for tag in tags if tag in old})
        exposure = old.get_ifd(IFD.Exif)
        details.update({tag: exposure[tag] for tag in _EXPOSURE_TAGS if tag in exposure})
    # Pillow reads the text as Latin-1, and today's writers put UTF-8 there.
    rights = str(exif.get(Tag.Copyright, ""))
    as_utf8 = rights.encode("latin-1", "replace").decode(errors="replace")
    if censor and (censor.finds(rights) or censor.finds(as_utf8)):
        del exif[Tag.Copyright]
    if entry.credit:
        exif[Tag.Artist] = entry.credit[:500].encode()
    if taken := entry.taken:
        details[Tag.DateTimeOriginal] = f"{taken:%Y:%m:%d %H:%M:%S}"
        if taken.microsecond:
            details[Tag.SubsecTimeOriginal] = f"{taken:%f}".rstrip("0")
        if taken.tzinfo:
            details[Tag.OffsetTimeOriginal] = taken.isoformat()[-6:]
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


def _remux(data: bytes | Path, entry: Entry, target: Path) -> bool:
    """Pictures and sound alone: data and subtitle tracks can hold a whole route."""
    import av

    given = io.BytesIO(data) if isinstance(data, bytes) else str(data)
    options = {"format_whitelist": CONTAINERS}
    try:
        with (
            open_video(given, options) as source,
            av.open(str(target), "w", container_options={"movflags": "use_metadata_tags"}) as copy,
        ):
            kept = [*source.streams.video[:1], *source.streams.audio[:1]]
            streams = {old.index: copy.add_stream_from_template(old, opaque=True) for old in kept}
            copy.metadata.update(_video_tags(entry))
            for packet in source.demux(tuple(kept)):
                if packet.size:
                    stream = streams[packet.stream_index]
                    if source.format.name == "mpegts":
                        packet = _without_notes(packet)
                    packet.stream = stream
                    copy.mux(packet)
    except (av.FFmpegError, ValueError):
        target.unlink(missing_ok=True)
        return False
    return True


def _without_notes(packet: "Packet") -> "Packet":
    import av

    if _CAMCORDER_NOTES not in (data := bytes(packet)):
        return packet
    units = re.split(b"(?=\0\0\1)", data)
    clean = av.Packet(b"".join(unit for unit in units if _CAMCORDER_NOTES not in unit))
    for name in ("pts", "dts", "duration", "time_base", "is_keyframe"):
        setattr(clean, name, getattr(packet, name))
    return clean


def _video_tags(entry: Entry) -> dict[str, str]:
    """The container's own date is in UTC, and Apple's is local."""
    tags = {}
    if taken := entry.taken:
        # Cameras that know no zone write their local time there too.
        instant = taken.astimezone(UTC) if taken.tzinfo else taken
        tags["creation_time"] = f"{instant:%Y-%m-%dT%H:%M:%S}Z"
        tags["com.apple.quicktime.creationdate"] = f"{taken:%Y-%m-%dT%H:%M:%S%z}"
    if entry.position:
        position = "{:+09.5f}{:+010.5f}/".format(*entry.position)
        tags |= dict.fromkeys(["location", "com.apple.quicktime.location.ISO6709"], position)
    return tags
