import json
import math
import subprocess
import sys
from datetime import datetime

import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import eventlens
from eventlens.base.errors import InputError
from eventlens.base.text.entities import find_entities
from eventlens.cli.commands import app
from eventlens.query.listing import query_for
from eventlens.query.search import match, suggest
from eventlens.store.snapshot import read

PARIS, SUVA, TOKYO = (48.857, 2.352), (-18.14, 178.44), (35.68, 139.69)
# Year, place, users, title, tags.
OCCASIONS = [
    (2010, PARIS, 6, "Fête des Lumières", "lanterns,candles,2011"),
    (2011, PARIS, 2, "Fête des Lumières", "lanterns,candles"),
    (2012, PARIS, 2, None, "fetedeslumieres"),
    (2013, PARIS, 2, "Evening glow", "lanterns,candles"),
    (2014, PARIS, 2, "Power cut", "candles,kitchen"),
    (2015, TOKYO, 2, "東京の花火大会", None),
    (2016, SUVA, 2, "Regatta with Mere Tuilagi", "sailing"),
    (2017, (-16.8, -179.98), 2, "Straße der Spiele", "sailing"),
    (2018, PARIS, 1, "Harvest", ",".join(f"word{chr(97 + i % 26)}x{i}" for i in range(90))),
    (2019, TOKYO, 2, "Праздник весны", "canon"),
]
quick = settings(max_examples=60, deadline=None, derandomize=True, phases=[Phase.generate])


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    rows = [
        (f"u{year}-{user}", datetime(year, 6, 8, 20, 3 * n + user), *place, title, tags)
        for year, place, users, title, tags in OCCASIONS
        for user in range(users)
        for n in range(6)
    ]
    items = pl.DataFrame(rows, ["user", "taken", "lat", "lon", "title", "tags"], orient="row")
    made = eventlens.Collection(tmp_path_factory.mktemp("search") / "store")
    made.add(items)
    assert made.events().height == len(OCCASIONS)
    return made


def years(table):
    return table["start"].dt.year().to_list()


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("fete des lumieres", {2010, 2011, 2012}),
        ("FeteDesLumières", {2010, 2011, 2012}),
        ("花火", {2015}),
        ("火", {2015}),
        ("会", {2015}),
        ("STRASSE", {2017}),
        ("ПРАЗДНИК", {2019}),
        ("mere tuilagi", {2016}),
        ("sailing 2017", {2017}),
        ("tokyo", {2015, 2019}),
        ("canon", {2019}),
        ("sailing OR harvest", set()),
        ('"*', set()),
    ],
)
def test_direct_hits(collection, query, expected):
    assert set(years(collection.search(query, expand=False))) == expected


@pytest.mark.slow
def test_every_tag_of_an_event_finds_it(collection):
    assert all(years(collection.search(tag))[0] == 2018 for tag in OCCASIONS[8][4].split(","))


def test_the_large_occasion_leads_unless_another_year_is_asked_for(collection):
    assert years(collection.search("lumieres"))[0] == 2010
    assert years(collection.search("lumieres 2011"))[0] == 2011


def test_a_pair_adds_an_event_below_the_hits_and_a_single_term_does_not(collection):
    found = collection.search("fete des lumieres")
    assert found["match"].to_list() == ["direct"] * 3 + ["related"]
    assert years(found)[-1] == 2013
    assert [set(pair) for pair in found["via"][-1].to_list()] == [{"lanterns", "candles"}]
    stats = collection.search_stats("fete des lumieres")
    assert stats.rows() == [(False, 3, 60, 20, pytest.approx(10 / 3)), (True, 4, 72, 18, 3)]


@pytest.mark.slow
@quick
@given(st.integers(0, 6), st.integers(0, 6), st.sampled_from(["relevance", "start"]))
def test_pages_are_slices_of_the_whole(collection, offset, limit, sort):
    page = collection.search("fete des lumieres", limit=limit, offset=offset, sort=sort)
    assert page.equals(collection.search("fete des lumieres", sort=sort).slice(offset, limit))


@pytest.mark.slow
@quick
@given(st.text(st.characters() | st.sampled_from("\"'*^:(){}+-\0\ud800 ")) | st.just("a " * 250))
def test_any_text_is_a_query_and_its_sql_finds_the_same(collection, text):
    def ask(store):
        where = match(store, query_for(store, text)).where()
        return store.events(f"WHERE {where.text}", where.values), suggest(store, text, 3)

    events, suggestions = read(collection.store, ask)
    assert sorted(collection.search(text)["id"]) == sorted(events["id"])
    assert len(suggestions) <= 3


def test_a_long_query_is_refused(collection):
    with pytest.raises(InputError, match="at most 500"):
        collection.search("a" * 501)


@quick
@given(st.floats(-90, 90), st.floats(-180, 180), st.floats(1, 25_000))
def test_near_agrees_with_the_law_of_cosines(collection, lat, lon, km):
    found = set(collection.events(near=(lat, lon, km))["id"])
    for id, *place in collection.events()["id", "lat", "lon"].rows():
        a, b, c, d = map(math.radians, (lat, lon, *place))
        cosine = math.sin(a) * math.sin(c) + math.cos(a) * math.cos(c) * math.cos(b - d)
        distance = 6371 * math.acos(max(-1, min(1, cosine)))
        assert (id in found) == (distance < km) or abs(distance - km) < 0.1


def test_near_a_town_and_across_the_date_line(collection):
    assert years(collection.search("sailing", near="suva")) == [2016]
    assert set(years(collection.search("sailing", near="Suva, Fiji, 300 km"))) == {2016, 2017}
    assert years(collection.events(near="-16.8, 179.99, 10")) == [2017]
    assert collection.events(near="Paris, United States").is_empty()
    for bad in ("Nowhereatall", "", "1", "91,0,5", "0,0,nan", "Paris,-1"):
        with pytest.raises(InputError):
            collection.events(near=bad)


@pytest.mark.parametrize(
    ("prefix", "first"),
    [("fet", "Fête des Lumières"), ("fete des l", "Fête des Lumières"), ("sail", "sailing")],
)
def test_suggestions_are_readable(collection, prefix, first):
    found = read(collection.store, lambda store: suggest(store, prefix))
    assert found[0].lower() == first.lower()


def test_entities_are_runs_of_capitals():
    texts = pl.Series(["The Red Cross met Anna van Dijk at Place d'Été", "Nice day", None])
    assert find_entities(texts).rows() == [
        (0, "red cross"),
        (0, "anna van dijk"),
        (0, "place d ete"),
    ]


def test_the_command(collection):
    def run(*arguments):
        result = CliRunner().invoke(app, ["search", *arguments, "--store", str(collection.store)])
        assert result.exit_code == 0, result.output
        return result.stdout

    assert "lanterns" in run("fete", "des", "lumieres").split("Related")[1]
    assert "Related" not in run("fete des lumieres", "--no-expand")
    assert [row["events"] for row in json.loads(run("sailing", "--stats", "--json"))] == [2, 2]
    assert "items per event" in run("nothing", "--stats")
    assert json.loads(run("fete des lumieres", "--json"))[-1]["match"] == "related"


def test_a_search_does_not_import_numba(collection):
    code = "import sys, eventlens; eventlens.Collection(sys.argv[1]).search('lumieres')"
    code += "; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, collection.store]).returncode == 0
