"""When, where, by whom and in what words an event happened."""

from datetime import timedelta
from typing import Any

import polars as pl

from eventlens.base.text.lexicon import PLAIN, classify
from eventlens.base.text.tokens import MACHINE_TAG, strip_markup, tokenize
from eventlens.present.web.binning import over_space, over_time
from eventlens.query.course import days_of

BINS, GRID, CONTRIBUTORS, WORDS, MOST_DAYS = 60, 24, 100, 30, 1000


def details(members: pl.DataFrame) -> dict[str, list[dict[str, Any]]]:
    timed = members.select("time", "user").drop_nulls("time")
    activity = pl.DataFrame()
    if timed.height:
        start, end = timed["time"][0], timed["time"][-1] + timedelta(seconds=1)
        activity = over_time(timed, start, end, BINS, items=pl.len())
    tables = {
        "days": days_of(members).head(MOST_DAYS),
        "activity": activity,
        "contributors": _commonest(members["user"], CONTRIBUTORS),
        "points": over_space(members.select("lat", "lon"), None, GRID, items=pl.len()),
        "words": _commonest(words_of(members)["word"], WORDS),
    }
    return {name: table.to_dicts() for name, table in tables.items()}


def words_of(members: pl.DataFrame) -> pl.DataFrame:
    """Each `row` with each `word` of it, once: its tags, or else its title's telling words."""
    word = pl.col("word")
    tags = members.select(word=pl.col("tags").str.to_lowercase().str.split(","))
    tags = tags.with_row_index("row").explode("word").filter(~word.str.contains(MACHINE_TAG))
    untagged = members.select(strip_markup(pl.when(pl.col("tags").is_null()).then("title")))
    tokens = tokenize(untagged.to_series()).rename({"token": "word"})
    distinct = tokens["word"].unique()
    telling = distinct.filter(classify(distinct) == PLAIN)
    return pl.concat([tags, tokens.filter(word.is_in(telling.implode()))]).unique()


def _commonest(values: pl.Series, count: int) -> pl.DataFrame:
    counts = values.drop_nulls().value_counts(name="items")
    return counts.sort("items", values.name, descending=[True, False]).head(count)
