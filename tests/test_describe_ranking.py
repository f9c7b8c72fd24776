"""Occasions come before chatter, and in a public collection before one person's outings."""

from datetime import timedelta

import polars as pl
import pytest
from test_describe_events import NOON, describe, describe_some, shots, tables

from benchmarks.ranking import area_under_roc
from eventlens.base.text.words import index_words
from eventlens.describe import describe_events


def word(n):
    return "zq" + "".join("bcdfghjklm"[int(digit)] for digit in str(n))


def talk(event, text, minutes):
    """A post at each of these minutes, by people who say `text` and a word of their own."""
    return [
        {
            "event": event,
            "user": f"person{event}-{n}",
            "title": f"{text} {word(100 * event + n)} http://example.org",
            "taken": NOON + timedelta(minutes=minute),
        }
        for n, minute in enumerate(minutes)
    ]


def stream():
    """An occasion, then as many people daily at one hour, around the clock, and in replies."""
    return [
        *talk(0, "blorf", range(0, 180, 5)),
        *talk(1, "snarp", [1440 * day + 5 * n for day in range(3) for n in range(12)]),
        *talk(2, "glimt", range(0, 4320, 120)),
        *talk(3, "@friend", range(0, 180, 5)),
    ]


@pytest.mark.parametrize("chatter", [1, 2, 3])
def test_chatter_ranks_far_below_an_occasion_of_its_size(chatter):
    significance = describe(stream())["significance"]
    assert significance[chatter] < 0.6 * significance[0]


def test_a_night_that_passes_midnight_is_no_daily_routine():
    rows = talk(0, "blorf", range(0, 180, 5)) + talk(1, "snarp", range(630, 810, 5))
    day, night = describe(rows)["significance"]
    assert night == pytest.approx(day, rel=0.02)


def outing_and_meeting(bystanders):
    rows = shots(90, 0, user="tourist", tags="blorf")
    rows += [row for user in "ab" for row in shots(3, 1, user=user, tags="snarp")]
    return rows + [shots(1, 2 + n, user=f"person{n}")[0] for n in range(bystanders)]


@pytest.mark.parametrize(("bystanders", "leader"), [(2, 0), (100, 1)])
def test_a_long_outing_leads_in_a_family_but_not_in_a_city(bystanders, leader):
    assert describe(outing_and_meeting(bystanders))["significance"].arg_max() == leader


def test_a_word_that_others_take_up_in_the_same_days_lifts_one_persons_event():
    rows = outing_and_meeting(100)
    for n in range(8):
        # Four people photograph one thing in the same week, and four another in different weeks.
        taken = NOON + timedelta(days=900 + (n // 2 if n < 4 else 30 * n))
        tag = "glimt" if n < 4 else "fnord"
        rows += 3 * [{"event": 102 + n, "user": f"local{n}", "tags": tag, "taken": taken}]
    significance = describe(rows)["significance"]
    assert significance[102:106].min() > 1.5 * significance[106:].max()


@pytest.mark.parametrize("rows", [stream(), outing_and_meeting(100)])
def test_an_event_is_rated_alone_as_in_the_whole(rows):
    items, members = tables(rows)
    whole, background = describe_events(items, index_words(items), members)
    for event in range(4):
        alone, _ = describe_some(items, members, [event], background)
        assert alone["significance"].item() == whole["significance"][event]


def test_the_area_under_the_curve_counts_a_tie_for_half():
    assert area_under_roc(pl.Series([3, 2, 2, 1]), pl.Series([True, True, False, False])) == 0.875
