"""The store's Parquet files: items by time, each with a row-aligned file of memberships."""

import json
import os
import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import BufferedWriter, BytesIO
from pathlib import Path
from typing import NamedTuple

import polars as pl

from eventlens.store import privacy
from eventlens.store.identity import KEY
from eventlens.store.shown import FURTHER

ROW_GROUP = 25_000
# Up to so many items, a reader may hold all of a store at once.
WHOLE_STORE = 2_000_000
MARK_STEP, MOST_SPANS = 500, 16
FOLDERS = ("items", "members", "reports", "models", "series")
WORK = "work"  # What an unfinished large run has done so far.
OWN_NAME = re.compile(r"\d{6,}(-\d{4,}\.parquet|\.csv|\.json)|[0-9a-f]{32}\.npz")
TIME = pl.coalesce("taken", "uploaded").dt.epoch("us")


class File(NamedTuple):
    """A row of the `files` table. It says enough of a file for most readers to skip it."""

    items: str
    members: str
    rows: int
    first: int | None
    last: int | None
    keys: str  # Spans, as JSON, that hold all its keys.
    events: str  # And all its events' ids.
    times: str  # Every `MARK_STEP`th time in effect, in order, and the last.


def entry(items_name: str, members_name: str, items: pl.DataFrame, members: pl.DataFrame) -> File:
    """The `File` of these row-aligned tables."""
    first, last = items.select(first=TIME.min(), last=TIME.max()).row(0)
    keys = json.dumps([[items[KEY].min(), items[KEY].max()]])
    file = File(items_name, "", items.height, first, last, keys, "", "")
    return with_members(file, members_name, members)


def bounded(items: pl.DataFrame) -> pl.DataFrame:
    """The columns that `entry` needs."""
    return items.select(KEY, "taken", "uploaded")


def with_members(file: File, name: str, members: pl.DataFrame) -> File:
    times = members["time"].drop_nulls().dt.epoch("us").sort()
    marks = [*times.gather_every(MARK_STEP), *times.tail(1)]
    events = members["event"]
    if FURTHER in members.columns:
        events = pl.concat([events, members[FURTHER].explode().cast(events.dtype)])
    return file._replace(members=name, events=json.dumps(_spans(events)), times=json.dumps(marks))


def holding(held: Sequence[File], field: str, values: Iterable[int]) -> list[int]:
    """The numbers of the files that may hold any of these "keys" or "events"."""
    wanted = sorted(values)
    return [
        number
        for number, file in enumerate(held)
        if any(
            bisect_left(wanted, first) < bisect_right(wanted, last)
            for first, last in json.loads(getattr(file, field))
        )
    ]


def _spans(values: pl.Series) -> list[tuple[int, int]]:
    """The first and last value of a few spans, which are parted at the widest gaps."""
    values = values.drop_nulls().unique().sort()
    if values.is_empty():
        return []
    gaps = values.diff().slice(1)
    cuts = sorted(at for at in gaps.arg_sort(descending=True)[: MOST_SPANS - 1] if gaps[at] > 1)
    return list(zip(values[[0, *(at + 1 for at in cuts)]], values[[*cuts, -1]], strict=True))


@dataclass(frozen=True)
class Part:
    """An item file, and which rows of a run's item table it holds."""

    name: str
    rows: pl.Series


def file_name(folder: str, run: int, number: int) -> str:
    return f"{folder}/{run:06}-{number:04}.parquet"


def new_parts(items: pl.DataFrame, kept: list[Part], run: int, size: int) -> list[Part]:
    """Cut the rows that no kept file holds into equal stretches of time order."""
    loose = items.select(time=TIME).with_row_index("row")
    if kept:
        held = pl.concat([part.rows for part in kept])
        loose = loose.filter(~pl.col("row").is_in(held.implode()))
    if loose.is_empty():
        return []
    loose = loose[loose["time"].rechunk().arg_sort(nulls_last=True)]
    count = -(-loose.height // size)
    return [
        Part(file_name("items", run, number), stretch["row"])
        for number, stretch in enumerate(loose.iter_slices(-(-loose.height // count)))
    ]


@contextmanager
def durable(path: Path) -> Iterator[BufferedWriter]:
    """A new file that is on disk before the database names it."""
    privacy.make_folder(path.parent)
    with open(path, "wb", opener=privacy.opener) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def write(path: Path, table: pl.DataFrame, rows: pl.Series | None = None) -> None:
    content = encode(table, rows)
    with durable(path) as file:
        file.write(content)


def adopt(source: Path, path: Path) -> None:
    """Make a finished file one of the store's, without copying it where it is on the same disk."""
    privacy.make_folder(path.parent)
    path.unlink(missing_ok=True)
    try:
        os.link(source, path)
    except (OSError, TypeError):  # Another disk, or a URL.
        path.write_bytes(source.read_bytes())
    with suppress(OSError):  # A worker of a cluster may own it.
        path.chmod(0o600)
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def encode(table: pl.DataFrame, rows: pl.Series | None = None) -> memoryview:
    if rows is not None:
        # Picking rows costs as much in an empty column as in a full one.
        table = pl.DataFrame(
            [column[rows] if column.count() else column.head(len(rows)) for column in table]
        )
    # Through memory, as polars would hide why a write to the disk failed.
    content = BytesIO()
    table.write_parquet(content, compression_level=1, statistics=False, row_group_size=ROW_GROUP)
    return content.getbuffer()


def scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def sweep(folder: Path, live: Collection[str]) -> None:
    """Delete what failed and superseded runs wrote. Only the current writer may call this."""
    for name in FOLDERS:
        for path in (folder / name).glob("*"):
            if OWN_NAME.fullmatch(path.name) and f"{name}/{path.name}" not in live:
                with suppress(OSError):  # Windows keeps a file that is being read; next time.
                    path.unlink()
