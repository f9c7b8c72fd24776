"""The XMP that a photo's library already has: in a sidecar, or inside the file."""

import mmap
from contextlib import suppress
from pathlib import Path

from lxml import etree

from eventlens.base.album_marks import sealed_inputs

RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"


def sidecars_of(file: Path) -> tuple[Path | None, Path | None]:
    """Those that exist, of IMG_1.CR2.xmp and IMG_1.xmp."""

    def first(stem: str) -> Path | None:
        paths = (file.with_name(stem + suffix) for suffix in (".xmp", ".XMP"))
        return next((path for path in paths if path.is_file()), None)

    return first(file.name), first(file.stem)


def is_theirs(path: Path) -> bool:
    """Whether there is a sidecar here that `albums` did not make, or that was changed since."""
    try:
        return path.is_symlink() or sealed_inputs(path.read_bytes()) is None
    except OSError as error:
        return not isinstance(error, FileNotFoundError)


def read_sidecar(path: Path) -> etree._Element:
    """Raises ValueError for a file that we could not write back whole."""
    try:
        root = _parse(path.read_bytes())
    except (OSError, etree.XMLSyntaxError) as error:
        raise ValueError("its own sidecar cannot be read") from error
    if next(root.iter(f"{RDF}RDF"), None) is None or root.getroottree().docinfo.doctype:
        raise ValueError("its own sidecar cannot be read")
    return root


def embedded_packet(data: bytes | Path) -> etree._Element | None:
    """XMP is made to be found by scanning, in a file of any format."""
    with suppress(OSError, ValueError, etree.XMLSyntaxError):
        if isinstance(data, bytes):
            return _scan(data)
        with data.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as view:
            return _scan(view)
    return None


def descriptions(root: etree._Element) -> list[etree._Element]:
    """Of the photo itself. Deeper ones are of other things."""
    return [found for rdf in root.iter(f"{RDF}RDF") for found in rdf.findall(f"{RDF}Description")]


def _scan(data: bytes | mmap.mmap) -> etree._Element | None:
    for wrapper in (b"x:xmpmeta", b"x:xapmeta"):  # The second is older.
        closing = b"</%s>" % wrapper
        if (start := data.find(b"<" + wrapper)) >= 0 and (end := data.find(closing, start)) >= 0:
            return _parse(data[start : end + len(closing)])
    return None


def _parse(packet: bytes) -> etree._Element:
    parser = etree.XMLParser(resolve_entities=False, remove_blank_text=True)
    return etree.fromstring(packet.strip(b"\0 \r\n"), parser)
