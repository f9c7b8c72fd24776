"""The events that are rising at a moment of a store's time, the most surprising first."""

import json

import polars as pl

from eventlens.base.text.tokens import fold
from eventlens.base.units import DAY_MICROSECONDS
from eventlens.query.now.posts import first_posts, latest_posts, sample_posts
from eventlens.query.now.surprise import (
    HOUR_MICROSECONDS,
    rate_stories,
    shared_words,
    weight_at,
    words_of,
)
from eventlens.store.identity import KEY
from eventlens.store.migrate import event_column
from eventlens.store.snapshot import EVENTS, Snapshot

# A curve covers the last hour.
POINTS, STEP_SECONDS = 12, 300
# Posts a little ahead of the moment are the newest of all.
AHEAD = 10 * 60 * 10**6
FEWEST_PEOPLE, LEAST_SURPRISE = 3, 0.5
# What bounds the work: the latest posts, the events looked into, and the samples of history.
RECENT_POSTS, CANDIDATES, EARLIER_POSTS, SAME_HOUR_POSTS = 300_000, 300, 16_000, 8_000
HISTORY_DAYS = 7
# The latest quarter of history, up to this, is left out: news should not become its own usual.
TOO_RECENT = 6 * HOUR_MICROSECONDS

FIRST = pl.Struct(
    {"id": pl.String, "user": pl.String, "time": pl.Datetime("us"), "text": pl.String}
)
RISING = pl.Schema(
    {
        "id": pl.Int64(),
        "surprise": pl.Float64(),
        "people": pl.Int64(),
        "usual": pl.Float64(),
        "words": pl.List(pl.String),
        "curve": pl.List(pl.Int64),
    }
)


def find_rising(
    store: Snapshot, time: int, fewest: int = FEWEST_PEOPLE, ahead: int = AHEAD
) -> pl.DataFrame:
    """One event for each rising story of which at least `fewest` people spoke in the last hour."""
    recent = latest_posts(store, (time - HOUR_MICROSECONDS + 1, time + ahead), RECENT_POSTS)
    recent = recent.with_columns(weight=weight_at(time))
    posts = _in_stories(store, recent).filter(pl.col("person").n_unique().over("story") >= fewest)
    if posts.is_empty():
        return RISING.to_frame()
    (oldest,) = store.db.execute("SELECT min(first) FROM files").fetchone()
    before = min(recent["time"][0] - 1, time - min((time - oldest) // 4, TOO_RECENT))
    earlier = sample_posts(store, [(time - HISTORY_DAYS * DAY_MICROSECONDS, before)], EARLIER_POSTS)
    days = [time - day * DAY_MICROSECONDS for day in range(1, HISTORY_DAYS + 1)]
    hours = [(day - HOUR_MICROSECONDS, day + HOUR_MICROSECONDS // 2) for day in days]
    crowd = recent.unique("person", keep="last")["weight"].sum()
    rated = rate_stories(
        shared_words(posts), float(crowd), earlier, sample_posts(store, hours, SAME_HOUR_POSTS)
    )
    # A story that has not been joined up yet has the same leading word twice.
    rated = rated.filter(
        pl.col("surprise") >= LEAST_SURPRISE, pl.col("words").list.first().is_first_distinct()
    )
    rising = rated.join(_count_people(posts, time), "story", maintain_order="left")
    return rising.rename({"event": "id"}).select(*RISING).cast(RISING)


def describe_rising(store: Snapshot, rising: pl.DataFrame, time: int) -> pl.DataFrame:
    """With each event's own columns, its `first` post, and its `age` in seconds."""
    ids = json.dumps(rising["id"].to_list())
    events = store.events("WHERE id IN (SELECT value FROM json_each(?))", [ids])
    start = pl.col("start").dt.epoch("us")
    firsts = first_posts(store, dict(events.select("id", start).drop_nulls().rows()))
    # Chatter at the same spot may have joined the event, so its first post must be on its subject.
    subject = pl.concat([rising.select("id", word="words"), events.select("id", word="tags")])
    subject = subject.explode("word").select(event="id", word=fold(pl.col("word")))
    on_subject = words_of(firsts).join(subject, ["event", "word"], "semi")[KEY].implode()
    firsts = firsts.sort(~pl.col(KEY).is_in(on_subject), "time", KEY).unique("event", keep="first")
    firsts = firsts.select(id="event", first=pl.struct(*FIRST.to_schema()).cast(FIRST))
    began = pl.coalesce(pl.col("first").struct["time"].dt.epoch("us"), start)
    return (
        rising.join(events, "id", maintain_order="left")
        .join(firsts, "id", "left", maintain_order="left")
        .select(*EVENTS, *list(RISING)[1:], "first", age=(time - began).clip(0) // 10**6)
    )


def _in_stories(store: Snapshot, recent: pl.DataFrame) -> pl.DataFrame:
    """The posts of the busiest events, with their `story`. Hidden items have no event."""
    voices = recent.drop_nulls("event").unique(["event", "person"], keep="last")
    events = voices.group_by("event").agg(pl.sum("weight").round(6), several=pl.len() > 1)
    busiest = events.top_k(CANDIDATES, by=["several", "weight", "event"])["event"].to_list()
    rows = store.db.execute(
        f"SELECT id, {event_column(store.db, 'story')} FROM events "
        "WHERE id IN (SELECT value FROM json_each(?))",
        [json.dumps(busiest)],
    )
    stories = pl.DataFrame(rows.fetchall(), {"event": pl.Int64, "story": pl.Int64}, orient="row")
    return recent.join(stories, "event", maintain_order="left")


def _count_people(posts: pl.DataFrame, time: int) -> pl.DataFrame:
    back = (time - pl.col("time")).clip(0) // (STEP_SECONDS * 10**6)
    points = [pl.col("person").filter(back == n).n_unique() for n in reversed(range(POINTS))]
    return (
        posts.group_by("story")
        .agg(
            *(point.alias(f"point{n}") for n, point in enumerate(points)),
            people=pl.col("person").n_unique(),
        )
        .select("story", "people", curve=pl.concat_list(pl.col("^point.*$")))
    )
