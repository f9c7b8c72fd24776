"""Identity by content: a file's item is one item, however many copies of the file there are.

The item is made of what each copy said, so no order of runs changes or loses anything.
"""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from stat import S_ISDIR
from typing import Any

import polars as pl

from eventlens.base.items import PRECISION, SCHEMA, stack
from eventlens.read.immich.address import is_immich
from eventlens.store.identity import COPIES, KEY, Merge
from eventlens.store.shots import same_shots

Copy = dict[str, Any]
"""The item fields that one file gave. Its `path` is None once the file is known to be gone."""

IS_FILE = (pl.col("id") == pl.col("picture")).fill_null(False)
IN_ARCHIVE = "!/"

_TIMES = [name for name, dtype in SCHEMA.items() if dtype == pl.Datetime]
_WHEREABOUTS = ("source", "path", "folder")
_PRECISIONS = [*PRECISION.categories, None]


def merge_files(
    merged: Merge,
    incoming: pl.DataFrame,
    next_key: int,
    is_edit: Callable[[Copy, Copy], bool],
    sketches: Callable[[Iterable[str]], dict[str, bytes]],
    is_pruned: Callable[[Copy], bool] | None = None,
) -> Merge:
    """Add the items of files to `merged`, and remove those whose every copy `is_pruned`."""
    if incoming.is_empty() and not is_pruned:
        return merged
    rows = stack([merged.items, incoming.clear()]).with_row_index("_row")
    if COPIES not in rows.columns:
        rows = rows.with_columns(pl.lit(None, pl.String).alias(COPIES))
    stored = {row["id"]: row for row in rows.filter(IS_FILE).iter_rows(named=True)}
    before = {id: _copies_of(row) for id, row in stored.items()}
    arrived = {row["path"]: row for row in incoming.iter_rows(named=True)}
    after, edits, twins = _follow(before, arrived, is_edit)
    latest = {row["id"]: row for row in arrived.values()}
    fresh = {id: row["taken"] for id, row in latest.items() if id not in before and id not in edits}
    if fresh and stored:
        times = {id: row["taken"] for id, row in stored.items()}
        for new, old in same_shots(times, fresh, sketches([*times, *fresh])):
            is_free = new not in edits and old in after and old not in latest
            if is_free and all(_has_left(copy["path"]) for copy in after[old]):
                edits[new] = old  # The file was renamed and retagged at once.
                del after[old]
            else:
                twins.append((new, old))
    if is_pruned:
        _prune(after, set(latest), is_pruned)

    updates: list[Copy] = []
    additions: list[Copy] = []
    for id, copies in after.items():
        if copies != before.get(id):
            held = stored.get(edits.get(id, id))
            place = held or {"_row": rows.height + len(additions), KEY: next_key + len(additions)}
            (updates if held else additions).append(place | latest.get(id, {}) | _item(copies))
    gone = stored.keys() - after.keys() - set(edits.values())
    if not (updates or additions or gone):
        return merged

    removed = pl.Series([stored[id]["_row"] for id in gone], dtype=pl.UInt32)
    changed = pl.Series([row["_row"] for row in updates], dtype=pl.UInt32)
    others = rows.filter(~pl.col("_row").is_in(pl.concat([removed, changed]).implode()))
    rows = pl.concat([others, pl.DataFrame(updates + additions, rows.schema)]).sort("_row")
    keys = {row["id"]: row[KEY] for row in (*updates, *additions)}
    return replace(
        merged,
        twins=[(keys[new], stored[old][KEY]) for new, old in twins if new not in before],
        items=rows.drop("_row").rechunk(),
        changed=pl.concat([merged.changed, changed]),
        added=merged.added + len(additions),
        updated=merged.updated + len(updates),
        removed=removed.sort(),
    )


def is_missing(path: str) -> bool:
    """Whether a file, or the archive that held it, is gone. One that we may not see is not."""
    for name in {path, path.partition(IN_ARCHIVE)[0]}:
        try:
            status = Path(name).stat()
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            return False
        if name == path or not S_ISDIR(status.st_mode):
            return False
    return True


def _has_left(path: str | None) -> bool:
    """Only Immich itself can tell whether it still has an asset."""
    return not path or (not is_immich(path) and is_missing(path))


def _follow(
    before: dict[str, list[Copy]], arrived: dict[str, Copy], is_edit: Callable[[Copy, Copy], bool]
) -> tuple[dict[str, list[Copy]], dict[str, str], list[tuple[str, str]]]:
    """Each id's copies after the files that `arrived`, and the id that each edit replaces.

    Last come the pairs of an edit and its original, whether or not a copy of that is left.
    """
    fresh: dict[str, dict[str, Copy]] = {}
    for path, row in arrived.items():
        fresh.setdefault(row["id"], {})[path] = {name: row[name] for name in SCHEMA}
    after: dict[str, list[Copy]] = {}
    edits: dict[str, str] = {}
    twins: list[tuple[str, str]] = []
    for id, copies in before.items():
        own, was_read = fresh.get(id, {}), id in fresh
        kept, successors = [], []
        for copy in copies:
            path = copy["path"]
            if path in own:
                kept.append(own.pop(path))
            elif path in arrived:
                kept.append(_retired(copy))
                successors += [arrived[path]["id"]] if is_edit(copy, arrived[path]) else []
            else:
                kept.append(_retired(copy) if was_read and path and is_missing(path) else copy)
        kept += own.values()
        twins += [(successor, id) for successor in successors]
        if not successors or any(copy["path"] for copy in kept):
            after[id] = _worth_keeping(kept)
        elif successors[0] not in before:
            edits.setdefault(successors[0], id)
    after |= {id: list(own.values()) for id, own in fresh.items() if id not in before}
    return after, edits, twins


def _prune(items: dict[str, list[Copy]], read: set[str], is_pruned: Callable[[Copy], bool]) -> None:
    for id, copies in list(items.items()):
        gone = [id not in read and is_pruned(copy) for copy in copies]
        if any(gone):
            left = [_retired(c) if lost else c for c, lost in zip(copies, gone, strict=True)]
            if any(copy["path"] for copy in left):
                items[id] = _worth_keeping(left)
            else:
                del items[id]


def _retired(copy: Copy) -> Copy:
    return copy | {"path": None}


def _worth_keeping(copies: list[Copy]) -> list[Copy]:
    """A copy that is gone stays only for what no other says, such as a lost sidecar's words."""
    live = [copy for copy in copies if copy["path"]]
    if not live or len(live) == len(copies):
        return copies
    for copy in copies:
        if not copy["path"] and _combine([*live, copy]) != _combine(live):
            live.append(copy)
    return live


def _item(copies: list[Copy]) -> Copy:
    if len(copies) == 1:
        return copies[0] | {COPIES: None}
    return _combine(copies) | {COPIES: json.dumps(copies, default=datetime.isoformat)}


def _combine(copies: list[Copy]) -> Copy:
    """The copy that says the most comes first, and the others fill its gaps."""
    live = [copy for copy in copies if copy["path"]] or copies
    ranked = sorted(copies, key=lambda copy: (not copy["path"], -_knowledge(copy)))
    item = {name: next((c[name] for c in ranked if c[name] is not None), None) for name in SCHEMA}
    timed = min(ranked, key=lambda copy: _PRECISIONS.index(copy["precision"]))
    item |= {name: timed[name] for name in ("taken", "precision", "utc_offset")}
    for name in ("tags", "people", "folder"):
        parts = dict.fromkeys(part for c in live if c[name] for part in c[name].split(","))
        item[name] = ",".join(parts) or (None if name == "folder" else item[name])
    item["favourite"] = any(copy["favourite"] for copy in live) or item["favourite"]
    return item | {"source": live[0]["source"], "path": live[0]["path"]}


def _knowledge(copy: Copy) -> int:
    return sum(value is not None for name, value in copy.items() if name not in _WHEREABOUTS)


def _copies_of(row: Copy) -> list[Copy]:
    if row[COPIES] is None:
        return [{name: row[name] for name in SCHEMA}]
    return [
        copy | {name: copy[name] and datetime.fromisoformat(copy[name]) for name in _TIMES}
        for copy in json.loads(row[COPIES])
    ]
