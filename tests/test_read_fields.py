"""Times, zones, places, tags and ids, whatever the file format."""

import hashlib
from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventlens.base.errors import InputError
from eventlens.base.items import SCHEMA
from eventlens.base.settings import Settings
from eventlens.read import parse_bound, read

NOON = "2012-06-16 12:00:00"
EVENING = datetime(2012, 6, 16, 21, 5, 9)


def reading(options=None, **columns):
    height = len(next(iter(columns.values())))
    if not {"taken", "date", "created_at", "datetaken"} & set(columns):
        columns["taken"] = [NOON] * height
    return read([pl.DataFrame(columns)], Settings(**(options or {})))


def items(options=None, **columns):
    return reading(options, **columns).items


@pytest.mark.parametrize(
    "text",
    [
        "2012-06-16 21:05:09",
        "2012-06-16T21:05:09",
        " 2012-06-16 21:05:09.0 ",
        "2012:06:16 21:05:09",
        "2012/6/16 21:05:09",
        "16/06/2012 21:05:09",
        "16.06.12, 21:05:09",
        "16-06-2012 21:05:09",
        "6/16/2012 9:05:09 PM",
        "16 Jun 2012 21:05:09",
        "16-JUN-12 21:05:09",
        "Saturday, June 16th, 2012 at 9:05:09\u202fp.m.",
        "Sat Jun 16 21:05:09 CEST 2012",
        "20120616T210509",
        "2012-06-16_21-05-09",
        "20120616210509",
        "2012年6月16日 21:05:09",
        "２０１２-０６-１６ ２１:０５:０９",
        "41076.8785763889",
    ],
)
@pytest.mark.parametrize("company", [0, 20], ids=["alone", "among usual ones"])
def test_local_time_spellings(text, company):
    found = items(taken=[NOON] * company + [text])
    assert found.select("taken", "precision", "utc_offset").row(-1) == (EVENING, "time", None)


@pytest.mark.parametrize(
    "value",
    [
        "2012-06-16T19:05:09Z",
        "2012-06-16T19:05:09.000Z",
        "2012-06-16 19:05:09+00:00",
        "2012-06-16 19:05:09 UTC",
        "Sat Jun 16 19:05:09 +0000 2012",
        "Sat, 16 Jun 2012 19:05:09 GMT",
        "1339873509",
        1339873509,
        1339873509.0,
        1339873509000,
        1339873509000000,
        datetime(2012, 6, 16, 19, 5, 9, tzinfo=UTC),
    ],
)
def test_instants_take_the_default_zone(value):
    found = items({"timezone": "Europe/Paris"}, taken=[value], uploaded=[value])
    assert found.select("taken", "utc_offset").row(0) == (EVENING, 120)
    assert found["uploaded"][0] == EVENING - timedelta(hours=2)


@pytest.mark.parametrize(
    ("value", "offset"),
    [
        ("2012-06-16T21:05:09-04:00", -240),
        ("2012-06-16 21:05:09 +0530", 330),
        ("2012-06-16 21:05:09+08", 480),
        ("Sat Jun 16 2012 21:05:09 GMT-0330 (Newfoundland)", -210),
        (EVENING.replace(tzinfo=ZoneInfo("Asia/Tokyo")), 540),
    ],
)
def test_a_stated_offset_beats_place_and_option(value, offset):
    found = items({"timezone": "Europe/Paris"}, taken=[value], lat=[45.7], lon=[4.8])
    assert found.select("taken", "utc_offset").row(0) == (EVENING, offset)


@pytest.mark.slow
@given(
    st.lists(st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(["%Y-%m-%d %H:%M:%S.%f", "%d/%m/%Y %H:%M:%S.%f", "%b %d, %Y %I:%M:%S.%f %p"]),
    st.integers(-48, 56),
)
def test_times_agree_with_python(times, spelling, quarters):
    zone = timezone(timedelta(minutes=15 * quarters))
    texts = [time.replace(tzinfo=zone).strftime(spelling + " %z") for time in times]
    found = items({"date_order": "dmy"}, taken=texts, uploaded=texts)
    assert found["taken"].to_list() == times
    assert found["utc_offset"].to_list() == [15 * quarters] * len(times)
    assert found["uploaded"].to_list() == [time - zone.utcoffset(None) for time in times]


def test_zone_comes_from_place_then_nearby_items_then_option():
    found = items(
        {"timezone": "-03:00"},
        user=["a", "a", "a", "b", "c", "c"],
        taken=[f"2012-06-{day}T12:00:00Z" for day in (16, 17, 30, 16, 16)]
        + ["2012-06-16T09:00:00+05:30"],
        lat=[35.68, None, None, None, None, None],
        lon=[139.69, None, None, None, None, None],
    )
    assert found["utc_offset"].to_list() == [540, 540, -180, -180, 330, 330]
    assert found["taken"].dt.hour().to_list() == [21, 21, 9, 9, 17, 9]


def test_zones_follow_daylight_saving():
    texts = ["2012-03-25T00:59:00Z", "2012-03-25T01:00:00Z"]
    assert items(taken=texts, lat=[45.7] * 2, lon=[4.8] * 2)["utc_offset"].to_list() == [60, 120]


def test_a_time_without_offset_stays_on_its_clock():
    found = items({"timezone": "Asia/Shanghai"}, taken=["2023:12:30 23:04:21"])
    assert found.select("taken", "utc_offset").row(0) == (datetime(2023, 12, 30, 23, 4, 21), None)


def test_an_offset_column():
    found = reading(taken=[NOON] * 6, utc_offset=["120", "+02:00", "2", "7200", "-0330", "soon"])
    assert found.items["utc_offset"].to_list() == [120, 120, 120, 120, -210, None]
    assert found.problems["value"].to_list() == ["soon"]


@pytest.mark.parametrize(
    ("value", "start", "precision"),
    [
        ("2012-06-16", datetime(2012, 6, 16), "day"),
        (date(2012, 6, 16), datetime(2012, 6, 16), "day"),
        (20120616, datetime(2012, 6, 16), "day"),
        ("2012-06", datetime(2012, 6, 1), "month"),
        ("June 2012", datetime(2012, 6, 1), "month"),
        (2012, datetime(2012, 1, 1), "year"),
    ],
)
def test_coarse_dates_keep_their_precision(value, start, precision):
    assert items(taken=[value]).select("taken", "precision").row(0) == (start, precision)


def test_a_column_of_midnights_is_days_and_one_midnight_is_not():
    assert set(items(taken=["41076", "41077"])["precision"]) == {"day"}
    assert set(items(taken=["2012-06-16 00:00:00", NOON])["precision"]) == {"time"}


def test_implausible_times_are_left_to_the_detector():
    texts = ["0001-01-01 00:00:00", "1970-01-01 00:00:00", "2018-06-24 10:00:00"]
    found = items(taken=texts, uploaded=["2015-02-06 10:00:00"] * 3)
    assert found["taken"].to_list() == [datetime.fromisoformat(text) for text in texts]


@pytest.mark.parametrize(
    "text",
    [
        "0000-00-00 00:00:00",
        "0",
        "0001-01-01T00:00:00Z",
        "9999-12-31T23:00:00-05:00",
        "2012-02-30 10:00:00",
        "2012-06-16 25:00",
        "12-16-16-1 10:00:00",
        "soon",
        "1e30",
    ],
)
def test_a_bad_time_costs_only_itself(text):
    found = reading(id=["1", "2"], taken=[NOON, text], title=["a", "b"])
    assert found.items.select("taken", "precision", "title").row(1) == (None, None, "b")
    assert found.problems.select("line", "field", "value", "kept").rows() == [
        (2, "taken", text, True)
    ]


def test_day_and_month_order_is_proved_or_asked_for():
    february = datetime(2012, 2, 1)
    assert items(taken=["01/02/2012", "13/02/2012"])["taken"][0] == february
    assert items(taken=["02/01/2012"], uploaded=["02/13/2012"])["taken"][0] == february
    assert items(taken=["01.02.2012"])["taken"][0] == february
    assert items({"date_order": "mdy"}, taken=["02/01/2012"])["taken"][0] == february
    for texts in (["01/02/2012"], ["01/02/2012", "13/02/2012", "02/13/2012"]):
        with pytest.raises(InputError, match=r"line 1: '01/02/2012'.*--date-order"):
            items(taken=texts)


def test_date_and_time_in_two_columns():
    found = items(date=["16/06/2012", "17/06/2012"], time=["21:05:09", None])
    assert found.select("taken", "precision").rows() == [
        (EVENING, "time"),
        (datetime(2012, 6, 17), "day"),
    ]
    assert found.columns == SCHEMA.names()


def test_flickr_granularity_and_unknown_dates():
    found = items(
        datetaken=[NOON] * 4,
        dateupload=[1339873509] * 4,
        datetakengranularity=[0, 4, 6, 0],
        datetakenunknown=["0", "0", "0", "1"],
    )
    assert found["precision"].to_list() == ["time", "month", "year", None]
    assert found["taken"].to_list()[1:] == [datetime(2012, 6, 1), datetime(2012, 1, 1), None]


@pytest.mark.parametrize(
    "text",
    [
        "-38.5",
        " -38,5",
        "−38.5",
        "38.5 S",
        "S 38.5",
        "-38.5S",
        "38°30′00″S",
        "38 deg 30' 0.00\" S",
        "38,30.0S",
        "-３８．５",
    ],
)
def test_coordinate_spellings(text):
    assert items(lat=[text], lon=["4"]).select("lat", "lon").row(0) == (-38.5, 4)


def test_a_hemisphere_applies_once():
    found = items(GPSLatitude=[38.0, -38.0], GPSLatitudeRef=["S", "South"], lon=[1.0, 1.0])
    assert found["lat"].to_list() == [-38, -38]


def test_missing_and_bad_places():
    found = reading(
        lat=["0", "0", "n/a", "91", "45", "NaN", "about 4", "45 E", "inf"],
        lon=["0", "9", "n/a", "4", None, "NaN", "4", "4", "4"],
    )
    assert found.items["lat"].to_list() == [None, 0] + [None] * 7
    assert found.items["lon"].to_list() == [None, 9] + [None] * 7
    assert found.problems["line"].to_list() == [4, 5, 7, 8, 9]


def test_both_coordinates_in_one_column():
    found = items(latlon=["45.5, 4.25", "(45.5,4.25)", "45,5; 4,25", "45.5 4.25", "45.5 N, 4.25 E"])
    assert found.select("lat", "lon").rows() == [(45.5, 4.25)] * 5


@pytest.mark.parametrize(
    "tags",
    [
        "fête,new york",
        "fête, new york",
        "fête; new york",
        "fête|new york",
        'fête "new york"',
        ["fête", "new york"],
        ["fête", "new,york"],
        "['fête', 'new york']",
        '{fête,"new york"}',
        [{"name": "fête"}, {"name": "new york"}],
    ],
)
def test_tag_lists(tags):
    assert items(tags=[tags, None])["tags"].to_list() == ["fête,new york", None]


def test_the_column_decides_whether_spaces_separate_tags():
    assert items(tags=["new york", "a,b"])["tags"][0] == "new york"
    assert items(tags=["red car", "#a #b"])["tags"].to_list() == ["red,car", "a,b"]


def test_posts():
    text = "#Sandy hits,#東京 #हिन्दी is #1 at http://a.example/#top &#39; #Sandy"
    found = items(
        created_at=["2012-10-29T20:00:00Z"] * 2, text=[text, "calm"], tags=["storm", None]
    )
    assert found["title"].to_list() == [text, "calm"]
    assert found["tags"].to_list() == ["storm,Sandy,東京,हिन्दी", None]


def test_a_missing_user_is_nobody():
    assert items(user=["NA", " ", "null", " ann "])["user"].to_list() == [None, None, None, "ann"]


def test_labels_are_carried_and_never_fields():
    names = ["event", "event_id", "cluster", "album_id", "album_title", "burst", "source", "^a.*$"]
    found = items(**{name: ["7"] for name in names})
    assert found.row(0)[len(SCHEMA) :] == ("7",) * len(names)
    assert "7" not in found.row(0)[: len(SCHEMA)]
    assert {"input_event", "input_burst", "input_source", "cluster"} <= set(found.columns)


def test_column_mapping():
    found = items(
        {"columns": {"taken": "shot", "user": "title"}}, Shot=[NOON], title=["ann"], taken=["x"]
    )
    assert found.select("user", "title", "input_taken").row(0) == ("ann", None, "x")
    with pytest.raises(InputError, match="no input has a column 'who'"):
        items({"columns": {"user": "who"}}, id=["1"])
    with pytest.raises(InputError, match="'when' is no field"):
        items({"columns": {"when": "taken"}}, id=["1"])


def test_the_content_hash_is_fixed():
    content = "\x1f".join(["1339848000000000", "", "457000000", "48000000", "ann", *[""] * 6])
    expected = hashlib.sha256(content.encode()).hexdigest()[:20]
    found = items(user=["ann"] * 2, lat=[45.7] * 2, lon=[4.8] * 2)
    assert found["id"].to_list() == [expected, f"{expected}-2"]


ROWS = st.lists(
    st.tuples(st.sampled_from([None, "1", "01"]), st.sampled_from("ab"), st.sampled_from("xy")),
    min_size=1,
)


@pytest.mark.slow
@given(ROWS, st.randoms())
def test_ids_lose_nothing_in_any_order(rows, random):
    def run(rows):
        return reading(
            **dict(zip(["id", "title", "note"], map(list, zip(*rows, strict=True)), strict=True))
        )

    found, shuffled = run(rows), run(random.sample(rows, len(rows)))
    assert sorted(found.items.rows()) == sorted(shuffled.items.rows())
    assert found.items.select("source", "id").is_unique().all()
    named = {row for row in rows if row[0]}
    assert named <= set(found.items.select("id", "title", "note").rows())
    assert found.items.height == len(named) + sum(row[0] is None for row in rows)
    assert found.inputs[0].repeated == len(rows) - found.items.height


def test_frames_numbered_alike_have_different_sources():
    first, second = (pl.DataFrame({"id": [1], "taken": [NOON], "user": [user]}) for user in "ab")
    assert read([first, second, first]).items["source"].n_unique() == 2


@pytest.mark.parametrize(
    ("text", "end"),
    [
        ("2012", datetime(2013, 1, 1)),
        ("2012-02", datetime(2012, 3, 1)),
        ("2012-02-29", datetime(2012, 3, 1)),
        ("2012-02-29 18:00", datetime(2012, 2, 29, 18)),
    ],
)
def test_an_end_includes_its_whole_period(text, end):
    assert parse_bound(text, end=True) == end


def test_filters():
    columns = {
        "id": list("abcde"),
        "taken": [
            "2025-09-30T23:45:00-04:00",
            "2025-10-01 00:00:00",
            "2025-09-29 23:59:59",
            None,
            None,
        ],
        "uploaded": [None, None, None, "2025-09-30 10:00:00", None],
        "lat": [10, 10, 10, 50, None],
        "lon": [179, -179, 5, 179, None],
    }
    day = reading({"since": "2025-09-30", "until": "2025-09-30"}, **columns)
    assert day.items["id"].to_list() == ["a", "d"]
    assert (day.inputs[0].rows, day.inputs[0].kept, day.inputs[0].filtered) == (5, 2, 3)
    assert items({"since": "2025-10-01T03:00Z"}, **columns)["id"].to_list() == ["a"]
    assert items({"bbox": (170, 0, -170, 20)}, **columns)["id"].to_list() == ["a", "b"]
    assert items({"bbox": (0, 0, 10, 20)}, **columns)["id"].to_list() == ["c"]


@pytest.mark.parametrize(
    "options",
    [
        {"since": "soon"},
        {"until": "01/02/2012"},
        {"since": "2013", "until": "2012"},
        {"bbox": (0, 50, 1, 40)},
        {"timezone": "Mars/Olympus"},
        {"date_order": "ymd"},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        items(options, id=["1"])


@pytest.mark.slow
@given(st.lists(st.text("0129-+:./, TZeNS°'[]{}\"#٣é", max_size=22), min_size=1, max_size=30))
def test_no_value_crashes_or_costs_a_row(values):
    values = [NOON, *values]
    columns = dict.fromkeys(
        ["taken", "uploaded", "lat", "lon", "tags", "text", "utc_offset"], values
    )
    found = items({"date_order": "dmy"}, id=list(range(len(values))), **columns)
    assert found.schema == SCHEMA
    assert len(found.rows()) == len(values)
