"""What each event was, in its own words: a written phrase, or its best tags spelled out."""

from typing import NamedTuple

import numpy as np
import polars as pl

from eventlens.base.event_columns import SEPARATOR
from eventlens.base.plain_names import UNTITLED as UNTITLED
from eventlens.base.ranks import Best, find_best, gather, join_groups
from eventlens.base.text.distinct import number_distinct
from eventlens.base.text.frequencies import Dictionary
from eventlens.base.text.lexicon import JOINING, JUNK, PLAIN
from eventlens.base.text.tokens import UNSPACED, squash
from eventlens.base.text.words import Words
from eventlens.describe.background import Tally, pair_keys
from eventlens.describe.headline import WIDE
from eventlens.describe.keywords import LAST_RESORT, Keywords
from eventlens.describe.passages import Passages
from eventlens.describe.place import names_country, names_town
from eventlens.describe.spelling import capitalize, restore

TOP_TAGS = 8
# A lone word gets the next tag beside it if that has this share of its score.
SECOND_TAG = 0.4
# A tag that contains the best one takes its place if it has this share of its score.
FULLER_TAG = 0.2
# Two tags say one thing when they lead so many events together, and this share of the rarer's.
TWIN_EVENTS, TWIN_SHARE = 3, 0.25
# A hashtag heads the clause that names posts when it has this share of the clause's best score.
HEADING_TAG = 0.9
# A long Chinese hashtag is a headline in itself, and takes the place of the clause at this share.
TOPIC_TAG = 0.4
SHORTEST_CLAUSE = 13  # In bytes. A shorter one adds nothing to that hashtag.
# What the name of the event's own region keeps of its score.
REGION_TAG = 0.2
# A phrase that holds the best tag says more than it, and needs only this share of its value.
FULLER_PHRASE = 0.7
LONGEST_PAIR, LONGEST_WHAT = 32, 72
_WITH_ARTICLE = r"(^| and )(?:The )?(United \w+|Netherlands|Philippines|Bahamas|Maldives|Gambia)"
_JOINERS = f"(?: (?:{'|'.join(JOINING)}))"


class Tags(NamedTuple):
    """Of each event: its top tags, the terms of those that may name it (or -1), and their value."""

    listed: pl.Series
    first: np.ndarray
    second: np.ndarray
    value: np.ndarray


def rank_tags(
    found: Keywords,
    as_tag: pl.Series,
    words: Words,
    places: pl.DataFrame,
    dictionary: Dictionary,
    tally: Tally,
) -> Tags:
    """`as_tag` spells the terms that are tags."""
    top, score = _find_top_tags(found, as_tag, words)
    terms = found.terms[top.entries]
    prints, where = found.prints[terms], places.select("town", "country")[top.groups()]
    local = names_town(prints, where["town"].to_numpy(), parts=True)
    local |= names_country(prints, where["country"])
    # Many events have one tag in one place, so each such pair is looked at once.
    place, areas = number_distinct(places["terms"])
    pairs, which = np.unique(
        (place[top.groups()] + 1).astype(np.int64) << 32 | terms, return_inverse=True
    )
    around, tag = gather(areas, (pairs >> 32) - 1), words.vocabulary[pairs.astype(np.int32)]
    # Only a long tag may be several of the place's words, run together.
    is_region = (" " + around + " ").str.contains(pl.lit(" " + tag + " "), literal=True)
    long = (tag.str.len_chars() >= 10).arg_true()
    joined = around[long].str.replace_all(" ", "", literal=True)
    is_region = is_region.scatter(long, joined.str.contains(pl.lit(tag[long]), literal=True))
    fit = ((found.kind[terms] == PLAIN) & ~local) * np.where(
        is_region.fill_null(False), REGION_TAG, 1
    )[which]
    listed = join_groups(as_tag[terms], top.starts, ",").str.split(",").fill_null([])
    return Tags(
        listed,
        *_choose_tags(top, terms, score * fit, words.vocabulary, found.prints, dictionary, tally),
    )


def name_by_tags(
    tags: Tags,
    as_tag: pl.Series,
    words: Words,
    found: Keywords,
    passages: Passages,
    dictionary: Dictionary,
    posts: np.ndarray,
    tally: Tally,
) -> pl.Series:
    second = np.where(posts, -1, tags.second)
    wanted = np.flatnonzero(np.bincount(np.append(tags.first, second) + 1)[1:])
    own = restore(wanted, words, as_tag, found, passages, dictionary)
    every = np.ones(len(wanted), np.bool_)
    names = tally.spelling("tag name", own, words.vocabulary[wanted], found.prints[wanted], every)
    spelled = as_tag.clone().scatter(wanted, names)
    lead, follower = gather(spelled, tags.first), gather(spelled, second)
    both = lead + ", " + follower
    return both.set(lead.str.contains(" ") | (both.str.len_chars() > LONGEST_PAIR), None).fill_null(
        lead
    )


def choose_names(
    by_tags: pl.Series,
    value: np.ndarray,
    phrases: pl.DataFrame,
    told: pl.DataFrame,
    quoted: pl.DataFrame,
    places: pl.DataFrame,
    trips: pl.Series | None,
) -> pl.Series:
    """What each event was, or null.

    Photos take their phrase or, where they are of more `value`, their tags. Posts take the clause
    that they `told`, or the sentence `quoted` for a tiny event. A trip takes its place.
    """
    tag = pl.lit(by_tags[phrases["event"]]).str.extract("^([^,]+)").str.to_lowercase()
    phrase = pl.col("phrase").str.to_lowercase()
    is_fuller = (phrase.str.contains(tag, literal=True) & (phrase != tag)).fill_null(False)
    needed = pl.when(is_fuller).then(FULLER_PHRASE).otherwise(1) * pl.Series(
        value[phrases["event"]]
    )
    phrases = phrases.filter(pl.col("value") >= needed)
    place = places["place"]
    what = _drop_place(by_tags, place).scatter(phrases["event"], capitalize(phrases["phrase"]))
    if places["folder"].count():  # A folder that is called after a place says only where.
        folder, own = (
            squash(pl.lit(text).str.replace_all(r"\d", "")) for text in (places["folder"], what)
        )
        what = pl.select(pl.when(own.ne_missing(folder)).then(what)).to_series()
    told = told.drop_nulls("phrase")
    what = what.scatter(told["event"], _under_tags(told, by_tags, value))
    what = what.scatter(quoted["event"], quoted["headline"].str.strip_chars_end("!?！？"))
    if trips is not None:
        area = place.str.replace_all(_WITH_ARTICLE, "${1}the $2")
        what = ("Trip to " + area).fill_null(what).fill_null("Trip").zip_with(trips, what)
    return _shorten(what)


def join_name(what: pl.Series, may_hold_place: np.ndarray) -> pl.Expr:
    """What, where and when, from the columns `place` and `when`, with no place said twice."""
    lower = what.set(pl.Series(~may_hold_place), None).str.to_lowercase()
    place = pl.col("place").str.to_lowercase().str.replace_all(" and the ", " and ", literal=True)
    said = pl.lit(lower.str.replace_all(" and the ", " and ")).str.contains(place, literal=True)
    where = pl.when(~said.fill_null(False)).then("place")
    return pl.concat_str(what, where, "when", separator=SEPARATOR, ignore_nulls=True)


def _under_tags(told: pl.DataFrame, by_tags: pl.Series, value: np.ndarray) -> pl.Series:
    """A hashtag that says as much as any word of a clause heads it, or replaces a weak one."""
    clause, tag, share = pl.col("clause"), pl.col("tag"), pl.col("share")
    table = told.with_columns(
        clause=capitalize(told["phrase"]),
        tag=by_tags[told["event"]],
        share=pl.Series(value[told["event"]]) / told["key"],
    )
    leads = (share >= HEADING_TAG) & tag.is_not_null()
    is_weak = pl.col("is_weak") | (clause.str.len_bytes() < SHORTEST_CLAUSE)
    is_topic = (share >= TOPIC_TAG) & tag.str.contains(rf"[{UNSPACED}]{{7}}")
    is_new = ~squash(clause).str.contains(squash(tag).str.head(5), literal=True)
    both = tag + ": " + clause
    return table.select(
        pl.when(is_topic | (leads & is_weak))
        .then(tag)
        .when(leads & is_new & (both.str.len_chars() <= WIDE))
        .then(both)
        .otherwise(clause)
    ).to_series()


def _choose_tags(
    top: Best,
    terms: np.ndarray,
    score: np.ndarray,
    vocabulary: pl.Series,
    prints: np.ndarray,
    dictionary: Dictionary,
    tally: Tally,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The terms of each event's leading and following tag (or -1), and their value as a name."""
    event, best = top.groups(), find_best(top.starts, score, terms, 1)
    first, value = best.nth(0, terms, -1), best.nth(0, score, 0)
    rivals = np.flatnonzero((terms != first[event]) & (score > FULLER_TAG * value[event]))
    rival, leader = vocabulary[terms[rivals]], vocabulary[first[event[rivals]]]

    def best_rival(allowed: pl.Series) -> np.ndarray:
        scores = np.zeros_like(score)
        scores[rivals] = score[rivals] * allowed.to_numpy()
        return find_best(top.starts, scores, terms, 1).nth(0, terms, -1)

    # "zombiewalk" says all that "zombie" does, and more.
    fuller = best_rival(rival.str.contains(leader, literal=True) & ~rival.str.contains(r"[0-9]$"))
    echoes = leader.str.contains(rival.str.head(5), literal=True)
    echoes |= rival.str.contains(leader.str.head(5), literal=True)
    echoes |= pl.Series(_are_twins(terms[rivals], first[event[rivals]], terms, prints, tally))
    # A tag in another language is most often a translation.
    own, other = (dictionary.language_of(prints[t]) for t in (first[event[rivals]], terms[rivals]))
    echoes |= pl.Series((own != other) & (own > 0) & (other > 0))
    second = best_rival(~echoes & pl.Series(score[rivals] >= SECOND_TAG * value[event[rivals]]))
    alone = fuller >= 0
    return np.where(alone, fuller, first), np.where(alone, -1, second), value * (1 + 0.1 * alone)


def _are_twins(
    these: np.ndarray, those: np.ndarray, top: np.ndarray, prints: np.ndarray, tally: Tally
) -> np.ndarray:
    """Tags that keep coming together, as "neige" and "snow" do, add nothing to each other."""
    uses = np.bincount(top)
    uses = tally.count("top tag events", uses, prints.take, uses > 1)
    pair = pair_keys(prints[np.minimum(these, those)], prints[np.maximum(these, those)])
    pairs, which, counts = np.unique(pair, return_inverse=True, return_counts=True)
    counts = tally.count("tag pair events", counts, pairs.take, counts > 1)
    rarer = np.minimum(uses[these], uses[those])
    return counts[which] >= np.maximum(TWIN_EVENTS, TWIN_SHARE * rarer)


def _find_top_tags(found: Keywords, as_tag: pl.Series, words: Words) -> tuple[Best, np.ndarray]:
    """Each event's best keywords that are whole tags, and their scores."""
    listed = as_tag.is_not_null().to_numpy() & (found.kind != JUNK)
    # A long tag is usually several words, and says more.
    detail = 1 + 0.04 * (words.vocabulary.str.len_chars().to_numpy().clip(6, 16) - 6)
    at = np.flatnonzero(found.tagged)
    terms = found.terms[at]
    score = (found.score[at] + LAST_RESORT) * (detail * listed).astype(np.float32)[terms]
    score *= found.tagged[at] / found.votes[at]
    top = find_best(np.searchsorted(at, found.starts), score, terms, TOP_TAGS)
    return Best(top.starts, at[top.entries]), score[top.entries]


def _drop_place(what: pl.Series, place: pl.Series) -> pl.Series:
    """In Lyon, "Biennale de Lyon" is "Biennale"."""
    rows = pl.select(pl.lit(what).str.contains(pl.lit(place), literal=True)).to_series().arg_true()
    rest = what[rows].str.strip_suffix(" " + place[rows]).str.strip_prefix(place[rows] + " ")
    rest = rest.str.replace(f"{_JOINERS}+$", "")
    return what.scatter(rows, capitalize(rest)) if len(rows) else what


def _shorten(phrases: pl.Series) -> pl.Series:
    long = (phrases.str.len_chars() > LONGEST_WHAT).arg_true()
    cut = phrases[long].str.head(LONGEST_WHAT - 1)
    return phrases.scatter(long, cut.str.replace(rf"[,:;]?{_JOINERS}* \S{{0,20}}$", "") + "…")
