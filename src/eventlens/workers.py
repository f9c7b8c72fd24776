"""Who runs the jobs."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

Argument = TypeVar("Argument")
Result = TypeVar("Result")


class Workers(Protocol):
    @property
    def width(self) -> int:
        """How many jobs run at once."""

    def map(
        self, job: Callable[[Argument], Result], arguments: Iterable[Argument]
    ) -> Iterator[Result]:
        """The results in order. Arguments are drawn only as there is room for them."""


@dataclass(frozen=True)
class Threads:
    width: int

    def map(
        self, job: Callable[[Argument], Result], arguments: Iterable[Argument]
    ) -> Iterator[Result]:
        with ThreadPoolExecutor(self.width) as pool:
            yield from in_order(lambda one: pool.submit(job, one), arguments, self.width + 1)


def in_order(submit: Callable[[Any], Any], arguments: Iterable[Any], most: int) -> Iterator[Any]:
    """The results of the futures that `submit` makes, with at `most` so many unfinished."""
    pending: deque[Any] = deque()
    try:
        for argument in arguments:
            pending.append(submit(argument))
            del argument
            if len(pending) >= most:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
