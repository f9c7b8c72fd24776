"""Flickr account exports: photo_<id>.json, albums.json and account_profile.json."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from eventlens.base.settings import DateOrder
from eventlens.base.suffixes import MEDIA
from eventlens.read.media import exports
from eventlens.read.media.exports import Fields, Sidecars, Time, joined, known, listed, record, text
from eventlens.read.media.files import MediaFile

_NAMES = re.compile(r"photo_(\d+)\.json|(albums)(?:_part\d+)?\.json|account_profile\.json")
_ENDING = re.compile(r"(_[a-z])?( ?\(\d+\))?\.\w+$")
_ID = re.compile(r"\d{4,}")
_DATES = ("date_taken", "date_imported")
_OWNER = re.compile(r"flickr\.com/photos/([^/]+)/")
_MARKUP = re.compile(r"</?[a-zA-Z][^<>]*>")


def match_sidecars(
    files: Sequence[MediaFile], private: bool = False, order: DateOrder | None = None
) -> Sidecars:
    """The sidecars' fields for each picture; nothing where the files are not a Flickr export."""
    photos: dict[str, tuple[MediaFile, Fields]] = {}
    albums: dict[str, list[Any]] = defaultdict(list)
    accounts: dict[str, str] = {}
    found = Sidecars("Flickr")
    for file in files:
        if not (name := _NAMES.fullmatch(_leaf(file))):
            continue
        try:
            data = exports.load(file)
        except ValueError as error:
            found.report(file, str(error))
            continue
        if name[1]:
            if data.keys() & {"date_taken", "date_imported", "photopage", "geo"}:
                photos[name[1]] = file, data
        elif name[2]:
            for album in map(record, listed(data.get("albums"))):
                for photo in listed(album.get("photos")):
                    albums[str(photo)].append(album.get("title"))
        else:
            names = [text(data.get(key)) for key in ("screen_name", "path_alias", "nsid")]
            accounts |= dict.fromkeys(filter(None, names), next(filter(None, names), ""))
    found.count = len(photos)
    if not photos:
        return found

    people = set(accounts.values())
    accounts[""] = people.pop() if len(people) == 1 else ""
    dates = (text(data.get(name)) for _, data in photos.values() for name in _DATES)
    times = exports.read_times(dates, order)
    hidden = {id for id, (_, data) in photos.items() if not (private or _is_public(data))}
    found.left_out_keys = {f"flickr/{id}": "private" for id in hidden}
    unmatched = {id: file for id, (file, _) in photos.items() if id not in hidden}
    for picture in (file for file in files if file.suffix in MEDIA):
        if id := next((id for id in ids_in(_leaf(picture)) if id in photos), None):
            unmatched.pop(id, None)
            file, data = photos[id]
            stated = [times[text(data.get(name))] for name in _DATES]
            for key, time in zip(_DATES, stated, strict=True):
                if time.cause and id not in hidden:
                    found.report_date(file, key, time)
            found.fields[picture.name] = _with_account(_fields(data, *stated), albums[id], accounts)
            found.keys[picture.name] = f"flickr/{id}"
    for file in unmatched.values():
        found.report(file, exports.UNMATCHED)
    return found


def _is_public(data: Fields) -> bool:
    return text(data.get("privacy")).lower() in ("", "public")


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


def _fields(data: Fields, taken: Time, uploaded: Time) -> Fields:
    def names(key: str, *inner: str) -> str:
        return joined(
            next(filter(None, map(entry.get, inner)), None) if isinstance(entry, dict) else entry
            for entry in listed(data.get(key))
        )

    # Flickr fills in the upload time where it knows no other.
    when = taken.as_taken(is_local=True) if taken.time != uploaded.time else {}
    owner = _OWNER.search(text(data.get("photopage")))
    places = (
        exports.place(_degrees(geo.get("latitude")), _degrees(geo.get("longitude")))
        for geo in map(record, listed(data.get("geo")))
    )
    where_and_when = next(filter(None, places), {}) | when
    return where_and_when | known(
        uploaded=uploaded.instant,
        user=owner and owner[1],
        title=text(data.get("name")),
        description=text(html.unescape(_MARKUP.sub(" ", text(data.get("description"))))),
        tags=names("tags", "tag"),
        people=names("people", "username", "name"),
        folder=names("albums", "title"),
        url=text(data.get("original")),
        licence=text(data.get("license")),
    )


def _degrees(value: Any) -> float | None:
    """A whole number is in millionths of a degree, whatever its size."""
    try:
        return float(str(value)) / (1 if "." in str(value) else 1e6)
    except ValueError:
        return None
