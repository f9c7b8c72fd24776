"""The route that lists cameras and their clock corrections."""

import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

import polars as pl
import pytest
from browsing import client_for

from eventlens import Collection


@pytest.fixture
def collection(tmp_path):
    rows = [
        (f"{user}{n}", user, "Pixel", datetime(2021, 5, 1, 14) + timedelta(minutes=n), 1.0, 1.0)
        for user, count in (("ada", 6), ("bo", 5), ("cy", 4), ("di", 1))
        for n in range(count)
    ]
    table = pl.DataFrame(rows, ["id", "user", "device", "taken", "lat", "lon"], orient="row")
    collection = Collection(tmp_path / "store")
    collection.add(table, clocks={"bo": "+1h"})
    return collection


def cameras(collection, **parameters):
    return client_for(collection).get("/api/cameras", params=parameters).json()


def test_corrections_and_possible_ones_come_first(collection):
    with closing(sqlite3.connect(collection.store / "eventlens.db")) as db, db:
        db.execute("INSERT INTO cameras VALUES ('cy/Pixel', 'cy', 'Pixel', 4, NULL, 'maybe', 0)")
    listed = cameras(collection)["cameras"]
    assert [(one["user"], one["seconds"], one.pop("possible")) for one in listed] == [
        ("bo", 3600, False),
        ("cy", None, True),
        ("ada", None, False),
        ("di", None, False),
    ]
    assert listed == collection.cameras().to_dicts()


def test_pages_leave_out_hidden_items(collection):
    collection.edit.hide("di0")
    page = cameras(collection, limit=5, offset=1)
    assert page["total"] == 3 and [one["user"] for one in page["cameras"]] == ["ada", "cy"]
    assert cameras(collection, offset=10**15) == {"total": 3, "cameras": []}
