"""`watch` on a server's address, against servers on loopback, and the filters on text."""

import json
import logging
import random
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stream_servers import CURRENT, Jetstream, Mastodon

import eventlens
from eventlens import InputError
from eventlens.base.settings import DEFAULTS, Settings
from eventlens.read import read_lines
from eventlens.run.watch import lines
from eventlens.run.watch.direct import jetstream, mastodon, service
from eventlens.run.watch.direct.address import TOKEN
from eventlens.run.watch.direct.connection import Connection, service_at
from eventlens.run.watch.feed import recall, remember

SECRET = "made-up-for-the-tests"
SERVERS = {"current": Jetstream, "first": lambda: Jetstream("/subscribe"), "mastodon": Mastodon}


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(service, "FIRST_PAUSE", 0.01)
    monkeypatch.setattr(jetstream, "QUIET_SECONDS", 0.5)
    monkeypatch.setenv(TOKEN, SECRET)
    monkeypatch.delenv(mastodon.SERVER, raising=False)


@pytest.fixture(params=SERVERS)
def server(request):
    with closing(SERVERS[request.param]()) as server:
        yield server


def only(*names):
    return pytest.mark.parametrize("server", names, indirect=True)


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Client:
    """A connection without a store behind it."""

    def __init__(self, address):
        self.address, self.warnings, self.batches = address, [], []
        self.db = sqlite3.connect(":memory:")
        self.db.execute("CREATE TABLE watching (name PRIMARY KEY, value)")

    @contextmanager
    def connected(self, once=False):
        server = service_at(self.address)
        self.source = Connection(server, DEFAULTS, self.db, self.warnings.append, once)
        with closing(self.source):
            yield self

    def ids(self):
        if batch := self.source.take(False):
            self.batches.append(batch.reading)
            remember(self.db, *next(iter(batch.position.items())))
        return {id for reading in self.batches for id in reading.items["id"]}

    def finish(self):
        with self.connected(once=True):
            until(lambda: self.ids() is not None and self.source.is_over(True))
        return self.ids()


def titles(collection):
    with suppress(InputError):  # There is no store yet.
        items = collection.items()
        assert items["id"].is_unique().all()
        return dict(items.select("id", "title").rows())
    return {}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_faults_lose_nothing(server, seed, monkeypatch):
    for kind in (jetstream.Jetstream, mastodon.Mastodon):
        monkeypatch.setattr(kind, "silence_seconds", 0.3)
    rng = random.Random(seed)
    faults = rng.sample(["drop", "close", "stall", "repeat"] * 2, 8)
    server.faults = [(fault, rng.randrange(20)) for fault in faults]
    with Client(server.address).connected() as client:
        posted = set()
        while server.faults:
            posted |= {server.post(len(posted) + n) for n in range(rng.randrange(1, 30))}
            until(lambda posted=posted: client.ids() == posted)
            if server.connections and rng.random() < 0.3:
                time.sleep(0.4)  # A connection that only repeats must end too.
    assert any("connecting again" in warning for warning in client.warnings)
    assert not any(reading.problems.height for reading in client.batches)


@pytest.mark.slow
def test_edits_and_deletes_apply_and_a_repeat_undoes_neither(server, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    logging.getLogger("websockets.server").setLevel(logging.INFO)
    collection, stop = eventlens.Collection(tmp_path), threading.Event()
    server.faults = [("repeat", 6)]
    watching = threading.Thread(target=list, args=[collection.watch(server.address, stop=stop)])
    watching.start()
    try:
        until(lambda: server.connections)
        ids = [server.post(n) for n in range(3)]
        until(lambda: len(titles(collection)) == 3)
        server.edit(0, "kites")
        server.delete(1)
        until(lambda: titles(collection) == {ids[0]: "kites", ids[2]: "regatta"})
        ids += [server.post(3), server.post(4)]
        until(lambda: ids[4] in titles(collection))
    finally:
        stop.set()
        watching.join()
    expected = {ids[0]: "kites"} | dict.fromkeys(ids[2:], "regatta")
    assert titles(collection) == expected
    assert list(collection.watch(server.address, once=True)) == []
    assert titles(collection) == expected
    sent = {request.headers.get("Authorization") for request in server.requests}
    assert sent == {f"Bearer {SECRET}" if isinstance(server, Mastodon) else None}
    assert SECRET not in caplog.text
    assert not any(SECRET.encode() in f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())


@pytest.mark.slow
@only("current", "mastodon")
def test_a_kill_loses_and_doubles_nothing(server, tmp_path):
    collection, ids = eventlens.Collection(tmp_path), []
    command = [sys.executable, "-m", "eventlens", "watch", server.address, "--store", tmp_path]

    def kill_when(condition):
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            try:
                until(lambda: process.poll() is not None or condition())
                assert process.poll() is None
            finally:
                process.kill()

    def is_storing():
        ids.append(server.post(len(ids), step=10_000))
        return len(titles(collection)) > 100

    kill_when(lambda: server.connections)  # Before its first batch.
    ids += [server.post(n) for n in range(100)]
    kill_when(is_storing)
    ids += [server.post(len(ids) + n) for n in range(100)]
    list(collection.watch(server.address, once=True))
    assert sorted(titles(collection)) == sorted(ids)


def test_it_resumes_near_where_it_was(server):
    client = Client(server.address)
    posted = {server.post(n) for n in range(100)}
    assert client.finish() == posted
    client.batches.clear()
    later = {server.post(n) for n in range(100, 150)}
    assert later <= (again := client.finish()) and len(again) < 60


@only("current")
def test_a_burst_waits_at_the_server(server, monkeypatch):
    monkeypatch.setattr(lines, "BATCH_BYTES", 20_000)
    posted = {server.post(n, step=100) for n in range(1_000)}
    with Client(server.address).connected() as client:
        until(lambda: server.sent > 200)
        until(lambda: client.ids() == posted)
    assert max(reading.items.height for reading in client.batches) < 100


@only("mastodon")
def test_a_message_that_is_too_large_costs_only_the_connection(server):
    with Client(server.address).connected() as client:
        until(lambda: server.connections)
        server.log.append((0, "x" * (service.MESSAGE_BYTES + 1)))
        until(lambda: server.connections > 1)
        id = server.post(1)
        until(lambda: client.ids() == {id})
    assert "too big" in client.warnings[0]


@only("current", "first")
def test_jetstream_is_asked_for_profiles_and_its_notices_are_told(server):
    info = {"$type": "message", "payload": {"name": "OutdatedCursor"}}
    server.greetings = [json.dumps(info), "not JSON"]
    posted = {server.post(1), server.post(2, "half an emoji \ud83d")}
    client = Client(server.address)
    assert client.finish() == posted
    assert "OutdatedCursor" in client.warnings[0]
    assert sum(reading.problems.height for reading in client.batches) == 1
    [request] = server.requests
    key = "collections" if server.path == CURRENT else "wantedCollections"
    assert f"{key}=app.bsky.actor.profile" in request.path
    assert (request.headers.get("Sec-WebSocket-Protocol") == "xrpc.v1.json") == (key[0] == "c")


@only("mastodon")
def test_live_posts_do_not_move_the_cursor_over_a_gap(server):
    gap = {server.post(n) for n in range(50)}
    server.timeline_faults = [429, *[503] * 100]
    with Client(server.address).connected() as client:
        until(lambda: server.connections)
        live = server.post(50, step=3_600_000)
        until(lambda: client.ids() == {live} and client.warnings)
    assert "slow down" in client.warnings[0]
    server.timeline_faults.clear()
    assert client.finish() == gap | {live}
    assert "/api/v1/timelines/public?local=true&" in server.requests[-1].path


@only("mastodon")
def test_a_status_that_was_overtaken_is_not_lost(server):
    client = Client(server.address)
    first = server.post(0)
    client.finish()
    late = server.post(1, step=-5_000)
    assert client.finish() == {first, late}


@only("mastodon")
def test_a_missing_timeline_is_told_and_may_be_on_another_host(server, monkeypatch):
    server.timeline_faults = [404]
    client = Client(server.address)
    assert client.finish() == set() and mastodon.SERVER in client.warnings[0]
    with closing(Mastodon()) as other:
        monkeypatch.setenv(mastodon.SERVER, f"http://{other.host}")
        id = other.post(1)
        assert client.finish() == {id}
    assert recall(client.db, f"cursor {server.address}") == int(id.partition(":")[2])


@only("mastodon")
def test_a_redirect_takes_no_token_along(server):
    with closing(Mastodon()) as other:
        server.refusals = [(302, {"Location": other.address})]

        def redirect(connection):
            response = connection.respond(302, "")
            response.headers["Location"] = f"http://{other.host}/api/v1/timelines/public"
            return response

        server.timeline = redirect
        Client(server.address).finish()
    assert [request.headers.get("Authorization") for request in other.requests] == [None]


@only("mastodon")
def test_refusals_end_the_watch_and_show_no_token(server):
    server.refusals = [(503, {}), (429, {}), (401, {})]
    with pytest.raises(InputError, match=f"HTTP 401. Set {TOKEN}"):
        (client := Client(server.address)).finish()
    assert len(client.warnings) == 2
    server.greetings = [json.dumps({"error": f"{SECRET} lacks the scope", "status": 401})]
    with pytest.raises(InputError, match=r"\(token\) lacks the scope"), client.connected():
        until(client.ids)
    server.refusals = [(503, {})] * 5
    with pytest.raises(InputError, match="HTTP 503"):
        client.finish()


def test_pauses_grow_up_to_a_limit(monkeypatch):
    monkeypatch.setattr(service, "FIRST_PAUSE", 1)
    for failures, longest in [(1, 1), (2, 2), (5, 16), (7, 60), (10_000, 60)]:
        assert longest / 2 <= service.pause_after(failures) <= longest


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        (f"wss://social.example/api/v1/streaming?access_token={SECRET}", "does not belong"),
        (f"wss://me:{SECRET}@social.example/api/v1/streaming", "does not belong"),
        (f"wss://me:{SECRET}/x@social.example/api/v1/streaming", "cannot be read"),
        (f"social.example/api/v1/streaming?access_token={SECRET}", "cannot be read"),
        (f"wss://social.example/subscribe?key={SECRET}", "does not belong"),
        (f"wss://social.example/{SECRET}", "no stream that watch knows"),
        ("ws://social.example/api/v1/streaming", "not sent unencrypted"),
        ("wss://social.example/api/v1/streaming?stream=direct", "Name one stream"),
        ("wss://social.example/api/v1/streaming?stream=hashtag", "needs &tag="),
        ("wss://social.example/api/v1/streaming?stream=hashtag&tag=#x", "without it"),
        ("wss://social.example/subscribe?cursor=12", "must be a time"),
    ],
)
def test_a_bad_address_is_refused_unrepeated(address, cause):
    with pytest.raises(InputError, match=cause) as error:
        service_at(address)  # It only checks, and opens nothing.
    assert SECRET not in str(error.value)


@given(st.lists(st.sampled_from([*"/:@?&=[]%. \nxé9", "::1", "/subscribe", mastodon.PATH, "tag"])))
def test_any_address_is_read_or_refused(parts):
    with suppress(InputError):
        assert service_at("wss://" + "".join(parts)).name.startswith("wss://")


def kept(rows, **options):
    rows = [{"id": f"p{n}", "taken": "2021-06-05 10:00"} | row for n, row in enumerate(rows)]
    data = "\n".join(map(json.dumps, rows)).encode()
    return [int(id[1:]) for id in read_lines(data, "", 1, Settings(**options)).items["id"]]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["storing"], [1]),
        (["*storing"], [0, 1]),
        (["stroom*"], [0]),
        ("cafe noord", [2]),
        (["#brand,停電"], [3, 4]),
        (["example", "(a|.)"], []),
    ],
)
def test_words(words, expected):
    texts = ["Stroomstoring!", "een STORING", "Café-Noord https://example.org", "東京で停電です"]
    rows = [*({"title": text} for text in texts), {"tags": "brand,rook"}, {}]
    assert kept(rows, containing=words) == expected


def test_languages():
    rows = [{"lang": "nl"}, {"lang": "pt-BR"}, {"langs": ["en", "nl"]}, {"lang": "fy-NL"}, {}]
    assert kept(rows, languages=["NL"]) == [0, 2]
    assert kept(rows, languages="pt,und") == [1, 4]
    assert kept([{}, {}], languages=["nl"]) == []
    for bad in ({"languages": ["Dutch"]}, {"containing": ["?"]}):
        with pytest.raises(InputError, match=r"--language|--word"):
            kept(rows, **bad)


@pytest.mark.slow
def test_filters_serve_files_as_they_do_servers(server, tmp_path):
    wanted = server.post(0, "storm op zee", lang="nl")
    server.post(1, "storm at sea")
    server.post(2, "zon op zee", lang="nl")
    (file := tmp_path / "posts.jsonl").write_text("".join(f"{text}\n" for _, text in server.log))
    for name, source in {"a": server.address, "b": file}.items():
        collection = eventlens.Collection(tmp_path / name)
        list(collection.watch(source, once=True, languages=["nl"], containing=["storm"]))
        assert collection.items().select(pl.col("id", "lang")).rows() == [(wanted, "nl")]


def test_a_source_that_states_no_language_is_told(tmp_path):
    (file := tmp_path / "posts.jsonl").write_text('{"taken": "2021-06-05", "title": "storm"}\n')
    collection, warnings = eventlens.Collection(tmp_path / "store"), []
    list(collection.watch(file, once=True, languages=["nl"], warn=warnings.append))
    assert ["states no language" in warning for warning in warnings] == [True]
