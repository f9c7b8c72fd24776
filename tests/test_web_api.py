import io
import json
import re
import shutil
import zipfile
from datetime import datetime, timedelta
from pathlib import Path

import av
import numpy as np
import polars as pl
import pytest
from browsing import client_for
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from eventlens import Collection
from eventlens.present.web.binning import over_space, over_time
from eventlens.read.pictures import extra
from eventlens.store.snapshot import read

START = datetime(2021, 5, 1, 14)
FLICKR = "http://farm4.staticflickr.com/3001/1234567890_abcdef1234"


def client_of(collection):
    return client_for(collection)


def get(client, path, **parameters):
    response = client.get(
        path if path.startswith("/") else f"/api/{path}", params=parameters or None
    )
    assert response.status_code == 200, response.text
    return response.json() if "json" in response.headers["content-type"] else response


def all_items(client):
    events = get(client, "events", all=True)["events"]
    return [
        item for event in events for item in get(client, f"events/{event['id']}/items")["items"]
    ]


def outing(tag, day, count, lat, lon, **fields):
    return [
        {
            "id": f"{tag}{n}",
            "user": f"{tag} fan",
            "taken": str(START + timedelta(days=day, minutes=2 * n)),
            **{"lat": lat, "lon": lon, "title": f"The {tag}", "tags": f"{tag},geo:lat=1"},
            **{name: values[n] for name, values in fields.items() if n < len(values)},
        }
        for n in range(count)
    ]


def shoot(path, seed, size=(800, 600)):
    cells = np.random.default_rng(seed).integers(0, 256, (9, 12, 3), np.uint8)
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(cells).resize(size).save(path)
    return path


def size_of(response):
    return Image.open(io.BytesIO(response.content)).size


@pytest.fixture(autouse=True)
def only_basic_vision(monkeypatch):
    monkeypatch.setattr(extra, "is_installed", lambda name: name == "basic")


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private folder")
    urls = [f"{FLICKR}.jpg", "https://example.org/a.png", "javascript:alert(1)//a.png"]
    urls += ["https://example.org/page", "file:///a.jpg"]
    captions = ['<a href="x">Oars</a> &amp; sails<br>1 <2 and a<b or c>d']
    paths = [str(shoot(folder / "unread.jpg", 0))]
    rows = outing("regatta", 0, 9, 45.76, 4.83, url=urls, description=captions, path=paths)
    rows += outing("wedding", 60, 6, 35.68, 139.7) + outing("stroll", 200, 1, "north", 2)
    pl.DataFrame(rows, strict=False).write_csv(folder / "rows.csv")
    collection = Collection(folder / "store")
    collection.add(folder / "rows.csv")
    return collection


@pytest.fixture(scope="module")
def client(table):
    return client_of(table)


@pytest.fixture(scope="module")
def regatta(client):
    return f"events/{get(client, 'events', q='Régatta')['events'][0]['id']}"


@pytest.mark.parametrize(
    ("filters", "sizes"),
    [
        ({}, [9, 6]),
        ({"all": True}, [9, 6, 1]),
        ({"q": "wedding"}, [6]),
        ({"q": '"(*'}, []),
        ({"from": "2021-06"}, [6]),
        ({"to": "2021-05-01"}, [9]),
        ({"near": "45.7,4.8,20"}, [9]),
        ({"bbox": "100,0,200,95"}, [6]),
        ({"min_items": 7}, [9]),
        ({"audience": "social"}, []),
    ],
)
def test_the_list_timeline_and_map_agree_on_every_filter(client, filters, sizes):
    found = get(client, "events", sort="items", **filters)
    assert [event["items"] for event in found["events"]] == sizes
    assert found["total"] == len(sizes)
    assert sum(bin["items"] for bin in get(client, "timeline", **filters)["bins"]) == sum(sizes)
    placed = sum(size for size in sizes if size > 1)
    assert sum(point["items"] for point in get(client, "map", **filters)["points"]) == placed


def test_an_events_parts_add_up_to_it(client, regatta):
    event = get(client, regatta)
    for part in ("days", "activity", "contributors", "points"):
        assert sum(row["items"] for row in event[part]) == 9
    assert event["words"] == [{"word": "regatta", "items": 9}]
    assert [cover["id"] for cover in event["covers"]] == ["regatta0", "regatta1"]


def test_items_come_in_pages_and_ranges(client, regatta):
    page = get(client, f"{regatta}/items", limit=2, offset=1, **{"from": "2021-05-01T14:04"})
    assert (page["total"], [item["id"] for item in page["items"]]) == (7, ["regatta3", "regatta4"])
    assert get(client, f"{regatta}/items/{page['items'][0]['key']}") == page["items"][0]
    assert get(client, f"{regatta}/items", user="nobody") == {"total": 0, "items": []}
    assert get(client, f"{regatta}/items", offset=10**15)["items"] == []
    assert len(get(client, f"{regatta}/summary", n=1)["items"]) == 1


def test_only_web_addresses_become_pictures_and_links(client, regatta):
    items = get(client, f"{regatta}/items")["items"]
    small = FLICKR.replace("http:", "https:") + "_n.jpg"
    assert [item["thumb"] for item in items[:5]] == [small, "https://example.org/a.png"] + [
        None
    ] * 3
    assert [bool(item["link"]) for item in items[:5]] == [True, True, False, True, False]
    assert items[0]["description"] == "Oars & sails\n1 <2 and a<b or c>d"


def test_a_rows_path_opens_nothing(client, regatta):
    key = get(client, f"{regatta}/items")["items"][0]["key"]
    for form in ("thumb", "full"):
        assert client.get(f"/api/{regatta}/items/{key}/{form}").status_code == 404


def test_why_states_what_the_item_shares(client, regatta):
    key = get(client, f"{regatta}/items")["items"][3]["key"]
    why = get(client, f"{regatta}/items/{key}/why")
    evidence = {signal["signal"]: signal["evidence"] for signal in why["signals"]}
    assert "2 minutes from" in evidence["time"] and "8 other items" in evidence["people"]
    assert evidence["words"] == "Others here also say “regatta”"


def test_the_overview_counts_and_names_no_folder(client):
    overview = get(client, "overview")
    assert (overview["items"], overview["events"], overview["personal"]) == (16, 3, 3)
    for part in ("items_per_event", "users_per_event", "duration"):
        assert sum(bar["count"] for bar in overview[part]) == 3
    assert overview["problems"]["rows"][0]["file"] == "rows.csv"
    assert "private" not in json.dumps([overview, all_items(client)])


def test_the_basemap_has_land_and_towns_only_where_they_are(client):
    lyon = get(client, "basemap", bbox="4.5,45.5,5.1,46")
    assert lyon["land"] and lyon["towns"][0]["name"] == "Lyon"
    assert 400_000 < lyon["towns"][0]["population"] < 700_000
    assert get(client, "basemap", bbox="-42,29,-40,31") == {"land": [], "towns": [], "tiles": None}


def test_an_event_downloads(client, regatta):
    story = get(client, f"{regatta}/share/story")
    assert "attachment" in story.headers["content-disposition"] and "regatta" in story.text
    assert (
        len(zipfile.ZipFile(io.BytesIO(get(client, f"{regatta}/share/xmp").content)).namelist())
        >= 9
    )


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("events?limit=201", 400, "limit"),
        ("events?from=soon", 400, "soon"),
        ("events?bbox=nan,0,1,1", 400, "no box"),
        ("map?bbox=1,2", 400, "bbox"),
        (f"events/{10**30}", 400, "id"),
        ("events/99", 404, "no event 99"),
        ("events/1/items/99/why", 404, "no item 99"),
        ("events/1/share/pdf", 400, "story"),
    ],
)
def test_errors_name_their_cause(client, path, status, cause):
    response = client.get(f"/api/{path}")
    assert response.status_code == status and cause in response.json()["detail"]


@given(
    st.sampled_from(["events", "timeline", "map", "suggest", "events/1/items", "events/1/summary"]),
    st.sampled_from(["q", "from", "to", "bbox", "near", "user"]),
    st.text(max_size=20) | st.sampled_from(["0001", "9999", "9999-12-31", "1e9,0,0,0", "inf,0,1"]),
)
def test_no_parameter_makes_the_server_fail(client, path, name, value):
    assert client.get(f"/api/{path}", params={name: value}).status_code in (200, 400)


def test_a_damaged_store_is_reported_without_its_folder(tmp_path):
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / "eventlens.db").write_text("no database, but long enough to tell" * 9)
    detail = client_of(Collection(tmp_path / "broken")).get("/api/overview").json()["detail"]
    assert "damaged" in detail and str(tmp_path) not in detail


def test_a_new_run_shows_and_members_are_the_events_items(tmp_path):
    collection = Collection(tmp_path / "store")
    collection.add(pl.DataFrame(outing("regatta", 0, 5, 45, 4)))
    client = client_of(collection)
    assert get(client, "overview")["items"] == len(all_items(client)) == 5
    collection.add(pl.DataFrame(outing("regatta", 0, 7, 45, 4)))
    assert get(client, "overview")["items"] == len(all_items(client)) == 7
    members = read(collection.store, lambda store: store.members(1))
    assert members.drop("_key", "time").equals(collection.event(1).members)


def test_originals_are_served_converted_or_stood_in_for(tmp_path):
    folder = tmp_path / "library"
    jpeg = shoot(folder / "20210501_140000.jpg", 1)
    shoot(folder / "20210501_140100.tif", 2, (900, 600))
    with zipfile.ZipFile(tmp_path / "more.zip", "w") as archive:
        packed = shoot(tmp_path / "loose" / "20210501_140200.png", 3, (700, 600))
        archive.write(packed, packed.name)
    collection = Collection(tmp_path / "store")
    collection.add(folder, tmp_path / "more.zip")
    client = client_of(collection)
    items = {item["width"]: item for item in all_items(client)}
    assert (items[800]["file"], items[700]["file"]) == (jpeg.name, packed.name)
    assert get(client, items[800]["full"]).content == jpeg.read_bytes()
    converted = get(client, items[900]["full"])
    assert (converted.headers["content-type"], size_of(converted)) == ("image/jpeg", (900, 600))
    part = client.get(items[700]["full"], headers={"Range": "bytes=5-9"})
    assert (part.status_code, part.content) == (206, packed.read_bytes()[5:10])

    jpeg.write_bytes(jpeg.read_bytes())  # Only its time changes.
    assert size_of(get(client, items[800]["full"])) == (800, 600)
    jpeg.write_text("another file took its place")
    assert size_of(get(client, items[800]["full"])) == (400, 300)
    shutil.rmtree(folder)
    assert get(client, items[900]["full"]).content == get(client, items[900]["thumb"]).content


def test_a_video_streams_in_ranges(tmp_path):
    path = tmp_path / "library" / "20210501_140000.mp4"
    path.parent.mkdir()
    with av.open(path, "w") as video:
        stream = video.add_stream("mpeg4", 10, width=64, height=48)
        video.mux(stream.encode(av.VideoFrame.from_image(Image.new("RGB", (64, 48), "red"))))
        video.mux(stream.encode())
    collection = Collection(tmp_path / "store")
    collection.add(path.parent)
    client = client_of(collection)
    [item] = all_items(client)
    part = client.get(item["full"], headers={"Range": "bytes=10-19"})
    assert (item["kind"], part.status_code, part.content) == (
        "video",
        206,
        path.read_bytes()[10:20],
    )


@given(st.lists(st.datetimes(max_value=datetime(9000, 1, 1)), min_size=1), st.integers(1, 100))
def test_bins_hold_every_time_once(times, bins):
    end = max(times) + timedelta(seconds=1)
    table = over_time(pl.DataFrame({"time": times}), min(times), end, bins, items=pl.len())
    assert table.height <= bins
    for items, start, end in table.select("items", "start", "end").rows():
        assert items == sum(start <= time < end for time in times)


@given(st.lists(st.tuples(st.floats(-90, 90), st.floats(-180, 180)), min_size=1))
def test_cells_hold_every_place_once(places):
    cells = over_space(pl.DataFrame(places, ["lat", "lon"], orient="row"), None, 2, items=pl.len())
    assert cells.height <= 4 and cells["items"].sum() == len(places)


def test_the_docs_list_exactly_the_endpoints_and_their_parameters(client):
    text = (Path(__file__).parents[1] / "docs" / "http.md").read_text(encoding="utf-8")
    section = text.split("## Filters")[1].split("##")[0]
    filters = " ".join(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE))
    documented = {
        path: set(re.findall(r"`(\w+)`", names.replace("Filters", filters)))
        for path, names in re.findall(r"^\| `(/api\S+)` \|(.*?)\|", text, re.MULTILINE)
    }
    documented |= {
        path.replace("events", "stories"): names
        for path, names in documented.items()
        if path.startswith("/api/events/") and not path.endswith("series")
    }
    assert documented == {
        path: {p["name"] for p in route["get"].get("parameters", []) if p["in"] == "query"}
        for path, route in get(client, "/openapi.json")["paths"].items()
    }
