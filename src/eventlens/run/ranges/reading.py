"""Read each piece, and write its rows to buckets, so that all rows of a user are in one."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.items import SCHEMA, stack, with_media, without_unused_media
from eventlens.base.people import assign_people
from eventlens.base.progress import silent
from eventlens.base.settings import Settings
from eventlens.base.text.fingerprints import BASE, fingerprint
from eventlens.base.text.words import FIELDS
from eventlens.base.units import HOUR
from eventlens.detection.times import judge_clocks
from eventlens.detection.witnesses import near_factory_dates
from eventlens.read.ids import IS_MADE, stems
from eventlens.read.pictures.pictures import Pictures
from eventlens.read.pieces import Piece
from eventlens.read.relations import relation_columns
from eventlens.read.zones import IN_UTC, localise
from eventlens.run.evidence import Evidence, gather
from eventlens.run.ranges.jobs import Jobs, Work
from eventlens.store import removed
from eventlens.store.identity import KEY, storable

WAS = "_was"
"""A stored item's event. Only the rows of the store have the column."""
# An id's fingerprint, and its row among those of a piece's files.
ID = np.dtype([("print", "<u8"), ("row", "<u4")])
# A bucket with this many times the usual rows, as of one very busy user, is split by day.
OVERFULL = 2

Note = dict[str, Any]
"""Of a piece: its `files` and their `sizes` by bucket, their `columns`, and its `first_key`."""


@dataclass(frozen=True)
class StoredPiece:
    """The bytes of a pair of the store's files, and the keys to leave out."""

    items: bytes
    members: bytes
    leaving: pl.Series

    def rows(self) -> pl.DataFrame:
        events = pl.read_parquet(self.members, columns=["event"]).to_series().alias(WAS)
        rows = with_media(pl.read_parquet(self.items)).with_columns(events)
        return rows.filter(~pl.col(KEY).is_in(self.leaving.implode()))


class Bucketing(NamedTuple):
    """Which of the `buckets` a row belongs to."""

    buckets: int
    people: Mapping[str, str]

    def hashes(self, rows: pl.DataFrame) -> np.ndarray:
        """Of the user. With none, of the upload's hour or the words, as bursts' owners are."""
        owner = assign_people(rows, self.people)[0]
        if (nameless := owner.is_null()).any():
            hour = (pl.col("uploaded").dt.epoch("s") // HOUR).cast(pl.String)
            upload = pl.coalesce(hour, pl.concat_str(FIELDS, ignore_nulls=True))
            uploads = rows.select("uploaded", *FIELDS).filter(nameless).select(upload).to_series()
            owner = owner.clone().scatter(nameless.arg_true(), uploads)
        return fingerprint(owner).value * BASE

    def write(self, work: Work, piece: int, rows: pl.DataFrame) -> tuple[Note, np.ndarray]:
        """Write a file for each bucket. Gives a note of them, and the order of their rows."""
        order, starts = self.sort(self.hashes(rows))
        lean, sizes = for_disk(rows).rechunk(), np.diff(starts)
        files = {}
        for at in np.flatnonzero(sizes):
            files[str(at)] = name = f"rows-{at}-{piece}"
            work.put_table(name, lean[order[starts[at] : starts[at + 1]]])
        return {"files": files, "sizes": sizes.tolist(), "columns": lean.columns}, order

    def sort(self, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows in order of their buckets, and where each bucket starts."""
        bucket = ((hashes >> 32) % self.buckets).astype(np.uint16)
        sizes = np.bincount(bucket, minlength=self.buckets)
        return np.argsort(bucket, kind="stable"), np.append(0, np.cumsum(sizes))


class RowFile(NamedTuple):
    """Some rows of one piece, in the work folder."""

    name: str
    columns: list[str]
    first_key: int  # To add to the keys in the file. 0 for rows that have theirs.

    def read(self, work: Work, fields_only: bool = False) -> pl.DataFrame:
        wanted = [name for name in self.columns if name in (*SCHEMA, KEY, WAS)]
        wanted += relation_columns(self.columns)
        rows = work.table(self.name, wanted if fields_only else None).drop(IN_UTC, strict=False)
        was = rows.get_column(WAS, default=pl.lit(None, pl.Int64).alias(WAS))
        return rows.with_columns(pl.col(KEY) + self.first_key, was)


@dataclass(frozen=True)
class Bucket:
    files: list[RowFile]
    bucketing: Bucketing
    # An overfull bucket becomes `splits` buckets, which each take some days from the same files.
    split: int = 0
    splits: int = 1

    def rows(self, work: Work, *, fields_only: bool = False) -> pl.DataFrame:
        """The same rows in the same order on each call."""
        return from_disk([self._own(file.read(work, fields_only)) for file in self.files])

    def _own(self, rows: pl.DataFrame) -> pl.DataFrame:
        if self.splits == 1:
            return rows
        rows = from_disk([rows])
        day = pl.coalesce("taken", "uploaded").dt.epoch("d").cast(pl.Int64).fill_null(0)
        days = rows.select(day).to_series().to_numpy().view(np.uint64)
        mixed = (self.bucketing.hashes(rows) + days) * BASE >> 32
        return rows.filter(mixed % self.splits == self.split)


def for_disk(rows: pl.DataFrame) -> pl.DataFrame:
    """With no empty field, and each source's name once."""
    rows = without_unused_media(rows, SCHEMA)
    return rows.cast({"source": pl.Categorical}) if rows.height else rows


def from_disk(tables: list[pl.DataFrame]) -> pl.DataFrame:
    return with_media(stack(tables).rechunk().cast({"source": pl.String}))


def evidence_of(rows: pl.DataFrame, settings: Settings, is_all: bool = False) -> Evidence:
    """With --person and --clock applied. Only all rows can show that a name matches none."""
    settings = settings if is_all else replace(settings, given=frozenset())
    with closing(Pictures(None)) as pictures:
        return gather(rows, pictures, settings, silent)


class ReadTask(NamedTuple):
    piece: Piece | StoredPiece | pl.DataFrame
    settings: Settings
    bucketing: Bucketing
    every: int  # The time of one row in so many is noted, to estimate the collection's lifetime.
    barred: removed.Marks
    adds: bool  # To a store that holds items.
    fits: bool  # One job could hold all rows.


def read_piece(work: Work, number: int, task: ReadTask) -> Note:
    piece, note = task.piece, {"inputs": [], "bad_fields": 0, "problems": 0}
    if isinstance(piece, Piece):
        reading = removed.leave_out(piece.read(), task.barred, {})
        if reading.deleted.height or reading.reposts.height:
            raise InputError("a file with deletes or reposts cannot join a large run: add it alone")
        in_utc = reading.items.select(pl.col(f"^{IN_UTC}$").fill_null(False)).get_columns()
        # Until the earlier pieces are counted, a key is the row's number within its piece.
        rows = storable(reading.items.drop(IN_UTC, strict=False))
        rows = rows.with_columns(*in_utc, pl.int_range(pl.len()).alias(KEY))
        if reading.problems.height:
            work.put_table(f"problems-{number}", reading.problems)
        note = {
            "inputs": [asdict(record) for record in reading.inputs],
            "bad_fields": int(reading.problems["kept"].sum()),
            "problems": reading.problems.height,
        }
    else:
        rows = piece.rows() if isinstance(piece, StoredPiece) else piece
    files, order = task.bucketing.write(work, number, rows)

    prints = (fingerprint(_match_keys(rows, task)).value * BASE)[order]
    by_id, id_starts = task.bucketing.sort(prints)
    listed = np.empty(rows.height, ID)
    listed["print"], listed["row"] = prints[by_id], by_id
    work.put_array(f"ids-{number}", listed)

    items = evidence_of(rows, task.settings).items
    if (near := items.filter(near_factory_dates())).height:
        work.put_table(f"near-{number}", near)
    clocks = judge_clocks(items.gather_every(task.every))
    times = clocks.select(pl.when("wrong").then("uploaded").otherwise("shot")).to_series()
    return {
        **note,
        **files,
        "starts": id_starts.tolist(),
        "times": times.drop_nulls().to_list(),
        "near_factory_dates": near.height,
        **_zone_facts(rows),
    }


def _match_keys(rows: pl.DataFrame, task: ReadTask) -> pl.Series:
    """Rows that may be one item have the same. A correction changes a made id, seldom a time."""
    names = stems(rows["id"])
    if not task.adds:
        return names
    time = pl.coalesce(pl.col("taken") - pl.duration(minutes="utc_offset"), "taken", "uploaded")
    when = pl.when(IS_MADE).then(pl.lit("") if task.fits else time.dt.epoch("us").cast(pl.String))
    return rows.select(pl.coalesce(when, pl.lit(names))).to_series()


def _zone_facts(rows: pl.DataFrame) -> dict[str, bool]:
    in_utc = pl.col(IN_UTC) if IN_UTC in rows.columns else pl.lit(False)
    has_offset, has_place = pl.col("utc_offset").is_not_null(), pl.col("lat").is_not_null()
    return rows.select(
        has_local_times=(~has_offset & pl.coalesce("taken", "uploaded").is_not_null()).any(),
        needs_zones=(in_utc & ~has_place & pl.col("user").is_not_null()).any(),
        knows_zones=(has_place | (has_offset & ~in_utc)).any(),
    ).row(0, named=True)


def give_keys(notes: list[Note], next_key: int) -> int:
    """Note each piece's `first_key`. Gives the first key that they leave unused."""
    for note in notes:
        is_new = WAS not in note["columns"]
        note["first_key"] = next_key * is_new
        next_key += sum(note["sizes"]) * is_new
    return next_key


def _files_by_bucket(notes: list[Note], count: int) -> Iterator[list[RowFile]]:
    for at in range(count):
        holding = (note for note in notes if note["sizes"][at])
        yield [RowFile(n["files"][str(at)], n["columns"], n["first_key"]) for n in holding]


def plan_buckets(notes: list[Note], bucketing: Bucketing) -> list[Bucket]:
    """Those that hold rows."""
    sizes = sum((np.array(note["sizes"]) for note in notes), np.zeros(bucketing.buckets))
    buckets, usual = [], sizes.mean()
    for files, size in zip(_files_by_bucket(notes, bucketing.buckets), sizes, strict=True):
        splits = round(size / usual) if size > OVERFULL * usual else 1
        buckets += [Bucket(files, bucketing, split, splits) for split in range(splits) if files]
    return buckets


class ZoneTask(NamedTuple):
    files: list[RowFile]
    timezone: str


def settle_zones(jobs: Jobs, notes: list[Note], bucketing: Bucketing, timezone: str) -> None:
    """A time in UTC takes its zone from the user's nearby rows, which may be in other pieces."""
    new = [note for note in notes if note["first_key"]]
    if len(new) > 1 and all(any(n[fact] for n in new) for fact in ("needs_zones", "knows_zones")):
        tasks = [ZoneTask(one, timezone) for one in _files_by_bucket(new, bucketing.buckets) if one]
        list(jobs.run("zones", find_zones, tasks, len(tasks)))


def find_zones(work: Work, _: int, task: ZoneTask) -> None:
    """Localise a bucket's rows anew, in their files. Doing so twice changes nothing."""
    fields = ("source", "user", "taken", "utc_offset", "lat", "lon", IN_UTC)
    tables = [work.table(f.name, [n for n in fields if n in f.columns]) for f in task.files]
    rows = from_disk(tables)
    if IN_UTC not in rows.columns:
        return
    in_utc = rows[IN_UTC].fill_null(False)
    offset = pl.duration(minutes=pl.when(in_utc).then("utc_offset").otherwise(0))
    # As in a file that is read whole, only a row of the same file lends its zone.
    user = pl.col("source").str.replace(r"#\d+$", "") + "\n" + pl.col("user")
    found = localise(rows.with_columns(pl.col("taken") - offset, user=user), in_utc, task.timezone)
    start = 0
    for file, table in zip(task.files, tables, strict=True):
        at = slice(start, start := start + table.height)
        if not found["utc_offset"][at].equals(rows["utc_offset"][at]):
            times = found[at].select("taken", "utc_offset")
            work.put_table(file.name, work.table(file.name).with_columns(times))
