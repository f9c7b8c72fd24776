"""The small programs that the speed benchmark runs as whole processes.

python -m benchmarks.jobs floor|dbscan INPUT.csv OUTPUT.parquet
python -m benchmarks.jobs generate ROWS OUTPUT.csv
"""

import sys

import polars as pl

SEED = 1000


def floor(source: str, target: str) -> None:
    """The least that any tool must do: read, parse the dates and write."""
    _read(source).write_parquet(target)


def dbscan(source: str, target: str) -> None:
    from benchmarks.peers import Rows, time_and_place

    items = _read(source)
    items.with_columns(event=time_and_place(Rows(items))).write_parquet(target)


def generate(rows: str, target: str) -> None:
    from eventlens.evaluate.simulator import simulate

    simulate(int(rows), seed=SEED).items.write_csv(target, datetime_format="%Y-%m-%d %H:%M:%S")


def _read(source: str) -> pl.DataFrame:
    numbers = {"lat": pl.Float64, "lon": pl.Float64}
    return pl.read_csv(source, infer_schema=False, schema_overrides=numbers).with_columns(
        pl.col("taken", "uploaded").str.to_datetime("%Y-%m-%d %H:%M:%S")
    )


if __name__ == "__main__":
    {"floor": floor, "dbscan": dbscan, "generate": generate}[sys.argv[1]](*sys.argv[2:])
