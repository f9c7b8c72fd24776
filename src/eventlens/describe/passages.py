"""What people wrote about each event: each voice's most telling text, cut into pieces at spaces."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numba import njit

from eventlens.describe.fingerprints import Prints, fingerprint
from eventlens.describe.keywords import Keywords, term_of
from eventlens.describe.lexicon import JUNK, classify
from eventlens.describe.ranks import find_best
from eventlens.describe.voices import Voices
from eventlens.text.tokens import squash, strip_markup, tokenize
from eventlens.text.words import FIELDS, LONGEST_TEXT, Words, number_distinct

PER_EVENT = 40
TITLE, DESCRIPTION = FIELDS.index("title"), FIELDS.index("description")
# A description is less often the name of the occasion than a title is.
DESCRIPTION_WORTH = 0.7

# No phrase runs across a handle, a hashtag, a file's number or suffix, or these marks.
_BREAK = (
    r"[@#]\w+|[-_][0-9]{3,}|\.(?i:jpe?g|png|tiff?|gif|mov|mp4)|--+|\.\.+|_-_"
    r"|[\n\r\t|/\\;:,!?()\[\]{}<>=*~·•…–—，。、！？：；「」『』【】（）《》،؟।\p{Cc}\p{So}\u202a-\u202e\u2066-\u2069]"
)
_EDGE = r"^[^\p{L}\p{N}]+|[^\p{L}\p{M}\p{N}]+$"


@dataclass(frozen=True)
class Passages:
    """Passage p is `pieces[starts[p]:starts[p + 1]]`. A piece is a row of the fields after it."""

    event: np.ndarray
    worth: np.ndarray
    starts: np.ndarray
    pieces: np.ndarray
    joined: np.ndarray
    """Whether a phrase may run on from each of `pieces` to the next."""
    written: pl.Series
    kind: np.ndarray
    prints: Prints
    term_starts: np.ndarray
    terms: np.ndarray

    def runs(self, longest: int) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """For each length: the length, where unbroken runs of it begin, and their fingerprints."""
        first = np.flatnonzero(self.kind[self.pieces] != JUNK)
        value = self.prints.value[self.pieces[first]]
        for length in range(1, longest + 1):
            yield length, first, value
            longer = self.joined[first + length - 1]
            first = first[longer]
            piece = self.pieces[first + length]
            value = value[longer] * self.prints.shift[piece] + self.prints.value[piece]

    def quote(self, first: np.ndarray, length: np.ndarray) -> pl.Series:
        """The runs that begin at `first`, as they were written."""
        columns = [
            self.written.gather(pl.Series(self.pieces.take(first + n, mode="clip")).set(gone, None))
            for n in range(length.max(initial=1))
            for gone in [pl.Series(length <= n)]
        ]
        return pl.select(pl.concat_str(columns, separator=" ", ignore_nulls=True)).to_series()


def find_passages(items: pl.DataFrame, words: Words, voices: Voices, found: Keywords) -> Passages:
    event, worth, texts = _choose_texts(items, words, voices, found)
    plain = strip_markup(pl.first().str.head(LONGEST_TEXT).str.replace_all("&amp;", "&"))
    broken = plain.str.replace_all(_BREAK, " | ").str.replace_all("_", " ", literal=True)
    split = texts.to_frame().select(broken.str.split(" ")).to_series()
    pieces, distinct = number_distinct(split.explode(empty_as_null=False))
    spoken = np.append(0, np.cumsum((distinct != "").to_numpy()[pieces]))
    starts = spoken[np.append(0, np.cumsum(split.list.len().to_numpy(), dtype=np.int64))]
    pieces = pieces[np.diff(spoken) > 0]

    raw = pl.col("raw")
    table = distinct.to_frame("raw").select(
        written=pl.when(raw == "&").then(raw).otherwise(raw.str.replace_all(_EDGE, "")),
        opens=raw.str.contains(r"^[^\p{L}\p{N}&]"),
        closes=raw.str.contains(r"[^\p{L}\p{M}\p{N}&.]$|^.{3,}\.$"),
    )
    tokens = tokenize(table["written"]).with_columns(term=term_of(pl.col("token"), words))
    row, token_kind = tokens["row"].to_numpy(), classify(tokens["token"])
    # A piece is of the best kind among its tokens, unless one of them is junk.
    kind = np.where((distinct == "&").to_numpy(), classify(pl.Series(["and"])), np.int8(JUNK))
    np.minimum.at(kind, row, token_kind)
    kind[row[token_kind == JUNK]] = JUNK
    known = tokens.drop_nulls("term")

    usable = kind != JUNK
    joined = (usable & ~table["closes"].to_numpy())[pieces]
    joined[:-1] &= (usable & ~table["opens"].to_numpy())[pieces[1:]]
    joined[starts[starts > 0] - 1] = False
    return Passages(
        event,
        worth,
        starts,
        pieces,
        joined,
        table["written"],
        kind,
        fingerprint(table.select(squash(pl.col("written"))).to_series()),
        np.searchsorted(known["row"].to_numpy(), np.arange(len(distinct) + 1)),
        known["term"].to_numpy(writable=True),
    )


def _choose_texts(
    items: pl.DataFrame, words: Words, voices: Voices, found: Keywords
) -> tuple[np.ndarray, np.ndarray, pl.Series]:
    """The chosen texts' events, their worth, and the texts."""
    texts = pl.concat([items["title"], items["description"]])
    tie = texts.hash().to_numpy().astype(np.int32)
    value, chosen = np.zeros(len(voices.author), np.float32), np.zeros(len(voices.author), np.int64)
    _choose(
        voices.row_starts,
        voices.rows,
        voices.of_item,
        words.text,
        words.starts,
        words.terms,
        tie,
        found.starts,
        found.terms,
        found.score,
        np.zeros(len(words.vocabulary), np.float32),
        value,
        chosen,
    )
    best = find_best(voices.starts, value, tie[chosen] ^ (chosen < items.height), PER_EVENT)
    chosen = chosen[best.entries]
    return best.groups(), np.where(chosen < items.height, 1, DESCRIPTION_WORTH), texts[chosen]


@njit(cache=True, nogil=True)
def _choose(
    row_starts: np.ndarray,
    rows: np.ndarray,
    voice_of_item: np.ndarray,
    text: np.ndarray,
    text_starts: np.ndarray,
    text_terms: np.ndarray,
    tie: np.ndarray,
    starts: np.ndarray,
    terms: np.ndarray,
    scores: np.ndarray,
    score: np.ndarray,
    value: np.ndarray,
    chosen: np.ndarray,
) -> None:
    for event in range(len(starts) - 1):
        for at in range(starts[event], starts[event + 1]):
            score[terms[at]] = scores[at]
        for i in range(row_starts[event], row_starts[event + 1]):
            voice = voice_of_item[rows[i]]
            for field in range(TITLE, DESCRIPTION + 1):
                first, last = (
                    text_starts[text[rows[i], field]],
                    text_starts[text[rows[i], field] + 1],
                )
                top = second = 0.0
                for at in range(first, last):
                    new = score[text_terms[at]]
                    if new > top:
                        top, second = new, top
                    elif new > second:
                        second = new
                # Of two texts with the same key words, the shorter has less to cut away.
                total = (top + second / 2) * (1 if field == TITLE else DESCRIPTION_WORTH)
                new, this = np.float32(total / (1 + (last - first) / 200)), rows[i]
                this += (field - TITLE) * len(text)
                if new > value[voice] or (new == value[voice] and tie[this] < tie[chosen[voice]]):
                    value[voice], chosen[voice] = new, this
