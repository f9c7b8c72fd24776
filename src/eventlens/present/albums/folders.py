"""A tree of folders by year, story and event, of links or copies."""

import os
import shutil
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath

from eventlens.base.album_marks import LEDGER
from eventlens.base.choices import AlbumFiles
from eventlens.base.errors import InputError
from eventlens.base.file_names import folded
from eventlens.base.progress import Progress
from eventlens.present.albums.layout import name_files, shots_by_folder
from eventlens.present.albums.ledger import (
    DRAFT,
    Ledger,
    Made,
    is_last_link,
    is_unchanged,
    names_in,
)
from eventlens.present.albums.plan import NOT_AT_HAND, Original, Plan
from eventlens.present.albums.target import Changes, Remark, Step
from eventlens.read.media.files import MediaFile

_CHANGED = "left where they are, as they were changed since"
_LAST_LINK = "left where they are, as no other link to them remains"
_OVERTAKEN = "passed over, as they changed after the plan was made"


@dataclass(frozen=True)
class Folders:
    store: Path
    root: Path
    form: str | None

    def changes(self, plan: Plan, progress: Progress) -> Changes:
        root = self.root.resolve()
        if self.form not in (None, *AlbumFiles):
            raise InputError(f"files are one of {', '.join(AlbumFiles)}, not {self.form!r}")
        if root.is_relative_to(self.store.resolve()):
            raise InputError(f"{self.root} is among the store's own files. Choose another place.")
        if any(Path(source).is_relative_to(root) for source in plan.sources):
            raise InputError(f"{self.root} holds an input of this store. Choose another place.")
        progress("comparing the folders")
        ledger = Ledger.read(root)
        work = _Work(root, ledger, self.form or ledger.form)
        work.compare(plan)
        steps = [Step("remove", made.path) for made in work.removed]
        steps += [Step("move", f"{old.path} -> {new.path}") for old, new in work.moved]
        steps += [Step("add", made.path) for made, _ in work.added]
        return Changes(f"Folders in {self.root}", "file", steps, work.remarks, work.write)


@dataclass
class _Work:
    root: Path
    ledger: Ledger
    form: str
    kept: list[Made] = field(default_factory=list)
    removed: list[Made] = field(default_factory=list)
    moved: list[tuple[Made, Made]] = field(default_factory=list)
    added: list[tuple[Made, MediaFile]] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)

    def compare(self, plan: Plan) -> None:
        folders = shots_by_folder(self.root, plan)
        homes = {
            file.key: (folder, file)
            for folder, shots in folders.items()
            for shot in shots
            for file in shot.files
        }
        held = self._sort_out(homes, {file.key for shot in plan.spared for file in shot.files})
        freed = {made.path for made in self.removed}
        for folder, shots in folders.items():
            own = (held.get(file.key) for shot in shots for file in shot.files)
            named = {m.picture: _name(m) for m in own if m and _folder(m) == folder}
            present = names_in(self.root / folder)
            others = {n for n in present if f"{folder}/{n}" not in freed} - set(named.values())
            for file, name in name_files(shots, named, set(map(folded, others))):
                self._place(file, f"{folder}/{name}", held.get(file.key))
        self.added.sort(key=lambda pair: pair[1].location)  # Archives are quickest read in order.

    def _sort_out(
        self, homes: dict[str, tuple[str, Original]], spared: set[str]
    ) -> dict[str, Made]:
        """Remove what is no longer wanted. Returns the files to keep or move, by picture."""
        is_real = cache(self._is_real)
        by_path = defaultdict(list)
        for made in dict.fromkeys(self.ledger.files):
            if is_real(_folder(made)) and os.path.lexists(self.root / made.path):
                by_path[made.path].append(made)
        held: dict[str, Made] = {}
        for claims in by_path.values():
            made = claims[0]
            if len(claims) > 1:  # An interrupted run may or may not have replaced it.
                made = next((one for one in claims[::-1] if is_unchanged(self.root, one)), made)
            folder, file = homes.get(made.picture, (None, None))
            is_wanted = file and made.picture not in held and self._suits(made, file)
            if made.picture in spared:
                self.kept.append(made)
            elif is_wanted and folder == _folder(made):
                held[made.picture] = made
            elif not is_unchanged(self.root, made):
                self.remarks.append(Remark(_CHANGED, made.path))
            elif is_wanted:
                held[made.picture] = made
            elif is_last_link(self.root, made):
                self.remarks.append(Remark(_LAST_LINK, made.path))
            else:
                self.removed.append(made)
        return held

    def _is_real(self, folder: str) -> bool:
        """Through a link, a path in the tree could be an original's."""
        place = self.root / folder
        return place.resolve() == place and place.is_relative_to(self.root)

    def _form_of(self, file: MediaFile) -> str:
        return self.form if file.path else "copies"  # Nothing can link into an archive.

    def _suits(self, made: Made, file: Original) -> bool:
        """Without the original at hand, what we have of it is the best there is."""
        return not file.copies or any(
            made.form == self._form_of(copy)
            and (made.form != "links" or made.source == copy.location)
            for copy in file.copies
        )

    def _place(self, file: Original, path: str, old: Made | None) -> None:
        if old and old.path == path:
            self.kept.append(old)
        elif old and (_folder(old) != path.rpartition("/")[0] or is_unchanged(self.root, old)):
            self.moved.append((old, old._replace(path=path)))
        elif file.copies:
            copy = file.copies[0]
            self.added.append((Made(path, file.key, self._form_of(copy), copy.location), copy))
        else:
            self.remarks.append(Remark(NOT_AT_HAND, file.location))

    def write(self, progress: Progress) -> None:
        coming = [*(new for _, new in self.moved), *(made for made, _ in self.added)]
        needed = {str(up) for made in coming for up in PurePosixPath(made.path).parents[:-1]}
        missing = (folder for folder in needed if not (self.root / folder).exists())
        folders = sorted({*self.ledger.folders, *missing}, reverse=True)
        if coming:
            self.root.mkdir(parents=True, exist_ok=True)
            Ledger(self.form, self.ledger.files + coming, folders).write(self.root)
        files = list(self.kept)
        for made in self.removed:
            if is_unchanged(self.root, made) and not is_last_link(self.root, made):
                (self.root / made.path).unlink()
            else:
                self.remarks.append(Remark(_OVERTAKEN, made.path))
        for old, new in self.moved:
            is_free = self._make_room(new)
            if is_free:
                (self.root / old.path).rename(self.root / new.path)
            files.append(new if is_free else old)
        for done, (made, file) in enumerate(self.added):
            if done % 500 == 0:
                progress(f"writing folders: {done:,} of {len(self.added):,} files")
            if self._make_room(made):
                self._make(made, file)
                files.append(made)
        for folder in filter(self._is_real, folders):
            with suppress(OSError):  # It is not empty.
                (self.root / folder).rmdir()
        folders = [folder for folder in folders if (self.root / folder).is_dir()]
        ledger = Ledger(self.form, sorted(files), folders)
        if not (files or folders):
            (self.root / LEDGER).unlink(missing_ok=True)
        elif coming or ledger != self.ledger:
            ledger.write(self.root)

    def _make_room(self, made: Made) -> bool:
        path = self.root / made.path
        if os.path.lexists(path):
            self.remarks.append(Remark(_OVERTAKEN, made.path))
            return False
        path.parent.mkdir(parents=True, exist_ok=True)
        return True

    def _make(self, made: Made, file: MediaFile) -> None:
        path, draft = self.root / made.path, self.root / DRAFT
        try:
            if made.form == "links":
                path.symlink_to(made.source)
            elif made.form == "hard-links":
                path.hardlink_to(Path(made.source).resolve())
            else:
                if file.path:
                    shutil.copy2(file.path, draft)
                else:
                    draft.write_bytes(file.read())
                draft.rename(path)
        except OSError as error:
            advice = "" if made.form == "copies" else " Try --files copies."
            raise OSError(f"cannot make {path}: {error.strerror or error}.{advice}") from error
        finally:
            draft.unlink(missing_ok=True)


def _folder(made: Made) -> str:
    return made.path.rpartition("/")[0]


def _name(made: Made) -> str:
    return made.path.rpartition("/")[2]
