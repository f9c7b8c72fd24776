"""An event's confidence, its start after lone items, and the relations among its posts."""

from datetime import datetime, timedelta

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_describe_events import first

import eventlens
from eventlens.base.items import with_media
from eventlens.read.relations import with_relations

EVENING = datetime(2021, 6, 5, 20)


def relations(ids, **columns):
    return with_relations(with_media(pl.DataFrame({"id": ids, **columns})))


@pytest.mark.parametrize(
    ("columns", "parent"),
    [
        ({"in_reply_to_status_id": [None, 17]}, "17"),
        ({"inReplyToId": [None, 17.0]}, "17"),
        ({"Reply To ID": ["0", " 17.0"]}, "17"),
        ({"parent_id": ["t3_17", "t1_17"]}, "17"),
        ({"conversation_id": ["17", "17"]}, "17"),
        ({"conversation_id": ["17", "5"], "in_reply_to_id": [None, "17"]}, "17"),
        ({"referenced_tweets": ["[]", '[{"type": "replied_to", "id": "17"}]']}, "17"),
        ({"referenced_tweets": [None, "[{'id': 17, 'type': 'replied_to'}]"]}, "17"),
        ({"reply_to": ["ana@example.org", "at://did:plc:a/post/1"]}, "at://did:plc:a/post/1"),
    ],
)
def test_a_parent_is_read_under_any_usual_name(columns, parent):
    assert relations(["17", "18"], **columns)["reply_to"].to_list() == [None, parent]


@pytest.mark.parametrize(
    ("parents", "sources", "expected"),
    [
        ([None, 0, 1], "aaa", [None, "0", "1"]),
        ([-1, 0, 1], "aaa", [None, "0", "1"]),
        ([0, 0, 1], "aaa", [None, None, "1"]),
        ([None, 0, 1], "abb", [None, None, "1"]),
    ],
)
def test_zero_is_a_parent_unless_it_stands_for_none(parents, sources, expected):
    found = relations(["0", "1", "2"], reply_to=parents, source=list(sources))
    assert found["reply_to"].to_list() == expected


@given(st.integers(1, 2**63 - 1), st.sampled_from([float, lambda n: repr(float(n))]))
@settings(max_examples=40, deadline=None, derandomize=True)
def test_an_id_that_went_through_a_float_finds_its_post(id, spell):
    found = relations([str(id), "b"], quoted_status_id=[None, spell(id)])
    assert found["quote_of"].to_list() == [None, str(id)]


@pytest.mark.parametrize(
    "urls",
    [
        "['https://a.org/news', 'https://b.org/news']",
        "https://a.org/news,https://b.org/news",
        '[{"url": "https://t.co/x1", "expanded_url": "https://a.org/news"}, "https://b.org/news"]',
    ],
)
def test_links_are_read_from_any_list(urls):
    found = relations(["1", "2"], urls=[urls, "[]"])["links"].to_list()
    assert found == ["https://a.org/news https://b.org/news", None]


@pytest.mark.slow
@given(st.text() | st.from_regex(r"[0-9.eE+]{1,25}", fullmatch=True))
@settings(max_examples=60, deadline=None, derandomize=True)
def test_no_text_breaks_the_relations_or_makes_a_post_its_own_parent(text):
    found = relations(["1"], reply_to=[text], referenced_tweets=[text], urls=[text])
    assert found.height == 1 and "1" not in found.get_column("reply_to", default=[])


def test_what_names_no_post_is_no_relation():
    found = relations(["1", "2"], reply_to=["[{'name': 'ana'}]", "@ana"], parent_id=["9", "9"])
    assert found["reply_to"].to_list() == ["9", "9"]
    assert "reply_to" not in relations(["1"], parent_id=["9"], device=["Alpha 1"]).columns


@pytest.mark.parametrize("hours", [4, 21, 30, 24 * 400])
@pytest.mark.parametrize("size", [3, 8, 60])
def test_a_lone_early_item_sets_no_date(hours, size):
    rows = [{"taken": EVENING + timedelta(minutes=2 * n)} for n in range(size)]
    event = first([{"taken": EVENING - timedelta(hours=hours)}, *rows])
    assert event["name"].endswith("· 5 Jun 2021") and event["start"] == EVENING
    assert event["earliest"] == EVENING - timedelta(hours=hours)


def test_a_slow_event_keeps_its_first_day():
    event = first([{"taken": EVENING + timedelta(days=n)} for n in range(5)])
    assert event["start"] == event["earliest"] == EVENING


@pytest.mark.slow
@pytest.mark.parametrize("out_of_core", [False, True])
def test_a_store_keeps_threads_confidence_and_strays(tmp_path, out_of_core):
    words = ["plums", "violins", "tides", "chess", "mortar", "foxes"]
    rows = [
        {
            "id": f"{day}{n}",
            "user": f"user{day}{n}",
            "created_at": (EVENING + timedelta(days=day - 1, minutes=n)).isoformat() + "Z",
            "text": f"{word}{'abc'[day]}",
            "inReplyToId": f"{day}0" if n else None,
            "confidence": "mine",
        }
        for day in range(3)
        for n, word in enumerate(words)
    ]
    pl.DataFrame(rows).write_csv(tmp_path / "posts.csv")
    store = eventlens.Collection(tmp_path / "store")
    store.add(tmp_path / "posts.csv", out_of_core=out_of_core)
    items, before = store.items(), store.events(all=True)
    event = dict(items.select("id", "event").rows())
    assert all(event[row["id"]] == event[row["inReplyToId"] or row["id"]] for row in rows)
    assert set(items["confidence"]) == {"mine"} and "reply_to" not in items.columns
    assert before["confidence"].is_between(0, 1).all(ignore_nulls=False)

    store.edit.move("00", to=event["20"])
    joined = store.event(event["20"])
    assert joined.earliest.day == 4 and joined.start.day == 6 and joined.confidence
    assert set(joined.members["confidence"]) == {"mine"}
    assert joined.id in store.events(all=True, until="2021-06-04")["id"]
    store.edit.undo()
    assert store.events(all=True).equals(before)
