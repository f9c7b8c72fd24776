"""The words of an item table as integer arrays, with each distinct string tokenized once."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import polars as pl

from eventlens.text.tokens import strip_markup, tokenize, tokenize_tags

FIELDS = ("tags", "title", "description")
# What follows this in a description is seldom about the occasion, and costs time.
LONGEST_TEXT = 600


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


@dataclass(frozen=True)
class _Field:
    text_of_item: np.ndarray
    chunks_in_text: np.ndarray
    chunks: np.ndarray
    tokens: pl.DataFrame
    chunk_count: int


def index_words(items: pl.DataFrame) -> Words:
    with ThreadPoolExecutor(len(FIELDS)) as pool:
        fields = list(pool.map(lambda name: _split_field(items[name]), FIELDS))
    vocabulary = pl.concat([field.tokens["token"] for field in fields]).unique().sort()
    text = np.zeros((items.height, len(FIELDS)), np.int32)
    ends, terms = [np.zeros(2, np.int64)], []
    texts_so_far = terms_so_far = 0
    for column, field in enumerate(fields):
        field_ends, field_terms = _expand_chunks(field, vocabulary)
        text[:, column] = np.where(field.text_of_item < 0, 0, field.text_of_item + texts_so_far + 1)
        ends.append(field_ends + terms_so_far)
        terms.append(field_terms)
        texts_so_far += len(field_ends)
        terms_so_far += len(field_terms)
    return Words(vocabulary, text, np.concatenate(ends), np.concatenate(terms))


def number_distinct(strings: pl.Series) -> tuple[np.ndarray, pl.Series]:
    """Each string's number (-1 for null), in no set order, and the strings by number."""
    categories = pl.Categories.random()
    coded = strings.cast(pl.Categorical(categories))
    return coded.to_physical().cast(pl.Int32).fill_null(-1).to_numpy(), categories.to_series()


def _split_field(strings: pl.Series) -> _Field:
    """Cut texts into chunks at spaces or commas, so the costly Unicode work sees each chunk once."""
    text_of_item, texts = number_distinct(strings)
    if strings.name == "tags":
        pieces, tokenizer = texts.str.split(","), tokenize_tags
    else:
        plain = strip_markup(pl.first().str.head(LONGEST_TEXT))
        pieces, tokenizer = texts.to_frame().select(plain.str.split(" ")).to_series(), tokenize
    chunks, distinct = number_distinct(pieces.explode(empty_as_null=False))
    tokens = tokenizer(distinct).sort("row", maintain_order=True)
    return _Field(text_of_item, pieces.list.len().to_numpy(), chunks, tokens, len(distinct))


def _expand_chunks(field: _Field, vocabulary: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """Where each text's terms end, and the terms."""
    term_of_token = field.tokens["token"].cast(pl.Enum(vocabulary)).to_physical().to_numpy()
    size = np.bincount(field.tokens["row"].to_numpy(), minlength=field.chunk_count)
    sizes = size[field.chunks]
    ends = np.cumsum(sizes)
    token = np.repeat(np.cumsum(size)[field.chunks] - ends, sizes)
    token += np.arange(len(token))
    return ends[np.cumsum(field.chunks_in_text, dtype=np.int64) - 1], term_of_token.astype(
        np.int32
    )[token]
