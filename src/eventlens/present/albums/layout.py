"""Where each file goes in a tree, under names that every system accepts."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator
from functools import cache
from itertools import count
from pathlib import Path, PurePosixPath

from eventlens.base.file_names import folded, safe
from eventlens.present.albums.ledger import names_in
from eventlens.present.albums.plan import Original, Plan, Shot
from eventlens.read.media.pairs import shot_of

# Two such folders and a file leave some 50 of the 260 characters of a path on Windows.
_FOLDER_BYTES, _STEM_BYTES = 64, 56


def shots_by_folder(root: Path, plan: Plan) -> dict[str, list[Shot]]:
    taken: set[str] = set()
    numbers: dict[tuple[str, str], Iterator[str]] = {}

    @cache
    def folder(parent: str, title: str, owner: int | str | None = None) -> str:
        title = safe(title, _FOLDER_BYTES)
        for name in numbers.setdefault((parent, title), _numbered(title)):
            path = f"{parent}/{name}" if parent else name
            place = root / path
            is_file = place.is_symlink() or place.is_file()
            if not is_file and folded(path) not in taken:
                break
        taken.add(folded(path))
        if place.exists():  # A disk that ignores case may spell it otherwise.
            names = listing(parent)
            name = name if name in names else next(n for n in names if folded(n) == folded(name))
        return f"{parent}/{name}" if parent else name

    @cache
    def listing(parent: str) -> set[str]:
        return names_in(root / parent)

    found = defaultdict(list)
    for albums, shot in plan.placed():
        path = folder("", str(albums[0].start.year) if albums[0].start else "Undated")
        for album in albums:
            path = folder(path, album.title, album.id)
        found[path].append(shot)
    for shot in plan.loose:
        path = folder("", str(shot.taken.year) if shot.taken else "Undated")
        found[folder(path, f"{shot.taken:%Y-%m} Other") if shot.taken else path].append(shot)
    return found


def name_files(
    shots: list[Shot], named: dict[str, str], others: Container[str]
) -> Iterator[tuple[Original, str]]:
    """The names in one folder. Files share a stem if they did in the library, and only then.

    Pictures keep the name that they were `named` there. `others` are the folded names that are
    not ours to use.
    """
    origins: dict[str, str] = {}  # By folded stem.
    stems: dict[str, str] = {}  # By origin.
    holders = {folded(name): key for key, name in named.items()}
    numbers: dict[str, Iterator[str]] = {}

    def fits(stem: str, shot: Shot) -> bool:
        names = {folded(stem + end): file.key for file, end in _endings(shot)}
        return origins.get(folded(stem), _origin(shot)) == _origin(shot) and all(
            name not in others and holders.get(name, key) == key for name, key in names.items()
        )

    def kept_stem(shot: Shot) -> str:
        held = ((named.get(file.key, ""), end) for file, end in _endings(shot))
        return next((name.removesuffix(end) for name, end in held if name.endswith(end)), "")

    for shot in sorted(shots, key=lambda shot: not kept_stem(shot)):
        own, stem = safe(_leaf(shot.files[0]).stem, _STEM_BYTES), kept_stem(shot)
        stem = stem or stems.get(_origin(shot), "")
        if not (stem.startswith(own) and fits(stem, shot)):
            stem = next(s for s in numbers.setdefault(own, _numbered(own)) if fits(s, shot))
        origins[folded(stem)], stems[_origin(shot)] = _origin(shot), stem
        for file, end in _endings(shot):
            holders[folded(stem + end)] = file.key
            yield file, stem + end


def _endings(shot: Shot) -> Iterator[tuple[Original, str]]:
    uses: dict[str, int] = {}
    for file in shot.files:
        end = "." + safe(_leaf(file).suffix[1:], 8)
        use = uses[folded(end)] = uses.get(folded(end), 0) + 1
        yield file, end if use == 1 else f".{use}{end}"


def _origin(shot: Shot) -> str:
    return shot_of(shot.files[0].location)


def _leaf(file: Original) -> PurePosixPath:
    return PurePosixPath(re.split(r"[/\\]", file.location)[-1])


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name} ({number})" for number in count(2))
