import itertools
import json
import queue
import shutil
import threading
from datetime import datetime, timedelta

import polars as pl
import pytest
from browsing import client_for
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from eventlens import Collection, InputError
from eventlens.cli.commands import app
from eventlens.store.events import with_terms
from eventlens.store.snapshot import read

WORDS = ("regatta", "kites", "parade", "market")
START = datetime(2021, 6, 5, 10)
PICTURE = pl.lit("https://example.org/picture.jpg")


def photos(word, minutes=range(0, 60, 10)):
    """Each word is an event of its own, and an id says how many minutes into it a photo is."""
    number = WORDS.index(word)
    start = START + timedelta(days=40 * number)
    return pl.DataFrame(
        {
            "id": f"{word}{minute}",
            "user": f"user{number}",
            "taken": (start + timedelta(minutes=minute)).isoformat(),
            "lat": 45.0 + number,
            "lon": 5.0,
            "title": word,
        }
        for minute in minutes
    )


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    original = tmp_path_factory.mktemp("edits") / "store"
    Collection(original).add(pl.concat(map(photos, WORDS)))
    return lambda: Collection(shutil.copytree(original, tmp_path_factory.mktemp("copy") / "store"))


@pytest.fixture
def store(fresh):
    return fresh()


def places(store):
    return dict(store.items().select("id", "event").rows())


def state(store):
    events = store.events(all=True).select("id", "name", "items").sort("id").rows()
    return places(store), events


def detect_all_again(store):
    store.add(machine_tags=not store.runs()[-1].settings["machine_tags"])


def client_of(store, **options):
    return client_for(store, **options)


@pytest.mark.slow
def test_merged_events_stay_one_and_take_in_items_that_join_either_part(store):
    store.edit.rename(1, "Fête d'Été")
    assert store.edit.merge(2, 1).event == 2
    store.add(photos("regatta", [55]), photos("kites", [5]))
    detect_all_again(store)
    event = store.event(1)
    assert (event.id, event.items) == (2, 14) and event.name.startswith("Fête d'Été · ")
    assert store.search("fete ete")["id"].to_list() == [2]

    store.edit.undo()
    now = places(store)
    assert [now[id] for id in ("regatta0", "regatta55", "kites0", "kites5")] == [1, 1, 2, 2]
    assert store.search("fete")["id"].to_list() == [store.event(1).id] == [1]
    store.edit.undo()
    assert store.search("fete").is_empty() and "regatta" in store.event(1).name.lower()


@pytest.mark.slow
def test_new_items_go_to_their_side_of_a_split(store):
    new = store.edit.split(1, at="2021-06-05 10:18").other
    store.add(photos("regatta", [-5, 17, 19, 55]))
    for _ in range(2):
        now = places(store)
        assert [now[f"regatta{m}"] for m in (-5, 10, 17, 19, 20, 55)] == [1] * 3 + [new] * 3
        detect_all_again(store)
    store.edit.undo()
    assert (store.event(new).id, store.event(1).items) == (1, 10)


def test_a_moved_photo_draws_no_others_after_it(store):
    store.edit.move("regatta20", to=2)
    store.add(photos("regatta", [21]))
    now = places(store)
    assert (now["regatta20"], now["regatta21"]) == (2, 1)


def test_an_event_keeps_its_id_when_most_of_it_leaves(store):
    store.edit.move(*photos("regatta")["id"][1:], to=2)
    assert (store.event(1).items, store.event(2).items) == (1, 11)


def test_undo_restores_older_redirects(store):
    store.edit.merge(2, 1)
    store.edit.merge(3, 2)
    with pytest.raises(InputError, match="edit 2 builds on edit 1"):
        store.edit.undo(1)
    store.edit.undo()
    assert [store.event(id).id for id in (1, 2, 3)] == [2, 2, 3]


@pytest.mark.slow
def test_a_hidden_photo_shows_nowhere_and_is_not_lost(store, tmp_path):
    store.add(photos("kites", [25]).with_columns(title=pl.lit("kites secret"), url=PICTURE))
    client = client_of(store)
    key = client.get("/api/events/2/items").json()["items"][3]["key"]
    store.edit.cover("kites25")
    assert client.get("/api/events/2").json()["covers"][0]["key"] == key
    assert store.search("secret").height == 1

    store.edit.hide("kites25")
    detect_all_again(store)
    assert store.search("secret").is_empty()
    for path in ("", "/2", "/2/items", "/2/summary", "/2/share/story"):
        assert "secret" not in client.get(f"/api/events{path}").raise_for_status().text
    assert client.get(f"/api/events/2/items/{key}").status_code == 404
    store.export("items", tmp_path / "items.csv")
    assert pl.read_csv(tmp_path / "items.csv").filter(id="kites25")["event"].to_list() == [None]
    assert store.edit.hidden()["id"].to_list() == ["kites25"]

    store.edit.merge(3, 2)
    store.edit.unhide("kites25")
    assert client.get("/api/events/3").json()["covers"][0]["key"] == key


def test_an_event_that_was_hidden_whole_comes_back_under_its_id(store):
    before = state(store)
    store.edit.hide(*photos("kites")["id"])
    assert store.events()["id"].sort().to_list() == [1, 3, 4]
    store.edit.undo()
    assert state(store) == before


@pytest.mark.slow
def test_an_undated_item_can_be_given_an_event(store):
    store.add(photos("market", [1]).with_columns(id=pl.lit("scan"), taken=pl.lit(None, str)))
    assert places(store)["scan"] is None
    store.edit.move("scan", to=2)
    detect_all_again(store)
    assert places(store)["scan"] == 2
    store.edit.undo()
    assert places(store)["scan"] is None


@pytest.mark.slow
def test_an_item_in_no_event_can_be_hidden(store):
    store.add(photos("market", [1]).with_columns(id=pl.lit("scan"), taken=pl.lit(None, str)))
    before = state(store)
    edit = store.edit.hide("scan")
    assert (edit.description, edit.event) == ("Hid 1 item", None)
    store.edit.move("kites0", to=None)
    detect_all_again(store)
    assert store.edit.hidden()["id"].to_list() == ["scan"]
    store.edit.undo()
    assert store.edit.unhide("scan").description == "Put 1 item back"
    assert store.edit.hidden().is_empty() and places(store)["scan"] is None
    store.edit.undo()
    assert store.edit.hidden().height == 1
    store.edit.undo()
    assert store.edit.hidden().is_empty() and state(store) == before


def test_hiding_in_several_events_says_so(store):
    assert store.edit.hide("regatta0", "kites0").description == "Hid 2 items of event 1 and others"


def test_an_item_without_a_picture_is_no_cover(store):
    with pytest.raises(InputError, match="has no picture"):
        store.edit.cover("regatta0")
    assert store.edit.log() == []


@pytest.mark.slow
def test_edits_of_removed_items_do_no_harm(store):
    store.add(photos("regatta", [0]).with_columns(url=PICTURE))
    store.edit.cover("regatta0")
    store.edit.move("regatta10", to=2)
    store.edit.hide("regatta20")
    store.edit.merge(3, 4)
    store.remove("regatta0", "regatta10", "regatta20", users=["user3"])
    before = places(store)
    assert client_of(store).get("/api/events").json()["total"] == 2
    for _ in range(4):
        store.edit.undo()
        assert places(store) == before


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda edit: edit.rename(1, "  "), "1 to 200"),
        (lambda edit: edit.rename(1, "a\x1b[2J"), "control"),
        (lambda edit: edit.rename("x", "a"), "no event x"),
        (lambda edit: edit.merge(1, 1), "different"),
        (lambda edit: edit.split(1), "either"),
        (lambda edit: edit.split(1, at="2030"), "one side"),
        (lambda edit: edit.split(1, "kites0"), "only items of event 1"),
        (lambda edit: edit.move("kites0", to=2), "would leave"),
        (lambda edit: edit.hide("nothing"), "no item"),
        (lambda edit: edit.unhide("kites0"), "hidden"),
        (lambda edit: edit.undo(), "no edit"),
    ],
)
def test_a_bad_edit_names_its_cause_and_leaves_no_trace(store, ask, cause):
    with pytest.raises(InputError, match=cause):
        ask(store.edit)
    assert store.edit.log() == [] and len(store.runs()) == 1


def random_edit(store, random):
    """Makes an edit, and returns the events that it names."""
    shown = {id: event for id, event in places(store).items() if event}
    a, b = random.sample(sorted(shown), 2)
    kind = random.choice(["merge", "split", "move", "new", "hide", "rename"])
    {
        "merge": lambda: store.edit.merge(shown[a], shown[b]),
        "split": lambda: store.edit.split(shown[a], a),
        "move": lambda: store.edit.move(a, to=shown[b]),
        "new": lambda: store.edit.move(a),
        "hide": lambda: store.edit.hide(a),
        "rename": lambda: store.edit.rename(shown[a], f"Named {b}"),
    }[kind]()
    return {shown[a], shown[b]} if kind in ("merge", "move") else {shown[a]}


@pytest.mark.slow
@settings(max_examples=5)
@given(st.randoms(use_true_random=True))
def test_random_edits_survive_random_adds_and_undo_exactly(fresh, random):
    store, minutes = fresh(), itertools.count(1, 2)
    for _ in range(2):
        states = [state(store)]
        while len(states) < 4:
            try:
                named = random_edit(store, random)
            except InputError:
                continue
            before, after = states[-1][0], places(store)
            assert all(after[id] == event for id, event in before.items() if event not in named)
            states.append(state(store))
        for _ in range(random.randrange(3)):
            states.pop()
            store.edit.undo()
            assert state(store) == states[-1]

        store.add(*(photos(word, [next(minutes)]) for word in random.sample(WORDS, 2)))
        if random.random() < 0.5:
            detect_all_again(store)
        now = places(store)
        assert {id: now[id] for id in states[-1][0]} == states[-1][0]
        assert all(now[id] for id in now.keys() - states[-1][0].keys())
        names = dict(store.events(all=True).select("id", "name").rows())
        for id, name, _ in states[-1][1]:
            assert not name.startswith("Named") or names[id].startswith(name.split(" · ")[0])


@pytest.mark.slow
def test_an_edit_succeeds_while_watch_runs(store, tmp_path):
    path, stop = tmp_path / "posts.jsonl", threading.Event()
    photos("regatta", [5]).write_ndjson(path)
    feed = queue.Queue()
    watcher = threading.Thread(target=lambda: list(map(feed.put, store.watch(path, stop=stop))))
    watcher.start()
    try:
        feed.get(timeout=60)
        store.edit.merge(1, 2)
        with path.open("a") as file:
            file.write(photos("kites", [5]).write_ndjson())
        store.edit.rename(1, "Both")
        for _ in range(600):
            if "kites5" in places(store) or stop.wait(0.1):
                break
    finally:
        stop.set()
        watcher.join()
    assert store.event(2).items == 14 and store.event(2).name.startswith("Both")


@pytest.mark.slow
def test_the_commands(store):
    def run(*words, code=0):
        result = CliRunner().invoke(app, ["edit", *words, "--store", str(store.store)])
        assert result.exit_code == code, result.output
        return result.stdout

    assert run("split", "1", "regatta40", "regatta50") == (
        "Edit 1: Split 2 items off event 1 as event 5.\n"
    )
    assert "to event 6" in run("move", "kites0", "--to", "new")
    run("hide", "parade0")
    assert "parade0" in run("hidden")
    assert run("undo").startswith("Undid edit 3")
    assert [edit["undone"] for edit in json.loads(run("log", "--json"))] == [False, False, True]
    assert run("log").count("\n") == 3
    run("undo", "9" * 30, code=2)


RENAME = {"kind": "rename", "event": 1, "name": "Mine"}


@pytest.mark.parametrize(
    ("headers", "body", "status"),
    [
        ({"Origin": "http://localhost", "Sec-Fetch-Site": "same-origin"}, RENAME, 200),
        ({}, RENAME, 200),
        ({"Origin": "http://site.example"}, RENAME, 403),
        ({"Origin": "http://localhost:81"}, RENAME, 403),
        ({"Origin": "null"}, RENAME, 403),
        ({"Sec-Fetch-Site": "cross-site"}, RENAME, 403),
        ({"Sec-Fetch-Site": "same-site"}, RENAME, 403),
        ({"Content-Type": "text/plain"}, RENAME, 415),
        ({}, RENAME | {"name": "a" * 300_000}, 413),
        ({}, {"kind": "paint"}, 400),
        ({}, {"kind": "hide", "items": [999]}, 400),
        ({}, {"kind": "move", "items": [], "to": None}, 400),
        ({}, {"kind": "split", "event": 1, "at": "soon"}, 400),
    ],
)
def test_only_the_servers_own_pages_and_programs_edit(store, headers, body, status):
    response = client_of(store).post("/api/edits", json=body, headers=headers)
    assert response.status_code == status
    assert "access-control-allow-origin" not in response.headers
    assert len(store.edit.log()) == (status == 200)


def test_a_body_of_unstated_length_is_refused(store):
    body, headers = iter([json.dumps(RENAME).encode()]), {"Content-Type": "application/json"}
    assert client_of(store).post("/api/edits", content=body, headers=headers).status_code == 411


def test_a_read_only_server_refuses_edits(store):
    client = client_of(store, read_only=True)
    assert client.post("/api/edits", json=RENAME).status_code == 403
    assert client.get("/api/edits").json() == {"read_only": True, "edits": []}


def told(store, a, b):
    explanation = store.explain(a, b)
    return explanation.same_event, explanation.edit


@pytest.mark.slow
def test_explain_names_the_merge_that_decided(store):
    assert told(store, "regatta0", "kites0") == (False, None)
    store.edit.merge(1, 3)
    store.add(photos("parade", [55]))
    store.edit.merge(1, 2)
    store.add(photos("kites", [55]))
    summary = store.explain("regatta0", "parade0").summary
    assert summary.startswith("Same event, by edit 1 (Merged 6 items into event 1). The detector")
    assert told(store, "regatta0", "parade55") == (True, 1)
    assert told(store, "kites55", "parade55") == (True, 2)
    assert told(store, "kites0", "kites55") == (True, None)
    assert told(store, "kites0", "market0") == (False, None)
    store.edit.undo()
    assert told(store, "regatta0", "kites0") == (False, None)


@pytest.mark.slow
def test_explain_follows_splits_moves_and_hidden_items(store):
    store.edit.split(1, at="2021-06-05 10:18")
    store.add(photos("regatta", [17, 19]))
    assert told(store, "regatta10", "regatta20") == (False, 1)
    assert told(store, "regatta17", "regatta19") == (False, 1)
    assert told(store, "regatta20", "regatta30") == (True, None)
    store.edit.move("kites0", to=3)
    assert told(store, "kites0", "parade0") == (True, 2)
    assert told(store, "kites0", "kites10") == (False, 2)
    store.edit.hide("market0", "market10")
    assert told(store, "market0", "market10") == told(store, "market20", "market0") == (False, 3)
    assert store.explain("market0", "market20").summary.startswith("A hidden item is in no event")
    store.edit.unhide("market0")
    assert told(store, "market20", "market0") == (True, None)


def test_names_and_types_need_no_detection_and_outlast_other_edits(store):
    def stored():
        return read(store.store, lambda snapshot: with_terms(snapshot, [1, 2, 3, 4]))

    store.edit.rename(1, "Grand départ")
    store.edit.type(1, "non_event")
    store.edit.rename(1, "Last sail")
    store.edit.type(1, "party")
    assert [run.counts.recomputed for run in store.runs()[1:]] == [0] * 4
    assert store.search("sail")["id"].to_list() == [1] and store.search("depart").is_empty()
    relabelled = stored()
    store.edit.hide("market0")
    store.edit.unhide("market0")
    assert stored().equals(relabelled)
