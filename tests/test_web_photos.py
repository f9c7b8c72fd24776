"""The timeline of all photos, and their search, in the HTTP API."""

import shutil
from datetime import datetime, timedelta
from itertools import groupby

import numpy as np
import polars as pl
import pytest
from browsing import client_for
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from test_web_stories import story_of

from eventlens import Collection
from eventlens.present.web.library import in_order
from eventlens.store import files

KITES, STOP = 130, 6
MONTHS = [("2022-03", KITES + 2), ("2021-06", STOP), ("2021-05", STOP), ("1962", 1), ("undated", 1)]
PHOTOS = sum(size for _, size in MONTHS)


def shots(title, start, size, lat, lon):
    shared = {"user": "ada", "title": title, "tags": title.lower(), "lat": lat, "lon": lon}
    return [
        {"id": f"{title}{n}", "taken": str(start + timedelta(minutes=n)), **shared}
        for n in range(size)
    ]


def make_store(folder):
    """An event between two single photos, a trip over two months, old and undated ones, a post."""
    rows = [
        *shots("Soup", datetime(2022, 3, 2, 9), 1, 48.1, 11.6),
        *shots("Kites", datetime(2022, 3, 12, 9), KITES, 52.5, 13.4),
        *shots("Cat", datetime(2022, 3, 25, 9), 1, 53.6, 10.0),
        *shots("Duomo", datetime(2021, 5, 31, 9), STOP, 43.8, 11.3),
        *shots("Gondolas", datetime(2021, 6, 1, 15), STOP, 45.4, 12.3),
        {"id": "scan", "user": "bo", "taken": "1962"},
        {"id": "lost", "user": "cy"},
    ]
    random = np.random.default_rng(0)
    (folder / "pictures").mkdir()
    for row in rows:
        picture = Image.fromarray(random.integers(0, 255, (6, 8, 3), np.uint8)).resize((160, 120))
        picture.save(folder / "pictures" / f"{row['id']}.jpg")
    rows.append({"id": "post", "user": "di", "taken": "2020-01-05 10:00:00", "title": "Only words"})
    pl.DataFrame(rows, infer_schema_length=None).write_csv(folder / "photos.csv")
    collection = Collection(folder / "store")
    collection.add(folder / "photos.csv", images=folder / "pictures", vision="basic")
    story_of(collection, "2021", "2021")
    items = collection.items()
    if items.filter(pl.len().over("event") > 1, id="lost").height:  # All noise looks alike.
        collection.edit.move("lost", to=None)
    return collection


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    return make_store(tmp_path_factory.mktemp("photos"))


@pytest.fixture(scope="module")
def client(collection):
    return client_for(collection)


@pytest.fixture
def own(collection, tmp_path):
    return client_for(Collection(shutil.copytree(collection.store, tmp_path / "store")))


def photos(client, path="", **parameters):
    response = client.get(f"/api/photos{path}", params={"limit": 1000} | parameters)
    assert response.status_code == 200, response.text
    return response.json()


def test_every_photo_has_a_place(client):
    months = photos(client, "/months")["months"]
    assert [(month["month"], month["photos"]) for month in months] == MONTHS
    whole = photos(client)
    assert whole["total"] == len({item["key"] for item in whole["items"]}) == PHOTOS
    names = {story["id"]: story for story in whole["occasions"]}
    runs = [list(run) for _, run in groupby(whole["items"], lambda i: (i["month"], i["occasion"]))]
    firsts = ["Cat0", "Kites0", "Soup0", "Gondolas0", "Duomo0", "scan", "lost"]
    assert [run[0]["id"] for run in runs] == firsts
    events = [names.get(run[0]["occasion"], {}).get("events") for run in runs]
    assert events == [None, 1, None, 2, 2, None, None]
    for month in months:
        page = photos(client, offset=month["offset"], limit=month["photos"])["items"]
        assert page == [item for item in whole["items"] if item["month"] == month["month"]]
    assert photos(client, offset=10**15)["items"] == []


@pytest.mark.parametrize("offset", [0, PHOTOS - 1], ids=["dated", "undated"])
def test_a_photo_opens_by_its_key(client, offset):
    [photo] = photos(client, limit=1, offset=offset)["items"]
    assert photos(client, f"/{photo['key']}") == photo
    assert photos(client, f"/{photo['key']}/why")["summary"]
    for size in ("thumb", "full"):
        assert client.get(photo[size]).headers["content-type"] == "image/jpeg"


def test_a_hidden_photo_shows_nowhere(own):
    [photo] = photos(own, "/search", q="cat")["items"]
    address = f"/api/photos/{photo['key']}"
    own.post("/api/edits", json={"kind": "hide", "items": [photo["key"]]}).raise_for_status()
    for end in ("", "/why", "/similar", "/thumb", "/full"):
        assert own.get(address + end).status_code == 404
    assert photos(own)["total"] == PHOTOS - 1
    assert photos(own, "/search", q="cat")["items"] == []


def test_search_finds_photos_by_their_words_without_an_index(client):
    [soup] = photos(client, "/search", q="soup")["items"]
    assert (soup["id"], soup["match"]) == ("Soup0", "words")
    assert photos(client, "/search", q="zeppelin")["items"] == []
    assert client.get("/api/photos/search?q=+").status_code == 400
    assert "index" in client.get(f"/api/photos/{soup['key']}/similar").json()["detail"]


def test_only_the_servers_own_pages_may_start_indexing(collection, client):
    start = {"running": True}
    for headers, status in [({"Authorization": ""}, 401), ({"Origin": "http://other.test"}, 403)]:
        assert client.post("/api/index", json=start, headers=headers).status_code == status
    assert client.post("/api/index", json={"running": "soon"}).status_code == 400
    refused = client_for(collection, read_only=True).post("/api/index", json=start)
    assert refused.status_code == 403 and "read-only" in refused.json()["detail"]
    state = client.get("/api/index").json()
    assert (state["pictures"], state["indexed"], state["running"]) == (PHOTOS, 0, False)


def test_a_published_copy_and_a_very_large_store_say_that_they_have_no_timeline(own, monkeypatch):
    class Published:
        name = "copy"

    copy = client_for(Published())
    for path in ("", "/months", "/search?q=cat", "/1", "/1/similar"):
        answer = copy.get(f"/api/photos{path}")
        assert answer.status_code == 501 and "published copy" in answer.json()["detail"]
    assert copy.post("/api/index", json={"running": True}).status_code == 403
    monkeypatch.setattr(files, "WHOLE_STORE", 10)
    assert own.get("/api/photos").status_code == 501
    assert not own.get("/api/overview").json()["has_pictures"]


def test_a_store_that_is_yet_to_be_made_has_no_photos(tmp_path):
    client = client_for(Collection(tmp_path / "store"))
    assert photos(client, "/months") == {"months": []}
    assert photos(client, "/search", q="cat")["items"] == []
    assert client.get("/api/index").json()["pictures"] == 0


TIMES = st.none() | st.integers(0, 9).map(lambda n: datetime(2020, 12, 1) + timedelta(days=9 * n))


@given(st.lists(st.tuples(st.none() | st.integers(0, 3), TIMES, st.booleans()), max_size=30))
def test_no_month_or_occasion_of_a_month_is_torn_apart(rows):
    schema = {"event": pl.Int64, "time": pl.Datetime("us"), "is_year": pl.Boolean}
    table = pl.DataFrame(rows, schema, orient="row").with_row_index("_key")
    events = {"event": range(4), "occasion": ["s1", "s1", "s2", None]}
    starts = pl.Series("start", [datetime(2021, 1, 5), None, None, None])
    ordered = in_order(table.with_columns(file=0, row=0), pl.DataFrame(events).hstack([starts]))
    assert sorted(ordered["_key"]) == list(range(len(rows)))
    months = [month for month, _ in groupby(ordered["month"])]
    assert months == sorted(set(months), key=lambda m: (m != "undated", m), reverse=True)
    runs = [run for run, _ in groupby(ordered["month", "occasion"].rows()) if run[1]]
    assert len(runs) == len(set(runs))
