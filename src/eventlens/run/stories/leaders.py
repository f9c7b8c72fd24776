"""The stored events that a window takes along, so that new items can join a story gone quiet."""

import polars as pl

from eventlens.base.event_columns import SEPARATOR
from eventlens.base.text.tokens import tokenize
from eventlens.base.units import DAY_MICROSECONDS
from eventlens.store.writer import Writer

REACH = 30 * DAY_MICROSECONDS  # As far as the detector looks for a story's events.
# Of the most significant events of that time, a few are taken.
CONSIDERED, TAKEN = 2_000, 8
# They bring at most so many items for each new one, and so many in all.
ITEMS_EACH, MOST_ITEMS = 30, 8_000
FEWEST_USERS = 3  # As in the index `by_several`.
TEXTS_READ = 2_000
# A word of more of the considered stories than this points to none.
COMMON = 10


def find_leaders(writer: Writer, fresh: pl.DataFrame, times: pl.Series) -> pl.Series:
    """The ids of the events whose names and tags the `fresh` items use most."""
    if times.is_empty() or fresh.is_empty():
        return pl.Series("event", dtype=pl.Int64)
    most = min(ITEMS_EACH * fresh.height, MOST_ITEMS)
    rows = writer.db.execute(
        "SELECT id, story, items, significance, name, tags FROM events WHERE start BETWEEN ? AND ? "
        f"AND users >= {FEWEST_USERS} AND +items <= {most} "
        f"ORDER BY +significance DESC, id LIMIT {CONSIDERED}",
        [times.top_k(1).item() - REACH, times.top_k(1).item() + REACH],
    ).fetchall()
    schema: dict[str, type] = dict.fromkeys(("event", "story", "items"), int)
    schema |= {"significance": float, "name": str, "tags": str}
    events = pl.DataFrame(rows, schema, orient="row")
    if events.is_empty():
        return events["event"]
    what = pl.col("name").str.split(SEPARATOR).list.first()
    held = _words(events, what, "tags")
    held = events[held["row"]].hstack([held["token"]])
    held = held.with_columns(stories=pl.col("story").n_unique().over("token"))
    said = _words(fresh.gather_every(-(-fresh.height // TEXTS_READ)), "tags", "title")
    shared = held.filter(pl.col("stories") <= COMMON).join(said["token"].value_counts(), "token")
    score = (pl.col("count").sqrt() / pl.col("stories")).sum().round(6)
    ranked = shared.group_by("event", "story", "items", "significance").agg(score=score)
    ranked = ranked.sort("score", "significance", "event", descending=True)
    taken = ranked.filter(pl.int_range(pl.len()).over("story") < 2).head(TAKEN)
    return taken.filter(pl.col("items").cum_sum() <= most)["event"]


def _words(table: pl.DataFrame, *columns: str | pl.Expr) -> pl.DataFrame:
    texts = table.select(pl.concat_str(*columns, separator=" ", ignore_nulls=True)).to_series()
    return tokenize(texts)["row", "token"].unique()
