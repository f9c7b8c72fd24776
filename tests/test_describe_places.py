"""Where posts say that an event was, the area of a trip, and the names that find a place."""

import numpy as np
import polars as pl
import pytest
from test_describe_events import describe, first, tables

from eventlens.base.gazetteer import load_towns
from eventlens.base.place_names import COUNTRY, load_places
from eventlens.base.text.words import index_words
from eventlens.describe import describe_events

SAN_FRANCISCO = {"lat": 37.77, "lon": -122.42}
LYON, PARIS = {"lat": 45.76, "lon": 4.83}, {"lat": 48.86, "lon": 2.35}
FLORENCE, SIENA = {"lat": 43.77, "lon": 11.25}, {"lat": 43.32, "lon": 11.33}
ROME, COLOGNE = {"lat": 41.9, "lon": 12.5}, {"lat": 50.94, "lon": 6.96}


def posts(count, text, since=0, **fields):
    return [
        {"user": f"person{n}", "title": f"{text} http://example.org/{n}", **fields}
        for n in range(since, since + count)
    ]


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("The ground is shaking in Mexico City right now", "Mexico City"),
        ("Stay safe everyone #MexicoCity", "Mexico City"),
        ("Wildfire spreads across New Mexico", "New Mexico"),
        ("Hochwasser in Köln steigt weiter", "Köln"),
        ("The river keeps rising in Cologne", "Köln"),
        ("Forte scossa di terremoto in Toscana", "Tuscany"),
        ("Violent séisme au Népal ce matin", "Nepal"),
        ("Землетрясение: Непал ждёт помощи", "Nepal"),
        ("Protests in Ferguson, Missouri go on", "Ferguson"),
        ("What a nice day for reading on my mobile", None),
        ("Justin Timberlake was married today", None),
        ("Hurricane Harvey is getting stronger", None),
    ],
)
def test_posts_are_placed_by_what_they_say(text, place):
    assert first(posts(6, text))["place"] == place


def test_one_geotag_among_many_posts_places_nothing():
    rows = posts(30, "An avalanche has hit the base camp")
    event = first(rows + posts(1, "Terrible avalanche news", 30, **SAN_FRANCISCO))
    assert [event[field] for field in ("place", "lat", "lon", "reach")] == [None] * 4


def test_one_geotag_of_two_authors_places_nothing():
    rows = posts(1, "An avalanche has hit") + posts(1, "Terrible avalanche news", 1, **LYON)
    assert first(rows)["place"] is None


def test_the_text_outvotes_onlookers_far_away():
    text = "An avalanche has hit a camp in Nepal"
    event = first(posts(30, text) + posts(3, text, 30, **SAN_FRANCISCO))
    assert event["place"] == "Nepal" and event["lat"] == pytest.approx(28, abs=1.5)


def test_a_crowd_on_the_spot_outvotes_a_place_that_a_few_name():
    rows = posts(8, "What a match this is tonight", **LYON)
    assert first(rows + posts(3, "They came all the way from Spain", 8, **LYON))["place"] == "Lyon"


def test_geotags_tell_namesakes_apart():
    text = "A storm has felled trees in London"
    event = first(posts(8, text) + posts(4, text, 8, lat=42.98, lon=-81.24))
    assert (event["place"], event["lat"]) == ("London", 42.98)


def test_one_authors_many_geotags_are_one_witness():
    rows = posts(20, "The minister has resigned at last")
    assert first(rows + 9 * posts(1, "The minister is gone", 20, **LYON))["place"] is None


def test_a_country_is_centred_on_the_town_that_is_named():
    rows = posts(20, "A strong earthquake has hit Mexico") + posts(4, "Rubble in Mexico City", 20)
    event = first(rows)
    assert event["place"] == "Mexico"
    assert (event["lat"], event["lon"]) == pytest.approx((19.43, -99.13), abs=0.05)


def test_a_vast_country_has_no_centre():
    event = first(posts(5, "A meteor was seen over Russia"))
    assert (event["place"], event["lat"]) == ("Russia", None)


def test_a_photo_is_where_it_was_taken_whatever_its_title():
    assert first(posts(3, "Paintings from Mexico City", device="X100", **LYON))["place"] == "Lyon"


@pytest.mark.parametrize(
    ("stops", "area"),
    [
        ([FLORENCE] * 9 + [LYON], "Florence"),
        ([FLORENCE, SIENA] * 5, "Tuscany"),
        ([FLORENCE, ROME] * 5, "Italy"),
        ([PARIS, LYON, ROME] * 3, "France and Italy"),
        ([{}] * 3, None),
    ],
)
def test_a_trip_is_placed_in_the_area_that_covers_it(stops, area):
    items, members = tables(stops)
    events, _ = describe_events(items, index_words(items), members, trips=pl.Series([True]))
    assert events["place"].item() == area


@pytest.mark.parametrize(
    ("point", "names"),
    [
        (FLORENCE, "florence firenze tuscany toscana italy italia"),
        (COLOGNE, "koln cologne germany"),
    ],
)
def test_search_terms_hold_the_common_names_of_town_region_and_country(point, names):
    assert set(names.split()) <= set(first([point] * 2)["terms"].split())


def test_the_order_of_many_posts_leaves_no_trace():
    rows = posts(120, "Flooding in Germany") + posts(120, "Flooding in France", 120)
    orders = [np.random.default_rng(seed).permutation(len(rows)) for seed in range(4)]
    found = {describe([rows[n] for n in order])["place"].item() for order in orders}
    assert found in ({"Germany"}, {"France"})


def test_places_begin_with_the_towns_and_all_lie_in_a_country():
    places, towns = load_places(), load_towns()
    assert places["name"].head(towns.height).equals(towns["name"])
    assert (places["level"].gather(places["country"]) == COUNTRY).all(ignore_nulls=False)
