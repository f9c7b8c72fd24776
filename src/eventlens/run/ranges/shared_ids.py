"""Rows with one id may be one item, whoever their owners are. Bring them together, and fold them.

Only these rows move a second time. They leave their buckets, and return as further pieces.
"""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from eventlens.base.items import stack
from eventlens.read import ids
from eventlens.run.ranges.jobs import Jobs
from eventlens.run.ranges.shares import Part
from eventlens.run.ranges.spread import ID, WAS, expand, put_rows
from eventlens.run.ranges.work import Work
from eventlens.store.identity import KEY, merge

_UNUSED_KEYS = 2**62
Note = dict[str, Any]


class Matching(NamedTuple):
    spans: list[list[int]]  # Where each piece lists this bucket of ids.
    is_new: list[bool]


class Pulling(NamedTuple):
    spans: list[list[int]]  # Where each bucket of ids lists this piece.
    sizes: list[int]
    lots: int


class Folding(NamedTuple):
    parts: list[Part]
    piece: int  # The number under which the rows return.
    buckets: int
    first_new: int
    run: int


def settle(jobs: Jobs, notes: list[Note], first_new: int, run: int) -> list[Note]:
    """The pieces' notes once each item has one row."""
    if not any(is_new := [note["first_key"] > 0 for note in notes]):
        return notes
    buckets = len(notes[0]["sizes"])
    matching = (Matching(_spans(notes, at), is_new) for at in range(buckets))
    matched = list(jobs.run("match", match, matching, buckets))
    shared = sum(note["starts"][-1] for note in matched)
    if not shared:
        return notes
    # As few as fit, since whether a file was overwritten is judged within each.
    lots = -(-shared * buckets // sum(sum(note["sizes"]) for note in notes))
    pulling = (Pulling(_spans(matched, n), note["sizes"], lots) for n, note in enumerate(notes))
    parts, settled = [list[Part]() for _ in range(lots)], []
    for n, pulled in enumerate(jobs.run("pull", pull, pulling, len(notes))):
        note, files = notes[n], pulled["files"]
        jobs.work.discard(*(note["files"][at] for at in files))
        settled.append(note | {"sizes": pulled["sizes"], "files": note["files"] | files})
        for lot in pulled["lots"]:
            parts[lot].append(Part(f"namesakes-{lot}-{n}", note["columns"], note["first_key"]))
    parts = list(filter(None, parts))
    folding = (
        Folding(some, piece, buckets, first_new, run)
        for piece, some in enumerate(parts, len(notes))
    )
    for some, note in zip(parts, jobs.run("fold", fold, folding, len(parts)), strict=True):
        jobs.work.discard(*(part.name for part in some))
        settled.append(note | {"first_key": 0})
    return settled


def _spans(notes: list[Note], at: int) -> list[list[int]]:
    return [note["starts"][at : at + 2] for note in notes]


def _listed(work: Work, name: str, spans: list[list[int]]) -> list[np.ndarray]:
    return [
        work.array(f"{name}-{n}", ID, start, end) if start < end else np.empty(0, ID)
        for n, (start, end) in enumerate(spans)
    ]


def match(work: Work, number: int, task: Matching) -> Note:
    """List, piece by piece, the rows whose id a new row shares with another."""
    pieces = _listed(work, "ids", task.spans)
    prints = np.concatenate([piece["print"] for piece in pieces])
    prints.sort()
    repeated = pl.Series(prints[1:][prints[1:] == prints[:-1]])
    rows, sizes = np.concatenate(pieces), list(map(len, pieces))
    every = pl.Series(rows["print"])
    repeated = repeated.filter(
        repeated.is_in(every.filter(np.repeat(task.is_new, sizes)).implode())
    )
    shared = np.flatnonzero(every.is_in(repeated.implode()).to_numpy())
    work.put_array(f"shared-{number}", rows[shared])
    return {"starts": shared.searchsorted(np.cumsum([0, *sizes])).tolist()}


def pull(work: Work, number: int, task: Pulling) -> Note:
    """Take the listed rows out of a piece's files."""
    shared = np.concatenate(_listed(work, "shared", task.spans))
    shared = shared.take(shared["row"].argsort())
    starts, sizes = np.cumsum([0, *task.sizes]), list(task.sizes)
    files, pulled = {}, []
    for at, own in enumerate(np.split(shared["row"], shared["row"].searchsorted(starts[1:-1]))):
        if len(own):
            rows = work.table(f"rows-{at}-{number}")
            leaves = pl.repeat(False, rows.height, eager=True).scatter(own - starts[at], True)
            files[str(at)], sizes[at] = f"rest-{at}-{number}", rows.height - len(own)
            work.put_table(files[str(at)], rows.filter(~leaves))
            pulled.append(rows.filter(leaves))
    lot = shared["print"] % task.lots
    lots = np.unique(lot).tolist()
    for at in lots:
        work.put_table(f"namesakes-{at}-{number}", pl.concat(pulled).filter(lot == at))
    return {"files": files, "sizes": sizes, "lots": lots}


def fold(work: Work, number: int, task: Folding) -> Note:
    rows = expand([part.read(work) for part in task.parts]).sort(KEY)
    is_new = rows[KEY] >= task.first_new
    stored, new = rows.filter(~is_new), ids.renumber_twins(rows.filter(is_new).drop(WAS))
    # Each piece has settled the ids that it repeats, but not those that its file does.
    files = []
    for file in new.with_columns(pl.col("source").str.replace(r"#\d+$", "")).partition_by("source"):
        if (repeats := ids.exact_repeats(file.drop(KEY))) is not None:
            file = file.filter(~repeats)
            file = ids.separate_shared_ids(file.drop(KEY)).with_columns(file[KEY])
        files.append(file)
    new = stack(files).sort(KEY)
    fields = new.select(
        name for name in new.columns if not name.startswith("_") or new[name].count()
    )
    merged = merge(
        stored.drop(WAS) if stored.height else None,
        fields.drop(KEY),
        next_key=_UNUSED_KEYS,
        run=task.run,
    )
    keys = merged.items[KEY].replace(range(_UNUSED_KEYS, _UNUSED_KEYS + new.height), new[KEY])
    was = keys.replace_strict(stored[KEY], stored[WAS], default=None, return_dtype=pl.Int64)
    rows = merged.items.with_columns(keys, was.alias(WAS))
    return put_rows(work, task.piece, rows, task.buckets)[0] | {"updated": merged.updated}
