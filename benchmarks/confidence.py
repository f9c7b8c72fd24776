"""Whether an event's `confidence` is the share of its pairs of items that are right."""

import polars as pl

COLUMNS = ("Confidence", "Items", "Share of a set", "Mean confidence", "True precision")
EDGES = (0.0, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1.0)


def judge(truth: pl.DataFrame, found: pl.DataFrame) -> pl.DataFrame:
    """Each labelled item's `confidence`, and its B-cubed `precision` among the labelled items."""
    labels = truth.select(pl.col("id").cast(pl.String), label="event").unique("id", keep="first")
    rows = found.drop_nulls("confidence").join(labels, "id")
    return rows.select(
        "confidence", precision=pl.len().over("event", "label") / pl.len().over("event")
    )


def by_bin(sets: list[pl.DataFrame]) -> list[list[str]]:
    """Every set weighs the same, whatever its size."""
    rows = pl.concat(one.with_columns(weight=1 / (pl.len() * len(sets))) for one in sets)
    weight = pl.col("weight")
    bins = (
        rows.group_by(bin=pl.sum_horizontal(pl.col("confidence") >= e for e in EDGES[1:-1]))
        .agg(pl.len(), weight.sum(), pl.col("confidence", "precision").dot(weight) / weight.sum())
        .sort("bin")
    )
    return [
        [f"{EDGES[at]} to {EDGES[at + 1]}", f"{n:,}", f"{share:.1%}", f"{said:.3f}", f"{true:.3f}"]
        for at, n, share, said, true in bins.rows()
    ]
