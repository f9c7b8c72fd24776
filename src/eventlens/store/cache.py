"""What is worked out from a run, kept in memory until the store has a later one."""

import threading
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")

STORES_KEPT = 3


class RunCache:
    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def inherit(self, earlier: "RunCache", names: Iterable[Hashable]) -> None:
        self._values |= {name: earlier._values[name] for name in names if name in earlier._values}

    def get(self, name: Hashable, build: Callable[[], T]) -> T:
        """Build each value once, however many threads ask for it."""
        with self._locks.setdefault(name, threading.Lock()):
            if name not in self._values:
                self._values[name] = build()
            return self._values[name]


_lock = threading.Lock()
_latest: dict[Path, RunCache] = {}
# A superseded run's cache lives on while a reader holds it.
_in_use: WeakValueDictionary[Hashable, RunCache] = WeakValueDictionary()


def cache_of(folder: Path, run: Hashable, lasting: Iterable[Hashable] = ()) -> RunCache:
    """The cache of `run`, which takes over the `lasting` values of the run before."""
    with _lock:
        if (cache := _in_use.get((folder, run))) is None:
            earlier = _latest.pop(folder, RunCache())
            cache = _latest[folder] = _in_use[folder, run] = RunCache()
            cache.inherit(earlier, lasting)
            if len(_latest) > STORES_KEPT:
                del _latest[next(iter(_latest))]
        return cache
