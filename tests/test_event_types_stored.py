from dataclasses import replace
from datetime import datetime, timedelta
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from browsing import client_for
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from typer.testing import CliRunner

import eventlens
from eventlens import Collection, InputError
from eventlens.base.choices import CLASSES
from eventlens.cli.commands import app
from eventlens.event_types.classifier import load, untrained
from eventlens.event_types.stored import PICTURES_PER_EVENT, choose_pictures
from eventlens.read.pictures import extra

START = datetime(2022, 3, 5, 14)
TAGS = {
    "Foxes": "concert,gig,band",
    "Derby": "football,match,stadium",
    "Pensions": "manifestation,protest,grève",
    "Zorblat": "quux",
}


def outing(title, day, count=6):
    return [
        {
            **{"id": f"{title}{day}-{n}", "user": f"fan{day}", "lat": 45.0 + day / 20, "lon": 4.0},
            **{"taken": START + timedelta(days=day, minutes=3 * n), "title": title},
            "tags": TAGS[title],
        }
        for n in range(count)
    ]


ROWS = pl.DataFrame([row for n, title in enumerate(TAGS) for row in outing(title, 20 * n)])


@pytest.fixture
def collection(tmp_path):
    collection = Collection(tmp_path / "store")
    collection.add(ROWS)
    return collection


def run(collection, *arguments):
    result = CliRunner().invoke(app, [*arguments, "--store", str(collection.store)])
    assert result.exit_code == 0, result.output
    return result.stdout


def test_words_type_events_and_strange_ones_stay_unknown(collection, tmp_path):
    expected = ["concert", "sports", "protest", "unknown"]
    assert collection.events(sort="start")["type"].to_list() == expected
    assert eventlens.detect(ROWS.reverse()).events.sort("start")["type"].to_list() == expected
    collection.export("events", tmp_path / "events.csv")
    assert pl.read_csv(tmp_path / "events.csv").sort("start")["type"].to_list() == expected


def test_types_filter_listings_and_search(collection):
    assert collection.events(type="concert")["type"].to_list() == ["concert"]
    assert set(collection.events(type=["Sports", "unknown"])["type"]) == {"sports", "unknown"}
    assert collection.events(type="Theater dance").is_empty()
    assert collection.search("2022", type="protest")["type"].to_list() == ["protest"]
    with pytest.raises(InputError, match=r"one of concert, .* not 'concerts'"):
        collection.search("2022", type="concerts")
    for command in (["events"], ["search", "2022"]):
        lines = run(collection, *command, "--type", "sports").splitlines()
        assert [line.split()[3] for line in lines] == ["type", "sports"]
    assert "concert" in run(collection, "show", "1").split("type")[1].splitlines()[0]


def test_the_api_counts_types_under_the_other_filters(collection):
    client = client_for(collection)
    assert client.get("/api/events?type=sports&type=concert").json()["total"] == 2
    assert client.get("/api/events?type=nonsense").status_code == 400
    counted = client.get("/api/types?type=sports&to=2022-03").json()["types"]
    assert counted == [{"label": "concert", "count": 1}, {"label": "sports", "count": 1}]
    client.post("/api/edits", json={"kind": "type", "event": 1, "type": "Regatta"})
    assert client.get("/api/events?type=regatta").json()["events"][0]["type"] == "Regatta"


def test_a_corrected_type_lasts_ranks_and_is_undone(collection):
    before = collection.events()
    first = before.row(0, named=True)
    run(collection, "edit", "type", str(first["id"]), "Non-event")
    last = collection.events().row(-1, named=True)
    assert last == first | {"type": "non_event", "significance": first["significance"] / 4}
    collection.edit.undo()
    assert collection.events().equals(before)

    collection.edit.type(first["id"], "wedding")
    collection.add(pl.DataFrame(outing("Foxes", -40)))
    assert collection.event(first["id"]).type == "wedding"
    with pytest.raises(InputError, match="a type takes 1 to 60"):
        collection.edit.type(first["id"], " ")


@pytest.mark.slow
def test_a_store_keeps_its_own_copy_of_trained_types(collection, tmp_path):
    model, blank = tmp_path / "ours.npz", untrained(["gala", "sports"], sees=False)
    replace(blank, tokens=np.array(["quux"]), token_weights=np.array([[5.0, 0]])).save(model)
    run(collection, "detect", "--type-model", str(model))
    model.write_text("no model")
    with pytest.raises(InputError, match=r"ours\.npz"):
        collection.add(type_model=model)
    collection.edit.rename(1, "Our night out")
    collection.add(pl.DataFrame(outing("Zorblat", 90)))
    assert collection.events(sort="start")["type"].to_list()[1:] == [
        *("sports", "unknown", "gala", "gala")
    ]
    collection.add(type_model="auto")
    assert collection.events(sort="start")["type"][0] == "concert"
    assert not list((collection.store / "models").iterdir())


@pytest.mark.slow
def test_pictures_type_listed_events_and_are_looked_at_once(tmp_path, monkeypatch):
    built_in, seen = load(), []
    scene = built_in.scenes[built_in.owners == CLASSES.index("fashion")][0]

    def embed(images):
        seen.extend(images)
        return np.tile(scene, (len(images), 1))

    monkeypatch.setattr(extra, "is_installed", lambda name: True)
    monkeypatch.setattr(extra, "import_module", lambda name: SimpleNamespace(embed=embed))
    rows = pl.DataFrame([*outing("Zorblat", 0, count=9), *outing("Zorblat", 200, count=2)])
    dice = np.random.default_rng(0)
    for id in rows["id"]:
        noise = Image.fromarray(dice.integers(0, 256, (9, 12, 3), np.uint8))
        noise.resize((160, 120)).save(tmp_path / f"{id}.jpg")
    collection = Collection(tmp_path / "store")
    collection.add(rows, images=tmp_path)
    assert collection.events(all=True, sort="start")["type"].to_list() == ["fashion", "unknown"]
    collection.add(pl.DataFrame(outing("Foxes", 400)))
    assert collection.events(sort="start")["type"].to_list() == ["fashion", "concert"]
    assert len(seen) == PICTURES_PER_EVENT


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 9), st.integers(-1, 11)), min_size=1))
def test_chosen_pictures_are_few_distinct_and_free_of_row_order(rows):
    shots = pl.DataFrame(rows, ["event", "time", "number"], orient="row").with_columns(
        picture=pl.col("number").cast(str), stack=pl.col("number") // 2
    )
    chosen = choose_pictures(shots).sort("event", "part")
    assert chosen.equals(choose_pictures(shots.reverse()).sort("event", "part"))
    for event in range(3):
        stacks = {number // 2 for at, _, number in rows if at == event and number >= 0}
        taken = [int(id) // 2 for id in chosen.filter(event=event)["picture"]]
        assert len(set(taken) & stacks) == len(taken) == min(len(stacks), PICTURES_PER_EVENT)
