"""XMP packets, embedded or in sidecar files."""

import re

from lxml import etree

from eventlens.base.album_marks import own_words, sealed_inputs

_EXIF = "{http://ns.adobe.com/exif/1.0/}"
_TIFF = "{http://ns.adobe.com/tiff/1.0/}"
_AUX = "{http://ns.adobe.com/exif/1.0/aux/}"
_DC = "{http://purl.org/dc/elements/1.1/}"
_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_PROPERTIES = {
    f"{_EXIF}DateTimeOriginal": "xmp_original",
    "{http://ns.adobe.com/photoshop/1.0/}DateCreated": "xmp_created",
    "{http://ns.adobe.com/xap/1.0/}CreateDate": "xmp_digitised",
    f"{_EXIF}GPSTimeStamp": "gps_time",
    f"{_EXIF}GPSLatitude": "lat",
    f"{_EXIF}GPSLongitude": "lon",
    f"{_EXIF}GPSLatitudeRef": "lat_side",
    f"{_EXIF}GPSLongitudeRef": "lon_side",
    f"{_EXIF}UserComment": "comment",
    f"{_TIFF}Make": "make",
    f"{_TIFF}Model": "model",
    f"{_AUX}SerialNumber": "serial",
    f"{_AUX}OwnerName": "owner",
    f"{_DC}creator": "artist",
    f"{_DC}title": "title",
    f"{_DC}description": "description",
    f"{_DC}subject": "tags",
    "{http://iptc.org/std/Iptc4xmpExt/2008-02-29/}PersonInImage": "people",
}
_LISTS = ("tags", "people")
_NESTED = (
    "{http://ns.adobe.com/lightroom/1.0/}hierarchicalSubject",
    "{http://www.digikam.org/ns/1.0/}TagsList",
)


def read_xmp(packet: bytes) -> dict[str, str]:
    """The properties that we use. Raises ValueError if the packet is not XML."""
    if sealed_inputs(packet):  # `albums` made it, of what the library says anyway.
        return {}
    # Writers pad a packet, or leave it unterminated, so that it can be edited in place.
    parser = etree.XMLParser(recover=True, resolve_entities=False)
    try:
        root = etree.fromstring(packet, parser)
    except etree.XMLSyntaxError:
        root = None
    if root is None:
        raise ValueError("not XMP")
    found = {}
    # Deeper descriptions are of other things, such as the files that went into a montage.
    for description in (child for rdf in root.iter(f"{_RDF}RDF") for child in rdf):
        for name, value in description.items():
            if name in _PROPERTIES:
                found[_PROPERTIES[name]] = value
        for element in description:
            if field := _PROPERTIES.get(element.tag):
                values = [entry.text or "" for entry in element.iter(f"{_RDF}li")]
                values = values or [element.text or ""]
                found[field] = listed(values) if field in _LISTS else values[0]
    found = {field: value.strip() for field, value in found.items()}
    nested = (entry.text or "" for one in root.iter(*_NESTED) for entry in one.iter(f"{_RDF}li"))
    found["album_tags"] = ",".join(sorted(own_words(nested)))
    found["tags"] = without(found.get("tags", ""), found["album_tags"])
    for axis in ("lat", "lon"):
        found[axis] = _coordinate(found.get(axis, ""), found.pop(f"{axis}_side", ""))
    # Half a place, or zeros for none, must not replace the picture's own.
    if not (found["lat"] and found["lon"] and re.search("[1-9]", found["lat"] + found["lon"])):
        del found["lat"], found["lon"]
    return {field: value for field, value in found.items() if value}


def _coordinate(text: str, side: str) -> str:
    """One text with the hemisphere, which Apple and others write in a property of its own."""
    if re.fullmatch(r"\d[^NSEWnsew]*", text) and re.match("[NSEWnsew]", side):
        is_decimal_comma = re.fullmatch(r"\d+,\d+", text)
        text = (text.replace(",", ".") if is_decimal_comma else text) + side[0]
    # The standard's commas part degrees, minutes and seconds. Some copy EXIF's fractions.
    if re.fullmatch(r"\d+,[0-5]?\d(\.\d+|,[\d.]+)?[NSEWnsew]", text):
        return text.replace(",", " ")
    if parts := re.fullmatch(" ".join([r"(\d{1,10})/([1-9]\d{0,9})"] * 3) + "([NSEW]?)", text):
        size = sum(int(parts[2 * n + 1]) / int(parts[2 * n + 2]) / 60**n for n in range(3))
        return f"{size:.8f}{parts[7]}"
    return text


def without(tags: str, others: str) -> str:
    unwanted = set(others.split(","))
    return ",".join(tag for tag in tags.split(",") if tag not in unwanted)


def listed(values: list[str]) -> str:
    return ",".join(filter(None, (" ".join(value.replace(",", " ").split()) for value in values)))
