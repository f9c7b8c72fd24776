"""A watch that runs for weeks: `keep_days`, and a web app that starts before the store is there."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

import pytest
from browsing import client_for

import eventlens
from eventlens.base.errors import InputError
from eventlens.base.settings import Limits

START = datetime(2021, 6, 5, 10)
WINDOWS = Limits(window_items=20, stream_items=40, file_rows=100, neighbours=30)


def posts(word, day, count=40):
    rows = (
        {
            "id": f"{word}{n}",
            "user": f"{word[::-1]}{n}",
            "taken": (START + timedelta(days=day, minutes=n)).isoformat(),
            "title": f"{word} {word}ing",
        }
        for n in range(count)
    )
    return "".join(f"{json.dumps(row)}\n" for row in rows)


class Stream:
    def __init__(self, folder, **options):
        self.path, self.store, self.options = folder / "posts.jsonl", folder / "store", options
        self.collection, self.warnings = eventlens.Collection(self.store), []

    def append(self, text, **options):
        with self.path.open("a") as file:
            file.write(text)
        options = {"once": True, "warn": self.warnings.append, **self.options, **options}
        return list(self.collection.watch(self.path, **options))

    def words(self):
        return {title.split()[0] for title in self.collection.items()["title"]}

    def ask(self, query):
        with closing(sqlite3.connect(self.store / "eventlens.db")) as db:
            return db.execute(query).fetchone()[0]


@pytest.mark.slow
@pytest.mark.parametrize("limits", [Limits(), WINDOWS], ids=["whole", "windows"])
def test_old_days_leave_every_file_and_the_feed_goes_on(tmp_path, limits):
    stream, lines = Stream(tmp_path, keep_days=2.5, limits=limits), []
    words = ["zebrafest", "regatta", "marathon", "carnival", "eclipse", "blizzard", "parade"]
    for day, word in enumerate(words):
        lines += stream.append(posts(word, day) + ("zebrafest, no JSON\n" if day == 0 else ""))
        assert stream.words() == set(words[max(day - 2, 0) : day + 1])
    assert sum("dropped 40 items from before" in line for line in stream.warnings) == 4
    assert [line.seq for line in lines] == list(range(1, len(lines) + 1))
    assert stream.collection.search("zebrafest", all=True).is_empty()
    assert stream.collection.search("parade", all=True)["items"].sum() == 40
    for path in stream.store.rglob("*"):
        assert not path.is_file() or b"zebrafest" not in path.read_bytes().lower(), path
    assert stream.ask("SELECT sum(items) FROM events") == 120
    assert stream.collection.runs()[-1].counts.users == 120
    assert stream.ask("SELECT min(id) FROM runs") > 1
    assert stream.ask("PRAGMA freelist_count") == 0
    first = stream.ask("SELECT min(seq) FROM feed")
    assert stream.append("", after=0)[0].seq == first > 1
    assert f"lines before {first} were dropped" in stream.warnings[-1]


def test_nothing_is_dropped_unless_asked(tmp_path):
    stream = Stream(tmp_path)
    stream.append(posts("regatta", 0), keep_days=1)
    stream.append(posts("parade", 30))
    assert stream.words() == {"regatta", "parade"}


@pytest.mark.slow
def test_wrong_clocks_wipe_nothing_and_go_in_their_turn(tmp_path):
    stream = Stream(tmp_path, keep_days=2)
    stream.append(posts("regatta", 0, 900))
    stream.append(posts("future", 400, 70))
    assert stream.words() == {"regatta", "future"}
    assert "stream time has jumped" in stream.warnings[-1]
    stream.append(posts("parade", 1, 100))
    assert stream.words() == {"regatta", "future", "parade"}
    stream.append(posts("eclipse", 2.8, 100))
    assert stream.words() == {"parade", "eclipse"}


@pytest.mark.slow
def test_a_deleted_post_stays_out_once_its_delete_is_forgotten(tmp_path):
    tweet = {"id": 7, "id_str": "7", "created_at": "Sat Jun 05 10:00:00 +0000 2021"}
    tweet = json.dumps(tweet | {"text": "secret", "user": {"id_str": "1", "screen_name": "a"}})
    delete = json.dumps({"delete": {"status": {"id_str": "7", "user_id_str": "1"}}})
    stream = Stream(tmp_path, keep_days=1.5)
    stream.append(f"{tweet}\n{delete}\n" + posts("regatta", 0))
    assert stream.ask("SELECT count(*) FROM tombstones") > 0
    for day, word in enumerate(["marathon", "eclipse", "parade"], 1):
        stream.append(posts(word, day))
    assert stream.ask("SELECT count(*) FROM tombstones") == 0
    stream.append(f"{tweet}\n")
    assert "left out 1 item from before" in stream.warnings[-1]
    assert stream.words() == {"eclipse", "parade"}


@pytest.mark.parametrize("days", [0, -1, float("nan"), float("inf"), "7"])
def test_a_bad_number_of_days_is_refused(tmp_path, days):
    with pytest.raises(InputError, match="--keep-days"):
        Stream(tmp_path).append("", keep_days=days)


@pytest.mark.slow
def test_the_web_app_starts_before_the_store_and_fills(tmp_path):
    stream = Stream(tmp_path)
    client = client_for(stream.collection)
    paths = ["now", "events", "events?q=regatta", "stories", "timeline", "map", "types", "series"]
    for step in range(2):  # No folder, and then a database with no run.
        for path in [*paths, "cameras", "edits", "suggest?q=reg"]:
            assert client.get(f"/api/{path}").status_code == 200, path
        assert client.get("/api/overview").json()["items"] == 0
        assert client.get("/api/events/1").status_code == 404
        assert stream.store.exists() == bool(step)
        stream.append("")
    stream.append(posts("regatta", 0))
    assert client.get("/api/overview").json()["items"] == 40


@pytest.mark.slow
def test_an_event_that_never_ends_does_not_burden_every_batch(tmp_path):
    stream, sizes = Stream(tmp_path, limits=WINDOWS), []
    for day in range(0, 32, 2):
        stream.append(_bot(day))
        sizes.append(stream.collection.runs()[-1].counts.recomputed)
    assert max(sizes) <= 12 * 48 < stream.collection.items().height
    assert stream.ask("SELECT max(items) FROM events") > 7 * 48


def _bot(day):
    times = (START + timedelta(days=day, minutes=30 * n) for n in range(96))
    rows = ({"id": f"{t}", "user": "bot", "taken": f"{t}", "title": "weather now"} for t in times)
    return "".join(f"{json.dumps(row)}\n" for row in rows)
