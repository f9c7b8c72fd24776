"""Times such as -1h, which count back from the latest items and not from the clock."""

import json
from datetime import datetime, timedelta

import polars as pl
import pytest
from browsing import client_for
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import eventlens
from eventlens.base.relative_times import made_absolute
from eventlens.cli.commands import app

END = datetime(2015, 3, 27, 12)
# Hours before the end, place, title.
OCCASIONS = [(0, (52.37, 4.9), "Regatta"), (5, (48.86, 2.35), "Parade"), (50, (41.9, 12.5), "Fair")]


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    rows = [
        (f"{title}{user}", END - timedelta(hours=hours, minutes=n), *place, title)
        for hours, place, title in OCCASIONS
        for user in range(4)
        for n in range(0, 30, 5)
    ]
    made = eventlens.Collection(tmp_path_factory.mktemp("relative") / "store")
    made.add(pl.DataFrame(rows, ["user", "taken", "lat", "lon", "title"], orient="row"))
    return made


@pytest.mark.parametrize(
    ("since", "until", "hours"),
    [("-1h", None, [12]), ("-1d", "-90m", [7]), (None, "-2 days", [10]), ("2015", "-1h", [10, 7])],
)
def test_they_count_back_from_the_latest_items(collection, since, until, hours):
    found = collection.events(since=since, until=until, sort="start")
    assert found["end"].dt.hour().to_list() == hours


def test_a_summary_takes_them(collection):
    id = collection.events(since="-1h")["id"].item()
    times = collection.summary(id, 50, since="-6m")["taken"]
    assert times.len() and times.min() >= END - timedelta(minutes=16)


def test_the_command_line_takes_them(collection):
    store = ["--store", str(collection.store)]
    listed = CliRunner().invoke(app, ["events", "--from", "-1h", "--json", *store])
    assert len(json.loads(listed.stdout)) == 1


def test_http_takes_them(collection):
    client = client_for(collection)
    assert client.get("/api/events?from=-6h").json()["total"] == 2
    id = collection.events(since="-1h")["id"].item()
    assert client.get(f"/api/events/{id}/items?to=-1h").json()["total"] == 0
    assert "-1h30m" in client.get("/api/events?from=-soon").text


def test_reading_refuses_them():
    with pytest.raises(eventlens.InputError, match="write a date"):
        eventlens.detect(pl.DataFrame({"taken": [END]}), since="-1h")


@settings(derandomize=True, deadline=None)
@given(st.text("0123456789dhms :.-x", max_size=12))
def test_any_text_after_a_minus_is_an_earlier_time_or_is_refused(text):
    try:
        [bound] = made_absolute(lambda: END, f"-{text}")
    except eventlens.InputError:
        return
    assert bound <= END
