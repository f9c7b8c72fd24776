"""The stored events that a few scattered items may join: their users', and those most like them."""

import json
import sqlite3

import polars as pl

from eventlens.base.distances import km_to
from eventlens.base.text.tokens import tokenize
from eventlens.base.text.words import index_words
from eventlens.base.units import DAY_MICROSECONDS
from eventlens.describe.terms import extend_terms
from eventlens.detection.bursts import LONGEST_STEP_KM, SUBJECT_PAUSE
from eventlens.detection.times import judge_clocks
from eventlens.store.identity import KEY
from eventlens.store.large import is_large
from eventlens.store.writer import Writer

# The events taken for each user's day: by shared words, and by distance.
BY_WORDS, BY_PLACE = 3, 1
# Of those by words, only the ones that score at least this share of the best.
RIVAL = 0.7
# A word of more events than this points to none of them.
COMMON = 300
NEAR_DEGREES = 0.02
TEXTS_READ = 3  # Of each user's day.
# An event is detected and described again whenever its size passes a power of this.
STEP = 1.25

_DAYS = f"id, start / {DAY_MICROSECONDS}, end / {DAY_MICROSECONDS}"
# The events around each rounded latitude, longitude and day in a list, by a large store's index.
_NEAR = (
    "id IN (SELECT events.id FROM (SELECT json_extract(value, '$[0]') AS y, "
    "json_extract(value, '$[1]') AS x, json_extract(value, '$[2]') AS day FROM json_each(?) "
    "LIMIT -1) CROSS JOIN events INDEXED BY by_place "
    f"ON lat BETWEEN y - {NEAR_DEGREES + 0.005} AND y + {NEAR_DEGREES + 0.005} "
    f"AND abs(lon - x) <= {NEAR_DEGREES + 0.005} "
    f"AND day BETWEEN start / {DAY_MICROSECONDS} - 1 AND end / {DAY_MICROSECONDS} + 1)"
)


def find_partners(
    writer: Writer, items: pl.DataFrame, times: pl.DataFrame, margin: int
) -> tuple[pl.Series, pl.DataFrame]:
    """The ids of such events, and the memberships of the `items` that need no detection.

    `times` holds each `time` at which the item in a `row` may belong.
    """
    rows, db = writer.rows, writer.db
    near = rows.during(times["time"].to_numpy()[:, None] + [-2 * margin, 2 * margin])
    is_own = pl.col("user").is_in(items["user"].drop_nulls().unique().implode())
    own = rows.places(is_own, ["device", "lat", "lon"], near)
    continuing = _continuing(items.filter(pl.col(KEY) >= writer.next_key), own)
    joining = _leaving_alike(continuing, writer.events(continuing["event"].to_list()))
    found = [continuing.join(joining, KEY, "anti")["event"]]
    times = times.filter(~items[KEY][times["row"]].is_in(continuing[KEY].implode()))
    if times.height:
        outings = items[times["row"]].with_columns(day=times["time"] // DAY_MICROSECONDS)
        outings = outings.with_columns(outing=pl.struct("user", "day").rank("dense"))
        found += [_own(own, outings, margin), _by_words(db, outings), _by_place(db, outings)]
    return pl.concat(found).drop_nulls().unique(), joining


def grown(events: pl.DataFrame, joining: pl.DataFrame, items: pl.DataFrame) -> pl.DataFrame:
    """Those `events` that the `joining` ones of `items` enter, with their count and words."""
    events = events.join(joining.group_by(id="event").len(), "id")
    rows = items.join(joining.select(KEY, "event"), KEY)
    number = rows["event"].replace_strict(events["id"], range(events.height))
    terms = extend_terms(events["terms"], index_words(rows), number)
    return events.with_columns(pl.col("items") + pl.col("len"), terms).drop("len")


def _continuing(new: pl.DataFrame, own: pl.DataFrame) -> pl.DataFrame:
    """The memberships of `new` photos that carry on a burst among their users' `own` items."""
    clocks, camera = judge_clocks(new), ["user", "device"]
    is_photo = pl.col("device").is_not_null() | (pl.col("uploaded") != pl.col("taken"))
    shots = new.filter(is_photo, ~(clocks["blind"] | clocks["vague"]))
    shots, own = (
        table.drop_nulls(["user", "time"]).with_columns(pl.col("device").fill_null("")).sort("time")
        for table in (shots.select(KEY, *camera, "lat", "lon", time="taken"), own.drop(KEY))
    )
    nearest = shots.join_asof(
        own,
        on="time",
        by=camera,
        strategy="nearest",
        tolerance=f"{SUBJECT_PAUSE}s",
        check_sortedness=False,
    )
    km = km_to(pl.col("lat_right"), pl.col("lon_right"))
    near = nearest.filter(km.fill_null(0) <= LONGEST_STEP_KM).drop_nulls("event")
    return near.select(KEY, "burst", "time", "event")


def _leaving_alike(continuing: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """Those whose stored `events` keep their time span and about their size."""
    size = pl.col("items")
    is_alike = pl.col("time").is_between("start", "end").all() & (
        size.log(STEP).floor() == (size + pl.len()).log(STEP).floor()
    )
    joined = continuing.join(events, left_on="event", right_on="id")
    return joined.filter(is_alike.over("event")).select(continuing.columns)


def _own(own: pl.DataFrame, outings: pl.DataFrame, margin: int) -> pl.Series:
    apart = (pl.col("time").dt.epoch("d") - pl.col("day")).abs()
    days = outings.select("user", "day").unique()
    return own.join(days, "user").filter(apart <= margin // DAY_MICROSECONDS)["event"]


def _by_words(db: sqlite3.Connection, outings: pl.DataFrame) -> pl.Series:
    text = pl.concat_str("tags", "title", "description", separator=" ", ignore_nulls=True)
    texts = outings.select("outing", "day", text=text).unique(maintain_order=True)
    texts = texts.group_by("outing").head(TEXTS_READ)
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
    )
    query = f"SELECT {_DAYS} FROM events WHERE id IN (SELECT value FROM json_each(?))"
    days = db.execute(query, [json.dumps(holders["event"].unique().to_list())]).fetchall()
    events = pl.DataFrame(days, dict.fromkeys(("event", "first", "last"), int), orient="row")
    pairs = _at_the_time(said, holders.join(events, "event"), "token")
    scores = pairs.group_by("outing", "event").agg(score=(COMMON / pl.col("spread")).log().sum())
    return _best(scores.filter(pl.col("score") >= RIVAL * pl.max("score").over("outing")), BY_WORDS)


def _by_place(db: sqlite3.Connection, outings: pl.DataFrame) -> pl.Series:
    places = outings.select("outing", "day", "lat", "lon").drop_nulls().unique()
    band = ((pl.col("lat") + 90) // NEAR_DEGREES).cast(pl.Int64)
    places = pl.concat(places.with_columns(band=band + step) for step in (-1, 0, 1))
    among, values = "band IN (SELECT value FROM json_each(?))", places["band"].unique().to_list()
    if is_large(db):
        among, values = _NEAR, places.select(pl.col("lat", "lon").round(2), "day").unique().rows()
    query = (
        f"SELECT {_DAYS}, lat, lon, CAST((lat + 90) / {NEAR_DEGREES} AS INTEGER) AS band "
        f"FROM events WHERE {among}"
    )
    found = db.execute(query, [json.dumps(values)]).fetchall()
    schema = {"event": int, "first": int, "last": int, "lat": float, "lon": float, "band": int}
    pairs = _at_the_time(places, pl.DataFrame(found, schema, orient="row"), "band")
    apart = pl.max_horizontal((pl.col(a) - pl.col(f"{a}_right")).abs() for a in ("lat", "lon"))
    scores = pairs.filter(apart < NEAR_DEGREES).group_by("outing", "event")
    return _best(scores.agg(score=-apart.min()), BY_PLACE)


def _at_the_time(outings: pl.DataFrame, events: pl.DataFrame, on: str) -> pl.DataFrame:
    """The pairs that agree `on` this column, and lie no more than a day apart."""
    days = pl.int_ranges(pl.col("first") - 1, pl.col("last") + 2)
    return outings.join(events.with_columns(day=days).explode("day"), [on, "day"])


def _best(scores: pl.DataFrame, count: int) -> pl.Series:
    ranked = scores.sort(pl.col("score").round(6), "event", descending=True)
    return ranked.group_by("outing").head(count)["event"]
