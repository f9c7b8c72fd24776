"""A store that grows in windows comes to what one run over everything gives."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from browsing import client_for

from benchmarks import datasets
from benchmarks.updates import in_parts
from eventlens import Collection, detect
from eventlens.base.progress import silent
from eventlens.base.settings import Limits
from eventlens.base.text.fingerprints import fingerprint
from eventlens.base.text.words import index_words
from eventlens.detection.statistics import Statistics
from eventlens.detection.world import build_world, prepare
from eventlens.evaluate.scores import score
from eventlens.evaluate.simulator import simulate
from eventlens.read import read as read_rows
from eventlens.run import stages, window
from eventlens.run.stories import leaders
from eventlens.store import files
from eventlens.store.rows import Rows
from eventlens.store.snapshot import read

WINDOWS = Limits(window_items=100)
ITEMS = simulate(2000, seed=3).items.sort("taken", "id")


def check_ten_parts(case):
    items = case.items.sort(pl.coalesce("taken", "uploaded"), "id")
    # As large a share of the store as the smallest one that takes windows gives them.
    neighbours = items.height * Limits.neighbours // Limits.window_items
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(window, "LARGE_SHARE", 1)  # The events of one busy day fill half the store.
        parts, _, windows = in_parts(items, 10, replace(WINDOWS, neighbours=neighbours))
    whole, parted = (score(case.truth, one, shuffles=1).f1 for one in (detect(items).items, parts))
    print(f"F1 {whole:.4f} in one batch, {parted:.4f} in parts, {windows} over a window")
    assert windows >= 2
    assert parted >= whole - 0.005


@pytest.mark.slow
@pytest.mark.parametrize("name", datasets.SIMULATED)
def test_ten_parts_score_as_one_batch(name):
    # Among 20,000 photos, three close calls are worth 0.005 between any two whole runs.
    check_ten_parts(datasets.simulated(name, 100_000 if name == "sim-photos" else 20_000, seed=0))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lyon/all", "sed2013", "tweets/day", "tweets/sparse"])
def test_ten_parts_of_a_real_set_score_as_one_batch(name, real_data):
    check_ten_parts(datasets.real(name, real_data))


def test_a_stretch_weighs_its_words_as_the_whole_does():
    items = datasets.load_items(ITEMS).sort("taken")
    material = prepare(items, index_words(items), True)
    usual = build_world(material).usual
    statistics = Statistics.from_table(Statistics.of(material, usual).to_table())
    part = prepare(items[500:900], index_words(items[500:900]), True)
    at = dict(zip(material.prints.tolist(), usual.words.clip(1).tolist(), strict=False))
    expected = [at.get(key, 1) for key in part.prints.tolist()]
    assert statistics.usual(part).words.tolist() == expected
    assert statistics.usual_with(part)[:3] == usual[:3]
    assert np.array_equal(statistics.usual_with(material).spikes[: len(usual.spikes)], usual.spikes)


@pytest.fixture
def store(tmp_path):
    collection = Collection(tmp_path / "store", limits=WINDOWS)
    collection.add(ITEMS.head(1900))
    return collection


def sql(store, statement):
    with closing(sqlite3.connect(store.store / "eventlens.db")) as db, db:
        db.execute(statement)


@pytest.mark.slow
def test_a_removed_users_words_leave_the_statistics(tmp_path):
    def is_counted():
        usage = read(store.store, lambda held: held.statistics("usage"))
        return bool(usage["print"].is_in(pl.Series(word).implode()).any())

    own = ITEMS[[300, 900, 1500]].with_columns(
        id=pl.format("s{}", pl.int_range(3)), user=pl.lit("anna"), tags=pl.lit("qqsecret")
    )
    store, word = Collection(tmp_path, limits=WINDOWS), fingerprint(pl.Series(["qqsecret"])).value
    store.add(ITEMS, own)
    assert is_counted()
    assert store.remove(users="anna").counts.recomputed < ITEMS.height / 2
    assert not is_counted()


@pytest.mark.slow
def test_a_store_without_statistics_gets_them(store):
    sql(store, "DELETE FROM statistics")
    before = store.events(all=True)
    store.edit.merge(*before["id"][:2])
    assert store.events(all=True).join(before, "id", "anti").is_empty()
    assert store.add(ITEMS[1900:1910]).counts.recomputed == 1910
    assert store.add(ITEMS[1910:1920]).counts.recomputed < 1000


@pytest.mark.slow
def test_an_edit_does_not_pass_for_a_detection_by_a_new_version(store):
    sql(store, "UPDATE runs SET version = '0.0.1'")
    first, second = store.events()["id"][:2]
    store.edit.rename(first, "Regatta")
    store.edit.merge(first, second)
    store.readmit(all=True)
    assert store.add().counts.recomputed == 1900
    assert store.add().counts.recomputed == 0


def test_an_edit_keeps_the_report_of_bad_rows(store):
    report = store.add(pl.DataFrame({"id": ["a", "b"], "taken": ["never", "2024-05-05"]})).report
    first, second = store.events()["id"][:2]
    store.edit.rename(first, "Regatta")
    store.edit.merge(first, second)
    assert [run.report for run in store.runs() if run.report][-1] == report
    assert "never" in report.read_text()
    with client_for(store) as client:
        problems = client.get("/api/overview").json()["problems"]
    assert [row["value"] for row in problems["rows"]] == ["never"]


@pytest.mark.slow
@pytest.mark.parametrize("option", ["people", "clocks"])
def test_people_and_clocks_hold_in_a_window(option, tmp_path):
    user = ITEMS["user"].drop_nulls().tail(10)[0]
    options = {option: {user: "Anna" if option == "people" else "+1h"}}
    store = Collection(tmp_path, limits=replace(WINDOWS, neighbours=100))
    late = (pl.col("user") == user) & (pl.int_range(pl.len()) >= pl.len() - 10)
    early = ITEMS.filter(~late.fill_null(False))
    store.add(early, ITEMS.filter(late).head(1), **options)
    counts = store.add(ITEMS.filter(late), ITEMS.tail(1).with_columns(id=pl.lit("new"))).counts
    assert 0 < counts.recomputed < 1000
    whole = detect(ITEMS, **options).items
    shown = store.items().filter(pl.col("id") != "new")
    assert shown.sort("id")["user", "taken"].equals(whole.sort("id")["user", "taken"])
    assert counts.users == whole["user"].drop_nulls().n_unique()


def test_a_window_may_hold_nothing_but_what_leaves(store):
    before = store.events(all=True)
    stray = pl.DataFrame({"id": ["stray"], "user": "x", "taken": "2090-01-01 10:00"})
    assert store.add(stray).counts.recomputed == 1
    counts = store.remove("stray").counts
    assert (counts.recomputed, counts.items, counts.events) == (0, 1900, before.height)
    assert store.events(all=True).equals(before)


@pytest.mark.slow
def test_a_streams_batches_hold_no_more_as_the_store_grows(tmp_path, monkeypatch):
    def noting(rows, file):
        held[-1].add(file)
        return members(rows, file)

    limits = Limits(window_items=100, stream_items=100, neighbours=50, file_rows=200)
    held, members, loaded = [], Rows._members, []
    monkeypatch.setattr(Rows, "_members", noting)
    monkeypatch.setattr(files, "MARK_STEP", 10)
    # The events that a window takes along for its stories are capped too, in scale with the rest.
    monkeypatch.setattr(leaders, "MOST_ITEMS", limits.neighbours)
    for batch in ITEMS.drop("uploaded").tail(1800).iter_slices(200):
        held.append(set())
        run = stages.add(tmp_path, [], {"limits": limits}, silent, reading=read_rows([batch]))
        loaded.append(run.counts.recomputed)
    assert max(loaded) < 500
    assert len(held[-1]) <= 4
