"""Read true and predicted labels, and line them up by item id."""

import re
from pathlib import Path

import polars as pl

from eventlens.errors import InputError

Labels = pl.DataFrame | str | Path

# Column names in order of preference, without case, spaces or punctuation.
_ID = ("id", "photoid", "documentid", "itemid", "tweetid", "postid", "imageid", "photo", "item")
_FILE = ("file", "filename", "path")
_EVENT = ("event", "eventid", "cluster", "clusterid", "label", "group", "truth", "predicted")
_CLASS = ("type", "eventtype", "class", "category")
_USER = ("user", "userid", "username", "owner")
_OFFICIAL_LINE = r"^\s*([^\s,;]+)(?:[ \t]+([^\s,;]+).*)?\s*$"


def align(truth: Labels, predicted: Labels, *, classes: bool = False) -> pl.DataFrame:
    """The `truth`, `predicted` label and `user` of each item that the truth labels, by id.

    As in the official scorer, an item's first label counts and extra predictions are ignored.
    """
    names = (*_CLASS, *_EVENT) if classes else _EVENT
    true_name, found_name = _name(truth, "the truth"), _name(predicted, "the prediction")
    true = _load(truth, true_name, names).drop_nulls("label").unique("id", keep="first")
    if true.is_empty():
        raise InputError(f"{true_name}: no item has a label.")
    found = _load(predicted, found_name, names)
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


def _name(labels: Labels, role: str) -> str:
    return role if isinstance(labels, pl.DataFrame) else str(labels)


def _load(labels: Labels, name: str, label_names: tuple[str, ...]) -> pl.DataFrame:
    """The text columns `id`, `label`, `user` and `source`."""
    table = labels if isinstance(labels, pl.DataFrame) else _read(Path(labels))
    item, label = _find(table.columns, _ID + _FILE), _find(table.columns, label_names)
    if item is None or label is None:
        raise InputError(
            f"{name}: expected the columns 'id' and {label_names[0]!r}, or lines of an id, a space "
            f"and a label with no header. Found the columns {table.columns}."
        )
    user, source = _find(table.columns, _USER), _find(table.columns, ("source",))
    columns = {"id": item, "label": label, "user": user, "source": source}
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
    from eventlens.read import read_table

    official = _read_official(path)
    return read_table(path) if official is None else official


def _read_official(path: Path) -> pl.DataFrame | None:
    """Read lines of an id, white space and a label; None for a file of any other kind."""
    if path.suffix.lower() in {".json", ".jsonl", ".geojson", ".parquet", ".xlsx"}:
        return None
    try:
        lines = pl.read_lines(path, name="line", glob=False)["line"]
    except (OSError, pl.exceptions.PolarsError):
        return None  # The table reader knows more encodings, and words the error.
    lines = lines.str.strip_chars("\ufeff \t\r")
    lines = lines.filter(lines != "")
    if lines.is_empty() or not lines.str.contains(_OFFICIAL_LINE).all():
        return None
    if _find(lines[0].split(), _ID + _FILE + _EVENT + _CLASS):
        header = lines[0].split()
        if "\t" in lines[0] or len(header) != 2 or len(set(header)) != 2:
            return None
        lines = lines.slice(1)
    else:
        header = ["id", "label"]
    return lines.str.extract_groups(_OFFICIAL_LINE).struct.rename_fields(header).struct.unnest()
