"""A file's bytes, decompressed where need be."""

import codecs
import io
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import IO

import polars as pl

from eventlens.errors import InputError

NOT_UTF8 = "some bytes are not UTF-8; save the file as UTF-8"
MAX_LINE_BYTES = 64 << 20
_HEAD_BYTES = 1 << 18
_BLOCK_BYTES = 8 << 20

ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_DECOMPRESSORS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": ZSTD, b"BZh": "bz2"}


@dataclass(frozen=True)
class Content:
    origin: Path | bytes
    # A part of a file is text, whatever its first bytes look like.
    is_text: bool = False

    @cached_property
    def head(self) -> bytes:
        """The start of the file, from which to tell its format and layout."""
        return self.read(_HEAD_BYTES)

    def read(self, size: int = -1) -> bytes:
        with self._open() as stream:
            return _take(stream, size).removeprefix(codecs.BOM_UTF8)

    def blocks(self, size: int = _BLOCK_BYTES, *, whole_lines: bool = True) -> Iterator[bytes]:
        with self._open() as stream:
            while block := _take(stream, size):
                rest = _take(stream, MAX_LINE_BYTES, line=True) if whole_lines else b""
                if len(rest) == MAX_LINE_BYTES:
                    raise InputError(f"has a line of more than {MAX_LINE_BYTES >> 20} MiB")
                yield block.removeprefix(codecs.BOM_UTF8) + rest

    def lines(self) -> Iterator[pl.DataFrame]:
        """Blocks of lines, counted from 1."""
        first = 1
        for block in self.blocks():
            lines = split_lines(block, first)
            first += lines.height
            yield lines

    def text_bytes(self) -> int:
        """The size once decompressed, estimated from how much the start grows."""
        size = len(self.origin) if isinstance(self.origin, bytes) else self.origin.stat().st_size
        if not self._decompressor:
            return size
        with self._stored() as stored, import_module(self._decompressor).open(stored) as stream:
            grown = len(_take(stream, min(max(size // 8, 2 << 20), 32 << 20)))
            return size * grown // stored.tell()

    def for_polars(self) -> Path | bytes:
        """polars maps plain files into memory, and inflates gzip faster than Python does."""
        return self.origin if self._decompressor in (None, "gzip") else self.read()

    def _stored(self) -> IO[bytes]:
        return io.BytesIO(self.origin) if isinstance(self.origin, bytes) else self.origin.open("rb")

    def _open(self) -> IO[bytes]:
        origin = io.BytesIO(self.origin) if isinstance(self.origin, bytes) else self.origin
        if self._decompressor == "bz2" and isinstance(origin, Path):
            # Four times as fast as Python's bz2 on one core, and it uses them all.
            return import_module("indexed_bzip2").open(str(origin), parallelization=0)
        if self._decompressor:
            return import_module(self._decompressor).open(origin)
        return origin.open("rb") if isinstance(origin, Path) else origin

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


def _take(stream: IO[bytes], size: int, *, line: bool = False) -> bytes:
    try:
        return stream.readline(size) if line else stream.read(size)
    except Exception as error:  # Each decompressor has error types of its own.
        raise InputError(f"is damaged or cut short: {error}") from error
