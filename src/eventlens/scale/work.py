"""The folder through which jobs hand on their results. A file is there whole or not at all."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

import numpy as np
import polars as pl

_INDEX = np.dtype("<i8")


@dataclass(frozen=True)
class Work:
    """Holds tables, arrays and JSON, so that reading a shared folder runs no code."""

    root: Path

    def has(self, name: str) -> bool:
        return (self.root / name).exists()

    @contextmanager
    def creating(self, name: str) -> Iterator[IO[bytes]]:
        # A job may run twice at once, if a worker was taken for lost.
        draft = self.root / f"{name}.{uuid4().hex}.part"
        with draft.open("wb") as file:
            yield file
        draft.replace(self.root / name)

    def put_tables(self, name: str, tables: Iterable[pl.DataFrame]) -> None:
        """Tables that can each be read alone. Their offsets follow them, the last one first."""
        ends = [0]
        with self.creating(name) as file:
            for table in tables:
                content = BytesIO()
                if table.width:
                    table.write_ipc(content, compression="lz4")
                ends.append(ends[-1] + file.write(content.getbuffer()))
            file.write(np.array(ends[::-1], _INDEX).tobytes())

    def table(self, name: str, number: int = 0, columns: list[str] | None = None) -> pl.DataFrame:
        with (self.root / name).open("rb") as file:
            file.seek(-(number + 2) * _INDEX.itemsize, 2)
            end, start = np.frombuffer(file.read(2 * _INDEX.itemsize), _INDEX).tolist()
            file.seek(start)
            content = file.read(end - start)
        return pl.read_ipc(content, columns=columns) if content else pl.DataFrame()

    def put_note(self, name: str, note: Any) -> Any:
        with self.creating(name) as file:
            file.write(json.dumps(note).encode())
        return note

    def note(self, name: str) -> Any:
        return json.loads((self.root / name).read_bytes())

    def discard(self, prefix: str = "") -> None:
        for path in list(self.root.iterdir()):
            if path.name.startswith(prefix):
                path.unlink()
