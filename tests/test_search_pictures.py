"""Search by content. A stand-in for SigLIP takes each picture's colour for one written scene."""

import json
from datetime import datetime, timedelta
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from PIL import Image
from test_meaning import forget_vectors
from typer.testing import CliRunner

from eventlens import Collection, InputError
from eventlens.base.text import meaning
from eventlens.cli.commands import app
from eventlens.event_types import occasions, prompts
from eventlens.query.search import sights
from eventlens.read.pictures import extra
from eventlens.run import indexing
from eventlens.run.picture_index import BackgroundIndex, index_status
from eventlens.store.snapshot import read
from eventlens.store.type_names import spell_types

with np.load(prompts.OCCASIONS) as shipped:
    SCENES = dict(zip(shipped["scenes"].tolist(), shipped["vectors"].astype("f"), strict=True))
SHOWN = {"cake": "a birthday cake", "trail": "a hiking trail", "selfie": "a selfie"}
VECTORS = np.array([SCENES[scene] for scene in SHOWN.values()])


def outing(folder, what, day, count=6):
    dice, rows = np.random.default_rng(day), []
    for n in range(count):
        pixels = dice.integers(0, 120, (9, 12, 3), np.uint8)
        pixels[..., list(SHOWN).index(what)] += 130
        id, taken = f"{what}{day}-{n}", datetime(2022, 3, 5, 14, 3 * n) + timedelta(days=day)
        Image.fromarray(pixels).resize((160, 120)).save(folder / f"{id}.jpg")
        rows.append({"id": id, "user": "ann", "taken": taken})
    return pl.DataFrame(rows)


@pytest.fixture
def seen(monkeypatch):
    """Every picture that the stand-in was given."""
    images = []

    def embed(some):
        images.extend(some)
        return VECTORS[[np.asarray(image).mean(axis=(0, 1)).argmax() for image in some]]

    def ask(text):
        return 0.1 * np.linalg.pinv(VECTORS) @ [text == name for name in SHOWN]

    monkeypatch.setattr(extra, "is_installed", lambda name: True)
    monkeypatch.setattr(extra, "import_module", lambda name: SimpleNamespace(embed=embed))
    monkeypatch.setattr(sights, "ask", ask)
    monkeypatch.setattr(indexing, "need_extra", lambda *what: None)
    monkeypatch.setattr(meaning, "embed", lambda texts: np.ones((len(texts), 4), "f") / 2)
    forget_vectors()
    yield images
    forget_vectors()


@pytest.fixture
def collection(tmp_path, seen):
    collection = Collection(tmp_path / "store")
    rows = pl.concat(outing(tmp_path, what, 40 * n) for n, what in enumerate(SHOWN))
    collection.add(rows, images=tmp_path, vision="basic")
    return collection


def names(collection):
    return [name.split(" · ")[0] for name in collection.events(sort="start")["name"]]


def search(collection, *arguments):
    return CliRunner().invoke(app, ["search", *arguments, "--store", str(collection.store)])


def test_pictures_and_their_events_are_found_once_indexed(collection):
    assert "18 of 18 pictures" in search(collection, "cake", "--items").stderr
    assert collection.search_items("cake").is_empty()
    assert collection.index().new_pictures == 18
    found = json.loads(search(collection, "cake", "--items", "--json").stdout)
    assert sorted(item["id"] for item in found) == [f"cake0-{n}" for n in range(6)]
    assert all(item["path"].endswith(f"{item['id']}.jpg") for item in found)
    assert collection.search("cake")["id", "match"].rows() == [(found[0]["event"], "picture")]
    assert collection.search("cake", stories=True)["id"].to_list() == [found[0]["story"]]
    assert collection.search_items("cake", since="2022-04").is_empty()
    assert collection.search_items("cake", type="birthday", limit=4, offset=3).height == 3
    assert "No items match" in search(collection, "giraffe", "--items").stdout


def test_hidden_items_are_neither_found_nor_similar(collection):
    with pytest.raises(InputError, match="not indexed"):
        collection.similar("trail40-0")
    collection.index()
    collection.edit.hide("trail40-1")
    assert set(collection.search_items("trail")["id"].str.tail(1)) == set("02345")
    alike = collection.similar("trail40-0")["id"]
    assert set(alike[:4].str.tail(4)) == {"40-2", "40-3", "40-4", "40-5"}
    assert not {"trail40-0", "trail40-1"} & set(alike)
    with pytest.raises(InputError, match="hidden"):
        collection.similar("trail40-1")


def test_names_last_and_only_new_pictures_are_looked_at(collection, seen, tmp_path):
    plain = names(collection)
    collection.index()
    assert names(collection) == ["Birthday party", "Hike", plain[2]]
    assert collection.events(sort="start")["type"][0] == "birthday"
    runs = len(collection.runs())
    assert collection.index().new_pictures == 0 and len(collection.runs()) == runs
    collection.add(outing(tmp_path, "trail", 200), images=tmp_path, vision="basic")
    assert names(collection)[:2] == ["Birthday party", "Hike"]
    assert collection.index().new_pictures == 6 and len(seen) == 24
    assert names(collection)[3] == "Hike"


def test_an_interrupted_index_goes_on_in_the_background(collection, seen):
    def interrupt(step):
        if "16 of 18" in step:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Collection(collection.store, progress=interrupt).index()
    assert read(collection.store, index_status).indexed == 16
    job = BackgroundIndex(collection.store)
    job.start()
    job._thread.join()
    assert job.error is None and len(seen) == read(collection.store, index_status).indexed == 18
    assert collection.search_items("selfie").height == 6 and "Hike" in names(collection)


def test_items_are_found_by_whole_words_without_an_index(tmp_path):
    titles = ["Bière à Lyon, le soir", "biere", "Bieres", "#PowerCut", "昨日の花火大会", "a.*b"]
    rows = pl.DataFrame({"id": list("abcdef"), "title": titles, "score": "own"})
    collection = Collection(tmp_path / "store")
    collection.add(rows.with_columns(taken=datetime(2022, 3, 5, 14)))
    due = {"BIÈRE": "ba", "lyon biere": "a", "power cut": "d", "花火": "e", ".*": ""}
    assert {text: "".join(collection.search_items(text)["id"]) for text in due} == due


def test_a_name_needs_more_than_one_picture_or_a_clear_lead():
    groups = {
        "Hike": ["a hiking trail"] * 4,
        "Birthday party": ["a birthday cake"] * 3 + ["a selfie"] * 20,
        "one": ["a hiking trail"],
        "mixed": ["a hiking trail", "a tent at a campsite"] * 5,
        "work": ["a meeting"] * 9,
    }
    vectors = np.array([SCENES[scene] for some in groups.values() for scene in some])
    group = np.repeat(range(5), list(map(len, groups.values())))
    assert occasions.name_groups(vectors, group).to_list() == [*list(groups)[:2], None, None, None]


def test_papers_are_told_from_photos_and_the_shipped_scenes_are_current():
    pictures = SimpleNamespace(vectors=lambda name, ids: {id: SCENES[id] for id in ids})
    assert occasions.find_papers(pictures, ["a receipt", "a selfie"]) == {"a receipt"}
    assert list(SCENES) == prompts.written_occasions()[0]


def test_words_give_family_types(tmp_path):
    tags = {"wedding": "Hochzeit", "holiday": "vacances,plage", "other": "carnival"}
    rows = [
        {"id": f"{day}-{n}", "user": "ann", "tags": tag, "taken": datetime(2022, day, 5, 14, n)}
        for day, tag in enumerate(tags.values(), 1)
        for n in range(6)
    ]
    collection = Collection(tmp_path / "store")
    collection.add(pl.DataFrame(rows))
    assert collection.events(sort="start")["type"].to_list() == list(tags)


def test_a_users_spelling_of_a_family_type_is_still_found():
    assert spell_types(lambda: ["Wedding"], ["wedding", "Holiday"]) == ["Wedding", "holiday"]
