"""The words of an item table as integer arrays, with each distinct string tokenized once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from eventlens.base.kernel import kernel
from eventlens.base.text.distinct import Chunks, cut_chunks, number_distinct
from eventlens.base.text.tokens import (
    MACHINE_TAG,
    strip_markup,
    tokenize,
    tokenize_tags,
    with_hashtag_words,
)
from eventlens.base.threads import in_threads

FIELDS = ("tags", "title", "description")
# What follows this in a description is seldom about the occasion, and costs time.
LONGEST_TEXT = 600
_ADDRESSEE = r"^(?:RT$|\.?@\w)"


@dataclass(frozen=True)
class Words:
    """Item i's terms in field f are `terms[starts[t]:starts[t + 1]]`, with `t = text[i, f]`."""

    vocabulary: pl.Series
    """The distinct tokens, sorted. A term is a position in it."""
    text: np.ndarray
    """Items by FIELDS. Equal strings of a field share a number; 0 is the empty text."""
    starts: np.ndarray
    terms: np.ndarray
    """In reading order, repeats included."""
    subjects: np.ndarray
    """As `starts`, but past the handles that a post opens with, which only address it."""


class _Field(NamedTuple):
    text_of_item: np.ndarray
    chunks: Chunks
    tokens: pl.DataFrame
    """Of the distinct chunks."""


def index_words(items: pl.DataFrame) -> Words:
    fields = in_threads(_split_field, [items[name] for name in FIELDS])
    number, distinct = number_distinct(pl.concat([field.tokens["token"] for field in fields]))
    order = distinct.arg_sort()
    term_of_token = np.argsort(order.to_numpy()).astype(np.int32)[number]

    text = np.empty((items.height, len(FIELDS)), np.int32)
    starts = np.zeros(2 + sum(len(field.chunks.starts) - 1 for field in fields), np.int64)
    sizes = [np.bincount(f.tokens["row"], minlength=len(f.chunks.distinct)) for f in fields]
    room = sum(
        size @ np.bincount(f.chunks.numbers, minlength=len(size))
        for size, f in zip(sizes, fields, strict=True)
    )
    terms, subjects = np.empty(room, np.int32), np.zeros_like(starts)
    texts, tokens = 1, 0
    for column, (field, size) in enumerate(zip(fields, sizes, strict=True)):
        text[:, column] = (field.text_of_item + texts) * (field.text_of_item >= 0)
        token_starts = np.append(0, np.cumsum(size)) + tokens
        addresses = field.chunks.distinct.str.contains(_ADDRESSEE).to_numpy()
        _expand(
            *field.chunks[:2], token_starts, term_of_token, addresses,
            starts[texts:], subjects[texts:], terms,
        )  # fmt: skip
        texts, tokens = texts + len(field.chunks.starts) - 1, token_starts[-1]
    return Words(distinct.gather(order), text, starts, terms, subjects)


def drop_machine_tags(words: Words) -> Words:
    """The words as if no item had a machine tag."""
    kept = ~words.vocabulary.str.contains(MACHINE_TAG).to_numpy()
    if kept.all():
        return words
    at = np.flatnonzero(kept[words.terms])
    terms = (np.cumsum(kept, dtype=np.int32) - 1)[words.terms[at]]
    starts, subjects = np.searchsorted(at, words.starts), np.searchsorted(at, words.subjects)
    return Words(words.vocabulary.filter(kept), words.text, starts, terms, subjects)


def _split_field(strings: pl.Series) -> _Field:
    """Cut texts at spaces or commas, so that the costly Unicode work sees each chunk once."""
    text_of_item, texts = number_distinct(strings)
    if strings.name == "tags":
        chunks = cut_chunks(texts, ",")
        return _Field(text_of_item, chunks, tokenize_tags(chunks.distinct))
    plain = texts.to_frame().select(strip_markup(pl.first().str.head(LONGEST_TEXT))).to_series()
    chunks = cut_chunks(plain, " ")
    spelled = chunks.distinct.to_frame().select(with_hashtag_words(pl.first())).to_series()
    return _Field(text_of_item, chunks, tokenize(spelled))


@kernel
def _expand(
    chunk_starts: np.ndarray,
    chunks: np.ndarray,
    token_starts: np.ndarray,
    term_of_token: np.ndarray,
    addresses: np.ndarray,
    starts: np.ndarray,
    subjects: np.ndarray,
    terms: np.ndarray,
) -> None:
    end = starts[0]
    for text in range(len(chunk_starts) - 1):
        subjects[text] = end
        for at in range(chunk_starts[text], chunk_starts[text + 1]):
            opens = addresses[chunks[at]] and subjects[text] == end
            for token in range(token_starts[chunks[at]], token_starts[chunks[at] + 1]):
                terms[end] = term_of_token[token]
                end += 1
            if opens:
                subjects[text] = end
        starts[text + 1] = end
