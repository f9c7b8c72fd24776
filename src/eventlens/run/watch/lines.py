"""JSON Lines as they arrive, in a growing file or a pipe."""

import hashlib
import json
import os
import sqlite3
import threading
from contextlib import suppress
from pathlib import Path

from eventlens.base.errors import InputError
from eventlens.base.settings import Settings
from eventlens.read import Reading, read_lines
from eventlens.read.media.files import printable
from eventlens.run.watch.batches import Batch, Warn, unreadable
from eventlens.run.watch.feed import recall

BATCH_BYTES = 16 << 20
# So many bytes before the position tell a file from its successor.
MARK_BYTES = 4096


def whole_lines(data: bytes) -> bytes:
    """`data` without a half-written last line. A line that fills a batch is cut, and so is bad."""
    end = data.rfind(b"\n") + 1
    if not end and len(data) >= BATCH_BYTES:
        return data
    with suppress(ValueError, RecursionError):
        if isinstance(json.loads(data[end:]), dict):  # It lacks nothing but its line break.
            return data
    return data[:end]


def read_batch(data: bytes, source: str, line: int, options: Settings) -> Reading:
    try:
        return read_lines(data, source, line, options)
    except InputError as error:
        last = line + data.rstrip().count(b"\n")
        if line == 1 < last and "--" in str(error):
            raise  # It names the option that would read these lines, so they must stay unread.
        cause = str(error).removeprefix(f"{source}: ")
        return unreadable(source, line, f"nothing read up to line {last}: {cause}")


def _mark(data: bytes) -> str:
    return hashlib.sha256(data[-MARK_BYTES:]).hexdigest()


class GrowingFile:
    def __init__(self, path: Path, options: Settings, db: sqlite3.Connection, warn: Warn):
        self._path, self._options, self._warn = path, options, warn
        self._name = printable(str(path))
        self._offset, self._line, self._mark = recall(db, f"lines {self._name}", (0, 1, _mark(b"")))
        self._unfinished = False

    def take(self, stopping: bool) -> Batch | None:
        if stopping:
            return None
        before, data = self._continuation(self._path) or self._after_rotation()
        lines = whole_lines(data)
        self._unfinished = bool(data.strip())
        if not lines:
            return None
        reading = read_batch(lines, self._name, self._line, self._options)
        self._offset += len(lines)
        self._line += lines.count(b"\n")
        self._mark = _mark(before + lines[-MARK_BYTES:])
        return Batch(reading, {f"lines {self._name}": (self._offset, self._line, self._mark)})

    def is_over(self, once: bool) -> bool:
        if once and self._unfinished:
            self._warn(
                f"{self._name}, line {self._line}: is unfinished, and waits for the next watch"
            )
        return once

    def _continuation(self, path: Path) -> tuple[bytes, bytes] | None:
        """The bytes before and after the position, if `path` is the file that we were reading."""
        with suppress(FileNotFoundError), path.open("rb") as file:
            start = file.seek(max(self._offset - MARK_BYTES, 0))
            if _mark(before := file.read(self._offset - start)) == self._mark:
                return before, file.read(BATCH_BYTES)
        return None

    def _after_rotation(self) -> tuple[bytes, bytes]:
        """The rest of the old file under its new name, and then the new file from its start."""
        stem = self._path.name.partition(".")[0]
        for other in sorted(self._path.parent.iterdir()) if self._offset else ():
            if other.name.startswith(stem) and other.is_file():
                rest = self._continuation(other)
                if rest and whole_lines(rest[1]):
                    return rest
        if self._offset and self._path.exists():
            self._warn(f"{self._name} was truncated or replaced: reading it from the start")
            self._offset, self._line, self._mark = 0, 1, _mark(b"")
        return self._continuation(self._path) or (b"", b"")


class Pipe:
    """A thread reads ahead while a batch is stored, up to one batch."""

    def __init__(self, descriptor: int, name: str, options: Settings) -> None:
        self._name, self._options, self._line = name, options, 1
        self._buffer, self._ended, self._stopping = bytearray(), False, False
        self._room = threading.Condition()
        threading.Thread(target=self._fill, args=[descriptor], daemon=True).start()

    def _fill(self, descriptor: int) -> None:
        try:
            while not self._stopping and (data := os.read(descriptor, 1 << 20)):
                with self._room:
                    self._buffer += data
                    self._room.wait_for(lambda: len(self._buffer) < BATCH_BYTES)
        finally:
            self._ended = True

    def take(self, stopping: bool) -> Batch | None:
        with self._room:
            self._stopping = stopping
            data = bytes(self._buffer)
            lines = data if self._ended and not stopping else whole_lines(data)
            del self._buffer[: len(lines)]
            self._room.notify()
        if not lines:
            return None
        reading = read_batch(lines, self._name, self._line, self._options)
        self._line += lines.count(b"\n")
        return Batch(reading, {})

    def is_over(self, once: bool) -> bool:
        return self._ended and not self._buffer
