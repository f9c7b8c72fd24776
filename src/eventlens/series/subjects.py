"""The candidates for a series: the events that go by one name."""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import polars as pl

from eventlens.event_columns import SEPARATOR
from eventlens.series.nodes import Node
from eventlens.text.tokens import squash

MOST_EVENTS = 400  # Of one subject: the most significant.
PAIRED_TAGS, FIRST_TERMS, MOST_PHRASES = 4, 28, 60
# Tags run words together, so a plural's s can be anywhere. Numbers count the editions.
UNKEYED = r"s|[0-9]+"


class Subject(NamedTuple):
    nodes: list[Node]  # In order of time.
    named: set[int]  # The events with it as their name. The others only mention it.
    words: int


def what(events: pl.DataFrame) -> pl.Series:
    """Each name without its place, date and year."""
    name = pl.col("name").str.split(SEPARATOR).list.first()
    bare = name.str.replace_all(r"[ ,'’]*\b(19|20)\d\d\b", "").str.strip_chars(" ,-–")
    return events.select(pl.when(bare != "").then(bare).otherwise(name)).to_series()


def _key(text: pl.Expr) -> pl.Expr:
    return squash(text).str.replace_all(UNKEYED, "")


def list_mentions(events: pl.DataFrame) -> pl.DataFrame:
    """Each `id` with each `key` that it says. Where the key is its name, `words` counts them."""
    events = events.with_columns(what=what(events)).filter(pl.col("what") != "Untitled")
    words = pl.col("what").str.split(" ")
    names = events.select("id", key=_key(pl.col("what")), words=words.list.len())
    tags = events.select("id", "tags").explode("tags").drop_nulls()
    tags = tags.select("id", key=_key(pl.col("tags")), rank=pl.int_range(pl.len()).over("id"))
    # People shorten a name, add to it, or split it over several tags.
    openings = [
        events.filter(words.list.len() > n).select("id", key=_key(words.list.head(n).list.join("")))
        for n in (2, 3, 4)
    ]
    ranked = [tags.filter(pl.col("rank") == rank) for rank in range(PAIRED_TAGS)]
    pairs = [
        a.join(b, "id").select("id", key=pl.col("key") + pl.col("key_right"))
        for a, b in permutations(ranked, 2)
    ]
    written = pl.concat([names.drop("words"), tags.drop("rank"), *openings])
    said = pl.concat([written, pl.concat(pairs).join(written, "key", "semi")]).unique()
    return said.filter(pl.col("key").str.len_bytes() > 2).join(names, ["id", "key"], "left")


def list_words(events: pl.DataFrame, mentions: pl.DataFrame) -> pl.DataFrame:
    """Each `id` with each `word` that other events have too, the number of its `uses`, and
    whether it is the event's `name`."""
    terms = pl.col("terms").str.replace_all(rf"^[^;]*;|{UNKEYED}", "").str.split(" ")
    own = events.select("id", key=terms.list.head(FIRST_TERMS)).explode("key")
    own = own.filter(pl.col("key").str.len_bytes() > 2).unique()
    # A name's first two words, wherever they stand, say more than each does alone.
    opening = pl.col("what").str.split(" ")
    phrases = (
        what(events)
        .to_frame("what")
        .select(key=_key(opening.list.first()), second=_key(opening.list.get(1, null_on_oob=True)))
        .unique()
        .filter(pl.len().over("key") <= MOST_PHRASES)
    )
    both = own.join(phrases, "key").join(own.rename({"key": "second"}), ["id", "second"], "semi")
    both = both.select(
        "id", key=pl.max_horizontal("key", "second") + pl.min_horizontal("key", "second")
    )
    return (
        pl.concat([own, both, mentions], how="diagonal")
        .group_by("id", word=pl.col("key").hash())
        .agg(name=(pl.col("words") > 1).any())
        .with_columns(uses=pl.len().over("word"))
        .filter(pl.col("uses") > 1)
    )


def find_subjects(
    events: pl.DataFrame, mentions: pl.DataFrame, nodes: dict[int, Node]
) -> Iterator[Subject]:
    groups = (
        mentions.join(mentions.drop_nulls("words"), "key", "semi")
        .join(events.select("id", "significance"), "id")
        .sort("significance", "id", descending=[True, False])
        .group_by("key")
        .agg(
            pl.col("id").head(MOST_EVENTS),
            named=pl.col("id").filter(pl.col("words").is_not_null()),
            words=pl.max("words"),
        )
        .filter(pl.col("named").list.len() > 1)
        .sort("key")
    )
    for _, ids, named, count in groups.iter_rows():
        yield Subject(sorted(nodes[id] for id in ids), set(named), count)
