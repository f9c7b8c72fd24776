"""Folders, single pictures and archives as items."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.items import SCHEMA
from eventlens.base.progress import Progress
from eventlens.base.settings import Settings
from eventlens.base.suffixes import MEDIA
from eventlens.read.combine import combine
from eventlens.read.media import icloud
from eventlens.read.media.documents import kind_of
from eventlens.read.media.exports import Sidecars, joined, lay_over
from eventlens.read.media.files import MediaFile
from eventlens.read.media.gather import Gathered
from eventlens.read.media.names import date_in_name, telling_folders, year_in_folder
from eventlens.read.media.pairs import fold_copies, pair_up
from eventlens.read.media.problems import file_problems
from eventlens.read.media.records import one_per_source
from eventlens.read.media.scan import Scan, scan
from eventlens.read.media.services import match_exports
from eventlens.read.media.table import tabulate
from eventlens.read.media.users import homes, name_users
from eventlens.read.media.withheld import find_withheld, remember_keys
from eventlens.read.model import InputRecord, Reading
from eventlens.read.pictures.pictures import Pictures
from eventlens.read.reader import naming, read_rows
from eventlens.read.zones import localise

_ROW = {
    **SCHEMA,
    **dict.fromkeys(["stem", "suffix", "home", "serial", "owner", "artist"], pl.String()),
    **dict.fromkeys(["in_utc", "has_sidecar"], pl.Boolean()),
}


def read_library(
    found: Gathered,
    paths: Sequence[Path],
    options: Settings,
    wanted: pl.Expr | None,
    pictures: Pictures | None,
    progress: Progress,
) -> Reading:
    """All inputs are read together, as a sidecar or a copy may lie in another."""
    told = match_exports(found.files, options)
    found.problems.append(told.problems)
    withheld = find_withheld(found.files, told, pictures)
    left_out = told.skipped | withheld.causes
    files = _to_scan(found.files, left_out)
    scans = dict(zip(files, scan(files, pictures, progress), strict=True))
    faults = {file: result for file, result in scans.items() if result.fault}
    kept = pl.Series([result.id is not None for result in faults.values()], dtype=pl.Boolean)
    problems = file_problems((file.location, str(s.fault)) for file, s in faults.items())
    found.problems.append(problems.with_columns(kept=kept))
    if not any(result.id for result in scans.values()):
        for file, result in faults.items():
            raise InputError(f"{file.location}: {result.fault}; no other picture can be read")
        only_puts_away = told.left_out_keys and told.problems.is_empty()
        if not (left_out or withheld.ids or told.posts or only_puts_away):
            raise InputError(f"{paths[0]}: {_no_pictures(told)}")
    remember_keys({file: s.id for file, s in scans.items() if s.id}, told, pictures)

    rows = _rows(scans, told, found.sources, options.folder_names)
    distinct = fold_copies(pair_up(rows)).sort("id")
    distinct = distinct.with_columns(user=name_users(distinct))
    distinct = _localised(distinct, options.timezone)
    items = distinct if wanted is None else distinct.filter(wanted)

    listed = Counter(found.sources[f.name] for f in found.files if f.suffix in MEDIA)
    others: dict[str, Counter[str]] = defaultdict(Counter)
    for name, cause in left_out.items():
        others[found.sources[name]][cause] += 1
    readable, once, chosen = (Counter(t["source"]) for t in (rows, distinct, items))
    records = [
        InputRecord(
            source,
            format,
            rows=listed[source],
            kept=chosen[source],
            filtered=once[source] - chosen[source],
            unreadable=listed[source] - others[source].total() - readable[source],
            repeated=readable[source] - once[source],
            others=dict(others[source]),
        )
        for source, format in found.formats.items()
    ]
    problems = pl.concat(found.problems)
    readings = [Reading(items.select(SCHEMA.names()), problems, records, withheld=withheld.ids)]
    if not told.posts:
        return readings[0]
    for file, table in told.posts.items():
        with naming(file.location):
            readings.append(read_rows(table, found.sources[file.name], options, wanted))
    whole = combine(readings)
    return replace(whole, inputs=one_per_source(whole.inputs))


def _to_scan(files: Sequence[MediaFile], left_out: Mapping[str, str]) -> list[MediaFile]:
    """The pictures on show. A withheld picture's XMP sidecar may hold its caption."""
    shown: set[str] = set()
    hidden: set[str] = set()
    for file in (file for file in files if left_out and file.suffix in MEDIA):
        place = file.location.lower()
        (hidden if file.name in left_out else shown).update((place, _stem(place)))
    hidden -= shown
    return [
        file
        for file in files
        if (file.suffix in MEDIA and file.name not in left_out)
        or (file.suffix == ".xmp" and _stem(file.location.lower()) not in hidden)
    ]


def _no_pictures(told: Sidecars) -> str:
    if not told.count:
        return "holds no photo or video; name tables one by one"
    return (
        f"holds {told.count:,} {told.service} sidecar{'s' * (told.count != 1)} but no photo or"
        " video; give all parts of the export together"
    )


def _rows(
    scans: Mapping[MediaFile, Scan],
    told: Sidecars,
    sources: Mapping[str, str],
    folder_names: bool,
) -> pl.DataFrame:
    """A row per readable file: its own fields, under its XMP sidecar's, under its export's."""
    sidecars = {_stem(f.location).lower(): s.fields for f, s in scans.items() if f.suffix == ".xmp"}
    files = [file for file, result in scans.items() if result.id]
    texts, beside = [], []
    for file in files:
        place = file.location.lower()
        beside.append(sidecars.get(place) or sidecars.get(_stem(place)) or {})
        named = date_in_name(_stem(file.name.rpartition("/")[2]))
        texts.append(
            _under_sidecar(scans[file].fields, beside[-1]) | {"named": named, "name": file.name}
        )

    given = told.fields
    folders = ["" if file.name in told.posted else _folder(file) for file in files]
    albums = {folder for file, folder in zip(files, folders, strict=True) if file.name in given}
    trails = [
        # An export's albums and parts are all one person's.
        (folder.rpartition("/")[0] if folder in albums else folder)
        if folder_names
        else folder.partition("/")[0]
        for folder in folders
    ]
    rows = []
    for file, own, xmp, folder, home in zip(
        files,
        tabulate(texts).to_dicts(),
        beside,
        folders,
        homes([telling_folders(trail) for trail in trails]),
        strict=True,
    ):
        own["folder"] = joined(telling_folders(folder))
        own["tags"] = joined((own["tags"] or "").split(",")) or None
        row = lay_over(own, given.get(file.name, {}))
        if row["description"] == own.get("camera_caption"):  # An export repeats it.
            row["description"] = None
        row["id"] = row["picture"] = scans[file].id
        row |= {"source": sources[file.name], "path": file.location, "home": home}
        row |= {"stem": _stem(file.location).replace("\\", "/"), "suffix": file.suffix}
        row["kind"] = kind_of(file, scans[file].fields)
        row["has_sidecar"] = bool(xmp) or file.name in given
        names = (row["folder"] or "").split(",") if folder_names else []
        rows.append(row | {"folder": joined(filter(telling_folders, names)) or None})
    table = pl.DataFrame(rows, schema=_ROW)
    return _with_years(table, folders) if folder_names else table


def _with_years(rows: pl.DataFrame, folders: Sequence[str]) -> pl.DataFrame:
    """A folder in which no file has a date gives them the year in its name."""
    year = pl.Series([year_in_folder(folder) for folder in folders], dtype=pl.Int32)
    lends = year.is_not_null() & pl.coalesce("taken", "uploaded").is_null().all().over(
        pl.Series(folders, dtype=pl.String)
    )
    return rows.with_columns(
        taken=pl.when(lends).then(pl.datetime(pl.lit(year), 1, 1)).otherwise("taken"),
        precision=pl.when(lends).then(pl.lit("year", SCHEMA["precision"])).otherwise("precision"),
    )


def _under_sidecar(own: Mapping[str, str], xmp: Mapping[str, str]) -> dict[str, Any]:
    edits = {name.replace("xmp_", "sidecar_"): value for name, value in xmp.items()}
    lists = {name: f"{own[name]},{xmp[name]}" for name in {"tags"} & own.keys() & xmp.keys()}
    return {**own, **edits, **lists}


def _localised(rows: pl.DataFrame, timezone: str) -> pl.DataFrame:
    """A video seldom names its camera, so its folder lends it a zone, or else any file does."""
    in_utc = rows["in_utc"] & rows["taken"].is_not_null()
    near, anywhere = (
        localise(rows.with_columns(user=lender), in_utc, timezone)
        for lender in (pl.col("home"), pl.lit(""))
    )
    knows = pl.col("lat").is_not_null() | (pl.col("utc_offset").is_not_null() & ~pl.col("in_utc"))
    has_lender = knows.any().over("home")
    return rows.with_columns(
        pl.when(has_lender).then(near[name]).otherwise(anywhere[name]).alias(name)
        for name in ("taken", "utc_offset")
    )


def _stem(path: str) -> str:
    return path.rpartition(".")[0]


def _folder(file: MediaFile) -> str:
    steps = file.name.split("/")[1:-1]
    return "/".join(step for step in steps if not icloud.OWN_FOLDER.fullmatch(step))
