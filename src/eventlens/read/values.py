"""Small operations on columns that several readers share."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from eventlens.read.limits import check_cells, check_width

# How databases, R, pandas and spreadsheets write a missing value.
MISSING = ["", "-", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "None", "NULL", "null", "\\N"]
# About what a short name and its value take in JSON or XML.
_FIELD_BYTES = 20
# What NFC may change: accents, Korean letters, the signs for ohm and angstrom, old Han variants.
_MARK = r"[\p{M}\u1100-\u11ff\u2126-\u212b\uf900-\ufaff]"


def patch(values: pl.Series, where: pl.Series, fix: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Fix only the chosen values, so that a clean column is neither scanned again nor copied."""
    rows = where.arg_true()
    return values if rows.is_empty() else values.clone().scatter(rows, fix(values.gather(rows)))


def each_distinct(values: pl.Series, convert: Callable[[str], str | None]) -> pl.Series:
    distinct = values.drop_nulls().unique()
    converted = pl.Series([convert(value) for value in distinct.to_list()], dtype=pl.String)
    return values.replace_strict(distinct, converted, default=None, return_dtype=pl.String)


def as_text(values: pl.Series) -> pl.Series:
    """Any column as text. Whole floats, which pandas makes of ids with gaps, lose their ".0"."""
    if values.dtype.is_float():
        whole = values.cast(pl.Int128, strict=False)
        return patch(
            values.fill_nan(None).cast(pl.String),
            whole == values,
            lambda text: text.cast(pl.Float64).cast(pl.Int128).cast(pl.String),
        )
    return values.cast(pl.String)


def starts_with(text: pl.Series, character: str) -> pl.Series:
    """polars keeps a string's first bytes beside its pointer, and only comparisons stop there."""
    return (text >= character) & (text < chr(ord(character) + 1))


def trimmed(values: pl.Series, *, is_long: bool = False) -> pl.Series:
    """Text without spaces around it, and null where nothing is left.

    Long text that only ends in spaces keeps them: finding it would mean reading all of it.
    """
    text = as_text(values)
    untidy = text < "!" if is_long else (text < "!") | text.str.ends_with(" ")
    return patch(text, untidy, lambda some: some.str.strip_chars().replace("", None))


def composed(text: pl.Series) -> pl.Series:
    """In Unicode's form NFC: a Mac may write "é" as an "e" and an accent."""
    beyond_ascii = text.str.len_chars() != text.str.len_bytes()
    marked = patch(
        beyond_ascii, beyond_ascii, lambda _: text.filter(beyond_ascii).str.contains(_MARK)
    )
    return patch(text, marked, lambda some: some.str.normalize("NFC"))


def text_column(name: str, values: Iterable[Any]) -> pl.Series:
    """Python values as text, with lists and objects as JSON."""
    texts = [value if value is None or type(value) is str else _text(value) for value in values]
    try:
        return pl.Series(name, texts, pl.String)
    except UnicodeEncodeError:
        return pl.Series(_encodable(name), [text and _encodable(text) for text in texts])


def text_table(records: Sequence[Mapping[str, Any]]) -> pl.DataFrame:
    names = dict.fromkeys(name for layout in dict.fromkeys(map(tuple, records)) for name in layout)
    check_width(len(names))
    check_cells(len(records), len(names), _FIELD_BYTES * sum(map(len, records)))
    columns = (text_column(name, [record.get(name) for record in records]) for name in names)
    return pl.DataFrame({column.name: column for column in columns})


def stack(blocks: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Tables of text one below the other, with the columns of them all."""
    names = {name for block in blocks for name in block.columns}
    filled = sum(column.count() for block in blocks for column in block)
    check_width(len(names))
    check_cells(sum(map(len, blocks)), len(names), _FIELD_BYTES * filled)
    return pl.concat(blocks, how="diagonal")


def _encodable(text: str) -> str:
    """A post that was cut short can end in half an emoji."""
    return text.encode(errors="replace").decode()


def _text(value: Any) -> str:
    if isinstance(value, list | tuple | dict | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)
