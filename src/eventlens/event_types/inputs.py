"""Read pictures, folders and table rows that belong to no store and need no time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from eventlens.base.items import SCHEMA
from eventlens.base.progress import Progress
from eventlens.base.settings import Settings
from eventlens.base.suffixes import MEDIA
from eventlens.read import read
from eventlens.read.attach import attach_pictures
from eventlens.read.columns import check_mapping, has_time
from eventlens.read.frames import read_frame
from eventlens.read.mapping import choose
from eventlens.read.media.files import MediaFile
from eventlens.read.media.problems import file_problems
from eventlens.read.media.scan import scan
from eventlens.read.nested import lift_nested
from eventlens.read.pictures.pictures import Pictures
from eventlens.read.reader import naming, read_rows
from eventlens.read.sources import holds_pictures, read_file


def read_inputs(
    inputs: Sequence[Any],
    images: Path | None,
    columns: Mapping[str, str],
    pictures: Pictures,
    progress: Progress,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The items and their problems. Table rows come first, in order, and then files by path."""
    check_mapping(columns)
    options = Settings(columns=columns, folder_names=False)
    parts, library = [], []
    for given in inputs:
        path = Path(given).expanduser() if isinstance(given, str | PathLike) else None
        if path and holds_pictures(path):
            library.append(path)
            continue
        with naming(path or "the data frame"):
            tables = read_file(path, columns) if path else [read_frame(given)]
        for table in tables:
            cells = lift_nested(table.cells, columns)
            if not has_time(choose(cells, columns)):
                cells = cells.with_columns(taken=pl.lit(None, pl.String))
            with naming(path or "the data frame"):
                reading = read_rows(replace(table, cells=cells), str(path or ""), options, None)
            items, problems = reading.items.select(SCHEMA.names()), reading.problems.clear()
            if images:
                items, problems = attach_pictures(items, pictures, images=images, progress=progress)
            elif items["path"].count():
                items, problems = _follow_paths(items, (path or Path()).parent, pictures, progress)
            parts.append((items, pl.concat([reading.problems.filter(~pl.col("kept")), problems])))
    if library:
        reading = read(library, Settings(folder_names=False), progress, pictures)
        parts.append((_with_copies(reading.items, pictures), reading.problems))
    tables_of_items, problems_of_items = zip(*parts, strict=True)
    return pl.concat(tables_of_items), pl.concat(problems_of_items)


def _follow_paths(
    items: pl.DataFrame, folder: Path, pictures: Pictures, progress: Progress
) -> tuple[pl.DataFrame, pl.DataFrame]:
    files, faults = {}, {}
    for name in items["path"].drop_nulls().unique(maintain_order=True):
        path = folder / name.replace("\\", "/")
        if path.suffix.lower() in MEDIA and path.is_file():
            files[name] = MediaFile.on_disk(path, name)
        else:
            faults[name] = "no such picture; name its folder with --images"
    scans = dict(zip(files, scan(list(files.values()), pictures, progress), strict=True))
    faults |= {name: result.fault for name, result in scans.items() if result.fault}
    keys = pl.Series([scans[n].id if n in scans else None for n in items["path"]], dtype=pl.String)
    return items.with_columns(picture=keys), file_problems(faults.items())


def _with_copies(items: pl.DataFrame, pictures: Pictures) -> pl.DataFrame:
    """The reader folds identical files into one item, but each file wants its answer."""
    places = pictures.locations(items["id"])
    paths = [places.get(id, [path]) for id, path in items.select("id", "path").iter_rows()]
    copies = items.with_columns(path=pl.Series(paths, dtype=pl.List(pl.String)))
    return copies.explode("path").sort("path")
