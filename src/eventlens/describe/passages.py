"""What people wrote about each event: each author's most telling text, cut at spaces."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from eventlens.base.kernel import kernel
from eventlens.base.ranks import Best, find_best, join_groups, take_groups
from eventlens.base.text.distinct import number_distinct, number_hashes
from eventlens.base.text.fingerprints import BASE, Prints, fingerprint
from eventlens.base.text.lexicon import JOINER, JUNK, PLAIN
from eventlens.base.text.sentences import find_sentences
from eventlens.base.text.tokens import squash, strip_markup, tokenize
from eventlens.base.text.words import FIELDS, LONGEST_TEXT, Words
from eventlens.describe.background import Tally, pair_keys
from eventlens.describe.contributions import Contributions
from eventlens.describe.keywords import Keywords, with_terms

PER_EVENT = 40
LONGEST_RUN = 6
_MARK_BITS = 22
_SHIFT = np.uint64(64 - _MARK_BITS)
TITLE, DESCRIPTION = FIELDS.index("title"), FIELDS.index("description")
# A description is less often the name of the occasion than a title is.
DESCRIPTION_WORTH = 0.7

# No phrase runs across a credit, a handle, a hashtag, a file's number or suffix, or these marks.
_BREAK = (
    r"(?:©|\([cC]\)|[cC]opyright|(?:[pP]h|[fF])otos?(?: by| ?:))(?: *[\p{Lu}\d][\w.]*){1,3}"
    r"|(?i:(?:all|some) rights reserved|tous droits réservés)"
    r"|[@#]\w+|[-_][0-9]{3,}|\.(?i:jpe?g|png|tiff?|gif|mov|mp4)|--+|\.\.+|_-_"
    r"|[,:](?:\s|$)"
    r"|[\n\r\t|/\\;!?()\[\]{}<>=*~·•…–—，。、！？：；「」『』【】（）《》،؟।\p{Cc}\p{So}\u202a-\u202e\u2066-\u2069]"
)
_EDGE = r"^[^\p{L}\p{N}]+|[^\p{L}\p{M}\p{N}]+$"


@dataclass(frozen=True)
class Passages:
    """Passage p is `pieces[starts[p]:starts[p + 1]]`. A piece is a row of the fields after it."""

    event: np.ndarray
    worth: np.ndarray
    texts: pl.Series
    starts: np.ndarray
    pieces: np.ndarray
    joined: np.ndarray
    """Whether a phrase may run on from each of `pieces` to the next."""
    written: pl.Series
    kind: np.ndarray
    term_starts: np.ndarray
    terms: np.ndarray
    prints: Prints
    """Of each piece, squashed."""

    def find_runs(self, prints: np.ndarray, among: np.ndarray) -> pl.DataFrame:
        """`passage`, `first`, `length` and `print` of short unbroken runs in the passages `among`.

        These are all runs that have one of `prints`, and a few that only seem to.
        """
        marks = np.zeros(1 << _MARK_BITS, np.bool_)
        marks[prints * BASE >> _SHIFT] = True
        text = among, self.starts, self.pieces, self.joined, self.kind, *self.prints, marks
        room, count = -1, len(self.pieces) // 2  # A guess, and a second pass if it is too low.
        while count > room:
            room = count
            places, values = np.empty((3, room), np.int64), np.empty(room, np.uint64)
            count = _mark_runs(*text, places, values)
        names = ["passage", "first", "length", "print"]
        return pl.DataFrame([*places[:, :count], values[:count]], names, orient="col")

    def quote(self, first: np.ndarray, length: np.ndarray) -> pl.Series:
        """The runs that begin at `first`, as they were written."""
        starts = np.append(0, np.cumsum(length))
        at = np.repeat(first - starts[:-1], length) + np.arange(starts[-1])
        return join_groups(self.written[self.pieces[at]], starts)


def find_passages(
    items: pl.DataFrame,
    words: Words,
    contributions: Contributions,
    sample: Best,
    found: Keywords,
    says: np.ndarray,
    posts: np.ndarray,
    tiny: np.ndarray,
    tally: Tally,
) -> Passages:
    """Of events of `posts`, a passage is a sentence. `tiny` events get none."""
    chosen = _choose_texts(items, words, contributions, sample, found, says, posts, tiny, tally)
    event, worth, texts = _cut_posts(*chosen, posts)
    starts, pieces, distinct = _cut_pieces(texts, posts[event])

    raw = pl.col("raw")
    table = distinct.to_frame("raw").select(
        written=pl.when(raw == "&").then(raw).otherwise(raw.str.replace_all(_EDGE, "")),
        opens=raw.str.contains(r"^[^\p{L}\p{N}&]"),
        closes=raw.str.contains(r"[^\p{L}\p{M}\p{N}&.]$|^(?:.{4,}|\P{Lu}..)\.$"),
    )
    tokens = with_terms(tokenize(table["written"]), words)
    row = tokens["row"].to_numpy()
    token_kind = np.append(found.kind, np.int8(PLAIN))[tokens["term"].fill_null(-1).to_numpy()]
    # A piece is of the best kind among its tokens, unless one of them is junk.
    kind = np.where((distinct == "&").to_numpy(), np.int8(JOINER), np.int8(JUNK))
    np.minimum.at(kind, row, token_kind)
    kind[row[token_kind == JUNK]] = JUNK
    known = tokens.drop_nulls("term")

    usable = kind != JUNK
    joined = (usable & ~table["closes"].to_numpy())[pieces]
    joined[:-1] &= (usable & ~table["opens"].to_numpy())[pieces[1:]]
    joined[starts[starts > 0] - 1] = False
    prints = fingerprint(table.select(squash(pl.col("written"))).to_series())
    return Passages(
        event,
        worth,
        texts,
        starts,
        pieces,
        joined,
        table["written"],
        kind,
        np.searchsorted(known["row"].to_numpy(), np.arange(len(distinct) + 1)),
        known["term"].to_numpy(writable=True),
        prints,
    )


def _cut_posts(
    event: np.ndarray, worth: np.ndarray, texts: pl.Series, posts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, pl.Series]:
    """Put its sentences in the place of each post, each worth as much as it is clean."""
    if not posts.any():
        return event, worth, texts
    chosen = pl.DataFrame({"event": event, "worth": worth, "text": texts})
    told = chosen.filter(posts[event])
    found = find_sentences(told["text"])
    sentences = found.select(event=told["event"][found["row"]], worth="clean", text="sentence")
    chosen = pl.concat([chosen.filter(~posts[event]), sentences]).sort("event", maintain_order=True)
    return chosen["event"].to_numpy(writable=True), chosen["worth"].to_numpy(), chosen["text"]


def _cut_pieces(texts: pl.Series, is_post: np.ndarray) -> tuple[np.ndarray, np.ndarray, pl.Series]:
    """`starts`, `pieces`, and the pieces as they were written. Equal texts are cut once."""
    # The last clause of a post that was cut off would end a name in mid-air.
    is_cut_off = is_post & texts.str.contains("…", literal=True).to_numpy()
    hashes = pair_keys(texts.hash().to_numpy(), 2 * is_cut_off) | np.uint64(1)
    number, firsts = number_hashes(hashes)
    plain = strip_markup(pl.first().str.head(LONGEST_TEXT).str.replace_all("&amp;", "&"))
    cleaned = texts[firsts].to_frame().select(plain).to_series()
    if len(rows := np.flatnonzero(is_cut_off[firsts])):
        cleaned = cleaned.scatter(rows, cleaned[rows].str.replace(r"[^,:;，]*…$", ""))
    spaced = cleaned.str.replace_all(r"([,:])(\p{L})", "$1 $2").str.replace_all(_BREAK, "  ")
    split = spaced.str.replace_all("_", " ", literal=True).str.split(" ")
    pieces, distinct = number_distinct(split.explode(empty_as_null=False))
    starts = np.append(0, np.cumsum(split.list.len().to_numpy(), dtype=np.int64))
    taken = take_groups(starts, number)
    return taken.starts, pieces[taken.entries], distinct


def _choose_texts(
    items: pl.DataFrame,
    words: Words,
    contributions: Contributions,
    sample: Best,
    found: Keywords,
    says: np.ndarray,
    posts: np.ndarray,
    tiny: np.ndarray,
    tally: Tally,
) -> tuple[np.ndarray, np.ndarray, pl.Series]:
    """The chosen texts' events, their worth, and the texts."""
    # Each sampled item offers two texts: its title, then its description.
    text = words.text.take(sample.entries, axis=0).take([TITLE, DESCRIPTION], axis=1).ravel()
    tie, value = np.repeat(contributions.draw[sample.entries], 2), np.zeros(len(text), np.float32)
    _rate_texts(
        2 * sample.starts[contributions.starts],
        words.starts[text],
        words.starts[text + 1],
        words.terms,
        found.starts,
        found.terms,
        np.where(np.repeat(posts, np.diff(found.starts)), says, found.score),
        posts,
        tiny,
        np.full(len(words.vocabulary), -1, np.int64),
        np.zeros(len(words.vocabulary), np.float32),
        value,
    )
    value[1::2] *= DESCRIPTION_WORTH
    own = find_best(2 * sample.starts, value, tie, 1)
    best = find_best(
        own.starts[contributions.starts], value[own.entries], tie[own.entries], PER_EVENT
    )
    offered, described = np.divmod(own.entries[best.entries], 2)
    texts = pl.concat([items["title"], items["description"]], rechunk=False)
    chosen = texts[sample.entries[offered] + described * items.height]
    # A description that returns in event after event is a signature or a notice.
    number = text[own.entries[best.entries]]
    uses = np.bincount(number)[number]
    kept = (uses > 1) & (described == 1) & pl.Series(number).is_first_distinct().to_numpy()
    uses = tally.count("description uses", uses, lambda at: fingerprint(chosen[at]).value, kept)
    worth = np.where(described, DESCRIPTION_WORTH * uses**-0.2, 1)
    return best.groups(), worth, chosen


@kernel
def _mark_runs(
    among: np.ndarray,
    starts: np.ndarray,
    pieces: np.ndarray,
    joined: np.ndarray,
    kind: np.ndarray,
    value: np.ndarray,
    shift: np.ndarray,
    marks: np.ndarray,
    places: np.ndarray,
    values: np.ndarray,
) -> int:
    count = 0
    for passage in among:
        for first in range(starts[passage], starts[passage + 1]):
            if kind[pieces[first]] == JUNK:
                continue
            run = np.uint64(0)
            for at in range(first, first + LONGEST_RUN):
                run = run * shift[pieces[at]] + value[pieces[at]]
                if marks[run * BASE >> _SHIFT]:
                    if count < len(values):
                        places[0, count], places[1, count] = passage, first
                        places[2, count], values[count] = at - first + 1, run
                    count += 1
                if not joined[at]:
                    break
    return count


@kernel
def _rate_texts(
    text_starts: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    text_terms: np.ndarray,
    starts: np.ndarray,
    terms: np.ndarray,
    scores: np.ndarray,
    posts: np.ndarray,
    tiny: np.ndarray,
    seen: np.ndarray,
    score: np.ndarray,
    value: np.ndarray,
) -> None:
    for event in range(len(starts) - 1):
        if tiny[event]:
            continue
        for at in range(starts[event], starts[event + 1]):
            score[terms[at]] = scores[at]
        for text in range(text_starts[event], text_starts[event + 1]):
            top = second = total = 0.0
            for at in range(first[text], last[text]):
                new = score[text_terms[at]] * (seen[text_terms[at]] != text)
                seen[text_terms[at]], total = text, total + new * new
                if new > top:
                    top, second = new, top
                elif new > second:
                    second = new
            # Of two texts with the same key words, the shorter has less to cut away.
            length = last[text] - first[text]
            if posts[event]:
                value[text] = total / (1 + length / 40)
            else:
                value[text] = (top + second / 2) / (1 + length / 200)
        # The handles that open a post are no keywords, and must not keep another event's score.
        for at in range(starts[event], starts[event + 1]):
            score[terms[at]] = 0
