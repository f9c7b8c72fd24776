"""Rows with one id may be one item, whoever their users are. Bring them together, and merge them.

Only these rows move a second time. They leave their buckets, and return as further pieces.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl

from eventlens.base.items import stack
from eventlens.read import ids
from eventlens.read.model import PROBLEMS
from eventlens.run.ranges.jobs import Jobs, Work
from eventlens.run.ranges.reading import ID, WAS, Bucketing, Note, RowFile, from_disk
from eventlens.store.identity import KEY, merge

_UNUSED_KEYS = 2**62
# The reader numbers the rows of a file that share an id: `name`, `name#2` and so on.
_FILE = pl.col("source").str.replace(r"#\d+$", "")


class MatchTask(NamedTuple):
    """Ids have buckets too, by their own hash."""

    spans: list[list[int]]  # Where each piece lists the ids of this bucket.
    is_new: list[bool]


class ExtractTask(NamedTuple):
    spans: list[list[int]]  # Where each bucket of ids lists this piece's rows.
    sizes: list[int]
    merges: int  # The number of jobs that will merge the rows.


class MergeTask(NamedTuple):
    files: list[RowFile]
    piece: int  # The number under which the rows return.
    bucketing: Bucketing
    first_new: int
    run: int


def merge_duplicates(
    jobs: Jobs, notes: list[Note], bucketing: Bucketing, first_new: int, run: int
) -> list[Note]:
    """The pieces' notes once each item has one row. Keys from `first_new` on are new rows'."""
    if not any(is_new := [note["first_key"] > 0 for note in notes]):
        return notes
    matches = (MatchTask(_spans(notes, at), is_new) for at in range(bucketing.buckets))
    matched = list(jobs.run("match", match, matches, bucketing.buckets))
    shared = sum(note["starts"][-1] for note in matched)
    if not shared:
        return notes
    # As few jobs as can hold the rows, since each judges alone whether a file was overwritten.
    merges = -(-shared * bucketing.buckets // sum(sum(note["sizes"]) for note in notes))
    extracts = (
        ExtractTask(_spans(matched, n), one["sizes"], merges) for n, one in enumerate(notes)
    )
    inputs, settled = [list[RowFile]() for _ in range(merges)], []
    for n, left in enumerate(jobs.run("extract", extract, extracts, len(notes))):
        note, files = notes[n], left["files"]
        jobs.work.discard(*(note["files"][at] for at in files))
        settled.append(note | {"sizes": left["sizes"], "files": note["files"] | files})
        for at in left["merges"]:
            inputs[at].append(RowFile(f"duplicates-{at}-{n}", note["columns"], note["first_key"]))
    tasks = [
        MergeTask(files, piece, bucketing, first_new, run)
        for piece, files in enumerate(filter(None, inputs), len(notes))
    ]
    for task, note in zip(tasks, jobs.run("merge", merge_rows, tasks, len(tasks)), strict=True):
        jobs.work.discard(*(file.name for file in task.files))
        settled.append(note | {"first_key": 0})
    return settled


def _spans(notes: list[Note], at: int) -> list[list[int]]:
    return [note["starts"][at : at + 2] for note in notes]


def _listed(work: Work, name: str, spans: list[list[int]]) -> list[np.ndarray]:
    return [
        work.array(f"{name}-{n}", ID, start, end) if start < end else np.empty(0, ID)
        for n, (start, end) in enumerate(spans)
    ]


def match(work: Work, number: int, task: MatchTask) -> Note:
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


def extract(work: Work, number: int, task: ExtractTask) -> Note:
    """Take the listed rows out of a piece's files."""
    shared = np.concatenate(_listed(work, "shared", task.spans))
    shared = shared.take(shared["row"].argsort())
    starts, sizes = np.cumsum([0, *task.sizes]), list(task.sizes)
    files, taken = {}, []
    for at, own in enumerate(np.split(shared["row"], shared["row"].searchsorted(starts[1:-1]))):
        if len(own):
            rows = work.table(f"rows-{at}-{number}")
            leaves = pl.repeat(False, rows.height, eager=True).scatter(own - starts[at], True)
            files[str(at)], sizes[at] = f"rest-{at}-{number}", rows.height - len(own)
            work.put_table(files[str(at)], rows.filter(~leaves))
            taken.append(rows.filter(leaves))
    job = shared["print"] % task.merges
    merges = np.unique(job).tolist()
    for at in merges:
        work.put_table(f"duplicates-{at}-{number}", pl.concat(taken).filter(job == at))
    return {"files": files, "sizes": sizes, "merges": merges}


def merge_rows(work: Work, _: int, task: MergeTask) -> Note:
    rows = from_disk([file.read(work) for file in task.files]).sort(KEY)
    is_new = rows[KEY] >= task.first_new
    stored, as_read = rows.filter(~is_new), ids.renumber_twins(rows.filter(is_new).drop(WAS))
    new, repeated = _settle_files(as_read)
    if (problems := _unreported(as_read, new)).height:
        work.put_table(f"problems-{task.piece}", problems)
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
    return task.bucketing.write(work, task.piece, rows)[0] | {
        "updated": merged.updated,
        "repeated": repeated,
        "problems": problems.height,
        "bad_fields": problems.height,
    }


def _settle_files(rows: pl.DataFrame) -> tuple[pl.DataFrame, Counter[str]]:
    """Treat the ids that a file repeats as the reader does within a piece.

    Also gives the number of each file's rows that were dropped as exact repeats.
    """
    files, repeated = [], Counter[str]()
    for (name,), file in rows.with_columns(_FILE).partition_by("source", as_dict=True).items():
        if (repeats := ids.exact_repeats(file.drop(KEY))) is not None:
            file, repeated[name] = file.filter(~repeats), int(repeats.sum())
            file = ids.separate_shared_ids(file.drop(KEY)).with_columns(file[KEY])
        files.append(file)
    return stack(files).sort(KEY), repeated


def _unreported(as_read: pl.DataFrame, settled: pl.DataFrame) -> pl.DataFrame:
    """A line of the report for each further row of an id, less those that its pieces wrote."""
    before, after = (
        rows.filter(pl.col("source") != _FILE)
        .select(file=_FILE, value="id")
        .with_columns(nth=pl.int_range(pl.len()).over("file", "value"))
        for rows in (as_read, settled)
    )
    found = after.join(before, before.columns, "anti", maintain_order="left").with_columns(
        line=None, field=pl.lit("id"), cause=pl.lit(ids.SHARED_ID), kept=True
    )
    return found.select(PROBLEMS.names()).cast(PROBLEMS)
