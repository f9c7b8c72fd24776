"""XMP sidecars that add the event to what a library says of each photo, and change nothing else.

In Lightroom, digiKam, darktable and Immich a sidecar's property replaces the file's. So each
property is written whole, or not at all.
"""

import re
from collections import defaultdict
from contextlib import suppress
from copy import deepcopy
from pathlib import Path

from lxml import etree

from eventlens.base.event_columns import SEPARATOR
from eventlens.base.file_names import folded
from eventlens.base.suffixes import RAWS
from eventlens.describe.name import UNTITLED
from eventlens.present.share.album import Album, Entry
from eventlens.present.share.library_xmp import (
    embedded_packet,
    is_theirs,
    read_sidecar,
    sidecars_of,
)
from eventlens.present.share.pixels import Pixels
from eventlens.present.share.properties import (
    KEYWORDS,
    Element,
    add,
    add_keywords,
    add_text,
    as_bytes,
    as_keyword,
    drop,
    empty,
    find,
    new_description,
    qualified,
    values,
)
from eventlens.read.media.metadata import read_metadata

_FROM_FILE = (
    *("dc:title", "dc:description", "dc:creator", "dc:rights", "xmp:Rating", "xmp:Label"),
    *("Iptc4xmpExt:Event", *KEYWORDS),
)
# Where tools keep words. Develop settings have many decimals, and are no places.
_WORDS = re.compile(
    r"(?i)title|description|subject|creator|rights|tagslist|keyword|comment|caption|headline"
    r"|location|instructions|notes|categories|event|label|filename|derivedfrom"
)
_PLACE = re.compile(r"(?i)latitude|longitude")
_NEEDS_PLACES = "and exact places are not included"


def write_sidecars(album: Album, pixels: Pixels, folder: Path) -> list[str | None]:
    """Tools find a sidecar by its name, so those of one name get folders 2, 3 and so on."""
    uses = _folder_numbers(album.entries)
    remarks: list[str | None] = []
    for entry in album.entries:
        use = uses[entry.pick]
        home = folder if use == 1 else folder / str(use)
        try:
            packets, remark = _packets(album, entry, pixels.original(entry.picture))
        except ValueError as error:
            packets, remark = {}, f"no sidecar, as {error}"
        for name, content in packets.items():
            home.mkdir(exist_ok=True)
            (home / name).write_bytes(content)
        remarks.append(remark)
    return remarks


def _folder_numbers(entries: list[Entry]) -> dict[int, int]:
    """By pick. IMG_1.HEIC and IMG_1.MOV do not clash, whether or not they are one Live Photo."""
    names = defaultdict[int, set[str]](set)
    for entry in entries:
        is_raw = entry.file.suffix.lower() in RAWS  # It has IMG_1.xmp too.
        names[entry.pick].add(folded(entry.file.stem if is_raw else entry.file.name))
    numbers, last = {}, dict[str, int]()
    for pick, own in names.items():
        numbers[pick] = 1 + max(last.get(name, 0) for name in own)
        last |= dict.fromkeys(own, numbers[pick])
    return numbers


def _packets(
    album: Album, entry: Entry, original: tuple[bytes | Path, str] | None
) -> tuple[dict[str, bytes], str | None]:
    if entry.file != entry.own.file:
        raise ValueError(f"its name holds coordinates, {_NEEDS_PLACES}")
    inside = embedded_packet(original[0]) if original else None
    fields: dict[str, str] = {}
    full = short = None
    if original:
        with suppress(Exception):  # Each library has its own errors for a damaged file.
            fields = read_metadata(*original)
        if isinstance(original[0], Path):
            full, short = (p if p and is_theirs(p) else None for p in sidecars_of(original[0]))
    bases = {f"{entry.file}.xmp": full or short}
    if entry.file.suffix.lower() in RAWS:  # As Adobe's tools name it.
        bases[f"{entry.file.stem}.xmp"] = short or full
    packets, remark = {}, None
    for name, base in bases.items():
        root = read_sidecar(base) if base else empty()
        _withhold(root, album, entry, fields)
        remark = _amend(root, album, entry, inside, fields.get("artist", ""), is_new=not base)
        packets[name] = as_bytes(root)
    if entry.picture and not original:
        remark = "a sidecar from the store alone, as the original is not at hand"
    return packets, remark


def _withhold(root: Element, album: Album, entry: Entry, fields: dict[str, str]) -> None:
    """Drop the private things that the file itself repeats. Raises ValueError for any other."""
    if not entry.path:
        drop(root, re.compile("SerialNumber"))
    if not album.censor:
        return
    lat, lon = ("".join(values(find(root, f"exif:GPS{n}"))) for n in ("Latitude", "Longitude"))
    if _is_same_angle(lat, fields.get("lat")) and _is_same_angle(lon, fields.get("lon")):
        drop(root, re.compile(re.escape(qualified("exif:GPS"))))
    for element in root.iter(etree.Element):
        for name, text in [(element.tag, " ".join(element.itertext())), *element.items()]:
            name = etree.QName(name).localname
            holds_words = name != "Description" and _WORDS.search(name)
            if (_PLACE.search(name) and text.strip()) or (holds_words and album.censor.finds(text)):
                raise ValueError(f"its own sidecar holds coordinates, {_NEEDS_PLACES}")


def _amend(
    root: Element, album: Album, entry: Entry, inside: Element | None, artist: str, is_new: bool
) -> str | None:
    """Add what the sidecar lacks, from the file's XMP or else from the store."""

    def is_private(*texts: str) -> bool:
        return bool(album.censor and album.censor.finds(",".join(texts)))

    about = new_description(root)
    own, withheld = entry.own, set[str]()
    for name in _FROM_FILE:
        if find(root, name) is None and (found := find(inside, name)) is not None:
            if is_private(*values(found)):
                withheld.add(name)
            else:
                about.append(deepcopy(found))

    title = album.event.name.removeprefix(UNTITLED + SEPARATOR)
    for name, form, value in [
        ("Iptc4xmpExt:Event", "Alt", title),
        ("dc:title", "Alt", own.title),
        ("dc:description", "Alt", own.text),
        ("dc:creator", "Seq", artist or own.author),
        ("dc:rights", "Alt", entry.licence),
    ]:
        if value and name not in withheld and not is_private(value) and find(root, name) is None:
            add_text(about, name, form, value)

    time = re.sub(r"(\.\d+?)0+\b", r"\1", entry.taken.isoformat()) if entry.taken else None
    dates = {"exif:DateTimeOriginal": time, "photoshop:DateCreated": time or entry.stated}
    simple = dates if is_new or own.is_corrected else {}
    if entry.position and find(root, "exif:GPSLatitude") is None:
        simple["exif:GPSLatitude"] = _coordinate(entry.position[0], "NS")
        simple["exif:GPSLongitude"] = _coordinate(entry.position[1], "EW")
    if find(root, "dc:source") is None:
        simple["dc:source"] = entry.path
    for name, text in simple.items():
        if text:
            drop(root, re.compile(f"{re.escape(qualified(name))}$"))
            add(about, name, text)

    if withheld & set(KEYWORDS) or is_private(*own.tags):
        for element in about.findall("*"):
            if element.tag in map(qualified, KEYWORDS):
                about.remove(element)
        return f"no keyword for the event, as its own keywords hold coordinates, {_NEEDS_PLACES}"
    add_keywords(root, about, own.tags, [("Events", as_keyword(title))])
    return None


def _coordinate(degrees: float, sides: str) -> str:
    whole, minutes = divmod(round(abs(degrees) * 60, 6), 60)
    return f"{whole:.0f},{minutes:.6f}{sides[degrees < 0]}"


def _is_same_angle(stated: str | None, degrees: str | None) -> bool:
    """XMP's 48,51.5N or 48,51,30N against a file's decimal degrees, to about ten metres."""
    with suppress(ValueError):
        if stated and degrees:
            size = sum(float(part) / 60**n for n, part in enumerate(stated[:-1].split(",")))
            return abs((-size if stated[-1] in "SW" else size) - float(degrees)) < 1e-4
    return False
