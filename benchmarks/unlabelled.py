"""Figures that need no labels: joins between users, one account's posts, and replies."""

from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.datasets import FIRST_TEST_SEED
from eventlens.evaluate import chance
from eventlens.evaluate.real_sets import load_items, load_set
from eventlens.evaluate.simulator import PostKnobs, simulate_posts

CITIES = ("lyon/with-users", "lyon/with-titles", "cities/dresden", "cities/washington")
CITY_COLUMNS = (
    "Joins", "Largest crowd", "Chance share", "Joins outside 4–11 Dec", "Festival share",
)  # fmt: skip
ONE_ACCOUNT, STREAM, REPLIES = "sim-account", "posts/dutch-stream", "posts/replies"
SHARES = {
    ONE_ACCOUNT: "one account's unrelated posts in events of five or more",
    STREAM: "the same, for strangers' posts dealt out over a year",
    REPLIES: "replies parted from their parent",
}
POSTS, DAYS = 1000, 365

_TAKEN = pl.col("taken").dt
FESTIVAL_WEEK = ((_TAKEN.month() == 12) & _TAKEN.day().is_between(4, 11)).fill_null(False)


def load_city(data: Path, name: str) -> pl.DataFrame:
    """`lyon/with-titles` is the test of titles alone, so it loses its tags."""
    items = load_set(data, name)
    return items.with_columns(tags=pl.lit(None, pl.String)) if name == "lyon/with-titles" else items


def city_figures(name: str, items: pl.DataFrame, detect: chance.Detector) -> list[str]:
    events = detect(items)
    result = chance.check(items, detect, events=events, among=~FESTIVAL_WEEK)
    crowds = items.select("user", event=events).drop_nulls().unique().group_by("event").len()
    return [
        f"{result.joins:,}",
        f"{crowds['len'].max():,}",
        "" if result.chance_share is None else f"{result.chance_share:.1%}",
        f"{result.joins_among:,}" if name.startswith("lyon") else "",
        f"{festival_share(items, events):.1%}" if name == "lyon/with-users" else "",
    ]


def festival_share(items: pl.DataFrame, events: pl.Series) -> float:
    """The share of photos tagged for the Fête des Lumières that lie in their year's main event."""
    folded = pl.col("tags").str.to_lowercase().str.normalize("NFKD").str.replace_all(r"\pM", "")
    counts = (
        items.with_columns(event=events, year=_TAKEN.year())
        .filter(
            FESTIVAL_WEEK,
            pl.col("year").is_between(2007, 2013),
            folded.str.split(",").list.contains("fetedeslumieres"),
        )
        .group_by("year", "event")
        .len()
    )
    largest = counts.group_by("year").agg(pl.col("len").max())
    return int(largest["len"].sum()) / int(counts["len"].sum())


def share_of(name: str, data: Path, detect: chance.Detector) -> float:
    """The figure that `SHARES` describes."""
    if name == REPLIES:
        items = load_set(data, name)
        return parted_replies(items, detect(items))
    if name == STREAM:
        return in_events_of_five(detect(as_one_account(load_set(data, name))))
    knobs = PostKnobs(accounts=1, chatter=1)
    posts = simulate_posts(POSTS, seed=FIRST_TEST_SEED, days=DAYS, knobs=knobs)
    return in_events_of_five(detect(load_items(posts.items)))


def as_one_account(stream: pl.DataFrame) -> pl.DataFrame:
    """A post from each of many people, as if one had written them all at random times."""
    posts = stream.unique("user", keep="first", maintain_order=True).head(POSTS)
    seconds = pl.Series(np.random.default_rng(0).integers(DAYS * 86_400, size=posts.height))
    taken = pl.col("taken").min() + pl.duration(seconds=seconds)
    return load_items(posts.select(text="title", user=pl.lit("one"), created_at=taken))


def in_events_of_five(events: pl.Series) -> float:
    sizes = events.drop_nulls().unique_counts()
    return int(sizes.filter(sizes >= 5).sum()) / len(events)


def parted_replies(items: pl.DataFrame, events: pl.Series) -> float:
    """Of the replies whose parent is among the items."""
    found = items.select("id", "reply_to", event=events)
    replies = found.join(found, left_on="reply_to", right_on="id")
    return float((replies["event"] != replies["event_right"]).fill_null(True).mean())
