"""The nested boxes that MP4, QuickTime and JPEG XL files are made of (ISO/IEC 14496-12, 4.2)."""

import io
from collections.abc import Iterator
from typing import IO, NamedTuple

_MAX_BOXES = 10_000


class Box(NamedTuple):
    kind: bytes
    start: int  # Of its content.
    end: int

    def read(self, stream: IO[bytes], limit: int) -> bytes:
        stream.seek(self.start)
        return stream.read(min(self.end - self.start, limit))


def boxes(stream: IO[bytes], parent: Box | None = None) -> Iterator[Box]:
    """The boxes of a file, or those in `parent`, up to the first damaged one."""
    at, end = (parent.start, parent.end) if parent else (0, stream.seek(0, io.SEEK_END))
    for _ in range(_MAX_BOXES):
        stream.seek(at)
        header = stream.read(16)
        size, start = int.from_bytes(header[:4]), at + 8
        if size == 1:
            size, start = int.from_bytes(header[8:]), at + 16
        at = min(at + size, end) if size else end
        if at < start:
            return
        yield Box(header[4:8], start, at)
