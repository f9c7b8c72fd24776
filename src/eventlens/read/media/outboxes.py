"""Mastodon's exports among the folders and archives that were named."""

from collections.abc import Iterator

from eventlens.base.errors import InputError
from eventlens.read.content import Content
from eventlens.read.json_files import read_json
from eventlens.read.media.files import MediaFile
from eventlens.read.media.gather import Gathered
from eventlens.read.model import RawTable

_OUTBOX = "outbox.json"
_PARTS = (_OUTBOX, "actor.json", "likes.json", "bookmarks.json", "avatar.", "header.")


def take_outboxes(found: Gathered) -> Iterator[MediaFile]:
    """Take each export's files out of `found`: its pictures are no photos, and some are private."""
    places = {file.location.replace("\\", "/"): file for file in found.files}
    for place, outbox in places.items():
        root = place.removesuffix(_OUTBOX)
        if root.endswith("/") and (f"{root}actor.json" in places or root.endswith("!/")):
            own = tuple(root + part for part in _PARTS)
            taken = {
                file.name
                for other, file in places.items()
                if other.startswith(own)
                or (other.startswith(root) and "/media_attachments/" in other)
            }
            found.files = [file for file in found.files if file.name not in taken]
            if (source := found.sources[outbox.name]) not in {
                found.sources[f.name] for f in found.files
            }:
                found.formats.pop(source, None)
            yield outbox


def read_outbox(file: MediaFile, private: bool) -> RawTable:
    try:
        return read_json(Content(file.read()), {}, private)
    except OSError as error:
        raise InputError(str(error)) from error
