import json
import shutil
import zipfile
from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import eventlens
from eventlens import InputError
from eventlens.base import model_files
from eventlens.base.progress import silent
from eventlens.cli.commands import app
from eventlens.detection.model import PRIOR_FILE, load_model, save_model
from eventlens.evaluate.simulator import simulate
from eventlens.read.pictures.pictures import Pictures
from eventlens.run.settings import make_settings
from eventlens.training import splits
from eventlens.training.fine_tuning import with_threshold
from eventlens.training.labelled import read_labelled

PAPERS = ["certh2013", "certh2015"]


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)))


@pytest.fixture(scope="module")
def world():
    return simulate(1500, seed=2001)


@pytest.fixture(scope="module")
def sittings():
    """An owner who counts a morning and an afternoon as two events, unlike the shipped model."""
    rng, rows = np.random.default_rng(0), np.arange(960)
    event, day = rows // 6, rows // 12
    minutes = day * 9 * 1440 + (event % 2) * 300 + rng.integers(0, 25, len(rows))
    return pl.DataFrame(
        {
            "id": rows,
            "user": [f"user{n % 7}" for n in day],
            "taken": np.datetime64("2015-01-01T10:00", "ms") + minutes * 60_000,
            "tags": [f"fair{chr(97 + n % 26)}{chr(97 + n // 26)},stall" for n in day],
            "lat": 45 + day / 50,
            "lon": 5.0,
            "event": event,
        }
    )


@pytest.fixture
def strict(tmp_path):
    """A model that links next to nothing."""
    save_model(with_threshold(load_model(), 1 - 1e-12), tmp_path / "strict.npz")
    return tmp_path / "strict.npz"


def test_fine_tuning_learns_the_owners_idea_of_an_event(sittings, tmp_path):
    training = eventlens.train(sittings, label_column="event", output=tmp_path / "own")
    assert training.better and training.events == (96, 32, 32)
    assert training.trained.test_f1 > 0.95 > 0.8 > training.shipped.test_f1
    assert training.trained.pairs.hard_negatives > training.shipped.pairs.hard_negatives
    found = eventlens.detect(sittings.drop("event"), model=tmp_path / "own")
    assert eventlens.score(sittings, found).f1 > 0.95
    assert [path.name for path in tmp_path.iterdir()] == ["own"]


def test_a_model_that_is_no_better_gives_way_to_the_shipped_one(sittings, tmp_path):
    items, model = tmp_path / "items.csv", tmp_path / "model.npz"
    sittings.filter(pl.col("event") % 2 == 0).write_csv(items)
    result = run("train", items, "--labels", items, "-o", model)
    assert result.exit_code == 0 and "does not beat" in result.stderr
    assert model.read_bytes() == PRIOR_FILE.read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("method", PAPERS)
def test_a_papers_model_is_trained_and_brings_its_method(method, world, tmp_path):
    model = tmp_path / "model.npz"
    training = eventlens.train(world.items, labels=world.truth, output=model, method=method)
    assert training.trained.pairs.positives > 0.6 and training.trained.pairs.negatives > 0.95
    store = eventlens.Collection(tmp_path / "store")
    assert store.add(world.items, model=model).settings["method"] == method
    with pytest.raises(InputError, match=f"for the method '{method}', not 'auto'"):
        store.add(model=model, method="auto")


def test_pictures_count_in_training(sittings, tmp_path):
    """With the times of a day alike, only the looks tell its two events apart."""
    items = sittings.with_columns(pl.col("taken").min().over(pl.col("event") // 2))
    looks = np.random.default_rng(0).normal(size=(160, 16))[items["event"]]
    items.select("id").hstack(pl.DataFrame(looks)).write_csv(tmp_path / "looks.csv")
    training = eventlens.train(
        items, label_column="event", output=tmp_path / "model",
        method="certh2015", tuning={"min_size": 2}, vectors=tmp_path / "looks.csv",
    )  # fmt: skip
    assert training.trained.test_f1 > 0.95


def test_labels_never_reach_the_detector(sittings):
    items = sittings.with_columns(title=pl.lit("x"), occasion=pl.format("secret{}", "event"))
    data = read_labelled([items], None, "Occasion", make_settings({}), Pictures(None), silent)
    assert data.event.max() == 159 and "secret" not in data.items.write_csv()
    with pytest.raises(InputError, match=r"is read as evidence.*event, occasion"):
        read_labelled([items], None, "title", make_settings({}), Pictures(None), silent)


def test_unusable_labels_and_outputs_are_refused(sittings, tmp_path):
    def train(**given):
        eventlens.train(sittings, **{"output": tmp_path / "model"} | given)

    (tmp_path / "notes.csv").write_text("mine")
    for message, asked in {
        "needs 10 events.*give 4": {"labels": sittings.head(24)},
        "no label names an item": {"labels": sittings.with_columns(pl.col("id") + 5000)},
        "either with": {},
        "exists and is no model": {"labels": sittings, "output": tmp_path / "notes.csv"},
    }.items():
        with pytest.raises(InputError, match=message):
            train(**asked)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.csv"]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 6), max_size=20), st.integers(0, 99))
def test_parts_hold_whole_events_and_their_f1_is_b_cubed(sizes, seed):
    rng, sizes = np.random.default_rng(seed), [*sizes, *[2] * 10]
    event = rng.permutation([-1, *np.repeat(np.arange(len(sizes)), sizes)])
    part, found = splits.split_events(event, rng), rng.integers(8, size=len(event))
    assert len(set(zip(event, part, strict=True))) == len(sizes) + 1
    for which in (splits.VALIDATION, splits.TEST):
        assert sum(size > 1 for size in Counter(event[part == which]).values()) >= 2
        seen, shares = (part >= 0) & (part <= which), []
        for row in np.flatnonzero(part == which):
            same, together = seen & (event == event[row]), seen & (found == found[row])
            shares.append([(same & together).sum() / side.sum() for side in (together, same)])
        p, r = np.mean(shares, axis=0)
        f1 = splits.f1_of(event, pl.Series(found), part, which)
        assert f1 == pytest.approx(2 * p * r / (p + r))


def test_test_pairs_come_from_the_given_events_alone(sittings):
    data = read_labelled([sittings], sittings, None, make_settings({}), Pictures(None), silent)
    event = np.where(data.event % 3, -1, data.event)
    a, b = event[splits.draw_pairs(data, event, np.random.default_rng(0))].T
    assert min(a.min(), b.min()) >= 0
    assert splits.pair_accuracy(a == b) == splits.PairAccuracy(1, 1, 1)


def test_a_store_keeps_its_model_after_the_file_is_gone(world, strict, tmp_path):
    first = eventlens.Collection(tmp_path / "first")
    events = first.add(world.items, model=strict).counts.events
    strict.unlink()
    store = eventlens.Collection(shutil.move(first.store, tmp_path / "moved"))
    assert store.add().counts.recomputed == 0
    a, b = store.items()["id"][:2]
    assert store.explain(a, b).probability < 0.01
    store.edit.hide(a)
    assert store.remove(b).counts.events >= events - 2
    assert store.add(model="auto").counts.events < 0.9 * events
    assert not list((store.store / "models").iterdir())


@pytest.mark.slow
def test_a_store_keeps_its_method_and_tuning_until_told_otherwise(world, tmp_path):
    items, more, store = tmp_path / "a.csv", tmp_path / "b.jsonl", tmp_path / "store"
    world.items.head(300).write_csv(items)
    world.items.slice(300, 20).write_ndjson(more)

    def after(*words):
        result = run(*words, "--store", store)
        assert result.exit_code == 0, result.stderr
        used = eventlens.Collection(store).runs()[-1].settings
        return used["method"], used["tuning"]

    assert after("detect", items, "--method", "certh2013", "--tune", "mu=2")[1] == {"mu": 2}
    both = {"mu": 2, "epsilon": 0.5}
    assert after("watch", more, "--once", "--tune", "epsilon=0.5") == ("certh2013", both)
    assert after("detect", items) == ("certh2013", both)
    assert "Method: certh2013, mu=2, epsilon=0.5." in run("detect", "--store", store).stdout
    assert after("detect", "--tune", "mu=auto") == ("certh2013", {"epsilon": 0.5})
    assert after("detect", "--method", "auto") == ("auto", {})
    for bad in ("mu=2", "mu"):
        assert run("detect", "--store", store, "--tune", bad).exit_code == 2


def test_watch_goes_on_after_the_model_file_is_gone(world, strict, tmp_path):
    lines, store = tmp_path / "items.jsonl", eventlens.Collection(tmp_path / "store")
    world.items.head(20).write_ndjson(lines)
    changes = store.watch(lines, once=True, model=strict)
    next(changes)
    strict.unlink()
    with lines.open("a") as file:
        file.write(world.items.slice(20, 20).write_ndjson())
    list(changes)
    first, last = store.runs()
    assert last.counts.items == 40 and last.settings["model"] == first.settings["model"] is not None


def test_a_failed_first_run_leaves_no_copy_of_the_model(strict, tmp_path):
    with pytest.raises(InputError):
        eventlens.Collection(tmp_path / "store").add(tmp_path / "missing.csv", model=strict)
    assert not (tmp_path / "store").exists()


class Trap:
    def __reduce__(self):
        return pytest.fail, ("the file's code ran",)


@pytest.mark.parametrize(
    "change",
    [
        {"method": np.array([Trap()])},
        {"pairs.layer0": np.zeros((3, 3))},
        {"events.limits": np.array(["a"])},
        {"pairs.layer2": np.full((25, 1), np.nan)},
        {"pairs.features": np.array(["other"])},
        {"method": np.array("types")},
    ],
)
def test_a_misshapen_model_is_refused(change, tmp_path):
    np.savez(tmp_path / "bad.npz", **dict(np.load(PRIOR_FILE)) | change)
    with pytest.raises(InputError, match=r"bad\.npz"):
        make_settings({"model": tmp_path / "bad.npz"})


def test_a_huge_model_is_refused_unopened(tmp_path):
    with zipfile.ZipFile(tmp_path / "huge.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("method.npy", bytes(model_files.MOST_BYTES + 1))
    with pytest.raises(InputError, match="too large"):
        make_settings({"model": tmp_path / "huge.npz"})


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.integers(-900, 900), st.binary(min_size=1, max_size=4), st.booleans())
def test_a_damaged_model_loads_unchanged_or_is_refused(tmp_path_factory, at, noise, cut):
    path, content = tmp_path_factory.getbasetemp() / "damaged", PRIOR_FILE.read_bytes()
    path.write_bytes(content[:at] + noise + (b"" if cut else content[at:][len(noise) :]))
    try:
        model = load_model(path)
    except InputError as error:
        assert "damaged" in str(error)
    else:
        assert all(map(np.array_equal, load_model().network.layers, model.network.layers))
        assert all(map(np.array_equal, load_model().confidence.layers, model.confidence.layers))


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A store of three days' events, in which item 0 is also in the second day's."""
    from eventlens.detection import pipeline

    def find_events(items, *_, **__):
        members = items.select(
            event=pl.col("taken").rank("dense").cast(pl.Int32) - 1,
            burst=pl.int_range(pl.len(), dtype=pl.Int32),
            time="taken",
        )
        second = members["event"].filter(items["taken"].dt.day() == 2).unique().to_frame()
        also = (items["id"] == "0").arg_true().to_frame("row").join(second, how="cross")
        return pipeline.Detection(members=members, calibration={}, also=also)

    monkeypatch.setattr(pipeline, "find_events", find_events)
    store = eventlens.Collection(tmp_path / "store")
    days = [f"2020-05-0{1 + n // 3} 10:00" for n in range(9)]
    store.add(pl.DataFrame({"id": range(9), "taken": days}), method="certh2015")
    return store


def further(store):
    items = store.items()
    return dict(items["id", "other_events"].drop_nulls().rows()) if "other_events" in items else {}


def test_further_events_show_everywhere(hub, tmp_path):
    assert further(hub) == {"0": [2]}
    assert hub.event(2).members["id"].to_list() == ["0", "3", "4", "5"]
    assert "0 (in events 1, 2)" in run("show", 2, "--store", hub.store).stdout
    shown = json.loads(run("show", 1, "--json", "--store", hub.store).stdout)
    assert shown["members"][0]["other_events"] == [2]
    for name in ("items.csv", "items.xlsx", "items.geojson"):
        hub.export("items", tmp_path / name)
    assert pl.read_csv(tmp_path / "items.csv")["other_events"].to_list() == [2, *[None] * 8]
    hub.add(tmp_path / "items.csv")
    assert further(hub) == {"0": [2]}


@pytest.mark.slow
def test_further_events_follow_edits_and_removal(hub):
    for edit, expected in [
        (lambda: hub.edit.merge(3, 2), {"0": [3]}),
        (lambda: hub.edit.merge(1, 2), {}),
        (lambda: hub.edit.hide(0), {}),
        (lambda: hub.edit.move(0, to=3), {}),
    ]:
        edit()
        assert further(hub) == expected
        hub.edit.undo()
        assert further(hub) == {"0": [2]}
    hub.remove(3, 4, 5)
    assert "other_events" not in hub.items()


@pytest.mark.slow
def test_reproduce_makes_every_table_from_simulated_photos():
    result = run("reproduce", "--simulate", 800, "--json")
    assert result.exit_code == 0, result.stderr
    pairs, clusters, types, counts = (table["rows"] for table in json.loads(result.stdout))
    assert pairs[0]["published positives"] == 0.99 and pairs[0]["negatives"] > 0.9
    assert len(clusters) == 6 and all(row["f1"] > 0.5 for row in clusters)
    assert [row["f1"] is not None for row in types] == [True, False, False, False, False]
    assert counts[-1]["all"] == counts[-1]["personal"] + counts[-1]["social"] > 0


def test_reproduce_names_what_is_missing():
    assert "--simulate" in run("reproduce").stderr
    assert "--labels" in run("reproduce", "--photos", "photos.xml").stderr
