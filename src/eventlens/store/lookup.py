"""Find the event, item or file that a user names."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import polars as pl
import polars.selectors as cs

from eventlens.base.errors import InputError
from eventlens.read.media.pairs import live_partners
from eventlens.store.files import FOLDERS
from eventlens.store.identity import ALSO, KEY
from eventlens.store.shown import USER
from eventlens.store.snapshot import Snapshot


class NotFoundError(InputError):
    """No item or user has the name."""


def find_event(store: Snapshot, id: int | str) -> pl.DataFrame:
    """Its row, or that of the event that took it."""
    if not (str(id).isdecimal() and len(str(id)) < 19):
        raise InputError(f"{id!r} is no event id. `eventlens events` lists them.")
    found = store.events("WHERE id = ?", [store.follow(int(id))])
    if found.is_empty():
        raise InputError(f"there is no event {id} in {store.folder}")
    return found


def protect_files(store: Snapshot, target: Path) -> None:
    """Refuse to write among the store's files or over its inputs."""
    if target.resolve().parent in [(store.folder / name).resolve() for name in FOLDERS]:
        raise InputError(f"{target} is among the store's own files. Choose another place.")
    if target.exists():
        for source in {source["source"] for run in store.runs() for source in run.inputs}:
            if Path(source).exists() and target.samefile(source):
                raise InputError(f"{target} is an input of this store. Choose another name.")


def find_keys(store: Snapshot, names: Sequence[str], users: Sequence[str]) -> list[int]:
    """The keys of the items that `locate` finds, and of all items of the `users`."""
    items = candidates(store, names, users)
    keys = [items[KEY][locate(items, name)] for name in names]
    return keys + [key for user in users for key in keys_of_user(store, items, user)]


def candidates(store: Snapshot, names: Sequence[str], users: Sequence[str]) -> pl.DataFrame:
    """The few items among which these names and users are to be looked for."""
    ids = [name.split(":", colons)[-1] for name in names for colons in range(name.count(":") + 1)]
    leaves = [leaf for name in names if (leaf := Path(name).name)]
    owners = cs.by_name("user", USER, require_all=False)
    likely = pl.any_horizontal(
        *([pl.col("id").is_in(ids)] if ids else []),
        *([pl.col("path").str.contains_any(pl.lit(leaves, pl.List(pl.String)))] if leaves else []),
        owners.is_in(list(users)) if users else pl.lit(False),
    )
    return store.items((KEY, ALSO, "id", "source", "path", "user"), likely)


def keys_of_user(store: Snapshot, items: pl.DataFrame, user: str) -> list[int]:
    own = items.filter(pl.any_horizontal(cs.by_name("user", USER, require_all=False) == user))
    reposted = store.db.execute('SELECT 1 FROM reposts WHERE "by" = ?', [user]).fetchone()
    if own.is_empty() and not reposted:
        raise NotFoundError(f"there is no user {user!r}. Nothing was removed.")
    return own[KEY].to_list()


def live_photos(store: Snapshot) -> dict[int, list[int]]:
    """For each key of a Live Photo's still or video, the keys of its other files."""
    partners = defaultdict(list)
    if store.runs(last=1)[0].settings.descriptor:
        items = store.items((KEY, "kind", "path", "taken"))
        for still, video in live_partners(items).rows():
            partners[items[KEY][still]].append(items[KEY][video])
            partners[items[KEY][video]].append(items[KEY][still])
    return dict(partners)


def locate(items: pl.DataFrame, name: str) -> int:
    """The row of the item whose id or file is `name`, or that `name` gives as `SOURCE:ID`."""
    rows = (items["id"] == name).arg_true().to_list()
    # Sources and ids may both hold colons.
    for colon in (place for place, letter in enumerate(name) if letter == ":"):
        rows = rows or _rows_from(items, source=name[:colon], id=name[colon + 1 :])
    rows = rows or _rows_at(items, Path(name))
    if not rows:
        raise NotFoundError(f"there is no item with the id {name!r}")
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
