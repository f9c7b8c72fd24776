"""One file of a photo library, wherever it is kept."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

ARCHIVES = (".zip", ".tgz", ".tar.gz", ".tar")


def suffix_of(name: str) -> str:
    """The extension in lower case, with its dot."""
    _, dot, ending = name.rpartition("/")[2].rpartition(".")
    return f".{ending.lower()}" if dot else ""


def printable(name: str) -> str:
    """A name whose bytes are not UTF-8 can be neither stored nor shown as it is."""
    return name.encode(errors="backslashreplace").decode()


@dataclass(frozen=True, slots=True)
class MediaFile:
    """A picture, a video or a sidecar, on disk or inside an archive."""

    name: str  # posix path inside the input
    location: str  # what the item's `path` shows: a path, or ARCHIVE!/member
    size: int
    stamp: str  # changes when the content does
    path: Path | None = None
    fetch: Callable[[], bytes] | None = field(default=None, compare=False, repr=False)

    @classmethod
    def on_disk(cls, path: Path, name: str) -> MediaFile:
        status = path.stat()
        # An editor can put back the size and the modification time, but not the other two.
        stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"
        return cls(printable(name), printable(str(path)), status.st_size, stamp, path)

    @property
    def suffix(self) -> str:
        return suffix_of(self.name)

    def read(self) -> bytes:
        if self.path is not None:
            return self.path.read_bytes()
        assert self.fetch is not None
        return self.fetch()
