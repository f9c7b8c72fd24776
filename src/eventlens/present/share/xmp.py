"""XMP sidecars that add the event to what a library says of each photo, and change nothing else.

In Lightroom, digiKam, darktable and Immich a sidecar's property replaces the file's. So each
property is written whole, or not at all.
"""

import re
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import TypeAlias

from lxml import etree

from eventlens.base.event_columns import SEPARATOR
from eventlens.base.file_names import Names
from eventlens.base.suffixes import RAWS
from eventlens.describe.name import UNTITLED
from eventlens.present.share.album import Album, Entry
from eventlens.present.share.library_xmp import (
    descriptions,
    embedded_packet,
    read_sidecar,
    sidecars_of,
)
from eventlens.present.share.pixels import Pixels
from eventlens.read.media.metadata import read_metadata

Element: TypeAlias = etree._Element

_SPACES = {
    "x": "adobe:ns:meta/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
}
_KEYWORDS = ("dc:subject", "lr:hierarchicalSubject", "digiKam:TagsList")
_FROM_FILE = (
    *("dc:title", "dc:description", "dc:creator", "dc:rights", "xmp:Rating", "xmp:Label"),
    *("Iptc4xmpExt:Event", *_KEYWORDS),
)
# Where tools keep words. Develop settings have many decimals, and are no places.
_WORDS = re.compile(
    r"(?i)title|description|subject|creator|rights|tagslist|keyword|comment|caption|headline"
    r"|location|instructions|notes|categories|event|label|filename|derivedfrom"
)
_PLACE = re.compile(r"(?i)latitude|longitude")
_LANGUAGE = {"{http://www.w3.org/XML/1998/namespace}lang": "x-default"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_NEEDS_PLACES = "which takes --exact-places"


def write_sidecars(album: Album, pixels: Pixels, folder: Path) -> list[str | None]:
    """Tools find a sidecar by its name, so photos of one name get folders 2, 3 and so on."""
    names, uses = Names(), dict[int, int]()
    remarks: list[str | None] = []
    for entry in album.entries:
        use = uses[entry.pick] = uses.get(entry.pick) or names.use(entry.file.stem)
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
            full, short = sidecars_of(original[0])
    bases = {f"{entry.file}.xmp": full or short}
    if entry.file.suffix.lower() in RAWS:  # As Adobe's tools name it.
        bases[f"{entry.file.stem}.xmp"] = short or full
    packets, remark = {}, None
    for name, base in bases.items():
        root = read_sidecar(base) if base else _empty()
        _withhold(root, album, entry, fields)
        remark = _amend(root, album, entry, inside, fields.get("artist", ""), is_new=not base)
        packets[name] = etree.tostring(
            root, encoding="UTF-8", xml_declaration=True, pretty_print=True
        )
    if entry.picture and not original:
        remark = "a sidecar from the store alone, as the original is not at hand"
    return packets, remark


def _withhold(root: Element, album: Album, entry: Entry, fields: dict[str, str]) -> None:
    """Drop the private things that the file itself repeats. Raises ValueError for any other."""
    if not entry.path:
        _drop(root, re.compile("SerialNumber"))
    if not album.censor:
        return
    lat, lon = ("".join(_values(_find(root, f"exif:GPS{n}"))) for n in ("Latitude", "Longitude"))
    if _is_same_angle(lat, fields.get("lat")) and _is_same_angle(lon, fields.get("lon")):
        _drop(root, re.compile(re.escape(_name("exif:GPS"))))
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

    about = _add(next(root.iter(_name("rdf:RDF"))), "rdf:Description")
    about.set(_name("rdf:about"), descriptions(root)[0].get(_name("rdf:about"), ""))
    own, withheld = entry.own, set[str]()
    for name in _FROM_FILE:
        if _find(root, name) is None and (found := _find(inside, name)) is not None:
            if is_private(*_values(found)):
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
        if value and name not in withheld and not is_private(value) and _find(root, name) is None:
            item = _add(_add(_add(about, name), f"rdf:{form}"), "rdf:li", value)
            item.attrib.update(_LANGUAGE if form == "Alt" else {})

    time = re.sub(r"(\.\d+?)0+\b", r"\1", entry.taken.isoformat()) if entry.taken else None
    dates = {"exif:DateTimeOriginal": time, "photoshop:DateCreated": time or entry.stated}
    simple = dates if is_new or own.is_corrected else {}
    if entry.position and _find(root, "exif:GPSLatitude") is None:
        simple["exif:GPSLatitude"] = _coordinate(entry.position[0], "NS")
        simple["exif:GPSLongitude"] = _coordinate(entry.position[1], "EW")
    if _find(root, "dc:source") is None:
        simple["dc:source"] = entry.path
    for name, text in simple.items():
        if text:
            _drop(root, re.compile(f"{re.escape(_name(name))}$"))
            _add(about, name, text)

    if withheld & set(_KEYWORDS) or is_private(*own.tags):
        for element in about.findall("*"):
            if element.tag in map(_name, _KEYWORDS):
                about.remove(element)
        return f"no keyword for the event, as its own keywords hold coordinates, {_NEEDS_PLACES}"
    _add_keywords(root, about, title, own.tags)
    return None


def _add_keywords(root: Element, about: Element, title: str, tags: list[str]) -> None:
    # Each of these characters splits a keyword in one tool or another.
    keyword = re.sub(r"\s*[|/,;]\s*", " ", title)
    flat, lightroom, digikam = (_values(_find(root, name)) for name in _KEYWORDS)
    # The store has no commas in a keyword.
    known = {" ".join(word.replace(",", " ").split()) for word in flat}
    flat = flat + [tag for tag in tags if tag not in known]
    # A tool reads one of the lists, so a new one starts with what it would have read instead.
    for name, form, words in [
        ("dc:subject", "Bag", [*flat, keyword]),
        (
            "lr:hierarchicalSubject",
            "Bag",
            [*(lightroom or [w.replace("/", "|") for w in digikam] or flat), f"Events|{keyword}"],
        ),
        (
            "digiKam:TagsList",
            "Seq",
            [*(digikam or [w.replace("|", "/") for w in lightroom] or flat), f"Events/{keyword}"],
        ),
    ]:
        # In digiKam's list, AC/DC would become two keywords.
        if form == "Seq" and not digikam and "/" in "".join(lightroom or flat):
            continue
        _drop(root, re.compile(f"{re.escape(_name(name))}$"))
        array = _add(_add(about, name), f"rdf:{form}")
        for word in dict.fromkeys(words):
            _add(array, "rdf:li", word)


def _empty() -> Element:
    root = etree.Element(_name("x:xmpmeta"), nsmap=_SPACES)
    _add(root, "rdf:RDF")
    return root


def _find(root: Element | None, name: str) -> Element | None:
    """A property as an element, also where it is written as an attribute."""
    for description in descriptions(root) if root is not None else ():
        if (found := description.find(_name(name))) is not None:
            return found
        if (text := description.get(_name(name))) is not None:
            found = etree.Element(_name(name), nsmap=_SPACES)
            found.text = text
            return found
    return None


def _values(element: Element | None) -> list[str]:
    texts = element.itertext() if element is not None else ()
    return [text for text in texts if isinstance(text, str) and text.strip()]


def _drop(root: Element, names: re.Pattern[str]) -> None:
    for description in descriptions(root):
        for element in description.findall("*"):
            if names.search(str(element.tag)):
                description.remove(element)
        for name in filter(names.search, map(str, description.keys())):
            del description.attrib[name]


def _name(prefixed: str) -> str:
    prefix, name = prefixed.split(":")
    return f"{{{_SPACES[prefix]}}}{name}"


def _add(parent: Element, name: str, text: str | None = None) -> Element:
    element = etree.SubElement(parent, _name(name), nsmap=_SPACES)
    element.text = text and _NOT_XML.sub(" ", text)
    return element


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
