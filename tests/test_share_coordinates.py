import time

import polars as pl
import pytest
from browsing import client_for
from hypothesis import given
from hypothesis import strategies as st

from eventlens import Collection
from eventlens.present.share.coordinates import MARK, Censor

LYON = Censor((45.76, 4.83))
WRITTEN = [
    "Latitude/Longitude:45.760810/4.830623",
    *("45.760810, 4.830623", "45.760810,4.830623", "-33.8568 151.2153", "45,760810; 4,830623"),
    *("45.76, 4.83", "4.831 45.761", "48.858, 2.352", "lat 48.85 lon 2.35", "GPS: 48.85 2.35"),
    *("45°45'38.9\"N 4°49'50.2\"E", "45° 45′ 39″ N, 4° 49′ 50″ E", "N 45° 45.648 E 004° 49.837"),
    *("45 deg 45' 38.92\" N, 4 deg 49' 50.24\" E", "45°45′N 4°49′E", "45d45m38sN 4d49m50sE"),
    *("45 45 38.9 N 4 49 50.2 E", "N45 45.648 E4 49.837", "45:45:38N 4:49:50E", "48.85N 2.35E"),
    *("4545.648,N,00449.837,E", "454539N 0044950E", "45,45.648N 4,49.837E", "48.85° N, 2.35° E"),
    *("北緯35度39分29秒 東経139度44分28秒", "３５．６５８５８，１３９．７４５４３"),
    *("+45.7608+004.8306/", "geo:45.7608,4.8306", "geo:lat=45.76", "geolat45760810"),
    *("8FQ6QR6J+86", "QR6J+86", "///filled.count.soap", "geohash:u05kq2d", "TQ 30080 80160"),
    *("31T 642345 5069123", "31TFL4234569123"),
    "https://www.google.com/maps/@45.76081,4.83062,17z",
    "https://example.org/?q=48.85812%2C2.35222",
    *("https://maps.app.goo.gl/AbCdEf", "goo.gl/maps/AbCdEf", "https://osm.org/go/0BOd2jPrc"),
    *("https://www.openstreetmap.org/#map=17/45.76/4.83", "https://w3w.co/filled.count.soap"),
]
HARMLESS = [
    *("15.06.2021", "06.2021", "open 10.30-12.45", "12:00:01.123456", "v1.2.3", "192.168.10.100"),
    *("f/2.8 1/250s ISO 100", "25.5°C", "a 360° view", "1,000,000 people", "€12.50 / 14.90"),
    *("IMG_1234.jpg", "PXL_20210501_120000123.jpg", "Image 2021-05-01 at 12.30.45.jpeg", "C++20"),
    *("a long 10 km walk", "the 1980s 2020 edition", "CC BY 4.0", "42.195 km"),
    "https://www.flickr.com/photos/12345678@N00/4567890123/",
    "https://live.staticflickr.com/65535/51234567890_ab12cd34ef_b.jpg",
]


@pytest.mark.parametrize("text", WRITTEN)
def test_a_position_goes_and_the_words_around_it_stay(text):
    assert LYON(f"Taken at {text} with Ana") == f"Taken at {MARK} with Ana"


@pytest.mark.parametrize("text", HARMLESS)
def test_other_numbers_stay(text):
    assert LYON(text) == text


@given(
    st.floats(-90, 90),
    st.floats(-180, 180),
    st.integers(4, 9),
    st.sampled_from([",", ", ", " ", "/", "_", ";", "\n", " and "]),
)
def test_no_digit_of_any_decimal_position_stays(lat, lon, decimals, gap):
    told = Censor()(f"at {lat:.{decimals}f}{gap}{lon:.{decimals}f}.")
    assert not any(letter.isdigit() for letter in told)


@given(st.text("0123456789.,°'\" NE+-/:lat%h", max_size=60) | st.text(max_size=60))
def test_text_changes_only_where_a_position_is_found(text):
    assert (LYON(text) != text) == LYON.finds(text)


@pytest.mark.parametrize("unit", ["1", "1.", "1 ", "lat ", "a.", "a", "N1 1 ", "http://"])
def test_long_texts_take_no_long_time(unit):
    started = time.process_time()
    LYON(unit * 20_000)
    assert time.process_time() - started < 5


@pytest.mark.slow
@pytest.mark.parametrize("field", ["title", "description", "tags", "user", "licence", "id", "url"])
def test_no_field_or_event_name_passes_coordinates(tmp_path, field):
    texts = [WRITTEN[0], "45.760810,4.830623", "45°45'38.9\"N 4°49'50.2\"E", "8FQ6QR6J+86"]
    rows = [
        {"id": f"{day}-{n}", "user": "ana", "taken": f"2021-0{day + 1}-01 12:0{n}"}
        | {
            field: {"id": f"{'abcde'[n]} {text}", "url": f"https://a.example/{text}"}.get(
                field, text
            )
        }
        for day, text in enumerate(texts)
        for n in range(5)
    ]
    collection = Collection(tmp_path / "store")
    collection.add(pl.DataFrame(rows))
    secrets = ("760810", "830623", "38.9", "38 9", "50.2", "qr6j")
    client = client_for(collection)
    for event in collection.events()["id"]:
        answer = client.get(f"/api/events/{event}/share/story").raise_for_status()
        told = answer.text + answer.headers["content-disposition"]
        folder = collection.share(event, "xmp", tmp_path / f"{event}").path
        told += "".join(file.name + file.read_text() for file in folder.rglob("*.xmp"))
        assert not [secret for secret in secrets if secret in told.lower()]
    if field == "title":
        stories = (f"/api/events/{id}/share/story" for id in collection.events()["id"])
        assert any(WRITTEN[0] in client.get(f"{s}?exact_places=true").text for s in stories)
