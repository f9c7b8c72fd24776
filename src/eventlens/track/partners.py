"""The stored events that a few scattered items may join: their users', and those most like them."""

import json
import sqlite3

import polars as pl

from eventlens.store.rows import Rows
from eventlens.text.tokens import tokenize
from eventlens.track.window import DAY, MARGIN

# The events taken for each user's day: by shared words, and by distance.
BY_WORDS, BY_PLACE = 4, 2
# A word of more events than this points to none of them.
COMMON = 1000
NEAR_DEGREES = 0.02

_EVENTS = pl.Schema({"event": int, "first": int, "last": int, "lat": float, "lon": float})


def find_partners(
    rows: Rows, db: sqlite3.Connection, items: pl.DataFrame, times: pl.DataFrame
) -> pl.Series:
    """The ids of such events. `times` holds each `time` at which the item in a `row` may belong."""
    outings = items[times["row"]].with_columns(day=times["time"] // DAY)
    outings = outings.with_columns(outing=pl.struct("user", "day").rank("dense"))
    stored = db.execute(f"SELECT id, start / {DAY}, end / {DAY}, lat, lon FROM events").fetchall()
    events = pl.DataFrame(stored, _EVENTS, orient="row")
    found = [_own(rows, outings), _by_words(db, outings, events), _by_place(outings, events)]
    return pl.concat(found).drop_nulls().unique()


def _own(rows: Rows, outings: pl.DataFrame) -> pl.Series:
    days = outings.select("user", "day").drop_nulls().unique()
    own = rows.places(pl.col("user").is_in(days["user"].implode()))
    apart = (pl.col("time").dt.epoch("d") - pl.col("day")).abs()
    return own.join(days, "user").filter(apart <= MARGIN // DAY)["event"]


def _by_words(db: sqlite3.Connection, outings: pl.DataFrame, events: pl.DataFrame) -> pl.Series:
    text = pl.concat_str("tags", "title", "description", separator=" ", ignore_nulls=True)
    texts = outings.select("outing", "day", text=text).unique()
    tokens = tokenize(texts["text"])
    said = texts[tokens["row"]].select("outing", "day", tokens["token"]).unique()
    query = (
        "SELECT value, (SELECT json_group_array(rowid) FROM (SELECT rowid FROM search "
        f"WHERE search MATCH json_quote(value) LIMIT {COMMON})) FROM json_each(?)"
    )
    found = db.execute(query, [json.dumps(said["token"].unique().to_list())]).fetchall()
    holders = (
        pl.DataFrame(found, {"token": str, "event": str}, orient="row")
        .with_columns(pl.col("event").str.json_decode(pl.List(pl.Int64)))
        .with_columns(spread=pl.col("event").list.len())
        .filter(pl.col("spread").is_between(1, COMMON - 1))
        .explode("event")
        .join(events, "event")
    )
    scores = _at_the_time(said, holders, ["token"]).group_by("outing", "event")
    return _best(scores.agg(score=(COMMON / pl.col("spread")).log().sum()), BY_WORDS)


def _by_place(outings: pl.DataFrame, events: pl.DataFrame) -> pl.Series:
    band = (pl.col("lat") // NEAR_DEGREES).cast(pl.Int64)
    places = outings.select("outing", "day", "lat", "lon").drop_nulls().unique()
    places = pl.concat(places.with_columns(band=band + step) for step in (-1, 0, 1))
    pairs = _at_the_time(places, events.drop_nulls().with_columns(band=band), ["band"])
    apart = pl.max_horizontal((pl.col(a) - pl.col(f"{a}_right")).abs() for a in ("lat", "lon"))
    scores = pairs.filter(apart < NEAR_DEGREES).group_by("outing", "event")
    return _best(scores.agg(score=-apart.min()), BY_PLACE)


def _at_the_time(outings: pl.DataFrame, events: pl.DataFrame, on: list[str]) -> pl.DataFrame:
    """The pairs that agree `on` these columns, and lie no more than a day apart."""
    days = pl.int_ranges(pl.col("first") - 1, pl.col("last") + 2)
    return outings.join(events.with_columns(day=days).explode("day"), [*on, "day"])


def _best(scores: pl.DataFrame, count: int) -> pl.Series:
    ranked = scores.sort(pl.col("score").round(6), "event", descending=True)
    return ranked.group_by("outing").head(count)["event"]
