"""Parallel work for code that releases the interpreter lock: polars, numpy and our kernels."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import polars as pl

Argument = TypeVar("Argument")
Result = TypeVar("Result")


def in_threads(work: Callable[[Argument], Result], jobs: Sequence[Argument]) -> list[Result]:
    """The results in the order of `jobs`, on as many threads as polars uses."""
    if len(jobs) < 2:
        return [work(job) for job in jobs]
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(work, jobs))


def together(*tasks: Callable[[], Any]) -> list[Any]:
    """The results of different tasks, run side by side."""
    return in_threads(lambda task: task(), tasks)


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
