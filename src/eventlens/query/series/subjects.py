"""The candidates for a series: the events that go by one name."""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import polars as pl

from eventlens.base.event_columns import SEPARATOR
from eventlens.base.plain_names import PLAIN_NAMES
from eventlens.base.text.tokens import fold, squash
from eventlens.query.series.nodes import Node

MOST_EVENTS = 400  # Of one subject: the most significant.
PAIRED_TAGS, FIRST_TERMS, MOST_PHRASES = 4, 32, 60
HALF_STRESS = 12  # The rank of a term that counts half as much as the first.
PHRASE_STRESS = 0.35  # Later terms form no phrases.
SHORTEST_PIECE, VOWELS = 4, "[aeiou]"
# Tags run words together, so a plural's s can be anywhere. Numbers count the editions.
UNKEYED = r"s|[0-9]+"
ORDINAL = r"(?i)\b[0-9]+(?:st|nd|rd|th|e|er|[eè]re|[eè]me|º|ª)\b"
# A row's place among those of its `id`, which follow each other.
_ROW = pl.int_range(pl.len())
_RANK = _ROW - pl.when(pl.col("id").ne_missing(pl.col("id").shift())).then(_ROW).forward_fill()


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
    return squash(text.str.replace_all(ORDINAL, "")).str.replace_all(UNKEYED, "")


def _is_own_name() -> pl.Expr:
    """A holiday's name from the calendar comes back each year, whatever the photos show.

    An event's terms hold its name once, and a second time if its items say it too.
    """
    word = fold(pl.col("what")).str.extract(r"([a-z]{4,})").fill_null("")
    return (word == "") | (pl.col("terms").str.count_matches(word, literal=True) > 1)


def list_mentions(events: pl.DataFrame) -> pl.DataFrame:
    """Each `id` with each `key` that it says. Where the key is its name, `words` counts them."""
    events = events.select("id", "tags", "terms", what=what(events))
    events = events.filter(~pl.col("what").is_in(PLAIN_NAMES), _is_own_name())
    words = pl.col("what").str.split(" ")
    names = events.select("id", key=_key(pl.col("what")), words=words.list.len())
    tags = events.select("id", "tags").explode("tags").drop_nulls()
    tags = tags.select("id", key=_key(pl.col("tags")), rank=_RANK)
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
    """Each `id` with each `word` that other events have too, and the number of its `uses`; whether
    it is the event's `name` or a `phrase`; and its `stress`, which is 1 for the event's first."""
    key, stress = pl.col("key"), pl.col("stress")
    terms = pl.col("terms").str.splitn(";", 2).struct[1].str.split(" ").list.head(FIRST_TERMS)
    said = events.select("id", term=terms).explode("term")
    openings = _openings(events)
    own = (
        said.with_columns(stress=HALF_STRESS / (HALF_STRESS + _RANK))
        .join(_spellings(said["term"].unique(), openings), "term")
        .select("id", "word", "stress")
    )
    # A name's first two words, wherever they stand, say more than each does alone. Slips of
    # spelling are mostly in the vowels, and two words are telling without them.
    bare = [pl.col(column).str.replace_all(VOWELS, "") for column in ("key", "second")]
    phrases = openings.filter(pl.len().over("key") <= MOST_PHRASES).select(
        word=key.hash(),
        second=pl.col("second").hash(),
        both=(pl.max_horizontal(bare) + " " + pl.min_horizontal(bare)).hash(),
    )
    leading = own.filter(stress > PHRASE_STRESS).group_by("id", "word").agg(stress.max())
    seconds = leading.rename({"word": "second"}).join(phrases, "second", "semi")
    both = (
        leading.join(phrases, "word")
        .join(seconds, ["id", "second"])
        .select("id", word="both", stress=pl.min_horizontal(stress, "stress_right"), phrase=True)
    )
    names = mentions.select("id", word=key.hash(), name=pl.col("words") > 1)
    return (
        pl.concat([own, both, names], how="diagonal")
        .group_by("id", "word")
        .agg(pl.col("name", "phrase").any(), stress.max())
        .with_columns(stress.fill_null(0.5), uses=pl.len().over("word"))
        .filter(pl.col("uses") > 1)
    )


def _openings(events: pl.DataFrame) -> pl.DataFrame:
    """The `key` and `second` key of the words that names begin with."""
    words = pl.col("what").str.split(" ").list
    keys = {"key": _key(words.first()), "second": _key(words.get(1, null_on_oob=True))}
    return what(events).unique().to_frame("what").select(**keys).drop_nulls().unique()


def _spellings(terms: pl.Series, openings: pl.DataFrame) -> pl.DataFrame:
    """Each `term` with its `word`, and with the words of names that it runs together."""
    key, piece = pl.col("key"), pl.col("piece")
    whole = terms.to_frame().with_columns(key=pl.col("term").str.replace_all(UNKEYED, ""))
    known = pl.concat([openings["key"], openings["second"]]).unique()
    known = known.filter(known.str.len_bytes() >= SHORTEST_PIECE)
    pieces = (
        whole.filter(key.str.len_bytes() >= 2 * SHORTEST_PIECE)
        .with_columns(piece=key.str.extract_many(known.implode(), overlapping=True))
        .explode("piece")
        .filter(key.str.len_bytes() > piece.str.len_bytes() + 2)
        .filter(key.str.starts_with(piece).any().over("term"))
    )
    keys = pl.concat([whole, pieces.select("term", key=piece)])
    return keys.filter(key.str.len_bytes() > 2).select("term", word=key.hash())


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
