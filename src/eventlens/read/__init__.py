"""Turn files and data frames into the item table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

import polars as pl

from eventlens.items import SCHEMA
from eventlens.progress import Progress, silent

PROBLEMS = pl.Schema(
    {
        "file": pl.String,
        "line": pl.Int64,
        "field": pl.String,
        "value": pl.String,
        "cause": pl.String,
        "kept": pl.Boolean,
    }
)


@dataclass(frozen=True)
class ReadOptions:
    columns: Mapping[str, str] = field(default_factory=dict)
    timezone: str = "UTC"
    date_order: Literal["dmy", "mdy"] | None = None
    since: str | datetime | None = None
    until: str | datetime | None = None
    bbox: tuple[float, float, float, float] | None = None


@dataclass(frozen=True)
class InputRecord:
    source: str
    format: str
    rows: int
    kept: int
    filtered: int
    unreadable: int
    repeated: int = 0


@dataclass(frozen=True)
class Reading:
    items: pl.DataFrame
    problems: pl.DataFrame
    inputs: list[InputRecord]


def parse_bound(text: str | datetime, *, end: bool) -> datetime:
    from datetime import timedelta

    if isinstance(text, datetime):
        return text
    return datetime.fromisoformat(text) + timedelta(days=end and len(text) == 10)


def read_table(path: str | Path) -> pl.DataFrame:
    if str(path).endswith(".parquet"):
        return pl.read_parquet(path).cast(pl.String)
    if str(path).endswith(".xml"):
        from lxml import etree

        rows = []
        for photo in etree.parse(path).iter("photo"):
            place = photo.find("location")
            rows.append(
                {
                    "id": photo.get("id"),
                    "user": photo.get("username"),
                    "taken": photo.get("dateTaken"),
                    "uploaded": photo.get("dateUploaded"),
                    "title": photo.findtext("title") or None,
                    "description": photo.findtext("description") or None,
                    "tags": ",".join(tag.text or "" for tag in photo.iter("tag")) or None,
                    "lat": None if place is None else place.get("latitude"),
                    "lon": None if place is None else place.get("longitude"),
                }
            )
        return pl.DataFrame(rows, infer_schema_length=None)
    table = pl.read_csv(path, infer_schema=False)
    return pl.read_csv(path, infer_schema=False, separator="\t") if table.width == 1 else table


def read(
    inputs: Sequence[str | Path | pl.DataFrame],
    options: ReadOptions = ReadOptions(),
    progress: Progress = silent,
) -> Reading:  # noqa: B008
    progress("reading")
    parts, records = [], []
    for given in inputs:
        if isinstance(given, pl.DataFrame):
            table, source = given, f"frame:{given.hash_rows().sum():x}"
        else:
            table, source = read_table(given), str(Path(given).resolve())
        if "created_at" in table.columns:
            table = table.with_columns(
                taken=pl.col("created_at").str.strip_suffix("Z"),
                title="text",
                utc_offset=0,
                tags=pl.col("text")
                .str.extract_all(r"#\w+")
                .list.join(",")
                .str.replace_all("#", "")
                .replace("", None),
            ).drop("created_at", "text")
        table = table.with_columns(source=pl.lit(source), precision=pl.lit("time"))
        table = table.with_columns(
            pl.col(n).str.to_datetime(strict=False)
            for n in ("taken", "uploaded")
            if table.schema.get(n) == pl.String
        )
        parts.append(
            table.select(
                *(
                    (pl.col(n) if n in table.columns else pl.lit(None)).cast(t).alias(n)
                    for n, t in SCHEMA.items()
                ),
                pl.exclude(SCHEMA.names()),
            )
        )
        records.append(InputRecord(source, "csv", table.height, table.height, 0, 0))
    return Reading(pl.concat(parts, how="diagonal_relaxed"), PROBLEMS.to_frame(), records)
