"""Reads at any place in a gzip file. The gzip module starts over for each step back."""

import zlib
from bisect import bisect_right
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import Any, BinaryIO

_CHUNK = 1 << 18


def _inflater() -> Any:
    return zlib.decompressobj(wbits=31)


@dataclass
class _Cursor:
    position: int = 0
    packed_position: int = 0
    inflater: Any = field(default_factory=_inflater)

    def copy(self) -> "_Cursor":
        return _Cursor(self.position, self.packed_position, self.inflater.copy())

    def advance(self, stream: BinaryIO, size: int) -> bytes | None:
        """Up to `size` more bytes, or None at the end of the file."""
        stream.seek(self.packed_position)
        packed = stream.read(min(size + 512, _CHUNK))
        if self.inflater.eof:
            if not packed.strip(b"\0"):
                return None
            self.inflater = _inflater()  # Gzip files may be joined end to end.
        inflater = self.inflater
        data: bytes = inflater.decompress(packed, min(size, _CHUNK))
        if not (packed or data or inflater.eof):
            raise EOFError("it is cut short")
        unread = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
        self.packed_position += len(packed) - len(unread)
        self.position += len(data)
        return data


class SeekableGzip:
    """Reading in order inflates each byte once. A step back resumes from a bookmark."""

    def __init__(self, path: Path, spacing: int) -> None:
        self.path = path
        self._spacing = spacing
        self._cursor = _Cursor()
        self._bookmarks = [_Cursor()]
        # Where the latest jumps began, as threads ask for files slightly out of order.
        self._left: deque[_Cursor] = deque(maxlen=16)
        self._lock = Lock()

    def read_at(self, start: int, size: int) -> bytes:
        with self._lock, self.path.open("rb") as stream:
            cursor = self._cursor = self._nearest(start)
            pieces = []
            while cursor.position < start + size:
                is_wanted = cursor.position >= start
                data = cursor.advance(stream, start + size * is_wanted - cursor.position)
                if data is None:
                    break
                if is_wanted:
                    pieces.append(data)
                if cursor.packed_position >= self._bookmarks[-1].packed_position + self._spacing:
                    self._bookmarks.append(cursor.copy())
            return b"".join(pieces)

    def _nearest(self, start: int) -> _Cursor:
        if self._cursor.position == start:
            return self._cursor
        self._left.append(self._cursor)
        after = bisect_right(self._bookmarks, start, key=lambda mark: mark.position)
        before = [c for c in (self._bookmarks[after - 1], *self._left) if c.position <= start]
        return max(before, key=lambda cursor: cursor.position).copy()
