"""Real dates that lie where a restarted clock would."""

from datetime import datetime

import pytest

from tests.test_detection_scenarios import BERLIN, LYON, check, crowd, detect, shots

WEDDING = {"title": "Ada and Tom wedding", **LYON}
DATES = [
    datetime(1980, 2, 14, 21),
    datetime(1980, 1, 1, 15),
    datetime(1980, 2, 29, 23, 45),
    datetime(1970, 1, 24, 14),
    datetime(1999, 12, 31, 23, 45),
    datetime(2000, 1, 3, 11),
    datetime(2002, 12, 8, 11, 50),
]


@pytest.mark.slow
@pytest.mark.parametrize("without", [(), ("lat", "lon"), ("title",)], ids=str)
@pytest.mark.parametrize("start", DATES, ids=str)
def test_several_people_on_such_a_date_are_one_event(start, without):
    check(crowd("wedding", "ann bob cat", start, **WEDDING), without)


@pytest.mark.parametrize("start", DATES, ids=str)
def test_scans_that_were_uploaded_later_keep_the_date(start):
    rows = crowd("wedding", "ann bob cat", start, uploaded="2014-03-02 10:00:00", **WEDDING)
    assert detect(rows).events["start"].to_list() == [start]


def test_two_people_are_enough_if_they_share_a_word_or_place():
    check(crowd("wedding", "ann bob", DATES[0], **WEDDING))


def test_a_party_that_begins_with_the_millennium_is_one_event():
    check(crowd("party", "ann bob cat", datetime(2000, 1, 1, 0, 5), **WEDDING))


def test_one_camera_that_ran_through_the_millennium_keeps_its_date():
    rows = shots("party", "ann", DATES[4], uploaded="2014-03-02 10:00:00", **WEDDING)
    [(start, end)] = detect(rows).events.select("start", "end").rows()
    assert (start.year, end.year) == (1999, 2000)


@pytest.mark.parametrize("start", [datetime(1980, 1, 9, 5), datetime(1970, 1, 2, 3)], ids=str)
def test_restarted_clocks_that_only_show_the_same_time_stay_wrong(start):
    rows = shots("zoo", "ann", start, title="giraffes", uploaded="2012-03-04 10:00:00", **LYON)
    rows += shots("gig", "bob", start, title="concert", uploaded="2014-08-09 11:00:00", **BERLIN)
    assert sorted(detect(rows).events["start"].dt.year()) == [2012, 2014]
