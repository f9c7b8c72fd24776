import json
import re
import shutil
from datetime import datetime, timedelta

import polars as pl
import pytest
from browsing import CHROMIUM, TOKEN, client_for, serving
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect, sync_playwright
from typer.testing import CliRunner

import eventlens
from benchmarks.datasets import FIRST_TEST_SEED
from benchmarks.series import count_pairs, lyon_facts, on_simulated
from eventlens.cli.commands import app
from eventlens.evaluate.simulator import simulate
from eventlens.query.series.pairs import SEASON_DAYS, SOON_DAYS, with_timing
from eventlens.query.series.periods import PERIODS, find_period

BERGEN, HARBOUR, PORTO, MADRID = (60.39, 5.32), (60.41, 5.30), (41.15, -8.61), (40.42, -3.70)
CREW = ["ada", "bo", "cy"]
YEARS = [2016, 2017, 2019, 2020]


def occasion(title, start, users, place, size=6, tags=None):
    return [
        {
            "id": f"{title}-{start:%F-%H}-{users[0]}-{number}",
            "user": users[number % len(users)],
            "taken": start + timedelta(minutes=3 * number),
            "lat": place[0] + number * 1e-5,
            "lon": place[1],
            "title": title,
            "tags": tags or title.lower().replace(" ", ""),
        }
        for number in range(size)
    ]


def regatta(year):
    return occasion(
        f"Harbour Regatta {year}", datetime(year, 6, 5 + year % 3, 10), CREW, BERGEN, 18
    )


def world():
    rows = [row for year in YEARS for row in regatta(year)]
    rows += occasion("Harbour Regatta", datetime(2018, 11, 20, 15), ["stray"], BERGEN, 2)
    for n in range(5):
        evening = datetime(2018, 1, 9, 19) + timedelta(weeks=n)
        rows += occasion("Chess Night", evening, ["di", "ed"], PORTO)
        rows += occasion("Flea Market", datetime(2019, 2 + n, 3 + n % 3, 9), ["fy", "gus"], MADRID)
    for n in range(40):
        day = datetime(2016, 1, 3, 12) + timedelta(days=n * 43 + n * n % 29)
        rows += occasion("Old Tower", day, [f"tourist{n}"], HARBOUR)
        sunday = datetime(2017, 1, 1, 12) + timedelta(weeks=n)
        rows += occasion("Hal Pictures", sunday, ["hal"], (50 + n % 7 / 20, 8 + n % 5 / 10))
    for day, title in enumerate(["Tile Museum", "River Cruise", "Beach Walk"]):
        rows += occasion(title, datetime(2019, 9, 10 + day, 11), ["ada"], (41.1 + day / 9, -8.6))
    for day in range(3):
        for hour, stage, place in [(14, "tent", (47.0, 2.0)), (20, "barn", (47.007, 2.0))]:
            start, tags = datetime(2018, 8, 3 + day, hour), f"fiddlefestival,{stage}"
            rows += occasion("Fiddle Festival", start, ["ivy", "jo", "kit"], place, 9, tags)
    return pl.DataFrame(rows)


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    collection = eventlens.Collection(tmp_path_factory.mktemp("series") / "store")
    collection.add(world())
    return collection


@pytest.fixture
def browser():
    if not CHROMIUM:
        pytest.skip("there is no chromium on the PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"])


def named(collection, name):
    [found] = [series for series in collection.series() if series.name.startswith(name)]
    return found


def test_periods_are_found_and_a_landmark_or_habit_is_no_series(collection):
    found = {s.name: (s.period, len(s.occurrences)) for s in collection.series()}
    assert found == {
        "Harbour Regatta": ("yearly", 4),
        "Chess Night": ("weekly", 5),
        "Flea Market": ("monthly", 5),
    }
    assert [one.start.year for one in named(collection, "Harbour").occurrences] == YEARS


@pytest.mark.parametrize(
    ("editions", "name"),
    [(["1st", "2nd", "3rd"], "Mia's birthday"), (["5th"] * 3, "Mia's 5th birthday")],
)
def test_a_series_is_named_without_the_number_of_one_edition(tmp_path, editions, name):
    rows = []
    for year, edition in enumerate(editions, 2020):
        rows += occasion(f"Mia's {edition} birthday", datetime(year, 5, 14, 14), CREW, BERGEN)
    collection = eventlens.Collection(tmp_path / "store")
    collection.add(pl.DataFrame(rows).with_columns(tags="title"))
    assert [series.name for series in collection.series()] == [name]


def test_a_kept_file_with_other_kinds_of_series_is_made_anew(collection, tmp_path):
    wanted = collection.series()
    own = eventlens.Collection(shutil.copytree(collection.store, tmp_path / "store"))
    [kept] = (own.store / "series").iterdir()
    kept.write_text(kept.read_text().replace('"periodic"', '"trip"', 1))
    assert own.series() == wanted


def test_a_long_event_has_days_and_sub_events(collection):
    parts = collection.parts(collection.search("fiddle")["id"][0])
    assert parts.days["items"].to_list() == [18, 18, 18]
    assert parts.sub_events["name"].to_list() == ["tent", "barn"] * 3
    short = collection.parts(named(collection, "Chess").id)
    assert short.days.is_empty() and short.sub_events.is_empty()


def test_an_id_outlives_later_and_earlier_occurrences(tmp_path):
    collection = eventlens.Collection(tmp_path)
    collection.add(world())
    id = named(collection, "Harbour").id
    collection.add(pl.DataFrame(regatta(2021)))
    assert named(collection, "Harbour").id == id
    collection.add(pl.DataFrame(regatta(2015)))
    assert [one.start.year for one in collection.series(id).occurrences] == [2015, *YEARS, 2021]


@pytest.mark.parametrize("taken", [None, "2020-01-01 10:00"])
def test_a_bare_collection_has_no_series(tmp_path, taken):
    collection = eventlens.Collection(tmp_path)
    collection.add(pl.DataFrame({"id": ["a", "b"], "taken": [taken, taken], "title": ["x", "y"]}))
    assert collection.series() == []


@given(st.sampled_from(PERIODS), st.lists(st.integers(1, 3), min_size=3, max_size=9), st.data())
def test_a_beat_survives_missed_dates_and_a_stray(period, steps, data):
    beats = [sum(steps[:n]) for n in range(len(steps) + 1)] + [sum(steps) + 1]
    days = [round(beat * period.days) for beat in beats]
    stray = data.draw(st.sampled_from(days)) + round(period.days / 2)
    dated = sorted([*days, stray])
    beat = find_period(dated, [1 if day == stray else 9 for day in dated], span=10_000)
    assert (beat.period, [dated[at] for at in beat.kept]) == (period, days)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(-60, 60)), min_size=1, max_size=20))
def test_the_timing_of_words_matches_a_plain_count(uses):
    table = pl.DataFrame(uses, ["word", "day"], orient="row").with_row_index("id")
    timed = with_timing(table.select("id", "word", uses=pl.len().over("word")), table)
    for row in timed.iter_rows(named=True):
        gaps = [abs(day - row["day"]) for word, day in uses if word == row["word"]]
        gaps.remove(0)
        counts = {
            "seasonal": sum(gap <= SEASON_DAYS for gap in gaps),
            "weekly": sum(gap <= SEASON_DAYS and gap % 7 == 0 for gap in gaps),
            "brief": sum(gap <= SOON_DAYS for gap in gaps),
        }
        assert {name: round(row[name] * row["uses"]) for name in counts} == counts


@pytest.mark.parametrize(("days", "lengths"), [(7, [4]), (3, [])])
def test_a_show_is_followed_through_other_spellings_if_it_comes_back(tmp_path, days, lengths):
    titles = ["Kestrel Drummers", "Kestrel Drummers", "Kstrel Drummers", "kestreldrummerslive"]
    rows = []
    for n, title in enumerate(titles):
        rows += occasion(title, datetime(2018, 4, 3 + days * n, 20), [f"fan{n}"], (48.2, 16.4))
    collection = eventlens.Collection(tmp_path)
    collection.add(pl.concat([world(), pl.DataFrame(rows)]))
    found = [one for one in collection.series() if one.name.startswith("Kestrel")]
    assert [len(one.occurrences) for one in found] == lengths


def test_the_commands(collection):
    def run(*words):
        return CliRunner().invoke(app, [*map(str, words), "--store", str(collection.store)])

    id = named(collection, "Harbour").id
    assert "yearly" in run("series").stdout
    assert "yearly, 4 occurrences" in run("series", id).stdout
    assert len(json.loads(run("series", id, "--json").stdout)["occurrences"]) == 4
    assert f"In series {id}: Harbour Regatta" in run("show", id).stdout
    assert json.loads(run("show", id, "--json").stdout)["series"][0]["period"] == "yearly"
    assert "sub-event" in run("show", collection.search("fiddle")["id"][0]).stdout
    assert "yearly" in run("detect").stdout
    for unknown in ("nope", "9" * 30, "²"):
        with pytest.raises(eventlens.InputError, match="there is no series"):
            collection.series(unknown)


def test_show_does_not_wait_for_the_graph_of_a_large_store(collection, monkeypatch):
    id = named(collection, "Harbour").id
    monkeypatch.setattr("eventlens.query.series.graph.QUICK_EVENTS", 10)
    shown = CliRunner().invoke(app, ["show", id, "--store", str(collection.store)]).stdout
    assert "In series" not in shown and "eventlens series EVENT" in shown


def test_the_api(collection):
    client = client_for(collection)
    id = named(collection, "Harbour").id
    assert client.get("/api/series?limit=1").json()["total"] == 3
    assert len(client.get(f"/api/series/{id}").json()["events"]) == 4
    assert client.get(f"/api/events/{id}/series").json()["series"][0]["id"] == id
    long = collection.search("fiddle")["id"][0]
    assert len(client.get(f"/api/events/{long}/parts").json()["sub_events"]) == 6
    assert client.get("/api/series/999999").status_code == 404


@pytest.mark.slow
def test_the_pages(collection, browser):
    with serving(lambda site: collection) as site:
        page, faults = browser.new_page(), []
        page.on("pageerror", faults.append)
        page.goto(f"{site}/series?token={TOKEN}")
        page.get_by_role("heading", name="Harbour Regatta").click()
        cards = page.get_by_role("region", name="Occurrences").get_by_role("link")
        expect(cards).to_have_count(4)
        cards.nth(2).click()
        panel = page.get_by_role("region", name="Series")
        expect(panel).to_contain_text("Yearly · 4 occurrences")
        expect(panel.locator("[aria-current]")).to_contain_text("2019")
        page.goto(f"{site}/events/{collection.search('fiddle')['id'][0]}")
        page.get_by_role("region", name="Sub-events").locator(".step").first.click()
        expect(page.locator("section.all > header .muted")).to_have_text("9")
        assert faults == []


def test_the_simulator_keeps_series_in_its_truth_only():
    simulation = simulate(5000, days=200)
    assert "series" not in simulation.items.columns
    events = simulation.truth.drop("id").unique()
    assert events["event"].is_unique().all()
    assert events["series"].drop_nulls().is_duplicated().any()


def test_simulated_series_are_found():
    right, found, true, _ = on_simulated(count_pairs, 30_000, 730, FIRST_TEST_SEED)
    assert 2 * right / (found + true) > 0.8


@pytest.mark.slow
@pytest.mark.parametrize("name", ["all", "with-users"])
def test_lyon(real_data, tmp_path, name):
    collection = eventlens.Collection(tmp_path)
    collection.add(real_data / "lyon" / f"{name}.csv.gz")
    [(period, years)], museum = lyon_facts(collection)
    assert period == "yearly"
    assert [year for year in years if 2007 <= year <= 2013] == list(range(2007, 2014))
    # Strangers' wordless photos are named after the holiday, and are no series for that.
    assert not [one for one in collection.series() if re.match("Labor|Ascension", one.name)]
    # The museum is photographed all year, and is no series. It takes part in two of the city's
    # yearly festivals, and one run of its many events may keep a beat by chance.
    assert not [name for name in museum if re.search("(?i)chaos", name)]
    assert len([name for name in museum if not re.search("(?i)patrimoine|sonores", name)]) <= 1


def test_names_and_types_that_users_give_change_no_series(collection, tmp_path):
    def found(store):
        return [(one.id, one.name, one.kind, one.period, one.occurrences) for one in store.series()]

    own = eventlens.Collection(shutil.copytree(collection.store, tmp_path / "store"))
    regattas = [one.events[0] for one in named(own, "Harbour").occurrences]
    own.edit.rename(regattas[0], "Our day out")
    own.edit.rename(regattas[2], "Chess Night")
    own.edit.type(regattas[1], "non_event")
    assert own.event(regattas[0]).name.startswith("Our day out")
    assert found(own) == found(collection)
