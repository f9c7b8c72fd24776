"""The query value, and its translations."""

import sqlite3
from contextlib import closing
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventlens import InputError
from eventlens.base.units import to_microseconds
from eventlens.query.query import Query, make_query
from eventlens.query.search.index import AllOf, Term, all_of, any_of
from eventlens.query.search.sqlite_index import as_fts

VOCABULARY = ["or", "and", "near", "fair", "fairy", "fête"]
WORDS = st.recursive(
    st.builds(Term, st.sampled_from(VOCABULARY), st.booleans()),
    lambda inner: st.one_of(st.lists(inner, min_size=1).map(join) for join in (all_of, any_of)),
    max_leaves=8,
)
TEXTS = st.lists(st.sets(st.sampled_from(VOCABULARY)), max_size=6)


def has(text, words):
    if isinstance(words, Term):
        return any(w.startswith(words.text) for w in text) if words.prefix else words.text in text
    return (all if isinstance(words, AllOf) else any)(has(text, part) for part in words.parts)


@given(WORDS, TEXTS)
def test_sqlite_finds_what_the_words_mean(words, texts):
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE search USING fts5(terms, tokenize='ascii')")
        db.executemany("INSERT INTO search VALUES (?)", [[" ".join(text)] for text in texts])
        found = db.execute("SELECT rowid FROM search WHERE search MATCH ?", [as_fts(words)])
        assert [row for (row,) in found] == [n for n, t in enumerate(texts, 1) if has(t, words)]


def test_filters_become_one_value():
    query = make_query(
        "fair",
        lambda: ["Street Party"],
        lambda text: (1.0, 2.0, 25.0),
        since="2012",
        until="2012-03",
        near="Somewhere",
        min_users=10**30,
        type=["street-party", "Theater dance"],
    )
    assert query == Query(
        text="fair",
        since=to_microseconds(datetime(2012, 1, 1)),
        until=to_microseconds(datetime(2012, 4, 1)),
        near=(1.0, 2.0, 25.0),
        min_users=2**63 - 1,
        types=("Street Party", "theater_dance"),
    )


def test_a_plain_query_asks_the_store_nothing():
    query = make_query(" ", pytest.fail, pytest.fail, type="concert")
    assert query == Query(worth_listing=True, types=("concert",))


@pytest.mark.parametrize(
    "wrong",
    [
        {"sort": "name"},
        {"limit": -1},
        {"offset": -1},
        {"reach": "far"},
        {"audience": "all"},
        {"bbox": (0, 10, 5, 5)},
        {"near": (91, 0, 5)},
    ],
)
def test_no_backend_meets_a_wrong_query(wrong):
    with pytest.raises(InputError):
        Query(**wrong)
