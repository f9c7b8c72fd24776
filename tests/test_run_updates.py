import errno
import os
import sqlite3
import threading
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eventlens import Collection, InputError
from eventlens.base.progress import silent
from eventlens.base.settings import Limits, Settings
from eventlens.evaluate.simulator import simulate, simulate_trip
from eventlens.read import read
from eventlens.run import stages, window
from eventlens.run.scope import kept_whole
from eventlens.store import snapshot, writer
from eventlens.store.turns import writers_turn

FOREVER = 2**62
WINDOWS = Limits(window_items=100, neighbours=100)
ITEMS = simulate(4000, seed=3).items.sort("taken", "id")


@pytest.fixture(params=["window", "all"])
def store(request, tmp_path):
    limits = WINDOWS if request.param == "window" else Limits()
    collection = Collection(tmp_path / "store", limits=limits)
    collection.add(ITEMS.head(3500))
    return collection


def ask(store, query):
    with closing(sqlite3.connect(store.store / "eventlens.db")) as db:
        return db.execute(query).fetchall()


def stream(store, items=None, **more):
    reading = read([ITEMS.head(1) if items is None else items], Settings())
    more = {
        name: pl.DataFrame(rows, getattr(reading, name).schema, orient="row")
        for name, rows in more.items()
    }
    return stages.add(
        store.store, [], {"limits": store._limits}, silent, reading=replace(reading, **more)
    )


def check_whole(store):
    """The tables, the index, the files and the counts all tell of the same events."""
    items, events, counts = store.items(), store.events(all=True), store.runs()[-1].counts
    sizes = items["event"].drop_nulls().value_counts()
    assert dict(sizes.rows()) == dict(events.select("id", "items").rows())
    assert (counts.items, counts.users) == (items.height, items["user"].drop_nulls().n_unique())
    assert (counts.events, counts.shared_events) == (events.height, (events["users"] > 1).sum())
    assert counts.undated == items["event"].null_count()
    assert ask(store, "SELECT rowid FROM search") == ask(store, "SELECT id FROM events ORDER BY id")
    several = "SELECT story, count(*), sum(items) FROM events GROUP BY 1 HAVING count(*) > 1"
    assert ask(store, "SELECT id, events, items FROM stories") == ask(store, several)
    assert not ask(store, "SELECT * FROM redirects WHERE id IN (SELECT id FROM events)")


@pytest.mark.slow
def test_changes_tell_how_the_events_came_about(store):
    sizes = dict(store.events(all=True).select("id", "items").rows())
    for part in ITEMS.tail(500).iter_slices(50):
        counts = store.add(part).counts
        assert (counts.recomputed < 2000) == (store._limits == WINDOWS)
    check_whole(store)
    assert store.items()["id"].equals(ITEMS["id"].cast(pl.String))
    assert len(ask(store, "SELECT * FROM files")) <= 4
    for event, kind, items in ask(store, "SELECT event, kind, items FROM changes ORDER BY seq"):
        assert (kind == "new") == (event not in sizes)
        sizes[event] = items
        if kind in ("merged", "removed"):
            del sizes[event]
    assert sizes == dict(store.events(all=True).select("id", "items").rows())


def test_stray_dates_leave_other_events_alone(store):
    before = store.events(all=True, sort="start")
    strays = "1975-05-05 10:00", "2090-01-01 10:00", None
    counts = store.add(pl.DataFrame({"id": ["a", "b", "c"], "user": "x", "taken": strays})).counts
    check_whole(store)
    if store._limits == WINDOWS:
        assert counts.recomputed < 1000
        after = store.events(all=True, sort="start")
        assert after.filter(pl.col("id").is_in(before["id"].implode())).equals(before)


@pytest.mark.slow
def test_scattered_items_find_their_events(tmp_path):
    whole = Collection(tmp_path / "whole")
    parts = Collection(tmp_path / "parts", limits=Limits(window_items=100))
    whole.add(ITEMS)
    # One user's items from each of a few shared events: only words and places can lead to them.
    shared = whole.items().filter(pl.col("user").n_unique().over("event") > 3)
    shared = shared.filter(
        pl.col("event").is_in(shared["event"].unique().sort()[::3][:6].implode())
    )
    late = shared.group_by("event").agg(pl.col("id", "user").first())
    own = shared.join(late, ["event", "user"], "semi")["id"]
    parts.add(ITEMS.filter(~pl.col("id").cast(pl.String).is_in(own.implode())))
    counts = parts.add(
        ITEMS.filter(pl.col("id").cast(pl.String).is_in(late["id"].implode()))
    ).counts
    assert counts.recomputed < 1500
    events = parts.items().join(late, "id", "semi")["event"]
    assert sum(parts.event(id).users > 1 for id in events) >= late.height - 1 >= 3
    check_whole(parts)


@pytest.mark.slow
def test_photos_that_carry_on_a_burst_join_without_detection(tmp_path):
    store = Collection(tmp_path / "store", limits=Limits(window_items=100))
    store.add(ITEMS)
    items = (
        store.items().drop_nulls(["user", "device"]).filter(pl.col("taken") < pl.col("uploaded"))
    )
    large = items.filter(pl.len().over("event") > 30)["event"].unique().implode()
    twins = items.filter(pl.col("event").is_in(large)).group_by("event").agg(pl.all().get(9))
    late = twins.select("user", "taken", "uploaded", "device", "lat", "lon").with_columns(
        id=pl.format("late{}", twins["event"]), title=pl.lit("Quokka")
    )
    counts = store.add(late).counts
    assert (
        counts.recomputed < store.events(all=True).filter(pl.col("id").is_in(large))["items"].sum()
    )
    events = dict(store.items().select("id", "event").rows())
    assert all(events[f"late{event}"] == events[id] for event, id in twins["event", "id"].rows())
    found = store.search("quokka", expand=False)["id"]
    assert sorted(found) == sorted(events[id] for id in late["id"])
    check_whole(store)


@pytest.mark.slow
def test_removing_a_photo_erases_its_thumbnail(tmp_path):
    simulate_trip(tmp_path / "trip", occasions=1, size=(160, 120))
    store = Collection(tmp_path / "store")
    store.add(tmp_path / "trip", vision="basic")
    id, path = store.items().select("id", "path").row(0)
    assert id.encode() in (store.store / "pictures.db").read_bytes()
    assert store.remove(path).counts.removed == 1
    assert not any(id.encode() in file.read_bytes() for file in store.store.glob("*.db*"))
    assert Path(path).exists()
    check_whole(store)


@pytest.mark.slow
def test_an_edit_reaches_across_the_store_and_lasts(store):
    before = store.items()
    a, b = before["event"][1000], before["event"][3490]
    store.edit.merge(a, b)
    assert store.event(a).id == store.event(b).id
    check_whole(store)
    store.edit.undo()
    assert store.items().equals(before)
    store.edit.merge(a, b)
    store.add(ITEMS[3500:3550])
    assert store.items()["event"][1000] == store.items()["event"][3490]
    check_whole(store)


def test_the_same_id_updates_its_item(store):
    row = ITEMS[2000].with_columns(tags=pl.lit("zebrafest"), title=pl.lit("Zebrafest"))
    counts = store.add(row).counts
    assert (counts.added, counts.updated, counts.items) == (0, 1, 3500)
    assert store.items()["title"][2000] == "Zebrafest"
    assert store.add(row).counts.recomputed == 0
    check_whole(store)


@pytest.mark.slow
def test_removing_a_user_leaves_no_trace(store):
    secret = ITEMS[2000:2020].with_columns(
        id=pl.format("s{}", pl.int_range(20)), user=pl.lit("qqanna"), title=pl.lit("Qqsecret"),
        tags=pl.lit("qqsecret"), lat=pl.lit("qqnowhere"), lon=pl.lit("1"),
    )  # fmt: skip

    def traces():
        paths = [path for path in store.store.rglob("*") if path.is_file()]
        texts = [
            pl.read_parquet(path).write_json().encode()
            if path.suffix == ".parquet"
            else path.read_bytes()
            for path in paths
        ]
        marks = (b"qqanna", b"qsecret", b"qqnowhere")
        return {
            p.suffix for p, text in zip(paths, texts, strict=True) if any(m in text for m in marks)
        }

    store.add(secret)
    assert traces() >= {".db", ".parquet", ".csv"}
    # An open connection, like a server's, keeps the log in place.
    with closing(sqlite3.connect(store.store / "eventlens.db")) as db:
        db.execute("INSERT INTO feed (kind, event, name) VALUES ('new', 1, 'Qqsecret')")
        db.commit()
        assert store.remove("s0").counts.removed == 1
        assert store.remove(users="qqanna").counts.removed == 19
        assert not traces()
    check_whole(store)
    with pytest.raises(InputError, match="no user 'qqnobody'"):
        store.remove(ITEMS["id"][0], users="qqnobody")
    assert store.items().height == 3500


def test_a_store_can_be_emptied_and_filled_again(store):
    items = store.items()
    store.remove(
        *items.filter(pl.col("user").is_null())["id"],
        users=items["user"].drop_nulls().unique().to_list(),
    )
    assert store.events(all=True).is_empty()
    store.add(ITEMS.head(50))
    check_whole(store)


@pytest.mark.slow
def test_a_stream_deletes_only_its_users_own_items(store):
    (a, anna), (b, _) = store.items()[[1000, 2000]].select("id", "user").rows()
    assert stream(store, deleted=[(a, anna, FOREVER), (b, "another", FOREVER)]).counts.removed == 1
    assert a not in store.items()["id"]
    stream(store, deleted=[(None, anna, FOREVER)])
    assert anna not in store.items()["user"]
    check_whole(store)


@pytest.mark.slow
def test_a_repost_counts_once(store):
    id = store.items()["id"][1000]
    stream(store, reposts=[(id, "a"), (id, "b"), ("unknown", "a")])
    stream(store, reposts=[(id, "b"), (id, "c")])
    stream(store, ITEMS[1000])
    assert store.items().select("id", "reposts").drop_nulls().rows() == [(id, 3)]
    check_whole(store)


def test_a_stream_keeps_only_its_latest_runs(store, monkeypatch):
    monkeypatch.setattr(writer, "STREAMED_RUNS", 2)
    for _ in range(5):
        stream(store)
    assert [run.id for run in store.runs()] == [1, 5, 6]


@pytest.mark.slow
def test_a_full_disk_leaves_the_old_state(store, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before, names = store.items(), set(store.store.rglob("*.parquet"))
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(OSError, match="the disk is full"):
            store.add(ITEMS[3500:3550])
    assert store.items().equals(before)
    assert set(store.store.rglob("*.parquet")) == names
    assert store.add(ITEMS[3500:3550]).counts.added == 50


def test_readers_keep_the_files_that_a_run_left_alone(store):
    def first(snapshot):
        return snapshot.block(snapshot.files()[0].items)

    held = snapshot.read(store.store, first)
    stages.refresh(store.store, [1], lambda db: None, silent)
    assert snapshot.read(store.store, first) is held
    check_whole(store)


def test_a_waiting_writer_gets_the_next_turn(tmp_path):
    turns, waits = [], threading.Event()

    def edit():
        with writers_turn(tmp_path, lambda *_: waits.set()):
            turns.append("edit")

    with writers_turn(tmp_path, silent):
        (other := threading.Thread(target=edit)).start()
        assert waits.wait(30)
    with writers_turn(tmp_path, silent):
        turns.append("batch")
    other.join()
    assert turns == ["edit", "batch"]


days = st.lists(st.integers(0, 40), min_size=1, max_size=30).map(sorted)


@settings(derandomize=True, deadline=None)
@given(days, days)
def test_ranges_hold_what_is_near_a_touched_time(stored, touched):
    stored, touched = (np.array(side) * (window.MARGIN // 3) for side in (stored, touched))
    ranges, count = window.choose_ranges(stored, touched, 100)
    inside = ((ranges[:, :1] <= stored) & (stored <= ranges[:, 1:])).any(axis=0)
    near = (abs(stored - touched[:, None]) <= window.MARGIN).any(axis=0)
    assert inside[near].all()
    assert count == near.sum()


groups = st.lists(st.tuples(st.integers(0, 5), st.none() | st.integers(1, 4)), min_size=1)


@settings(derandomize=True, deadline=None)
@given(groups)
def test_a_scattered_window_splits_no_stored_event(rows):
    table = pl.DataFrame(rows, {"found": pl.Int32, "before": pl.Int64}, orient="row")
    table = table.with_columns(now=kept_whole(table["found"], table["before"]))
    assert sorted(set(table["now"])) == list(range(table["now"].n_unique()))
    stored, new = table.drop_nulls(), table.filter(pl.col("before").is_null())
    assert stored.n_unique(["before", "now"]) == stored["before"].n_unique()
    assert new.n_unique(["found", "now"]) == new["found"].n_unique()
    if new.is_empty():
        assert table["now"].n_unique() == table["before"].n_unique()
