import errno
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import polars as pl
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from eventlens import Collection, InputError, detect
from eventlens.cli.commands import app
from eventlens.detection import calibration
from eventlens.evaluate.scores import score
from eventlens.evaluate.simulator import simulate
from eventlens.run.ranges import (
    cutting,
    finishing,
    jobs,
    linking,
    ranges,
    shared_ids,
    sizes,
    spread,
)
from eventlens.run.ranges.stitch import stitch
from eventlens.store import files
from tests.test_track_updates import check_whole

ITEMS = simulate(12_000, seed=5, days=700).items
FEW = ITEMS.head(3000)


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(sizes, "IN_MEMORY_BYTES", 500_000)
    monkeypatch.setattr(sizes, "SMALLEST_PIECE", 700_000)
    monkeypatch.setattr(ranges, "RANGE_BURSTS", 600)
    monkeypatch.setattr(files, "FILE_ROWS", 2000)
    monkeypatch.setattr(calibration, "LARGE", 0)


def saved(folder, items=ITEMS, name="items.csv"):
    items.write_csv(folder / name)
    return folder / name


def in_memory(folder, *inputs):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sizes, "IN_MEMORY_BYTES", 2**40)
        (store := Collection(folder / "memory")).add(*inputs)
    return store


def agreement(first, second):
    return score(*(store.items().select("id", "event") for store in (first, second))).f1


def test_a_large_input_goes_out_of_core_and_finds_the_same_events(tmp_path):
    steps, source = [], saved(tmp_path, ITEMS.with_columns(note=pl.col("id").str.tail(1) + "x"))
    store, expected = (
        Collection(tmp_path / "store", progress=steps.append),
        in_memory(tmp_path, source),
    )
    run = store.add(source)
    assert any(step.startswith("dealing") and "left in all" in step for step in steps)
    assert store.items().drop("event").equals(expected.items().drop("event"))
    assert agreement(store, expected) > 0.99
    assert run.calibration["decoy_worlds"] == 1
    assert run.inputs == expected.runs()[0].inputs
    starts = store.events(all=True).sort("id")
    assert starts["id"].to_list() == list(range(1, starts.height + 1))
    assert not (store.store / "work").exists()
    check_whole(store)
    again = store.add(source).counts
    assert (again.added, again.unchanged, again.recomputed) == (0, ITEMS.height, 0)


def test_a_later_run_keeps_ids_and_edits_and_updates_items(tmp_path):
    store = in_memory(tmp_path, saved(tmp_path, ITEMS.head(11_000)))
    large = store.events(sort="items", limit=3)["id"]
    store.edit.merge(large[0], large[1])
    store.edit.rename(large[0], "Our name")
    store.edit.hide(hidden := store.event(large[2]).members["id"][0])
    before = store.items()
    retitled = pl.when(pl.int_range(pl.len()) == 5).then(pl.lit("New")).otherwise("title")
    counts = store.add(saved(tmp_path, ITEMS.with_columns(title=retitled))).counts
    after = store.items()
    assert (counts.added, counts.updated, counts.unchanged) == (1000, 1, 10_999)
    assert after["id"].to_list() == ITEMS["id"].cast(pl.String).to_list()
    assert after["title"][5] == "New"
    assert after["event"].head(11_000).eq_missing(before["event"]).mean() > 0.97
    assert store.event(large[0]).id == store.event(large[1]).id
    assert store.event(large[0]).name.startswith("Our name")
    assert after.filter(pl.col("id") == hidden)["event"].item() is None
    assert store.events(all=True)["items"].sum() == after["event"].count()


def test_a_large_store_is_detected_again_out_of_core(tmp_path):
    steps = []
    store = Collection(in_memory(tmp_path, ITEMS).store, progress=steps.append)
    before = store.items()
    user = before["user"].drop_nulls()[0]
    store.remove(users=user)
    assert any(step.startswith("dealing") for step in steps)
    assert store.items()["id"].equals(before.filter(pl.col("user").ne_missing(user))["id"])
    assert store.add(machine_tags=False).counts.recomputed == store.items().height
    check_whole(store)


def test_repeats_and_bad_rows_are_accounted_for_across_pieces(tmp_path):
    known = ITEMS.drop_nulls("user").with_columns(pl.col("taken").cast(pl.String))
    namesake = known[1].with_columns(taken=pl.lit("2020-01-01 10:00:00"))
    bad = known[2].with_columns(pl.col("id") + "x", taken=pl.lit("soon"), uploaded=None)
    first = saved(tmp_path, pl.concat([known, known[0], namesake, bad], how="vertical_relaxed"))
    second = saved(tmp_path, known.head(300), "again.csv")
    store, expected = Collection(tmp_path / "store"), in_memory(tmp_path, first, second)
    run = store.add(first, second)
    assert store.items().drop("event").equals(expected.items().drop("event"))
    assert (run.counts.added, run.counts.undated) == (known.height + 2, 1)
    report = pl.read_csv(run.report).filter(pl.col("value") == "soon")
    assert report["line"].to_list() == [known.height + 4]
    check_whole(store)


NUMBERED = FEW.with_columns(id=pl.int_range(pl.len()) % 1500)


@pytest.mark.parametrize(
    "first, name, second",
    [
        (FEW.drop("user"), "other.csv", FEW),
        (FEW, "items.csv", FEW.with_columns(pl.col("user") + "x")),
        (FEW.drop("user", "uploaded"), "items.csv", FEW.drop("user", "uploaded", "title")),
        (NUMBERED.head(1500), "items.csv", NUMBERED.tail(1500)),
        (NUMBERED, "other.csv", FEW.head(5)),
    ],
    ids=["user unknown", "user renamed", "words changed", "overwritten", "ids repeat"],
)
def test_rows_with_one_id_are_compared_whoever_owns_them(
    tmp_path, monkeypatch, first, name, second
):
    monkeypatch.setattr(sizes, "SMALLEST_PIECE", 150_000)
    store = Collection(tmp_path / "store")
    for items, file in (first, "items.csv"), (second, name):
        counts = store.add(source := saved(tmp_path, items, file), out_of_core=True).counts
        expected = in_memory(tmp_path, source)
    assert store.items().drop("event").equals(expected.items().drop("event"))
    assert counts.updated == expected.runs()[-1].counts.updated
    check_whole(store)


def test_a_filter_may_leave_nothing(tmp_path):
    store = Collection(tmp_path / "store")
    counts = store.add(saved(tmp_path), since="2090-01-01", until="2090-01-02").counts
    assert (counts.items, counts.filtered) == (0, ITEMS.height)
    assert store.add(FEW).counts.items == FEW.height
    check_whole(store)


def test_an_input_column_may_be_named_as_one_of_ours(tmp_path):
    store = Collection(tmp_path / "store")
    store.add(FEW.with_columns(_further=7, _time=8), out_of_core=True)
    assert store.items().select("input__further", "input__time").unique().rows() == [(7, 8)]


def test_what_memory_cannot_hold_is_refused_at_once(tmp_path, monkeypatch):
    source, store = saved(tmp_path), Collection(tmp_path / "store")
    for kind in ("virtual_memory", "swap_memory"):
        monkeypatch.setattr(psutil, kind, lambda: SimpleNamespace(total=2**20))
    with pytest.raises(InputError, match="GiB of memory"):
        detect(source)
    store.add(source)
    with pytest.raises(InputError, match="GiB of memory"):
        store.add(people={"Ana": ITEMS["user"].drop_nulls()[0]})


def test_ctrl_c_says_that_the_run_resumes(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(cutting, "cut", interrupt)
    command = ["detect", str(saved(tmp_path)), "--store", str(tmp_path / "store")]
    result = CliRunner().invoke(app, command)
    assert result.exit_code == 130 and "same command again" in result.stderr


def test_twins_without_ids_are_all_kept(tmp_path):
    rows = ITEMS.drop("id")
    store = Collection(tmp_path / "store")
    source = saved(tmp_path, pl.concat([rows, rows.head(20)]))
    assert store.add(source).counts.added == ITEMS.height + 20
    assert store.add(source).counts.added == 0
    assert store.items()["id"].sort().equals(in_memory(tmp_path, source).items()["id"].sort())


@pytest.mark.parametrize(
    "module, job",
    [
        *((spread, "spread"), (shared_ids, "match"), (shared_ids, "pull"), (cutting, "cut")),
        *((linking, "link"), (finishing, "deal"), (finishing, "describe")),
    ],
)
def test_an_interrupted_run_resumes(tmp_path, monkeypatch, module, job):
    source, calls = saved(tmp_path, pl.concat([ITEMS, ITEMS.gather_every(50)])), []
    real = getattr(module, job)
    unbroken, store = Collection(tmp_path / "unbroken"), Collection(tmp_path / "store")
    unbroken.add(source)

    def failing_once(work, number, task):
        calls.append(number)
        if number == 2 and calls.count(2) == 1:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(work, number, task)

    monkeypatch.setattr(module, job, failing_once)
    with pytest.raises(OSError, match="the disk is full"):
        store.add(source)
    with pytest.raises(InputError, match="no store"):
        store.events()
    store.add(source)
    assert (calls.count(0), calls.count(1), calls.count(2)) == (1, 1, 2)
    assert store.items().equals(unbroken.items())
    assert store.events(all=True).equals(unbroken.events(all=True))


def test_a_changed_input_is_not_resumed(tmp_path, monkeypatch):
    store = Collection(tmp_path / "store")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(linking, "link", lambda *_: 1 / 0)
        store.add(saved(tmp_path))
    assert store.add(saved(tmp_path, ITEMS.head(9000))).counts.items == 9000


def test_one_busy_user_and_one_crowded_hour_are_divided(tmp_path, monkeypatch):
    crowd = pl.select(
        id=pl.int_range(3000), user=pl.format("fan{}", pl.int_range(3000)), tags=pl.lit("bigfinal"),
        taken=pl.datetime(2030, 5, 1, 20) + pl.duration(seconds=pl.int_range(3000) // 100),
        lat=pl.lit(45.0), lon=pl.lit(4.0),
    )  # fmt: skip
    items = pl.concat([ITEMS.with_columns(user=pl.lit("busy")), crowd], how="diagonal_relaxed")
    monkeypatch.setattr(ranges, "MOST_BEFORE", 200)
    monkeypatch.setattr(ranges, "MOST_AFTER", 100)
    cut, real = [], cutting.cut
    monkeypatch.setattr(cutting, "cut", lambda *a: cut.append(note := real(*a)) or note)
    store = Collection(tmp_path / "store")
    store.add(source := saved(tmp_path, items))
    assert max(note["items"] for note in cut) < 6000
    assert agreement(store, in_memory(tmp_path, source)) > 0.9
    check_whole(store)


def test_declared_events_are_joined_across_ranges(tmp_path):
    ends = ITEMS.filter(pl.col("taken").dt.year() > 2010).sort("taken")["id"][[0, -1]]
    tags = (
        pl.when(pl.col("id").is_in(ends.implode())).then(pl.lit("lastfm:event=7")).otherwise("tags")
    )
    (store := Collection(tmp_path / "store")).add(ITEMS.with_columns(tags=tags))
    assert store.items().filter(pl.col("tags") == "lastfm:event=7")["event"].n_unique() == 1


@pytest.mark.parametrize("dated", [0, 1])
def test_inputs_with_hardly_a_date(tmp_path, dated):
    times = pl.Series(["2020-01-01 10:00"] * dated + [None] * (3 - dated), dtype=pl.String)
    store = Collection(tmp_path / "store")
    counts = store.add(pl.DataFrame({"id": [1, 2, 3], "taken": times}), out_of_core=True).counts
    assert (counts.items, counts.undated, counts.events) == (3, 3 - dated, dated)


def test_bad_input_leaves_nothing_and_pictures_are_refused(tmp_path):
    store = Collection(tmp_path / "store")
    with pytest.raises(InputError, match="no time column"):
        store.add(saved(tmp_path, ITEMS.drop("taken", "uploaded")))
    assert not store.store.exists()
    with pytest.raises(InputError, match="is for tables"):
        store.add(tmp_path, out_of_core=True)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 6), min_size=1, max_size=30), st.integers(1, 5), st.randoms())
def test_stitching_views_of_the_same_events_gives_them_back(lengths, count, random):
    truth = np.repeat(np.arange(len(lengths)), lengths)
    views, clusters = [], []
    for start, end in pairwise(np.unique(np.linspace(0, len(truth), count + 1).astype(int))):
        first, last = max(start - random.randint(1, 9), 0), end + random.randint(0, 9)
        views.append(ranges.Range([], first, slice(start - first, end - first)))
        clusters.append(np.unique_inverse(truth[first:last]).inverse_indices.astype(np.int32))
    assert stitch(views, clusters).tolist() == truth.tolist()


def test_time_left_in_words():
    assert [jobs.in_words(s) for s in (1, 42, 600, 7200)] == ["5 s", "40 s", "10 min", "2.0 h"]
