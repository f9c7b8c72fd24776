"""Which stored files are gone from the inputs that a run names."""

from collections.abc import Callable
from pathlib import Path

import polars as pl

from eventlens.base.errors import InputError
from eventlens.read import Reading
from eventlens.read.sources import holds_pictures
from eventlens.store.file_copies import IN_ARCHIVE, IS_FILE, Copy, is_missing
from eventlens.store.runs import Run


def pruner(inputs: list[Path], reading: Reading) -> Callable[[Copy], bool]:
    """A test for copies that the run did not read. It refuses to judge an absent drive."""
    roots = {path.resolve() for path in inputs}
    seen = [source.source for source in reading.inputs if source.rows]
    seen += reading.items.filter(IS_FILE)["path"].to_list()
    filled = {root for root in roots if any(_is_inside(path, root) for path in seen)}
    # A member that was not read may still be in its archive.
    read_all = not any(source.filtered or source.unreadable for source in reading.inputs)

    def is_pruned(copy: Copy) -> bool:
        place = copy["path"] or copy["source"]
        holders = {root for root in roots if _is_inside(place, root)}
        if not holders:
            return False
        if not holders & filled:
            raise _unmounted(min(holders), "holds no pictures now")
        if not copy["path"]:
            return True
        if not is_missing(place):
            return read_all and Path(place.partition(IN_ARCHIVE)[0]) in roots
        for folder in Path(place).parents:
            if folder.is_symlink() and not folder.exists():
                raise _unmounted(folder, "is a link that leads nowhere")
        return True

    return is_pruned


def read_together(inputs: list[Path], runs: list[Run]) -> list[Path]:
    """The other inputs that may hold copies of these inputs' files, unknown to the items.

    Copies that one run reads arrive as one row, with one path.
    """
    named = {str(path.resolve()) for path in inputs}
    others: set[str] = set()
    for run in runs:
        sources = {source["source"] for source in run.inputs}
        if sources & named and any(source["repeated"] for source in run.inputs):
            others |= sources - named
    return [path for path in map(Path, sorted(others)) if path.exists() and holds_pictures(path)]


def unused_pictures(before: pl.DataFrame | None, after: pl.DataFrame) -> list[str]:
    if before is None:
        return []
    return list(set(before["picture"].drop_nulls()) - set(after["picture"].drop_nulls()))


def _is_inside(place: str, root: Path) -> bool:
    return place.startswith(f"{root}{IN_ARCHIVE}") or Path(place).is_relative_to(root)


def _unmounted(folder: Path, sign: str) -> InputError:
    return InputError(f"--prune: {folder} {sign}. Is its drive mounted? Nothing was changed.")
