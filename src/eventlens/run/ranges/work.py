"""The folder through which jobs hand on their results. A file is there whole or not at all."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from uuid import uuid4

import numpy as np
import polars as pl


@dataclass(frozen=True)
class Work:
    """Holds tables, raw arrays and JSON, so that reading a shared folder runs no code."""

    root: Path
    compression: Literal["uncompressed", "lz4"] = "uncompressed"

    def has(self, name: str) -> bool:
        return (self.root / name).exists()

    def put(self, name: str, content: bytes | memoryview) -> None:
        if upload := getattr(self.root, "upload", None):
            upload(name, content)
        else:
            put_by_renaming(self.root, name, content)

    def get(self, name: str) -> bytes:
        return (self.root / name).read_bytes()

    def put_table(self, name: str, table: pl.DataFrame) -> None:
        # Arrow's older layout of text is the quicker to write and to read.
        layout = pl.CompatLevel.oldest()
        content = table.write_ipc(None, compression=self.compression, compat_level=layout)
        self.put(name, content.getbuffer())

    def table(self, name: str, columns: list[str] | None = None) -> pl.DataFrame:
        return pl.read_ipc(self.get(name), columns=columns)

    def put_array(self, name: str, array: np.ndarray) -> None:
        self.put(name, np.ascontiguousarray(array).view(np.uint8).data)

    def array(
        self, name: str, dtype: np.dtype, start: int = 0, end: int | None = None
    ) -> np.ndarray:
        with (self.root / name).open("rb") as file:
            file.seek(start * dtype.itemsize)
            content = file.read(-1 if end is None else (end - start) * dtype.itemsize)
        return np.frombuffer(content, dtype)

    def put_note(self, name: str, note: Any) -> Any:
        """Gives the note as a later run would read it."""
        self.put(name, (text := json.dumps(note)).encode())
        return json.loads(text)

    def note(self, name: str) -> Any:
        return json.loads(self.get(name))

    def discard(self, *names: str) -> None:
        for name in names:
            (self.root / name).unlink(missing_ok=True)

    def remove(self) -> None:
        if self.root.exists():  # An object store has no empty folders.
            self.discard(*(path.name for path in self.root.iterdir()))
        if self.root.exists():
            self.root.rmdir()


def put_by_renaming(folder: Path, name: str, content: bytes | memoryview) -> None:
    # A job may run twice at once, if a worker was taken for lost.
    draft = folder / f"{name}.{uuid4().hex}.part"
    # As private as its folder: a store's own is its owner's, and a cluster's may be shared.
    draft.touch(folder.stat().st_mode & 0o666)
    draft.write_bytes(content)
    draft.replace(folder / name)
