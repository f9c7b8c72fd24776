"""A search finds what a card shows, in a store and in its published copy."""

from datetime import date, datetime, timedelta

import polars as pl
import pytest
from browsing import client_for
from hypothesis import given, settings
from hypothesis import strategies as st
from test_servers import addresses, get, new_servers  # noqa: F401
from typer.testing import CliRunner

import eventlens
from eventlens.base.units import to_microseconds
from eventlens.cli.commands import app
from eventlens.describe.dates import EXACT, MONTH, _write_span
from eventlens.query.search.parsing import split_words
from eventlens.query.search.phrases import find_phrases

SYDNEY, FLORENCE, COLOGNE = (-33.87, 151.21), (43.77, 11.25), (50.94, 6.96)
# The day, place, users, items of each, title, tags and type. No two share a year.
OCCASIONS = [
    ("2024-12-14", SYDNEY, 3, 6, "Harbour Lights Festival", "lanterns,candles", "other"),
    ("2022-12-10", SYDNEY, 3, 6, "Harbour Lights Festival", "lanterns,candles", "other"),
    ("2023-03-04", SYDNEY, 2, 6, "Evening glow", "lanterns,candles", "theater_dance"),
    ("2017-05-06", FLORENCE, 2, 6, "Calcio match", "puppy", "sports"),
    ("2018-05-05", COLOGNE, 2, 6, "Remembering May 2017", "new,churches", "Pub Quiz"),
    ("2019-08-03", COLOGNE, 2, 6, "Sports car 3000 on show", "news", "exhibition"),
    ("2020-02-08", COLOGNE, 1, 2, "Snowdrops", "candles", "non_event"),
    ("2021-07-03", FLORENCE, 1, 6, None, None, "other"),
]
quick = settings(max_examples=60, deadline=None, derandomize=True)


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    rows = [
        (f"{day}-{user}", datetime.fromisoformat(f"{day} 19:{3 * n + user:02}"), *place, *words)
        for day, place, users, size, *words, _ in OCCASIONS
        for user in range(users)
        for n in range(size)
    ]
    made = eventlens.Collection(tmp_path_factory.mktemp("cards") / "store")
    made.add(pl.DataFrame(rows, ["user", "taken", "lat", "lon", "title", "tags"], orient="row"))
    for day, *_, type in OCCASIONS:
        made.edit.type(made.events(all=True, since=day, until=day)["id"].item(), type)
    return made


@pytest.fixture(scope="module", params=["store", "copy"])
def client(request, collection):
    if request.param == "store":
        return client_for(collection)
    collection.publish(servers := request.getfixturevalue("new_servers")())
    return client_for(servers)


@pytest.fixture(params=["events", "stories"])
def find(request, client):
    def find(q, match="direct", **parameters):
        answer = get(client, request.param, q=q, **parameters)
        found = answer[request.param]
        assert "limit" in parameters or answer["total"] == len(found)
        return [int(one["start"][:4]) for one in found if match in (None, one["match"])]

    return find


def test_dates(find):
    assert find("May 2017") == [2017, 2018]  # The second only mentions it.
    for day in ("6 May 2017", "May 6, 2017", "2017-05-06", "28 Apr – 9 May 2017"):
        assert find(day) == [2017], day
    assert find("Harbour Lights Festival Sydney Dec 2024", None) == [2024]
    assert find("7 May 2017") == find("31 February 2017") == []


def test_types(find):
    assert find("Sports") == [2017, 2019]
    assert find("sport Cologne") == [2019]
    assert find("sports May 2017") == [2017]
    assert find("Theatre and dance") == [2023]
    assert find("pub quiz") == [2018]
    assert find("exhibitions") == [2019]


def test_plurals_places_and_quotes(find):
    assert find("puppies") == [2017]
    assert find("church") == [2018]
    assert find("news") == [2019]
    assert set(find("Tuscany")) == set(find("Firenze")) == {2017, 2021}
    assert set(find("Cologne")) == set(find("Köln")) == {2018, 2019}
    assert find("Sports car 3000 on show https://example.org/car") == [2019]


def test_every_name_finds_its_event(collection, find):
    for name, start in collection.events(all=True)["name", "start"].rows():
        assert find(name)[0] == start.year, name


def test_small_events_show_when_only_they_match(find):
    assert find("snowdrops") == [2020]
    assert 2020 not in find("candles")


def test_sorting_covers_related_events(find):
    assert find("harbour lights", "related") == [2023]
    assert find("harbour lights", None, sort="newest") == [2024, 2023, 2022]
    assert find("harbour lights", None, sort="start", offset=1, limit=1) == [2023]
    assert find("", sort="newest")[:2] == [2024, 2023]


def test_the_commands(collection):
    def run(*arguments):
        return CliRunner().invoke(app, [*arguments, "--store", str(collection.store)]).stdout

    assert "6 May 2017" in run("search", "sports", "May", "2017")
    assert "8 Feb 2020" in run("search", "snowdrop")
    assert "14 Dec 2024" in run("events", "--sort", "newest", "-n", "1")


def test_errors_name_no_option(client):
    for asked in ("from=soon", "from=2020&to=2019", "near=1", "near=Qqq", "bbox=1", "type=x"):
        answer = client.get(f"/api/events?{asked}")
        assert answer.status_code == 400 and "--" not in answer.text, asked


@quick
@given(st.dates(date(1900, 1, 1), date(2090, 1, 1)), st.integers(0, 30) | st.integers(0, 800))
@pytest.mark.parametrize("finest", [EXACT, MONTH])
def test_a_date_is_read_as_a_name_writes_it(finest, first, days):
    last = first + timedelta(days)
    span = pl.DataFrame({"first": [first], "last": [last], "finest": [finest]})
    tokens = split_words(span.select(_write_span()).item())
    [phrase] = find_phrases(tokens, [])
    end = last + timedelta(1)
    if finest == MONTH:
        first, end = first.replace(day=1), (last.replace(day=28) + timedelta(4)).replace(day=1)
    bounds = [to_microseconds(datetime(*day.timetuple()[:3])) for day in (first, end)]
    assert [phrase.filter.since, phrase.filter.until] == bounds
    assert len(phrase.places) == len(tokens)


@quick
@given(st.lists(st.sampled_from(["0", "05", "13", "31", "39", "feb", "may", "2017", "trip", "x"])))
def test_phrases_never_overlap(tokens):
    places = [place for phrase in find_phrases(tokens, []) for place in phrase.places]
    assert places == sorted(set(places))
