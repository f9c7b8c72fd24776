"""Read a store as one run left it."""

import json
import sqlite3
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import polars as pl
import polars.selectors as cs

from eventlens.errors import InputError
from eventlens.event_columns import DESCRIPTION
from eventlens.items import CAMERAS, SCHEMA, stack, with_media
from eventlens.store import files
from eventlens.store.cache import RunCache, cache_of
from eventlens.store.database import DATABASE, check_folder, connect, has_tables, open_pictures
from eventlens.store.files import File
from eventlens.store.identity import KEY
from eventlens.store.runs import Counts, Run
from eventlens.store.shown import BURST, FURTHER, STACK, TIME, as_members

if TYPE_CHECKING:
    from contextlib import closing

    import numpy as np

    from eventlens.vision.pictures import Pictures

T = TypeVar("T")
SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")

EVENTS = pl.Schema({"id": pl.Int64(), **DESCRIPTION})


@dataclass(frozen=True)
class Snapshot:
    folder: Path
    db: sqlite3.Connection

    def runs(self, last: int = -1) -> list[Run]:
        """The `last` runs or all of them, oldest first."""
        rows = self.db.execute("SELECT * FROM runs ORDER BY id DESC LIMIT ?", [last]).fetchall()
        return [
            Run(
                id=number,
                finished=datetime.fromisoformat(finished),
                version=version,
                demo=bool(demo),
                inputs=json.loads(inputs),
                settings=json.loads(settings),
                calibration=json.loads(calibration),
                counts=Counts(**json.loads(counts)),
                report=self.folder / report if report else None,
            )
            for number, finished, version, demo, inputs, settings, calibration, counts, report in (
                reversed(rows)
            )
        ]

    def files(self) -> list[File]:
        return [File(*row) for row in self.db.execute("SELECT * FROM files ORDER BY items")]

    def events(self, clauses: str, values: Sequence[Any] = ()) -> pl.DataFrame:
        rows = self.db.execute(f"SELECT {', '.join(EVENTS)} FROM events {clauses}", values)
        stored = {**EVENTS, "start": pl.Int64(), "end": pl.Int64(), "tags": pl.String()}
        tags = pl.col("tags").replace("", None).str.split(",").fill_null([])
        table = pl.DataFrame(rows.fetchall(), schema=stored, orient="row")
        return table.with_columns(tags).cast(EVENTS)

    def cameras(self) -> pl.DataFrame:
        """The clock corrections in effect."""
        rows = self.db.execute("SELECT * FROM cameras ORDER BY rowid").fetchall()
        return pl.DataFrame(rows, {**CAMERAS, "manual": pl.Int8()}, orient="row").cast(CAMERAS)

    def pictures(self) -> "closing[Pictures]":
        return open_pictures(self.folder)

    def follow(self, event: int) -> int:
        """The id that `event` goes by now."""
        moved = self.db.execute("SELECT event FROM redirects WHERE id = ?", [event]).fetchone()
        return moved[0] if moved else event

    def items(self, columns: Sequence[str] = (), where: pl.Expr | None = None) -> pl.DataFrame:
        """All items or those `where` says, in the files' order, with amendments and `event`."""
        tables = []
        for file in self.files():
            items = files.scan(self.folder / file.items)
            if columns:
                items = items.select(cs.by_name(columns, require_all=False))
            events = files.scan(self.folder / file.members).drop("burst", "time").collect()
            table = items.collect().hstack(events)
            tables.append(table if where is None else table.filter(where))
        if not tables:
            return SCHEMA.to_frame().with_columns(
                pl.lit(0, pl.Int64).alias(name) for name in (KEY, "event")
            )
        table = stack(tables) if columns else with_media(stack(tables))
        return table.select(pl.exclude("event"), "event")

    def members(self, event: int, *, guests: bool = False) -> pl.DataFrame:
        """An event's items as users see them, with `_key` and the `time` in effect, by time."""
        return as_members(self.stored_members([event], guests=guests))

    def stored_members(
        self, events: Sequence[int], *, about: int = 0, key: int | None = None, guests: bool = False
    ) -> pl.DataFrame:
        """The stored rows of these events, with amendments, `_burst`, `_time` and `event`.

        `about` thins each event's rows in each file to about so many, and `key` keeps one item.
        `guests` adds the items that have one of these events as a further one.
        """
        tables = []
        for file in self.files():
            members, ids, rows = self._by_event(file)
            spans = zip(*(ids.searchsorted(events, side) for side in SIDES), strict=True)
            places = [
                range(first, end, max((end - first) // about, 1) if about else 1)
                for first, end in spans
            ]
            rows = rows[list(chain(*places))]
            if guests and FURTHER in members.columns:
                visits = members[FURTHER].list.eval(pl.element().is_in(events)).list.any()
                rows = pl.concat([rows, visits.arg_true()]).unique(maintain_order=True)
            if len(rows):
                items = self.item_file(file)
                rows = rows if key is None else rows.filter(items[KEY][rows] == key)
                tables.append(items[rows].hstack(members[rows]))
        if not tables:
            own = {KEY: pl.Int64(), BURST: pl.Int32(), TIME: SCHEMA["taken"], "event": pl.Int64()}
            return pl.DataFrame(schema={**SCHEMA, **own})
        return stack(tables)

    def stack_sizes(self) -> dict[int, int]:
        """How many near-duplicates each stack holds."""

        def count() -> dict[int, int]:
            tables = [self._by_event(file)[0] for file in self.files()]
            stacks = [table[STACK] for table in tables if STACK in table.columns]
            return dict(pl.concat(stacks).drop_nulls().value_counts().rows()) if stacks else {}

        return self.cached("stack sizes", count)

    def load(self) -> None:
        """Read now what `members` would read on demand."""
        for file in self.files():
            self._by_event(file)
            self.item_file(file)

    def cached(self, name: Hashable, build: Callable[[], T]) -> T:
        """`build()`, kept for all readers of this run. Nothing is evicted, so use few names."""
        return self._cache.get(name, build)

    @cached_property
    def _cache(self) -> RunCache:
        stamps = tuple(self._stamps.values())
        run = self.db.execute("SELECT max(id) FROM runs").fetchone()
        return cache_of(self.folder.absolute(), (*run, *stamps), lasting=stamps)

    def item_file(self, file: File) -> pl.DataFrame:
        return self._of_file(
            file.items, lambda: with_media(files.scan(self.folder / file.items).collect().rechunk())
        )

    def _by_event(self, file: File) -> tuple[pl.DataFrame, "np.ndarray", pl.Series]:
        """A membership file, its event ids in order, and the row of each."""

        def index() -> tuple[pl.DataFrame, "np.ndarray", pl.Series]:
            members = files.scan(self.folder / file.members).collect().rechunk()
            rows = members["event"].arg_sort()[members["event"].null_count() :]
            ids = members["event"][rows].to_numpy()
            return members.rename({"burst": BURST, "time": TIME}), ids, rows

        return self._of_file(file.members, index)

    def _of_file(self, name: str, build: Callable[[], T]) -> T:
        """`build()`, kept for as long as runs keep the file."""
        return self._cache.get(self._stamps[name], build)

    @cached_property
    def _stamps(self) -> dict[str, Hashable]:
        # The files' times tell a store from one that was made anew in its place.
        names = [name for file in self.files() for name in (file.items, file.members)]
        return {name: (name, (self.folder / name).stat().st_mtime_ns) for name in names}


def read(folder: Path, query: Callable[[Snapshot], T]) -> T:
    """Answer `query` from one finished run, without waiting for writers or creating anything."""
    check_folder(folder)
    missing = InputError(f"there is no store at {folder}. `eventlens detect` makes one.")
    if not (folder / DATABASE).exists():
        raise missing
    failed_on = None
    while True:
        with connect(folder) as db:
            db.execute("BEGIN")
            run = has_tables(db, folder) and db.execute("SELECT max(id) FROM runs").fetchone()[0]
            if not run:
                raise missing
            try:
                return query(Snapshot(folder, db))
            except (FileNotFoundError, pl.exceptions.ComputeError) as error:
                # A later run may have replaced the files: start again from that one.
                if run == failed_on:
                    raise damaged(folder, error) from error
                failed_on = run


def damaged(folder: Path, error: Exception) -> InputError:
    return InputError(f"the store at {folder} is damaged: {str(error).splitlines()[0]}")
