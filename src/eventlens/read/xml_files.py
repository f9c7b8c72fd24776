"""XML with a <photo> per item: MediaEval SED, Div400 and Flickr's REST replies."""

from typing import Any

import polars as pl
from lxml import etree

from eventlens.base.errors import InputError
from eventlens.read.content import Content
from eventlens.read.model import COMMAS, Conventions, RawTable
from eventlens.read.values import stack, text_table

_PHOTO = ["{*}photo", "{*}Photo", "{*}PHOTO"]
_NO_PHOTOS = "has no <photo> elements; of XML, only MediaEval's and Flickr's is read"
_LIMITS = "is past a limit of XML: 256 levels, 10 MB in one value, or entities that multiply"


def read_xml(content: Content) -> RawTable:
    parser = etree.XMLPullParser(
        tag=_PHOTO,
        encoding="utf-8" if content.encoding else None,
        resolve_entities="internal",
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    blocks: list[pl.DataFrame] = []
    lines: list[int] = []
    lists_tags = False
    try:
        for block in content.blocks(4 << 20, whole_lines=False):
            if len(blocks) > 2 and not lines:  # Some other XML, whose whole tree we would hold.
                raise InputError(_NO_PHOTOS)
            parser.feed(block)
            records = []
            for _, photo in parser.read_events():
                lists_tags = lists_tags or photo.find("{*}tags/*") is not None
                records.append(_record(photo))
                lines.append(photo.sourceline)
                photo.clear()
            blocks.append(text_table(records))
        root = parser.close()
    except etree.XMLSyntaxError as error:
        if error.code == etree.ErrorTypes.ERR_NO_MEMORY:
            raise MemoryError from error
        if error.code == etree.ErrorTypes.ERR_RESOURCE_LIMIT:
            raise InputError(f"line {error.lineno}: {_LIMITS}") from error
        raise InputError(f"is not well-formed XML: {error.msg}") from error
    if (failure := root.find("err")) is not None:
        raise InputError(f"Flickr replied with an error: {failure.get('msg')!r}")
    if not lines and root.tag != "photos" and root.find("photos") is None:
        raise InputError(_NO_PHOTOS)
    cells = stack(blocks)
    return RawTable(
        cells, "xml", lambda: pl.Series(lines), conventions=COMMAS if lists_tags else Conventions()
    )


def _record(photo: Any) -> dict[str, str | None]:
    # The empty id makes a row even of a photo that states nothing.
    record: dict[str, str | None] = dict(photo.items()) or {"id": None}
    for child in photo:
        name = child.tag.rpartition("}")[2]
        if name.lower() == "tags" and len(child):
            record[name] = ",".join([(tag.text or "").replace(",", " ").strip() for tag in child])
        elif text := ("".join(child.itertext()) if len(child) else child.text or "").strip():
            record[name] = text
        # As in <location latitude="..." longitude="..."/> and <dates taken="..."/>.
        if name.lower() in ("location", "dates", "owner"):
            record = {**child.attrib, **{part.tag: part.text for part in child}, **record}
    return record
