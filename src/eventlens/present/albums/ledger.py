"""The record that a tree keeps of what we made in it, and whether a file is still ours."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from eventlens.base.album_marks import LEDGER
from eventlens.base.errors import InputError

DRAFT = ".eventlens-draft"
"""A file is written under this name, and takes its own once it is whole."""


class Made(NamedTuple):
    path: str  # From the top of the tree.
    picture: str
    form: str  # One of `AlbumFiles`.
    source: str


@dataclass
class Ledger:
    """It names a file before the file is made, so it may name some that never were."""

    form: str = "links"
    files: list[Made] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, root: Path) -> "Ledger":
        if not (root / LEDGER).exists():
            if names_in(root) - {DRAFT, ".DS_Store", "lost+found"}:
                raise InputError(f"{root} holds other files. Name a new or empty folder.")
            return cls()
        try:
            held = json.loads((root / LEDGER).read_bytes())
            files = [Made(*map(str, row)) for row in held["files"]]
            return cls(held["form"], files, list(map(str, held["folders"])))
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(f"{root / LEDGER} is damaged. Name a new folder.") from error

    def write(self, root: Path) -> None:
        replace_file(root / LEDGER, json.dumps(vars(self)).encode())


def names_in(folder: Path) -> set[str]:
    return {path.name for path in folder.iterdir()} if folder.exists() else set()


def replace_file(path: Path, content: bytes, mode: int | None = None, sync: bool = True) -> None:
    """Whole or not at all. Other hard links to the old file keep what they had."""
    draft = path.with_name(DRAFT)
    draft.unlink(missing_ok=True)
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            if sync:
                os.fsync(file.fileno())
        if mode is not None:
            draft.chmod(mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def is_unchanged(root: Path, made: Made) -> bool:
    """A copy is read whole, as an editor can keep a file's size and time."""
    from eventlens.read.pictures.decode import content_id

    path = root / made.path
    if made.form == "links":
        return path.is_symlink() and path.readlink() == Path(made.source)
    if path.is_symlink() or not path.is_file():
        return False
    if made.form == "hard-links" and Path(made.source).exists() and path.samefile(made.source):
        return True
    return content_id(path) == made.picture


def is_last_link(root: Path, made: Made) -> bool:
    """A hard link whose other names are gone is the original."""
    return made.form == "hard-links" and (root / made.path).lstat().st_nlink == 1
