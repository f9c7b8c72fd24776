"""Stories as users list, search, show, export, share and edit them."""

import json
import shutil
from dataclasses import replace
from datetime import datetime, timedelta

import polars as pl
import pytest
from typer.testing import CliRunner

import eventlens
from eventlens.cli.commands import app
from eventlens.present.share.album import make_album
from eventlens.query.query import Query
from eventlens.query.search import match, tally
from eventlens.store.snapshot import read

OUTINGS = [
    ("Tile Museum", datetime(2019, 9, 10, 11), (41.15, -8.61), ["ada"]),
    ("River Cruise", datetime(2019, 9, 11, 11), (41.16, -7.79), ["ada", "bo"]),
    ("Beach Walk", datetime(2019, 9, 12, 11), (40.64, -8.75), ["ada"]),
    ("Chess Night", datetime(2018, 1, 9, 19), (60.39, 5.32), ["di", "ed"]),
    ("Beach Cleanup", datetime(2020, 5, 2, 9), (60.39, 5.32), ["fy", "gus"]),
]


def photos():
    return pl.DataFrame(
        {
            "id": f"{title}-{number}",
            "user": users[number % len(users)],
            "taken": start + timedelta(minutes=3 * number),
            "lat": place[0] + number * 1e-5,
            "lon": place[1],
            "title": title,
            "device": "Camera",
        }
        for title, start, place, users in OUTINGS
        for number in range(6)
    )


def event_of(collection, title):
    return collection.items().filter(title=title)["event"].mode().item()


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    """Whatever is detected, the three days in Portugal end up as one story."""
    collection = eventlens.Collection(tmp_path_factory.mktemp("stories") / "store")
    collection.add(photos())
    stories = collection.items().filter(pl.col("lat") < 50)["story"].unique().sort()
    if len(stories) > 1:
        collection.edit.merge(*stories)
    return collection


@pytest.fixture(scope="module")
def trip(collection):
    return collection.story(event_of(collection, "Tile Museum"))


@pytest.fixture
def own(collection, tmp_path):
    return eventlens.Collection(shutil.copytree(collection.store, tmp_path / "store"))


def run(collection, *words):
    result = CliRunner().invoke(app, [*map(str, words), "--store", str(collection.store)])
    assert result.exit_code == 0, result.output
    return result.stdout


def test_each_event_is_in_one_listed_story(collection, trip):
    stories, events = collection.stories(sort="start"), collection.events()
    assert stories["events", "items"].rows() == [(1, 6), (3, 18), (1, 6)]
    assert dict(events["story"].value_counts().rows()) == dict(stories["id", "events"].rows())
    assert collection.stories(sort="start", limit=1, offset=1)["id"].item() == trip.id
    assert collection.event(trip.id) == collection.story(trip.id) == trip
    assert trip.members.height == 18 and trip.event_rows["start"].is_sorted()


def test_filters_judge_a_story_as_a_whole(collection, trip):
    for filters in (
        {"min_events": 2},
        {"min_items": 7},
        {"kind": trip.kind},
        {"story": trip.id},
        {"since": "2019-09-12", "until": "2019"},
    ):
        assert collection.stories(**filters)["id"].to_list() == [trip.id]
    for filters in ({"min_events": 2}, {"kind": trip.kind}, {"story": trip.id}):
        assert collection.events(sort="start", **filters).equals(trip.event_rows)
    assert collection.stories(min_events=4).is_empty()


@pytest.mark.parametrize("id", ["s999", "s", "trip-1", "s-1", "s" + "9" * 30])
def test_a_wrong_id_is_refused(collection, id):
    for ask in (collection.story, collection.event, collection.summary):
        with pytest.raises(eventlens.InputError, match="story"):
            ask(id)
    with pytest.raises(eventlens.InputError, match="story"):
        collection.events(story=id)


def test_search_finds_a_story_once(collection, trip):
    assert collection.search("museum", stories=True)["id"].to_list() == [trip.id]
    assert collection.search("tile cruise", stories=True)["id"].to_list() == [trip.id]
    assert collection.search("portugal", stories=True)["id"].to_list() == [trip.id]
    beaches = collection.search("beach", stories=True, sort="start")
    assert beaches["events"].to_list() == [3, 1]
    assert collection.search("beach", stories=True, sort="start", offset=1).equals(beaches[1:])
    assert collection.search("beach", stories=True, since="2020")["events"].to_list() == [1]
    assert collection.search_stats("beach", stories=True)["events", "items"].row(0) == (2, 24)


@pytest.mark.parametrize("text", ["", "beach", "nothing"])
def test_the_tally_is_of_the_listed_stories(collection, text):
    def count(store):
        found = match(store, Query(stories=True, text=text))
        return tally.count(store, found)[0], sorted(tally.matches(store, found)["id"])

    ids = sorted(collection.search(text, stories=True)["id"])
    assert read(collection.store, count) == (len(ids), ids)


def test_a_trip_has_days_and_stops(trip):
    days, stops = trip.parts.days, trip.parts.sub_events
    assert [day.day for day in days["day"]] == [10, 11, 12]
    assert days["place"].to_list() == stops["place"].to_list() == list(trip.event_rows["place"])
    assert stops["event"].to_list() == trip.event_rows["id"].to_list()
    assert stops["users"].to_list() == [1, 2, 1]


def test_a_story_is_summarised_shared_and_drawn(collection, trip, tmp_path):
    assert set(collection.summary(trip.id, 6)["event"]) == set(trip.event_rows["id"])
    collection.share(trip.id, "story", tmp_path / "trip.html")
    page = (tmp_path / "trip.html").read_text(encoding="utf-8")
    assert "Tile Museum" in page and "Beach Walk" in page and "Chess" not in page
    assert f"story {trip.id} · 3 events" in trip._repr_html_()
    assert "Chess Night" in collection.show(collection.stories()).html


def test_a_headline_with_coordinates_is_shared_only_on_request(trip):
    def shared(headline, exact_places=False):
        story = replace(
            trip, headline=headline, members=trip.members.with_columns(title=pl.lit(headline))
        )
        return make_album(story, story.members, exact_places, paths=False).event.headline

    placed = "We are at 41.14961, -8.61099 now"
    assert shared(placed) is None and shared(placed, exact_places=True) == placed
    assert shared("We saw 12 boats") == "We saw 12 boats"


def test_exports_take_filters(collection, trip, tmp_path):
    def exported(what, **filters):
        count = collection.export(what, tmp_path / "out.json", **filters)
        rows = json.loads((tmp_path / "out.json").read_text(encoding="utf-8"))
        assert len(rows) == count
        return rows

    assert [row["story"] for row in exported("items", since="2019", until="2019")] == [trip.id] * 18
    assert len(exported("events", min_users=2)) == 3
    assert [row["id"] for row in exported("stories", min_items=7)] == [trip.id]
    present = exported("attendance", story=trip.id)
    assert sorted((row["user"], row["items"]) for row in present) == [
        *(("ada", 3), ("ada", 6), ("ada", 6), ("bo", 3))
    ]
    assert [row["start"] for row in present if row["user"] == "bo"] == ["2019-09-11T11:03:00"]
    for what in ("items", "events", "stories", "attendance"):
        assert exported(what, since="2030") == []


def test_a_store_that_is_read_file_by_file_gives_the_same_tables(own, tmp_path, monkeypatch):
    later = photos().filter(title="Beach Walk").with_columns(pl.col("id") + "b", user=pl.lit("cy"))
    own.add(later)
    own.edit.hide("Chess Night-1", "Chess Night-3", "Chess Night-5")

    def exported(what):
        own.export(what, tmp_path / "out.jsonl", until="2019")
        return sorted((tmp_path / "out.jsonl").read_text(encoding="utf-8").splitlines())

    whole = exported("attendance"), exported("stories")
    assert {json.loads(line)["user"] for line in whole[0]} == {"ada", "bo", "cy", "di"}
    monkeypatch.setattr("eventlens.store.files.WHOLE_STORE", 1)
    assert (exported("attendance"), exported("stories")) == whole
    assert len(exported("items")) == 27


def test_without_a_store_items_have_their_story():
    result = eventlens.detect(photos().with_columns(story=pl.lit("mine")))
    assert set(result.items["event", "story"].rows()) == set(result.events["id", "story"].rows())
    assert set(result.stories["id"]) == set(result.events["story"])
    assert set(result.items["input_story"]) == {"mine"}


def test_the_commands(collection, trip):
    assert trip.name in run(collection, "stories")
    [listed] = json.loads(run(collection, "stories", "--min-events", 2, "--json"))
    assert (listed["id"], listed["events"]) == (trip.id, 3)
    assert "River Cruise" in run(collection, "show", trip.id, "-n", 0)
    assert len(json.loads(run(collection, "show", trip.id, "--json"))["sub_events"]) == 3
    assert f"{trip.id}, {trip.name}" in run(collection, "show", trip.event_rows["id"][0])
    assert trip.name in run(collection, "search", "museum")
    assert json.loads(run(collection, "search", "museum", "--stories", "--json"))[0]["events"] == 3


def test_stories_are_edited_by_command(own, trip):
    first, _, last = trip.event_rows["id"]
    run(own, "edit", "rename", trip.id, "Honeymoon")
    assert own.search("honeymoon", stories=True)["id"].to_list() == [trip.id]
    run(own, "edit", "split", trip.id, last)
    assert own.story(first).events == 2
    run(own, "edit", "move", last, "--to", trip.id)
    chess = own.story(event_of(own, "Chess Night")).id
    run(own, "edit", "merge", trip.id, chess)
    assert (own.story(chess).id, own.story(chess).events) == (trip.id, 4)
    assert own.events(story=chess).height == 4
