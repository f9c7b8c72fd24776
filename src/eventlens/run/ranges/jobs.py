"""Run each job once, however often the run is interrupted, and tell the time left."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple
from uuid import uuid4

import numpy as np
import polars as pl

from eventlens.base.progress import Progress
from eventlens.base.threads import Workers

# Each stage's words for the user, and its usual share of a run's time.
STAGES = {
    "read": ("reading rows", 0.24),
    "zones": ("finding time zones", 0.0),
    "match": ("comparing ids", 0.0),
    "extract": ("gathering rows with one id", 0.0),
    "merge": ("merging rows with one id", 0.0),
    "dates": ("checking dates", 0.0),
    "cut": ("cutting bursts", 0.20),
    "count": ("counting words", 0.03),
    "calibrate": ("calibrating on decoys", 0.0),
    "link": ("linking bursts", 0.17),
    "sort": ("sorting items by event", 0.10),
    "survey": ("surveying events", 0.0),
    "describe": ("describing events", 0.26),
}
REPORT_SECONDS = 5


@dataclass(frozen=True)
class Work:
    """The folder through which jobs hand on their results. A file is there whole or not at all.

    It holds only tables, raw arrays and JSON, so that reading a shared folder runs no code.
    """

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


Job = Callable[[Work, int, Any], Any]
"""Given its number and its task, it writes files, and returns a note that JSON can hold."""


class _Call(NamedTuple):
    job: Job
    work: Work
    name: str
    number: int
    task: Any


def _once(call: _Call) -> tuple[Any, bool]:
    """The job's note, and whether it had to run. The note is written last, so it marks it done."""
    if call.work.has(call.name):
        return call.work.note(call.name), False
    return call.work.put_note(call.name, call.job(call.work, call.number, call.task)), True


@dataclass
class Jobs:
    work: Work
    workers: Workers
    progress: Progress
    _started: float = field(default_factory=time.monotonic)
    _worked: float = 0.0  # The share of the whole that was done since then.

    def run(self, stage: str, job: Job, tasks: Iterable[Any], expected: int) -> Iterator[Any]:
        """Run `job` on each task, and give the notes in order. About `expected` tasks come."""
        phrase, weight = STAGES[stage]
        later = sum(STAGES[name][1] for name in list(STAGES)[list(STAGES).index(stage) + 1 :])
        calls = (_Call(job, self.work, f"{stage}-{n}.json", n, t) for n, t in enumerate(tasks))
        told = self._tell(phrase, weight + later)
        for count, (note, ran) in enumerate(self.workers.map(_once, calls), 1):
            self._worked += ran * weight / max(expected, count)
            if time.monotonic() > told + REPORT_SECONDS:
                done = min(count / expected, 0.99)
                told = self._tell(f"{phrase}: {done:.0%}", weight * (1 - done) + later)
            yield note

    def _tell(self, phrase: str, left: float) -> float:
        now = time.monotonic()
        if self._worked:
            phrase += f", about {in_words((now - self._started) * left / self._worked)} left in all"
        self.progress(phrase)
        return now


def in_words(seconds: float) -> str:
    if seconds < 90:
        return f"{max(5 * round(seconds / 5), 5)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
