"""The words by which a search finds each event."""

import numpy as np
import polars as pl

from eventlens.base.event_columns import MARK
from eventlens.base.kernel import AHEAD, kernel, prefetch
from eventlens.base.ranks import find_best, gather, join_groups
from eventlens.base.text.distinct import number_distinct
from eventlens.base.text.entities import find_entities
from eventlens.base.text.lexicon import JOINER, JUNK
from eventlens.base.text.tokens import UNSEARCHED, is_unspaced, tokenize
from eventlens.base.text.words import FIELDS, Words
from eventlens.describe.contributions import Contributions
from eventlens.describe.keywords import LAST_RESORT, Keywords
from eventlens.describe.passages import Passages

TOP_WORDS, TOP_ENTITIES = 32, 8
# BM25 marks a long text down, so an event's name and first keywords recur after so many words.
REPEAT_AFTER, REPEATED_WORDS = 40, 8


def list_words(
    words: Words, found: Keywords, contributions: Contributions
) -> tuple[pl.Series, np.ndarray]:
    """Each event's best keywords, then all other words of its titles and tags; and how many."""
    telling = ((found.kind != JUNK) & (found.kind != JOINER))[found.terms]
    top = find_best(found.starts, (found.score + LAST_RESORT) * telling, found.terms, TOP_WORDS)
    text = words.text.take(contributions.rows, axis=0)[:, : FIELDS.index("description")].ravel()
    first, last = words.starts.take(text), words.starts[1:].take(text)
    starts = np.zeros(contributions.events + 1, np.int64)
    terms = np.empty(len(top.entries) + int(last.sum() - first.sum()) + 1, np.int32)
    unsearched = words.vocabulary.str.contains(UNSEARCHED).to_numpy()
    latest = np.where(unsearched, contributions.events, -1).astype(np.int32)
    keywords = top.starts, found.terms[top.entries]
    _collect(
        *keywords, 2 * contributions.row_starts, first, last, words.terms, latest, starts, terms
    )
    # The other words go in the vocabulary's order, so that the order of the rows leaves no trace.
    counts = np.diff(starts) - np.diff(top.starts)
    event = np.repeat(np.arange(contributions.events), counts)
    others = np.arange(len(event)) + top.starts[1:][event]
    terms[others] = np.sort(event << 32 | terms[others]).astype(np.int32)
    return join_groups(_as_terms(words.vocabulary), starts, picks=terms), np.diff(starts)


def extend_terms(terms: pl.Series, words: Words, event: pl.Series) -> pl.Series:
    """Events' `terms`, with the new words in the titles and tags of each `event`'s new items."""
    user_words = terms.str.extract(f"({MARK}.*)").fill_null("")
    terms = terms.str.strip_suffix(user_words)
    texts = words.text[:, : FIELDS.index("description")]
    said = pl.DataFrame({"event": event, "text": texts.tolist()}).explode("text")
    spans = pl.int_ranges(*(pl.Series(words.starts)[said["text"] + side] for side in (0, 1)))
    said = said.select("event", at=spans).explode("at").drop_nulls()
    tokens = words.vocabulary[words.terms[said["at"].to_numpy()]]
    said = said.select("event", term=_as_terms(tokens)).filter(~tokens.str.contains(UNSEARCHED))
    said = said.unique().sort("event", "term")
    listed = pl.lit(terms[said["event"]] + " ").str.contains(
        " " + pl.col("term") + " ", literal=True
    )
    said = said.filter(~listed)
    added = join_groups(said["term"], np.searchsorted(said["event"], np.arange(len(terms) + 1)))
    return terms + (" " + added).fill_null("") + user_words


def _as_terms(tokens: pl.Series) -> pl.Series:
    token = pl.first()
    # A pair's first character is found by prefix, and its second needs a term of its own.
    spelled = pl.when(is_unspaced(token)).then(token + " " + token.str.tail(1)).otherwise(token)
    return tokens.to_frame().select(spelled).to_series()


def list_entities(passages: Passages, contributions: Contributions) -> pl.Series:
    """The names that most people write in each event of several authors, joined by commas."""
    events, shared = contributions.events, np.diff(contributions.starts)[passages.event] > 1
    found = find_entities(passages.texts.filter(shared))
    counted = (
        found.group_by("entity", event=pl.Series(passages.event[shared])[found["row"]])
        .len()
        .sort("event", "len", "entity", descending=[False, True, False])
    )
    starts = np.searchsorted(counted["event"].to_numpy(), np.arange(events + 1))
    top = find_best(starts, counted["len"].to_numpy(), np.arange(counted.height), TOP_ENTITIES)
    return join_groups(counted["entity"][top.entries], top.starts, ",")


def list_folders(folder: pl.Series, contributions: Contributions) -> pl.Series:
    """The words of all folders of each event, those that name no occasion included."""
    if not folder.count():
        return folder.clear(contributions.events)
    number, distinct = number_distinct(folder)
    event = np.repeat(np.arange(contributions.events), np.diff(contributions.row_starts))
    held = pl.DataFrame({"event": event, "number": number[contributions.rows]})
    held = held.filter(pl.col("number") >= 0).unique(maintain_order=True)
    starts = np.searchsorted(held["event"].to_numpy(), np.arange(contributions.events + 1))
    return join_groups(list_tokens(distinct)[held["number"]], starts)


def list_tokens(texts: pl.Series) -> pl.Series:
    """Each text's tokens, joined by spaces."""
    number, distinct = number_distinct(texts)
    tokens = tokenize(distinct)
    starts = np.searchsorted(tokens["row"].to_numpy(), np.arange(len(distinct) + 1))
    return gather(join_groups(tokens["token"], starts), number)


def join_terms(
    entities: pl.Series, named: pl.Series, listed: tuple[pl.Series, np.ndarray], *others: pl.Series
) -> pl.Expr:
    """Entities, a semicolon, and the rest, with the years of the columns `start` and `end`."""
    words, sizes = listed
    long = np.flatnonzero(sizes >= REPEAT_AFTER)
    first = words[long].str.extract(rf"^((?:\S+ ){{{REPEATED_WORDS}}})")
    lead = (named[long].fill_null("") + " " + first).to_frame()
    repeated = lead.select(pl.first().repeat_by(pl.Series(sizes[long] // REPEAT_AFTER)))
    repeats = words.clear(len(words)).scatter(long, repeated.to_series().list.join(""))
    since, until = pl.col("start").dt.year(), pl.col("end").dt.year()
    years = since, pl.when(until > since).then(until)
    return pl.concat_str(
        entities,
        pl.lit(";"),
        named,
        *others,
        *years,
        words,
        repeats,
        separator=" ",
        ignore_nulls=True,
    )


@kernel
def _collect(
    keyword_starts: np.ndarray,
    keywords: np.ndarray,
    text_starts: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    text_terms: np.ndarray,
    latest: np.ndarray,
    starts: np.ndarray,
    terms: np.ndarray,
) -> None:
    """`latest` holds the last event that listed each term."""
    end = 0
    for event in range(len(starts) - 1):
        for at in range(keyword_starts[event], keyword_starts[event + 1]):
            terms[end] = keywords[at]
            latest[keywords[at]] = max(latest[keywords[at]], event)
            end += 1
        for text in range(text_starts[event], text_starts[event + 1]):
            prefetch(text_terms, first[min(text + 2 * AHEAD, len(first) - 1)])
            for at in range(first[text], last[text]):
                term = terms[end] = text_terms[at]
                end += latest[term] < event
                latest[term] = max(latest[term], event)
        starts[event + 1] = end
