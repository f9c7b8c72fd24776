"""What a picture or video says about itself, as text. `table` judges and parses it."""

from __future__ import annotations

import io
import re
import struct
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any

from PIL import Image, IptcImagePlugin, PngImagePlugin
from PIL.ExifTags import GPS, IFD, Base

from eventlens.base.suffixes import RAWS, VIDEOS
from eventlens.read.media.avchd import read_avchd
from eventlens.read.media.ciff import read_ciff
from eventlens.read.media.files import suffix_of
from eventlens.read.media.xmp import listed, read_xmp, without
from eventlens.read.pictures import jpeg_xl
from eventlens.read.pictures.boxes import boxes
from eventlens.read.pictures.stills import open_still
from eventlens.read.pictures.videos import open_video

Fields = dict[str, str]
Tags = Mapping[int, Any]

_EXIF_TEXTS = {
    "make": Base.Make,
    "model": Base.Model,
    "serial": Base.BodySerialNumber,
    "owner": Base.CameraOwnerName,
    "artist": Base.Artist,
    "description": Base.ImageDescription,
}
_EXIF_TIMES = {
    "original": (Base.DateTimeOriginal, Base.SubsecTimeOriginal, Base.OffsetTimeOriginal),
    "digitised": (Base.DateTimeDigitized, Base.SubsecTimeDigitized, Base.OffsetTimeDigitized),
    "modified": (Base.DateTime, Base.SubsecTime, Base.OffsetTime),
}
_WINDOWS_TEXTS = {"title": Base.XPTitle, "tags": Base.XPKeywords}
_IPTC_TEXTS = {"title": 5, "artist": 80, "description": 120}
_IPTC_KEYWORDS, _IPTC_DATE, _IPTC_TIME = 25, 55, 60
_VIDEO_TEXTS = {
    "original": ("com.apple.quicktime.creationdate",),
    "content_created": ("date", "date_recorded"),
    "recorded": ("creation_time",),
    "make": ("com.apple.quicktime.make", "com.android.manufacturer", "make"),
    "model": ("com.apple.quicktime.model", "com.android.model", "model"),
    "artist": ("com.apple.quicktime.author", "artist"),
    "title": ("com.apple.quicktime.title", "title"),
    "description": ("com.apple.quicktime.description", "description"),
    "tags": ("com.apple.quicktime.keywords", "keywords"),
    "position": ("com.apple.quicktime.location.iso6709", "location"),
}
_ISO_6709 = re.compile(r"([+-][0-9.]+)([+-][0-9.]+)")
_RAW_HEAD_BYTES = 1 << 20
_MAKERS_BLOCK_BYTES = 1 << 20
_EXIF_START = re.compile(rb"Exif\0\0(?=II\*\0|MM\0\*)")
_NIKON_ORIGINAL = re.compile(rb"\0\0\0\x12\0\x02\0\x14([0-9: ]{19})")
# A camera that states no make often leaves its mark in the brands, a comment or a stream's name.
_MAKERS_MARKS = {
    "GoPro": "GoPro",
    "DJI": r"\bDJI",
    "Canon": "CAEP|CanonMVI",
    "Nikon": "niko$|NIKON DIGITAL",
    "Panasonic": "pana$",
    "FUJIFILM": "FUJIFILM DIGITAL",
    "OLYMPUS": "OLYMPUS DIGITAL",
    "PENTAX": "PENTAX DIGITAL",
    "Kodak": "EASTMAN KODAK",
}
# A playlist named like a video must not open other files or addresses.
_VIDEO_OPTIONS = {"format_whitelist": "mov,avi,matroska,mpeg,mpegts,asf", "export_xmp": "1"}


def read_metadata(data: bytes | Path, name: str) -> Fields:
    """Decodes no pixels. The libraries raise errors of many types for a damaged file."""
    suffix = suffix_of(name)
    with io.BytesIO(data) if isinstance(data, bytes) else data.open("rb") as stream:
        read = _video if suffix in VIDEOS else _raw if suffix in RAWS else _still
        fields = read(stream)
    if fields.pop("comment", "") == "Screenshot":  # As Apple marks one.
        fields["screenshot"] = "yes"
    return {field: value for field, value in fields.items() if value}


def _still(stream: IO[bytes]) -> Fields:
    if jpeg_xl.is_jpeg_xl(stream):
        blocks = jpeg_xl.metadata_blocks(stream)
        carrier = Image.Image()
        carrier.info = {"exif": blocks.get("exif", b""), "xmp": blocks.get("xmp", b"")}
        return _described(carrier)
    image = open_still(stream)
    if isinstance(image, PngImagePlugin.PngImageFile):
        return _png(image, stream)
    return _described(image)


def _described(image: Image.Image) -> Fields:
    """One damaged block does not cost the others."""
    iptc: Fields = {}
    exif: Fields = {}
    with suppress(Exception):
        iptc = _iptc(IptcImagePlugin.getiptcinfo(image) or {})  # type: ignore[arg-type]
    with suppress(Exception):
        # The override for PNG would decode the picture.
        exif = _exif(Image.Image.getexif(image))
    xmp = _embedded_xmp(image.info.get("xmp"))
    # Editors keep their words in XMP, where they are not cut short.
    words = {field: xmp[field] for field in ("title", "description") if field in xmp}
    tags = ",".join(block["tags"] for block in (xmp, iptc, exif) if block.get("tags"))
    tags = without(tags, xmp.get("album_tags", ""))  # Photo tools copy them to IPTC and EXIF.
    caption = {"description": iptc["description"]} if "description" in iptc else {}
    if "description" not in xmp | iptc:
        caption["bare_description"] = exif.get("description", "")
    return iptc | xmp | exif | caption | words | {"tags": tags}


def _png(image: PngImagePlugin.PngImageFile, stream: IO[bytes]) -> Fields:
    """Metadata may follow the pixels."""
    stream.seek(8)
    chunks = PngImagePlugin.PngStream(stream)
    with suppress(SyntaxError, struct.error, OSError, ValueError):
        while (chunk := chunks.read())[0] != b"IEND":
            kind, start, length = chunk
            if kind in (b"eXIf", b"iTXt", b"tEXt", b"zTXt"):
                chunks.call(kind, start, length)
            stream.seek(start + length + 4)
    image.info |= chunks.im_info
    return _described(image) | {"png_created": _text(image.info.get("Creation Time"))}


def _raw(stream: IO[bytes]) -> Fields:
    """Most RAW formats are TIFF, some under another magic number; the others wrap their EXIF."""
    head = stream.read(_RAW_HEAD_BYTES)
    if head.startswith(b"FUJIFILM"):
        stream.seek(int.from_bytes(head[84:88]))
        return _still(io.BytesIO(stream.read(_RAW_HEAD_BYTES)))
    if head[4:12] == b"ftypcrx ":
        starts = (head.find(box) for box in (b"CMT1", b"CMT2", b"CMT4"))
        main, details, gps = (_tiff(head[at + 4 :]) if at > 0 else {} for at in starts)
        return _exif_fields({**main, **details}, gps)
    if head.startswith(b"\0MRM"):
        _, marker, block = head.partition(b"\0TTW")
        return _exif(_tiff(block[4:])) if marker else {}
    if head[6:14] == b"HEAPCCDR":
        return read_ciff(head + stream.read())
    if head[:2] not in (b"II", b"MM"):
        return _preview_exif(head + stream.read())
    stream.seek(0)
    tags = _tiff(stream.read())
    xmp, exif = _embedded_xmp(tags.get(Base.XMLPacket)), _exif(tags)
    bare = "" if "description" in xmp else exif.get("description", "")
    return xmp | exif | {"bare_description": bare}


def _preview_exif(data: bytes) -> Fields:
    """The EXIF of a JPEG somewhere in a maker's own layout."""
    with suppress(Exception):
        if start := _EXIF_START.search(data):
            return _exif(_tiff(data[start.end() :][: 1 << 16]))
    return {}


def _tiff(data: bytes) -> Image.Exif:
    tags = Image.Exif()
    tags.load((b"II*\0" if data.startswith(b"II") else b"MM\0*") + data[4:])
    return tags


def _video(stream: IO[bytes]) -> Fields:
    with open_video(stream, _VIDEO_OPTIONS) as video:
        tags = {
            name.lower(): value.encode(errors="surrogateescape").decode(errors="replace")
            for name, value in video.metadata.items()
        }
        marks = [tags.get(name, "") for name in ("compatible_brands", "comment", "encoder")]
        marks += [track.metadata.get("handler_name", "") for track in video.streams]
        own: Fields = {}
        with suppress(Exception):  # Damage further on does not cost the header.
            if video.format.name == "mpegts":
                packets = islice(video.demux(video=0), 30)
                own = next(filter(None, (read_avchd(bytes(packet)) for packet in packets)), {})
            elif "mov" in video.format.name:
                own = _makers_blocks(stream)
    found = {
        field: _text(tags[name])
        for field, names in _VIDEO_TEXTS.items()
        for name in reversed(names)
        if name in tags
    }
    if "recorded" in found:  # Where a file has it twice, FFmpeg now gives both.
        found["recorded"] = found["recorded"].rpartition(";")[2]
    if position := _ISO_6709.match(found.pop("position", "")):
        found["lat"], found["lon"] = position.groups()
    for make, pattern in _MAKERS_MARKS.items():
        if any(re.search(pattern, mark.strip()) for mark in marks):
            own.setdefault("make", make)
    return own | _embedded_xmp(tags.get("xmp")) | found


def _makers_blocks(stream: IO[bytes]) -> Fields:
    """The local time that cameras keep beside the movie's header, where FFmpeg does not look."""
    found: Fields = {}
    for movie in (box for box in boxes(stream) if box.kind == b"moov"):
        for part in (box for box in boxes(stream, movie) if box.kind in (b"udta", b"uuid")):
            for box in boxes(stream, part) if part.kind == b"udta" else [part]:
                if box.kind in (b"meta", b"XMP_"):  # A cover picture is not of the same moment.
                    continue
                content = box.read(stream, _MAKERS_BLOCK_BYTES)
                if box.kind in (b"IDIT", b"date"):
                    found["original"] = _text(content)
                elif box.kind == b"NCDT" and (time := _NIKON_ORIGINAL.search(content)):
                    found["original"] = _text(time[1])
                else:
                    found = _preview_exif(content) | found
    found.pop("description", None)
    return found


def _embedded_xmp(packet: object) -> Fields:
    with suppress(ValueError):
        if isinstance(packet, str | bytes):
            return read_xmp(packet.encode() if isinstance(packet, str) else packet)
    return {}


def _exif(exif: Image.Exif) -> Fields:
    # Pillow unpacks a tag when it is asked for, so only the wanted ones are.
    wanted = [*_EXIF_TEXTS.values(), *_WINDOWS_TEXTS.values(), *sum(_EXIF_TIMES.values(), ())]
    main = {tag: exif[tag] for tag in wanted if tag in exif}
    return _exif_fields(main | exif.get_ifd(IFD.Exif), exif.get_ifd(IFD.GPSInfo))


def _exif_fields(tags: Tags, gps: Tags) -> Fields:
    found = {field: _text(tags.get(tag)) for field, tag in _EXIF_TEXTS.items()}
    if isinstance(comment := tags.get(Base.UserComment), bytes):
        found["comment"] = _text(comment[8:])  # After the name of its encoding.
    for field, parts in _EXIF_TIMES.items():
        time, fraction, offset = (_text(tags.get(tag)) for tag in parts)
        if re.fullmatch(r"\d{4}\D\d\d\D\d\d.\d\d:\d\d:\d\d", time):
            time += f".{fraction}" if fraction.isdecimal() else ""
            time += offset if re.fullmatch(r"[+-]\d\d:\d\d", offset) else ""
        found[field] = time
    for field, tag in _WINDOWS_TEXTS.items():
        if isinstance(text := tags.get(tag), bytes):
            found[field] = text.decode("utf-16-le", "replace").rstrip("\0").strip()
    found["tags"] = listed(found.get("tags", "").split(";"))
    return {field: value for field, value in (found | _gps(gps)).items() if value}


def _gps(gps: Tags) -> Fields:
    found = {}
    lat, lon = _sexagesimal(gps.get(GPS.GPSLatitude)), _sexagesimal(gps.get(GPS.GPSLongitude))
    if lat is not None and lon is not None and (lat or lon):
        south = _text(gps.get(GPS.GPSLatitudeRef)).upper().startswith("S")
        west = _text(gps.get(GPS.GPSLongitudeRef)).upper().startswith("W")
        found = {"lat": str(-abs(lat) if south else lat), "lon": str(-abs(lon) if west else lon)}
    day, hours = _text(gps.get(GPS.GPSDateStamp)), _sexagesimal(gps.get(GPS.GPSTimeStamp))
    if day and hours is not None and 0 <= hours < 24:
        minutes, millis = divmod(round(hours * 3_600_000), 60_000)
        found["gps_time"] = f"{day} {minutes // 60:02}:{minutes % 60:02}:{millis / 1000:06.3f}Z"
    return found


def _sexagesimal(value: Any) -> float | None:
    """Degrees or hours from their three parts. A receiver with no fix writes 0/0."""
    try:
        parts = [float(part) for part in (value if isinstance(value, tuple) else [value])]
    except (TypeError, ValueError, ZeroDivisionError):
        return None
    if not parts or parts[0] != parts[0]:
        return None
    size = sum(abs(part) / 60**place for place, part in enumerate(parts[:3]) if part == part)
    return -size if parts[0] < 0 else size


def _iptc(records: Mapping[tuple[int, int], Any]) -> Fields:
    # As the standard and exiftool have it: UTF-8 where the record says so.
    encoding = "utf-8" if records.get((1, 90)) == b"\x1b%G" else "cp1252"

    def texts(number: int) -> list[str]:
        values = records.get((2, number)) or b""
        values = values if isinstance(values, list) else [values]
        return [(value or b"").decode(encoding, "replace").strip("\0 \r\n") for value in values]

    found = {field: texts(number)[0] for field, number in _IPTC_TEXTS.items()}
    found["tags"] = listed(texts(_IPTC_KEYWORDS))
    if day := texts(_IPTC_DATE)[0]:
        # Editors write midnight when given a day alone.
        time = texts(_IPTC_TIME)[0]
        found["iptc_created"] = day if time.startswith("000000") else f"{day} {time}".strip()
    return {field: value for field, value in found.items() if value}


def _text(value: object) -> str:
    """Pillow reads EXIF text as Latin-1; today's writers put UTF-8 there."""
    if isinstance(value, bytes):
        value = value.decode("latin-1")
    if not isinstance(value, str):
        return ""
    text = value.partition("\0")[0]
    with suppress(UnicodeError):
        text = text.encode("latin-1").decode()
    return text.strip()
