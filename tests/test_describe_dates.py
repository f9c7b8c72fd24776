"""A lone early item does not set an event's date."""

from datetime import datetime, timedelta

from test_describe_events import first

MORNING = datetime(2021, 6, 5, 9)


def at(hours):
    return [{"taken": MORNING + timedelta(hours=hour)} for hour in hours]


def test_an_item_alone_on_the_eve_of_a_long_event_sets_no_date():
    assert first(at([-14, *range(96)]))["start"] == MORNING


def test_a_lone_item_is_found_behind_older_strays():
    strays = [-24 * days for days in range(100, 105)]
    assert first(at([*strays, -7, *(n / 60 for n in range(100))]))["start"] == MORNING


def test_an_item_a_day_keeps_its_first_day():
    assert first(at(range(0, 24 * 12, 24)))["start"] == MORNING
