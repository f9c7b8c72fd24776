"""Files of types: whose label is whose, and how well predictions match them."""

from collections import defaultdict
from pathlib import PureWindowsPath

import polars as pl

from eventlens.base.choices import UNKNOWN
from eventlens.base.errors import InputError
from eventlens.evaluate.labels import Labels, read_types
from eventlens.evaluate.scores import ClassScores, class_names, score_classes


def label_items(items: pl.DataFrame, labels: Labels) -> tuple[pl.Series, list[str]]:
    """Each item's label, and the names in `labels` that fit no item."""
    given = read_types(labels).drop_nulls("label")
    given = given.with_columns(class_names(given["label"])).filter(pl.col("label") != UNKNOWN)
    found: dict[int, str] = {}
    matches = _match(given["id"], items)
    for name, label, rows in zip(given["id"], given["label"], matches, strict=True):
        for row in rows:
            if found.setdefault(row, label) != label:
                raise InputError(f"{name!r} has two labels: {found[row]!r} and {label!r}")
    if not found:
        example = f"; the first names {given['id'][0]!r}" if given.height else ""
        raise InputError(f"no label has the id or the file name of an input{example}")
    strays = [name for name, rows in zip(given["id"], matches, strict=True) if not rows]
    return pl.Series([found.get(row) for row in range(items.height)], dtype=pl.String), strays


def score_types(truth: Labels, predicted: Labels) -> ClassScores:
    """Compare predicted types with true ones. The truth may name a picture by its file."""
    true, found = read_types(truth), read_types(predicted)
    names = true.drop_nulls("label")["id"]
    pairs = [
        (name, row) for name, rows in zip(names, _match(names, found), strict=True) for row in rows
    ]
    renamed = found[[row for _, row in pairs]].with_columns(
        id=pl.Series([name for name, _ in pairs], dtype=pl.String)
    )
    return score_classes(true, renamed)


def _match(names: pl.Series, items: pl.DataFrame) -> list[list[int]]:
    """The rows with each name as their id, or else as the end of their path, suffix or not."""
    by_id, by_path = defaultdict(list), defaultdict(list)
    ids = items["id"].to_list()
    for row, (id, path) in enumerate(zip(ids, items["path"], strict=True)):
        by_id[id].append(row)
        if path:
            parts = PureWindowsPath(path).parts  # It takes both slashes.
            for name in (parts[-1], parts[-1].rpartition(".")[0]) if parts else ():
                for start in range(len(parts)):
                    by_path[*parts[start:-1], name].append(row)
    matches = [by_id.get(name) or by_path.get(PureWindowsPath(name).parts, []) for name in names]
    for name, rows in zip(names, matches, strict=True):
        if len({ids[row] for row in rows}) > 1:
            raise InputError(f"{name!r} names several different files; give more of its path")
    return matches
