"""Real rows in any number: copies of a set, each later than the last, with new ids and users."""

from datetime import timedelta
from pathlib import Path

import polars as pl


def real_photos(data: Path, count: int) -> pl.DataFrame:
    """Lyon's photos. A copy is 52 weeks later, so its seasons and weekdays stay."""
    photos = pl.read_csv(data / "lyon/all.csv.gz", infer_schema=False)
    times = pl.col("taken", "uploaded").str.to_datetime("%Y-%m-%d %H:%M:%S")
    return _copies(photos.with_columns(times), count, timedelta(weeks=52))


def real_posts(data: Path, count: int, *, distinct: bool = False) -> pl.DataFrame:
    """The three Dutch days, in local time. With `distinct`, no copy repeats another's texts."""
    posts = pl.read_csv(data / "posts/dutch-stream/items.csv.gz")
    local = pl.col("created_at").str.head(19).str.to_datetime()
    marked = ("text",) if distinct else ()
    return _copies(posts.with_columns(local), count, timedelta(days=3), *marked)


def _copies(rows: pl.DataFrame, count: int, step: timedelta, *marked: str) -> pl.DataFrame:
    return pl.concat(
        rows.head(count - start).with_columns(
            pl.col("id", "user") + f"-{copy}",
            pl.col(pl.Datetime) + step * copy,
            *(pl.col(column) + f" {copy}" for column in marked),
        )
        for copy, start in enumerate(range(0, count, rows.height))
    )
