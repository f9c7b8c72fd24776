from collections.abc import Iterable
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from benchmarks.stories import COLUMNS, family, measure
from eventlens.base.items import SCHEMA
from eventlens.detection.trips import find_trips
from eventlens.detection.visits import list_visits
from eventlens.evaluate.real_sets import load_items
from eventlens.evaluate.scores import score
from eventlens.evaluate.simulator import simulate_family
from eventlens.evaluate.simulator.knobs import FamilyKnobs

VIENNA, BERLIN, BERN, ROME = (48.2, 16.4), (52.5, 13.4), (46.9, 7.4), (41.9, 12.5)
TOKYO, KYOTO, NOWHERE = (35.7, 139.7), (35.0, 135.8), (None, None)
SENTENCE = "Waiting for the bus again, and of course it has started to rain"


def seen(days: Iterable[int], place: tuple = NOWHERE, photos: int = 2, **fields) -> list[dict]:
    """One event a day, numbered as the day is."""
    row = {"user": "ann", "precision": "time", "lat": place[0], "lon": place[1]}
    noon = datetime(2022, 1, 1, 12)
    return [
        row | {"event": day, "taken": noon + timedelta(days=day, minutes=shot)} | fields
        for day in days
        for shot in range(photos)
    ]


def visits_of(rows: list[dict]) -> pl.DataFrame:
    items = pl.DataFrame(rows, SCHEMA | {"event": pl.Int32})
    return list_visits(items, members_of(items))


def members_of(items: pl.DataFrame) -> pl.DataFrame:
    burst = pl.struct("event", "user", pl.col("taken").dt.date()).rank("dense")
    return items.select("event", burst=burst, time="taken")


def trips(rows: list[dict], routines: pl.DataFrame | None = None) -> list[list[int]]:
    found = find_trips(visits_of(rows), routines).events
    return sorted(found.group_by("trip").agg(pl.col("event").sort())["event"].to_list())


def but(days: Iterable[int], length: int = 365) -> list[int]:
    return sorted(set(range(length)) - set(days))


def test_days_away_are_a_trip_and_days_at_home_are_none():
    away = [100, 101, 104, 105]
    assert trips(seen(but(range(100, 106)), VIENNA) + seen(away, ROME)) == [away]
    assert trips(seen(range(365), VIENNA) + seen([50, 51, 52], VIENNA, photos=90)) == []


def test_a_tour_is_one_trip_unless_its_way_leads_past_home():
    home = seen(but(range(100, 104)), VIENNA)
    assert trips(home + seen([100, 101], TOKYO) + seen([102, 103], KYOTO)) == [[100, 101, 102, 103]]
    assert trips(home + seen([100, 101], BERN) + seen([102, 103], BERLIN)) == [
        [100, 101],
        [102, 103],
    ]


@pytest.mark.parametrize("moved", [300, 360, 420, 470])
def test_home_moves(moved):
    rows = seen(range(moved), VIENNA) + seen(set(range(moved, 1100)) - {900, 901}, BERLIN)
    assert trips(rows + seen([900, 901], VIENNA)) == [[900, 901]]


def test_a_resort_seen_twice_is_no_home():
    holidays = [list(range(10, 24)), list(range(100, 110)), list(range(300, 307))]
    rows = seen(holidays[0] + holidays[1], ROME) + seen(holidays[2], BERN)
    assert trips(rows) == holidays


def test_without_places_a_trip_is_busier_than_ordinary_days():
    holiday = list(range(200, 207))
    assert trips(seen(but(holiday)) + seen(holiday, photos=60)) == [holiday]
    assert trips(seen(range(365))) == []
    assert trips(seen([3, 40, 90, 150, *holiday, 300])) == [holiday]


@pytest.mark.parametrize(
    ("usual", "sign", "is_trip"),
    [
        ({"utc_offset": 60}, {"utc_offset": 540}, True),
        ({"utc_offset": 60}, {"utc_offset": 120}, False),
        ({"folder": "Camera"}, {"folder": "2022,Lake week"}, True),
        ({"folder": "Camera"}, {"folder": "DCIM,101CANON"}, False),
        ({"folder": "Camera"}, {"folder": "2022,07"}, False),
    ],
)
def test_a_time_zone_or_an_album_shows_a_trip(usual, sign, is_trip):
    week = list(range(200, 207))
    assert trips(seen(but(week), **usual) + seen(week, **sign)) == [week] * is_trip


def test_a_flight_back_to_near_home_ends_a_trip():
    home, graz = seen(but(range(100, 105)), VIENNA), (47.07, 15.44)
    assert trips(home + seen([100, 101, 102], TOKYO) + seen([104], graz)) == [[100, 101, 102]]


def test_files_of_one_holiday_are_a_trip_but_not_those_of_a_season_at_home():
    for days in (3, 16):
        assert trips(seen(range(days), KYOTO, kind="photo")) == [list(range(days))]
    assert trips(seen(range(60), VIENNA, kind="photo")) == []


def test_a_camera_without_places_goes_with_its_household():
    phone = seen(but([100, 101, 102]), VIENNA) + seen([100, 102], ROME)
    assert trips(phone + seen([20, 21, 100, 101], user="bob")) == [[100, 101, 102]]


def test_who_stays_at_home_is_not_on_the_trip():
    rows = seen(range(365), VIENNA, kind="photo")
    for day in (100, 101):
        rows += seen([day], ROME, kind="photo", user="bob", event=1000 + day)
    assert trips(rows) == [[1100, 1101]]


def test_in_a_city_tourists_make_trips_and_no_event_chains_them():
    rows = [row for n in range(20) for row in seen([n * 30, 700], VIENNA, user=f"local {n}")]
    rows += seen([*range(5, 600, 20), *range(211, 218)], VIENNA, user="resident")
    rows += seen([698, 699, 700], VIENNA, user="early") + seen([700, 701, 702], VIENNA, user="late")
    assert trips(rows) == [[698, 699], [701, 702]]


def test_two_days_of_a_city_show_no_trip():
    rows = seen([1, 2], VIENNA) + seen([-900], VIENNA, user="late uploader")
    for n in range(20):
        rows += seen([1 + n % 2], VIENNA, user=f"local {n}", event=10 + n)
        rows += seen([1 + n % 2], VIENNA, user=f"local {n}", event=50 + n)
    assert trips(rows) == []


def test_posts_make_a_trip_only_away_from_home():
    days = [3, 40, 90, 150, 200, 201, 202, 300]
    assert trips(seen(days, title=SENTENCE)) == []
    at_home = seen(days, VIENNA, title=SENTENCE)
    assert trips(at_home + seen([250, 251], ROME, title=SENTENCE)) == [[250, 251]]


def test_rows_with_no_user_are_one_person_only_if_they_are_few_and_alone():
    holiday = seen([3, 90, 200, 201, 202, 300], user=None)
    assert trips(holiday) == [[200, 201, 202]]
    assert trips(holiday + seen([50, 150])) == []
    crowd = [row | {"event": row["event"] * 20 + n} for row in holiday for n in range(20)]
    assert trips(crowd) == []


def test_a_window_is_judged_by_the_stored_routines():
    routines = find_trips(visits_of(seen(range(365), VIENNA))).routines
    window = seen([598, 599], VIENNA) + seen([600, 601], ROME)
    assert trips(window, routines) == [[600, 601]]
    assert trips(seen([600, 601, 602], user="new phone"), routines) == []


@pytest.mark.parametrize("rows", [[], seen([1]), seen([1, 2], taken=None), seen([1], event=None)])
def test_too_little_gives_no_trip(rows):
    assert trips(rows) == []
    assert trips(seen([1, 2]), find_trips(visits_of(rows)).routines) == []


@pytest.mark.parametrize("geotagged", [0, 0.5, 1])
def test_a_family_s_trips_are_found_in_any_order_and_in_batches(geotagged):
    world = simulate_family(730, seed=3010, knobs=FamilyKnobs(geotagged=geotagged))
    items = load_items(world.items).join(world.truth.select("id", "event"), "id")
    whole = find_trips(list_visits(items, members_of(items)))
    stories = items.join(whole.events, "event", "left").select(
        "id", event=pl.coalesce(-1 - pl.col("trip"), "event")
    )
    assert score(world.truth.select("id", event="story"), stories, shuffles=1).f1 > 0.9

    shuffled = items[np.random.default_rng(0).permutation(items.height)]
    batches = shuffled.with_columns(batch=pl.col("event") % 3).partition_by("batch")
    visits = pl.concat(list_visits(batch, members_of(batch)) for batch in batches)
    assert find_trips(visits).events.equals(whole.events)
    assert find_trips(visits, whole.routines).events.equals(whole.events)


@pytest.mark.slow
def test_stories_of_a_family_beat_the_best_gap():
    figures = measure([family(1, 365, seed=3011)], None)
    row = dict(zip(COLUMNS[1:], map(float, figures), strict=True))
    assert 1 - row["F1"] < (1 - row["Best gap"]) / 2
