"""Google Takeout: what each photo's sidecar and album say about it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from eventlens.base.suffixes import MEDIA
from eventlens.base.units import EPOCH
from eventlens.read.media import exports
from eventlens.read.media.exports import (
    ANY_ACCOUNT,
    Fields,
    Sidecars,
    directory,
    joined,
    known,
    listed,
    record,
    text,
)
from eventlens.read.media.files import MediaFile
from eventlens.read.media.names import fold
from eventlens.read.media.private_folders import cause_in_export
from eventlens.read.media.takeout_names import folder_name, is_sidecar_name, pair

_FLAGS = {"inLockedFolder": "locked", "trashed": "trashed", "inTrash": "trashed"}
_FLAGS |= {"archived": "archived"}
_PHOTOS = r"(ph|f)oto|фото|φωτο|フォト|포토|相簿|相册|zdjęcia|kuvat|fotky|fotók|fotoğraf"
# "Google Photos" in any language, with the number that a second download gets.
_LIBRARY = re.compile(rf"(google\W?({_PHOTOS})\w*|({_PHOTOS})\w* (\w+ )?google)[\W\d]*")
_YEAR = re.compile(rf"({_PHOTOS})\S* \w+ \d{{4}}")
_OF_TAKEOUT = re.compile(r"(?i)/takeout( ?\(?\d+\)?)?/")
_CHATS = re.compile(r"(?i)/takeout[^/]*/(google )?(chat|hangouts|voice|messages|mail)(/|$)")


def match_sidecars(files: Sequence[MediaFile]) -> Sidecars:
    """The sidecars' fields for each picture; nothing where the files are not a Takeout."""
    found = Sidecars("Google Takeout")
    titles: dict[MediaFile, str] = {}
    told: dict[MediaFile, Fields] = {}
    flags: dict[MediaFile, str | None] = {}
    albums: dict[str, str] = {}
    for file in (file for file in files if file.suffix == ".json"):
        try:
            data = exports.load(file)
        except ValueError as error:
            data = {}
            if is_sidecar_name(file.name):
                found.report(file, str(error))
                titles[file], told[file] = "", {}  # Its photo must not take another's.
        # These files' names are in the account's language, so they are told by their content.
        album = record(data.get("albumData", data))
        flag = next((_FLAGS[key] for key in _FLAGS if data.get(key) in (True, "true")), None)
        if "photoTakenTime" in data or (("title" in data or flag) and is_sidecar_name(file.name)):
            titles[file], told[file], flags[file] = text(data.get("title")), _fields(data), flag
        elif "title" in album and (album.keys() & {"date", "access"} or len(album) <= 2):
            albums[folder_name(file)] = joined([album["title"]])
        found.count += bool(_OF_TAKEOUT.search(f"{directory(file)}/"))
    found.count = len(titles) or found.count  # Takeout's other files are no tables either.

    pictures = [file for file in files if file.suffix in MEDIA]
    folders = _private_folders({*map(directory, [*pictures, *titles])}, flags, albums)
    causes = {file: flags.get(file) or folders[directory(file)] for file in titles}
    keys = _keys(titles, told, causes)
    found.left_out_keys = {key: cause for file, key in keys.items() if (cause := causes[file])}
    pairs = pair(pictures, titles) if titles else {}
    used = set(pairs.values())
    for file in (file for file in titles if told[file] and not (file in used or causes[file])):
        found.report(file, exports.UNMATCHED)
    for picture in pictures:
        sidecar = pairs.get(picture)
        if cause := (sidecar and causes[sidecar]) or folders[directory(picture)]:
            found.left_out[picture.name] = cause
        if cause == "messages":
            found.accounts[picture.name] = ANY_ACCOUNT
        if sidecar and sidecar in keys:
            found.keys[picture.name] = keys[sidecar]
        album_name = albums.get(folder_name(picture)) if titles else None
        if fields := (told[sidecar] if sidecar else {}) | known(folder=album_name):
            found.fields[picture.name] = fields
    return found


def _private_folders(
    folders: set[str], flags: dict[MediaFile, str | None], albums: dict[str, str]
) -> dict[str, str | None]:
    """Why all files of each folder stay out, with or without a sidecar."""
    flags_in: dict[str, set[str | None]] = defaultdict(set)
    libraries = set()
    for file, flag in flags.items():
        flags_in[_last_steps(fold(directory(file)))].add(flag)
        if _YEAR.fullmatch(folder_name(file)):
            libraries.add(fold(directory(file)).rpartition("/")[0])

    def cause_of(folder: str) -> str | None:
        parent, _, name = folder.rpartition("/")
        if not parent:
            return None
        cause, stated = (
            cause_in_export(re.sub(r"\(\d+\)$", "", name)),
            flags_in[_last_steps(folder)],
        )
        is_album = name in albums and cause != "locked"  # An album can have any name.
        if cause and cause in stated and not (is_album and None in stated):
            return cause
        if parent not in libraries and not _LIBRARY.fullmatch(parent.rpartition("/")[2]):
            return cause_of(parent)
        if is_album:
            return None
        # In a language that is not listed, the folder shows by its sidecars.
        is_special = len(stated) == 1 and not re.search(r"\d{4}", name)
        return cause or (next(iter(stated)) if is_special else None)

    return {name: "messages" if _CHATS.search(name) else cause_of(fold(name)) for name in folders}


def _last_steps(folder: str) -> str:
    """The same for one folder in every part of an export."""
    return "/".join(folder.split("/")[-2:])


def _keys(
    titles: dict[MediaFile, str], told: dict[MediaFile, Fields], causes: dict[MediaFile, str | None]
) -> dict[MediaFile, str]:
    """A photo's name, time and upload, unless these also fit one beside it that fares otherwise."""
    keys = {
        file: f"takeout/{title}/{told[file]['taken']}/{told[file].get('uploaded')}"
        for file, title in titles.items()
        if title and "taken" in told[file]
    }
    shown = {(directory(file), key) for file, key in keys.items() if not causes[file]}
    return {f: key for f, key in keys.items() if not (causes[f] and (directory(f), key) in shown)}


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
