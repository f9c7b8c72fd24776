"""Rising events and alerts, on a generated stream."""

import json
import random
import re
import threading
from contextlib import contextmanager
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import polars as pl
import pytest
from browsing import client_for
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from eventlens import Collection, InputError
from eventlens.cli.commands import app
from eventlens.run.watch import now, webhook
from eventlens.run.watch.clock import Clock

START = datetime(2021, 6, 4)
MORNING = 32 * 60  # Of the second day, in minutes.
FIRE = "Warehouse fire at the harbour"


def post(id, user, minute, text):
    taken = (START + timedelta(minutes=minute)).isoformat()
    return {"id": id, "user": user, "created_at": taken, "text": text}


def crowd(text, minute, numbers, user=None):
    return [
        post(f"{text}{minute}-{n}", user or f"{text[:4]}{n}", minute + n / 10, text)
        for n in numbers
    ]


def history():
    """Chatter, a crowd that greets each morning, and one account that has just begun to shout."""
    chance = random.Random(1)
    words = ["".join(chance.choices("bdgklmnoaiu", k=7)) for _ in range(3000)]
    chatter = [
        post(f"c{n}", f"u{n % 300}", n, " ".join(chance.sample(words, 5)))
        for n in range(0, MORNING, 3)
    ]
    greeting = "Good morning lovely people"
    greetings = crowd(greeting, 8 * 60 - 4, range(30)) + crowd(greeting, MORNING - 4, range(30))
    shouting = crowd("Cheap watches sold here", MORNING - 5, range(40), "seller")
    return sorted(chatter + greetings + shouting, key=lambda row: row["created_at"])


class Stream:
    def __init__(self, folder):
        self.path, self.warnings = folder / "posts.jsonl", []
        self.collection = Collection(folder / "store")

    def alerts(self, rows, **options):
        with self.path.open("a") as file:
            file.writelines(f"{json.dumps(row)}\n" for row in rows)
        found = self.collection.alerts(self.path, once=True, warn=self.warnings.append, **options)
        return [(alert.kind, alert.people) for alert in found]


@pytest.fixture
def stream(tmp_path):
    stream = Stream(tmp_path)
    stream.collection.add(pl.DataFrame(history()))
    return stream


@contextmanager
def chat(*statuses):
    """A webhook that answers with the statuses and then with 200. Gives its address and inbox."""
    answers, received = list(statuses), []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = answers.pop(0) if answers else 200
            if status == 200:
                received.append(body["text"])
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/hooks/sesame", received
        finally:
            server.shutdown()


def test_news_outranks_a_larger_habit_and_a_shouter(stream):
    stream.collection.add(pl.DataFrame(crowd(FIRE, MORNING, range(12))))
    found = stream.collection.now()
    assert not found.watched and found.stopped
    top = found.events.row(0, named=True)
    assert (top["headline"], top["people"], sum(top["curve"])) == (FIRE, 12, 12)
    assert top["first"]["user"] == "Ware0" and 0 < top["age"] < 70
    assert not found.events["headline"].str.contains("watches").any()
    assert (found.events["surprise"][1:] < top["surprise"] / 10).all()

    printed = CliRunner().invoke(app, ["now", "--json", "--store", str(stream.collection.store)])
    served = client_for(stream.collection).get("/api/now").json()
    for name in ("id", "surprise", "curve", "first", "age"):
        assert json.loads(printed.stdout)[0][name] == served["events"][0][name]

    stream.collection.edit.hide(top["first"]["id"])
    top = stream.collection.now().events.row(0, named=True)
    assert (top["first"]["user"], top["people"]) == ("Ware1", 11)


def test_news_rises_without_history_and_the_stream_stops(tmp_path, monkeypatch):
    stream = Stream(tmp_path)
    assert stream.alerts(crowd(FIRE, 1, range(15))) == [("breaking", 15)]
    found = stream.collection.now()
    assert found.events["headline"].to_list() == [FIRE] and not found.stopped
    monkeypatch.setattr(now, "STOPPED_SECONDS", 0)
    assert found.stopped


@pytest.mark.slow
def test_an_event_breaks_once_and_grows_once(stream):
    assert stream.alerts(crowd(FIRE, MORNING, range(3))) == []
    assert stream.alerts(crowd(FIRE, MORNING, range(3, 10))) == [("breaking", 10)]
    assert stream.alerts(crowd(FIRE, MORNING, range(10, 20))) == []
    assert stream.alerts(crowd(FIRE, MORNING, range(20, 40))) == [("growing", 40)]
    assert stream.alerts([]) == []


@pytest.mark.slow
def test_alerts_are_limited_by_size_words_and_place(stream):
    rows = [row | {"lat": 53.8, "lon": -1.55} for row in crowd(FIRE, MORNING, range(14))]
    assert stream.alerts(rows[:11], people=20) == []
    assert stream.alerts(rows[11:12], words=["flood"]) == []
    assert stream.alerts(rows[12:13], near="48.85,2.35") == []
    assert stream.alerts(rows[13:], words=["flood", "fire"], near="53.8,-1.5") == [("breaking", 14)]
    for bad in ({"near": "95,0"}, {"words": "?"}, {"webhook": "ftp://sesame"}):
        with pytest.raises(InputError) as refusal:
            stream.alerts([], **bad)
        assert "sesame" not in str(refusal.value)


def test_the_webhook_gets_each_alert_once_through_failures_and_restarts(stream, monkeypatch):
    monkeypatch.setattr(webhook, "FIRST_PAUSE", 0.01)
    with monkeypatch.context() as patch, chat(*[503] * 100) as (address, received):
        patch.setattr(webhook, "LAST_CHANCE", 0.1)
        assert stream.alerts(crowd(FIRE, MORNING, range(10)), webhook=address)
    assert not received and "not yet sent" in stream.warnings[-1]
    with chat(429, 302) as (address, received):
        assert stream.alerts([], webhook=address) == stream.alerts([], webhook=address) == []
    assert len(received) == 1 and f"Breaking: {FIRE}" in received[0]
    assert "sesame" not in str(stream.warnings)
    files = (path for path in stream.collection.store.rglob("*") if path.is_file())
    assert not any(b"sesame" in path.read_bytes() for path in files)


PIECES = [*"@<>![]():/.1#~&`\\\né", "here", "https", "www", "com", "amp;", "mailto"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2)).map("".join))
def test_text_forms_no_mention_or_link(text):
    sent = webhook.defuse(text).replace("&amp;", "")
    assert not re.search(r"[@<>#~&`\\\n]|\]\(|://|mailto:\S|\w\.[a-z]|www\.\w", sent)


def test_the_head_of_the_stream_is_near_its_newest_items_and_ignores_wrong_clocks():
    times = [START + timedelta(minutes=n) for n in [*range(295), *[1000] * 5]]
    items = pl.DataFrame({"user": list(map(str, range(300))), "taken": times, "uploaded": times})
    clock = Clock().after(items)
    assert (clock.head - clock.now) / 60e6 == 292 - 270
