"""Stories in the HTTP API. `tests/test_servers.py` asks a published copy the same."""

import shutil
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

import polars as pl
import pytest
from browsing import client_for

from eventlens import Collection

STOPS = [
    ("Colosseum", 41.890, 12.492),
    ("Duomo", 43.773, 11.256),
    ("Gondolas", 45.438, 12.336),
]
NEWS = [
    ("The Varnholt dam has cracked after days of heavy rain.", "crack"),
    ("Police evacuate the villages below the Varnholt dam tonight.", "evacuation"),
    ("Engineers say that the Varnholt dam is safe again.", "safe"),
]
PHOTOS, POSTS = 8, 30


def outing(title, start, lat, lon):
    shared = {"user": "ada", "title": title, "tags": title.lower(), "lat": lat, "lon": lon}
    return [
        {"id": f"{title}{n}", "taken": start + timedelta(minutes=3 * n), **shared}
        for n in range(PHOTOS)
    ]


def story_of(collection, since, until):
    """Joined by hand if need be, so that these tests do not hang on what the detector decides."""
    stories = collection.stories(since=since, until=until, all=True)["id"]
    if len(stories) > 1:
        collection.edit.merge(*stories)
    return collection.stories(since=since, until=until)["id"].item()


def make_store(folder):
    """A trip of three stops in May 2021, news of three days in 2022, and one outing in 2019."""
    rows = outing("Kites", datetime(2019, 3, 1, 9), 52.52, 13.40)
    for day, (title, *place) in enumerate(STOPS):
        rows += outing(title, datetime(2021, 5, 3 + 2 * day, 10), *place)
    for day, (text, word) in enumerate(NEWS):
        start = datetime(2022, 2, 1 + 3 * day, 12)
        rows += [
            {"id": f"{word}{n}", "user": f"{word}{n}", "title": text}
            | {"taken": start + timedelta(minutes=n)}
            for n in range(POSTS)
        ]
        rows[-1] |= {"in_reply_to_status_id": f"{word}0"}
    collection = Collection(folder / "store")
    collection.add(pl.DataFrame(rows, infer_schema_length=None))
    story_of(collection, "2021", "2021")
    story_of(collection, "2022", "2022")
    return collection


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    return make_store(tmp_path_factory.mktemp("stories"))


@pytest.fixture(scope="module")
def client(collection):
    return client_for(collection)


@pytest.fixture(scope="module")
def trip(collection):
    return story_of(collection, "2021", "2021")


@pytest.fixture
def own(collection, tmp_path):
    return client_for(Collection(shutil.copytree(collection.store, tmp_path / "store")))


def get(client, path, **parameters):
    response = client.get(f"/api/{path}", params=parameters or None)
    assert response.status_code == 200, response.text
    return response.json()


def edit(client, **asked):
    response = client.post("/api/edits", json=asked)
    assert response.status_code == 200, response.text
    return response.json()


def stops(client, story):
    return [event["id"] for event in get(client, "events", story=story, sort="start")["events"]]


def test_the_listing_holds_each_event_once(client):
    kites, trip, news = get(client, "stories", sort="start")["stories"]
    events = get(client, "events", sort="start")["events"]
    assert kites["events"] + trip["events"] + news["events"] == len(events)
    assert (kites["kind"], kites["event"], kites["id"]) == (
        None,
        events[0]["id"],
        events[0]["story"],
    )
    assert (trip["events"], trip["items"], trip["event"]) == (3, 3 * PHOTOS, None)
    assert {cover["title"] for cover in trip["covers"]} == {title for title, *_ in STOPS}
    assert trip["headline"] is None and "Varnholt dam" in news["headline"]
    assert (trip["noun"], news["noun"]) == ("photo", "post")


@pytest.mark.parametrize(
    ("asked", "total"),
    [({}, 2), ({"q": "gondolas"}, 1), ({"min_events": 2}, 1), ({"min_events": 4}, 0)],
)
def test_the_list_timeline_map_and_types_count_the_same_stories(client, asked, total):
    asked = asked | {"to": "2021", "level": "stories"}
    found = get(client, "stories", **asked)
    assert found["total"] == len(found["stories"]) == total
    # One bin, because a story counts in each in which it is under way.
    bins = get(client, "timeline", bins=1, **asked)["bins"]
    assert sum(row["events"] for row in bins) == total
    assert sum(row["items"] for row in bins) == sum(story["items"] for story in found["stories"])
    assert sum(row["count"] for row in get(client, "types", **asked)["types"]) == total
    points = get(client, "map", **asked)["points"]
    assert {point["id"] for point in points} == {story["id"] for story in found["stories"]}


def test_a_story_answers_all_that_an_event_does(client, trip):
    path = f"stories/{trip}"
    story = get(client, path)
    assert story == get(client, f"events/{trip}")
    assert [day["items"] for day in story["days"]] == [PHOTOS] * 3
    summary = get(client, f"{path}/summary", n=3)["items"]
    assert [item["title"] for item in summary] == [title for title, *_ in STOPS]
    last = get(client, f"{path}/items", offset=3 * PHOTOS - 1)["items"][0]
    assert get(client, f"{path}/items/{last['key']}") == last
    assert f"one of {PHOTOS} items" in get(client, f"{path}/items/{last['key']}/why")["summary"]
    page = client.get(f"/api/{path}/share/story").text
    assert all(title in page for title, *_ in STOPS)


def test_the_course_of_a_trip_and_of_news(client, collection, trip):
    parts = get(client, f"stories/{trip}/parts")
    assert [stop["event"] for stop in parts["sub_events"]] == stops(client, trip)
    assert [stop["lat"] for stop in parts["sub_events"]] == pytest.approx([s[1] for s in STOPS])
    assert len(parts["days"]) == 3 and all(day["place"] for day in parts["days"])
    news = get(client, f"stories/{story_of(collection, '2022', '2022')}/parts")["sub_events"]
    assert [step["headline"].rstrip(".") for step in news] == [text[:-1] for text, _ in NEWS]


def test_an_event_leads_to_its_story(client, trip):
    part_of = get(client, f"events/{stops(client, trip)[0]}")["part_of"]
    assert (part_of["id"], part_of["events"]) == (trip, 3)
    kites = get(client, "events", q="kites")["events"][0]
    assert get(client, f"events/{kites['id']}")["part_of"] is None


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("stories/s999", 404, "no story s999"),
        ("events?story=s999", 404, "no story s999"),
        ("stories/1", 400, "id"),
        ("stories/s1x/items", 400, "id"),
        ("stories?kind=saga", 400, "trip"),
        ("map?level=series", 400, "stories"),
    ],
)
def test_mistakes(client, path, status, cause):
    response = client.get(f"/api/{path}")
    assert response.status_code == status and cause in response.json()["detail"]


def test_rename_split_merge_and_move(own, trip):
    rome, florence, venice = stops(own, trip)
    assert edit(own, kind="rename", event=trip, name="Zeppelin tour")["story"] == trip
    assert [story["id"] for story in get(own, "stories", q="zeppelin")["stories"]] == [trip]

    later = edit(own, kind="split", event=trip, at="2021-05-07")["other_story"]
    assert (stops(own, trip), stops(own, later)) == ([rome, florence], [venice])
    edit(own, kind="merge", events=[trip, later])
    assert get(own, f"stories/{later}")["id"] == trip
    assert stops(own, later) == [rome, florence, venice]

    edit(own, kind="move", events=[rome], to=None)
    assert stops(own, trip) == [florence, venice]
    edit(own, kind="move", events=[rome], to=trip)
    assert stops(own, trip) == [rome, florence, venice]
    edit(own, kind="split", event=trip, events=[florence])
    assert stops(own, trip) == [rome, venice]


@pytest.mark.parametrize(
    "asked",
    [
        {"kind": "split", "event": "s2", "items": [1]},
        {"kind": "split", "event": 2, "events": [1]},
        {"kind": "move", "items": [1], "events": [1], "to": None},
        {"kind": "move", "items": [1], "to": "s999"},
        {"kind": "move", "events": [1], "to": 2},
        {"kind": "merge", "events": [1, "s2"]},
        {"kind": "rename", "event": "s999", "name": "Nothing"},
    ],
)
def test_edits_that_mix_events_and_stories_up_are_refused(own, asked):
    assert own.post("/api/edits", json=asked).status_code == 400


def test_a_storys_covers_follow_pins_and_leave_out_hidden_items(own, trip, tmp_path):
    def covers():
        return [cover["key"] for cover in get(own, f"stories/{trip}")["covers"]]

    title, *place = STOPS[-1]
    last = outing(title, datetime(2021, 5, 7, 10), *place)[-1]
    pictured = last | {"id": "pictured", "url": "https://example.org/picture.jpg"}
    Collection(tmp_path / "store").add(pl.DataFrame([pictured]))
    items = get(own, f"stories/{trip}/items")["items"]
    [key] = [item["key"] for item in items if item["thumb"]]
    edit(own, kind="cover", item=key)
    assert covers()[0] == key
    edit(own, kind="hide", items=[key])
    assert key not in covers()
    assert own.get(f"/api/stories/{trip}/items/{key}").status_code == 404


def test_the_overview_counts_the_stories_of_several_events(client):
    assert get(client, "overview")["stories"] == get(client, "stories", min_events=2)["total"] > 0


def test_posts_with_hashtags_are_called_posts_without_a_headline_too(tmp_path):
    """As in a store of format 1, which has no headlines."""
    posts = {"id": ["a", "b"], "user": ["a", "b"], "created_at": ["2021-06-05 10:00"] * 2}
    collection = Collection(tmp_path / "store")
    collection.add([pl.DataFrame(posts | {"text": ["The dam has cracked #flood"] * 2})])
    with closing(sqlite3.connect(collection.store / "eventlens.db")) as db, db:
        db.execute("UPDATE events SET headline = NULL")
    events = get(client_for(collection), "events", all=True)["events"]
    assert {event["noun"] for event in events} == {"post"}
