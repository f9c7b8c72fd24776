"""Read and write the properties of an XMP packet."""

import re
from collections.abc import Sequence
from typing import TypeAlias

from lxml import etree

from eventlens.present.share.library_xmp import descriptions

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
KEYWORDS = ("dc:subject", "lr:hierarchicalSubject", "digiKam:TagsList")
_LANGUAGE = {"{http://www.w3.org/XML/1998/namespace}lang": "x-default"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def new_description(root: Element) -> Element:
    about = add(next(root.iter(qualified("rdf:RDF"))), "rdf:Description")
    about.set(qualified("rdf:about"), descriptions(root)[0].get(qualified("rdf:about"), ""))
    return about


def add_text(about: Element, name: str, form: str, text: str) -> None:
    item = add(add(add(about, name), f"rdf:{form}"), "rdf:li", text)
    item.attrib.update(_LANGUAGE if form == "Alt" else {})


def as_keyword(title: str) -> str:
    """Each of these characters splits a keyword in one tool or another."""
    return " ".join(re.sub(r"[|/,;]", " ", _NOT_XML.sub(" ", title)).split())


def add_keywords(
    root: Element, about: Element, tags: Sequence[str], nested: Sequence[Sequence[str]]
) -> None:
    """Add the file's `tags` that are lacking, and keywords given from their top level down."""
    flat, lightroom, digikam = (values(find(root, name)) for name in KEYWORDS)
    # The store has no commas in a keyword.
    known = {" ".join(word.replace(",", " ").split()) for word in flat}
    flat = flat + [tag for tag in tags if tag not in known]
    # In digiKam's list, AC/DC would become two keywords.
    suits_digikam = digikam or "/" not in "".join(lightroom or flat)
    # A tool reads one of the lists, so a new one starts with what it would have read instead.
    lightroom, digikam = (
        lightroom or [word.replace("/", "|") for word in digikam] or flat,
        digikam or [word.replace("|", "/") for word in lightroom] or flat,
    )
    set_keywords(
        root,
        about,
        [*flat, *(word for levels in nested for word in levels[1:])],
        [*lightroom, *map("|".join, nested)],
        [*digikam, *map("/".join, nested)] if suits_digikam else [],
    )


def set_keywords(root: Element, about: Element, *lists: Sequence[str]) -> None:
    """One list for each of `KEYWORDS`."""
    for name, form, words in zip(KEYWORDS, ("Bag", "Bag", "Seq"), lists, strict=True):
        drop(root, re.compile(f"{re.escape(qualified(name))}$"))
        if words:
            array = add(add(about, name), f"rdf:{form}")
            for word in dict.fromkeys(words):
                add(array, "rdf:li", word)


def as_bytes(root: Element) -> bytes:
    tree = root.getroottree()  # With the comments and instructions around it.
    return etree.tostring(tree, encoding="UTF-8", xml_declaration=True, pretty_print=True)


def empty() -> Element:
    root = etree.Element(qualified("x:xmpmeta"), nsmap=_SPACES)
    add(root, "rdf:RDF")
    return root


def find(root: Element | None, name: str) -> Element | None:
    """A property as an element, also where it is written as an attribute."""
    for description in descriptions(root) if root is not None else ():
        if (found := description.find(qualified(name))) is not None:
            return found
        if (text := description.get(qualified(name))) is not None:
            found = etree.Element(qualified(name), nsmap=_SPACES)
            found.text = text
            return found
    return None


def values(element: Element | None) -> list[str]:
    texts = element.itertext() if element is not None else ()
    return [text for text in texts if isinstance(text, str) and text.strip()]


def drop(root: Element, names: re.Pattern[str]) -> None:
    for description in descriptions(root):
        for element in description.findall("*"):
            if names.search(str(element.tag)):
                description.remove(element)
        for name in filter(names.search, map(str, description.keys())):
            del description.attrib[name]


def qualified(prefixed: str) -> str:
    prefix, name = prefixed.split(":")
    return f"{{{_SPACES[prefix]}}}{name}"


def add(parent: Element, name: str, text: str | None = None) -> Element:
    element = etree.SubElement(parent, qualified(name), nsmap=_SPACES)
    element.text = text and _NOT_XML.sub(" ", text)
    return element
