"""A family's folders, generated here: names without words, cameras, screenshots and trips."""

import io
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont
from test_describe_events import LYON, first
from test_read_folders import items as read_items
from test_read_folders import photo

from eventlens import Collection, detect, summarize
from eventlens.base.cameras import unite_cameras
from eventlens.base.items import SCHEMA
from eventlens.base.people import assign_people
from eventlens.base.plain_names import PLAIN_NAMES
from eventlens.describe import seen_documents
from eventlens.evaluate.simulator.pictures import paint
from eventlens.evaluate.simulator.trips import simulate_trip
from eventlens.read import read
from eventlens.read.media.documents import read_signs
from eventlens.read.media.names import year_in_folder
from eventlens.read.pictures.decode import decode
from eventlens.read.pictures.pictures import Pictures

BOSTON, ATHENS = {"lat": 42.36, "lon": -71.06}, {"lat": 37.98, "lon": 23.73}
BEIJING = {"lat": 39.9, "lon": 116.4}
HOLIDAYS = {
    "Portugal": (38.72, -9.14),
    "Rome": (41.9, 12.5),
    "Skiing": (47.27, 11.39),
    "Granny": (52.52, 13.4),
    "Seaside": (43.7, 7.27),
}
CAMERAS = [("Apple", "iPhone 13"), ("Google", "Pixel 7"), ("Canon", "EOS R6")]


def name(times, **fields):
    return first([{"taken": datetime.fromisoformat(time)} | fields for time in times])["name"]


@pytest.mark.parametrize(
    ("times", "place", "expected"),
    [
        (["2023-12-25 08:00", "2023-12-25 10:00"], LYON, "Christmas morning · Lyon"),
        (["2023-12-25 08:00", "2023-12-25 21:00"], {}, "Christmas Day"),
        (["2023-12-24 19:00"], {}, "Christmas Eve"),
        (["2023-12-24 19:00", "2023-12-26 12:00"], {}, "Christmas"),
        (["2023-12-31 22:00", "2024-01-01 02:00"], {}, "New Year's Eve"),
        (["2024-01-01 00:10"], {}, "New Year's Eve"),
        (["2023-11-23 15:00"], BOSTON, "Thanksgiving Day · Boston"),
        (["2023-11-23 15:00"], LYON, "Thursday afternoon · Lyon"),
        (["2023-04-09 10:00"], LYON, "Easter morning · Lyon"),
        (["2023-04-09 10:00"], ATHENS, "Sunday morning · Athens"),
        (["2023-04-16 10:00"], ATHENS, "Easter morning · Athens"),
        (["2023-01-21 19:00"], BEIJING, "Chinese New Year's Eve · Beijing"),
        (["2023-12-25 10:00"], BEIJING, "Monday morning · Beijing"),
        (["2023-10-31 09:00"], {}, "Tuesday morning"),
        (["2023-10-31 19:00"], {}, "Halloween"),
        (["2023-06-17 22:00", "2023-06-18 02:00"], {}, "Saturday night"),
        (["2023-06-17 10:00", "2023-06-18 18:00"], {}, "Weekend"),
        (["2023-06-13 10:00", "2023-06-15 18:00"], {}, "A few days"),
        (["2023-06-17"], {"precision": "day"}, "Saturday"),
        (["2023-01-01"], {"precision": "year"}, "Photos"),
    ],
)
def test_the_calendar_names_an_event_without_words(times, place, expected):
    assert name(times, **place).rpartition(" · ")[0] == expected


def test_words_beat_the_calendar_and_a_feast_can_be_searched():
    assert name(["2023-12-25 10:00"], tags="regatta").startswith("Regatta")
    assert "christmas" in first([{"taken": datetime(2023, 12, 25, 10)}])["terms"]


def test_an_upload_time_tells_no_part_of_the_day():
    assert first([{"taken": None, "time": datetime(2023, 6, 17, 3)}])["name"].startswith(
        "Saturday ·"
    )


@given(st.datetimes(datetime(1800, 1, 1), datetime(2200, 1, 1)), st.integers(0, 400))
def test_every_event_has_a_name(start, hours):
    what = name([str(start), str(start + timedelta(hours=hours))]).split(" · ")[0]
    assert what != "Untitled"
    assert what in PLAIN_NAMES or what.split()[0] in {
        *("Christmas", "New", "Easter", "Halloween", "Valentine's")
    }


@pytest.mark.parametrize(
    ("folder", "fields", "place"),
    [
        ("Portugal", {}, "Portugal"),
        ("2019-07 Trip to Rome", {}, "Rome"),
        ("Portugal,Lisbon", {}, "Lisbon"),
        ("Portugal", LYON, "Lyon"),
        ("Anna", {}, None),
        ("Reading", {}, None),
        ("Paris Hilton", {}, None),
    ],
)
def test_a_folder_lends_its_place(folder, fields, place):
    assert first([{"folder": folder, "tags": folder} | fields])["place"] == place


@pytest.mark.parametrize(
    ("folder", "year"),
    [
        ("Scans/1962 Wedding", 1962),
        ("1975/Summer", 1975),
        ("1960-1969", None),
        ("1920x1080", None),
        ("takeout-2024-001/Rome", None),
    ],
)
def test_year_in_folder(folder, year):
    assert year_in_folder(folder) == year


def test_a_folder_lends_its_year_only_where_no_photo_has_a_date(tmp_path):
    for folder in ("1962 Wedding", "1962 Camping", "1981 Wedding", "2001 Party"):
        for n in range(3):
            photo(tmp_path / folder / f"{folder[2:6]}{n}.jpg")
    photo(tmp_path / "2001 Party" / "own.jpg", "2003:06:15 12:00:00")
    assert read_items(tmp_path)["01 P0.jpg"]["taken"] is None
    names = set(detect(tmp_path, vision="basic").events["name"])
    assert names >= {"Wedding · 1962", "Camping · 1962"}
    assert any(name.endswith("Wedding · 1981") for name in names)
    assert any(name.endswith("15 Jun 2003") for name in names)


def shots(*runs):
    """Each run is a folder, its minutes, and its first file's number or None."""
    rows = [
        {
            "user": f"Phone ({folder})",
            "taken": datetime(2023, 6, 1) + timedelta(minutes=minute),
            "path": f"{folder}/IMG_{number + n:04}.jpg" if number else f"{folder}/{minute}x.jpg",
        }
        | {"device": "Phone", "kind": "photo", "precision": "time"}
        for folder, minutes, number in runs
        for n, minute in enumerate(minutes)
    ]
    return pl.DataFrame(rows, SCHEMA)


def test_a_camera_is_one_user_unless_its_photos_prove_two():
    def users(*runs, kept=()):
        return sorted(set(unite_cameras(shots(*runs), kept)))

    rome, paris = ("Rome", range(9), 1), ("Paris", range(90_000, 90_009), 1)
    assert users(rome, paris) == ["Phone"]
    assert users(rome) == ["Phone (Rome)"]
    assert users(rome, paris, kept=["phone (rome)/Phone"]) == ["Phone (Paris)", "Phone (Rome)"]
    assert users(("Best", [0], 1), ("Rest", [1], 2), ("Best", [2], 3), ("Rest", [3], 4)) == [
        "Phone"
    ]
    for numbers in ((100, 700), (None, None)):
        anna, ben = ("Anna", range(0, 20, 4), numbers[0]), ("Ben", range(1, 20, 4), numbers[1])
        assert users(anna, ben) == ["Phone (Anna)", "Phone (Ben)"]


def test_a_person_may_be_given_by_a_camera_s_name_in_one_folder():
    items = shots(("Rome", [0], 1), ("Paris", [90_000], 2))
    users, unused = assign_people(items, {"Phone (Rome)": "Anna"}, unite_cameras(items))
    assert (users.to_list(), unused) == (["Anna", "Phone"], [])


def receipt(seed):
    """A slip of print on a table, tilted and unevenly lit."""
    dice, slip = np.random.default_rng(seed), Image.new("RGBA", (620, 1100), (238, 235, 226))
    for y in range(40, 1060, int(dice.integers(34, 52))):
        line = "".join(dice.choice([*"ABCDEFGHKMNORSTU  012345"], dice.integers(16, 34)))
        ImageDraw.Draw(slip).text((30, y), line, "#333", ImageFont.load_default(26))
    slip = slip.rotate(dice.uniform(-6, 6), Image.Resampling.BICUBIC, expand=True)
    table = Image.new("RGB", (900, 1200), (120, 80, 50))
    table.paste(slip, (450 - slip.width // 2, 600 - slip.height // 2), slip)
    return Image.fromarray((table * np.linspace(0.7, 1, 900)[:, None]).astype(np.uint8))


def shows_print(image):
    image.save(data := io.BytesIO(), "JPEG")
    return "print" in read_signs(decode(data.getvalue(), "a.jpg"))


def test_print_is_told_from_a_scene():
    assert all(shows_print(receipt(seed)) for seed in range(5))
    assert not any(shows_print(paint(scene, size=(480, 360))) for scene in range(5))


@pytest.fixture
def party(tmp_path):
    folder = tmp_path / "Camera"
    for n in range(6):
        photo(folder / f"{n}.jpg", f"2023:06:17 19:{10 * n:02}:00", Make="Apple", Model="iPhone")
    photo(folder / "Screenshot_20230617-191500.png")
    photo(folder / "marked.jpg", "2023:06:17 19:16:00", UserComment=b"ASCII\0\0\0Screenshot")
    Image.new("RGB", (1170, 2532), "teal").save(folder / "IMG_20230617_192500.jpg")
    receipt(0).save(folder / "IMG_20230617_193500.jpg")
    return folder


def test_screenshots_and_documents_are_known_and_never_picked(party):
    items = read([party], pictures=Pictures(None)).items
    assert dict(items["kind"].value_counts().rows()) == {"photo": 6, "screenshot": 3, "document": 1}
    picks = summarize(party, 10)
    assert picks and set(picks) <= set(items.filter(kind="photo")["id"])


def test_a_document_that_was_seen_is_marked(monkeypatch):
    monkeypatch.setattr(seen_documents, "find_papers", lambda _, ids: {"b"} & set(ids))
    items = pl.DataFrame({"picture": [*"abc"], "kind": ["photo", "photo", "video"]})
    seen = seen_documents.with_seen_documents(items, Pictures(None))
    assert seen["kind"].to_list() == ["photo", "document", "video"]


def test_screenshots_and_documents_join_no_party(party):
    assert dict(detect(party, vision="basic").events["name", "items"].rows()) == {
        "Saturday evening · 17 Jun 2023": 6,
        "Screenshots · 17 Jun 2023": 3,
        "Documents · 17 Jun 2023": 1,
    }


@pytest.mark.slow
def test_a_folder_of_one_holiday_is_a_trip(tmp_path):
    simulate_trip(tmp_path, seed=1, size=(160, 120))
    [(title, events)] = detect(tmp_path, vision="basic").stories["name", "events"].rows()
    assert title.startswith("Trip to Kyoto") and events == 6


def write_holiday(folder, number, place):
    for shot in range(4 * 2 * 6):
        day, outing, camera = shot // 12, shot // 6 % 2, shot % 3
        time = datetime(2021, 3, 3, 10) + timedelta(140 * number + day, 28_000 * outing + shot * 90)
        sides = {"LatitudeRef": "N", "LongitudeRef": "EW"[place[1] < 0]}
        gps = sides | {"Latitude": (place[0], 0, 0), "Longitude": (abs(place[1]), 0, 0)}
        make, model = CAMERAS[camera]
        path, taken = folder / f"{make}{shot}.jpg", f"{time:%Y:%m:%d %H:%M:%S}"
        photo(path, taken, None if camera else gps, Make=make, Model=model)


@pytest.mark.slow
@pytest.mark.parametrize("at_once", [True, False])
def test_three_cameras_in_five_holiday_folders(tmp_path, at_once):
    collection = Collection(tmp_path / "store")
    for number, (folder, place) in enumerate(HOLIDAYS.items()):
        write_holiday(tmp_path / "Photos" / folder, number, place)
        if not at_once:
            collection.add(tmp_path / "Photos" / folder, vision="basic")
    if at_once:
        collection.add(tmp_path / "Photos", vision="basic")
    assert collection.items()["user"].n_unique() == 3
    stories = collection.stories()
    assert (stories["kind"].to_list(), stories["items"].to_list()) == (["trip"] * 5, [48] * 5)
