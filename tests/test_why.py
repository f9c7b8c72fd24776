"""What the viewer and `explain` say about why items are together."""

import polars as pl
import pytest
from browsing import client_for

import eventlens
from eventlens.base.spans import span_in_words
from eventlens.cli import views


@pytest.fixture
def collection(tmp_path):
    rows = [(f"kite{n}", "ada", f"2021-06-05T1{n}:00", "Kite day") for n in range(4)]
    rows += [(f"scan{n}", "bo", "1999-03-02", "Old harbour") for n in range(3)]
    pl.DataFrame(rows, ["id", "user", "taken", "title"], orient="row").write_csv(tmp_path / "a.csv")
    collection = eventlens.Collection(tmp_path / "store")
    collection.add(tmp_path / "a.csv")
    return collection


def why(collection, id):
    client, event = client_for(collection), collection.items().filter(id=id)["event"].item()
    path = f"/api/events/{event}/items"
    [key] = (item["key"] for item in client.get(path).json()["items"] if item["id"] == id)
    answer = client.get(f"{path}/{key}/why").json()
    return answer["summary"], {one["signal"]: one["evidence"] for one in answer["signals"]}


def test_a_date_without_a_time_is_not_said_to_be_the_same_minute(collection):
    summary, evidence = why(collection, "scan1")
    assert evidence["time"] == "Only its day is known" and "minute" not in summary


def test_a_correction_is_named_until_it_is_undone(collection):
    edit = collection.edit.move("kite0")
    assert "by hand" in why(collection, "kite0")[0]
    assert "by hand" not in why(collection, "scan0")[0]
    collection.edit.undo(edit.id)
    assert "by hand" not in why(collection, "kite0")[0]


def test_explain_says_in_words_which_way_each_signal_speaks(collection, capsys):
    views.explanation(collection.explain("kite0", "scan0"))
    [time] = (line for line in capsys.readouterr().out.splitlines() if line.startswith("  time"))
    assert "strongly against" in time and "their groups are" in time


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(59, "less than a minute"), (61, "1 minute"), (5400, "90 minutes"), (40_000, "11 hours")],
)
def test_a_span_is_rounded_to_a_plain_unit(seconds, words):
    assert span_in_words(seconds) == words
