from datetime import datetime, timedelta

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from eventlens.base.items import SCHEMA
from eventlens.query.course import course_of

START = datetime(2021, 3, 4, 8)
NEWS = [
    "A ferry has run aground outside the harbour of Eastwick",
    "Lifeboats are taking passengers off the ferry at Eastwick",
    "The captain of the Eastwick ferry has been arrested by police",
]
POSTS = pl.DataFrame({"id": [1], "items": [1], "place": ["Eastwick"], "headline": ["A ferry"]})


def posts(texts, minutes=None, **columns):
    rows = pl.DataFrame(
        {
            "id": [f"p{n:04}" for n in range(len(texts))],
            "user": [f"u{n}" for n in range(len(texts))],
            "title": pl.Series(texts, dtype=pl.String),
            "time": [START + timedelta(minutes=n) for n in minutes or range(len(texts))],
            **columns,
        }
    )
    return pl.concat([SCHEMA.to_frame(), rows], how="diagonal").with_columns(event=1)


def test_news_reads_as_its_developments():
    texts = [f"RT @desk: {news} https://news.example/{n}" for news in NEWS for n in range(10)]
    found = course_of(posts(texts), POSTS).sub_events
    assert found["headline", "items"].rows() == [(news, 10) for news in NEWS]
    assert [start.minute for start in found["start"]] == [0, 10, 20]


def test_replies_are_counted_and_not_read():
    texts = [news for news in NEWS for _ in range(10)] + ["What a dreadful mess this all is"] * 20
    found = course_of(posts(texts, in_reply_to=[None] * 30 + ["p0000"] * 20), POSTS).sub_events
    assert found["headline", "items"].rows() == list(zip(NEWS, [10, 10, 30], strict=True))


def test_one_thing_said_throughout_or_by_one_person_does_not_develop():
    assert course_of(posts(NEWS * 20), POSTS).sub_events.is_empty()
    alone = posts([news for news in NEWS for _ in range(10)], user=["desk"] * 30)
    assert course_of(alone, POSTS).sub_events.is_empty()


@settings(max_examples=25, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 9), st.booleans()), min_size=1))
def test_developments_divide_all_posts_whatever_their_order(runs):
    rows = [(NEWS[n] if said else None, 10 * n + minute) for n, minute, said in runs * 4]
    members = posts(*map(list, zip(*rows, strict=True)))
    found = course_of(members, POSTS).sub_events
    assert found.equals(course_of(members.reverse(), POSTS).sub_events)
    assert found["items"].sum() in (0, members.height)
    assert (found["start"][1:] > found["end"][:-1]).all()
