"""A store that is read as a large one answers as the same store does when it is read whole."""

import sqlite3
from contextlib import closing, contextmanager

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eventlens import Collection
from eventlens.base.settings import Limits
from eventlens.evaluate.simulator import simulate
from eventlens.query import listing
from eventlens.query.query import Query
from eventlens.query.search import match, ranking, suggest, tally
from eventlens.query.series import graph, nodes
from eventlens.run import window
from eventlens.store import cache, files, large, rows, snapshot
from eventlens.store.edits.changes import Planner
from eventlens.store.snapshot import read

ITEMS = simulate(4000, seed=3).items.sort("taken", "id")
LIMITS = Limits(window_items=100, neighbours=100, file_rows=300)
CONSTANTS = [
    (large, {"LARGE": 100, "LEADING": 40, "SAMPLED": 100}),
    (files, {"WHOLE_STORE": 100, "ROW_GROUP": 100, "MARK_STEP": 10}),
    (rows, {"KEPT_FILES": 2}),
    (snapshot, {"EVENT_BATCH": 50}),
]


@contextmanager
def as_large():
    with pytest.MonkeyPatch.context() as patch:
        for module, limits in CONSTANTS:
            for name, value in limits.items():
                patch.setattr(module, name, value)
        yield


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    small = Collection(tmp_path_factory.mktemp("store"))
    big = Collection(tmp_path_factory.mktemp("store"), limits=LIMITS)
    small.add(ITEMS)
    with as_large():
        big.add(ITEMS)
    assert read(big.store, lambda store: large.is_large(store.db))
    return small, big


def common_word(collection):
    return collection.events(all=True)["tags"].explode().drop_nulls().mode().min()


@pytest.mark.parametrize("few", [5, 10**6])
def test_listings_are_the_same(stores, monkeypatch, few):
    small, big = stores
    monkeypatch.setattr(listing, "FEW_EVENTS", few)
    event = small.events(sort="items").drop_nulls("lat").row(0, named=True)
    for filters in (
        {"since": event["end"]},
        {"until": event["end"], "sort": "start"},
        {"near": (event["lat"], event["lon"], 50), "all": True},
        {"bbox": (100, -60, 20, 60), "sort": "users"},
        {"min_items": 20, "min_users": 2, "sort": "items"},
    ):
        expected = small.events(**filters)
        assert expected.height and big.events(**filters).equals(expected)
        word = expected["tags"][0][0]
        assert big.search(word, **filters).equals(small.search(word, **filters))


def test_events_and_cameras_are_the_same(stores, monkeypatch):
    small, big = stores
    monkeypatch.setattr(cache, "TABLE_BYTES", 100_000)
    monkeypatch.setattr(cache, "_latest", {})
    monkeypatch.setattr(cache, "_in_use", {})
    expected = {id: small.event(id).members for id in small.events(limit=8)["id"]}
    with as_large():
        assert all(big.event(id).members.equals(members) for id, members in expected.items())
        cameras = big.cameras()
        kept = read(big.store, lambda store: list(store._cache.tables._tables.values()))
    assert 0 < sum(table.estimated_size() for table in kept) <= 100_000
    assert cameras.sort("user", "device").equals(small.cameras().sort("user", "device"))


def test_an_event_is_read_from_few_files(stores, monkeypatch):
    opened, scan = set(), files.scan
    monkeypatch.setattr(files, "scan", lambda path: opened.add(path.name) or scan(path))
    with as_large():
        change = read(stores[1].store, lambda store: Planner(store).rename(100, "x"))
        assert change.items.height == stores[1].event(100).members.height
    assert 0 < len(opened) <= 3 < len(list(stores[1].store.glob("items/*"))) / 3


@pytest.mark.parametrize("what", ["items", "events"])
@pytest.mark.parametrize("suffix", ["csv", "parquet", "json"])
def test_exports_hold_the_same_rows(stores, tmp_path, what, suffix):
    paths = [tmp_path / f"{name}.{suffix}" for name in "ab"]
    count = stores[0].export(what, paths[0])
    with as_large():
        assert stores[1].export(what, paths[1]) == count
    options = {} if suffix == "parquet" else {"infer_schema_length": None}
    a, b = (getattr(pl, f"read_{suffix}")(path, **options).sort("id") for path in paths)
    assert a.equals(b) and sorted(tmp_path.iterdir()) == paths


def test_pages_of_a_common_word_hold_each_hit_once(stores, monkeypatch):
    small, big = stores
    monkeypatch.setattr(ranking, "FEW_EVENTS", 4)
    monkeypatch.setattr("eventlens.query.search.results.LEADING_HITS", 0)
    word, asked = common_word(small), {"all": True, "expand": False}
    hits = small.search(word, **asked)["id"]
    pages = [big.search(word, limit=3, offset=at, **asked)["id"] for at in range(0, len(hits), 3)]
    assert sorted(pl.concat(pages)) == sorted(hits)
    assert read(big.store, lambda store: suggest(store, word[:3]))


def test_many_events_are_estimated_and_few_are_counted(stores, monkeypatch):
    def count(store):
        found = match(store, Query())
        drawn = tally.matches(store, found)
        assert drawn["weight"].sum() == tally.count(store, found)[0]
        return drawn["weight"].sum(), drawn.height

    events = stores[0].events(all=True).height
    assert read(stores[1].store, count) == (events, events)
    monkeypatch.setattr(tally, "FEW_EVENTS", 10)
    estimate, drawn = read(stores[1].store, count)
    assert estimate == pytest.approx(events, rel=0.1) and drawn < 0.6 * events


def test_series_are_kept_for_other_processes(stores, monkeypatch):
    expected = stores[0].series()
    monkeypatch.setattr(graph, "QUICK_EVENTS", 0)
    assert stores[1].series() == expected != []
    monkeypatch.setattr(graph, "_find", None)
    assert list(graph._graph(read(stores[1].store, graph._kept)).series.values()) == expected


def test_series_that_a_removal_overtook_are_not_kept(tmp_path, monkeypatch):
    (store := Collection(tmp_path)).add(ITEMS.head(200))
    monkeypatch.setattr(graph, "QUICK_EVENTS", 0)
    monkeypatch.setattr("eventlens.store.database.BUSY_SECONDS", 0.1)
    monkeypatch.setattr(graph, "_find", lambda _: store.remove(ITEMS["id"][0]) and [])
    store.series()
    assert store.runs()[-1].counts.removed == 1 and not list(tmp_path.glob("series/*"))


def test_series_of_many_events_are_among_the_most_significant(stores, monkeypatch):
    monkeypatch.setattr(nodes, "ALL_EVENTS", 50)
    monkeypatch.setattr(nodes, "MOST_EVENTS", 50)
    events = read(stores[1].store, nodes.read_events)
    assert set(events["id"]) == set(stores[0].events(all=True, limit=50)["id"])


@pytest.mark.slow
def test_changes_keep_the_indexes_true(tmp_path, monkeypatch):
    monkeypatch.setattr(window, "SCATTERED", 1)
    monkeypatch.setattr(graph, "QUICK_EVENTS", 0)
    store, late = Collection(tmp_path, limits=LIMITS), pl.int_range(pl.len()) % 200 == 0
    with as_large():
        store.add(ITEMS.filter(~late))
        assert store.add(ITEMS.filter(late)).counts.recomputed < 3000
        first, second, third = store.events(limit=3)["id"]
        store.edit.merge(first, second)
        store.edit.rename(first, "Quixotic")
        store.edit.hide(store.event(first).members["id"][0])
        store.series()
        store.remove(*store.event(third).members["id"])
        assert not list(tmp_path.glob("series/*"))
        assert store.event(first).members.height == store.event(first).items
        assert read(tmp_path, lambda store: suggest(store, "quix")) == ["Quixotic"]
    sizes = store.items().drop_nulls("event").group_by("event").len()
    assert dict(sizes.rows()) == dict(store.events(all=True)["id", "items"].rows())
    with closing(sqlite3.connect(tmp_path / "eventlens.db")) as db:
        ask = lambda query: db.execute(query).fetchall()  # noqa: E731
        assert not ask("SELECT id, items FROM digest EXCEPT SELECT id, items FROM events")
        assert ask("SELECT rowid FROM leading") == ask("SELECT id FROM digest WHERE weight = 1")


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.none() | st.integers(0, 200), min_size=1, max_size=60))
def test_a_file_is_never_skipped_for_what_it_holds(values):
    events = pl.Series(values, dtype=pl.Int64)
    members = pl.DataFrame({"event": events, "time": events.cast(pl.Datetime("us"))})
    held = [files.with_members(files.File("", "", 1, 0, 0, "", "", ""), "", members)]
    during = rows.Rows(None, held).during
    for value in events.drop_nulls():
        assert files.holding(held, "events", [value]) == during(np.array([[value, value]])) == [0]
    assert files.holding(held, "events", [201]) == during(np.array([[201, 300]])) == []


@pytest.mark.slow
def test_stories_are_the_same(stores, monkeypatch):
    small, big = stores
    story = small.stories(min_events=2).drop_nulls("lat").row(0, named=True)
    for filters in ({"since": story["end"]}, {"near": (story["lat"], story["lon"], 50)}):
        expected = small.stories(**filters)
        assert story["id"] in expected["id"] and big.stories(**filters).equals(expected)

    monkeypatch.setattr(ranking, "FEW_EVENTS", 4)
    monkeypatch.setattr("eventlens.query.search.results.LEADING_HITS", 0)
    word, asked = common_word(small), {"all": True, "expand": False, "stories": True}
    hits = small.search(word, **asked)["id"]
    pages = [big.search(word, limit=3, offset=at, **asked)["id"] for at in range(0, len(hits), 3)]
    assert sorted(pl.concat(pages)) == sorted(hits)

    monkeypatch.setattr(tally, "FEW_EVENTS", 4)
    drawn = read(big.store, lambda store: tally.matches(store, match(store, Query(stories=True))))
    listed = small.stories(all=True)
    assert set(listed.filter(pl.col("events") > 1)["id"]) < set(drawn["id"]) < set(listed["id"])
    assert drawn["weight"].sum() == pytest.approx(listed.height, rel=0.3)
