"""Trained models on disk: NumPy archives of plain arrays, so that loading one runs no code."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from tokenize import TokenError
from zipfile import BadZipFile, ZipFile

import numpy as np

from eventlens.base.errors import InputError

MOST_BYTES = 64 * 2**20  # Packed or unpacked. Most of ours take under one megabyte.
MOST_ARRAYS = 1000
# What zipfile and NumPy raise for a broken archive, and a model's reader for misshapen arrays.
_DAMAGE = (
    BadZipFile, EOFError, LookupError, MemoryError, RuntimeError, TypeError, ValueError, zlib.error,
    OSError, SyntaxError, TokenError,
)  # fmt: skip


def save_arrays(path: Path, method: str, arrays: Mapping[str, np.ndarray]) -> None:
    with path.open("wb") as file:
        np.savez(file, allow_pickle=False, method=np.array(method), **arrays)


@contextmanager
def open_arrays(path: Path, method: str | None = None) -> Iterator[dict[str, np.ndarray]]:
    """A model's arrays. A block that trips over them, as with a missing one, ends in InputError."""
    if not path.is_file():
        raise InputError(f"{path}: no such model file")
    with path.open("rb") as file:
        try:
            with ZipFile(file) as archive:
                parts = archive.infolist()
                size = max(sum(part.file_size for part in parts), path.stat().st_size)
                if size > MOST_BYTES or len(parts) > MOST_ARRAYS:
                    limit = f"{MOST_BYTES >> 20} MB in {MOST_ARRAYS:,} arrays"
                    raise InputError(f"{path} is too large for a model: the limit is {limit}")
                arrays = {}
                for part in parts:
                    # Read whole, so that its checksum is tested before NumPy parses it.
                    content = BytesIO(archive.open(part).read(part.file_size))
                    arrays[part.filename.removesuffix(".npy")] = np.lib.format.read_array(content)
            if method not in (None, found := arrays["method"].item()):
                raise InputError(f"{path} is a model for the method {found!r}, not {method!r}")
            yield arrays
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(
                f"{path} is damaged, or is no model that `eventlens train` wrote"
            ) from error


def method_of(path: Path, expected: str | None = None) -> str:
    with open_arrays(path, expected) as arrays:
        return str(arrays["method"].item())
