"""Take a run's inputs in: read them, attach pictures, and merge them with what is stored."""

import re
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import ceil
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from eventlens.errors import InputError
from eventlens.items import Input, stack
from eventlens.options import Attachments, Plan
from eventlens.progress import Progress, silent
from eventlens.read import Reading, read
from eventlens.read.combine import without_deleted
from eventlens.read.streams import deletes
from eventlens.store import reposts, tombstones
from eventlens.store.copies import IS_FILE, Copy, merge_files
from eventlens.store.identity import KEY, Merge, merge
from eventlens.store.prune import pruner, read_together
from eventlens.store.writer import Writer
from eventlens.vision.pictures import Pictures

_TAKEOUT_PART = re.compile(r"(?i)(takeout(?:-\d{8}T\d{6}Z)?)[-\d ()]*(?:\.zip|\.tgz|\.tar\.gz)?")
_FLICKR_PART = re.compile(r"(?i)(?:data-download-|\d+_[0-9a-f]+_part)\d+(?:\.zip)?")


def flatten(inputs: Iterable[Input]) -> list[Input]:
    groups = (given if isinstance(given, list | tuple) else [given] for given in inputs)
    return [
        Path(one).expanduser() if isinstance(one, str | PathLike) else one
        for group in groups
        for one in group
    ]


def export_parts(sources: Sequence[Input], earlier: Sequence[str]) -> tuple[list[Path], list[str]]:
    """The `earlier` parts of the exports that `sources` belong to, and all parts known by now.

    A photo and its sidecar may be in different parts, which are given on different days.
    """
    given = [path.resolve() for path in sources if isinstance(path, Path) and _export_of(path)]
    exports = set(map(_export_of, given))
    others = [path for path in map(Path, earlier) if path not in given]
    related = [path for path in others if _export_of(path) in exports and path.exists()]
    return related, sorted(map(str, {*given, *others}))


def _export_of(path: Path) -> str | None:
    if takeout := _TAKEOUT_PART.fullmatch(path.name):
        return takeout[1].lower()
    return "flickr" if _FLICKR_PART.fullmatch(path.name) else None


def read_inputs(
    sources: Sequence[Input], plan: Plan, pictures: Pictures, progress: Progress
) -> Reading:
    reading = read(sources, plan.reading, progress, pictures)
    if not plan.attachments:
        return reading
    rows, problems = _attach(reading.items.filter(~IS_FILE), plan.attachments, pictures, progress)
    return replace(
        reading,
        items=stack([rows, reading.items.filter(IS_FILE)]),
        problems=pl.concat([reading.problems, problems], how="diagonal_relaxed"),
    )


def _attach(
    rows: pl.DataFrame, asked: Attachments, pictures: Pictures, progress: Progress
) -> tuple[pl.DataFrame, pl.DataFrame]:
    from eventlens.read.attach import attach_pictures
    from eventlens.vision.download import DownloadOptions

    images, vectors = (Path(p).expanduser() if p else None for p in (asked.images, asked.vectors))
    limits: dict[str, Any] = {
        "rate": asked.download_rate,
        "timeout": asked.download_timeout,
        "max_bytes": asked.download_megabytes and ceil(asked.download_megabytes * 2**20),
    }
    limits = {name: limit for name, limit in limits.items() if limit}
    download = DownloadOptions(asked.allow_private, **limits) if asked.download else None
    return attach_pictures(
        rows, pictures, images=images, vectors=vectors, download=download, progress=progress
    )


def only_updating(reading: Reading, parts: Sequence[Path], stored: pl.DataFrame | None) -> Reading:
    """Leave out what `parts` hold and the store does not, as an earlier filter kept it out."""
    if not parts:
        return reading
    implied = pl.any_horizontal(
        pl.col("path").str.contains(rf"^{pl.escape_regex(str(part))}[!/\\]") for part in parts
    )
    known = pl.col("id").is_in([] if stored is None else stored["id"].implode())
    return replace(reading, items=reading.items.filter(known | ~(IS_FILE & implied)))


def merge_reading(
    stored: pl.DataFrame | None,
    reading: Reading,
    pictures: Pictures,
    *,
    is_pruned: Callable[[Copy], bool] | None = None,
    next_key: int = 1,
    run: int = 1,
) -> Merge:
    """Merge tables' rows by their ids and sources, and files by their content."""
    rows, files = reading.items, reading.items.clear()
    if rows["picture"].count():
        rows, files = rows.filter(~IS_FILE), rows.filter(IS_FILE)
    if stored is not None:
        rows = _without_own_exports(rows, stored)
    merged = merge(stored, rows, next_key=next_key, run=run)
    return merge_files(
        merged,
        files,
        merged.items[KEY][-1] + 1 if merged.added else next_key,
        partial(_is_edit, pictures),
        is_pruned,
    )


def merge_into(
    writer: Writer,
    stored: pl.DataFrame | None,
    reading: Reading,
    pictures: Pictures,
    plan: Plan,
    sources: Sequence[Input],
    gone: Sequence[int] = (),
) -> Merge:
    """Merge into a store, less the keys that are `gone`, with the reading's deletes and reposts."""
    tombstones.record(writer.db, reading.deleted)
    reading = without_buried(writer.db, reading)
    kept, ids = None, [reading.items["id"]]
    if stored is not None:
        deleted = stored[KEY].is_in(list(gone)) | deletes.is_deleted(stored, reading.deleted)
        reposts.forget(writer.db, stored["id"].filter(deleted), deleted_users(reading))
        kept = stored.filter(~deleted) if deleted.any() else stored
        ids.append(kept["id"])
    counts = reposts.record(writer.db, reading.reposts, pl.concat(ids))
    reading = replace(reading, items=reposts.counted(reading.items, counts)[0])
    if stored is None or kept is None:
        return _merge_pruning(writer, None, reading, pictures, plan, sources)
    kept, reposted = reposts.counted(kept, counts)
    merged = _merge_pruning(writer, kept, reading, pictures, plan, sources)
    row = (~deleted).arg_true()
    return replace(
        merged,
        changed=row[pl.concat([merged.changed, reposted])],
        removed=pl.concat([row[merged.removed], deleted.arg_true()]).sort(),
    )


def deleted_users(reading: Reading) -> pl.Series:
    return deletes.deleted_users(reading.deleted)


def without_buried(db: sqlite3.Connection, reading: Reading) -> Reading:
    """Leave out the posts and reposts that a delete of an earlier run applies to."""
    posts = reading.items.clear()
    if "network" in posts.columns:
        posts = reading.items.drop_nulls("network")
    deleted = tombstones.recall(db, posts, reading.reposts["by"].drop_nulls())
    return without_deleted(reading, deleted) if deleted.height else reading


def _merge_pruning(
    writer: Writer,
    stored: pl.DataFrame | None,
    reading: Reading,
    pictures: Pictures,
    plan: Plan,
    sources: Sequence[Input],
) -> Merge:
    merging = partial(
        merge_reading, stored, pictures=pictures, next_key=writer.next_key, run=writer.run
    )
    if not plan.prune or stored is None:
        return merging(reading)
    named = [path for path in sources if isinstance(path, Path)]
    is_pruned = pruner(named, reading)
    merged = merging(reading, is_pruned=is_pruned)
    if merged.removed.is_empty():
        return merged
    doomed = pl.col("id").is_in(stored["id"][merged.removed].implode())
    survivors = []
    for other in read_together(named, writer.runs()):
        with suppress(InputError):  # One that cannot be read saves nothing.
            survivors.append(read([other], plan.reading, silent, pictures).items.filter(doomed))
    if not survivors:
        return merged
    return merging(replace(reading, items=stack([reading.items, *survivors])), is_pruned=is_pruned)


def _without_own_exports(rows: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame:
    """An export shows amended times and users, which would pass for other items'."""
    if rows.schema.get("input_picture") == pl.String:
        rows = rows.filter(~pl.col("id").is_in(stored.filter(IS_FILE)["id"].implode()))
    if {"taken_raw", "clock_offset"} <= set(rows.columns):
        offset = pl.col("clock_offset").cast(pl.Int64, strict=False)
        raw = pl.col("taken") - pl.duration(seconds=offset)
        rows = rows.join(
            stored, left_on=["id", raw], right_on=["id", "taken"], how="anti", maintain_order="left"
        )
    return rows


def _is_edit(pictures: Pictures, old: Copy, new: Copy) -> bool:
    """Tell an edited file from another photo under its name, as on a memory card used again."""
    if old["taken"] == new["taken"] or None in (old["taken"], new["taken"]):
        return True
    from eventlens.vision.stacks import find_stacks

    hashes = pictures.hashes([old["id"], new["id"]])
    return len(set(find_stacks(list(hashes.values())).tolist())) < 2
