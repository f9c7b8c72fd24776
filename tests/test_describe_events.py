import random
from datetime import datetime, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from eventlens.base import items as item_table
from eventlens.base.plain_names import PLAIN_NAMES
from eventlens.base.text.words import index_words
from eventlens.describe import SCHEMA, contributions, describe_events
from eventlens.describe.background import Background
from eventlens.detection.pipeline import find_events
from eventlens.evaluate.simulator import simulate
from eventlens.read import read

NOON = datetime(2010, 12, 8, 12)
LYON = {"lat": 45.76, "lon": 4.83}


def tables(rows):
    """Rows are item fields, with `event` (0 unless given), and `time` where it is not `taken`."""
    rows = [{"taken": NOON, "precision": "time", "event": 0} | row for row in rows]
    items = pl.DataFrame(
        [[row.get(name) for name in item_table.SCHEMA] for row in rows],
        schema=item_table.SCHEMA,
        orient="row",
    )
    members = pl.DataFrame(
        [
            [row["event"], row.get("burst", row["event"]), row.get("time", row["taken"])]
            for row in rows
        ],
        schema={"event": pl.Int32, "burst": pl.Int32, "time": pl.Datetime("us")},
        orient="row",
    )
    return items, members


def describe(rows):
    items, members = tables(rows)
    return describe_events(items, index_words(items), members)[0]


def first(rows):
    return describe(rows).row(0, named=True)


def what(rows):
    return first(rows)["name"].split(" · ")[0]


def crowd(people, **fields):
    """Photos, which differ from posts in having a device."""
    return [{"user": f"person{n}", "device": "camera", **fields} for n in range(people)]


def later(event, **fields):
    return {"event": event, "taken": NOON + timedelta(days=30 * event), **fields}


def test_a_name_says_what_where_and_when():
    rows = crowd(4, tags="fetedeslumieres,lyon,2010,nikon", **LYON)
    rows[0]["taken"] = NOON + timedelta(days=4)
    event = first([*rows, later(1, description="Souvenir de la Fête des Lumières")])
    assert event["name"] == "Fête des Lumières · Lyon · 8–12 Dec 2010"
    assert (event["start"], event["end"]) == (NOON, NOON + timedelta(days=4))
    assert (event["items"], event["users"], event["audience"]) == (4, 4, "social")
    assert event["tags"][0] == "fetedeslumieres"
    assert {"fete", "lumieres", "fetedeslumieres", "lyon", "france"} <= set(event["terms"].split())


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"title": "Harbour Regatta 2010 - IMG_1234.JPG"}, "Harbour Regatta"),
        ({"title": "harbour_regatta_042"}, "Harbour regatta"),
        ({"title": "HARBOUR REGATTA"}, "Harbour Regatta"),
        ({"title": "Tour de France à Lyon"}, "Tour de France"),
        ({"title": "Climate March, 8 December"}, "Climate March"),
        ({"title": "Fuji Rock Festival"}, "Fuji Rock Festival"),
        ({"title": "Human Rights Day. All rights reserved"}, "Human Rights Day"),
        (
            {"title": "RT @newsdesk: Harbour bridge closed http://example.org/x"},
            "Harbour bridge closed",
        ),
        ({"description": "<b>Rock &amp; Roll Night</b> © Jane Roe"}, "Rock & Roll Night"),
        ({"title": "Harbour\x1b\x07 Regatta"}, "Regatta"),
        ({"title": "東京マラソン、快晴"}, "東京マラソン"),
        ({"title": "День Победы 2010"}, "День Победы"),
        ({"title": "दिवाली मेला"}, "दिवाली मेला"),
        ({"title": "مهرجان الربيع"}, "مهرجان الربيع"),
        ({"tags": "祇園祭,canon"}, "祇園祭"),
        ({"tags": "PrayForHarbour"}, "Pray For Harbour"),
        ({"tags": "regatta2010"}, "Regatta"),
        ({"tags": "Biennale de Lyon"}, "Biennale"),
        ({"tags": "Lyon trip"}, "Trip"),
        ({"tags": "regatta,lastfm:event=12,upcoming:event=7"}, "Regatta"),
        ({"tags": "regatta,lione,france,december"}, "Regatta"),
        ({"tags": "regatta,Γαλλία,franciaország"}, "Regatta"),
        (
            {"tags": "square,squareformat,instagramapp,iphoneography,d90,50mm"},
            "Wednesday afternoon",
        ),
        ({"title": "DSC_0042", "tags": "lyon,2010"}, "Wednesday afternoon"),
        ({"title": "🎉 !!! 🎉"}, "Wednesday afternoon"),
    ],
)
def test_what_keeps_only_the_occasion(fields, expected):
    assert what(crowd(2, **fields, **LYON)) == expected


def test_people_count_and_not_their_photos():
    prolific = [{"user": "bulk", "tags": "cathedral"}] * 200
    assert what(prolific + crowd(3, tags="regatta")) == "Regatta"


def test_a_phrase_is_cut_to_what_people_agree_on():
    titles = ["Sunset after the Harbour Jazz Festival", "Harbour Jazz Festival drummer"]
    titles += ["Queue for Harbour Jazz Festival", "Harbour Jazz Festival finale"]
    rows = [row | {"title": title} for row, title in zip(crowd(4), titles, strict=True)]
    assert what(rows) == "Harbour Jazz Festival"


def test_habits_and_handles_do_not_name_an_event():
    subjects = ["regatta", "wedding", "picnic", "parade"]
    rows = [
        later(n, user="Ada Quill", tags=f"lenscraftstudio,{subject}" + ",adaquill" * (n == 0))
        for n, subject in enumerate(subjects)
    ]
    assert [name.split(" · ")[0].lower() for name in describe(rows)["name"]] == subjects


def test_an_organiser_may_share_the_name_of_the_event():
    rows = [{"user": "Harbour Regatta", "title": "Harbour Regatta"}]
    assert what([*rows, {"user": "guest", "tags": "harbourregatta,sails"}]) == "Harbour Regatta"


def test_a_tag_that_nobody_wrote_out_is_split_into_known_words():
    others = [later(n + 1, user=f"other{n}", tags="lantern,festival") for n in range(3)]
    assert what(crowd(2, tags="lanternfestival") + others) == "Lantern Festival"


def test_an_ordinary_word_is_not_split():
    others = [later(1, user="other", tags="carpet,baggers,carp,enter")]
    assert what(crowd(3, tags="carpenter") + others) == "Carpenter"


def test_tags_that_keep_coming_together_are_said_once():
    pairs = ["neige,snow"] * 4 + ["kite,dune"]
    rows = [later(n, user=f"person{n}", tags=tags) for n, tags in enumerate(pairs)]
    assert describe(rows)["name"].str.contains(", ").to_list() == [False] * 4 + [True]


def test_a_long_name_is_shortened():
    assert what([{"title": "山" * 30 + "川" * 300}]).endswith("…")
    assert len(what([{"title": "山" * 30 + "川" * 300}])) <= 72


@pytest.mark.parametrize(
    ("times", "precision", "expected"),
    [
        (["2010-12-08 21:00", "2010-12-09 01:30"], "time", "8 Dec 2010"),
        (["2010-12-08 09:00", "2010-12-09 09:00"], "time", "8–9 Dec 2010"),
        (["2010-11-30 09:00", "2010-12-02 09:00"], "time", "30 Nov – 2 Dec 2010"),
        (["2010-12-31 09:00", "2011-01-01 19:00"], "time", "31 Dec 2010 – 1 Jan 2011"),
        (["1980-01-01 00:10", *["2010-12-08 12:00"] * 4], "time", "8 Dec 2010"),
        (["1925-06-03 10:00"], "time", "3 Jun 1925"),
        (["1985-06-03", "1985-06-04"], "day", "3–4 Jun 1985"),
        (["1985-06-01"], "month", "Jun 1985"),
        (["1985-06-01", "1985-08-01"], "month", "Jun–Aug 1985"),
        (["1985-01-01"], "year", "1985"),
        (["1985-01-01", "1987-01-01"], "year", "1985–1987"),
    ],
)
def test_when_claims_no_more_than_is_known(times, precision, expected):
    rows = [{"taken": datetime.fromisoformat(time), "precision": precision} for time in times]
    assert first(rows)["name"].partition(" · ")[2] == expected


def test_when_uses_repaired_times_and_the_best_dated_items():
    rows = [{"taken": datetime(1970, 1, 1), "time": NOON}]
    rows.append({"taken": datetime(2010, 12, 1), "precision": "month"})
    assert first(rows)["name"] == "Wednesday · 8 Dec 2010"


def test_rows_with_no_user_are_not_people():
    event = first([{"burst": n} for n in range(5)] + [{"user": "ada"}])
    assert (event["items"], event["users"], event["audience"]) == (6, 1, "personal")


def test_the_centre_is_a_real_point_that_strays_do_not_move():
    rows = [{"lat": 45.76 + n / 1e4, "lon": 4.83} for n in range(200)] + [
        {"lat": -33.9, "lon": 151.2}
    ]
    event = first(rows)
    assert {"lat": event["lat"], "lon": event["lon"]} in rows
    assert event["lat"] == pytest.approx(45.77, abs=0.005)
    assert event["place"] == "Lyon"


@pytest.mark.parametrize(
    ("points", "reach", "place"),
    [
        ([], None, None),
        ([(45.76, 4.83), (45.77, 4.84)], "local", "Lyon"),
        ([(45.76, 4.83), (48.86, 2.35), (43.3, 5.37)], "regional", "France"),
        ([(45.76, 4.83), (35.68, 139.7), (40.75, -73.99)], "global", None),
        ([(0.0, 179.99), (0.0, -179.99)], "local", None),
    ],
)
def test_reach(points, reach, place):
    event = first([{}] + [{"lat": lat, "lon": lon} for lat, lon in points])
    assert (event["reach"], event["place"]) == (reach, place)


def shots(count, event, minutes=5, **fields):
    start = NOON + timedelta(days=7 * event)
    return [
        {"event": event, "taken": start + timedelta(minutes=minutes * n), **fields}
        for n in range(count)
    ]


def test_a_shared_occasion_outranks_routine_bulk_uploads():
    rows = [row for n in range(4) for row in shots(6, 0, user=f"person{n}", tags="regatta")]
    for week in range(1, 30):
        rows += shots(150, week, minutes=1, user="museum", tags="museum,sculpture")
    assert describe(rows)["significance"].arg_max() == 0


@pytest.mark.parametrize("user", ["parent", None])
def test_in_one_collection_a_long_occasion_outranks_snapshots(user):
    rows = shots(60, 0, user=user, title="Wedding") + shots(60, 1, minutes=0, user=user)
    wedding, burst, snapshot = describe(rows + shots(2, 2, user=user))["significance"]
    assert wedding > burst > snapshot > 0


def test_an_app_that_posts_for_many_ranks_below_fewer_in_their_own_words():
    rows = [
        {
            "user": f"person{n}",
            "title": f"Uploaded holiday album to Snapbook http://example.org/{n}",
        }
        for n in range(40)
    ]
    rows += [
        later(1, user=f"witness{letter}", title=f"Harbour bridge closed says {letter * 3}")
        for letter in "abcdefghijkl"
    ]
    assert describe(rows)["significance"].arg_max() == 1


def test_no_events():
    assert describe([]).schema == SCHEMA
    assert describe([{"event": None, "taken": None, "title": "Undated"}]).is_empty()


def test_undated_items_are_left_out():
    events = describe([{"tags": "regatta"}, {"event": None, "taken": None, "tags": "picnic"}])
    assert events.select("items", "tags").rows() == [(1, ["regatta"])]


def test_only_a_time_is_needed():
    events = describe([{}])
    assert events.schema == SCHEMA
    assert events.select("name", "tags", "terms").row(0) == (
        "Wednesday afternoon · 8 Dec 2010",
        [],
        "; wednesday afternoon 2010",
    )


def test_tags_are_bounded_and_search_terms_hold_them_all():
    event = first([{"tags": f"{a}{b}word"} for a in "bcdfghjklm" for b in "aeiouybcdf"])
    assert len(event["tags"]) == 8
    assert len({term for term in event["terms"].split() if term.endswith("word")}) == 100


WORDS = [
    "Fête",
    "fete",
    "des",
    "de",
    "Lumières",
    "fetedeslumieres",
    "Lyon",
    "2010",
    "IMG_1",
    "祭り",
]
TEXT = st.none() | st.lists(
    st.sampled_from([*WORDS, " ", ",", "-", "#", "a:b=c"]) | st.text(min_size=1, max_size=4),
    min_size=1,
    max_size=8,
).flatmap(lambda parts: st.sampled_from(["", " ", ","]).map(lambda glue: glue.join(parts)))
ROW = st.fixed_dictionaries(
    {
        "event": st.integers(0, 3),
        "user": st.sampled_from([None, "ada", "fete", "李"]),
        "taken": st.datetimes(datetime(1, 1, 1), datetime(9999, 1, 1)) | st.just(NOON),
        "precision": st.sampled_from(["time", "time", "day", "month", "year", None]),
        "lat": st.none() | st.just(45.76) | st.floats(-90, 90),
        "lon": st.just(4.83) | st.floats(-180, 180),
        "title": TEXT,
        "description": TEXT,
        "tags": TEXT,
    }
)


@pytest.mark.slow
@given(st.lists(ROW, min_size=1, max_size=12), st.randoms(use_true_random=False))
def test_any_rows_in_any_order(rows, order):
    numbers = sorted({row["event"] for row in rows})
    rows = [row | {"event": numbers.index(row["event"])} for row in rows]
    events = describe(rows)
    assert events["items"].sum() == len(rows)
    assert events["significance"].is_finite().all()
    assert events["name"].str.contains(r"^[^\s\p{Cc}·][^\p{Cc}]* · ").all()
    assert_frame_equal(events, describe(order.sample(rows, len(rows))), check_exact=True)


@pytest.mark.parametrize("items_read", [10**6, 500])
def test_a_simulated_stream_in_any_order(monkeypatch, items_read):
    monkeypatch.setattr(contributions, "ITEMS_READ", items_read)
    simulation = simulate(4000, seed=3)
    items = read([simulation.items]).items
    members = find_events(items, index_words(items)).members
    events, _ = describe_events(items, index_words(items), members)
    shared = events.filter(pl.col("users") > 3)["name"].str.split(" · ").list.first()
    assert shared.is_in(PLAIN_NAMES).mean() < 0.05
    rows = random.Random(0).sample(range(items.height), items.height)
    shuffled, _ = describe_events(items[rows], index_words(items[rows]), members[rows])
    assert_frame_equal(events, shuffled, check_exact=True)


def test_lyon_is_led_by_its_festival_of_lights(real_data):
    items = read([real_data / "lyon" / "with-users.csv.gz"]).items
    words = index_words(items)
    events, _ = describe_events(items, words, find_events(items, words).members)
    top = events.top_k(3, by="significance")["name"]
    assert top.str.contains(r"^Fête des [Ll]umières · Lyon · \d+–\d+ Dec 20\d\d$").all()


def describe_some(items, members, events, background=None):
    chosen = members["event"].is_in(events).fill_null(False)
    items, members = items.filter(chosen), members.filter(chosen)
    members = members.with_columns(pl.col("event").rank("dense").cast(pl.Int32) - 1)
    return describe_events(items, index_words(items), members, background=background)


@pytest.mark.parametrize("items_read", [10**6, 500])
def test_a_few_events_get_the_whole_runs_rows_from_its_background(monkeypatch, items_read):
    monkeypatch.setattr(contributions, "ITEMS_READ", items_read)
    items = read([simulate(4000, seed=3).items]).items
    members = find_events(items, index_words(items)).members
    whole, background = describe_events(items, index_words(items), members)
    draw = random.Random(0)
    for count in (1, 2, 10, 100):
        chosen = sorted(draw.sample(range(whole.height), count))
        events, _ = describe_some(items, members, chosen, background)
        assert_frame_equal(events.drop("event"), whole[chosen].drop("event"), check_exact=True)


def test_a_background_spells_a_tag_and_holds_no_text():
    rows = [
        *crowd(3, tags="fetedeslumieres"),
        later(1, user="person0", description="Souvenir de la Fête des Lumières"),
    ]
    items, members = tables(rows)
    _, background = describe_events(items, index_words(items), members)
    held = background.table.write_ipc(None).getvalue().lower()
    assert not any(text in held for text in (b"lumi", b"person0", b"souvenir"))
    assert describe_some(items, members, [0], background)[0]["name"][0].startswith("Fête des Lum")
    assert describe_some(items, members, [0])[0]["name"][0].startswith("Fetedeslumieres")


def test_the_backgrounds_of_parts_add_up():
    rows = [later(n, user=f"person{n}", title="harbour" if n < 4 else "hill") for n in range(6)]
    items, members = tables(rows)
    whole, _ = describe_events(items, index_words(items), members)
    parts = [describe_some(items, members, [n, n + 1])[1] for n in (0, 2, 4)]
    events, _ = describe_some(items, members, [0], Background.sum(parts))
    assert_frame_equal(events, whole[:1], check_exact=True)
