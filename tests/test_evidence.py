"""Pictures, people and clocks count alike in whole runs, in windows, and beside given vectors."""

from datetime import datetime, timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from test_store_photos import shoot

import eventlens
from eventlens import Collection
from eventlens.base.settings import Limits

START = datetime(2021, 5, 1, 14)
SMALL = Limits(window_items=20, window_pictures=20)
MINUTES = (0, 7, 19, 26, 44, 58)


def outing(folder, number, model="iPhone 12", late=timedelta(0)):
    for n, minutes in enumerate(MINUTES):
        taken = START + timedelta(days=60 * number, minutes=minutes) + late
        shoot(f"{folder}/{number}-{model}-{n}.jpg", 10 * number + n, taken, model)


@pytest.fixture(autouse=True)
def library(tmp_path, monkeypatch):
    """Eight outings. A second camera, 50 minutes slow, was on the first."""
    monkeypatch.chdir(tmp_path)
    for number in range(8):
        outing("lib", number)
    outing("lib", 0, "Alpha 1", timedelta(minutes=-50))


def outcome(items):
    """What a run decided, free of the numbers that depend on the order of arrival."""
    groups = (pl.min("id").over(name).alias(name) for name in ("event", "stack"))
    return items.select("id", "user", "taken", *groups).sort("id")


def test_vectors_for_other_rows_leave_pixels_and_clocks_alone(tmp_path):
    store = Collection()
    store.add("lib", vision="basic")
    before = outcome(store.items())
    assert store.items()["clock_offset"].drop_nulls().to_list() == [3000] * 6
    for width, rows in ((3, 1), (5, 70)):
        ids = [f"{width}-{n}" for n in range(rows)]
        lines = (f"{id},{n + 1}" + ",1" * (width - 1) for n, id in enumerate(ids))
        (tmp_path / "v.csv").write_text("\n".join(lines))
        table = pl.DataFrame({"id": ids}).with_columns(user="id", taken=datetime(2010, 1, 1, 12))
        store.add(table, vectors="v.csv")
        assert_frame_equal(outcome(store.items().filter(pl.col("kind").is_not_null())), before)


CHANGES = {
    "a picture": lambda: shoot("lib/new.jpg", 500, START + timedelta(days=180), "iPhone 12"),
    "one by a slow clock": lambda: shoot("lib/new.jpg", 500, START, "Alpha 1"),
    "a copy": lambda: shoot("lib/new.jpg", 31, START + timedelta(days=400), "iPhone 12", 60),
    "a slow camera": lambda: outing("lib", 4, "Beta 2", timedelta(minutes=-40)),
}


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("options", [{}, {"people": {"Alpha 1": "Ana"}, "clocks": {"Ana": "+1h"}}])
def test_a_window_gives_what_a_whole_run_does(change, options):
    store = Collection(limits=SMALL)
    store.add("lib", vision="basic", **options)
    CHANGES[change]()
    counts = store.add("lib").counts
    whole = eventlens.detect("lib", vision="basic", **options)
    assert_frame_equal(outcome(store.items()), outcome(whole.items))
    assert sorted(store.events(all=True)["name"]) == sorted(whole.events["name"])
    assert counts.recomputed < counts.items / 2
