"""Carry events' ids from one detection to the next."""

from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class EventIds:
    ids: pl.Series  # The id of each detected event, by its number.
    redirects: list[tuple[int, int]]  # An id that ends, and the id that took most of its items.
    next_id: int


def assign_ids(before: pl.Series, found: pl.Series, next_id: int) -> EventIds:
    """Give ids to the events `found` for all items, of which the first had the ids `before`.

    An id follows most of its items. Where several ids meet, the one that brings the most items
    stays, or else the oldest. Events that get none take ids that were never used.
    """
    return follow_moves(count_moves(before, found), found.drop_nulls().n_unique(), next_id)


def count_moves(before: pl.Series, found: pl.Series) -> pl.DataFrame:
    """How many items went from each `old` id to each `number`."""
    moves = pl.DataFrame({"old": before, "number": found.head(len(before)).cast(pl.Int64)})
    return moves.drop_nulls().group_by("old", "number").len()


def follow_moves(moves: pl.DataFrame, count: int, next_id: int) -> EventIds:
    moves = (
        moves.sort("len", "old", "number", descending=[True, False, False])
        .unique("old", keep="first", maintain_order=True)
        .with_columns(heir=pl.col("old").first().over("number"))
    )
    heirs = moves.filter(pl.col("old") == pl.col("heir"))
    ids = pl.repeat(None, count, dtype=pl.Int64, eager=True).scatter(heirs["number"], heirs["old"])
    fresh = ids.is_null().cum_sum().cast(pl.Int64) + (next_id - 1)
    return EventIds(
        ids.fill_null(fresh),
        moves.filter(pl.col("old") != pl.col("heir")).select("old", "heir").rows(),
        next_id + ids.null_count(),
    )
