"""Run each stage's jobs once, however often the run is interrupted, and tell the time left."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from eventlens.base.progress import Progress
from eventlens.base.threads import Workers
from eventlens.run.ranges.work import Work

# Each stage's words for the user, and its usual share of a run's time.
STAGES = {
    "spread": ("reading and spreading rows", 0.24),
    "match": ("comparing ids", 0.0),
    "pull": ("gathering rows with one id", 0.0),
    "fold": ("folding rows with one id", 0.0),
    "cut": ("cutting bursts", 0.20),
    "count": ("counting words", 0.03),
    "calibrate": ("calibrating on decoys", 0.0),
    "link": ("linking bursts", 0.17),
    "deal": ("dealing items to events", 0.10),
    "describe": ("describing events", 0.26),
}
REPORT_SECONDS = 5

Job = Callable[[Work, int, Any], Any]
"""Given its number and its task, writes files and returns a note that JSON can hold."""


class _Call(NamedTuple):
    job: Job
    work: Work
    name: str
    number: int
    task: Any


def _once(call: _Call) -> tuple[Any, bool]:
    """The job's note, which is written after its files, and whether it had to run."""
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
        """The notes of about so many jobs, in order."""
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
