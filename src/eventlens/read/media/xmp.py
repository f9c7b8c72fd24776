"""XMP packets, embedded or in sidecar files."""

from lxml import etree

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


def read_xmp(packet: bytes) -> dict[str, str]:
    """The properties that we use. Raises ValueError if the packet is not XML."""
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
    return {field: value.strip() for field, value in found.items() if value.strip()}


def listed(values: list[str]) -> str:
    return ",".join(filter(None, (" ".join(value.replace(",", " ").split()) for value in values)))
