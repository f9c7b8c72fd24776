"""Google Takeout: what each photo's sidecar and album say about it."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from eventlens.read.media import exports
from eventlens.read.media.exports import Fields, Sidecars, joined, known, listed, record, text
from eventlens.read.media.files import MediaFile
from eventlens.read.media.problems import file_problems
from eventlens.read.media.takeout_names import folder_name, is_sidecar_name, pair
from eventlens.units import EPOCH

_TRASH_WORDS = (
    "trash,bin,corbeille,papierkorb,papelera,cestino,prullenbak,lixeira,lixo,kosz,"
    "papperskorg,papirkurv,roskakori,koš,корзина,кошик,ゴミ箱,휴지통,回收站,垃圾桶"
)
_TRASH = frozenset(_TRASH_WORDS.split(","))


def match_sidecars(files: Sequence[MediaFile]) -> Sidecars:
    """The sidecars' fields for each picture; nothing where the files are not a Takeout."""
    titles: dict[MediaFile, str] = {}
    told: dict[MediaFile, Fields] = {}
    trashed: set[MediaFile] = set()
    albums: dict[str, str] = {}
    problems = []
    for file in (file for file in files if file.suffix == ".json"):
        try:
            data = exports.load(file)
        except ValueError as error:
            if is_sidecar_name(file.name):
                problems.append((file.location, str(error)))
                titles[file], told[file] = "", {}  # Its photo must not take another's.
            continue
        # These files' names are in the account's language, so they are told by their content.
        album = record(data.get("albumData", data))
        if "photoTakenTime" in data or ("title" in data and is_sidecar_name(file.name)):
            titles[file], told[file] = text(data.get("title")), _fields(data)
            if data.get("trashed") is True or data.get("inTrash") is True:
                trashed.add(file)
        elif "title" in album and (album.keys() & {"date", "access"} or len(album) <= 2):
            albums[folder_name(file)] = joined([album["title"]])
    if not titles:
        return Sidecars()

    pictures = exports.pictures_among(files, len(titles), "Google Takeout")
    pairs = pair(pictures, titles)
    used = set(pairs.values()) | trashed
    problems += [(f.location, exports.UNMATCHED) for f in titles if f not in used and told[f]]
    found = Sidecars(problems=file_problems(problems))
    for picture in pictures:
        folder, sidecar = folder_name(picture), pairs.get(picture)
        is_in_trash = folder in _TRASH and folder not in albums and _is_top_folder(picture)
        if sidecar in trashed or is_in_trash:
            found.left_out.add(picture.name)
        elif fields := (told[sidecar] if sidecar else {}) | known(folder=albums.get(folder)):
            found.fields[picture.name] = fields
    return found


def _is_top_folder(picture: MediaFile) -> bool:
    """Whether its folder lies right in "Google Photos", whatever the language."""
    steps = picture.location.replace("\\", "/").split("/")
    return len(steps) > 2 and "google" in steps[-3].lower()


def _fields(data: Fields) -> Fields:
    taken = _instant(data.get("photoTakenTime"))
    # geoData holds the place that the owner set, if any.
    places = (record(data.get(key)) for key in ("geoData", "geoDataExif"))
    located = (exports.place(geo.get("latitude"), geo.get("longitude")) for geo in places)
    return next(filter(None, located), {}) | known(
        taken=taken,
        in_utc=taken is not None,
        uploaded=_instant(data.get("creationTime")),
        description=text(data.get("description")),
        people=joined(record(person).get("name") for person in listed(data.get("people"))),
        favourite=data.get("favorited") is True,
    )


def _instant(time: Any) -> datetime | None:
    try:
        seconds = int(record(time)["timestamp"])
        return EPOCH + timedelta(seconds=seconds) if seconds not in (0, -1) else None
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
