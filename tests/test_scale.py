import errno
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import polars as pl
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import eventlens
from eventlens import InputError, detect
from eventlens.base.settings import Limits
from eventlens.cli.commands import app
from eventlens.detection import calibration, decoys
from eventlens.detection.habits import Uses
from eventlens.detection.usage import count_owners
from eventlens.evaluate.scores import score
from eventlens.evaluate.simulator import simulate
from eventlens.run.ranges import bursts, duplicates, finishing, jobs, linking, reading
from tests.test_run_updates import check_whole

ITEMS = simulate(12_000, seed=5, days=700).items
FEW = ITEMS.head(3000)
SMALL = Limits(memory_items=2500, piece_bytes=700_000, range_bursts=600, file_rows=2000)
Collection = partial(eventlens.Collection, limits=SMALL)
pytestmark = pytest.mark.slow


def saved(folder, items=ITEMS, name="items.csv"):
    items.write_csv(folder / name)
    return folder / name


def in_memory(folder, *inputs, **options):
    (store := eventlens.Collection(folder / "memory")).add(*inputs, **options)
    return store


def in_pieces(folder, piece_bytes):
    return Collection(folder / "store", limits=replace(SMALL, piece_bytes=piece_bytes))


def agreement(first, second):
    return score(*(store.items().select("id", "event") for store in (first, second))).f1


def test_a_large_input_goes_out_of_core_and_finds_the_same_events(tmp_path):
    steps, source = [], saved(tmp_path, ITEMS.with_columns(note=pl.col("id").str.tail(1) + "x"))
    store, expected = (
        Collection(tmp_path / "store", progress=steps.append),
        in_memory(tmp_path, source),
    )
    run = store.add(source)
    assert any(step.startswith("sorting") and "left in all" in step for step in steps)
    assert store.items().drop("event", "story").equals(expected.items().drop("event", "story"))
    assert agreement(store, expected) > 0.99
    assert run.calibration["decoy_worlds"] == expected.runs()[0].calibration["decoy_worlds"] == 4
    assert run.inputs == expected.runs()[0].inputs
    starts = store.events(all=True).sort("id")
    assert starts["id"].to_list() == list(range(1, starts.height + 1))
    assert not (store.store / "work").exists()
    check_whole(store)
    again = store.add(source).counts
    assert (again.added, again.unchanged, again.recomputed) == (0, ITEMS.height, 0)


def test_a_later_run_keeps_ids_and_edits_and_updates_items(tmp_path):
    store = Collection(in_memory(tmp_path, saved(tmp_path, ITEMS.head(11_000))).store)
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
    assert any(step.startswith("sorting") for step in steps)
    assert store.items()["id"].equals(before.filter(pl.col("user").ne_missing(user))["id"])
    assert store.add(machine_tags=False).counts.recomputed == store.items().height
    check_whole(store)


def test_repeats_and_bad_rows_are_accounted_for_across_pieces(tmp_path):
    known = ITEMS.drop_nulls("user").with_columns(pl.col("taken").cast(pl.String))
    same_id = known[1].with_columns(taken=pl.lit("2020-01-01 10:00:00"))
    bad = known[2].with_columns(pl.col("id") + "x", taken=pl.lit("soon"), uploaded=None)
    first = saved(tmp_path, pl.concat([known, known[0], same_id, bad], how="vertical_relaxed"))
    second = saved(tmp_path, known.head(300), "again.csv")
    store, expected = Collection(tmp_path / "store"), in_memory(tmp_path, first, second)
    run = store.add(first, second)
    assert store.items().drop("event", "story").equals(expected.items().drop("event", "story"))
    assert (run.counts.added, run.counts.undated) == (known.height + 2, 1)
    report = pl.read_csv(run.report).filter(pl.col("value") == "soon")
    assert report["line"].to_list() == [known.height + 4]
    shared = pl.read_csv(run.report, infer_schema=False).filter(field="id")
    assert shared.select("file", "value").rows() == [(str(first), str(same_id["id"][0]))]
    assert run.inputs == expected.runs()[0].inputs
    assert run.counts.bad_fields == expected.runs()[0].counts.bad_fields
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
def test_rows_with_one_id_are_compared_whoever_owns_them(tmp_path, first, name, second):
    store = in_pieces(tmp_path, 150_000)
    for items, file in (first, "items.csv"), (second, name):
        counts = store.add(source := saved(tmp_path, items, file), out_of_core=True).counts
        expected = in_memory(tmp_path, source)
    assert store.items().drop("event", "story").equals(expected.items().drop("event", "story"))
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
        detect(source, limits=SMALL)
    store.add(source)
    with pytest.raises(InputError, match="GiB of memory"):
        store.add(method="certh2013")


def test_ctrl_c_says_that_the_run_resumes(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(bursts, "cut", interrupt)
    command = ["detect", str(saved(tmp_path)), "--store", str(tmp_path / "store"), "--out-of-core"]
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
        *((reading, "read_piece"), (duplicates, "match"), (duplicates, "extract"), (bursts, "cut")),
        *(
            (linking, "link"),
            (finishing, "sort_rows"),
            (finishing, "survey"),
            (finishing, "describe"),
        ),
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
    monkeypatch.setattr(linking, "MOST_BEFORE", 200)
    monkeypatch.setattr(linking, "MOST_AFTER", 100)
    cut, real = [], bursts.cut
    monkeypatch.setattr(bursts, "cut", lambda *a: cut.append(note := real(*a)) or note)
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
        views.append(linking.Range([], first, slice(start - first, end - first)))
        clusters.append(np.unique_inverse(truth[first:last]).inverse_indices.astype(np.int32))
    assert linking.stitch(views, clusters).tolist() == truth.tolist()


def test_time_left_in_words():
    assert [jobs.in_words(s) for s in (1, 42, 600, 7200)] == ["5 s", "40 s", "10 min", "2.0 h"]


def test_lyon_in_ranges_agrees_with_lyon_in_memory(tmp_path, real_data, monkeypatch):
    source, linked, real = real_data / "lyon" / "all.csv.gz", [], linking.link
    monkeypatch.setattr(linking, "link", lambda *job: linked.append(job[1]) or real(*job))
    store = Collection(tmp_path / "store", limits=Limits(piece_bytes=4 << 20, range_bursts=5000))
    store.add(source, out_of_core=True)
    assert len(linked) >= 4
    assert agreement(store, in_memory(tmp_path, source)) >= 0.999


def test_both_drivers_calibrate_alike_on_slabs(tmp_path, monkeypatch):
    monkeypatch.setattr(decoys, "MOST_BURSTS", 1200)
    for module in (decoys, calibration):
        monkeypatch.setattr(module, "LARGE", 0)
    ours = Collection(tmp_path / "store").add(source := saved(tmp_path)).calibration
    theirs = in_memory(tmp_path, source).runs()[0].calibration
    assert ours["decoy_worlds"] == theirs["decoy_worlds"] == 1
    for pairs in ("real_pairs", "decoy_pairs"):
        assert ours[pairs] == pytest.approx(theirs[pairs], rel=0.02) and ours[pairs] > 50


def test_people_and_clocks_apply_as_in_memory(tmp_path):
    first, second, third = ITEMS["user"].drop_nulls().value_counts(sort=True)["user"][:3]
    options = {"people": {first: "Ana", second: "Ana"}, "clocks": {third: timedelta(hours=5)}}
    store, source = Collection(tmp_path / "store"), saved(tmp_path)
    counts, expected = store.add(source, **options).counts, in_memory(tmp_path, source, **options)
    assert store.items().drop("event", "story").equals(expected.items().drop("event", "story"))
    assert store.cameras().equals(expected.cameras())
    assert counts.users == expected.runs()[0].counts.users
    assert agreement(store, expected) > 0.99
    for unknown in ({"people": {"nobody": "Bo"}}, {"clocks": {"nobody": timedelta(hours=1)}}):
        with pytest.raises(InputError, match="is called 'nobody'"):
            store.add(**unknown)
    assert not (store.store / "work").exists()


def test_a_time_in_utc_takes_its_zone_from_a_row_in_another_piece(tmp_path):
    rows = pl.select(id=pl.int_range(4000)).with_columns(
        user=pl.format("u{}", pl.col("id") % 2000),
        taken=pl.format("2020-05-01T{}:00:00Z", 10 + pl.col("id") // 2000),
        lat=pl.when(pl.col("id") < 2000).then(35.7),
        lon=pl.when(pl.col("id") < 2000).then(139.7),
    )
    store, source = in_pieces(tmp_path, 40_000), saved(tmp_path, rows)
    store.add(source, out_of_core=True)
    assert store.items()["utc_offset"].unique().to_list() == [540]
    assert (
        store.items()
        .drop("event", "story")
        .equals(in_memory(tmp_path, source).items().drop("event", "story"))
    )
    assert store.add(source, out_of_core=True).counts.updated == 0


def test_users_of_other_buckets_vouch_for_a_date_near_a_factory_date(tmp_path):
    times = [datetime(1980, 1, 19, 15, minute) for minute in range(0, 30, 10)]
    users = ["ana", "bo", "cy"]
    wedding = pl.DataFrame({"id": users, "user": users, "taken": times, "tags": "smithwedding"})
    wedding = wedding.with_columns(
        uploaded=datetime(2012, 3, 1) + pl.duration(days=pl.int_range(3))
    )
    source = saved(tmp_path, pl.concat([FEW, wedding], how="diagonal_relaxed"))
    (store := in_pieces(tmp_path, 40_000)).add(source, out_of_core=True)
    events = store.items().filter(pl.col("id").is_in(users))["event"]
    assert {store.event(event).start.year for event in events} == {1980}


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 3)), min_size=1, max_size=30))
def test_an_owners_visits_do_not_depend_on_other_owners(shots):
    times, owners = np.array(sorted(shots), np.int32).T.copy()
    order = np.arange(len(times), dtype=np.int32)
    starts, count = np.arange(len(times) + 1), len(times)
    uses = Uses(starts, owners * 0, owners, np.ones(count, np.float32), np.zeros(count, bool))
    near, visits = count_owners(uses, order, times.astype(float), 4.0)
    pauses = (np.diff(times[owners == owner], prepend=-99) for owner in set(owners))
    assert visits[0] == sum((pause > 8).sum() for pause in pauses)
    assert near.tolist() == [len(set(owners[abs(times - time) <= 4])) for time in times]
