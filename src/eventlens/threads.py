"""Parallel work for code that releases the interpreter lock: polars, numpy and our kernels."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import polars as pl

Job = TypeVar("Job")
Result = TypeVar("Result")


def in_threads(work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """The results in the order of `jobs`, on as many threads as polars uses."""
    if len(jobs) < 2:
        return [work(job) for job in jobs]
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(work, jobs))


def together(*tasks: Callable[[], Any]) -> list[Any]:
    """The results of different tasks, run side by side."""
    return in_threads(lambda task: task(), tasks)
