"""Pictures for the rows of a table: from a folder, from their URLs, or as ready vectors."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.progress import Progress, silent
from eventlens.base.suffixes import MEDIA, STILLS
from eventlens.read.media.files import MediaFile
from eventlens.read.media.flickr_export import ids_in
from eventlens.read.media.names import fold
from eventlens.read.media.problems import file_problems
from eventlens.read.media.scan import scan
from eventlens.read.media.walk import walk
from eventlens.read.model import PROBLEMS
from eventlens.read.pictures.download import DownloadOptions, download_pictures
from eventlens.read.pictures.pictures import GIVEN, Pictures
from eventlens.read.vectors import read_vectors

# Numbers this long are a service's ids, so they name one photo wherever they are found.
_UNIQUE_DIGITS = 8


def attach_pictures(
    items: pl.DataFrame,
    pictures: Pictures,
    *,
    images: Path | None = None,
    vectors: Path | None = None,
    download: DownloadOptions | None = None,
    progress: Progress = silent,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The items with `picture` set, and a problem for each row that is left without."""
    problems = [PROBLEMS.to_frame()]
    if items.is_empty() or not (images or vectors or download):
        return items, problems[0]
    # Read first, so that a bad file is refused before any slow work.
    given = read_vectors(Path(vectors).expanduser(), items["id"]) if vectors else None
    keys: list[str | None] = items["picture"].to_list()
    decoded = pictures.hashes(filter(None, keys))
    causes = {row: "" for row, key in enumerate(keys) if key not in decoded}

    def settle(found: Mapping[int, str], failed: Mapping[int, str]) -> None:
        causes.update(failed)
        for row, key in found.items():
            keys[row] = key
            del causes[row]

    if images:
        folder = Path(images).expanduser()
        if not folder.is_dir():
            raise InputError(f"--images {folder}: no such folder")
        files, failures = walk(folder.resolve())
        problems.append(file_problems(failures.items()))
        settle(*_from_files(items, list(causes), files, pictures, progress))
    if download:
        urls = items["url"].to_list()
        wanted = {row: urls[row] for row in causes if urls[row]}
        ids, refusals = download_pictures(wanted.values(), pictures, download, progress)
        settle(
            {row: ids[url] for row, url in wanted.items() if url in ids},
            {row: cause or "it has no URL" for row, cause in causes.items()}
            | {row: f"download: {refusals[url]}" for row, url in wanted.items() if url in refusals},
        )
    if images or download:
        problems.append(_row_problems(items, "picture", causes))
    if given:
        progress("storing vectors")
        problems.append(_row_problems(items, "vector", _store_vectors(*given, keys, pictures)))
    return items.with_columns(picture=pl.Series(keys, dtype=pl.String)), pl.concat(problems)


def _from_files(
    items: pl.DataFrame,
    rows: Sequence[int],
    files: Iterable[MediaFile],
    pictures: Pictures,
    progress: Progress,
) -> tuple[dict[int, str], dict[int, str]]:
    index = _index(files, set(items["id"]))
    chosen, failed = {}, {}
    for row, (id, path) in zip(rows, items.select("id", "path")[rows].iter_rows(), strict=True):
        path = (path or "").replace("\\", "/").removeprefix("./")
        names = [f"/{path}", f"/{fold(path)}", id, fold(id), fold(path.rpartition("/")[2])]
        name = next((name for name in names if name in index), "")
        if not name:
            failed[row] = "no picture in the --images folder has its id or path"
        elif file := _choose(index[name], name):
            chosen[row] = file
        else:
            failed[row] = "different pictures in the --images folder have its name"
    distinct = list(dict.fromkeys(chosen.values()))
    scans = dict(zip(distinct, scan(distinct, pictures, progress), strict=True))
    decoded = pictures.hashes(result.id for result in scans.values() if result.id)
    found = {}
    for row, file in chosen.items():
        if (id := scans[file].id) in decoded:
            found[row] = id
        else:
            failed[row] = f"{file.name}: {scans[file].fault}"
    return found, failed


def _index(files: Iterable[MediaFile], ids: set[str]) -> dict[str, list[MediaFile]]:
    """Files by each name that a row may know them by. Paths start with a slash."""
    index = defaultdict(list)
    for file in (file for file in files if file.suffix in MEDIA):
        leaf = file.name.rpartition("/")[2]
        stem = leaf[: -len(file.suffix)]
        names = {f"/{file.name}", f"/{fold(file.name)}", file.name, leaf, fold(leaf), stem}
        if stem not in ids:  # Or else it is that row's alone, as ids may differ only in case.
            numbers = (id for id in ids_in(leaf.lower()) if _is_unique_number(id))
            names |= {fold(stem), *numbers}
        for name in names:
            index[name].append(file)
    return index


def _choose(files: list[MediaFile], name: str) -> MediaFile | None:
    """The largest still among the forms of one picture; None if they may be different pictures."""
    folders = {file.name.rpartition("/")[0] for file in files}
    if len(folders) > 1 and len({file.size for file in files}) > 1 and not _is_unique_number(name):
        return None
    return max(files, key=lambda file: (file.suffix in STILLS, file.size, file.name))


def _is_unique_number(name: str) -> bool:
    return name.isdigit() and len(name) >= _UNIQUE_DIGITS


def _store_vectors(
    rows: np.ndarray, vectors: np.ndarray, keys: list[str | None], pictures: Pictures
) -> dict[int, str]:
    """Give a key to the rows that have only a vector. Returns why other rows have none."""
    is_usable = np.isfinite(vectors).all(axis=1) & vectors.any(axis=1)
    causes = dict.fromkeys(range(len(keys)), "the --vectors file has no line for it")
    stored = []
    for row, vector, usable in zip(rows.tolist(), vectors, is_usable, strict=True):
        if usable:
            del causes[row]
            keys[row] = key = (
                keys[row] or hashlib.blake2b(vector.tobytes(), digest_size=16).hexdigest()
            )
            stored.append(key)
        else:
            causes[row] = f"its vector is all zeros, or is not {len(vector)} numbers"
    pictures.put_vectors(GIVEN, stored, vectors[is_usable])
    return causes


def _row_problems(items: pl.DataFrame, field: str, causes: Mapping[int, str]) -> pl.DataFrame:
    rows = items.select(file="source", value="id")[list(causes)]
    cause = pl.Series(list(causes.values()), dtype=pl.String)
    rows = rows.with_columns(line=None, field=pl.lit(field), cause=cause, kept=True)
    return rows.select(PROBLEMS.names()).cast(PROBLEMS)
