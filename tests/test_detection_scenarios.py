"""Small collections written by hand, through `eventlens.detect` with its defaults."""

from datetime import datetime, timedelta

import polars as pl
import pytest

import eventlens

LYON, BERLIN = {"lat": 45.7655, "lon": 4.9820}, {"lat": 52.5063, "lon": 13.4436}
EVENING = datetime(2015, 6, 12, 20, 3, 17)
CONCERT = {"tags": "radiohead,concert,live", **LYON}


def shots(truth, user, start=EVENING, *, days=0, minutes=0, count=5, every=7, **fields):
    """One person's photos of the event `truth`, `every` so many minutes."""
    first = start + timedelta(days=days, minutes=minutes)
    times = [first + timedelta(minutes=n * every, seconds=n) for n in range(count)]
    return [{"truth": truth, "user": user, "taken": t.isoformat(" "), **fields} for t in times]


def crowd(truth, users, start=EVENING, **fields):
    return [
        row
        for n, user in enumerate(users.split())
        for row in shots(truth, user, start + timedelta(minutes=4 * n, seconds=n), **fields)
    ]


def detect(rows, without=(), **options):
    table = pl.DataFrame(rows, infer_schema_length=None).with_row_index("id")
    return eventlens.detect(table.drop("truth", *without), **options)


def check(rows, without=(), **options):
    """The events found must be the true ones."""
    found = detect(rows, without, **options).items["event"]
    assert found.null_count() == 0
    held = {}
    for row, event in zip(rows, found, strict=True):
        held.setdefault(event, set()).add(row["truth"])
    truths = {row["truth"] for row in rows}
    assert sorted(map(sorted, held.values())) == [[truth] for truth in sorted(truths)]


@pytest.mark.parametrize("without", [(), ("lat", "lon"), ("tags",), ("user",)], ids=str)
def test_three_people_at_one_concert(without):
    check(crowd("concert", "ann bob cat", **CONCERT), without)


@pytest.mark.parametrize("without", [(), ("lat", "lon"), ("tags",), ("user",)], ids=str)
def test_two_concerts_at_once_in_different_cities(without):
    lyon = crowd("lyon", "ann bob cat", tags="radiohead,concert,lyon", **LYON)
    berlin = crowd("berlin", "dan eve fay", tags="rammstein,concert,berlin", **BERLIN)
    check(lyon + berlin, without)


def test_two_outings_of_one_person():
    zoo = shots("zoo", "ann", minutes=-600, tags="zoo,giraffe", lat=45.778, lon=4.856)
    check(zoo + shots("concert", "ann", **CONCERT))


def test_a_festival_of_three_days():
    fields = {"tags": "hellfest,hellfest2015,festival,metal", "count": 8, "every": 25, **LYON}
    days = ["ann bob cat", "ann bob dan", "bob cat dan eve"]
    check([r for n, users in enumerate(days) for r in crowd("fest", users, days=n, **fields)])


@pytest.mark.parametrize("users", ["ann", "ann bob cat"])
def test_weekly_repeats_stay_apart(users):
    fields = {"tags": "pubquiz,redlion", **LYON}
    check([row for week in range(6) for row in crowd(week, users, days=7 * week, **fields)])


def test_visitors_to_a_busy_landmark_stay_apart():
    fields = {"tags": "paris,eiffeltower", "count": 3, "lat": 48.8584, "lon": 2.2945}
    visits = [
        shots(n, f"u{n}", days=n // 4, minutes=-(n * 173 % 600), **fields) for n in range(240)
    ]
    events = detect([row for visit in visits for row in visit]).events
    assert events.filter(pl.col("users") == 1).height >= 0.9 * len(visits)


@pytest.mark.parametrize("without", [(), ("user",)], ids=str)
def test_titles_alone(without):
    concert = crowd("concert", "ann bob cat", title="Radiohead live at the Roundhouse")
    wedding = crowd("wedding", "dan eve", title="Wedding of Maria and Tom")
    check(concert + wedding, without)


@pytest.mark.parametrize("without", [(), ("user",)], ids=str)
def test_times_alone(without):
    check([row for day in (0, 3, 20) for row in shots(day, "ann", days=day, count=12)], without)


@pytest.mark.parametrize("without", [(), ("user",)], ids=str)
def test_posts_on_two_topics(without):
    topics = {
        "quake": [
            "Strong earthquake just hit Santiago, buildings shaking #chile",
            "Earthquake in Chile: magnitude 7 near Santiago, tsunami warning issued",
            "Tsunami warning after the Chile earthquake, stay safe everyone",
            "Felt the earthquake here in Santiago, power is out #chile",
            "Magnitude 7 earthquake strikes Chile, no word of damage yet",
        ],
        "final": [
            "Messi scores! Barcelona lead Juventus in the final #ucl",
            "What a goal by Messi, Barcelona are winning this final",
            "Juventus cannot stop Barcelona tonight, Messi is unreal #ucl",
            "Barcelona beat Juventus to win the Champions League final",
            "Champions League final over: Barcelona 3 Juventus 1 #ucl",
        ],
    }
    check(
        [
            {"truth": t, "user": f"{t}{n}", "text": x, "created_at": f"2015-06-06T20:{n}7:11Z"}
            for t, texts in topics.items()
            for n, x in enumerate(texts)
        ],
        without,
    )


@pytest.mark.parametrize("clock", [datetime(1970, 1, 1, 0, 9), datetime(2018, 6, 24, 9)], ids=str)
def test_a_wrong_clock_rejoins_its_upload_batch(clock):
    batch = {"uploaded": "2015-06-13 09:30:00", **CONCERT}
    later = shots("zoo", "ann", days=30, tags="zoo,giraffe", uploaded="2015-07-14 10:00:00")
    rows = shots("concert", "ann", **batch) + shots("concert", "ann", clock, **batch) + later
    check(rows)
    assert detect(rows).events["start"].min() == EVENING
    assert detect(rows).events["end"].max().year == 2015


@pytest.mark.parametrize("month", [1, 6])
def test_old_photos_uploaded_years_later_keep_their_date(month):
    wedding = datetime(2010, month, 23, 14, 5, 9)
    rows = shots("wedding", "ann", wedding, tags="wedding", uploaded="2014-03-02 10:00:00")
    assert detect(rows).events["start"].to_list() == [wedding]


def test_two_posts_with_no_word_in_common_stay_apart():
    texts = {
        "ann": "Strong earthquake just hit Santiago, buildings shaking",
        "bob": "Messi scores! Barcelona lead Juventus in the final",
    }
    check(
        [
            {"truth": user, "user": user, "text": text, "created_at": f"2015-06-06T20:0{n}:11Z"}
            for n, (user, text) in enumerate(texts.items())
        ]
    )


@pytest.mark.parametrize("machine_tags", [True, False])
def test_a_machine_tag_joins_only_when_allowed(machine_tags):
    rows = shots("a", "ann", tags="stage,lastfm:event=77")
    rows += shots("a" if machine_tags else "b", "bob", days=40, tags="drums,lastfm:event=77")
    check(rows + shots("c", "cat", days=90, tags="lastfm:event=78"), machine_tags=machine_tags)


def test_a_party_runs_past_midnight():
    check(shots("party", "ann", datetime(2015, 6, 12, 23, 50), count=2, every=20))


@pytest.mark.parametrize("uploads", [False, True])
@pytest.mark.parametrize("every", [0, 3])
@pytest.mark.parametrize("year", [1, 1970, 1980, 2002])
def test_factory_dates_never_join_two_users(year, every, uploads):
    factory = datetime(2002, 12, 8, 12) if year == 2002 else datetime(year, 1, 1)
    rows = shots("real", "cat", **CONCERT)
    for user, uploaded in (("ann", "2012-03-04 10:00:00"), ("bob", "2014-08-09 11:00:00")):
        fields = {"uploaded": uploaded if uploads else None, "tags": "party,friends", **LYON}
        rows += shots(user, user, factory, count=4 if every else 1, every=every, **fields)
    assert detect(rows).events["users"].max() == 1


def test_photos_dated_to_the_day_keep_their_days_apart():
    days = [("wedding", "2015-06-12"), ("zoo", "2015-06-13"), ("regatta", "2015-06-20")]
    check([{"truth": tag, "user": "ann", "taken": day, "tags": tag} for tag, day in days] * 3)


@pytest.mark.parametrize("taken", ["2015-06", "2015"])
def test_a_month_or_a_year_is_no_shared_moment(taken):
    people = [("ann", "wedding"), ("bob", "zoo"), ("cat", None), ("dan", None)]
    check([{"truth": u, "user": u, "taken": taken, "tags": tag} for u, tag in people] * 2)


def test_one_instant_written_in_different_zones():
    clocks = {"ann": (0, "+02:00"), "bob": (-11 * 60, "-09:00"), "cat": (10 * 60, "+12:00")}
    check(
        [
            row | {"taken": row["taken"] + zone}
            for user, (minutes, zone) in clocks.items()
            for row in shots("concert", user, minutes=minutes, **LYON)
        ]
    )


def test_an_evening_stays_on_its_local_day():
    events = detect([{"truth": 0, "taken": "2025-09-30T23:45:00-04:00"}]).events
    assert events["start"].to_list() == [datetime(2025, 9, 30, 23, 45)]


@pytest.mark.parametrize(
    "places",
    [[(-16.8, 179.9999), (-16.8, -179.9999)], [(90, 10), (89.9999, -170)], [(-90, 5), (-90, 120)]],
    ids=str,
)
def test_neighbours_across_the_date_line_and_the_poles(places):
    check(
        [
            row
            for n, (lat, lon) in enumerate(places)
            for row in shots(
                "meet", f"u{n}", minutes=n, tags="eclipse,expedition", lat=lat, lon=lon
            )
        ]
    )
