"""What every place that takes albums does: work out its changes, and make them when asked."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from eventlens.base.progress import Progress, silent
from eventlens.present.albums.plan import Plan


class Step(NamedTuple):
    action: Literal["add", "move", "update", "remove"]
    what: str  # A path or an album's name.


class Remark(NamedTuple):
    """Why something is left out or left alone. The same `cause` is shown once, with a count."""

    cause: str
    what: str


@dataclass(frozen=True)
class Changes:
    target: str  # Such as "Folders in /albums".
    noun: str  # What a step concerns, such as "file".
    steps: list[Step]  # Empty if the target is up to date.
    remarks: list[Remark]  # `write` may add to them.
    write: Callable[[Progress], None] = field(repr=False)


class Target(Protocol):
    def changes(self, plan: Plan, progress: Progress) -> Changes:
        """Only reads. After a `write` that was interrupted, the next one finishes the work."""


@dataclass(frozen=True)
class Update:
    """The albums, and what each target lacks. Nothing is written until `apply`."""

    plan: Plan = field(repr=False)
    changes: list[Changes]
    _progress: Progress = field(default=silent, repr=False)

    def apply(self, progress: Progress | None = None) -> None:
        for changes in self.changes:
            changes.write(progress or self._progress)
