"""The files in zip and tar archives, read in place."""

import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple, cast

import polars as pl

from eventlens.base.errors import InputError
from eventlens.read.media.files import MediaFile, suffix_of
from eventlens.read.media.problems import file_problems
from eventlens.read.media.seekable_gzip import SeekableGzip

MAX_MEMBER = 2 << 30
MAX_MEMBERS = 2_000_000
# Photos hardly shrink, and a tar of sidecars about 30 times.
MAX_EXPANSION = 200
FREE_EXPANSION = 256 << 20

_ENDINGS = (".zip", ".tgz", ".tar.gz", ".tar")
_MAX_KEPT_SIDECAR = 1 << 16
_MAX_HEADER = 1 << 20
_BOOKMARKS = 1000
# zipfile raises RuntimeError for a password or an unknown compression.
_DAMAGE = (
    *(OSError, EOFError, ValueError, RuntimeError),
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError),
)


class Members(NamedTuple):
    files: list[MediaFile]
    problems: pl.DataFrame


def is_archive(name: str) -> bool:
    return name.lower().endswith(_ENDINGS)


def list_members(parts: Sequence[Path]) -> Members:
    """The files of all parts in stored order, which is the quickest order to read them in.

    Any thread may read any file; one that is damaged or too large raises OSError. A damaged part
    is reported and gives the files before the damage. If no part gives any, that is an InputError.
    """
    parts = list(dict.fromkeys(parts))
    spacing = max(1 << 20, sum(p.stat().st_size for p in parts if p.is_file()) // _BOOKMARKS)
    files: dict[str, MediaFile] = {}
    problems = []
    for number, part in enumerate(parts, 1):
        try:
            for file in _members(part, spacing):
                # Two accounts' exports can hold the same names.
                name = f"{number}/{file.name}" if file.name in files else file.name
                files[name] = replace(file, name=name)
        except InputError as error:
            problems.append((str(part), str(error)))
        except _DAMAGE as error:
            problems.append((str(part), f"damaged archive, so files may be missing: {error}"))
    if problems and not files:
        raise InputError(f"{Path(problems[0][0]).name}: {problems[0][1]}")
    return Members(list(files.values()), file_problems(problems))


def _members(part: Path, spacing: int) -> Iterator[MediaFile]:
    limit = FREE_EXPANSION + MAX_EXPANSION * part.stat().st_size
    with part.open("rb") as stream:
        magic = stream.read(2)
    if magic == b"\x1f\x8b":
        entries = _tar_entries(SeekableGzip(part, spacing), limit)
    elif magic == b"PK" or suffix_of(part.name) == ".zip":
        entries = _zip_entries(part, limit)
    else:
        entries = _tar_entries(_PlainFile(part), limit)
    for count, (stored_name, size, stamp, fetch) in enumerate(entries):
        if count >= MAX_MEMBERS:
            raise InputError(f"holds more than {MAX_MEMBERS:,} files; the rest are left out")
        steps = [s for s in stored_name.replace("\\", "/").split("/") if s not in ("", ".", "..")]
        if steps and "__MACOSX" not in steps and not steps[-1].startswith("._"):
            name = "/".join(steps)
            read = partial(_read, fetch, size)
            yield MediaFile(name, f"{part}!/{name}", size, f"{size}:{stamp}", fetch=read)


def _read(fetch: Callable[[], bytes], size: int) -> bytes:
    if size > MAX_MEMBER:
        raise OSError(f"larger than {MAX_MEMBER >> 30} GiB; unpack the archive to include it")
    try:
        data = fetch()
    except _DAMAGE as error:
        raise OSError(f"cannot be read from its archive: {error}") from error
    if len(data) < size:
        raise OSError("its archive is cut short")
    return data


def _check_expansion(size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"expands to more than {MAX_EXPANSION} times its size, as photos do not")


_Entry = tuple[str, int, str, Callable[[], bytes]]


def _zip_entries(part: Path, limit: int) -> Iterator[_Entry]:
    archive = zipfile.ZipFile(part)  # It closes when the last of its files is dropped.
    _check_expansion(sum(info.file_size for info in archive.infolist()), limit)

    def fetch(info: zipfile.ZipInfo) -> bytes:
        with archive.open(info) as member:
            # Without a size, zipfile inflates all there is before it heeds the stated one.
            return member.read(info.file_size)

    for info in archive.infolist():
        if not info.is_dir() and not stat.S_ISLNK(info.external_attr >> 16):
            yield info.filename, info.file_size, f"{info.CRC:x}", partial(fetch, info)


class _PlainFile(NamedTuple):
    path: Path

    def read_at(self, start: int, size: int) -> bytes:
        with self.path.open("rb") as stream:
            stream.seek(start)
            return stream.read(size)


class _Headers:
    """The file that tarfile walks. It bounds what a header can make tarfile read or skip."""

    def __init__(self, source: SeekableGzip | _PlainFile, limit: int) -> None:
        self.source, self.limit, self.position = source, limit, 0

    def tell(self) -> int:
        return self.position

    def seek(self, position: int) -> None:
        self.position = position

    def read(self, size: int) -> bytes:
        _check_expansion(self.position, self.limit)
        if not 0 <= size <= _MAX_HEADER:
            raise tarfile.ReadError("a header is too long")
        data = self.source.read_at(self.position, size)
        self.position += len(data)
        return data


def _tar_entries(source: SeekableGzip | _PlainFile, limit: int) -> Iterator[_Entry]:
    """One pass lists the files and keeps the small sidecars, so only pictures need another."""
    stream = _Headers(source, limit)
    modified = MediaFile.on_disk(source.path, "").stamp
    with tarfile.open(fileobj=cast(IO[bytes], stream), mode="r:", errors="replace") as archive:
        for info in archive:
            if not info.isreg() or info.issparse():
                continue
            _check_expansion(info.offset_data + info.size, limit)
            fetch = partial(source.read_at, info.offset_data, info.size)
            if suffix_of(info.name) in (".json", ".xmp") and info.size <= _MAX_KEPT_SIDECAR:
                fetch = partial(zlib.decompress, zlib.compress(fetch(), 1))
            yield info.name, info.size, f"{info.offset_data}:{modified}", fetch
        # tarfile takes a bad header for the end. Reading on also checks gzip's checksum.
        has_ending = stream.position >= archive.offset + tarfile.BLOCKSIZE
    while rest := stream.read(_MAX_HEADER):
        has_ending = has_ending and not rest.strip(b"\0")
    if not has_ending:
        raise tarfile.ReadError("its list of files breaks off")
