"""Which posts a stream's deletes apply to.

A delete names a post's `id`, its `user` or both, and spares what arrived after `until`. Changes to
an account's privacy are rows of the same table, so that a store remembers them in the same way.
"""

import polars as pl
import polars.selectors as cs

FOREVER = 2**62
"""The `until` of a delete whose id is never used again, as on Mastodon."""
POSTS_ONLY = FOREVER + 1
"""From this `until` on, only a network's posts are meant: Twitter's numbers recur in any table.

An account that turned private has this plus the time at which it did.
"""
PUBLIC_AGAIN = "!public"
"""In place of an id: the user turned public at the time `until`."""
NO_PLACES = "!places"
"""In place of an id: the user took the places off their tweets, up to the id `until`."""
ACCOUNT_MARKS = (PUBLIC_AGAIN, NO_PLACES)

_UNTIL = pl.col("until")
_IS_PRIVATE = pl.col("id").is_null() & (_UNTIL >= POSTS_ONLY)


def is_deleted(items: pl.DataFrame, deleted: pl.DataFrame) -> pl.Series:
    gone = pl.repeat(False, items.height, eager=True)
    if deleted.is_empty() or items.is_empty():
        return gone
    names = cs.by_name("id", "user", "arrived", require_all=False)
    posts = items.select(names, is_post=_is_post(items)).with_row_index()
    # As text, which the column is once it shares a store with a table's own.
    text = pl.col("arrived").cast(pl.String) if "arrived" in items.columns else pl.lit("")
    arrived = text.str.replace("T", " ").str.to_datetime("%F %T%.f", time_unit="us", strict=False)
    applies = (arrived.dt.epoch("us").fill_null(0) <= _UNTIL) & (pl.col("is_post") | "any_item")
    deleted = _ending_privacy(deleted.with_columns(any_item=_UNTIL < POSTS_ONLY), deleted)
    for on, unnamed in ((["id", "user"], []), (["id"], ["user"]), (["user"], ["id"])):
        deletes = deleted.filter(True, *(pl.col(name).is_null() for name in unnamed))
        gone = gone.scatter(posts.join(deletes, on).filter(applies)["index"], True)
    return gone


def is_private(items: pl.DataFrame, deleted: pl.DataFrame) -> pl.Series:
    """Which items go because their account is private."""
    hiding = _IS_PRIVATE | (pl.col("id") == PUBLIC_AGAIN)
    return is_deleted(items, deleted.filter(hiding))


def without_privacy(deleted: pl.DataFrame) -> pl.DataFrame:
    """The deletes that apply when private posts are asked for."""
    return deleted.filter(~_IS_PRIVATE)


def deleted_users(deleted: pl.DataFrame) -> pl.Series:
    return deleted.filter(pl.col("id").is_null())["user"].drop_nulls()


def placeless_users(deleted: pl.DataFrame) -> pl.Series:
    return deleted.filter(id=NO_PLACES)["user"]


def without_places(items: pl.DataFrame, deleted: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """The items less the places that their users took back, and the rows that this changes."""
    places = [name for name in ("lat", "lon", "place") if name in items.columns]
    if not places or items.is_empty() or placeless_users(deleted).is_empty():
        return items, pl.Series(dtype=pl.UInt32)
    is_meant = pl.col("id").cast(pl.Int64, strict=False) <= _latest(deleted, NO_PLACES)
    has_place = pl.any_horizontal(pl.col(places).is_not_null())
    rows = items.select((is_meant & has_place & _is_post(items)).fill_null(False)).to_series()
    return items.with_columns(pl.when(~rows).then(pl.col(places)).name.keep()), rows.arg_true()


def _is_post(items: pl.DataFrame) -> pl.Expr:
    return pl.col("network").is_not_null() if "network" in items.columns else pl.lit(False)


def _ending_privacy(rows: pl.DataFrame, deleted: pl.DataFrame) -> pl.DataFrame:
    """What an account posts after it turns public again is read."""
    public = _latest(deleted, PUBLIC_AGAIN)
    has_ended = _IS_PRIVATE & (public > _UNTIL - POSTS_ONLY)
    return rows.with_columns(until=pl.when(has_ended).then(public).otherwise(_UNTIL))


def _latest(deleted: pl.DataFrame, mark: str) -> pl.Expr:
    """For each row, the largest `until` that its user has with this mark."""
    marks = deleted.filter(id=mark).group_by("user").agg(_UNTIL.max())
    if marks.is_empty():
        return pl.lit(None, pl.Int64)
    return pl.col("user").replace_strict(marks["user"], marks["until"], default=None)
