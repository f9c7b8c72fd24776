"""What, where and when each event was, and how much it matters."""

import numpy as np
import polars as pl

from eventlens.describe.dates import date_events
from eventlens.describe.keywords import find_keywords
from eventlens.describe.lexicon import WORTH, classify
from eventlens.describe.place import locate_events
from eventlens.describe.reach import audience, reach
from eventlens.describe.voices import find_voices
from eventlens.text.words import Words

SCHEMA = pl.Schema(
    {
        "event": pl.Int32,
        "name": pl.String,
        "start": pl.Datetime("us"),
        "end": pl.Datetime("us"),
        "items": pl.Int64,
        "users": pl.Int64,
        "lat": pl.Float64,
        "lon": pl.Float64,
        "place": pl.String,
        "tags": pl.List(pl.String),
        "reach": pl.String,
        "audience": pl.String,
        "significance": pl.Float64,
        "terms": pl.String,
    }
)


def describe_events(items: pl.DataFrame, words: Words, members: pl.DataFrame) -> pl.DataFrame:
    """A row of SCHEMA for each event of `members`, which is row-aligned with `items`."""
    if members["event"].null_count() == members.height:
        return SCHEMA.to_frame()
    voices = find_voices(items, members)
    dates = date_events(items, members["time"], voices)
    places = locate_events(items, members["time"], voices)
    k = find_keywords(words, voices, dates["start"].dt.epoch("d").to_numpy())
    event = np.repeat(np.arange(voices.events, dtype=np.int32), np.diff(k.starts))
    score = k.score * WORTH[classify(words.vocabulary)][k.terms]
    top = (
        pl.DataFrame({"event": event, "word": words.vocabulary.gather(k.terms), "score": score})
        .filter(pl.col("score") > 0)
        .sort("score", "word", descending=True)
        .group_by("event")
        .agg(tags=pl.col("word").head(8))
    )
    return (
        dates.hstack(places)
        .with_columns(
            event=pl.int_range(pl.len(), dtype=pl.Int32),
            items=np.diff(voices.row_starts),
            users=voices.total(voices.known),
        )
        .join(top, on="event", how="left", maintain_order="left")
        .with_columns(
            name=pl.concat_str(
                pl.col("tags").list.first(), "place", "when", separator=" · ", ignore_nulls=True
            ),
            tags=pl.col("tags").fill_null([]),
            reach=reach(pl.col("spread")),
            audience=audience(pl.col("users")),
            significance=pl.col("items").log1p() * (1 + pl.col("users")).sqrt(),
            terms=pl.col("tags").list.join(" ").fill_null(""),
        )
        .select(SCHEMA.names())
        .cast(SCHEMA)
    )
