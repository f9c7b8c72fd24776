"""What is worked out from a run, kept in memory until the store has a later one."""

import threading
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import polars as pl
from cachetools import LRUCache

T = TypeVar("T")

STORES_KEPT = 3
TABLE_BYTES = 768 << 20  # For each store.


class Tables:
    """Parts of files. The least lately used go first. A key begins with the file's name."""

    def __init__(self) -> None:
        self._tables = LRUCache[tuple[Hashable, ...], pl.DataFrame](TABLE_BYTES, _size)
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._tables)

    def get(self, key: tuple[Hashable, ...], read: Callable[[], pl.DataFrame]) -> pl.DataFrame:
        with self._lock:
            if key in self._tables:
                return self._tables[key]
        table = read()
        with self._lock, suppress(ValueError):  # It is larger than the whole cache.
            self._tables[key] = table
        return table

    def keep(self, names: Iterable[str]) -> None:
        live = set(names)
        with self._lock:
            for key in [key for key in self._tables if key[0] not in live]:
                del self._tables[key]


def _size(table: pl.DataFrame) -> int:
    # The estimate leaves out the 16 bytes that each text's view takes.
    return int(table.estimated_size()) + 16 * table.height * table.dtypes.count(pl.String())


class RunCache:
    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self._values: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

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


def cache_of(folder: Path, run: Hashable, files: Iterable[str]) -> RunCache:
    """The cache of `run`, which takes over what the run before has read of its `files`."""
    with _lock:
        if (cache := _in_use.get((folder, run))) is None:
            tables = _latest.pop(folder).tables if folder in _latest else Tables()
            tables.keep(files)
            cache = _latest[folder] = _in_use[folder, run] = RunCache(tables)
            if len(_latest) > STORES_KEPT:
                del _latest[next(iter(_latest))]
        return cache
