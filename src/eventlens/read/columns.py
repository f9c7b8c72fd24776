"""Which of a table's columns is which item field, and which of its rows is the header."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.items import SCHEMA

HEADER_SEARCH_ROWS = 50

_POST_TEXT = "fulltext text tweettext tweet content message body"

# Best name first, as `key` spells it. Whole names only, so `event_id` or `album_title` is no field.
_NAMES = {
    "id": "idstr id photoid imageid pictureid mediaid itemid documentid docid tweetid postid"
    " statusid flickrid",
    "user": "user userid usernsid nsid owner ownerid authorid username screenname userscreenname"
    " author ownername photographer creator artist uploader uid",
    "taken": "taken datetaken takenat takendate takentime takenon timetaken datetimetaken"
    " phototakentime datetimeoriginal capturetime capturedate capturedat captured datecaptured"
    " shotat datetime timestamp createdat createdate createdtime createdutc created datecreated"
    " creationdate creationtime date time timestampms",
    "clock": "time timetaken takentime capturetime timeofday",
    "utc_offset": "utcoffset offsettimeoriginal gmtoffset tzoffset",
    "timezone": "timezone tz timezonename tzname tzid zone",
    "uploaded": "uploaded dateuploaded dateupload uploadedat uploaddate uploadtime uploadedon"
    " dateposted postedat posted publishedat published createdat",
    "lat": "lat latitude gpslatitude gpslat geolat decimallatitude",
    "lon": "lon longitude lng long gpslongitude gpslon gpslng geolon decimallongitude",
    "lat_ref": "gpslatituderef latituderef latref",
    "lon_ref": "gpslongituderef longituderef lonref",
    "position": "latlon latlng latlong gpsposition",
    "lonlat": "lonlat lnglat longlat",
    "title": f"title phototitle headline {_POST_TEXT}",
    "description": f"description desc caption imagedescription {_POST_TEXT}",
    "tags": "tags usertags keywords hashtags tag",
    "machine_tags": "machinetags",
    "device": "device capturedevice camera cameramodel cameramodelname",
    "path": "path filepath sourcefile imagepath file filename",
    "url": "url downloadurl imageurl urlo urll urlb urlc urlz urlm photourl mediaurl link",
    "licence": "licence license licencename licensename",
}
_ALIASES = {field: names.split() for field, names in _NAMES.items()}
_HASHTAGGED = {*_POST_TEXT.split(), "caption"}

# Later stages add these beside the item's own columns.
_RESERVED = {*SCHEMA.names(), "event", "burst", "time", "item"}


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """A column name without case, punctuation or a unit in brackets."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"(?<=\w)\s*(\([^()]*\)|\[[^\[\]]*\])\s*$|[\W_]", "", plain)


@lru_cache(maxsize=4096)
def words(name: str) -> frozenset[str]:
    """The words of a name such as `postCreateDate` or `Länge (WGS84)`, without accents."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    bare = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", spaced).casefold())
    return frozenset(re.findall(r"[^\W\d_]+", unicodedata.normalize("NFC", bare)))


def check_mapping(mapping: Mapping[str, str]) -> None:
    for field in mapping:
        if field not in _ALIASES:
            raise InputError(f"--column: {field!r} is no field; use one of {', '.join(_ALIASES)}")


def find(names: Iterable[str], wanted: str) -> str | None:
    """The column of that name, or else one that differs only in case or punctuation."""
    matches = [name for name in names if key(name) == key(wanted)]
    return wanted if wanted in matches else next(iter(matches), None)


def recognise(names: Iterable[str], mapping: Mapping[str, str]) -> dict[str, str]:
    """Field -> column. The user's mapping comes first; no other column serves twice."""
    names = list(names)
    found = {field: name for field, wanted in mapping.items() if (name := find(names, wanted))}
    free = {key(name): name for name in reversed(names) if name not in found.values()}
    for field, aliases in _ALIASES.items():
        if field not in found and (alias := next((a for a in aliases if a in free), None)):
            found[field] = free.pop(alias)
    return found


def given(names: Iterable[str], mapping: Mapping[str, str]) -> set[str]:
    """The fields of the user's mapping that these columns have. It may be meant for other files."""
    names = list(names)
    return {field for field, wanted in mapping.items() if find(names, wanted)}


def has_time(fields: Mapping[str, str]) -> bool:
    return "taken" in fields or "uploaded" in fields


def holds_hashtags(column: str) -> bool:
    return key(column) in _HASHTAGGED or not words(column).isdisjoint(_HASHTAGGED)


def header_rank(cells: Sequence[str | None], mapping: Mapping[str, str]) -> tuple[int, int]:
    """Higher for a likelier header: by the fields that it names, then by having several cells."""
    names = [cell for cell in cells if cell and cell.strip()]
    fields = recognise(names, mapping)
    # One stray word, such as a tag "camera", does not make a header.
    named = len(fields) if has_time(fields) or len(fields) > 1 else 0
    return named, min(len(names), 2)


def literal(name: str) -> str:
    """polars takes "*" and "^...$" for patterns, and "" for no name."""
    return f"input_{name}" if re.fullmatch(r"(?s)\*?|\^.*\$", name) else name


def name_columns(cells: pl.DataFrame, header: Sequence[str | None]) -> pl.DataFrame:
    """Give the cells their header's names, made unique. Empty, nameless columns go."""
    named: dict[str, pl.Series] = {}
    for number, (cell, column) in enumerate(zip(header, cells, strict=True), start=1):
        name = (cell or "").strip()
        if name or column.cast(pl.String).str.strip_chars().str.len_bytes().sum():
            named[_unused(literal(name or f"column_{number}"), named)] = column
    return pl.DataFrame(named)


def carried(cells: pl.DataFrame, used: Iterable[str]) -> list[pl.Series]:
    """The columns that are no field, renamed where the product needs their name."""
    others = cells.drop(set(used))
    renamed: dict[str, pl.Series] = {}
    for column in others:
        name = column.name
        if name.casefold() in _RESERVED:
            name = _unused(f"input_{name}", {*others.columns, *renamed})
        renamed[name] = column.alias(name)
    return list(renamed.values())


def _unused(name: str, taken: Mapping[str, object] | set[str]) -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate
