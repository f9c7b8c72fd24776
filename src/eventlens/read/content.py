"""A file's bytes, decompressed where need be."""

import codecs
import io
import mmap
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import polars as pl

from eventlens.base.errors import InputError
from eventlens.read.limits import (
    FREE_BYTES,
    MAX_EXPANSION,
    MAX_LINE_BYTES,
    check_cells,
    check_expansion,
    check_line,
)

NOT_UTF8 = "some bytes are not UTF-8; save the file as UTF-8, or name its encoding with --encoding"
_HEAD_BYTES = 1 << 18
_WIDE = 40
# How far into a plain file its first letter beyond ASCII is looked for.
_SEARCHED_BYTES = 256 << 20
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_SIP_BYTES = 1 << 14
_STEP_BYTES = 1 << 20
_BLOCK_BYTES = 8 << 20

ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_DECOMPRESSORS = {b"\x1f\x8b": "zlib_ng.gzip_ng", b"\x28\xb5\x2f\xfd": ZSTD, b"BZh": "bz2"}


class _Sipped(io.BufferedReader):
    """Hands a decompressor little at a time, so that `tell` says how much it has used."""

    def readinto(self, buffer: Any) -> int:
        return super().readinto(memoryview(buffer)[:_SIP_BYTES])


@dataclass
class _Stream:
    """Counts what it hands out, to stop a decompression bomb before it fills the memory."""

    file: IO[bytes] | IO[str]
    packed_position: Callable[[], int]
    position: int = 0

    def take(self, size: int, *, line: bool = False) -> bytes:
        try:
            data = self.file.readline(size) if line else self.file.read(size)
        except MemoryError:
            raise
        except Exception as error:  # Each decompressor has error types of its own.
            raise InputError(f"is damaged or cut short: {error}") from error
        data = data.encode() if isinstance(data, str) else data
        self.position += len(data)
        check_expansion(self.position, self.packed_position())
        return data


@dataclass(frozen=True)
class Content:
    origin: Path | bytes
    # A part of a file is text, whatever its first bytes look like.
    is_text: bool = False
    # Of text that is handed out as UTF-8 although it is stored otherwise.
    encoding: str | None = None

    def decoded(self, encoding: str | None) -> "Content":
        """As UTF-8, from this encoding or else from the one that chardet tells."""
        if not encoding and (sample := self._beyond_ascii()):
            import chardet

            encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
        name = codecs.lookup(encoding or "utf-8").name
        return self if name.startswith("utf-8") else replace(self, encoding=name)

    def contradicts(self, encoding: str) -> bool:
        """Whether its bytes plainly show another encoding."""
        with self._open(parallel=False) as stream:
            start = stream.take(1 << 12)
        if start.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return True
        if codecs.lookup(encoding).name.startswith(("utf-16", "utf-32")):
            return b"\0" not in start
        # Text in an older encoding is hardly ever valid UTF-8. The sample may end in mid-letter.
        sample = self._beyond_ascii().decode(errors="replace")[:-1]
        is_utf8 = "\ufffd" not in sample and not sample.isascii()
        return is_utf8 and not codecs.lookup(encoding).name.startswith("utf-8")

    def _beyond_ascii(self) -> bytes:
        """Up to the first line in which encodings differ. A stray byte later costs only itself."""
        end = _HEAD_BYTES if self._decompressor else _SEARCHED_BYTES
        with self._open(parallel=False) as stream:
            while stream.position < end and (block := stream.take(1 << 16)):
                if not block.isascii():
                    block += stream.take(1 << 12)
                    return block[: next(re.finditer(rb"[\x80-\xff].*\n?", block)).end()]
        return b""

    @cached_property
    def head(self) -> bytes:
        """The start of the file, from which to tell its format and layout."""
        return self.read(_HEAD_BYTES)

    def read(self, size: int | None = None) -> bytes:
        whole = io.BytesIO()
        with self._open() as stream:
            if size is not None:
                return stream.take(size).removeprefix(codecs.BOM_UTF8)
            while block := stream.take(_STEP_BYTES):
                whole.write(block if whole.tell() else block.removeprefix(codecs.BOM_UTF8))
        return whole.getvalue()

    def blocks(self, size: int = _BLOCK_BYTES, *, whole_lines: bool = True) -> Iterator[bytes]:
        with self._open() as stream:
            while block := stream.take(size):
                if stream.position > MAX_EXPANSION * stream.packed_position():
                    self.read(FREE_BYTES + 1)  # Refuse a bomb before its start is parsed.
                rest = stream.take(MAX_LINE_BYTES, line=True) if whole_lines else b""
                check_line(len(rest))
                yield block.removeprefix(codecs.BOM_UTF8) + rest

    @property
    def has_old_line_ends(self) -> bool:
        """Excel for the Mac can end lines with a bare carriage return."""
        return self.head.count(b"\r") > 2 * self.head.count(b"\n")

    def with_line_feeds(self) -> "Content":
        if not self.has_old_line_ends:
            return self
        return Content(re.sub(rb"\r\n?", b"\n", self.read()), is_text=True)

    def lines(self) -> Iterator[pl.DataFrame]:
        """Blocks of lines, counted from 1."""
        first = 1
        for block in self.blocks():
            lines = split_lines(block, first)
            first += lines.height
            yield lines

    def stored_bytes(self) -> int:
        return len(self.origin) if isinstance(self.origin, bytes) else self.origin.stat().st_size

    def text_bytes(self) -> int:
        """The size once decompressed, estimated from how much the start grows."""
        size = self.stored_bytes()
        if not self._decompressor:
            return size
        with self._open(parallel=False) as stream:
            grown = len(stream.take(min(max(size // 8, 2 << 20), 32 << 20)))
            return size * grown // stream.packed_position()

    def for_csv(self, columns: int) -> Path | bytes:
        """As `for_polars`, once no line is too long and padding short ones would cost little."""
        source = self.for_polars()
        if columns > _WIDE:
            blocks = Content(source, is_text=True).blocks()
            sizes = [(block.count(b"\n"), len(block)) for block in blocks]
            check_cells(sum(lines for lines, _ in sizes), columns, sum(size for _, size in sizes))
        if isinstance(source, bytes):
            _check_lines(source)
        elif self.stored_bytes() >= MAX_LINE_BYTES:
            with source.open("rb") as file:
                _check_lines(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        return source

    def for_polars(self) -> Path | bytes:
        """polars maps a plain file into memory, but would inflate any other without a limit."""
        return self.read() if self._decompressor or self.encoding else self.origin

    @contextmanager
    def _open(self, *, parallel: bool = True) -> Iterator[_Stream]:
        origin, decompressor = self.origin, self._decompressor
        if parallel and decompressor == "bz2" and isinstance(origin, Path):
            # Four times as fast as Python's bz2 on one core, and it uses them all.
            with import_module("indexed_bzip2").open(str(origin), parallelization=0) as file:
                yield _Stream(self._text(file), lambda: file.tell_compressed() // 8)
            return
        stored = _Sipped(io.BytesIO(origin) if isinstance(origin, bytes) else io.FileIO(origin))
        with stored, import_module(decompressor).open(stored) if decompressor else stored as file:
            yield _Stream(self._text(file), stored.tell)

    def _text(self, file: IO[bytes]) -> IO[bytes] | IO[str]:
        if not self.encoding:
            return file
        return io.TextIOWrapper(file, self.encoding, errors="replace", newline="\n")

    @cached_property
    def _decompressor(self) -> str | None:
        if self.is_text:
            return None
        if isinstance(self.origin, bytes):
            start = self.origin
        else:
            with self.origin.open("rb") as stream:
                start = stream.read(4)
        return next((_DECOMPRESSORS[m] for m in _DECOMPRESSORS if start.startswith(m)), None)


def check_encoding(name: str) -> None:
    try:
        io.TextIOWrapper(io.BytesIO(b"ab\n\n"), name, errors="replace")
    except (LookupError, ValueError):
        raise InputError(f"--encoding: {name!r} is unknown; try utf-8, utf-16 or cp1252") from None


def _check_lines(text: bytes | mmap.mmap) -> None:
    """A line that is too long covers a multiple of the limit, so only those places are read."""
    for place in range(0, len(text), MAX_LINE_BYTES):
        end = text.find(b"\n", place)
        check_line((len(text) if end < 0 else end) - text.rfind(b"\n", 0, place) - 1)


def split_lines(block: bytes, first: int) -> pl.DataFrame:
    """`line` and `text`. Bytes that are no UTF-8 become U+FFFD."""
    text = block.decode(errors="replace").encode()
    # polars takes some first bytes for a sign of compression, but not a line break.
    lines = pl.read_lines(b"\n" + text, name="text").slice(1)
    return lines.select(line=pl.int_range(first, first + pl.len(), dtype=pl.Int64), text="text")


def without_half_emoji(lines: pl.Series) -> pl.Series:
    """A post that was cut short can end in half a JSON escape pair, which parsers refuse."""
    return lines.str.replace_all(r"\\u[dD][89abAB][0-9a-fA-F]{2}([^\\])", "?$1")


def join_lines(text: pl.Series) -> bytes:
    return text.str.join("\n").cast(pl.Binary).item() + b"\n"
