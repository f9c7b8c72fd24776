"""The timeline's bins against the list of events."""

from datetime import datetime, timedelta

import polars as pl
import pytest
from browsing import client_for
from hypothesis import given
from hypothesis import strategies as st
from test_web_charts_browser import make_store

from eventlens.present.web.binning import periods
from eventlens.query.search import moments


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    return client_for(make_store(tmp_path_factory.mktemp("timeline")))


@pytest.mark.parametrize("level", ["events", "stories"])
@pytest.mark.parametrize("is_large", [False, True])
def test_each_bin_counts_what_its_period_lists(client, monkeypatch, level, is_large):
    monkeypatch.setattr(moments, "is_large", lambda db: is_large)
    asked = {"from": "2021-06-05T12:30", "to": "2021-06-05T17:30", "level": level, "bins": 10}
    bins = client.get("/api/timeline", params=asked).json()["bins"]
    listed = [
        client.get(f"/api/{level}", params={"from": bin["start"], "to": bin["end"], "limit": 0})
        for bin in bins
    ]
    # A large store does not know that the fair pauses.
    counts = [1, 1, 2, 2, 2, 1, 1, 1, 1, 0] if is_large else [1, 0, 1, 1, 1, 0, 0, 1, 1, 0]
    assert [bin["events"] for bin in bins] == [each.json()["total"] for each in listed] == counts


@given(
    st.datetimes(max_value=datetime(8000, 1, 1)),
    st.timedeltas(timedelta(seconds=1), timedelta(days=5000)),
    st.integers(1, 100),
)
def test_bins_fill_the_period_and_long_ones_are_whole_days(start, length, most):
    start, end = (time.replace(microsecond=0) for time in (start, start + length))
    bins = periods(start, end, most).tally(pl.DataFrame({"time": [start]}), "time", items=pl.len())
    assert bins.height <= most
    assert [*bins["start"], end] == [start, *bins["end"]]
    if length > timedelta(days=most):
        assert all(edge.time() == datetime.min.time() for edge in bins["start"][1:])
