"""Who reposted which item, so that a repost that is read twice counts once."""

import json
import sqlite3

import polars as pl

_LISTED = "IN (SELECT value FROM json_each(?))"


def record(db: sqlite3.Connection, reposts: pl.DataFrame, ids: pl.Series) -> pl.DataFrame:
    """Keep the `reposts` of the items with these `ids`, and count all that are known of them."""
    if reposts.height:
        known = reposts.filter(pl.col("id").is_in(ids.implode())).select("id", "by").drop_nulls()
        db.executemany("INSERT OR IGNORE INTO reposts VALUES (?, ?)", known.rows())
    counts = []
    if db.execute("SELECT 1 FROM reposts LIMIT 1").fetchone():
        query = f"SELECT id, count(*) FROM reposts WHERE id {_LISTED} GROUP BY id"
        counts = db.execute(query, [json.dumps(ids.to_list())]).fetchall()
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


def forget(db: sqlite3.Connection, ids: pl.Series, users: pl.Series) -> None:
    for column, values in (("id", ids), ("by", users)):
        if len(values):
            listed = json.dumps(values.to_list())
            db.execute(f'DELETE FROM reposts WHERE "{column}" {_LISTED}', [listed])
