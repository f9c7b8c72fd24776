"""Find the pictures, videos, sidecars and archives below a folder."""

import os
import re
from collections import deque
from pathlib import Path

from eventlens.base.album_marks import LEDGER
from eventlens.base.suffixes import MEDIA
from eventlens.read.media.files import ARCHIVES, MediaFile, printable

JSON_ENDINGS = tuple(
    f".{kind}{packing}"
    for kind in ("json", "jsonl", "ndjson", "geojson")
    for packing in ("", ".gz", ".bz2", ".zst")
)
TWITTER_SCRIPT = re.compile(
    r"(account|(deleted-|community-|twitter-circle-)?tweets?)(-part\d+)?\.js"
)
ANDROID_TRASH = re.compile(r"\.trashed-\d+-")

_WANTED = (*MEDIA, *ARCHIVES, ".xmp", ".json")
# Where file servers and photo managers keep thumbnails and deleted files.
_SKIPPED = {"@eadir", "@__thumb", "@recycle", "#recycle", "#snapshot", "$recycle.bin", "__macosx"}
_SKIPPED |= {"system volume information", "thumbnails", "thumbs", "lost+found"}
_STORE_FILE = "eventlens.db"


def is_hidden(name: str, *, trash: bool = False) -> bool:
    """Dot files include the `._` twins that macOS writes on foreign disks."""
    if trash and ANDROID_TRASH.match(name):
        return False
    return name.startswith(".") or name.lower() in _SKIPPED or name.endswith(".lrdata")


def walk(
    root: Path, also: tuple[str, ...] = (), *, trash: bool = False
) -> tuple[list[MediaFile], dict[str, str]]:
    """The files, named from `root` down, and why some paths could not be opened.

    With `trash`, the files that Android has trashed are among them.
    """
    files, failures, seen = [], {}, set()
    # Links wait for the real folders, so that a folder reached both ways keeps its own name.
    folders, links = deque([(root, "")]), deque[tuple[Path, str]]()
    while folders or links:
        folder, prefix = (folders or links).popleft()
        real = os.path.realpath(folder)
        if real in seen or (prefix and root.is_relative_to(real)):
            continue
        seen.add(real)
        try:
            with os.scandir(folder) as listing:
                entries = {one.name: one for one in listing if not is_hidden(one.name, trash=trash)}
        except OSError as error:
            failures[printable(str(folder))] = error.strerror or str(error)
            continue
        if prefix and (_STORE_FILE in entries or os.path.lexists(folder / LEDGER)):
            continue
        for name, entry in sorted(entries.items()):
            try:
                if entry.is_dir():
                    queue = links if entry.is_symlink() else folders
                    queue.append((folder / name, f"{prefix}{name}/"))
                elif name.lower().endswith(_WANTED + also) or TWITTER_SCRIPT.fullmatch(name):
                    file = MediaFile.on_disk(folder / name, prefix + name)
                    if entry.is_file():  # Reading a pipe would never end.
                        files.append(file)
            except OSError as error:
                failures[printable(entry.path)] = error.strerror or str(error)
    return files, failures
