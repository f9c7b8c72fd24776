"""YFCC100M: tab-separated and form-encoded, with no header, in 23 or 25 columns."""

import re
from collections.abc import Mapping

import polars as pl

from eventlens.read.content import Content
from eventlens.read.model import COMMAS, BadLine, RawTable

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
_ENCODED = ["nickname", "device", "title", "description"]
_LISTS = ["tags", "machine_tags"]
# These follow from the line, the user and id, the URL and the licence, and are a third of a row.
_REDUNDANT = ["line_number", "page_url", "licence_url", "server", "farm", "secret"]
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
    import numpy as np

    from eventlens.read.form_rows import COPY, DECODE, DECODE_LIST, SKIP, rewrite

    special = ((_REDUNDANT, SKIP), (_ENCODED, DECODE), (_LISTS, DECODE_LIST))
    roles = [next((role for some, role in special if name in some), COPY) for name in names]
    schema = {name: pl.String for name in names if name not in _REDUNDANT}
    blocks, numbers, bad_lines, first = [], [], [], 1
    for block in content.blocks():
        text, widths, ends = rewrite(block, roles)
        for index in np.flatnonzero(widths != len(names)).tolist():
            line = block[ends[index - 1] if index else 0 : ends[index]].decode(errors="replace")
            if line.strip():
                cause = f"{widths[index]} fields where YFCC100M has {len(names)}"
                bad_lines.append(BadLine(first + index, line.rstrip("\r\n"), cause))
        numbers.append(first + np.flatnonzero(widths == len(names)))
        first += len(widths)
        blocks.append(_parse(text, schema))
    # Some copies write a missing place as -1, -1, which is open sea.
    nowhere = pl.all_horizontal(pl.col("lat", "lon").is_in(["-1", "-1.0"]))
    cells = pl.concat(blocks).with_columns(pl.when(~nowhere).then(pl.col("lat", "lon")))
    lines = pl.Series(np.concatenate(numbers))
    return RawTable(cells, "yfcc100m", lines.clone, bad_lines, COMMAS)


def _parse(text: bytes, schema: Mapping[str, type[pl.String]]) -> pl.DataFrame:
    return pl.read_csv(
        text,
        has_header=False,
        separator="\t",
        schema=schema,
        null_values=[""],
        encoding="utf8-lossy",
        raise_if_empty=False,
    )
