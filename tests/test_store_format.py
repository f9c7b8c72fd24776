"""The store's format is frozen. scripts/freeze_store.py wrote the archives in tests/stores."""

import json
import shutil
import sqlite3
from contextlib import closing
from functools import partialmethod

import numpy as np
import polars as pl
import pytest
from browsing import client_for
from typer.testing import CliRunner

import eventlens
from eventlens.base.items import SCHEMA
from eventlens.base.settings import Limits
from eventlens.cli.commands import app
from eventlens.detection.features import FEATURES
from eventlens.store.database import DATABASE, FORMAT, PICTURES, open_pictures
from scripts.freeze_store import ARCHIVES, answers, append, build, events_by_item, outing


def unpack(format, folder):
    shutil.unpack_archive(ARCHIVES / f"format-{format}.zip", folder)
    return eventlens.Collection(folder / "store")


FROZEN = sorted(int(path.stem.removeprefix("format-")) for path in ARCHIVES.glob("format-*.zip"))


@pytest.fixture(params=FROZEN)
def frozen(request, tmp_path):
    return unpack(request.param, tmp_path / "ä 100% #1")


def check_answers(collection, folder):
    """Later versions may add columns."""
    found, expected = answers(collection), recorded(folder)
    for name in ("items", "events", "stories"):
        found[name] = [{column: row[column] for column in expected[name][0]} for row in found[name]]
    assert found == expected


def recorded(folder):
    """The answers that a store gave, with what format 1 lacked."""
    found = json.loads((folder / "answers.json").read_bytes())
    events = [{"confidence": None, "earliest": row["start"]} | row for row in found["events"]]
    return {"stories": []} | found | {"events": events}


def sql(path, statement, *values):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement, values).fetchall()


def layout(store):
    """Every table, column, array and JSON field in a store, without the values."""
    found = {
        f"{name}: {' '.join(statement.split())}"
        for name in (DATABASE, PICTURES)
        # The search index's inner tables are SQLite's to change.
        for (statement,) in sql(
            store / name, "SELECT sql FROM sqlite_master WHERE sql NOT NULL AND name NOT GLOB ?",
            "search_*",
        )
    }  # fmt: skip
    for file in store.glob("*/*.parquet"):
        found |= {f"{file.parent.name}: {pair}" for pair in pl.read_parquet_schema(file).items()}
    for file in store.glob("models/*"):
        with np.load(file) as model:
            found |= {f"{model['method']} model: {name}" for name in model}
    for (counts,) in sql(store / DATABASE, "SELECT counts FROM runs"):
        found |= {f"counts: {name}" for name in json.loads(counts)}
    vectors = sql(store / PICTURES, "SELECT name, length(vector) FROM vectors")
    return found | {f"vectors: {pair}" for pair in vectors}


@pytest.mark.xfail(FORMAT not in FROZEN, reason="this format is not frozen yet", run=False)
def test_the_layout_changes_only_with_the_format_number(tmp_path):
    written, frozen = build(tmp_path / "new").store, unpack(FORMAT, tmp_path / "old").store
    assert layout(written) == layout(frozen), "raise FORMAT, and run scripts/freeze_store.py"
    assert set(SCHEMA) <= set(pl.read_parquet_schema(next(frozen.glob("items/*"))))


def test_it_reads_as_it_did(frozen):
    check_answers(frozen, frozen.store.parent)
    event = events_by_item(frozen)
    merge = next(edit for edit in frozen.edit.log() if edit.kind == "merge")
    [(merged,)] = sql(frozen.store / DATABASE, "SELECT id FROM redirects")
    assert frozen.event(merged).id == merge.event == event["market0"] != merged
    assert frozen.search("zephyr")["id"].to_list() == [event["regatta0"]]
    assert frozen.search("circus")["id"].to_list() == [event["circus0"]]
    assert frozen.summary(event["parade0"], 3).height == 3
    assert frozen.explain("kites0", "kites1").summary


@pytest.mark.parametrize("format", FROZEN[1:])
def test_its_edited_story_outlasts_a_run_and_is_undone(format, tmp_path):
    def story_of(item):
        return store.items().filter(id=item)["story"].item()

    store = unpack(format, tmp_path)
    [found] = store.stories(min_events=2, all=True)["id"]
    store.add(pl.DataFrame(outing("harvest", 20)))
    assert story_of("eclipse0") == story_of("circus0") == found
    assert store.story(found).name.startswith("Quince season")
    store.edit.undo(next(edit.id for edit in store.edit.log() if edit.kind == "merge-stories"))
    assert story_of("eclipse0") != story_of("circus0")


def test_a_large_store_of_format_1_keeps_its_indexes_true(tmp_path):
    """The archive was written with the limits of `store/large.py` set to a few events."""
    shutil.unpack_archive(ARCHIVES / "large-1.zip", tmp_path)
    store = eventlens.Collection(tmp_path / "store", limits=Limits(memory_items=100))
    database, before = store.store / DATABASE, store.events(all=True)
    check_answers(store, tmp_path)
    assert store.events(all=True, until="2100").equals(before)
    [named] = store.search("zephyr")["id"]
    first, second = before.filter(pl.col("id") != named)["id"][:2]

    store.edit.merge(first, second)
    store.edit.rename(named, "Quokka cup")
    assert sql(database, "PRAGMA user_version") == [(FORMAT,)]
    assert store.search("quokka")["id"].to_list() == [named]
    assert store.search("zephyr", expand=False).is_empty()
    digest = sql(database, "SELECT id, name, items FROM digest")
    assert digest == sql(database, "SELECT id, name, items FROM events"), "all are sampled"
    assert sql(database, "SELECT rowid FROM leading WHERE leading MATCH 'quokka'") == [(named,)]
    assert (second,) not in sql(database, "SELECT rowid FROM leading")
    untouched = ~pl.col("id").is_in([named, first, second])
    assert store.events(all=True).filter(untouched).equals(before.filter(untouched))


def test_its_pictures_are_served_without_their_files(frozen):
    items = pl.read_parquet(frozen.store / "items", glob=False)
    photos = items.filter(pl.col("picture").is_not_null())
    event = events_by_item(frozen)[photos["id"][0]]
    with client_for(frozen) as client:
        for key in photos["_key"]:
            thumbnail = client.get(f"/api/events/{event}/items/{key}/thumb")
            assert thumbnail.content.startswith(b"\xff\xd8")
    assert photos.height == 4


def test_its_pictures_are_read_in_a_read_only_folder(frozen, monkeypatch):
    monkeypatch.setattr("os.access", lambda path, mode: False)  # Permissions do not bind root.
    files, id = set(frozen.store.iterdir()), frozen.items()["picture"].max()
    with open_pictures(frozen.store) as pictures:
        assert pictures.thumbnail(id)
        assert set(frozen.store.iterdir()) == files


def is_usable(model):
    with np.load(model) as arrays:
        return list(arrays.get("pairs.features", [])) == list(FEATURES)


def test_it_grows_and_keeps_its_edits_and_models(frozen):
    before, model = events_by_item(frozen), frozen.runs()[-1].settings["model"]
    folder, usable = frozen.store.parent, is_usable(frozen.store / model)
    run = frozen.add(folder / "photos", pl.DataFrame(outing("harvest", 20)), vision="basic")
    assert (run.counts.added, run.settings["model"]) == (8, model if usable else None)
    assert run.settings["type_model"] == frozen.runs()[0].settings["type_model"] is not None
    assert events_by_item(frozen).items() > before.items()
    assert frozen.event(before["regatta0"]).name.startswith("Zephyr cup")
    assert frozen.event(before["kites0"]).type == "picnic"
    assert frozen.cameras(corrected=True)["seconds"].to_list() == [3600]

    frozen.edit.undo(next(edit.id for edit in frozen.edit.log() if edit.kind == "merge"))
    after = events_by_item(frozen)
    assert after["parade0"] == before["parade0"] != after["market0"]


@pytest.mark.parametrize(
    "use",
    ["detect", "remove kites0", "watch watched.jsonl --once", "explain kites0 kites1", "check"],
)
def test_an_outdated_model_gives_way_and_its_file_is_kept(use, tmp_path, monkeypatch, caplog):
    store = unpack(1, tmp_path)
    content = store.runs()[-1].settings.model.read_bytes()
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(app, [*use.split(), "--store", "store"])
    assert result.exit_code == 0, result.output
    [message] = caplog.messages
    assert "uses the shipped one" in message
    store.edit.rename(store.events()["id"][0], "A later run")
    assert (tmp_path / message.rpartition(": ")[2]).read_bytes() == content


def test_an_outdated_model_that_is_asked_for_is_refused(tmp_path, caplog):
    store = unpack(1, tmp_path)
    with pytest.raises(eventlens.InputError, match="trained on other features"):
        store.add(model=store.runs()[-1].settings.model)
    assert not caplog.messages


def test_a_damaged_model_does_not_give_way(tmp_path):
    store = unpack(1, tmp_path)
    store.runs()[-1].settings.model.write_text("torn")
    with pytest.raises(eventlens.InputError, match="is damaged"):
        store.add()


def test_its_watch_goes_on_where_it_stopped(frozen):
    path = frozen.store.parent.resolve() / "watched.jsonl"
    moving = "UPDATE watching SET name = ? WHERE name GLOB 'lines *'"
    sql(frozen.store / DATABASE, moving, f"lines {path}")
    append(path, outing("circus", 9, range(8, 10)))
    changes = list(frozen.watch(path, once=True, vision="basic"))
    assert (changes[-1].kind, changes[-1].items) == ("grew", 10)
    assert frozen.runs()[-1].inputs[0]["rows"] == 2
    votes = json.loads(
        *sql(frozen.store / DATABASE, "SELECT value FROM watching WHERE name = ?", "clock")[0]
    )["votes"]
    assert len({user for user, _ in votes} - {None}) == 2, "users hash as they did"


def test_a_frame_is_known_again_when_polars_hashes_differently(tmp_path, monkeypatch):
    """The name of a frame's source is the one stored value that comes from polars' hashes."""
    odd = [{"title": "no id"}, {"id": "twin", "title": "a"}, {"id": "twin", "title": "b"}]
    frame, collection = pl.DataFrame(outing("kites", 0) + odd), eventlens.Collection(tmp_path)
    first = collection.add(frame)
    before = collection.items()
    monkeypatch.setattr(pl.DataFrame, "hash_rows", partialmethod(pl.DataFrame.hash_rows, seed=1))
    assert collection.add(frame).inputs[0]["source"] != first.inputs[0]["source"]
    assert collection.items().equals(before)


def test_it_is_searched_by_an_sqlite_without_maths(frozen, monkeypatch):
    def ask():
        return [frozen.search("zephyr")["score"].item(), *frozen.events(near=(45, 5, 15))["id"]]

    def connect_without(*arguments, connect=sqlite3.connect, **options):
        db = connect(*arguments, **options)
        db.create_function("sqlite_compileoption_used", 1, lambda option: 0)
        for name in ("cos", "pow", "radians", "sin"):
            db.create_function(name, -1, lambda *values: 1 / 0)
        return db

    expected = ask()
    monkeypatch.setattr(sqlite3, "connect", connect_without)
    assert ask() == pytest.approx(expected)
    assert len(expected) == 3


USES = [
    *("detect", "detect table.csv", "detect table.csv --out-of-core", "watch watched.jsonl --once"),
    *("events", "search cup", "show 3", "series", "summary 3", "explain kites0 kites1", "check"),
    *("export items -o out.csv", "share 3 -o out.html", "remove kites0", "cameras", "runs"),
    *("edit rename 3 x", "edit undo", "edit log", "edit hide kites0", "serve", "demo"),
]


@pytest.mark.parametrize("use", USES)
def test_a_newer_store_is_refused_and_left_untouched(use, tmp_path, monkeypatch):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    sql(unpack(FROZEN[-1], tmp_path).store / DATABASE, f"PRAGMA user_version = {FORMAT + 1}")
    before = contents()
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(app, [*use.split(), "--store", "store"])
    assert result.exit_code == 2
    assert f"store format {FORMAT + 1}, which is newer" in result.output
    assert contents() == before
