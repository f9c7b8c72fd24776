"""The columns that describe an event, as they are computed and as they are stored."""

import polars as pl

from eventlens.base.choices import NON_EVENT
from eventlens.base.story_ids import PREFIX

SEPARATOR = " · "  # In a name, between what an event was, where and when.
MARK = " ;; "  # In an event's search terms, before the words of a name that a user gave it.

DESCRIPTION = pl.Schema(
    {
        "name": pl.String(),
        "start": pl.Datetime("us"),
        "end": pl.Datetime("us"),
        "items": pl.Int64(),
        "users": pl.Int64(),
        "lat": pl.Float64(),
        "lon": pl.Float64(),
        "place": pl.String(),
        "tags": pl.List(pl.String),
        "reach": pl.String(),
        "audience": pl.String(),
        "type": pl.String(),
        "significance": pl.Float64(),
        "confidence": pl.Float64(),
        # The time of the first item, which is before `start` if that one is a stray.
        "earliest": pl.Datetime("us"),
        "headline": pl.String(),
    }
)
TRIP, TOPIC = "trip", "topic"  # The kinds of story.


def story_ids(numbers: pl.Expr) -> pl.Expr:
    return numbers.cast(pl.String).str.replace("^", PREFIX)


def story_numbers(ids: pl.Expr) -> pl.Expr:
    return ids.str.strip_prefix(PREFIX).cast(pl.Int64)


def type_weight(type: pl.Expr) -> pl.Expr:
    """A factor of `significance`. Powers of two, so that an edit can take one out exactly."""
    return pl.when(type == NON_EVENT).then(0.25).otherwise(1.0)
