"""Everything that goes with a file that its owner put away: copies, edits and Live Photo videos.

These files are hashed, so that a store can let them go, but never decoded.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import xxhash

from eventlens.base.suffixes import MEDIA, STILLS
from eventlens.read.media.exports import ANY_ACCOUNT, Sidecars, directory, leaf
from eventlens.read.media.files import MediaFile
from eventlens.read.media.names import fold
from eventlens.read.media.private_folders import cause_anywhere
from eventlens.read.media.takeout_names import without_edit_words
from eventlens.read.media.walk import ANDROID_TRASH
from eventlens.read.pictures.pictures import Pictures

_SAME_SHOT = timedelta(minutes=2)
_APPLE_EDIT = re.compile(r"^img_e(?=\d)")


@dataclass(frozen=True)
class Withheld:
    causes: dict[str, str]  # By file name.
    ids: frozenset[str]


def find_withheld(files: Sequence[MediaFile], told: Sidecars, cache: Pictures | None) -> Withheld:
    media = [file for file in files if file.suffix in MEDIA and file.name not in told.skipped]
    causes = {file.name: cause for file in media if (cause := _own_cause(file, told))}
    earlier = _recall(told.left_out_keys, cache)
    if not causes and not earlier:
        return Withheld({}, frozenset())

    causes = _companions(media, causes, told) | causes
    sizes = {file.size for file in media if file.name in causes}
    sizes |= {size for _, size in earlier.values()}
    ids = _content_ids([file for file in media if file.size in sizes], cache)
    copies: dict[str, list[MediaFile]] = defaultdict(list)
    for file, id in ids.items():
        copies[id].append(file)

    gone = {id: cause for id, (cause, _) in earlier.items()}
    for id, same in copies.items():
        hidden = [file for file in same if file.name in causes]
        shown = [file for file in same if file.name not in causes]
        if _stays(id, hidden, shown, told, cache):
            gone.pop(id, None)
        elif hidden:
            gone[id] = causes[hidden[0].name]
    causes = {file.name: gone[id] for file, id in ids.items() if id in gone} | causes
    more = _companions(media, causes, told)
    late = _content_ids([file for file in media if file.name in more], cache)
    return Withheld(causes | more, frozenset([*gone, *late.values()]))


def remember_keys(ids: Mapping[MediaFile, str], told: Sidecars, cache: Pictures | None) -> None:
    """Note each record's files, as a later export may trash the record and leave them out."""
    if not cache:
        return
    sizes: dict[str, dict[str, int]] = defaultdict(dict)
    for file, id in ids.items():
        if key := told.keys.get(file.name):
            sizes[_cache_key("record", key)][id] = file.size
    known = cache.recall(list(sizes))
    for key, now in sizes.items():
        before = dict(json.loads(known[key][1])) if key in known else {}
        if now.keys() - before.keys():
            cache.remember(key, "", json.dumps(list((before | now).items())))


def _own_cause(file: MediaFile, told: Sidecars) -> str | None:
    if ANDROID_TRASH.match(leaf(file)):
        return "trashed"
    stated = told.left_out.get(file.name) or told.left_out_keys.get(told.keys.get(file.name, ""))
    return stated or cause_anywhere(file.name.rpartition("/")[0])


def _stays(
    id: str, hidden: list[MediaFile], shown: list[MediaFile], told: Sidecars, cache: Pictures | None
) -> bool:
    """Whether only a duplicate was put away, and the picture itself is still on show."""
    if not hidden:
        return any(file.name in told.accounts for file in shown)
    if all(ANDROID_TRASH.match(leaf(file)) for file in hidden):
        # People clear a phone once its photos are copied elsewhere.
        places = cache.locations([id]).get(id, []) if cache else []
        return bool(shown) or any(Path(place.partition("!/")[0]).exists() for place in places)
    showing = {told.accounts.get(file.name, ANY_ACCOUNT) for file in shown} | {ANY_ACCOUNT}
    return bool(shown) and all(told.accounts.get(file.name) in showing for file in hidden)


def _companions(
    media: Sequence[MediaFile], causes: Mapping[str, str], told: Sidecars
) -> dict[str, str]:
    """The edits, RAW files and Live Photo videos that lie beside a withheld still."""
    stills = {
        (directory(file), _stem(file)): file
        for file in media
        if file.name in causes and file.suffix in STILLS
    }
    found = {}
    for file in (file for file in media if file.name not in causes):
        stem = _stem(file)
        original = _APPLE_EDIT.sub("img_", without_edit_words(stem))
        if still := stills.get((directory(file), original)):
            own, its = (told.fields.get(one.name, {}).get("taken") for one in (file, still))
            # Counters come round again, and a still with its own record is its own photo.
            is_other = own and (file.suffix in STILLS or (its and abs(own - its) > _SAME_SHOT))
            if original != stem or not is_other:
                found[file.name] = causes[still.name]
    return found


def _stem(file: MediaFile) -> str:
    stem = fold(leaf(file)).rpartition(".")[0]
    start, dot, ending = stem.rpartition(".")  # IMG_1.HEIC.mp4
    return start if dot + ending in STILLS else stem


def _recall(keys: Mapping[str, str], cache: Pictures | None) -> dict[str, tuple[str, int]]:
    """The cause and size, by id, of the files that earlier runs read for these records."""
    causes = {_cache_key("record", key): cause for key, cause in keys.items()}
    known = cache.recall(list(causes)) if cache and causes else {}
    return {
        id: (causes[key], size) for key, (_, note) in known.items() for id, size in json.loads(note)
    }


def _content_ids(files: Iterable[MediaFile], cache: Pictures | None) -> dict[MediaFile, str]:
    keys = {file: _cache_key("hash", file.location) for file in files}
    known = cache.recall(list(keys.values())) if cache else {}
    ids = {}
    for file, key in keys.items():
        stamp, note = known.get(key, (None, ""))
        if stamp == file.stamp:
            ids[file] = json.loads(note)[0]
            continue
        from eventlens.read.pictures.decode import content_id  # A rerun loads no codec.

        with suppress(OSError):  # It stays out all the same.
            ids[file] = content_id(file.path or file.read())
            if cache:
                cache.remember(key, file.stamp, json.dumps([ids[file]]))
    return ids


def _cache_key(kind: str, name: str) -> str:
    """Hashed, as a file's name can itself be private."""
    return f"{kind} {xxhash.xxh3_128_hexdigest(name.encode(errors='replace'))}"
