import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime, timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import eventlens
from eventlens import Collection, InputError
from eventlens.base.settings import Limits
from eventlens.store import files, snapshot, writer


def outing(name, month, count=6, *, start=0, minutes=5):
    """One person's photos of one afternoon."""
    steps = range(start, start + count)
    return pl.DataFrame(
        {
            "id": [f"{name}{n}" for n in steps],
            "user": f"{name}-fan",
            "taken": [datetime(2020, month, 7, 14) + timedelta(minutes=minutes * n) for n in steps],
            "lat": 10.0 + 4 * month,
            "lon": 179.0 if month == 3 else 20.0,
            "tags": name,
        }
    )


@pytest.fixture
def photos():
    return pl.concat([outing("regatta", 3, 9), outing("wedding", 6), outing("मेला", 9, 2)])


@pytest.fixture
def collection(tmp_path, photos):
    collection = Collection(tmp_path / "my [2020] store #%20é")
    collection.add(photos)
    return collection


def sql(collection, statement, *values):
    with closing(sqlite3.connect(collection.store / "eventlens.db", isolation_level=None)) as db:
        return db.execute(statement, values).fetchall()


def parquet_files(collection, folder="*"):
    return sorted(collection.store.glob(f"{folder}/*.parquet"))


def event_of(collection):
    return dict(collection.items().select("id", "event").rows())


def test_a_store_holds_what_detect_returns(collection, photos):
    result = eventlens.detect(photos)
    assert result.items["id"].equals(photos["id"])
    assert result.items["event"].to_list() == [1] * 9 + [2] * 6 + [3] * 2
    assert_frame_equal(collection.items(), result.items)
    assert_frame_equal(collection.events(all=True), result.events)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["csv", "parquet", "json", "geojson"])
def test_other_columns_of_any_type_are_updated_and_exported(collection, photos, tmp_path, suffix):
    odd = {"blob": pl.lit(b"\xff"), "length": pl.lit(timedelta(3)), "event": pl.lit("mine")}
    assert collection.add(photos.with_columns(**odd)).counts.updated == 17
    assert collection.export("items", tmp_path / f"items.{suffix}") == 17
    stored = collection.items().select("blob", "length", "input_event")
    assert stored.row(0) == ("ff", "P3D", "mine")


def test_first_ids_do_not_depend_on_row_order(photos):
    shuffled = photos.sample(fraction=1, shuffle=True, seed=1)
    first, second = (eventlens.detect(rows).items.sort("id") for rows in (photos, shuffled))
    assert first["event"].equals(second["event"])


def test_pandas_frames_are_detected_and_scored(photos):
    import pandas as pd

    frame = pd.DataFrame(photos.to_dict(as_series=False))
    truth = frame[["id", "tags"]].rename(columns={"tags": "event"})
    assert eventlens.score(truth, eventlens.detect(frame)).f1 == 1


@pytest.mark.parametrize(
    ("asked", "ids"),
    [
        ({}, [1, 2]),
        ({"all": True}, [1, 2, 3]),
        ({"min_items": 2}, [1, 2, 3]),
        ({"min_users": 2}, []),
        ({"since": "2020-06-07"}, [2]),
        ({"until": "2020-03-07"}, [1]),
        ({"bbox": (170, 0, -170, 80)}, [1]),
        ({"bbox": (0, 0, 30, 80)}, [2]),
        ({"limit": 1}, [1]),
    ],
)
def test_listings_filter(collection, asked, ids):
    assert collection.events(sort="start", **asked)["id"].to_list() == ids


def test_the_search_index_follows_the_events(collection):
    collection.add(outing("eclipse", 1))
    for word in ("regatta", "eclipse", "मेला"):
        found = sql(collection, "SELECT rowid FROM search(?)", f'"{word}"')
        assert found == [(event_of(collection)[f"{word}0"],)]


def test_events_keep_their_ids_as_the_store_grows(collection):
    before = event_of(collection)
    run = collection.add(outing("eclipse", 1), outing("wedding", 6, start=4))
    assert (run.counts.added, run.counts.updated, run.counts.unchanged) == (10, 0, 2)
    after = event_of(collection)
    assert before.items() <= after.items()
    assert (after["eclipse0"], after["wedding9"]) == (4, before["wedding0"])


@pytest.mark.slow
def test_merged_ids_redirect_and_are_never_reused(tmp_path):
    def save(*months):
        """One person's outings, which meet when their times are edited."""
        parts = [outing("fair", m, 5 + n, start=10 * n) for n, m in enumerate(months)]
        pl.concat(parts).with_columns(lat=1.0, lon=1.0).write_csv(tmp_path / "fair.csv")
        collection.add(tmp_path / "fair.csv")
        return collection.events(sort="start")["id"].to_list()

    collection = Collection(tmp_path / "store")
    assert save(1, 5, 9) == [1, 2, 3]
    assert save(5, 5, 9) == [2, 3]
    assert collection.event(1).id == 2
    assert save(9, 9, 9) == [2]
    assert collection.event("3").members["event"].to_list() == [2] * 18
    assert save(1, 9, 9) == [4, 2]


def test_a_rerun_that_changes_nothing_does_not_detect(collection, photos, monkeypatch):
    before = parquet_files(collection)
    monkeypatch.delattr("eventlens.run.update.in_memory")
    run = collection.add(photos)
    assert (run.id, run.counts.unchanged, run.counts.events) == (2, 17, 3)
    assert parquet_files(collection) == before
    assert collection.runs()[-1] == run


def test_detecting_again_rewrites_no_item_file(collection, photos):
    items, members = (parquet_files(collection, name) for name in ("items", "members"))
    assert collection.add(photos, machine_tags=False).settings["machine_tags"] is False
    assert parquet_files(collection, "items") == items
    assert not set(members) & set(parquet_files(collection, "members"))


def test_only_the_files_of_changed_items_are_rewritten(tmp_path, photos):
    collection = Collection(tmp_path, limits=Limits(file_rows=6))
    collection.add(pl.concat([photos.reverse(), pl.DataFrame({"id": ["x"]})], how="diagonal"))
    before = parquet_files(collection, "items")
    collection.add(photos.head(1).with_columns(title=pl.lit("new"), album=pl.lit("A")))
    assert len(before) == 3
    assert parquet_files(collection, "items")[:2] == before[1:]
    assert collection.items()["id"].to_list() == [*photos["id"].reverse(), "x"]
    members = collection.event(1).members
    assert members["id"].equals(photos["id"].head(9))
    assert members.select("title", "album").row(0) == ("new", "A")


@pytest.mark.parametrize("broken", [(files, "write"), (writer, "asdict")])
def test_a_failed_run_leaves_the_old_state_and_no_files(collection, monkeypatch, broken):
    def fail(*_):
        raise OSError("disk full")

    items, events, stored = collection.items(), collection.events(), parquet_files(collection)
    monkeypatch.setattr(*broken, fail)
    with pytest.raises(OSError, match="disk full"):
        collection.add(outing("eclipse", 1))
    assert collection.items().equals(items) and collection.events().equals(events)
    assert parquet_files(collection) == stored


@pytest.mark.slow
def test_a_killed_run_leaves_the_old_state_and_the_next_tidies_up(collection, tmp_path, photos):
    outing("eclipse", 1).write_csv(path := tmp_path / "more.csv")
    (mine := collection.store / "items" / "notes.txt").write_text("not the store's")
    die_before_commit = (
        "import os, sys, eventlens, eventlens.store.writer as writer;"
        "writer.asdict = lambda _: os._exit(9);"
        "eventlens.Collection(sys.argv[1]).add(sys.argv[2])"
    )
    killed = subprocess.run([sys.executable, "-c", die_before_commit, collection.store, path])
    assert killed.returncode == 9
    assert (len(parquet_files(collection)), collection.items().height) == (4, 17)
    assert collection.events(all=True).height == 3
    collection.add(photos)
    assert len(parquet_files(collection)) == 2 and mine.exists()


@pytest.mark.slow
def test_concurrent_writers_lose_nothing(tmp_path):
    collection = Collection(tmp_path / "store")
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(collection.add, [outing(f"walk{m}-", m) for m in range(1, 5)]))
    assert sorted(run.id for run in runs) == [1, 2, 3, 4]
    assert collection.items().height == collection.events()["items"].sum() == 24


def test_a_reader_overtaken_by_a_run_sees_one_whole_state(collection):
    def query(store):
        counted = store.events("")["items"].sum()
        if len(collection.runs()) == 1:
            collection.add(outing("eclipse", 1))
        return counted, store.items().height

    assert snapshot.read(collection.store, query) == (23, 23)


def test_a_newer_format_is_refused(collection, photos):
    sql(collection, "PRAGMA user_version = 99")
    for use in (collection.events, lambda: collection.add(photos)):
        with pytest.raises(InputError, match="format 99"):
            use()
    assert len(parquet_files(collection)) == 2


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_text("x")])
def test_damage_is_named(collection, photos, damage):
    damage(parquet_files(collection, "items")[0])
    for use in (collection.items, lambda: collection.add(photos)):
        with pytest.raises(InputError, match="damaged"):
            use()


@pytest.mark.parametrize("name", ["holiday.jpg", "eventlens.db"])
def test_other_folders_are_refused(tmp_path, photos, name):
    (tmp_path / name).write_text("something else entirely " * 20)
    for use in (Collection(tmp_path).events, lambda: Collection(tmp_path).add(photos)):
        with pytest.raises(InputError, match=r"not an eventlens store|no eventlens database"):
            use()
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_neither_reading_nor_bad_input_creates_a_store(tmp_path, photos):
    collection = Collection(tmp_path / "store")
    for use in (
        collection.events,
        collection.items,
        collection.runs,
        lambda: collection.add(tmp_path / "missing.csv"),
        lambda: collection.add(photos, method="magic"),
    ):
        with pytest.raises(InputError):
            use()
    assert not collection.store.exists()


def test_a_filter_that_keeps_nothing_makes_an_empty_store_that_can_grow(tmp_path, photos):
    collection = Collection(tmp_path)
    assert collection.add(photos, since="2030").counts.filtered == 17
    assert collection.items().is_empty() and collection.events(all=True).is_empty()
    assert collection.add(photos).counts.events == 3
