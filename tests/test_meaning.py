"""The index by meaning. Most tests use a stand-in for the network that knows a few words."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from browsing import client_for
from typer.testing import CliRunner

import eventlens
from eventlens.base.errors import InputError, are_installed
from eventlens.base.text import meaning
from eventlens.cli.commands import app
from eventlens.event_types import sentences
from eventlens.query.search import nearness
from eventlens.run import indexing

START = datetime(2021, 6, 1, 12)
POWER = "Geen elektriciteit in de hele stad, de stroom is uitgevallen"
GAME = "Onze ploeg scoort het winnende doelpunt in de tweede helft"
FLOOD = "De rivier is overstroomd en de straten staan onder water"
ENGLISH = "Thousands had to leave their homes after the flood came"
CONCEPTS = [("outage", "elektriciteit"), ("football", "doelpunt"), ("flood", "overstroomd")]


def posts(text, day, count=16):
    rows = [
        {
            "id": f"{day}-{n}",
            "user": f"user{day}-{n}",
            "created_at": (START + timedelta(days=day, minutes=n)).isoformat(),
            "text": f"{text}. {'Zo' + 'o' * n} zeg #dag{'abcdefghijklmnopqrstuvwxyz'[day] * 3}",
        }
        for n in range(count)
    ]
    return pl.DataFrame(rows)


def forget_vectors():
    nearness._vector.cache_clear()
    sentences._sentences.cache_clear()


@pytest.fixture
def embedded(monkeypatch):
    """Every text that the stand-in was given."""
    seen = []

    def embed(texts):
        seen.extend(texts)
        known = np.array([[any(w in t for w in words) for words in CONCEPTS] for t in texts])
        return np.column_stack([known, ~known.any(1)]).astype(np.float32)

    monkeypatch.setattr(meaning, "embed", embed)
    monkeypatch.setattr(meaning, "NEEDS", ())
    forget_vectors()
    yield seen
    forget_vectors()


@pytest.fixture
def collection(tmp_path):
    made = eventlens.Collection(tmp_path / "store")
    made.add(pl.concat([posts(t, 5 * n) for n, t in enumerate([POWER, GAME, FLOOD, ENGLISH])]))
    assert made.events()["type"].to_list() == ["unknown"] * 4
    return made


def days(table):
    return [(start - START).days for start in table["start"]]


def on_day(collection, day):
    return collection.events(since=START + timedelta(day), sort="start").row(0, named=True)


def ask(collection, query):
    with closing(sqlite3.connect(collection.store / "eventlens.db")) as db:
        return db.execute(query).fetchall()


def test_matches_by_meaning_follow_the_literal_ones(collection, embedded):
    assert collection.search("outage").is_empty() and not embedded
    assert collection.index() == indexing.Indexed(events=4, stories=0, updated=4, typed=1)
    for stories in (False, True):
        found = collection.search("flood", stories=stories)
        assert (days(found), found["match"].to_list()) == ([15, 10], ["direct", "meaning"])
        assert days(collection.search("flood", stories=stories, offset=1, limit=1)) == [10]
    assert days(collection.search("flood", expand=False)) == [15]
    assert days(collection.search("flood", since="-1d")) == [15]
    assert collection.search("volcano").is_empty()
    page = client_for(collection).get("/api/events?q=outage").json()
    assert (page["total"], page["events"][0]["match"]) == (1, "meaning")
    said = CliRunner().invoke(app, ["search", "outage", "--store", str(collection.store)]).stdout
    assert "None has these words. Near in meaning:" in said


def test_only_what_changed_is_embedded_and_an_interruption_keeps_the_rest(
    collection, embedded, monkeypatch
):
    def interrupt(step):
        if step.endswith("50%"):
            raise KeyboardInterrupt

    monkeypatch.setattr(indexing, "STEP", 2)
    with pytest.raises(KeyboardInterrupt):
        eventlens.Collection(collection.store, progress=interrupt).index()
    assert collection.index().updated == 2
    embedded.clear()
    assert collection.index().updated == 0 and not embedded
    collection.add(posts("Het nieuwe zwembad is vandaag feestelijk geopend", 20))
    assert collection.index().updated == 1
    assert all("zwembad" in text for text in embedded)


@pytest.mark.parametrize("how", ["hide", "remove"])
def test_vectors_go_with_their_text(collection, embedded, how):
    take = collection.edit.hide if how == "hide" else collection.remove
    collection.index()
    event = on_day(collection, 0)["id"]
    held = f"SELECT part, vector FROM meanings WHERE subject = {event}"
    assert set(dict(ask(collection, held))) == {"events", "posts"}
    take("0-0")  # The first post is in every sample.
    assert "posts" not in dict(ask(collection, held))
    take(*(f"0-{n}" for n in range(1, 16)))
    assert not ask(collection, held)
    assert collection.search("outage", all=True).is_empty()
    for path in collection.store.glob("eventlens.db*") if how == "remove" else ():
        assert b"elektriciteit" not in path.read_bytes()


def test_a_text_that_is_removed_while_it_is_embedded_gets_no_vector(
    collection, embedded, monkeypatch
):
    tell = indexing.tell_types

    def remove_first(*arguments):
        collection.remove(*(f"0-{n}" for n in range(16)))
        return tell(*arguments)

    monkeypatch.setattr(indexing, "tell_types", remove_first)
    assert collection.index().events == 3
    assert ask(collection, "SELECT count(*) FROM meanings WHERE part = 'posts'") == [(3,)]


def test_a_type_lasts_and_gives_way_to_the_users(collection, embedded):
    event = on_day(collection, 5)["id"]
    collection.edit.rename(event, "The final")
    edit = collection.edit.type(event, "party")
    collection.index()
    assert on_day(collection, 5)["type"] == "party"
    collection.edit.undo(edit.id)
    assert on_day(collection, 5)["type"] == "sports"
    collection.add(posts(GAME, 5, 18))
    assert (on_day(collection, 5)["items"], on_day(collection, 5)["type"]) == (18, "sports")
    assert days(collection.events(type="unknown", sort="start")) == [0, 10, 15]


@pytest.mark.slow
def test_watch_keeps_an_index_current_and_starts_none(collection, embedded, tmp_path):
    def watch(text, day):
        file = tmp_path / f"{day}.jsonl"
        file.write_text("".join(json.dumps(row) + "\n" for row in posts(text, day).to_dicts()))
        list(collection.watch(file, once=True))

    watch("Het nieuwe zwembad is vandaag feestelijk geopend", 20)
    assert not embedded
    collection.index()
    watch("Schepen wachten op elektriciteit voor kranen", 25)
    assert days(collection.search("outage", sort="start")) == [0, 25]


def test_without_the_network_search_goes_by_words(collection, embedded, monkeypatch, caplog):
    def refuse(texts):
        raise InputError("no network here")

    collection.index()
    monkeypatch.setattr(meaning, "embed", refuse)
    assert days(collection.search("flood")) == [15]
    assert "by words alone: no network here" in caplog.text
    monkeypatch.setattr(meaning, "NEEDS", ("no_such_module",))
    with pytest.raises(InputError, match="needs the meaning extra"):
        collection.index()


def test_a_store_without_an_index_loads_no_model(collection):
    code = (
        "import sys, eventlens; eventlens.Collection(sys.argv[1]).search('outage');"
        "assert not {'onnxruntime', 'tokenizers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, collection.store], check=True)


@pytest.mark.slow
@pytest.mark.skipif(not are_installed(*meaning.NEEDS), reason="needs the meaning extra")
def test_the_real_network_finds_across_languages(collection):
    collection.index()
    for query in ("power outage", "panne d'électricité", "Stromausfall", "停电"):
        assert days(collection.search(query)) == [0], query
    assert collection.search("chocolate cake recipe").is_empty()
    assert days(collection.events(type="sports")) == [5]
