"""Find the item that a user names."""

from pathlib import Path

import polars as pl

from eventlens.errors import InputError
from eventlens.store.identity import ALSO


def locate(items: pl.DataFrame, name: str) -> int:
    """The row of the item whose id or file is `name`, or that `name` gives as `SOURCE:ID`."""
    rows = (items["id"] == name).arg_true().to_list()
    # Sources and ids may both hold colons.
    for colon in (place for place, letter in enumerate(name) if letter == ":"):
        rows = rows or _rows_from(items, source=name[:colon], id=name[colon + 1 :])
    rows = rows or _rows_at(items, Path(name))
    if not rows:
        raise InputError(f"there is no item with the id {name!r}")
    if len(rows) > 1:
        choices = [f"{items['source'][row]}:{items['id'][row]}" for row in rows[:10]]
        raise InputError(
            f"{len(rows)} items have the id {name!r}. Pick one as SOURCE:ID, "
            "where the file's name is enough for SOURCE:\n  " + "\n  ".join(choices)
        )
    return rows[0]


def _rows_at(items: pl.DataFrame, given: Path) -> list[int]:
    paths = items["path"]
    near = paths.str.ends_with(given.name).arg_true().to_list() if given.name else []
    return _best(given, [(row, Path(paths[row])) for row in near])


def _rows_from(items: pl.DataFrame, source: str, id: str) -> list[int]:
    seen = [
        (row, Path(name))
        for row in (items["id"] == id).arg_true()
        for name in [items["source"][row], *(items.row(row, named=True).get(ALSO) or [])]
    ]
    return _best(Path(source), seen)


def _best(given: Path, seen: list[tuple[int, Path]]) -> list[int]:
    """The rows whose path is `given`, or else ends in it."""
    whole = {row for row, path in seen if path == given.resolve()}
    ending = {row for row, path in seen if path.parts[-len(given.parts) :] == given.parts}
    return sorted(whole or ending)
