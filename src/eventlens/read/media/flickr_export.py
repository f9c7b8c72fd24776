"""Flickr account exports: photo_<id>.json, albums.json and account_profile.json."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from eventlens.read.media import exports
from eventlens.read.media.exports import Fields, Sidecars, joined, known, listed, record, text
from eventlens.read.media.files import MediaFile
from eventlens.read.media.problems import file_problems

_NAMES = re.compile(r"photo_(\d+)\.json|(albums)(?:_part\d+)?\.json|account_profile\.json")
_ENDING = re.compile(r"(_[a-z])?( ?\(\d+\))?\.\w+$")
_ID = re.compile(r"\d{4,}")
_OWNER = re.compile(r"flickr\.com/photos/([^/]+)/")
_MARKUP = re.compile(r"</?[a-zA-Z][^<>]*>")


def match_sidecars(files: Sequence[MediaFile]) -> Sidecars:
    """The sidecars' fields for each picture; nothing where the files are not a Flickr export."""
    photos: dict[str, tuple[MediaFile, Fields]] = {}
    albums: dict[str, list[Any]] = defaultdict(list)
    accounts: dict[str, str] = {}
    problems = []
    for file in files:
        if not (name := _NAMES.fullmatch(_leaf(file))):
            continue
        try:
            data = exports.load(file)
        except ValueError as error:
            problems.append((file.location, str(error)))
            continue
        if name[1]:
            if data.keys() & {"date_taken", "date_imported", "photopage", "geo"}:
                photos[name[1]] = file, _fields(data)
        elif name[2]:
            for album in map(record, listed(data.get("albums"))):
                for photo in listed(album.get("photos")):
                    albums[str(photo)].append(album.get("title"))
        else:
            names = [text(data.get(key)) for key in ("screen_name", "path_alias", "nsid")]
            accounts |= dict.fromkeys(filter(None, names), next(filter(None, names), ""))
    if not photos:
        return Sidecars(problems=file_problems(problems))

    people = set(accounts.values())
    accounts[""] = people.pop() if len(people) == 1 else ""
    fields, unmatched = {}, dict(photos)
    for picture in exports.pictures_among(files, len(photos), "Flickr"):
        if id := next((id for id in ids_in(_leaf(picture)) if id in photos), None):
            unmatched.pop(id, None)
            fields[picture.name] = _with_account(photos[id][1], albums[id], accounts)
    problems += [(file.location, exports.UNMATCHED) for file, _ in unmatched.values()]
    return Sidecars(fields, problems=file_problems(problems))


def _leaf(file: MediaFile) -> str:
    return file.name.rpartition("/")[2].lower()


def ids_in(name: str) -> Iterator[str]:
    """Names are `title_id_o` or `id_secret_o`. A title may be a number, and so may a secret."""
    words = _ENDING.sub("", name).split("_")
    if ends_in_id := _ID.fullmatch(words[-1]):
        yield words[-1]
    if not ends_in_id or (len(words) == 2 and len(words[1]) == 10):
        yield words[0]


def _with_account(fields: Fields, albums: list[Any], accounts: Mapping[str, str]) -> Fields:
    owner = fields.get("user", "")
    folder = joined([*albums, *fields.get("folder", "").split(",")])
    return fields | known(user=accounts.get(owner, owner), folder=folder)


def _fields(data: Fields) -> Fields:
    def names(key: str, *inner: str) -> str:
        return joined(
            next(filter(None, map(entry.get, inner)), None) if isinstance(entry, dict) else entry
            for entry in listed(data.get(key))
        )

    taken, uploaded = _time(data.get("date_taken")), _time(data.get("date_imported"))
    owner = _OWNER.search(text(data.get("photopage")))
    places = (
        exports.place(_degrees(geo.get("latitude")), _degrees(geo.get("longitude")))
        for geo in map(record, listed(data.get("geo")))
    )
    return next(filter(None, places), {}) | known(
        # Flickr fills in the upload time where it knows no other.
        taken=taken if taken != uploaded else None,
        uploaded=uploaded,
        user=owner and owner[1],
        title=text(data.get("name")),
        description=text(html.unescape(_MARKUP.sub(" ", text(data.get("description"))))),
        tags=names("tags", "tag"),
        people=names("people", "username", "name"),
        folder=names("albums", "title"),
        url=text(data.get("original")),
        licence=text(data.get("license")),
    )


def _time(value: Any) -> datetime | None:
    try:
        return datetime.fromisoformat(text(value)).replace(tzinfo=None)
    except ValueError:
        return None


def _degrees(value: Any) -> float | None:
    """A whole number is in millionths of a degree, whatever its size."""
    try:
        return float(str(value)) / (1 if "." in str(value) else 1e6)
    except ValueError:
        return None
