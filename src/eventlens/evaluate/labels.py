"""Read true and predicted labels, and line them up by item id."""

import re
from pathlib import Path

import polars as pl

from eventlens.base.choices import CLASSES, UNKNOWN
from eventlens.base.errors import InputError
from eventlens.read import read_table
from eventlens.read.content import NOT_UTF8
from eventlens.read.reader import naming
from eventlens.read.sources import opening, tell_format

Labels = pl.DataFrame | str | Path

# Column names in order of preference, without case, spaces or punctuation.
_ID = ("id", "photoid", "documentid", "itemid", "tweetid", "postid", "imageid", "photo", "item")
_FILE = ("file", "filename", "path")
_EVENT = ("event", "eventid", "cluster", "clusterid", "label", "group", "truth", "predicted")
_CLASS = ("type", "eventtype", "class", "category")
_USER = ("user", "userid", "username", "owner")
# Lines without a header. In the official form, with spaces, further labels may follow the first.
_PAIRS = (
    r'^(?<id>[^\s,;"]+)(?:\t(?<label>[^\t"]+))?$',
    r'^(?<id>[^\s,;"]+)[,;](?<label>[^,;"]*)$',
    r'^(?<id>[^\s,;"]+)(?:\s+(?<label>[^\s,;"]+)[^,;"]*)?$',
)


def align(truth: Labels, predicted: Labels, *, classes: bool = False) -> pl.DataFrame:
    """The `truth`, `predicted` label and `user` of each item that the truth labels, by id.

    As in the official scorer, an item's first label counts and extra predictions are ignored.
    """
    names = (*_CLASS, *_EVENT) if classes else _EVENT
    true_name, found_name = _name(truth, "the truth"), _name(predicted, "the prediction")
    true, found = _labelled(truth, names), _load(predicted, found_name, names)
    sources = found.drop_nulls("source").unique(["id", "source"]).join(true, "id", how="semi")
    if len(shared := sources["id"].filter(sources["id"].is_duplicated())):
        raise InputError(
            f"{found_name}: the id {shared.min()!r} names items of several sources, so its label "
            "is ambiguous. Keep only the rows of the source that the truth describes."
        )
    found = found.unique("id", keep="first").with_columns(present=True)
    rows = true.join(found, "id", how="left").sort("id")
    if len(missing := rows["id"].filter(rows["present"].is_null())):
        raise InputError(
            f"{found_name} lacks {len(missing):,} of the {rows.height:,} items of {true_name}, "
            f"such as {missing[0]!r}. Every labelled item needs a prediction."
        )
    return rows.select(
        truth="label", predicted="label_right", user=pl.coalesce("user", "user_right")
    )


def true_events(truth: Labels) -> pl.DataFrame:
    """The `id` and first `label` of each item that has one."""
    return _labelled(truth, _EVENT).select("id", "label")


def true_types(truth: Labels) -> pl.DataFrame:
    """The same for event types, with the `split` that a column of that name gives."""
    return _labelled(truth, (*_CLASS, *_EVENT)).select("id", "label", "split")


def read_types(labels: Labels) -> pl.DataFrame:
    """The `id`, `label` and `path` of every row."""
    rows = _load(labels, _name(labels, "the labels"), (*_CLASS, *_EVENT))
    return rows.select("id", "label", "path")


def holds_types(labels: Labels) -> bool:
    """Whether the labels are types and no events: by their column, or else by their names."""
    table = labels if isinstance(labels, pl.DataFrame) else _read(Path(labels))
    if (column := _find(table.columns, _EVENT)) is None:
        return _find(table.columns, _CLASS) is not None
    names = table.select(_text(table, column)).to_series().drop_nulls()
    return len(names) > 0 and names.is_in([*CLASSES, UNKNOWN, "no_event"]).all()


def _labelled(truth: Labels, label_names: tuple[str, ...]) -> pl.DataFrame:
    name = _name(truth, "the truth")
    rows = _load(truth, name, label_names).drop_nulls("label")
    if rows.is_empty():
        raise InputError(f"{name}: no item has a label.")
    return rows.unique("id", keep="first", maintain_order=True)


def _name(labels: Labels, role: str) -> str:
    return role if isinstance(labels, pl.DataFrame) else str(labels)


def _load(labels: Labels, name: str, label_names: tuple[str, ...]) -> pl.DataFrame:
    """The text columns `id`, `label`, `user`, `source`, `split` and `path`."""
    table = labels if isinstance(labels, pl.DataFrame) else _read(Path(labels))
    item, label = _find(table.columns, _ID + _FILE), _find(table.columns, label_names)
    if item is None or label is None:
        raise InputError(
            f"{name}: expected the columns 'id' and {label_names[0]!r}, or lines of an id, a space "
            f"and a label with no header. Found the columns {table.columns}."
        )
    user, source = _find(table.columns, _USER), _find(table.columns, ("source",))
    columns = {"id": item, "label": label, "user": user, "source": source}
    columns["split"] = _find(table.columns, ("split",))
    columns["path"] = _find(table.columns, _FILE)
    rows = table.select(_text(table, column).alias(field) for field, column in columns.items())
    if len(nameless := (rows["id"].is_null() & rows["label"].is_not_null()).arg_true()):
        raise InputError(f"{name}: row {nameless[0] + 1} has a label but no id.")
    return rows.drop_nulls("id")


def _find(columns: list[str], names: tuple[str, ...]) -> str | None:
    plain = {re.sub(r"[\W_]", "", column.lower()): column for column in reversed(columns)}
    return next((plain[name] for name in names if name in plain), None)


def _text(table: pl.DataFrame, column: str | None) -> pl.Expr:
    if column is None:
        return pl.lit(None, pl.String)
    value = pl.col(column)
    if table[column].dtype.is_float():  # As pandas holds whole numbers with gaps.
        return value.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return value.cast(pl.String).str.strip_chars().replace("", None)


def _read(path: Path) -> pl.DataFrame:
    pairs = _read_pairs(path)
    return read_table(path) if pairs is None else pairs


def _read_pairs(path: Path) -> pl.DataFrame | None:
    """Read the official lines of an id and a label; None for a table, which has a header."""
    with naming(path), opening(path.expanduser()) as content:
        if tell_format(content.head, path.name) != "delimited":
            return None
        lines = pl.concat(content.with_line_feeds().lines())["text"].str.strip_chars(" \t\r")
    # R and spreadsheets quote values that do not need it.
    lines = lines.str.replace_all(r'"([^\s,;"]*)"', "$1")
    lines = lines.filter(lines != "")
    if lines.is_empty():
        return None
    pattern = next((one for one in _PAIRS if lines.str.contains(one).all()), None)
    if pattern is None:
        return None
    if lines.str.contains("\ufffd", literal=True).any():
        raise InputError(f"{path}: {NOT_UTF8}")
    pairs = lines.str.extract_groups(pattern).struct.unnest()
    first = [cell or "" for cell in pairs.row(0)]
    has_digit = pairs["id"].str.contains(r"\d")
    if has_digit[0] or not (has_digit.any() or _find(first, _ID + _FILE + _EVENT + _CLASS)):
        return pairs
    # A header. The table reader takes every separator but the space.
    if lines[0].split(" ") == first and first[0] != first[1]:
        return pairs.slice(1).rename(dict(zip(pairs.columns, first, strict=True)))
    return None
