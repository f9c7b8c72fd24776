"""The array code for words, against slow and obvious references."""

from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eventlens.base.text.bags import bag_words
from eventlens.base.text.distinct import cut_chunks, number_distinct
from eventlens.base.text.tokens import tokenize, tokenize_tags
from eventlens.base.text.words import FIELDS, LONGEST_TEXT, index_words

TEXT = st.text("abÉ花火1 ,-\0", max_size=8)
FIELD = st.sampled_from([None, "a", "a b", "b,a,a"]) | TEXT
ROWS = st.lists(st.tuples(FIELD, FIELD, FIELD), max_size=8)


def strings(values):
    return pl.Series(values, dtype=pl.String)


def index(rows):
    return index_words(pl.DataFrame(rows, dict.fromkeys(FIELDS, pl.String), orient="row"))


def terms(words, item, field):
    text = words.text[item, field]
    return words.terms[words.starts[text] : words.starts[text + 1]].tolist()


def check_numbering(values):
    numbers, distinct = number_distinct(strings(values))
    number = {v: n for n, v in enumerate(dict.fromkeys(v for v in values if v is not None))}
    assert distinct.to_list() == list(number)
    assert numbers.tolist() == [number.get(value, -1) for value in values]


@given(st.lists(FIELD))
def test_number_distinct(values):
    check_numbering(values)


def test_numbers_survive_the_growth_of_the_table():
    check_numbering([str(n) if n % 7 else None for n in np.random.default_rng(0).zipf(1.1, 40_000)])


@given(st.lists(TEXT), st.sampled_from(" ,"))
def test_cut_chunks(texts, separator):
    starts, numbers, distinct = cut_chunks(strings(texts), separator)
    assert distinct.is_unique().all()
    assert [distinct.gather(numbers[a:b]).to_list() for a, b in pairwise(starts)] == [
        [chunk for chunk in text.split(separator) if chunk] for text in texts
    ]


@pytest.mark.slow
@settings(max_examples=25)
@given(ROWS)
def test_index_words_equals_tokenizing_each_text(rows):
    words = index(rows)
    vocabulary = words.vocabulary.to_list()
    assert vocabulary == sorted(set(vocabulary))
    for item, (tags, *texts) in enumerate(rows):
        expected = [tokenize_tags(strings((tags or "").split(",")))]
        expected += [tokenize(strings([text])) for text in texts]
        for field, table in enumerate(expected):
            assert [vocabulary[t] for t in terms(words, item, field)] == table["token"].to_list()


def test_only_the_start_of_a_long_text_is_indexed():
    assert index([(None, None, "a" + " " * LONGEST_TEXT + "b")]).vocabulary.to_list() == ["a"]


@given(ROWS, st.integers(0, 999))
def test_bag_words(rows, seed):
    words, rng = index(rows), np.random.default_rng(seed)
    group, wanted = rng.integers(-1, 3, len(rows)), rng.random(len(words.vocabulary)) < 0.8
    bags = bag_words(words, group, 3, wanted)
    for g, (a, b) in enumerate(pairwise(bags.starts)):
        expected = []
        for term in np.flatnonzero(wanted):
            items = np.flatnonzero(group == g)
            held = [sum(term in terms(words, i, field) for i in items) for field in range(3)]
            if any(held):
                expected.append((term, max(held), sum(1 << f for f in range(3) if held[f])))
        assert sorted(zip(*(column[a:b] for column in bags[1:]), strict=True)) == expected
