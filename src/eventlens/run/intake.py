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

from eventlens.base.errors import InputError
from eventlens.base.items import Input, stack
from eventlens.base.progress import Progress, silent
from eventlens.base.settings import Settings
from eventlens.read import Reading, read
from eventlens.read.combine import without_deleted
from eventlens.read.ids import IS_MADE
from eventlens.read.pictures.pictures import Pictures
from eventlens.read.streams import deletes
from eventlens.store import erasing, hiding, removed, reposts, tombstones
from eventlens.store.file_copies import IS_FILE, Copy, merge_files
from eventlens.store.identity import KEY, Merge, merge
from eventlens.store.prune import pruner, read_together
from eventlens.store.writer import Writer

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
    sources: Sequence[Input],
    settings: Settings,
    pictures: Pictures,
    progress: Progress,
    admit: Callable[[Reading], Reading] = lambda reading: reading,
) -> Reading:
    """Only the rows that `admit` keeps get pictures."""
    reading = admit(read(sources, settings, progress, pictures))
    if not settings.attaches:
        return reading
    rows, problems = _attach(reading.items.filter(~IS_FILE), settings, pictures, progress)
    return replace(
        reading,
        items=stack([rows, reading.items.filter(IS_FILE)]),
        problems=pl.concat([reading.problems, problems], how="diagonal_relaxed"),
    )


def _attach(
    rows: pl.DataFrame, asked: Settings, pictures: Pictures, progress: Progress
) -> tuple[pl.DataFrame, pl.DataFrame]:
    from eventlens.read.attach import attach_pictures
    from eventlens.read.pictures.download import DownloadOptions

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
    appended: bool = False,
) -> Merge:
    """Merge tables' rows by their ids and sources, and files by their content."""
    rows, files = reading.items, reading.items.clear()
    if rows["picture"].count():
        rows, files = rows.filter(~IS_FILE), rows.filter(IS_FILE)
    if stored is not None:
        rows = _without_own_exports(rows, stored)
    merged = merge(stored, rows, next_key=next_key, run=run, appended=appended)
    return merge_files(
        merged,
        files,
        merged.items[KEY][-1] + 1 if merged.added else next_key,
        partial(_is_edit, pictures),
        pictures.hashes,
        is_pruned,
    )


def merge_into(
    writer: Writer,
    stored: pl.DataFrame | None,
    reading: Reading,
    pictures: Pictures,
    settings: Settings,
    sources: Sequence[Input],
    gone: Sequence[int] = (),
    gone_users: Sequence[str] = (),
    appended: bool = False,
) -> Merge:
    """Merge into a store, less the keys that are `gone`, with the reading's deletes and reposts.

    `appended` rows are a file's latest, not all of it. A run may call this twice.
    """
    db, leavers = writer.db, leaving_users(reading, gone_users)
    tombstones.record(db, reading.deleted, writer.run)
    reading = without_buried(db, reading, settings)
    withheld = list(reading.withheld - set(reading.items.filter(IS_FILE)["id"]))
    erasing.owe_pictures(db, pictures.sizes(withheld))
    kept, ids = None, [reading.items["id"]]
    if stored is not None:
        deleted = stored[KEY].is_in(list(gone)) | deletes.is_deleted(stored, reading.deleted)
        if withheld:
            deleted |= stored.select(IS_FILE & pl.col("id").is_in(withheld)).to_series()
        if deleted.any():
            erasing.drop_reports(db)
        reposts.forget(db, "id", stored["id"].filter(deleted))
        kept = stored.filter(~deleted) if deleted.any() else stored
        ids.append(kept["id"])
    counts = reposts.record(db, reading.reposts, pl.concat(ids), leavers)
    reading = replace(reading, items=reposts.counted(reading.items, counts)[0])
    merging = partial(_merge_pruning, writer, pictures, settings, sources, appended)
    if stored is None or kept is None:
        return merging(None, reading)
    shared = reposts.shared_by(db, leavers)
    kept, unshared = reposts.lowered(kept, shared, shared["by"].is_in(leavers.implode()))
    kept, reposted = reposts.counted(kept, counts)
    kept, unplaced = deletes.without_places(kept, reading.deleted)
    merged = merging(kept, reading)
    hiding.pass_on(db, merged, writer.next_key)
    row = (~deleted).arg_true()
    return replace(
        merged,
        changed=row[pl.concat([merged.changed, reposted, unshared, unplaced])],
        removed=pl.concat([row[merged.removed], deleted.arg_true()]).sort(),
    )


def concerns(
    writer: Writer, reading: Reading, gone_users: Sequence[str], appended: bool
) -> pl.Expr | None:
    """Which stored items `merge_into` needs for this reading, if any."""
    shared = reposts.shared_by(writer.db, leaving_users(reading, gone_users))
    tables = (reading.items, reading.reposts, reading.deleted, shared)
    ids, conditions = pl.concat([table["id"] for table in tables]), []
    if len(ids):
        conditions.append(pl.col("id").is_in(ids.implode()))
    users = deletes.deleted_users(reading.deleted).append(deletes.placeless_users(reading.deleted))
    if len(users):
        conditions.append(pl.col("user").is_in(users.implode()))
    known = set() if appended else {one["source"] for run in writer.runs() for one in run.inputs}
    if again := [record.source for record in reading.inputs if record.source in known]:
        # A corrected row has another made id.
        is_made = IS_MADE | reading.items.select(IS_MADE.any()).item()
        conditions.append(pl.col("source").is_in(again) & is_made)
    return pl.any_horizontal(conditions) if conditions else None


def leaving_users(reading: Reading, gone_users: Sequence[str]) -> pl.Series:
    """Those whose reposts stop counting."""
    removed_users = pl.Series(gone_users, dtype=pl.String)
    return pl.concat([deletes.deleted_users(reading.deleted), removed_users])


def admitter(
    db: sqlite3.Connection, pictures: Pictures, settings: Settings
) -> Callable[[Reading], Reading]:
    """Leaves out what was removed or deleted. From now on `pictures` keeps no removed file."""
    barred = removed.marks(db)
    pictures.bars = partial(removed.bars_file, barred)

    def admit(reading: Reading) -> Reading:
        if len(barred):
            files = reading.items.filter(IS_FILE)
            reading = removed.leave_out(reading, barred, pictures.hashes(files["id"]))
            files = files.join(reading.items, "id", "anti")
            erasing.owe_pictures(db, files["id"], files["path"].drop_nulls())
        reading = without_buried(db, reading, settings)
        erased = [record.source for record in reading.inputs if record.others.get("superseded")]
        return replace(reading, problems=removed.unquoted(reading.problems, erased))

    return admit


def without_buried(db: sqlite3.Connection, reading: Reading, settings: Settings) -> Reading:
    """Leave out the posts and reposts that a delete of an earlier run applies to."""
    posts = reading.items.clear()
    if "network" in posts.columns:
        posts = reading.items.drop_nulls("network")
    deleted = tombstones.recall(db, posts, reading.reposts["by"].drop_nulls())
    if settings.private_posts:
        deleted = deletes.without_privacy(deleted)
    if deleted.is_empty():
        return reading
    void = reading.reposts["by"].is_in(deletes.deleted_users(deleted).implode())
    items = reposts.lowered(reading.items, reading.reposts, void)[0]
    return without_deleted(replace(reading, items=items), deleted)


def _merge_pruning(
    writer: Writer,
    pictures: Pictures,
    settings: Settings,
    sources: Sequence[Input],
    appended: bool,
    stored: pl.DataFrame | None,
    reading: Reading,
) -> Merge:
    merging = partial(
        merge_reading,
        stored,
        pictures=pictures,
        next_key=writer.next_key,
        run=writer.run,
        appended=appended,
    )
    if not settings.prune or stored is None:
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
            survivors.append(read([other], settings, silent, pictures).items.filter(doomed))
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
    from eventlens.read.pictures.stacks import find_stacks

    hashes = pictures.hashes([old["id"], new["id"]])
    return len(set(find_stacks(list(hashes.values())).tolist())) < 2
