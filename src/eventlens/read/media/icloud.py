"""Apple's export of iCloud Photos: Photo Details.csv, Albums/*.csv and Recently Deleted."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from eventlens.base.suffixes import MEDIA
from eventlens.read.media import exports
from eventlens.read.media.exports import Sidecars, directory, joined, known, leaf
from eventlens.read.media.files import MediaFile
from eventlens.read.media.names import fold
from eventlens.read.media.private_folders import cause_in_export

# Such as "iCloud Photos Part 1 of 3" or "iCloud-bilder Del 1 av 6".
OWN_FOLDER = re.compile(r"(?i)icloud\D*\d{1,3}\D.*|icloud shared albums.*|my albums")
_PART_NUMBER = re.compile(r"(?i)(icloud[^\d/]*)\d{1,3}(?=\D)")
_PHOTOS = re.compile(r"(ph|f)otos?|bilder")
_DETAILS = re.compile(r"(?i)photo details.*")
_LIST_HEADERS = (["images"], ["imgname"], ["imagename"])
_FAVOURITES = re.compile(r"favou?rites|favori(ten|s|tos|eten|ter|tter)|preferiti|ulubione")
# The lists that Photos keeps by itself.
_AUTOMATIC = re.compile(
    r"recents?|all photos|videos|live( photos)?|screenshots|screen recordings|selfies|portrait"
    r"|panoramas|bursts|slo-mo|time-lapse|raw|animated|long exposure|cinematic|imports"
)


class _Row(NamedTuple):
    file: MediaFile
    line: int
    cells: dict[str, str]

    @property
    def cause(self) -> str | None:
        return "trashed" if self.says("deleted") else "hidden" if self.says("hidden") else None

    @property
    def key(self) -> str:
        names = ("imgname", "filechecksum", "originalcreationdate")
        return "/".join(["icloud", *(self.cells.get(name, "") for name in names)])

    def says(self, flag: str) -> bool:
        return self.cells.get(flag, "").lower() in ("yes", "true", "1")


def match_sidecars(files: Sequence[MediaFile]) -> Sidecars:
    """The CSV files' fields for each picture; nothing where the files are not Apple's export."""
    found = Sidecars("iCloud")
    rows: dict[tuple[str, str], list[_Row]] = defaultdict(list)
    lists: dict[MediaFile, list[str]] = {}
    for file in filter(is_icloud_table, files):
        try:
            table = list(_rows(file))
        except (OSError, ValueError, csv.Error) as error:
            found.report(file, f"a sidecar that cannot be read: {error}")
            continue
        header = list(table[0].cells) if table else []
        if header in _LIST_HEADERS:
            lists[file] = [fold(row.cells[header[0]]) for row in table]
        elif "imgname" in header:
            found.count += 1
            for row in table:
                rows[directory(file), fold(row.cells["imgname"])].append(row)

    folders = {folder for folder, _ in rows}
    parts = {*map(_part, folders), *(directory(file).rpartition("/")[0] for file in lists)}
    pictures = [f for f in files if f.suffix in MEDIA and _is_in_part(directory(f), parts)]
    _apply_rows(found, rows, pictures)
    for picture in pictures:
        cause = cause_in_export(directory(picture).rpartition("/")[2])
        if cause in ("trashed", "hidden"):
            found.left_out[picture.name] = cause
    _apply_lists(found, lists, pictures)
    for picture in pictures:
        # Merging duplicates trashes all copies but one. Hiding one is meant for the picture.
        cause = found.left_out.get(picture.name)
        if cause == "trashed" or (cause is None and picture.name in found.keys):
            found.accounts[picture.name] = _export(directory(picture))
    return found


def is_icloud_table(file: MediaFile) -> bool:
    is_album = directory(file).lower().endswith("/albums")
    return file.suffix == ".csv" and (is_album or bool(_DETAILS.match(leaf(file))))


def _rows(file: MediaFile) -> Iterator[_Row]:
    text = exports.contents(file).decode("utf-8-sig", errors="replace")
    reader = csv.reader(io.StringIO(text, newline=""))
    header = [name.strip().lower() for name in next(reader, [])]
    for cells in filter(None, reader):
        # A list does not quote the commas in a name.
        cells = [",".join(cells)] if len(header) == 1 else cells + [""] * len(header)
        yield _Row(file, reader.line_num, dict(zip(header, map(str.strip, cells), strict=False)))


def _part(folder: str) -> str:
    """The folder that holds Photos, Albums and Recently Deleted."""
    parent, _, name = folder.rpartition("/")
    return parent if _PHOTOS.fullmatch(fold(name)) or cause_in_export(name) else folder


def _is_in_part(folder: str, parts: set[str]) -> bool:
    part, name = _part(folder), folder.rpartition("/")[2]
    is_photos = bool(parts and _PHOTOS.fullmatch(fold(name)))
    return part in parts or is_photos or bool(OWN_FOLDER.match(part.rpartition("/")[2]))


def _export(folder: str) -> str:
    """The same for all parts of one export."""
    return _PART_NUMBER.sub(r"\1", folder.rpartition("/")[0])


def _apply_rows(
    found: Sidecars, rows: dict[tuple[str, str], list[_Row]], pictures: Sequence[MediaFile]
) -> None:
    """A row is for the file beside it, as names repeat between parts. Else for one in any part."""
    places = {picture: (directory(picture), fold(leaf(picture))) for picture in pictures}
    spare: dict[str, list[_Row]] = defaultdict(list)
    for place in sorted(rows.keys() - places.values()):
        spare[place[1]] += rows[place]
    cells = [row.cells for same in rows.values() for row in same]
    times = exports.read_times(
        row.get(name, "") for row in cells for name in ("originalcreationdate", "importdate")
    )
    used = set()
    for picture, place in places.items():
        if not (fitting := rows.get(place) or spare.get(place[1])):
            continue
        used.add(place[1])
        row = max(fitting, key=lambda row: row.cause is not None)
        if row.cause:
            found.left_out[picture.name] = row.cause
        if len({one.key for one in fitting}) > 1:
            if not row.cause:
                found.report(picture, "several rows of Photo Details have its name", kept=True)
            continue
        created = row.cells.get("originalcreationdate", "")
        if times[created].cause and not row.cause:
            found.report_date(row.file, "originalCreationDate", times[created], row.line)
        found.keys[picture.name] = row.key
        found.fields[picture.name] = times[created].as_taken(is_local=False) | known(
            uploaded=times[row.cells.get("importdate", "")].instant, favourite=row.says("favorite")
        )

    every = [row for same in rows.values() for row in same]
    shown = {(_export(directory(row.file)), row.key) for row in every if not row.cause}
    for row in every:
        if row.cause and (_export(directory(row.file)), row.key) not in shown:
            found.left_out_keys[row.key] = row.cause
    for name in spare.keys() - used:
        for row in (row for row in spare[name] if not row.cause):
            found.report(row.file, exports.UNMATCHED, line=row.line, value=row.cells["imgname"])


def _apply_lists(
    found: Sidecars, lists: dict[MediaFile, list[str]], pictures: Sequence[MediaFile]
) -> None:
    by_name: dict[str, list[MediaFile]] = defaultdict(list)
    for picture in pictures:
        by_name[fold(leaf(picture))].append(picture)
    stems = {leaf(file)[:-4] for file in lists}
    for file, names in lists.items():
        title = leaf(file)[:-4]
        if (first := re.sub(r"-\d+$", "", title)) in stems:  # A long list is cut into several.
            title = first
        export = _export(directory(file))
        members = [
            [one for one in by_name[name] if _export(directory(one)) == export] or by_name[name]
            for name in names
        ]
        if (cause := cause_in_export(title)) == "hidden" or fold(title) == "recently deleted":
            for namesakes in members:
                if cause not in (found.left_out.get(one.name) for one in namesakes):
                    found.left_out |= {one.name: cause or "hidden" for one in namesakes}
        elif not _AUTOMATIC.fullmatch(fold(title)):
            for picture in _among_namesakes(found, members):
                fields = found.fields.setdefault(picture.name, {})
                if _FAVOURITES.fullmatch(fold(title)):
                    fields["favourite"] = True
                else:
                    fields["folder"] = joined([*fields.get("folder", "").split(","), title])


def _among_namesakes(found: Sidecars, members: list[list[MediaFile]]) -> Iterator[MediaFile]:
    """An album lists only names. Of namesakes, it means the one taken nearest to its others."""

    def taken(picture: MediaFile) -> datetime:
        return found.fields.get(picture.name, {}).get("taken", datetime.min)

    sure = {taken(same[0]) for same in members if len(same) == 1} - {datetime.min}
    for same in members:
        if len(same) > 1 and sure:
            yield min(same, key=lambda one: min(abs(taken(one) - time) for time in sure))
        else:
            yield from same
