"""The content of a sidecar: all that the library said of a picture, and our keywords."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from eventlens.base.album_marks import is_own_keyword, own_words, seal
from eventlens.present.share import properties as xmp
from eventlens.present.share.library_xmp import descriptions, embedded_packet
from eventlens.present.share.properties import KEYWORDS, Element

Keywords = Collection[tuple[str, ...]]
"""Each from its top level down."""

# These describe the file's own bytes, and mislead anywhere else.
_OF_THE_FILE = re.compile(r"}(HasExtendedXMP|Orientation)$")
_TEXTS = {"title": "Alt", "description": "Alt", "creator": "Seq"}


def own_keywords(root: Element) -> set[tuple[str, ...]]:
    nested = (word for name in KEYWORDS[1:] for word in xmp.values(xmp.find(root, name)))
    return {tuple(re.split("[|/]", word)) for word in nested if is_own_keyword(word)}


def amended(
    root: Element, keywords: Keywords, file: Path | None, fields: Mapping[str, str]
) -> bytes:
    """With `keywords` in place of our earlier ones. `fields` are what was read from the `file`."""
    about = descriptions(root)[-1] if descriptions(root) else None
    about = xmp.new_description(root) if about is None else about
    lists = [xmp.values(xmp.find(root, name)) for name in KEYWORDS]
    tags: list[str] = []
    if keywords and file and not lists[0]:  # Ours alone would replace the file's.
        inside = embedded_packet(file)
        pairs = zip(lists, KEYWORDS, strict=True)
        lists = [held or xmp.values(xmp.find(inside, name)) for held, name in pairs]
        tags = [tag for tag in fields.get("tags", "").split(",") if tag]
    ours = own_words([*lists[1], *lists[2]])
    theirs = [[w for w in words if w not in ours and not is_own_keyword(w)] for words in lists]
    xmp.set_keywords(root, about, *theirs)
    if keywords:
        xmp.add_keywords(root, about, tags, sorted(keywords))
    return xmp.as_bytes(root)


def made_anew(
    base: Element | None, keywords: Keywords, file: Path, fields: Mapping[str, str], inputs: str
) -> bytes:
    """From the picture's other sidecar, or else the file: some tools now read this one instead."""
    root = xmp.empty()
    origin = embedded_packet(file) if base is None else base
    root[0].extend(descriptions(origin) if origin is not None else ())
    if base is None:
        xmp.drop(root, _OF_THE_FILE)
        about = xmp.new_description(root)
        for name, form in _TEXTS.items():
            text = fields.get("artist" if name == "creator" else name)
            if text and xmp.find(root, f"dc:{name}") is None:
                xmp.add_text(about, f"dc:{name}", form, text)
        # Immich prefers any date in a sidecar, and those in a file's XMP seldom have the offset.
        taken = _iso(fields.get("original", ""))
        stated = (fields[name] for name in ("xmp_original", "xmp_created") if name in fields)
        if taken and all((_iso(date) or "")[:19] == taken[:19] for date in stated):
            xmp.drop(root, re.compile("}DateTimeOriginal$"))
            xmp.add(about, "exif:DateTimeOriginal", taken)
        flat = xmp.values(xmp.find(root, KEYWORDS[0]))
        if flat:  # IPTC and EXIF may have more.
            xmp.add_keywords(root, about, [t for t in fields.get("tags", "").split(",") if t], [])
    root.set(xmp.qualified("x:xmptk"), f"eventlens {inputs}")
    return seal(amended(root, keywords, file, fields))


def _iso(stated: str) -> str | None:
    if found := re.fullmatch(
        r"(\d{4})\D(\d\d)\D(\d\d).(\d\d:\d\d:[\d.]+)(?:(.\d\d):?(\d\d))?", stated
    ):
        text = "{}-{}-{}T{}".format(*found.groups()) + (
            f"{found[5]}:{found[6]}" if found[5] else ""
        )
        with suppress(ValueError):
            datetime.fromisoformat(text)
            return text
    return None
