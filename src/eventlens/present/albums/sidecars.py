"""XMP sidecars beside the originals, with each picture's story and event as keywords.

A sidecar that we made is sealed: it is ours to make anew or delete until somebody changes it.
In any other, only the keywords under our root change.
"""

import json
import stat
from dataclasses import dataclass, field
from functools import partial
from hashlib import blake2s
from pathlib import Path

from eventlens.base.album_marks import ROOT, sealed_inputs
from eventlens.base.progress import Progress
from eventlens.base.suffixes import RAWS
from eventlens.present.albums import packets
from eventlens.present.albums.ledger import replace_file
from eventlens.present.albums.plan import NOT_AT_HAND, Original, Plan
from eventlens.present.albums.target import Changes, Remark, Step
from eventlens.present.share.library_xmp import is_theirs, read_sidecar, sidecars_of
from eventlens.present.share.properties import as_keyword
from eventlens.read.media.walk import walk
from eventlens.store.database import open_pictures

_IN_ARCHIVE = "without a sidecar, as they lie in an archive"


@dataclass
class _Wanted:
    """What a sidecar should say. With no keywords, it should hold none of ours."""

    file: Path | None = None
    picture: str = ""
    keywords: set[tuple[str, ...]] = field(default_factory=set)


@dataclass(frozen=True)
class Sidecars:
    store: Path

    def changes(self, plan: Plan, progress: Progress) -> Changes:
        progress("comparing the sidecars")
        steps, remarks = list[Step](), list[Remark]()
        wanted = _wanted(plan, remarks)
        for path, want in wanted.items():
            try:
                steps += filter(None, [_step(path, want)])
            except (OSError, ValueError) as error:
                remarks.append(_failure(path, error))
        return Changes(
            "Sidecars", "sidecar", steps, remarks, partial(self._write, steps, wanted, remarks)
        )

    def _write(
        self,
        steps: list[Step],
        wanted: dict[Path, _Wanted],
        remarks: list[Remark],
        progress: Progress,
    ) -> None:
        # The owner's sidecars come first, as ours are made from them.
        paths = sorted((Path(step.what) for step in steps), key=lambda path: not is_theirs(path))
        with open_pictures(self.store) as pictures:
            for done, path in enumerate(paths):
                if done % 500 == 0:
                    progress(f"writing sidecars: {done:,} of {len(paths):,}")
                want = wanted[path]
                notes = pictures.recall([str(want.file)]).values()
                fields: dict[str, str] = next((json.loads(note)["fields"] for _, note in notes), {})
                try:
                    _write(path, want, fields)
                except (OSError, ValueError) as error:
                    remarks.append(_failure(path, error))


def _wanted(plan: Plan, remarks: list[Remark]) -> dict[Path, _Wanted]:
    wanted: dict[Path, _Wanted] = {}
    untouched = [file for shot in plan.spared for file in shot.files]
    for albums, shot in plan.placed():
        keyword = (ROOT, *(as_keyword(album.title) for album in albums))
        for original in shot.files:
            files = [copy.path for copy in original.copies if copy.path]
            if not files:
                cause = _IN_ARCHIVE if original.copies else NOT_AT_HAND
                remarks.append(Remark(cause, original.location))
                untouched.append(original)
            for file in files:
                for path in _places(file):
                    want = wanted.setdefault(path, _Wanted(file, original.key))
                    want.keywords.add(keyword)
    # The store forgets a removed picture, so its sidecar has to be looked for.
    spared = [path for original in untouched for path in _existing(original)]
    settled = {_identity(path) for path in (*wanted, *spared) if path.exists()}
    for source in map(Path, sorted(plan.sources)):
        if source.is_dir():
            found = [file.path for file in walk(source)[0] if file.suffix == ".xmp"]
        else:
            found = list(sidecars_of(source)) if source.is_absolute() else []
        wanted |= {path: _Wanted() for path in found if path and _identity(path) not in settled}
    return dict(sorted(wanted.items()))


def _identity(path: Path) -> tuple[int, int]:
    """Links, and disks that ignore case, give one file several paths."""
    status = path.stat()
    return status.st_dev, status.st_ino


def _places(file: Path) -> list[Path]:
    """IMG_1.CR2.xmp for darktable, digiKam and Immich, and IMG_1.xmp for Lightroom."""
    full, short = sidecars_of(file)
    places = [full or file.with_name(f"{file.name}.xmp")]
    if file.suffix.lower() in RAWS or (short and is_theirs(short)):
        places.append(short or file.with_suffix(".xmp"))
    return places


def _existing(original: Original) -> list[Path]:
    files = [copy.path for copy in original.copies if copy.path] or [Path(original.location)]
    return [path for file in files if file.name for path in sidecars_of(file) if path]


def _base(want: _Wanted) -> Path | None:
    sidecars = sidecars_of(want.file) if want.file else ()
    return next((path for path in sidecars if path and is_theirs(path)), None)


def _inputs(want: _Wanted) -> str:
    base = _base(want)
    inputs = want.picture, sorted(want.keywords), base and base.read_bytes()
    return blake2s(ascii(inputs).encode(), digest_size=8).hexdigest()


def _step(path: Path, want: _Wanted) -> Step | None:
    """Raises ValueError where a sidecar cannot be written without loss."""
    if is_theirs(path):
        if not want.keywords and ROOT.encode() not in path.read_bytes():
            return None
        if packets.own_keywords(read_sidecar(path)) == want.keywords:
            return None
        if path.is_symlink() or not path.stat().st_mode & stat.S_IWUSR:
            raise ValueError("it is a link, or read-only")
        return Step("update", str(path))
    if not want.keywords:
        return Step("remove", str(path)) if path.exists() else None
    if path.exists() and sealed_inputs(path.read_bytes()) == _inputs(want):
        return None
    if base := _base(want):
        read_sidecar(base)  # Ours would hide one that we cannot read.
    return Step("update" if path.exists() else "add", str(path))


def _write(path: Path, want: _Wanted, fields: dict[str, str]) -> None:
    """It looks again, as a photo tool may have written since the plan was made."""
    if not _step(path, want):
        return
    if is_theirs(path):
        content = packets.amended(read_sidecar(path), want.keywords, want.file, fields)
        replace_file(path, content, stat.S_IMODE(path.stat().st_mode))
    elif want.file:
        base = _base(want)
        origin = read_sidecar(base) if base else None
        content = packets.made_anew(origin, want.keywords, want.file, fields, _inputs(want))
        # It repeats the picture's words and place, so is as private as the picture.
        mode = want.file.stat().st_mode & 0o666 | stat.S_IWUSR
        replace_file(path, content, mode, sync=False)
    else:
        path.unlink()


def _failure(path: Path, error: Exception) -> Remark:
    return Remark(f"not written ({getattr(error, 'strerror', None) or error})", str(path))
