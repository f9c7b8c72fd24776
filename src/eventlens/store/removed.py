"""What a user removed, as hashes alone, so that reading an input again does not bring it back.

An entry is one item or one user. Its hashes are the marks that rows are known by, and the names
under which it can be let in again.
"""

import json
import sqlite3
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from eventlens.base.errors import InputError
from eventlens.read.ids import IS_MADE, is_counter
from eventlens.read.model import Reading
from eventlens.store import reposts
from eventlens.store.file_copies import IS_FILE
from eventlens.store.identity import KEY
from eventlens.store.shown import USER

Marks = pl.Series
Sketches = Mapping[str, bytes]


def marks(db: sqlite3.Connection) -> Marks:
    return pl.Series([hash for (hash,) in db.execute("SELECT hash FROM removed")], dtype=pl.Int64)


def record(
    db: sqlite3.Connection,
    items: pl.DataFrame,
    names: Mapping[str, Sequence[int]],
    users: Sequence[str],
    sketches: Sketches,
) -> None:
    """Bar the `users`, and these items: those that `names` give the keys of, and the users'."""
    rows = [(hash, hash) for hash in _named("user", users)]
    entry = pl.lit(None, pl.Int64)
    for owner in {"user", USER} & set(items.columns):
        own = pl.col(owner).is_in(list(users))
        entry = pl.when(own).then(pl.lit(_named("user", items[owner]))).otherwise(entry)
    entries = items.with_columns(entry=entry)["entry"]
    for name, keys in names.items():
        named = items[KEY].is_in(keys)
        entries = entries.clone().scatter(named.arg_true(), keys[0])
        known = [name, *items["id"].filter(named), *items["path"].filter(named).drop_nulls()]
        rows += [(hash, keys[0]) for hash in _named("item", known)]
    for hashes in _marks_of(items, sketches):
        rows += pl.DataFrame({"hash": hashes, "entry": entries}).drop_nulls().rows()
    db.executemany("INSERT OR IGNORE INTO removed VALUES (?, ?)", rows)


def entries_of(db: sqlite3.Connection, kind: str, name: str) -> list[int]:
    """The entries of the "item" or "user" that was removed under this name."""
    names = [name, str(Path(name).resolve())] if kind == "item" else [name]
    query = "SELECT DISTINCT entry FROM removed WHERE hash IN (SELECT value FROM json_each(?))"
    return [entry for (entry,) in db.execute(query, [json.dumps(_named(kind, names).to_list())])]


def readmit(db: sqlite3.Connection, items: Sequence[str], users: Sequence[str], all: bool) -> int:
    """Gives the number of entries that were dropped."""
    entries = {entry for (entry,) in db.execute("SELECT entry FROM removed WHERE ?", [all])}
    for kind, names in (("item", items), ("user", users)):
        for name in names:
            if not (found := entries_of(db, kind, name)):
                raise InputError(f"no {kind} was removed as {name!r}. Nothing was changed.")
            entries.update(found)
    query = "DELETE FROM removed WHERE entry IN (SELECT value FROM json_each(?))"
    db.execute(query, [json.dumps(list(entries))])
    return len(entries)


def bars_file(barred: Marks, id: str) -> bool:
    return len(barred) > 0 and _named("id", [id])[0] in barred


def is_barred(barred: Marks, items: pl.DataFrame, sketches: Sketches) -> pl.Series:
    found = [_named("user", items["user"]), *_marks_of(items, sketches)]
    # A row that was removed when its user's column was not known yet.
    found.append(_hashes(items, _without_id(pl.lit(""))))
    return pl.select(
        pl.any_horizontal(hashes.is_in(barred.implode()).fill_null(False) for hashes in found)
    ).to_series()


def leave_out(reading: Reading, barred: Marks, sketches: Sketches) -> Reading:
    """The reading without removed items and users' reposts. Its records count them."""
    if barred.is_empty():
        return reading
    gone = is_barred(barred, reading.items, sketches)
    void = _named("user", reading.reposts["by"]).is_in(barred.implode()).fill_null(False)
    lost = Counter(reading.items["source"].filter(gone).str.replace(r"#\d+$", ""))
    inputs = [
        replace(
            record,
            kept=record.kept - lost[record.source],
            others=dict(Counter(record.others) + Counter(removed=lost[record.source])),
        )
        for record in reading.inputs
    ]
    return replace(
        reading,
        items=reposts.lowered(reading.items.filter(~gone), reading.reposts, void)[0],
        inputs=inputs,
        reposts=reading.reposts.filter(~void),
        problems=unquoted(reading.problems, list(lost)),
    )


def unquoted(problems: pl.DataFrame, sources: Sequence[str]) -> pl.DataFrame:
    """A report cannot tell which of a file's bad fields were those of an item that is erased."""
    return problems.with_columns(value=pl.when(~pl.col("file").is_in(sources)).then("value"))


_SOURCE = pl.col("source").str.replace(r" \(before run \d+\)$", "")
_TIME = pl.coalesce(pl.col("taken") - pl.duration(minutes="utc_offset"), "taken", "uploaded")
_WHEN = _TIME.dt.epoch("us").cast(pl.String).fill_null("")
_IS_EXACT = _TIME.is_not_null() & (pl.col("precision") == "time").fill_null(True)
_WORDS = pl.concat_str("title", "description", separator="\x1f", ignore_nulls=True)


def _marks_of(items: pl.DataFrame, sketches: Sketches) -> list[pl.Series]:
    """Any one of these marks makes a row the removed item, much as `identity` would judge."""
    id, user = pl.col("id"), pl.col("user").fill_null("")
    pixels = pl.Series(
        [sketches.get(id) for id in items["id"]] if sketches else [], dtype=pl.Binary
    )
    texts = [
        pl.when(IS_FILE | IS_MADE).then(_text("id", id)),
        pl.when(_IS_EXACT & ~is_counter(items)).then(_text("post", id, user, _WHEN)),
        _text("row", id, user, _WHEN, _WORDS),
        pl.when(_IS_EXACT).then(_text("line", _SOURCE, id, _WHEN)),
        _without_id(user),
    ]
    if len(pixels):  # A file with new tags has a new id.
        texts.append(
            pl.when(_IS_EXACT).then(_text("shot", pl.lit(pixels).bin.encode("hex"), _WHEN))
        )
    return [_hashes(items, text) for text in texts]


def _without_id(user: pl.Expr) -> pl.Expr:
    """A made id changes with the mapping."""
    link = pl.concat_str("path", "url", ignore_nulls=True)
    mark = _text("made", _SOURCE, user, _WHEN, _WORDS, link)
    return pl.when(IS_MADE & (_IS_EXACT | (_WORDS != ""))).then(mark)


def _text(kind: str, *parts: pl.Expr) -> pl.Expr:
    return pl.concat_str(pl.lit(kind), *parts, separator="\x1f")


def _named(kind: str, names: Sequence[str] | pl.Series) -> pl.Series:
    table = pl.DataFrame({"name": pl.Series(names, dtype=pl.String)})
    return _hashes(table, _text(kind, pl.col("name")))


def _hashes(table: pl.DataFrame, text: pl.Expr) -> pl.Series:
    """Null where the text is. Stores hold these, so the function must never change."""
    from eventlens.base.text.fingerprints import fingerprint

    texts = table.select(text).to_series()
    hashes = pl.Series("hash", fingerprint(texts).value.view(np.int64))
    return hashes.scatter(texts.is_null().arg_true(), None)
