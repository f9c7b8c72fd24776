"""The small programs that the speed benchmark runs as whole processes.

python -m benchmarks.jobs floor|dbscan|tf-idf INPUT.csv OUTPUT.parquet
python -m benchmarks.jobs generate ROWS OUTPUT.csv
python -m benchmarks.jobs copy lyon|dutch|dutch-distinct DATA ROWS OUTPUT.csv
"""

import sys
from pathlib import Path

import polars as pl

SEED = 1000
PHOTO_TIME, POST_TIME = "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S%:z"


def floor(source: str, target: str) -> None:
    """The least that any tool must do: read, parse the dates and write."""
    _read(source).write_parquet(target)


def dbscan(source: str, target: str) -> None:
    from benchmarks.peers import Rows, time_and_place

    items = _read(source)
    items.with_columns(event=time_and_place(Rows(items))).write_parquet(target)


def tf_idf(source: str, target: str) -> None:
    """On posts, with the shortest window of its grid, which is also its fastest."""
    from benchmarks import peers

    posts, nothing = _read(source), pl.lit(None, pl.String)
    items = posts.select(
        taken="created_at", uploaded="created_at", description="text", title=nothing, tags=nothing
    )
    events = peers.tf_idf(peers.Rows(items), days=0.05, cosine=0.35)
    posts.with_columns(event=events).write_parquet(target)


def generate(rows: str, target: str) -> None:
    from eventlens.evaluate.simulator import simulate

    simulate(int(rows), seed=SEED).items.write_csv(target, datetime_format=PHOTO_TIME)


def copy(kind: str, data: str, rows: str, target: str) -> None:
    from benchmarks.copies import real_photos, real_posts

    if kind == "lyon":
        real_photos(Path(data), int(rows)).write_csv(target, datetime_format=PHOTO_TIME)
    else:
        posts = real_posts(Path(data), int(rows), distinct=kind == "dutch-distinct")
        posts.write_csv(target, datetime_format=POST_TIME.replace("%:z", "+01:00"))


def _read(source: str) -> pl.DataFrame:
    numbers = {"lat": pl.Float64, "lon": pl.Float64}
    rows = pl.read_csv(source, infer_schema=False, schema_overrides=numbers)
    if "created_at" in rows.columns:
        return rows.with_columns(pl.col("created_at").str.to_datetime(POST_TIME))
    return rows.with_columns(pl.col("taken", "uploaded").str.to_datetime(PHOTO_TIME))


if __name__ == "__main__":
    jobs = {"floor": floor, "dbscan": dbscan, "tf-idf": tf_idf, "generate": generate, "copy": copy}
    jobs[sys.argv[1]](*sys.argv[2:])
