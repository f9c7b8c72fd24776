"""The files of all the folders, pictures and archives that were named together."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.suffixes import MEDIA
from eventlens.read.media.archives import is_archive, list_members
from eventlens.read.media.files import MediaFile, printable
from eventlens.read.media.icloud import is_icloud_table
from eventlens.read.media.problems import file_problems
from eventlens.read.media.walk import JSON_ENDINGS, TWITTER_SCRIPT, is_hidden, walk

# The parts of one archive count as one folder.
_PART_ENDING = re.compile(r"(?i)([-_ ]*(part)?(?<!\d)\d{1,3})?(\.tar)?\.\w+$")


@dataclass
class Gathered:
    # Each name starts with a number that makes it unique, then the named folder.
    files: list[MediaFile] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)  # By file name.
    formats: dict[str, str] = field(default_factory=dict)  # By source.
    problems: list[pl.DataFrame] = field(default_factory=list)

    def add(self, file: MediaFile, named: str, source: Path, format: str) -> None:
        file = replace(file, name=f"{len(self.files)}/{printable(named)}/{file.name}")
        self.files.append(file)
        self.sources[file.name] = printable(str(source))
        self.formats[self.sources[file.name]] = format


def gather(paths: Sequence[Path]) -> Gathered:
    found, parts = Gathered(), []
    for given, path in {path: path.resolve() for path in paths}.items():
        if path.is_dir():
            parts += _add_folder(found, path, paths)
        elif not path.is_file():
            raise InputError(f"{given}: no such file")
        elif is_archive(given.name):
            parts.append(path)
        else:
            beside = (path.with_name(path.name + ".xmp"), path.with_suffix(".xmp"))
            for one in (path, *filter(Path.is_file, beside)):
                found.add(MediaFile.on_disk(one, one.name), "", path, "picture")
    if parts:
        _add_archives(found, parts)
    return found


def _add_folder(found: Gathered, folder: Path, named: Sequence[Path]) -> list[Path]:
    """Returns the folder's archives if it holds nothing else, as after a download."""
    files, failures = walk(folder, (*JSON_ENDINGS, ".csv"), trash=True)
    tables = {file for file in files if file.suffix == ".csv" and not is_icloud_table(file)}
    archives = [file.path for file in files if file.path and is_archive(file.name)]
    files = [file for file in files if not is_archive(file.name) and file not in tables]
    if not any(file.suffix in MEDIA for file in files):
        if archives:
            unread = (file.location for file in (*files, *tables) if file.suffix != ".xmp")
            cause = "a file among archives is read only if it is named"
            found.problems.append(file_problems((place, cause) for place in sorted(unread)))
            return archives
        if len(named) == 1 and not any(map(_is_readable, files)):
            cause = next(iter(failures.values()), "name the files in it if they are tables")
            raise InputError(f"{folder}: is a folder with no photo or video; {cause}")
        if not files:
            failures[str(folder)] = "a folder with no photo or video"
        else:
            failures |= {file.location: "a CSV file is read only if it is named" for file in tables}
    for path in set(archives) - {path.resolve() for path in named if archives}:
        failures[str(path)] = "an archive among pictures is read only if it is named"
    found.problems.append(file_problems(failures.items()))
    for file in files:
        found.add(file, folder.name, folder, "folder")
    return []


def _is_readable(file: MediaFile) -> bool:
    is_script = TWITTER_SCRIPT.fullmatch(file.name.rpartition("/")[2]) is not None
    return file.name.lower().endswith((*MEDIA, *JSON_ENDINGS)) or is_script or is_icloud_table(file)


def _add_archives(found: Gathered, parts: Sequence[Path]) -> None:
    members, problems = list_members(parts)
    if not found.files and not any(map(_is_readable, members)):
        raise InputError(f"{parts[0]}: holds no photo or video; unpack it if it holds tables")
    inner = (file.location for file in members if is_archive(file.name))
    cause = "an archive in an archive is not read; unpack the outer one and name it"
    found.problems += [problems, file_problems((place, cause) for place in inner)]
    for file in members:
        part = next(part for part in parts if file.location.startswith(f"{part}!/"))
        inside = file.location.removeprefix(f"{part}!/")
        if not any(is_hidden(step, trash=True) for step in inside.split("/")):
            file = replace(file, name=printable(inside), location=printable(file.location))
            found.add(file, _PART_ENDING.sub("", part.name), part, "archive")
