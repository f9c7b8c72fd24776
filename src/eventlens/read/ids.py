"""Give every item an id, and make each id unique within its source."""

import hashlib
from collections.abc import Iterable

import polars as pl

from eventlens.base.items import SCHEMA, are_distinct
from eventlens.read.values import as_text, patch

_HASH_LENGTH = 20
IS_MADE = pl.col("id").str.contains(rf"^[0-9a-f]{{{_HASH_LENGTH}}}(-\d+)?$")
"""Whether an id looks like one of `fill_ids`."""
SHARED_ID = "another row has this id; both are kept"
_CONTENT = ["user", "title", "description", "tags", "device", "path", "url"]


def fill_ids(items: pl.DataFrame) -> pl.DataFrame:
    """A row with no id gets a hash of its fields. Its twins get -2, -3 and so on after it."""
    missing = items["id"].is_null()
    if not missing.any():
        return items
    rows = items.filter(missing)
    return _with_ids(items, missing, rows.with_columns(id=_hashes(rows)))


def is_counter(items: pl.DataFrame) -> pl.Expr:
    """Whether an id may be a row's number, which any other file can have too. A post's is not."""
    is_short = pl.col("id").str.contains(r"^(.{1,7}|\D{0,12}\d{1,7})$")
    return is_short & pl.col("network").is_null() if "network" in items.columns else is_short


def stems(ids: pl.Series) -> pl.Series:
    """Each id, without the number that `fill_ids` gives a twin."""
    is_long = ids.str.len_bytes() > _HASH_LENGTH + 1
    twin = rf"^([0-9a-f]{{{_HASH_LENGTH}}})-\d+$"
    return patch(ids, is_long, lambda some: some.str.replace(twin, "$1"))


def renumber_twins(items: pl.DataFrame) -> pl.DataFrame:
    """Number anew the twins that `fill_ids` has met in different pieces of their file."""
    stem = pl.col("id").str.head(_HASH_LENGTH)
    clash = pl.struct("source", "id").is_duplicated()
    suspect = items.select(stem.is_in(stem.filter(clash).implode())).to_series()
    for source in items["source"].filter(suspect).unique():
        where = suspect & (items["source"] == source)
        rows = items.filter(where).with_columns(id=stem)
        # A given id may look like a hash. Ours were made before `taken` became local.
        in_utc = rows.with_columns(pl.col("taken") - pl.duration(minutes="utc_offset"))
        is_made = (rows["id"] == _hashes(rows)) | (rows["id"] == _hashes(in_utc))
        items = _with_ids(items, where.scatter(where.arg_true(), is_made), rows.filter(is_made))
    return items


def _hashes(rows: pl.DataFrame) -> pl.Series:
    # Whole numbers and text only, whose spelling no library version changes.
    fields = [
        pl.col("taken", "uploaded").dt.epoch("us"),
        (pl.col("lat", "lon") * 1e7).round().cast(pl.Int64),
        pl.col(_CONTENT),
    ]
    content = pl.concat_str([f.cast(pl.String).fill_null("") for f in fields], separator="\x1f")
    hashes = [
        hashlib.sha256(text).hexdigest()[:_HASH_LENGTH]
        for block in rows.iter_slices(100_000)
        for text in block.select(content.cast(pl.Binary)).to_series().to_list()
    ]
    return pl.Series(hashes, dtype=pl.String)


def _with_ids(items: pl.DataFrame, where: pl.Series, rows: pl.DataFrame) -> pl.DataFrame:
    ids = rows.select(_numbered(pl.col("id"), "-", _occurrence(rows))).to_series()
    return items.with_columns(items["id"].clone().scatter(where.arg_true(), ids))


def exact_repeats(items: pl.DataFrame) -> pl.Series | None:
    """Which rows repeat an earlier one in every column; None if no id occurs twice."""
    if are_distinct(items["id"]):
        return None
    shared = items["id"].is_duplicated()
    repeats = items.filter(shared).select(~pl.struct(pl.all()).is_first_distinct()).to_series()
    return shared.clone().scatter(shared.arg_true(), repeats)


def separate_shared_ids(items: pl.DataFrame) -> pl.DataFrame:
    """Different rows with one id keep it, under the sources `name`, `name#2`, `name#3`..."""
    return items.with_columns(source=_numbered(pl.col("source"), "#", _occurrence(items)))


def frame_source(parts: Iterable[pl.DataFrame]) -> str:
    """A name for a data frame's content, whatever the order of its rows."""
    hashes = (
        pl.concat(items.select(SCHEMA.names()).hash_rows() for items in parts).sort().to_numpy()
    )
    return f"frame:{hashlib.sha256(hashes.tobytes()).hexdigest()[:16]}"


def _occurrence(items: pl.DataFrame) -> pl.Series:
    """1, 2, 3... among the rows of one id, in an order that their content sets."""
    shared = items["id"].is_duplicated()
    numbers = pl.ones(items.height, pl.Int64, eager=True)
    if not shared.any():
        return numbers
    twins = items.filter(shared)
    order = twins.select(pl.struct("taken", pl.exclude("taken")).arg_sort()).to_series()
    counted = twins[order].select(pl.int_range(1, pl.len() + 1).over("id")).to_series()
    return numbers.scatter(shared.arg_true().gather(order), counted)


def _numbered(name: pl.Expr, mark: str, number: pl.Series) -> pl.Expr:
    return pl.when(number > 1).then(name + mark + as_text(number)).otherwise(name)
