"""What, where and when each event was, and how much it matters."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import polars as pl

from eventlens.base.event_columns import DESCRIPTION, type_weight
from eventlens.base.text.bags import bag_words
from eventlens.base.text.fingerprints import fingerprint
from eventlens.base.text.lexicon import classify
from eventlens.base.text.words import Words
from eventlens.describe.background import Background, Tally
from eventlens.describe.contributions import Contributions, find_contributions, sample_items
from eventlens.describe.dates import date_events
from eventlens.describe.headline import TINY, tell_events, tell_tiny_events
from eventlens.describe.keywords import find_keywords, weigh_against_best
from eventlens.describe.language import choose_dictionary, for_naming
from eventlens.describe.name import choose_names, join_name, name_by_tags, rank_tags
from eventlens.describe.passages import find_passages
from eventlens.describe.phrases import find_phrases
from eventlens.describe.place import locate_events
from eventlens.describe.posts import are_posts
from eventlens.describe.significance import audience, rate_events, reach
from eventlens.describe.spelling import spell_tags
from eventlens.describe.terms import (
    join_terms,
    list_entities,
    list_folders,
    list_tokens,
    list_words,
)
from eventlens.describe.wordless import name_by_calendar, name_documents
from eventlens.event_types.stored import TypeChooser

SCHEMA = pl.Schema({"event": pl.Int32(), **DESCRIPTION, "terms": pl.String()})


def describe_events(
    items: pl.DataFrame,
    words: Words,
    members: pl.DataFrame,
    type_chooser: TypeChooser | None = None,
    background: Background | None = None,
    trips: pl.Series | None = None,
) -> tuple[pl.DataFrame, Background]:
    """A row of SCHEMA for each event of `members`, and the background that these events make.

    `members` is row-aligned with `items`. With the `background` of a whole collection, any of its
    events get the rows that they got there. `trips` says of each whether it is a trip.
    """
    tally = Tally(background)
    if members["event"].null_count() == members.height:
        return SCHEMA.to_frame(), tally.own()
    type_chooser = type_chooser or TypeChooser()
    # The longest chain of steps runs here, and all others in order beside it.
    with ThreadPoolExecutor(1) as aside:
        contributions = find_contributions(items, members, aside)
        posts = are_posts(items, contributions, tally)
        dating = aside.submit(date_events, items, members["time"], contributions)
        classing = aside.submit(classify, words.vocabulary)
        locating = aside.submit(locate_events, items, words, contributions, posts, trips)
        tiny = posts & (np.diff(contributions.row_starts) <= TINY)
        quoting = aside.submit(tell_tiny_events, items, contributions, tiny)
        sample, sampled = sample_items(contributions, tally)
        # With a sample, one item of each contribution is enough to show how tags are spelled.
        shown = sample.entries[sample.starts[:-1]] if sampled else contributions.rows
        spelling = aside.submit(lambda: spell_tags(items["tags"][shown], words))
        read = replace(words, text=words.text.take(sample.entries, axis=0))
        bags = bag_words(read, sample.groups(), len(contributions.author))
        prints = fingerprint(words.vocabulary).value
        dates = dating.result()
        day = dates["start"].dt.epoch("d").fill_null(0).to_numpy()
        kind = classing.result()
        found = find_keywords(words, contributions, sample, bags, kind, prints, day, tally)

        dictionary = choose_dictionary(found, tally)
        telling = for_naming(found, words.vocabulary, dictionary)
        says = weigh_against_best(telling)
        places = locating.result()
        as_tag = aside.submit(
            tally.spelling, "tag", spelling.result(), words.vocabulary, prints, found.shared
        )
        ranking = aside.submit(
            lambda: rank_tags(telling, as_tag.result(), words, places, dictionary, tally)
        )
        passages = find_passages(
            items, words, contributions, sample, telling, says, posts, tiny, tally
        )
        tags = ranking.result()
        tags.first[quoting.result()["event"]] = -1  # Their headline names them.
        naming = aside.submit(
            name_by_tags, tags, as_tag.result(), words, found, passages, dictionary, posts, tally
        )
        listing = aside.submit(list_words, words, found, contributions)
        moments = dates["moments"].to_numpy()
        said = items.select("title", members["time"])
        rating = aside.submit(
            rate_events, contributions, bags, telling, moments, posts, said, tally
        )
        event = np.repeat(
            np.arange(contributions.events), np.diff(sample.starts[contributions.starts])
        )
        scoring = aside.submit(type_chooser.read, read, event, contributions.events)
        phrases = find_phrases(passages, telling, places["town"].to_numpy(), posts)
        told, quoted = tell_events(passages, telling, says, posts), quoting.result()
        what = choose_names(naming.result(), tags.value, phrases, told, quoted, places, trips)
        folders = list_folders(items["folder"], contributions)
        entities = list_entities(passages, contributions)
    sizes = pl.DataFrame(
        {
            "items": np.diff(contributions.row_starts),
            "users": contributions.total(contributions.known),
        }
    )
    types, seen = type_chooser.decide(scoring.result(), items, members, sizes)
    days = name_by_calendar(what.is_null(), dates, places["country"], posts)
    what = name_documents(items["kind"], contributions).fill_null(what).fill_null(days["feast"])
    what = what.fill_null(seen).fill_null(days["holiday"]).fill_null(days["plain"])
    # A quoted post adds no words.
    named = list_tokens(what.set(pl.Series(tiny), None))
    events = (
        dates.hstack([*places, *sizes, types])
        .with_columns(
            event=pl.int_range(pl.len()),
            name=join_name(what, posts if trips is None else posts | trips.to_numpy()),
            tags=tags.listed,
            reach=reach(pl.col("spread")),
            significance=type_weight(pl.col("type")) * pl.Series(rating.result()),
            confidence=_confidence(members, contributions),
            headline=what.clear(len(what)).scatter(*pl.concat([told[quoted.columns], quoted])),
            audience=audience(pl.col("users")),
            terms=join_terms(entities, named, listing.result(), places["terms"], folders),
        )
        .select(SCHEMA.names())
        .cast(SCHEMA)
    )
    return events, tally.own()


def _confidence(members: pl.DataFrame, contributions: Contributions) -> pl.Series:
    """The mean over each event's items that have one."""
    if "confidence" not in members.columns:
        return pl.Series(dtype=pl.Float64).clear(contributions.events)
    values = members["confidence"].cast(pl.Float64).to_numpy()[contributions.rows]
    starts, is_known = contributions.row_starts[:-1], ~np.isnan(values)
    total = pl.Series(np.add.reduceat(np.where(is_known, values, 0), starts))
    return (total / pl.Series(np.add.reduceat(is_known, starts))).fill_nan(None).round(3)
