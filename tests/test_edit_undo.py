"""Edits change only what they name, and undoing them restores every stored row."""

import random
import shutil
import sqlite3
from contextlib import closing, suppress

import polars as pl
import pytest
from test_edits import WORDS, detect_all_again, photos, places

from eventlens import Collection, InputError
from eventlens.base.settings import Limits
from eventlens.evaluate.simulator import simulate
from eventlens.store.edits.constraints import constrain
from eventlens.store.edits.labels import as_detected
from eventlens.store.events import with_terms
from eventlens.store.snapshot import read

WINDOWS = Limits(window_items=300, file_rows=500)


def table(store):
    rows = read(
        store.store, lambda snapshot: snapshot.db.execute("SELECT * FROM events").fetchall()
    )
    return {row[0]: row for row in rows}


def what(store, event):
    return store.event(event).name.split(" · ")[0]


def found(store, query):
    return store.search(query, all=True, expand=False)["id"].to_list()


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder, items = tmp_path_factory.mktemp("undo"), simulate(1500, seed=5).items
    Collection(folder / "small").add(pl.concat(map(photos, WORDS)))
    # The later rows are in no stored background.
    large = Collection(folder / "large", limits=WINDOWS)
    large.add(items[:1450])
    large.add(items[1450:])
    return folder


@pytest.fixture
def store(originals, tmp_path):
    return Collection(shutil.copytree(originals / "small", tmp_path / "store"))


def edit_at_random(store, draw, among):
    now = places(store)
    a, b = draw.choices([id for id in among if now[id]] or among, k=2)
    own = [id for id in among if now[id] == now[a]]
    some = draw.sample(own, draw.randint(1, len(own)))
    edits = [
        lambda: store.edit.merge(now[a], now[b]),
        lambda: store.edit.split(now[a], *some),
        lambda: store.edit.move(*some, to=now[b]),
        lambda: store.edit.move(a, b),
        lambda: store.edit.hide(*some),
        lambda: store.edit.unhide(*[id for id in among if not now[id]][:2]),
        lambda: store.edit.rename(now[a], f"Named {b}"),
        lambda: store.edit.type(now[a], draw.choice(["non_event", "party"])),
    ]
    draw.choice(edits)()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_any_edits_undone_in_any_order_restore_the_events_table(originals, tmp_path, seed):
    store = Collection(shutil.copytree(originals / "large", tmp_path / "store"), limits=WINDOWS)
    draw, first, at_first = random.Random(seed), table(store), places(store)
    events = draw.sample([id for id, row in first.items() if row[4] <= 12], 5)
    among = [id for id, event in at_first.items() if event in events]
    while len(store.edit.log()) < 7:
        with suppress(InputError):
            edit_at_random(store, draw, among)
        now = table(store)
        assert all(now[id] == row for id, row in first.items() if id not in events)
    while standing := [edit.id for edit in store.edit.log() if not edit.undone]:
        with suppress(InputError):
            store.edit.undo(draw.choice(standing))
    assert table(store) == first and places(store) == at_first
    assert all(run.counts.recomputed <= len(among) for run in store.runs()[2:])


@pytest.mark.slow
def test_a_name_and_a_type_follow_their_items(store):
    store.edit.rename(1, "Sails")
    store.edit.type(1, "party")
    new = store.edit.split(1, at="2021-06-05 10:05").other
    for _ in range(2):
        assert (what(store, new), store.event(new).type) == ("Sails", "party")
        assert what(store, 1) == "Regatta" and store.event(1).type != "party"
        assert found(store, "sails") == [new]
        detect_all_again(store)


@pytest.mark.slow
@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
def test_a_merge_keeps_the_name_and_type_of_its_target(store, order):
    for event in order:
        store.edit.rename(event, f"Name{event}")
        store.edit.type(event, f"type{event}")
    store.edit.merge(2, 1)
    assert (what(store, 2), store.event(2).type) == ("Name2", "type2")
    assert found(store, "name1") == []
    store.edit.merge(3, 2)
    detect_all_again(store)
    assert what(store, 3) == "Name2"


def test_a_single_item_keeps_its_id_when_an_older_one_is_merged_into_it(store):
    a, b = (store.edit.move(id).event for id in ("regatta0", "kites0"))
    assert store.edit.merge(b, a).event == store.event(a).id == b


def test_an_old_name_finds_nothing_after_the_event_grew(originals, tmp_path):
    limits = Limits(window_items=10)
    store = Collection(shutil.copytree(originals / "small", tmp_path / "store"), limits=limits)
    store.edit.rename(1, "Oldname")
    store.add(photos("regatta", [11]).with_columns(title=pl.lit("regatta spinnaker")))
    store.edit.rename(1, "Newname")
    assert found(store, "oldname") == []
    assert found(store, "newname") == found(store, "spinnaker") == found(store, "regatta") == [1]


def test_what_was_detected_is_kept_apart(store):
    def detected():
        return read(store.store, lambda it: as_detected(it.db, with_terms(it, [1, 2])))

    before = detected()
    store.edit.rename(1, "Sails")
    store.edit.type(1, "non_event")
    assert detected().equals(before)


@pytest.mark.slow
def test_kept_rows_are_erased_with_removed_items(store):
    store.add(photos("kites", [25]).with_columns(title=pl.lit("kites zanzibar")))
    store.edit.rename(2, "Wind")
    store.edit.hide("kites25")
    store.remove("kites25")
    assert not any(b"zanzibar" in p.read_bytes() for p in store.store.rglob("*") if p.is_file())


def test_labels_of_format_1_are_tied_to_the_stored_items(store):
    before = table(store)
    with closing(sqlite3.connect(store.store / "eventlens.db")) as db, db:
        db.execute(
            "INSERT INTO edits (made, kind, event, name, items, redirects) "
            "VALUES ('2021-01-01', 'rename', 1, 'Sails', 0, '[]')"
        )
        db.execute(
            "INSERT INTO search (search, rowid, terms) VALUES ('delete', 1, ?)", before[1][-1:]
        )
        db.execute(
            "UPDATE events SET name = replace(name, 'Regatta', 'Sails'), "
            "terms = replace(terms, ';', '; sails') WHERE id = 1"
        )
        db.execute("INSERT INTO search (rowid, terms) SELECT id, terms FROM events WHERE id = 1")
    store.edit.rename(1, "Boats")
    assert (found(store, "sails"), found(store, "boats")) == ([], [1])
    store.edit.undo()
    assert (what(store, 1), found(store, "sails")) == ("Sails", [1])
    store.edit.undo()
    assert table(store) == before


def together(store, detected):
    """The sets of keys that share an event, given the sets that a detector `detected`."""
    rows = [(key, event, key) for event, keys in enumerate(detected) for key in keys]
    members = pl.DataFrame(rows, ["key", "event", "burst"], orient="row")
    members = members.with_columns(time=pl.col("key").cast(pl.Datetime("us")))
    members = read(store.store, lambda it: constrain(it.db, members["key"], members))
    return {frozenset(keys) for keys in members.group_by("event").agg("key")["key"]}


def test_a_merge_swallows_no_other_event(store):
    store.edit.merge(1, 2)
    a, b, c, d = ({*range(first, first + 6)} for first in (1, 7, 13, 19))
    new = {*range(100, 120)}
    # A stray of a part, in an older event or in a new one.
    assert together(store, [a - {1}, b, c | {1}, d]) == {*map(frozenset, (a | b, c, d))}
    assert together(store, [a - {1}, b, c, new | {1}]) == {*map(frozenset, (a | b, c, new))}
    # New items join a whole part, and older ones stay out.
    assert together(store, [a | new, b | c, d]) == {*map(frozenset, (a | b | new, c, d))}
