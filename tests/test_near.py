"""Which of several towns a name stands for."""

import polars as pl
import pytest
from browsing import client_for

import eventlens


@pytest.fixture(scope="module")
def texas(tmp_path_factory):
    rows = pl.DataFrame({"id": range(6), "taken": [f"2021-06-15 18:0{n}" for n in range(6)]})
    collection = eventlens.Collection(tmp_path_factory.mktemp("texas") / "store")
    collection.add(
        rows.with_columns(user=pl.lit("a"), lat=33.66, lon=-95.55, title=pl.lit("Rodeo"))
    )
    return collection


def test_a_name_means_the_town_where_the_events_are(texas, caplog):
    assert texas.events(near="Paris").height == texas.search("rodeo", near="paris, 5").height == 1
    assert "Near Paris, United States (33.66,-95.56)" in caplog.text


def test_a_country_decides_and_else_the_largest_town_does(texas, caplog):
    assert texas.events(near="Paris, France").is_empty()
    assert texas.events(near="Valence").is_empty()
    assert "Near Valencia, " in caplog.text


def test_the_server_says_which_town_it_took(texas):
    reply = client_for(texas).get("/api/events", params={"near": "Paris"})
    assert reply.json()["total"] == 1
    assert reply.headers["Eventlens-Near"] == "Paris, United States (33.66,-95.56)"
