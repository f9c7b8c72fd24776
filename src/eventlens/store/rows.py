"""Find, read and rewrite a few of a store's items, holding one file's columns at a time."""

import json
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl

from eventlens.base.items import stack, with_media, without_unused_media
from eventlens.base.settings import LIMITS
from eventlens.base.threads import in_threads
from eventlens.store import files
from eventlens.store.files import File
from eventlens.store.identity import KEY

MEMBERS = ("burst", "time", "event")
# A file joins the new items unless it is this many times larger, so files grow in tiers.
TIER = 2
# A run searches several times, so the keys and memberships of this many files stay in memory.
KEPT_FILES = 5
# With more full files than this, the times that the `files` table notes stand for all.
EXACT_FILES = 2
# The item files in which a search last found any. The steps of an edit ask for the same items.
_lately: deque[str] = deque(maxlen=32)


class Rows:
    """The items of a store without amendments. A place is a `file` and a `row` in it."""

    def __init__(self, folder: Path, held: list[File], file_rows: int = LIMITS.file_rows) -> None:
        self._folder, self._files, self._file_rows = folder, held, file_rows
        self._kept: dict[File, pl.DataFrame] = {}

    def places(
        self, condition: pl.Expr, also: Sequence[str] = (), among: Iterable[int] | None = None
    ) -> pl.DataFrame:
        """The place, key and membership of the items that meet `condition`, and what it asks of.

        It asks either of memberships and keys, or of the items' columns, like `also`.
        `among` are the only files that can hold any, where that is known.
        """
        names = set(condition.meta.root_names())
        asked = sorted({*names, *also} - {KEY, *MEMBERS})
        numbers = list(range(len(self._files))) if among is None else sorted(set(among))
        # Memberships are read only where the items' own columns meet the condition.
        is_on_items = not names & {*MEMBERS} and (asked or len(numbers) > KEPT_FILES)

        def search(number: int) -> pl.DataFrame | None:
            file = self._files[number]
            if is_on_items:
                own = self._scan(file.items).select(*sorted(names), *(set(also) - names))
                met = own.with_row_index("row").filter(condition).collect()
                if met.is_empty() and number != numbers[0]:
                    return None
                met = self._members(file)[met["row"]].hstack(met.select(asked))
            else:
                met = self._members(file).filter(condition)
            return met.with_columns(file=pl.lit(number, pl.Int32))

        if not numbers:
            return self.places(condition, also, [0]).clear()
        found = (table for table in in_threads(search, numbers) if table is not None)
        places = pl.concat(found, how="diagonal_relaxed")
        _lately.extend(self._files[number].items for number in places["file"].unique())
        return places

    def first_key(self, condition: pl.Expr) -> int:
        """The least key of the items whose memberships meet `condition`, or else 0."""
        keys = (self._members(file).filter(condition)[KEY].bottom_k(1) for file in self._files)
        return min((key for some in keys for key in some), default=0)

    def users_among(self, users: pl.Series) -> pl.DataFrame:
        """Each `user` of these that has items, and their number as `len`."""
        is_asked = pl.col("user").is_in(users.implode())

        def count(file: File) -> pl.DataFrame:
            return self._scan(file.items).filter(is_asked).group_by("user").len().collect()

        return pl.concat(in_threads(count, self._files)).group_by("user").sum()

    def hold_media(self) -> bool:
        """Whether any item is a file or has a picture or folder. Files lack unused columns."""
        names = (self._scan(file.items).collect_schema().names() for file in self._files)
        return any({"picture", "kind", "folder"}.intersection(some) for some in names)

    def with_keys(self, keys: pl.Series) -> pl.DataFrame:
        among = files.holding(self._files, "keys", keys)
        wanted = pl.col(KEY).is_in(keys.cast(pl.Int64).implode())
        if len(among) > KEPT_FILES:
            recent = _lately.copy()
            likely = self.places(wanted, among=[n for n in among if self._files[n].items in recent])
            if likely.height == keys.n_unique():
                return likely
        return self.places(wanted, among=among)

    def of_events(self, events: pl.Series, others: pl.DataFrame) -> pl.DataFrame:
        """The places of these events' items, and the `others` places."""
        events = events.drop_nulls().unique().cast(pl.Int64)
        among = [*files.holding(self._files, "events", events), *others["file"].unique()]
        wanted = pl.col("event").is_in(events.implode()) | pl.col(KEY).is_in(others[KEY].implode())
        return self.places(wanted, among=among)

    def during(self, ranges: np.ndarray) -> list[int]:
        """The files that may hold a time in effect in any range, given by its first and last."""
        starts, ends = np.sort(ranges.T)
        return [
            number
            for number, marks in enumerate(self._marks)
            if len(marks) and starts.searchsorted(marks[-1], "right") > ends.searchsorted(marks[0])
        ]

    def times(self) -> tuple[np.ndarray, int]:
        """The dated items' times in effect, in order, and for how many items each one stands."""
        if sum(file.rows for file in self._files) > EXACT_FILES * self._file_rows:
            return np.sort(np.concatenate(self._marks)), files.MARK_STEP
        times = pl.concat(self._members(file)["time"].drop_nulls() for file in self._files)
        return np.sort(times.dt.epoch("us").to_numpy()), 1

    @cached_property
    def _marks(self) -> list[np.ndarray]:
        return [np.array(json.loads(file.times), np.int64) for file in self._files]

    def _members(self, file: File) -> pl.DataFrame:
        """Each item's `row`, membership and key."""
        if (table := self._kept.get(file)) is None:
            both = [self._scan(file.members), self._scan(file.items).select(KEY)]
            table = pl.concat(both, how="horizontal").with_row_index("row").collect()
            if len(self._kept) < KEPT_FILES:
                self._kept[file] = table
        return table

    def items(self, places: pl.DataFrame) -> pl.DataFrame:
        """The items at `places`, which are in the files' order. Only their row groups are read."""
        group = pl.col("row") // files.ROW_GROUP
        stretches = places.with_columns(stretch=(group - group.shift(fill_value=0) > 1).cum_sum())
        parts = [self._scan(self._files[0].items).head(0).collect()] if places.is_empty() else []
        for (file, _), part in stretches.group_by("file", "stretch", maintain_order=True):
            rows, first = part["row"], part["row"][0]
            table = self._scan(self._files[file].items).slice(first, rows[-1] - first + 1)
            parts.append(table.filter(pl.col(KEY).is_in(part[KEY].implode())).collect())
        return with_media(stack(parts)).rechunk()

    def rewrite(
        self, run: int, old: pl.DataFrame, fresh: pl.DataFrame, members: pl.DataFrame
    ) -> list[File]:
        """The store's files after a change.

        `old` are the places that were looked at, `leaves` for an item that is gone or replaced.
        `fresh` are the new and the changed items, and `members` their and others' memberships.
        """
        # An amendment may be absent on either side.
        stored = old.drop("file", "row", "leaves").clear()
        members = pl.concat([stored, members], how="diagonal_relaxed")
        old = pl.concat([members.clear(), old], how="diagonal_relaxed")
        moved = (
            old.filter(~pl.col("leaves"))
            .join(members, members.columns, "anti", nulls_equal=True)
            .select("file", "row", KEY)
            .join(members, KEY)
        )
        joining = self._joining(fresh.height)
        own = fresh.select(KEY).join(members, KEY, "left", maintain_order="left").drop(KEY)
        loose, result, numbers = [(fresh, own)], [], count()
        for number, file in enumerate(self._files):
            here = pl.col("file") == number
            changes, leaving = moved.filter(here), old.filter(here, "leaves")["row"]
            if changes.is_empty() and leaving.is_empty() and file not in joining:
                result.append(file)
                continue
            table = self._members(file).drop("row", KEY)
            table = pl.concat([table, own.clear()], how="diagonal_relaxed", rechunk=True)
            table = table.with_columns(
                table[name].clone().scatter(changes["row"], changes[name]) for name in own.columns
            )
            if len(leaving) or file in joining:
                stays = ~pl.int_range(pl.len(), dtype=pl.UInt32).is_in(leaving.implode())
                pair = self._scan(file.items).collect().filter(stays), table.filter(stays)
                if file in joining:
                    loose.append(pair)
                else:
                    result += self._write(*pair, run, numbers)
            else:
                name = files.file_name("members", run, next(numbers))
                files.write(self._folder / name, table)
                result.append(files.with_members(file, name, table))
        tables, memberships = map(list, zip(*loose, strict=True))
        members = pl.concat(memberships, how="diagonal_relaxed")
        return result + self._write(stack(tables), members, run, numbers)

    def _joining(self, rows: int) -> list[File]:
        joining = []
        for file in sorted(self._files, key=lambda file: file.rows):
            if file.rows <= TIER * rows and file.rows + rows <= self._file_rows:
                joining.append(file)
                rows += file.rows
        return joining

    def _write(
        self, items: pl.DataFrame, members: pl.DataFrame, run: int, numbers: Iterator[int]
    ) -> list[File]:
        items, written = without_unused_media(items).rechunk(), []
        for part in files.new_parts(items, [], run, self._file_rows):
            number = next(numbers)
            names = files.file_name("items", run, number), files.file_name("members", run, number)
            for name, table in zip(names, (items, members), strict=True):
                files.write(self._folder / name, table, part.rows)
            written.append(files.entry(*names, files.bounded(items)[part.rows], members[part.rows]))
        return written

    def _scan(self, name: str) -> pl.LazyFrame:
        return files.scan(self._folder / name)
