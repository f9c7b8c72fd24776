"""What, where and when each event was, and how much it matters."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from eventlens.describe.dates import date_events
from eventlens.describe.keywords import find_keywords
from eventlens.describe.name import UNTITLED, name_events
from eventlens.describe.passages import find_passages
from eventlens.describe.place import locate_events
from eventlens.describe.reach import audience, reach
from eventlens.describe.significance import rate_events
from eventlens.describe.spelling import spell_tags
from eventlens.describe.terms import list_terms
from eventlens.describe.voices import find_voices, sample_items
from eventlens.text.words import Words

SCHEMA = pl.Schema(
    {
        "event": pl.Int32(),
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
        "significance": pl.Float64(),
        "terms": pl.String(),
    }
)


def describe_events(items: pl.DataFrame, words: Words, members: pl.DataFrame) -> pl.DataFrame:
    """A row of SCHEMA for each event of `members`, which is row-aligned with `items`."""
    if members["event"].null_count() == members.height:
        return SCHEMA.to_frame()
    voices = find_voices(items, members)
    sample = sample_items(voices)
    # Where only a sample is read, one item of each voice shows how its tags are spelled.
    sampled = len(sample.entries) < len(voices.rows)
    tags = items["tags"][sample.entries[sample.starts[:-1]] if sampled else voices.rows]
    with ThreadPoolExecutor(1) as aside:
        locating = aside.submit(locate_events, items, voices)
        spelling = aside.submit(spell_tags, tags, words)
        dates = date_events(items, members["time"], voices)
        found = find_keywords(words, voices, sample, dates["start"].dt.epoch("d").to_numpy())
        passages = find_passages(items, words, voices, sample, found)
    places = locating.result()
    names = name_events(found, passages, spelling.result(), words, places)
    what = pl.col("what").fill_null(UNTITLED)
    where = places.select(pl.concat_str("place", "country", separator=" ", ignore_nulls=True))
    return (
        dates.hstack(places)
        .hstack(names)
        .with_columns(
            event=pl.int_range(pl.len()),
            name=pl.concat_str(what, "place", "when", separator=" · ", ignore_nulls=True),
            items=np.diff(voices.row_starts),
            users=voices.total(voices.known),
            reach=reach(pl.col("spread")),
            significance=rate_events(voices, found, dates["moments"].to_numpy()),
            terms=list_terms(words, found, names["what"], where.to_series()),
        )
        .with_columns(audience=audience(pl.col("users")))
        .select(SCHEMA.names())
        .cast(SCHEMA)
    )
