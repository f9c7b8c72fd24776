"""A store is its owner's alone: folders are 0700 and files 0600."""

import os
import stat
from contextlib import suppress
from pathlib import Path

_OTHERS = stat.S_IRWXG | stat.S_IRWXO
# Hidden files may be the user's own, as a folder that holds only those can become a store.
_OWN_HIDDEN = (".demo-pictures",)


def make_folder(path: Path) -> None:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)


def opener(path: str, flags: int) -> int:
    """For `open`."""
    return os.open(path, flags, 0o600)


def make_file(path: Path) -> None:
    """Create it for SQLite, which gives its log the same mode."""
    # Exclusive, as closing a file that exists would end this process's locks on it.
    with suppress(OSError), open(path, "xb", opener=opener):
        pass


def tighten(folder: Path) -> None:
    """Take others' rights away from a store whose folder grants any."""
    if _is_loose(folder.stat()):
        for path in folder.iterdir():
            if not path.name.startswith(".") or path.name in _OWN_HIDDEN:
                _tighten_tree(path)
        _restrict(folder.resolve())  # Last, so that an interrupted call is made up for.


def _tighten_tree(path: Path) -> None:
    _restrict(path)
    if not path.is_symlink():
        for parent, folders, files in os.walk(path):
            for name in (*folders, *files):
                _restrict(Path(parent, name))


def _restrict(path: Path) -> None:
    with suppress(OSError):  # It is gone by now, or its disk is read-only or has no modes.
        status = path.lstat()
        if _is_loose(status) and not stat.S_ISLNK(status.st_mode):
            path.chmod(stat.S_IMODE(status.st_mode) & ~_OTHERS)


def _is_loose(status: os.stat_result) -> bool:
    return os.name == "posix" and status.st_uid == os.geteuid() and bool(status.st_mode & _OTHERS)
