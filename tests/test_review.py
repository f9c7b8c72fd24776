"""`explain` and `check` on a store: what they load, and what they take from it."""

import shutil
from datetime import datetime, timedelta

import polars as pl
import pytest
from typer.testing import CliRunner

from eventlens import Collection, InputError
from eventlens.base.settings import Limits
from eventlens.cli.commands import app
from eventlens.detection import pipeline
from eventlens.evaluate.chance import count_joins
from eventlens.run.replay import checking, excerpts, explaining
from eventlens.store.identity import KEY
from eventlens.store.snapshot import Snapshot, read

# For 150 weeks, three of 30 users meet on three evenings a week.
ITEMS = pl.DataFrame(
    {
        "id": f"{week}-{day}-{guest}",
        "user": f"user{(week * 7 + day * 3 + guest * (1 + week % 4)) % 30}",
        "taken": datetime(2019, 1, 7, 20) + timedelta(weeks=week, days=day, minutes=guest),
        "lat": 45 + day / 10,
        "lon": 5.0,
        "tags": f"concert,band{week}x{day}",
    }
    for week in range(150)
    for day in (0, 2, 4)
    for guest in range(3)
)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = Collection(tmp_path_factory.mktemp("review") / "store", limits=Limits(file_rows=400))
    store.add(ITEMS.sample(fraction=1, shuffle=True, seed=0))
    return store


def test_explain_loads_a_bounded_stretch_and_fits_nothing(store, monkeypatch):
    sizes, weigh = [], explaining.weigh_link
    monkeypatch.setattr(explaining, "NEIGHBOURS", 30)
    monkeypatch.setattr(explaining, "weigh_link", lambda *a: sizes.append(len(a[0])) or weigh(*a))
    monkeypatch.setattr(pipeline, "calibrate", None)
    assert store.explain("5-0-0", "5-0-2").same_event
    assert not store.explain("5-0-0", "140-0-0").same_event
    assert 30 <= sizes[0] < sizes[1] == 60
    with pytest.raises(InputError, match="different items"):
        store.explain("5-0-0", "5-0-0")


@pytest.mark.parametrize("count", [1, 100, 5000])
def test_an_excerpt_holds_the_event_and_the_nearest_items(store, count):
    items = read(store.store, Snapshot.items)
    item = items.row(400, named=True)
    nearest = items.sort((pl.col("taken") - item["taken"]).abs(), KEY).head(count)
    expected = {*nearest["id"], *items.filter(event=item["event"])["id"]}
    excerpt = read(store.store, lambda s: excerpts.around(s, [item[KEY]], count))
    assert sorted(excerpt.items["id"]) == sorted(expected)
    assert excerpt.items["taken"].equals(excerpt.places["time"])


def test_check_counts_the_stored_joins_and_edits_leave_the_chance_share(store, tmp_path):
    store = Collection(shutil.copytree(store.store, tmp_path / "store"))
    before = store.check()
    store.edit.merge(1, 2, 3)
    store.edit.hide("9-0-0", "20-0-0", "30-0-0")
    after, items = store.check(), store.items()
    assert before.joins != after.joins == count_joins(items, items["event"])
    assert after.interval and after.interval == before.interval and after.sampled is None


@pytest.mark.slow
def test_a_sample_takes_the_same_hours_of_two_years(store, monkeypatch):
    times = read(store.store, lambda s: excerpts.sample(s, 300)).items["taken"]
    assert 300 <= len(times) <= 303 and times.dt.weekday().n_unique() == 1
    assert times.max() - times.min() > timedelta(weeks=95)
    monkeypatch.setattr(checking, "MOST_ITEMS", 300)
    result, items = store.check(), store.items()
    assert result.sampled == len(times) and result.draws >= 3
    assert result.joins == count_joins(items, items["event"])


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_show_reads_the_event_once(store, monkeypatch, flags):
    reads, members = [], Snapshot.members
    monkeypatch.setattr(Snapshot, "members", lambda *a, **k: reads.append(a) or members(*a, **k))
    result = CliRunner().invoke(app, ["show", "1", "--store", str(store.store), *flags])
    assert (result.exit_code, len(reads)) == (0, 1) and "_times" not in result.stdout
