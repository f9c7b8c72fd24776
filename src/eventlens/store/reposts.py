"""Who reposted which item, so that a repost that is read twice counts once."""

import json
import sqlite3

import polars as pl

from eventlens.read.model import REPOSTS

_LISTED = "IN (SELECT value FROM json_each(?))"


def record(
    db: sqlite3.Connection, reposts: pl.DataFrame, ids: pl.Series, leavers: pl.Series
) -> pl.DataFrame:
    """Keep the `reposts` of the items with these `ids`, and count all but the `leavers`'."""
    if reposts.height:
        known = reposts.filter(pl.col("id").is_in(ids.implode())).select("id", "by").drop_nulls()
        db.executemany("INSERT OR IGNORE INTO reposts VALUES (?, ?)", known.rows())
    counts = []
    if db.execute("SELECT 1 FROM reposts LIMIT 1").fetchone():
        query = f'SELECT id, count(*) FROM reposts WHERE id {_LISTED} AND "by" NOT {_LISTED}'
        counts = db.execute(f"{query} GROUP BY id", [_listed(ids), _listed(leavers)]).fetchall()
    return pl.DataFrame(counts, {"id": pl.String, "count": pl.Int64}, orient="row")


def counted(items: pl.DataFrame, counts: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """The items with `reposts` raised to their `counts`, and the rows that this changes."""
    if counts.is_empty() or items.is_empty():
        return items, pl.Series(dtype=pl.UInt32)
    stated = items.get_column("reposts", default=pl.repeat(None, items.height, eager=True))
    stated = stated.cast(pl.Int64) if stated.dtype == pl.Null else stated
    count = items["id"].replace_strict(counts["id"], counts["count"], default=0)
    higher = count > stated.cast(pl.Int64, strict=False).fill_null(0)
    reposts = count.cast(stated.dtype).zip_with(higher, stated)
    return items.with_columns(reposts=reposts), higher.arg_true()


def shared_by(db: sqlite3.Connection, users: pl.Series) -> pl.DataFrame:
    """All reposts of the items that any of these users reposted."""
    query = f'SELECT * FROM reposts WHERE id IN (SELECT id FROM reposts WHERE "by" {_LISTED})'
    rows = db.execute(query, [_listed(users)]).fetchall() if len(users) else []
    return pl.DataFrame(rows, REPOSTS, orient="row")


def lowered(
    items: pl.DataFrame, reposts: pl.DataFrame, void: pl.Series
) -> tuple[pl.DataFrame, pl.Series]:
    """The items without their `void` reposts, and the rows that this changes.

    A number above that of the known `reposts` is the network's own, and stays.
    """
    if not void.any() or "reposts" not in items.columns:
        return items, pl.Series(dtype=pl.UInt32)
    counts = reposts.with_columns(void=void).group_by("id").agg(known=pl.len(), void=pl.sum("void"))
    counts = items.select("id").join(counts, "id", "left", maintain_order="left")
    stated, left = items["reposts"].cast(pl.Int64, strict=False), counts["known"] - counts["void"]
    is_lower = ((stated <= counts["known"]) & (left < stated)).fill_null(False)
    numbers = left.cast(items["reposts"].dtype).zip_with(is_lower, items["reposts"])
    return items.with_columns(reposts=numbers), is_lower.arg_true()


def forget(db: sqlite3.Connection, column: str, values: pl.Series) -> None:
    """Drop the reposts with these values of "id" or "by"."""
    if len(values):
        db.execute(f'DELETE FROM reposts WHERE "{column}" {_LISTED}', [_listed(values)])


def _listed(values: pl.Series) -> str:
    return json.dumps(values.to_list())
