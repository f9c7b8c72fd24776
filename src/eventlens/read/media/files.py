"""One file of a photo library, wherever it is kept."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

RAWS = frozenset(
    ".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .iiq .kdc .mef .mos .mrw .nef .nrw .orf .pef .raf"
    " .rw2 .rwl .sr2 .srf .srw .x3f".split()
)
STILLS = frozenset(".avif .bmp .gif .heic .heif .hif .jpe .jpeg .jpg .png .tif .tiff .webp".split())
VIDEOS = frozenset(".3g2 .3gp .avi .m2ts .m4v .mkv .mov .mp4 .mpg .mts .webm .wmv".split())
MEDIA = RAWS | STILLS | VIDEOS


def suffix_of(name: str) -> str:
    """The extension in lower case, with its dot."""
    _, dot, ending = name.rpartition("/")[2].rpartition(".")
    return f".{ending.lower()}" if dot else ""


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
        return cls(name, str(path), status.st_size, f"{status.st_size}:{status.st_mtime_ns}", path)

    @property
    def suffix(self) -> str:
        return suffix_of(self.name)

    def read(self) -> bytes:
        if self.path is not None:
            return self.path.read_bytes()
        assert self.fetch is not None
        return self.fetch()
