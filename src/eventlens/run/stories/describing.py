"""Describe stories of several events: from a sample of their items, and their events' rows."""

from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from eventlens.base.event_columns import TRIP, type_weight
from eventlens.store.snapshot import STORIES

if TYPE_CHECKING:
    from eventlens.describe.background import Background

ROWS = pl.Schema({**STORIES, "id": pl.Int64(), "terms": pl.String()})
# About so many of a story's items are read, and so many times the root of their number besides.
FEWEST_READ, READ_PER_ROOT = 100, 8
_DRAWS = 1 << 20


class Sample(NamedTuple):
    items: pl.DataFrame
    """As for describing."""
    members: pl.DataFrame
    """Row for row: the `story`, `burst` and `time`."""
    users: pl.DataFrame
    """Each `story` with the hash of each `user` in it, whether they are in the sample or not."""

    def where(self, story: pl.Expr) -> "Sample":
        kept = self.members.select(story).to_series()
        return Sample(self.items.filter(kept), self.members.filter(kept), self.users.filter(story))


def rates_of(events: pl.DataFrame) -> pl.DataFrame:
    """Each `event` of a story of several, with its `story` and the `rate` at which to sample."""
    size = pl.col("items").sum().over("story")
    rate = (FEWEST_READ + READ_PER_ROOT * size.sqrt()) / size
    return events.drop_nulls("kind").select("event", "story", rate=rate)


def draw(items: pl.DataFrame, rates: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The `row` and `story` of those `items` that are read, and `Sample.users`.

    `items` has `id`, `user` and `event`. The draw is by id, so any part gives its share of it.
    """
    rows = items.select("id", "user", pl.col("event").cast(pl.Int64)).with_row_index("row")
    rows = rows.join(rates, "event", maintain_order="left")
    drawn = rows.filter(pl.col("id").hash() % _DRAWS < pl.col("rate") * _DRAWS)
    users = rows.drop_nulls("user").select("story", pl.col("user").hash()).unique()
    return drawn["row", "story"], users


def sample_of(items: pl.DataFrame, members: pl.DataFrame, rates: pl.DataFrame) -> Sample:
    drawn, users = draw(items["id", "user"].hstack([members["event"]]), rates)
    own = members.select(pl.col("burst").cast(pl.Int64), "time")[drawn["row"]]
    return Sample(items[drawn["row"]], own.hstack([drawn["story"]]), users)


def stack_samples(samples: list[Sample]) -> Sample:
    return Sample(*(pl.concat(some, how="diagonal_relaxed") for some in zip(*samples, strict=True)))


def describe_stories(
    sample: Sample, placed: pl.DataFrame, events: pl.DataFrame, background: "Background | None"
) -> pl.DataFrame:
    """ROWS, for the stories of the `sample`. `placed` is `Regrouping.events`."""
    from eventlens.base.text.words import index_words
    from eventlens.describe import describe_events
    from eventlens.describe.significance import audience

    if sample.items.is_empty():
        return ROWS.to_frame()
    numbers = sample.members["story"].unique().sort()
    whole = numbers.to_frame().join(_sum_events(placed, events), "story", maintain_order="left")
    users = sample.users.unique().group_by("story").len("all_users")
    whole = whole.join(users, "story", "left", maintain_order="left")
    dense = pl.col("story").rank("dense").cast(pl.Int32) - 1
    members, items = sample.members.select("burst", "time", event=dense), sample.items.rechunk()
    rows = describe_events(
        items, index_words(items), members, None, background, trips=whole["kind"] == TRIP
    )[0].hstack(whole)

    people = pl.col("all_users").fill_null(0)
    # Significance grows as the root of the people, of whom a sample shows only some.
    scale = (people.clip(1) / pl.col("users").clip(1)).sqrt() / type_weight(pl.col("type"))
    significance = (pl.col("significance") * scale * type_weight(pl.col("main_type"))).round(3)
    has_strays = pl.col("start") > pl.col("earliest")
    return (
        rows.with_columns(
            id="story",
            items="all_items",
            users=people,
            audience=audience(people),
            start=pl.when(has_strays).then("start").otherwise("first"),
            earliest="first",
            end="last",
            type="main_type",
            confidence="mean_confidence",
            significance=pl.max_horizontal(significance, "most_significance"),
        )
        .select(ROWS.names())
        .cast(ROWS)
    )


def _sum_events(placed: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    own = placed.drop_nulls("kind").select("story", "kind", id="event")
    own, size = own.join(events.drop("story"), "id").sort("id"), pl.col("items")
    types = own.group_by("story", "type").agg(size.sum()).sort("items", "type")
    confidence = (pl.col("confidence") * size).sum() / size.filter(pl.col("confidence") >= 0).sum()
    sums = own.group_by("story").agg(
        pl.first("kind"),
        events=pl.len(),
        all_items=size.sum(),
        first=pl.min("earliest"),
        last=pl.max("end"),
        mean_confidence=confidence.fill_nan(None).round(3),
        most_significance=pl.max("significance"),
    )
    return sums.join(types.unique("story", keep="last").select("story", main_type="type"), "story")
