"""Open each new or changed file once: hash it, read its metadata and decode its picture."""

import json
import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from eventlens import __version__
from eventlens.base.errors import InputError
from eventlens.base.progress import Progress
from eventlens.read.media.files import MediaFile
from eventlens.read.pictures.pictures import Pictures

if TYPE_CHECKING:
    from eventlens.read.pictures.decode import Picture

_WHOLE_BYTES = 48 << 20  # A larger file on disk is streamed.
_WAITING_BYTES = 128 << 20
_MAX_THREADS = 8
_MAX_SENT = 32  # Files on a cluster at once. A thread here holds each, and waits.


@dataclass(frozen=True)
class Scan:
    id: str | None = None  # None for a sidecar, and for a file that could not be opened.
    fields: dict[str, str] = field(default_factory=dict)
    fault: str | None = None


def scan(files: Sequence[MediaFile], pictures: Pictures | None, progress: Progress) -> list[Scan]:
    """A scan for each file. Without `pictures` nothing is decoded or remembered."""
    known = pictures.recall([file.location for file in files]) if pictures else {}
    scans, fresh = {}, []
    for file in files:
        stamp, note = known.get(file.location, (None, ""))
        if stamp == _stamp(file):
            scans[file] = Scan(**json.loads(note))
        else:
            fresh.append(file)
    with warnings.catch_warnings():
        # Pillow remarks on every untidy EXIF block. Its warning about size is of another class.
        warnings.filterwarnings("ignore", category=UserWarning, module="PIL")
        for done, (file, result) in enumerate(zip(fresh, _in_order(fresh, pictures), strict=True)):
            if done % 200 == 0:
                progress(f"reading pictures: {done:,} of {len(fresh):,}")
            scans[file] = result
    return [scans[file] for file in files]


def _stamp(file: MediaFile) -> str:
    return f"{__version__} {file.stamp}"


def _in_order(files: Sequence[MediaFile], pictures: Pictures | None) -> Iterator[Scan]:
    """An archive's members are fetched by this thread alone, as a tgz can only be read forwards."""
    threads = min(pl.thread_pool_size(), _MAX_THREADS)
    if pictures and pictures.workers:
        threads = min(2 * pictures.workers.width, _MAX_SENT)
    waiting: deque[tuple[Future[Scan], int]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for file in files:
            try:
                data = file.path or file.read()
            except (OSError, InputError) as error:
                waiting.append((pool.submit(Scan, fault=_cause(error)), 0))
            else:
                held = len(data) if isinstance(data, bytes) else 0
                waiting.append((pool.submit(_scan_file, file, data, pictures), held))
            while len(waiting) > 4 * threads or sum(size for _, size in waiting) > _WAITING_BYTES:
                yield waiting.popleft()[0].result()
        yield from (future.result() for future, _ in waiting)
    finally:
        pool.shutdown(cancel_futures=True)


def _scan_file(file: MediaFile, data: bytes | Path, pictures: Pictures | None) -> Scan:
    try:
        if isinstance(data, Path) and file.size <= _WHOLE_BYTES:
            data = data.read_bytes()
        result = _sidecar(data) if file.suffix == ".xmp" else _picture(data, file.name, pictures)
    except OSError as error:  # It may be readable next time, so is not remembered.
        return Scan(fault=_cause(error))
    if pictures:
        pictures.remember(file.location, _stamp(file), json.dumps(vars(result)))
    return result


def _sidecar(data: bytes | Path) -> Scan:
    from eventlens.read.media.xmp import read_xmp

    try:
        return Scan(fields=read_xmp(data if isinstance(data, bytes) else b""))
    except ValueError as error:
        return Scan(fault=str(error))


def _picture(data: bytes | Path, name: str, pictures: Pictures | None) -> Scan:
    from eventlens.read.pictures.decode import (
        content_id,  # A rerun over unchanged files loads no codec.
    )

    id = content_id(data)
    if not pictures:
        fields, fault = _metadata(data, name)
        return Scan(None if fault else id, fields, fault)
    stamp, note = pictures.recall([id]).get(id, (None, ""))
    if stamp == __version__:  # The file was moved or copied.
        return Scan(**json.loads(note))
    if isinstance(data, Path):  # Too large to send.
        result, picture = _examine(id, data, name)
    else:
        result, picture = pictures.compute(_examine, id, data, name)
    if picture:
        pictures.put(id, picture)
        pictures.remember(id, __version__, json.dumps(vars(result)))
    return result


def _examine(id: str, data: bytes | Path, name: str) -> "tuple[Scan, Picture | None]":
    from eventlens.read.media.documents import read_signs
    from eventlens.read.pictures import decode

    fields, fault = _metadata(data, name)
    try:
        picture = decode.decode(data, name)
    except decode.UnreadablePicture as error:
        return Scan(id if fields else None, fields, str(error)), None
    return Scan(id, fields | read_signs(picture), fault), picture


def _metadata(data: bytes | Path, name: str) -> tuple[dict[str, str], str | None]:
    from eventlens.read.media.metadata import read_metadata

    try:
        return read_metadata(data, name), None
    except Exception:  # Each library has its own errors for a damaged file.
        return {}, "its metadata cannot be read"


def _cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
