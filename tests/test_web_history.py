"""The history of edits and the hidden items, in the HTTP API."""

import shutil

import pytest
from browsing import client_for
from test_web_photos import KITES, make_store

from eventlens import Collection


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return make_store(tmp_path_factory.mktemp("history"))


@pytest.fixture
def collection(original, tmp_path):
    return Collection(shutil.copytree(original.store, tmp_path / "store"))


@pytest.fixture
def client(collection):
    return client_for(collection)


def get(client, path, **parameters):
    return client.get(f"/api/{path}", params=parameters).raise_for_status().json()


def edit(client, **asked):
    return client.post("/api/edits", json=asked).raise_for_status().json()


def kites(client):
    [event] = get(client, "events", q="kites")["events"]
    return event, [item["key"] for item in get(client, f"events/{event['id']}/items")["items"]]


def test_an_edit_names_its_events_and_shows_what_it_moved(client):
    event, keys = kites(client)
    split = edit(client, kind="split", event=event["id"], items=keys[5:7])
    start, old, _, new = split["wording"]
    assert (start, old["id"], old["what"]) == ("Split 2 items off ", event["id"], "Kites")
    assert new["id"] == split["other"] != event["id"]
    assert [(item["key"], item["event"]) for item in split["items"]] == [
        (key, new["id"]) for key in keys[5:7]
    ]
    edit(client, kind="rename", event=event["id"], name="event 1")
    renamed, logged = get(client, "edits/history", limit=2)["edits"]
    assert renamed["wording"][2] == " to “event 1”"
    assert logged["wording"][1]["what"] == "event 1"
    undone = edit(client, kind="undo", edit=split["id"])
    assert undone["wording"][-1] == f"event {new['id']}"


def test_an_id_finds_its_event_or_story_or_nothing(client):
    event, _ = kites(client)
    for id in (event["id"], event["story"]):
        assert [(one["id"], one["items"]) for one in get(client, f"edits/choices/{id}")] == [
            (id, KITES)
        ]
    assert get(client, "edits/choices/2021") == get(client, "edits/choices/s2021") == []


def test_hidden_items_are_listed_the_latest_first_until_put_back(client):
    assert get(client, "hidden") == {"total": 0, "items": []}
    _, keys = kites(client)
    edit(client, kind="hide", items=keys[:2])
    [shown] = edit(client, kind="hide", items=[keys[9]])["items"]
    items = get(client, "hidden")["items"]
    assert [item["key"] for item in items] == [keys[9], *keys[:2]]
    assert shown["hidden"] and shown["thumb"] == items[0]["thumb"] and items[0]["time"]
    assert "Kites" in get(client, f"hidden/{keys[9]}/why")["summary"]
    for size in ("thumb", "full"):
        assert client.get(items[0][size]).headers["content-type"] == "image/jpeg"
    edit(client, kind="unhide", items=[keys[9]])
    assert get(client, "hidden")["total"] == 2
    assert client.get(items[0]["thumb"]).status_code == 404


def test_a_removed_item_leaves_the_history_and_the_hidden_ones(collection, client):
    collection.edit.hide("Kites3", "Kites4")
    collection.remove("Kites3")
    [logged] = get(client, "edits/history", limit=1)["edits"]
    for items in (logged["items"], get(client, "hidden")["items"]):
        assert [item["id"] for item in items] == ["Kites4"]


def test_a_read_only_server_shows_nothing_that_is_hidden(collection, client):
    _, [key, *_] = kites(client)
    edit(client, kind="hide", items=[key])
    guest = client_for(collection, read_only=True)
    own = [f"hidden/{key}{end}" for end in ("", "/why", "/thumb", "/full")]
    for path in ("edits/history", "hidden", *own):
        assert client.get(f"/api/{path}").status_code == 200
        assert guest.get(f"/api/{path}").status_code == 403


def test_an_event_says_what_is_pinned(client):
    event, keys = kites(client)
    assert event["pinned"] == []
    edit(client, kind="cover", item=keys[7])
    assert kites(client)[0]["pinned"] == [keys[7]]
