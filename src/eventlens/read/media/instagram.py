"""Instagram's account export: posts_1.json and the like, with media/ and messages/."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from eventlens.base.suffixes import MEDIA
from eventlens.read.media import exports
from eventlens.read.media.exports import (
    ANY_ACCOUNT,
    Fields,
    Sidecars,
    directory,
    joined,
    known,
    leaf,
    listed,
    record,
    text,
)
from eventlens.read.media.files import MediaFile

# Until 2020, media.json listed everything.
_LISTS = re.compile(
    r"(posts|stories|reels|igtv_videos|other_content|archived_posts|recently_deleted_content"
    r"|profile_photos|media)(_\d+)?\.json"
)
# By a list's name, or by its key in media.json.
_CAUSES = {
    "archived_posts": "archived",
    "recently_deleted_content": "trashed",
    "direct": "messages",
    "profile_photos": "skipped",
    "profile": "skipped",
}
# These tell by themselves, as the lists may be in another part, or be HTML.
_FOLDERS = {
    "archived": re.compile(r"/media/archived_posts(/|$)"),
    "trashed": re.compile(r"/media/recently_deleted(/|$)"),
    "messages": re.compile(
        r"/your_\w+_activity/messages(/|$)|/direct/\d{6}$"
        r"|/messages/(inbox|message_requests|\w+_threads|e2ee_cutover|secret_conversations)/"
    ),
    "skipped": re.compile(r"/media/profile/\d{6}$"),
}
_ACTIVITY = re.compile(r"/your_(instagram|facebook)_activity(/|$)")
_HASHTAG = re.compile(r"(?<!\w)#(\w+)")
_STAMP = re.compile(r"(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)")


def match_sidecars(files: Sequence[MediaFile]) -> Sidecars:
    """Each picture gets its post's fields; nothing where the files are not Instagram's."""
    found = Sidecars("Instagram")
    pictures: dict[str, list[MediaFile]] = defaultdict(list)
    entries: list[tuple[MediaFile, str | None, Fields]] = []
    users: dict[str, str] = {}
    for file in files:
        folder = directory(file)
        cause = next((cause for cause, form in _FOLDERS.items() if form.search(folder)), None)
        is_own = bool(cause or _ACTIVITY.search(folder))
        if file.suffix in MEDIA:
            pictures[leaf(file)].append(file)
            _leave_out(found, file, cause)
        elif file.suffix == ".json":
            before = len(entries)
            try:
                if name := _LISTS.fullmatch(leaf(file)):
                    entries += [(file, *one) for one in _entries(exports.parse(file), name[1])]
                elif leaf(file) in ("personal_information.json", "profile.json"):
                    users[folder] = _user(exports.load(file))
            except ValueError as error:
                if is_own:
                    found.report(file, str(error))
            found.count += is_own or len(entries) > before

    # A folder of someone's own JSON files can have these names and keys too.
    if not any(_find(pictures, file, entry) for file, _, entry in entries) and not any(
        "creation_timestamp" in entry or _ACTIVITY.search(directory(file))
        for file, _, entry in entries
    ):
        entries, found.count = [], found.count - len({file for file, _, _ in entries})
    times = exports.read_times(time for _, _, entry in entries for time in _times(entry))
    for file, cause, entry in entries:
        key = "instagram/" + entry["uri"].rpartition("/")[2]
        if cause in ("archived", "trashed"):
            found.left_out_keys[key] = cause
        if not (fitting := _find(pictures, file, entry)) and not cause:
            found.report(file, exports.UNMATCHED, value=entry["uri"])
        shot, posted = (times[time] for time in _times(entry))
        if fitting and posted.cause and not cause:
            found.report_date(file, "creation_timestamp", posted)
        for picture in fitting:
            root = picture.location.replace("\\", "/").removesuffix(entry["uri"])
            when = shot.as_taken(is_local=not shot.text.endswith("Z"))
            when = when and when | known(uploaded=posted.instant)
            fields = (when or posted.as_taken(is_local=False)) | _fields(entry)
            found.fields[picture.name] = fields | known(user=_owner(users, root))
            found.keys[picture.name], found.accounts[picture.name] = key, root
            found.posted.add(picture.name)
            _leave_out(found, picture, cause)
    return found


def is_instagram_list(file: MediaFile) -> bool:
    folder = directory(file)
    return file.suffix == ".json" and bool(
        _ACTIVITY.search(folder) or _FOLDERS["messages"].search(folder)
    )


def _leave_out(found: Sidecars, picture: MediaFile, cause: str | None) -> None:
    if cause == "skipped":
        found.skipped[picture.name] = cause
    elif cause:
        found.left_out[picture.name] = cause
    if cause == "messages":
        found.accounts[picture.name] = ANY_ACCOUNT


def _entries(data: Any, name: str) -> Iterator[tuple[str | None, Fields]]:
    """Each picture's record, under the title and time of its post, and why it stays out."""
    for key, posts in data.items() if isinstance(data, dict) else [(name, data)]:
        cause = _CAUSES.get(name) or _CAUSES.get(key)
        for post in map(record, listed(posts)):
            for media in map(record, listed(post.get("media", post))):
                entry = post | known(**media)
                uri = text(entry.get("uri") or entry.get("path"))
                if uri and "://" not in uri and entry.keys() & {"creation_timestamp", "taken_at"}:
                    yield cause, entry | {"uri": uri}


def _find(pictures: dict[str, list[MediaFile]], file: MediaFile, entry: Fields) -> list[MediaFile]:
    """The picture in the list's own part, or else in any."""
    uri = entry["uri"]
    places = {one: one.location.replace("\\", "/") for one in pictures[uri.rpartition("/")[2]]}
    fitting = [one for one, place in places.items() if place.endswith(f"/{uri}")]
    here = f"{directory(file)}/"
    return [one for one in fitting if here.startswith(places[one].removesuffix(uri))] or fitting


def _exif(entry: Fields) -> Fields:
    metadata = record(entry.get("media_metadata"))
    kinds = (record(metadata.get(kind)) for kind in ("photo_metadata", "video_metadata"))
    blocks = (block for kind in kinds for block in (kind, *listed(kind.get("exif_data"))))
    return {name: value for block in blocks for name, value in record(block).items()}


def _times(entry: Fields) -> tuple[str, str]:
    """When it was shot, and when posted."""
    shot = _STAMP.sub(r"\1-\2-\3T\4:\5:\6", text(_exif(entry).get("date_time_original")))
    return shot, text(str(entry.get("creation_timestamp") or entry.get("taken_at") or ""))


def _fields(entry: Fields) -> Fields:
    caption = _repaired(entry.get("title") or entry.get("caption"))
    points = (_exif(entry), entry, record(entry.get("location")))
    places = (exports.place(point.get("latitude"), point.get("longitude")) for point in points)
    return next(filter(None, places), {}) | known(
        title=caption,
        description=_repaired(entry.get("location")),
        tags=joined(_HASHTAG.findall(caption)),
    )


def _user(data: Fields) -> str:
    profile = record(next(iter(listed(data.get("profile_user"))), None))
    name = record(record(profile.get("string_map_data")).get("Username")).get("value")
    return _repaired(name or data.get("username"))


def _owner(users: dict[str, str], root: str) -> str:
    names = {name for folder, name in users.items() if f"{folder}/".startswith(root)}
    names = (names or set(users.values())) - {""}
    return names.pop() if len(names) == 1 else ""


def _repaired(value: Any) -> str:
    """Instagram escapes each byte of UTF-8 as if it were a character."""
    with suppress(UnicodeError):
        return value.encode("latin-1").decode().strip() if isinstance(value, str) else ""
    return text(value)
