"""Read a store as one run left it."""

import json
import sqlite3
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import polars as pl
import polars.selectors as cs

from eventlens.base.errors import InputError
from eventlens.base.event_columns import DESCRIPTION, story_ids
from eventlens.base.items import CAMERAS, MEDIA, SCHEMA, stack, with_media
from eventlens.base.settings import Settings
from eventlens.base.threads import in_threads
from eventlens.store import files
from eventlens.store.cache import RunCache, cache_of
from eventlens.store.database import DATABASE, check_folder, connect, has_tables, open_pictures
from eventlens.store.files import File
from eventlens.store.identity import KEY
from eventlens.store.migrate import event_column, stand_in_for_stories
from eventlens.store.runs import Counts, Run
from eventlens.store.shown import BURST, FURTHER, STACK, TIME, as_members, as_shown, with_stories

if TYPE_CHECKING:
    from contextlib import closing

    from eventlens.read.pictures.pictures import Pictures

T = TypeVar("T")

EVENT_BATCH = 100_000
EVENTS = pl.Schema({"id": pl.Int64(), **DESCRIPTION, "story": pl.String()})
# A lone event's story has no `kind`.
STORIES = pl.Schema({"id": pl.String(), **DESCRIPTION, "events": pl.Int64(), "kind": pl.String()})


class NoStoreError(InputError):
    """No run has finished in this folder yet."""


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
                settings=Settings.from_record(json.loads(settings), self.folder),
                calibration=json.loads(calibration),
                counts=Counts(**json.loads(counts)),
                report=self.folder / report if report else None,
            )
            for number, finished, version, demo, inputs, settings, calibration, counts, report in (
                reversed(rows)
            )
        ]

    def last_import(self) -> Run:
        """The latest run that read inputs, whose counts and report tell of bad rows."""
        query = (
            "SELECT count(*) FROM runs WHERE id >= (SELECT max(id) FROM runs WHERE inputs != '[]')"
        )
        return self.runs(last=self.db.execute(query).fetchone()[0] or 1)[0]

    def files(self) -> list[File]:
        return [File(*row) for row in self.db.execute("SELECT * FROM files ORDER BY items")]

    @cached_property
    def fits_memory(self) -> bool:
        return self.db.execute("SELECT total(rows) FROM files").fetchone()[0] <= files.WHOLE_STORE

    def events(
        self, clauses: str, values: Sequence[Any] = (), table: str = "events"
    ) -> pl.DataFrame:
        return pl.concat(self.event_batches(clauses, values, table), rechunk=True)

    def event_batches(
        self, clauses: str, values: Sequence[Any] = (), table: str = "events"
    ) -> Iterator[pl.DataFrame]:
        """At least one table, even if it is empty."""
        columns = ", ".join(event_column(self.db, name) for name in EVENTS)
        return _tables(self.db.execute(f"SELECT {columns} FROM {table} {clauses}", values), EVENTS)

    def stories(
        self, clauses: str, values: Sequence[Any] = (), table: str = "all_stories"
    ) -> pl.DataFrame:
        """In `clauses` an `id` is a number. The `table` "stories" leaves out lone events."""
        return pl.concat(self.story_batches(clauses, values, table), rechunk=True)

    def story_batches(
        self, clauses: str, values: Sequence[Any] = (), table: str = "all_stories"
    ) -> Iterator[pl.DataFrame]:
        query = f"SELECT {', '.join(STORIES)} FROM {table} {clauses}"
        return _tables(self.db.execute(query, values), STORIES)

    def follow_story(self, story: int) -> int:
        """The number that `story` goes by now."""
        query = "SELECT story FROM story_redirects WHERE id = ?"
        while moved := self.db.execute(query, [story]).fetchone():
            (story,) = moved
        return story

    def story_events(self, story: int) -> list[int]:
        """The ids of a story's events in order of start, or none if there is no such story."""
        query = f"SELECT id FROM events WHERE {event_column(self.db, 'story')} = ?"
        return [id for (id,) in self.db.execute(f"{query} ORDER BY start, id", [story])]

    def story_members(self, story: int) -> pl.DataFrame:
        """As `members`, of all events of a story."""
        return as_members(self.stored_members(self.story_events(story)))

    def with_stories(self, shown: pl.DataFrame) -> pl.DataFrame:
        """Items as users see them, with the id of the `story` of each one's `event`."""
        ids = json.dumps(shown["event"].drop_nulls().unique().sort().to_list())
        query = (
            f"SELECT id, {event_column(self.db, 'story')} FROM events "
            "WHERE id IN (SELECT value FROM json_each(?))"
        )
        schema = pl.Schema({"id": pl.Int64(), "story": pl.String()})
        return with_stories(shown, pl.concat(_tables(self.db.execute(query, [ids]), schema)))

    def cameras(self) -> pl.DataFrame:
        """The clock corrections in effect."""
        rows = self.db.execute("SELECT * FROM cameras ORDER BY rowid").fetchall()
        return pl.DataFrame(rows, {**CAMERAS, "manual": pl.Int8()}, orient="row").cast(CAMERAS)

    def statistics(self, name: str) -> pl.DataFrame | None:
        """A table about the whole collection, if a run over everything has left it."""
        if not self.db.execute("SELECT 1 FROM sqlite_master WHERE name = 'statistics'").fetchone():
            return None  # Format 1 has none.
        row = self.db.execute("SELECT content FROM statistics WHERE name = ?", [name]).fetchone()
        return None if row is None else _decode(row[0])

    def pictures(self) -> "closing[Pictures]":
        return open_pictures(self.folder)

    def follow(self, event: int) -> int:
        """The id that `event` goes by now."""
        moved = self.db.execute("SELECT event FROM redirects WHERE id = ?", [event]).fetchone()
        return moved[0] if moved else event

    def items(self, columns: Sequence[str] = (), where: pl.Expr | None = None) -> pl.DataFrame:
        """All items or those `where` says, in the files' order, with amendments and `event`."""
        held = self.files()
        if where is not None and len(held) > 1 and not (columns and self.fits_memory):
            meets = in_threads(lambda file: self.scan(file).select(where.any()).collect(), held)
            held = [file for file, met in zip(held, meets, strict=True) if met.item()] or held[:1]
        tables = []
        for file in held:
            table = self.scan(file, columns).collect()
            tables.append(table if where is None else table.filter(where))
        if not tables:
            return SCHEMA.to_frame().with_columns(
                pl.lit(0, pl.Int64).alias(name) for name in (KEY, "event")
            )
        table = stack(tables) if columns else with_media(stack(tables))
        return table.select(pl.exclude("event"), "event")

    def shown_parts(self) -> Iterator[pl.DataFrame]:
        """All items as users see them: at once, or file by file with the same columns."""
        if self.fits_memory:
            yield as_shown(self.items())
            return
        scans = [self.scan(file) for file in self.files()]
        used = stack([scan.collect_schema().to_frame() for scan in scans])
        blank = with_media(used)
        blank = blank if STACK in used.columns else blank.drop(set(MEDIA) - set(used.columns))
        for scan in scans:
            yield as_shown(stack([blank, scan.collect()]), as_given=True)

    def scan(self, file: File, columns: Sequence[str] = ()) -> pl.LazyFrame:
        """A file's items, or those `columns` that they have, with amendments and `event`."""
        items = files.scan(self.folder / file.items)
        if columns:
            items = items.select(cs.by_name(columns, require_all=False))
        events = files.scan(self.folder / file.members).drop(
            "burst", "time", "confidence", strict=False
        )
        return pl.concat([items, events], how="horizontal")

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
        held, cache, wanted = self.files(), self._cache, pl.Series(events, dtype=pl.Int64).implode()
        # A process's first question may be its only one, and is not worth reading whole files for.
        size = self._block_rows if cache.tables else files.ROW_GROUP

        def of_file(number: int) -> list[pl.DataFrame]:
            file = held[number]
            ids = cache.tables.get(self._stamp(file.members), lambda: self._event_ids(file))
            found = ids.filter(pl.col("event").is_in(wanted))
            if about and not self.fits_memory:  # Each row group takes its time to read.
                group = pl.col("row") // size
                found = found.filter(group == group.mode().min().over("event"))
            if about:
                step = (pl.len() // about).clip(lower_bound=1)
                found = found.filter((pl.int_range(pl.len()) % step == 0).over("event"))
            rows = found["row"]
            if guests and FURTHER in ids.columns:
                visits = ids[FURTHER].list.eval(pl.element().is_in(wanted)).list.any()
                rows = pl.concat([rows, visits.arg_true()]).unique(maintain_order=True)
            tables = []
            for block in (rows // size).unique().sort():
                own = rows.filter(rows // size == block) % size
                items, members = (self.block(n, block, size) for n in (file.items, file.members))
                own = own if key is None else own.filter(items[KEY][own] == key)
                tables.append(items[own].hstack(members[own]))
            return tables

        numbers = files.holding(held, "events", events)
        found = map(of_file, numbers) if self.fits_memory else in_threads(of_file, numbers)
        tables = [table for some in found for table in some]
        if not tables:
            own = {KEY: pl.Int64(), BURST: pl.Int32(), TIME: SCHEMA["taken"], "event": pl.Int64()}
            return pl.DataFrame(schema={**SCHEMA, **own})
        return stack(tables)

    def stack_sizes(self) -> dict[int, int]:
        """How many near-duplicates each stack holds."""

        def count() -> dict[int, int]:
            scans = [files.scan(self.folder / file.members) for file in self.files()]
            # All files of a run have the same amendments.
            if not scans or STACK not in scans[0].collect_schema():
                return {}
            stacks = pl.concat(scan.select(STACK).drop_nulls() for scan in scans).collect()
            return dict(stacks[STACK].value_counts().rows())

        return self.cached("stack sizes", count)

    def load(self) -> None:
        """Read now what `members` would read on demand, unless that is too much."""
        for file in self.files() if self.fits_memory else []:
            self.block(file.items)
            self.block(file.members)

    def cached(self, name: Hashable, build: Callable[[], T]) -> T:
        """`build()`, kept for all readers of this run. Nothing is evicted, so use few names."""
        return self._cache.get(name, build)

    @cached_property
    def _cache(self) -> RunCache:
        names = [
            name for pair in self.db.execute("SELECT items, members FROM files") for name in pair
        ]
        run = self.db.execute("SELECT id, finished FROM runs ORDER BY id DESC").fetchone()
        return cache_of(self.folder.absolute(), (run, *map(self._stamp, names[-2:])), names)

    @cached_property
    def _block_rows(self) -> int:
        return 1 << 31 if self.fits_memory else files.ROW_GROUP

    def block(self, name: str, number: int = 0, size: int = 0) -> pl.DataFrame:
        """A whole item or membership file or, in a large store, one row group of it."""
        size = size or self._block_rows

        def load() -> pl.DataFrame:
            table = files.scan(self.folder / name).slice(number * size, size).collect().rechunk()
            if KEY in table.columns:
                return with_media(table)
            return table.drop("confidence", strict=False).rename({"burst": BURST, "time": TIME})

        return self._cache.tables.get((*self._stamp(name), size, number), load)

    def _event_ids(self, file: File) -> pl.DataFrame:
        ids = cs.by_name("event", FURTHER, require_all=False)
        return files.scan(self.folder / file.members).select(ids).collect().with_row_index("row")

    def _stamp(self, name: str) -> tuple[str, int]:
        # The files' times tell a store from one that was made anew in its place.
        return name, (self.folder / name).stat().st_mtime_ns


@lru_cache(maxsize=3)
def _decode(statistics: bytes) -> pl.DataFrame:
    """Each batch of a stream asks for the same tables."""
    return pl.read_parquet(statistics)


def _tables(cursor: sqlite3.Cursor, schema: pl.Schema) -> Iterator[pl.DataFrame]:
    """Rows of events or stories, in which SQLite has numbers for times and for stories' ids."""
    story = "story" if "story" in schema else "id"
    changed = dict.fromkeys(("start", "end", "earliest", story), pl.Int64()) | {"tags": pl.String()}
    stored = {name: changed.get(name, type) for name, type in schema.items()}
    tags = pl.col("^tags$").replace("", None).str.split(",").fill_null([])
    rows = cursor.fetchmany(EVENT_BATCH)
    while True:
        table = pl.DataFrame(rows, schema=stored, orient="row")
        yield table.with_columns(tags, story_ids(pl.col(story))).cast(schema)
        if not (rows := cursor.fetchmany(EVENT_BATCH)):
            return


def read(folder: Path, query: Callable[[Snapshot], T]) -> T:
    """Answer `query` from one finished run, without waiting for writers or creating anything."""
    check_folder(folder)
    missing = NoStoreError(f"there is no store at {folder}. `eventlens detect` makes one.")
    if not (folder / DATABASE).exists():
        raise missing
    failed_on = None
    while True:
        with connect(folder) as db:
            db.execute("BEGIN")
            run = has_tables(db, folder) and db.execute("SELECT max(id) FROM runs").fetchone()[0]
            if not run:
                raise missing
            stand_in_for_stories(db)
            try:
                return query(Snapshot(folder, db))
            except (FileNotFoundError, pl.exceptions.ComputeError) as error:
                # A later run may have replaced the files: start again from that one.
                if run == failed_on:
                    raise damaged(folder, error) from error
                failed_on = run


def damaged(folder: Path, error: Exception) -> InputError:
    return InputError(f"the store at {folder} is damaged: {str(error).splitlines()[0]}")
