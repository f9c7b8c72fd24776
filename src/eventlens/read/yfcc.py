"""YFCC100M: tab-separated and form-encoded, with no header, in 23 or 25 columns."""

import binascii
import re
from functools import partial
from urllib.parse import unquote

import polars as pl

from eventlens.read.content import Content
from eventlens.read.model import COMMAS, BadLine, RawTable
from eventlens.read.values import each_distinct, patch

_SHORT = [
    "id",
    "user",
    "nickname",
    "taken",
    "uploaded",
    "device",
    "title",
    "description",
    "tags",
    "machine_tags",
    "lon",
    "lat",
    "accuracy",
    "page_url",
    "url",
    "licence",
    "licence_url",
    "server",
    "farm",
    "secret",
    "original_secret",
    "extension",
    "is_video",
]
_LONG = ["line_number", "id", "hash", *_SHORT[1:]]
_ENCODED = ["nickname", "device", "title", "description", "tags", "machine_tags"]
_ROW = re.compile(rb"^\d+\t(\d+\t[^\t\n]*\t)?[^\t\n]*(\t[^\t\n]*){21}$", re.MULTILINE)


def yfcc_columns(head: bytes) -> list[str]:
    """The layout's names, if the file starts with a YFCC row or a broken piece of one."""
    first, _, rest = head.partition(b"\n")
    is_header = re.search(rb"(?i)taken|date|time", first) and b"://" not in first
    row = _ROW.match(first) or (None if is_header else _ROW.match(rest.partition(b"\n")[0]))
    if not row:
        return []
    return _LONG if row[1] else _SHORT


def read_yfcc(content: Content, names: list[str]) -> RawTable:
    blocks, bad_lines = [], []
    for lines in content.lines():
        whole = lines["text"].str.count_matches("\t", literal=True) == len(names) - 1
        for line, text in lines.filter(~whole).iter_rows():
            if text.strip():
                cause = f"{text.count(chr(9)) + 1} fields where YFCC100M has {len(names)}"
                bad_lines.append(BadLine(line, text, cause))
        fields = pl.col("text").str.splitn("\t", len(names)).struct.rename_fields(names)
        blocks.append(lines.filter(whole).with_columns(fields).unnest("text"))
    rows = pl.concat(blocks)
    # Some copies write a missing place as -1, -1, which is open sea.
    nowhere = pl.all_horizontal(pl.col("lat", "lon").is_in(["-1", "-1.0"]))
    cells = (
        rows.drop("line")
        .with_columns(
            pl.when(pl.all().str.len_bytes() > 0).then(pl.all()),
        )
        .with_columns(
            pl.when(~nowhere).then(pl.col("lat", "lon")),
            # A comma inside a tag must not split it once decoded.
            pl.col("tags", "machine_tags").str.replace_all("%2[Cc]", "+"),
        )
    )
    cells = cells.with_columns(form_decode(cells[name]) for name in _ENCODED)
    return RawTable(cells, "yfcc100m", lambda: rows["line"], bad_lines, COMMAS)


def form_decode(values: pl.Series) -> pl.Series:
    """urllib's unquote_plus for a column."""
    spaced = values.str.replace_all("+", " ", literal=True)
    return patch(spaced, spaced.str.contains("%", literal=True), _percent_decode)


def _percent_decode(values: pl.Series) -> pl.Series:
    odd = values.str.contains("=|%[0-9A-Fa-f]?(?:[^0-9A-Fa-f]|$)")
    return patch(patch(values, odd, partial(each_distinct, convert=unquote)), ~odd, _decode_fast)


def _decode_fast(values: pl.Series) -> pl.Series:
    # Quoted-printable is the same code with = for %, and its decoder is written in C.
    printable = values.str.replace_all("%", "=", literal=True)
    return each_distinct(printable, lambda t: binascii.a2b_qp(t.encode()).decode(errors="replace"))
