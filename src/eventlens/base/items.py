"""The item table, which every source becomes and every later stage reads."""

from datetime import datetime
from typing import Any

import polars as pl

Input = Any
"""A path, a polars or pandas DataFrame, or a list of these."""

PRECISION = pl.Enum(["time", "day", "month", "year"])

# A text with one time and no tags but its hashtags, from no file or camera: what a post looks like.
IS_TEXT = pl.all_horizontal(
    pl.col("path", "device").is_null(),
    (pl.col("taken") == pl.col("uploaded")).fill_null(True),
    pl.col("title").is_not_null(),
    pl.col("tags").is_null() | pl.col("title").str.contains("#", literal=True),
).fill_null(False)

SCREENSHOT, DOCUMENT = "screenshot", "document"
# A picture of a screen or of print, which shows no occasion.
IS_DOCUMENT = pl.col("kind").is_in([SCREENSHOT, DOCUMENT]).fill_null(False)

MEDIA = pl.Schema(
    {
        # "photo", "video", SCREENSHOT or DOCUMENT.
        "kind": pl.String(),
        # A hash of the file's content, and the key to its pixels. A file's item has it as `id`.
        "picture": pl.String(),
        # Folder and album names, joined by commas.
        "folder": pl.String(),
        # Joined by commas.
        "people": pl.String(),
        "favourite": pl.Boolean(),
        # UTC, by the satellites' clock.
        "gps_time": pl.Datetime("us"),
    }
)
"""The fields that only pictures bring. They are null for a plain table."""

SCHEMA = pl.Schema(
    {
        # As given; a hash of the content where the row has none. Unique within a source.
        "id": pl.String(),
        "source": pl.String(),
        "user": pl.String(),
        # Local wall-clock time as the source gave it, plausible or not.
        "taken": pl.Datetime("us"),
        # How much of `taken` is known; a coarser value is stored as the start of its period.
        "precision": PRECISION,
        # Minutes east of UTC. Set only when `taken` is a known instant.
        "utc_offset": pl.Int16(),
        # UTC.
        "uploaded": pl.Datetime("us"),
        "lat": pl.Float64(),
        "lon": pl.Float64(),
        "title": pl.String(),
        "description": pl.String(),
        # Joined by commas, machine tags (namespace:predicate=value) among them.
        "tags": pl.String(),
        "device": pl.String(),
        "path": pl.String(),
        "url": pl.String(),
        "licence": pl.String(),
        **MEDIA,
    }
)
"""Missing values are null, never empty text. A source's other columns follow these."""

# What a camera or a program writes when it has no date.
FACTORY_DATES = [
    *(datetime(year, 1, 1) for year in (1, 1601, 1900, 1904, 1970, 1980, 2000)),
    datetime(2002, 12, 8, 12),
]

# A row for each camera, with the correction of its clock. `seconds` is null if none was applied.
CAMERAS = pl.Schema(
    {
        "camera": pl.String(),
        "user": pl.String(),
        "device": pl.String(),
        "items": pl.Int64(),
        "seconds": pl.Int64(),
        "evidence": pl.String(),
        "manual": pl.Boolean(),
    }
)


def stack(tables: list[pl.DataFrame]) -> pl.DataFrame:
    """Concatenate item tables. A column that they give different types becomes text."""
    types: dict[str, pl.DataType] = {}
    for table in tables:
        for name, dtype in table.schema.items():
            types[name] = dtype if types.get(name, dtype) == dtype else pl.String()
    cast = [
        table
        if table.schema == types
        else table.cast({name: types[name] for name in table.columns})
        for table in tables
    ]
    return pl.concat(cast, how="diagonal")


def are_distinct(ids: pl.Series) -> bool:
    hashes = ids.hash().to_numpy(writable=True)
    hashes.sort()
    return bool((hashes[1:] != hashes[:-1]).all())


def without_unused_media(items: pl.DataFrame, fields: pl.Schema = MEDIA) -> pl.DataFrame:
    """Leave out those of the `fields` that are null in every row."""
    return items.drop(name for name in fields if name in items.columns and not items[name].count())


def with_media(items: pl.DataFrame) -> pl.DataFrame:
    """Undo `without_unused_media`."""
    absent = {name: dtype for name, dtype in SCHEMA.items() if name not in items.columns}
    # Absent fields of one type share their memory.
    nulls = {dtype: pl.Series(dtype=dtype).clear(items.height) for dtype in set(absent.values())}
    items = items.with_columns(nulls[dtype].alias(name) for name, dtype in absent.items())
    return items.select(*SCHEMA, pl.exclude(*SCHEMA))
