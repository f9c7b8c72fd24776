"""XMP sidecars, with the properties that Lightroom, digiKam, darktable and Immich read."""

import re
from pathlib import Path

from lxml import etree

from eventlens.file_names import Names
from eventlens.share.album import Album, Entry
from eventlens.suffixes import RAWS

_SPACES = {
    "x": "adobe:ns:meta/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
}
_LANGUAGE = {"{http://www.w3.org/XML/1998/namespace}lang": "x-default"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_sidecars(album: Album, folder: Path) -> None:
    """Tools find a sidecar by its name, so files of one name get folders 2, 3 and so on."""
    names = Names()
    for entry in album.entries:
        use = names.use(entry.file.stem)
        home = folder if use == 1 else folder / str(use)
        home.mkdir(exist_ok=True)
        content = packet(album, entry)
        (home / f"{entry.file}.xmp").write_bytes(content)
        if entry.file.suffix.lower() in RAWS:  # As Adobe's tools name it.
            (home / f"{entry.file.stem}.xmp").write_bytes(content)


def packet(album: Album, entry: Entry) -> bytes:
    root = etree.Element(_name("x:xmpmeta"), nsmap=_SPACES)
    about = _add(_add(root, "rdf:RDF"), "rdf:Description")
    about.set(_name("rdf:about"), "")
    # Each of these characters splits a keyword in one tool or another.
    keyword = re.sub(r"\s*[|/,;]\s*", " ", album.event.name)
    tags = list(dict.fromkeys([*entry.tags, *album.tags]))
    for name, form, values in [
        ("Iptc4xmpExt:Event", "Alt", [album.event.name]),
        ("dc:title", "Alt", [entry.title]),
        ("dc:description", "Alt", [entry.text]),
        ("dc:creator", "Seq", [entry.credit or ""]),
        ("dc:rights", "Alt", [entry.licence or ""]),
        ("dc:subject", "Bag", [keyword, *tags]),
        ("lr:hierarchicalSubject", "Bag", [f"Events|{keyword}", *tags]),
        ("digiKam:TagsList", "Seq", [f"Events/{keyword}", *tags]),
    ]:
        if any(values):
            array = _add(_add(about, name), f"rdf:{form}")
            for value in values:
                _add(array, "rdf:li", value).attrib.update(_LANGUAGE if form == "Alt" else {})
    simple = {
        "photoshop:DateCreated": entry.stated,
        "exif:DateTimeOriginal": entry.stated if entry.is_timed else None,
        "dc:source": entry.path,
    }
    if entry.position:
        simple["exif:GPSLatitude"] = _coordinate(entry.position[0], "NS")
        simple["exif:GPSLongitude"] = _coordinate(entry.position[1], "EW")
    for name, text in simple.items():
        if text:
            _add(about, name, text)
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True)


def _name(prefixed: str) -> str:
    prefix, name = prefixed.split(":")
    return f"{{{_SPACES[prefix]}}}{name}"


def _add(parent: etree._Element, name: str, text: str | None = None) -> etree._Element:
    element = etree.SubElement(parent, _name(name))
    element.text = text and _NOT_XML.sub(" ", text)
    return element


def _coordinate(degrees: float, sides: str) -> str:
    whole, minutes = divmod(round(abs(degrees) * 60, 6), 60)
    return f"{whole:.0f},{minutes:.6f}{sides[degrees < 0]}"
