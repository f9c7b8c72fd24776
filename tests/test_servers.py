"""The contract of both backends, and publishing, against real servers. See docs/architecture.md."""

import io
import logging
import os
import re
import secrets
import select
import shutil
import socket
import socketserver
import sqlite3
import subprocess
import sys
import threading
import traceback
import zipfile
from contextlib import suppress
from datetime import datetime, timedelta
from unittest import mock

import httpx
import numpy as np
import polars as pl
import pytest
from browsing import client_for
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from test_web_stories import NEWS, POSTS, make_store, story_of
from typer.testing import CliRunner

from eventlens import Collection, InputError, Servers
from eventlens.cli.commands import app
from eventlens.read.pictures import extra
from eventlens.run.editor import Key

pytestmark = pytest.mark.slow

PARIS, SUVA, TOKYO = (48.857, 2.352), (-18.14, 178.44), (35.68, 139.69)
OCCASIONS = [
    (2010, PARIS, 6, "Fête des Lumières", "lanterns,candles,fetedeslumieres"),
    (2011, PARIS, 3, "Fête des Lumières", "lanterns,candles,fetedeslumieres"),
    (2012, PARIS, 2, None, "fetedeslumieres"),
    (2013, PARIS, 2, "Evening glow", "lanterns,candles"),
    (2014, PARIS, 2, "Fête des Lumières", "lanterns,candles,fetedeslumieres"),
    (2015, TOKYO, 2, "東京の花火大会", None),
    (2016, SUVA, 2, "Regatta", "sailing"),
    (2017, (-16.8, -179.98), 2, "Straße der Spiele", "sailing"),
    (1969, (None, None), 2, "Праздник весны", "$where,a.b"),
]
PASSWORD = "hunter2secret"


def fill(store, occasions=OCCASIONS):
    rows = [
        (
            f"{year}-{user}-{n}",
            f"u{year}-{user}",
            datetime(year, 6, 8, 20, 3 * n + user),
            *at,
            *text,
        )
        for year, at, users, *text in occasions
        for user in range(users)
        for n in range(6)
    ]
    collection = Collection(store)
    columns = ["id", "user", "taken", "lat", "lon", "title", "tags"]
    table = pl.DataFrame(rows, columns, orient="row", infer_schema_length=None)
    url = pl.when(id="2010-3-5").then(pl.lit("https://example.org/cover.jpg"))
    collection.add(table.with_columns(url=url))
    return collection


def client_of(data):
    return client_for(data)


def get(client, path, **parameters):
    response = client.get(f"/api/{path}", params=parameters or None)
    assert response.status_code == 200, response.text
    return response.json()


def years(client, **parameters):
    return [int(event["start"][:4]) for event in get(client, "events", **parameters)["events"]]


def event_of(collection, year):
    return collection.events(since=str(year), until=str(year))["id"][0]


def rounded(value):
    if isinstance(value, dict):
        return {key: rounded(each) for key, each in value.items()}
    if isinstance(value, list):
        return [rounded(each) for each in value]
    return round(value, 6) if isinstance(value, float) else value


# Like a large store, a copy knows when an event starts and ends, and not when it pauses.
@mock.patch("eventlens.query.search.moments.is_large", lambda db: True)
def assert_same_answers(collection, servers, *more):
    paths = [
        "overview",
        "types?all=1",
        "timeline",
        "map",
        "now",
        "series",
        "cameras",
        "cameras?limit=2&offset=1",
        "series?limit=0",
        *(f"{path}?level=stories" for path in ("types", "timeline", "map")),
        *more,
    ]
    for sort in ("relevance", "start", "items", "users"):
        paths += [f"events?all=1&sort={sort}", f"stories?all=1&sort={sort}"]
    for story in collection.stories(all=True)["id"]:
        paths += [f"stories/{story}{part}" for part in ("", "/items", "/summary?n=3", "/parts")]
        paths += [f"events?story={story}"]
    own, copy = client_of(collection), client_of(servers)
    paths += [f"series/{one['id']}" for one in get(own, "series")["series"]]
    for event in collection.events(all=True)["id"]:
        key = get(own, f"events/{event}/items")["items"][0]["key"]
        parts = ["", "/items", "/summary?n=3", "/parts", "/series", f"/items/{key}/why"]
        paths += [f"events/{event}{part}" for part in parts]
    for path in paths:
        copied, stored = (rounded(get(client, path)) for client in (copy, own))
        if path == "now":  # Real time goes on between the two.
            assert abs(copied.pop("idle") - stored.pop("idle")) < 60
        if path == "overview":
            stored["has_pictures"] = False
        assert copied == stored, path
    assert get(copy, "edits")["edits"] == get(own, "edits")["edits"]


@pytest.fixture(scope="module")
def addresses():
    # Not the usual variables, which may name servers that are in use.
    if not (given := os.environ.get("EVENTLENS_TEST_SERVERS")):
        pytest.skip("EVENTLENS_TEST_SERVERS names no servers: see docs/architecture.md")
    return dict(zip(("mongodb", "opensearch"), given.split(), strict=True))


@pytest.fixture(scope="module")
def new_servers(addresses):
    made = []

    def make():
        made.append(Servers(f"test-{secrets.token_hex(6)}", **addresses))
        return made[-1]

    yield make
    for link in (servers.connect() for servers in made):
        link.db.client.drop_database(link.db)
        link.search.indices.delete(index=link.index("*"))


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    return fill(tmp_path_factory.mktemp("servers") / "store")


@pytest.fixture
def own(collection, tmp_path):
    return Collection(shutil.copytree(collection.store, tmp_path / "store"))


@pytest.fixture(scope="module")
def published(collection, new_servers):
    collection.publish(servers := new_servers())
    return servers


@pytest.fixture(scope="module", params=["collection", "published"])
def client(request):
    return client_of(request.getfixturevalue(request.param))


class Relay(socketserver.ThreadingTCPServer):
    """Stands before a server, and hangs up on everyone while it is `down`."""

    daemon_threads, down = True, False

    def __init__(self, address):
        super().__init__(("127.0.0.1", 0), None)
        front, port = address.rsplit(":", 1)
        self.target, self.address = ("127.0.0.1", int(port)), f"{front}:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def finish_request(self, near, _):
        with suppress(OSError), socket.create_connection(self.target) as far:
            while True:
                for side in select.select([near, far], [], [])[0]:
                    if self.down or not (data := side.recv(1 << 16)):
                        return
                    (far if side is near else near).sendall(data)


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ({"q": "FeteDesLumières"}, {2010, 2011, 2012, 2013, 2014}),
        ({"q": "花火"}, {2015}),
        ({"q": "火"}, {2015}),
        ({"q": "STRASSE"}, {2017}),
        ({"q": "ПРАЗДНИК"}, {1969}),
        ({"q": "sailing OR lanterns"}, set()),
        ({"q": 'terms:* "(/.*/ {"$ne": 1}'}, set()),
        ({"q": '"*'}, set()),
        ({"q": "$where"}, {1969}),
        ({"q": " ".join(chr(0x4E00 + n) for n in range(250))}, set()),
        ({"from": "2016"}, {2016, 2017}),
        ({"to": "1970"}, {1969}),
        ({"bbox": "170,-30,190,0"}, {2016, 2017}),
        ({"near": "-17,179.9,50"}, {2017}),
        ({"near": "Tokyo", "q": "2015"}, {2015}),
        ({"min_users": 3}, {2010, 2011}),
        ({"min_items": 19, "audience": "social"}, {2010}),
    ],
)
def test_queries_and_filters(client, asked, expected):
    assert set(years(client, **asked)) == expected
    assert get(client, "events", **asked, limit=0)["total"] == len(expected)
    for path, rows, count in [("timeline", "bins", "events"), ("types", "types", "count")]:
        counted = get(client, path, **asked, bins=1)[rows]
        assert sum(row[count] for row in counted) == len(expected)
    points = get(client, "map", **asked)["points"]
    assert sum(point["events"] for point in points) == len(expected - {1969})


def test_related_events_follow_the_direct_ones_from_page_to_page(client):
    found = get(client, "events", q="fete des lumieres")
    assert [event["match"] for event in found["events"]] == 4 * ["direct"] + ["related"]
    assert [sorted(pair) for pair in found["expansion"]] == [["candles", "lanterns"]]
    assert found["events"][-1]["via"] == found["expansion"]
    paged = [years(client, q="fete des lumieres", limit=2, offset=at) for at in (0, 2, 4, 10**15)]
    assert [year for page in paged for year in page] == years(client, q="fete des lumieres")
    assert paged[0][0] == 2010


def test_a_related_event_brings_its_story(client):
    found = get(client, "stories", q="fete des lumieres")
    assert [story["match"] for story in found["stories"]] == 4 * ["direct"] + ["related"]
    assert found["stories"][0]["start"][:4] == "2010" and found["total"] == 5


def test_suggestions(client):
    assert get(client, "suggest", q="lant")["suggestions"] == ["lanterns"]
    assert "Fête des Lumières" in get(client, "suggest", q="fete des l")["suggestions"]


@given(st.text(max_size=12))
def test_any_text_is_a_query(client, text):
    assert get(client, "events", q=text)["total"] <= len(OCCASIONS)
    assert len(get(client, "suggest", q=text)["suggestions"]) <= 8


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("events/999", 404),
        ("stories/s999", 404),
        ("events/1/items/99999", 404),
        ("series/$ne", 404),
        ("events?type=nonsense", 400),
        ("events?near=91,0", 400),
        ("events?from=2012&to=2011", 400),
    ],
)
def test_mistakes(client, path, status):
    assert client.get(f"/api/{path}").status_code == status


def test_the_copy_answers_as_the_store_does_and_refuses_edits(collection, published):
    assert collection.series()
    assert_same_answers(collection, published, "timeline?from=2011&to=2016&bins=7")
    copy = client_of(published)
    refusal = copy.post("/api/edits", json={"kind": "rename", "event": 1, "name": "x"})
    assert refusal.status_code == 403 and "publish again" in refusal.text
    assert get(copy, "edits")["read_only"]


def test_only_changes_are_sent_and_removals_reach_both_servers(own, new_servers):
    link = (servers := new_servers()).connect()
    assert own.publish(servers).written["items"] == own.items().height
    assert not +own.publish(servers).written
    own.edit.rename(event_of(own, 2016), "Zeppelin day")
    assert +own.publish(servers).written == {"events": 1, "stories": 1, "edits": 1}

    fill(own.store, [(2005, TOKYO, 2, "An earlier fair", None)])
    assert own.publish(servers).written["items"] == 12

    gone, merged = event_of(own, 2015), [event_of(own, 2016), event_of(own, 2017)]
    own.remove(users=["u2015-0", "u2015-1"])
    own.edit.merge(*merged)
    own.edit.hide("2010-0-0")
    own.edit.cover("2010-3-5")
    done = own.publish(servers)
    assert done.removed["items"] == 13 and done.removed["events"] == 2
    assert not link.db.items.find_one({"id": {"$in": ["2010-0-0", "2015-0-0"]}})
    assert link.count("items", {"match_all": {}}) == done.held["items"]
    assert link.count("items", {"match": {"title": "花火"}}) == 0
    assert link.count("items", {"match": {"title": "regatta"}}) == 12
    assert client_of(servers).get(f"/api/events/{gone}").status_code == 404
    assert_same_answers(own, servers, *(f"events/{id}" for id in merged), "events?q=花火")

    link.db.items.delete_one({})
    link.search.indices.delete(index=link.index("events"))
    assert client_of(servers).get("/api/events").status_code == 503
    assert +own.publish(servers).written == {"items": 1, "events": done.held["events"]}


def test_stories_are_published_and_follow_edits(tmp_path, new_servers):
    collection, servers = make_store(tmp_path), new_servers()
    collection.publish(servers)
    filters = ["q=gondolas", "q=varnholt+2022", "q=duomo+kites", "min_events=2", "kind=trip"]
    paths = [f"{level}?{asked}&sort=start" for asked in filters for level in ("stories", "events")]
    assert_same_answers(collection, servers, *paths, "map?level=stories&q=duomo")
    copy, trip = client_of(servers), story_of(collection, "2021", "2021")
    assert 0 < get(copy, "events", story=trip)["events"][0]["confidence"] <= 1
    assert servers.connect().db.items.count_documents({"reply_to": {"$ne": None}}) == len(NEWS)
    assert "Gondolas" in copy.get(f"/api/stories/{trip}/share/story").text

    kites = story_of(collection, "2019", "2019")
    collection.edit.merge(trip, kites)
    collection.edit.rename(trip, "Zeppelin tour")
    collection.remove(users=[f"{word}{n}" for _, word in NEWS for n in range(POSTS)])
    assert collection.publish(servers).removed["stories"] == 2
    assert get(copy, f"stories/{kites}")["events"] == 4
    assert "Varnholt" not in str(list(servers.connect().db.stories.find()))
    assert_same_answers(collection, servers, "stories?q=zeppelin", *paths)


def test_pictures_are_served_without_their_files_and_erased_with_their_items(
    tmp_path, new_servers, monkeypatch
):
    monkeypatch.setattr(extra, "is_installed", lambda name: name == "basic")
    (folder := tmp_path / "Trip").mkdir()
    for n in range(6):
        cells = np.random.default_rng(min(n, 4)).integers(0, 256, (9, 12, 3), np.uint8)
        (exif := Image.Exif()).get_ifd(0x8769)[0x9003] = f"2021:05:01 14:0{n}:00"
        Image.fromarray(cells).resize((400, 300)).save(folder / f"{n}.jpg", exif=exif)
    collection, servers = Collection(tmp_path / "store"), new_servers()
    collection.add(folder)
    assert collection.publish(servers).held["pictures"] == 6
    assert_same_answers(collection, servers)
    copy = client_of(servers)
    items = get(copy, "events/1/items")["items"]
    assert items[-1]["copies"] == 2
    thumbnail = client_of(collection).get(items[0]["thumb"]).content
    assert copy.get(items[0]["thumb"]).content == copy.get(items[0]["full"]).content == thumbnail
    assert "data:image" in copy.get("/api/events/1/share/story").text
    assert (
        len(zipfile.ZipFile(io.BytesIO(copy.get("/api/events/1/share/xmp").content)).filelist) >= 6
    )
    assert tmp_path.name not in str(list(servers.connect().db.items.find()))
    collection.edit.hide(Key(items[0]["key"]))
    done = collection.publish(servers)
    assert done.removed["pictures"] == 1 and done.written["pictures"] == 0
    assert copy.get(items[0]["thumb"]).status_code == 404


def test_what_is_happening_now(tmp_path, new_servers):
    posts = [
        {"id": n, "user": f"u{n % 4}", "taken": f"2021-05-01 14:{n:02}", "title": "Harbour fire"}
        for n in range(20)
    ]
    pl.DataFrame(posts).write_ndjson(tmp_path / "posts.jsonl")
    collection, servers = Collection(tmp_path / "store"), new_servers()
    list(collection.watch(tmp_path / "posts.jsonl", once=True))
    collection.publish(servers)
    assert get(client_of(servers), "now")["events"]
    assert_same_answers(collection, servers)


def test_a_name_holds_one_store(collection, tmp_path, new_servers):
    other, link = fill(tmp_path / "other", OCCASIONS[-3:]), (servers := new_servers()).connect()
    link.db.orders.insert_one({})
    with pytest.raises(InputError, match="another program"):
        collection.publish(servers, replace=True)
    link.db.orders.drop()
    collection.publish(servers)
    with pytest.raises(InputError, match="another store"):
        other.publish(servers)
    link.db.client.drop_database(link.db)
    with pytest.raises(InputError, match="another store"):
        other.publish(servers)
    other.publish(servers, replace=True)
    assert_same_answers(other, servers)


def test_a_later_publish_ends_an_earlier_one(collection, new_servers):
    servers = new_servers()
    slow = Collection(collection.store, progress=lambda step: collection.publish(servers))
    with pytest.raises(InputError, match="taken over"):
        slow.publish(servers)
    assert len(years(client_of(servers))) == len(OCCASIONS)


@pytest.mark.parametrize("server", ["MongoDB", "OpenSearch"])
def test_a_server_that_goes_down_loses_nothing(
    collection, new_servers, addresses, server, monkeypatch
):
    monkeypatch.setattr("eventlens.present.servers.connection.CONNECT_SECONDS", 1)
    with Relay(addresses[server.lower()]) as relay:
        servers = Servers(new_servers().name, **addresses | {server.lower(): relay.address})

        def cut(step):
            relay.down |= step.startswith("publishing events")

        with pytest.raises(ConnectionError, match=f"{server} at 127.0.0.1:.* does not answer"):
            Collection(collection.store, progress=cut).publish(servers)
        relay.down, copy = False, client_of(servers)
        assert copy.get("/api/overview").status_code == 503
        written = collection.publish(servers).written
        assert (written["items"], written["events"]) == (0, len(OCCASIONS))
        relay.down = True
        assert copy.get("/api/events").status_code == 503
        relay.down = False
        assert len(years(copy)) == len(OCCASIONS)
        relay.shutdown()


def test_busy_documents_are_sent_again_and_refused_ones_are_reported(own, new_servers, monkeypatch):
    link = (servers := new_servers()).connect()
    bulk, calls = link.search.bulk, []

    def busy_at_first(body, **options):
        calls.append(body)
        if len(calls) > 2:
            return bulk(body=body, **options)
        return {"items": [{"index": {"status": 429}} for _ in body.splitlines()[::2]]}

    monkeypatch.setattr("eventlens.present.servers.targets.FIRST_PAUSE", 0)
    monkeypatch.setattr(link.search, "bulk", busy_at_first)
    assert own.publish(servers).held["items"] == link.count("items", {"match_all": {}})
    assert calls[0] == calls[2]

    own.edit.rename(1, "Zeppelin")
    link.search.indices.put_settings(index=link.index("events"), body={"blocks.write": True})
    with pytest.raises(ConnectionError, match=r"document 1 of events.*block"):
        own.publish(servers)
    link.search.indices.put_settings(index=link.index("events"), body={"blocks.write": False})
    own.publish(servers)
    assert years(client_of(servers), q="zeppelin") == [1969]


def test_a_huge_event_a_huge_text_and_a_huge_term(tmp_path, new_servers):
    count, start = 1700, datetime(2020, 1, 1)
    rows = pl.DataFrame({"taken": [start + timedelta(seconds=n) for n in range(count)]})
    rows = rows.with_columns(user=pl.lit("a"), lat=1.0, lon=1.0, title=pl.lit("Marathon"))
    collection, servers = Collection(tmp_path / "store"), new_servers()
    collection.add(rows.with_columns(url=pl.lit("https://example.org/" + "x" * 10_000)))
    long = {"user": "é" * 20_000, "taken": start, "url": "https://example.org/" + "x" * (17 << 20)}
    collection.add(pl.DataFrame([long]))
    with sqlite3.connect(collection.store / "eventlens.db") as db:
        db.execute("UPDATE events SET terms = terms || ' ' || ?", ["é" * 20_000])
    db.close()
    assert collection.publish(servers).shortened["items"] == 1
    [event] = get(client_of(servers), "events", q="marathon")["events"]
    page = get(client_of(servers), f"events/{event['id']}/items", offset=count - 1)
    assert page["total"] == event["items"] >= count


def test_paging_passes_the_window(own, new_servers):
    link = (servers := new_servers()).connect()
    own.publish(servers)
    from eventlens.present.servers.targets import MongoTarget, SearchTarget

    row = link.db.events.find_one({}) | {"terms": "x"}
    many = pl.DataFrame([row | {"_id": n, "lat": 0.0, "lon": 0.0} for n in range(100, 10_200)])
    many = many.with_columns(items=pl.col("_id"), reach=None, place=None, kind=None)
    MongoTarget(link, "events").write(many, {})
    (index := SearchTarget(link, "events")).write(many, {})
    index.refresh()
    page = get(client_of(servers), "events", sort="items", offset=9_999, limit=3)
    assert [event["id"] for event in page["events"]] == [200, 199, 198]
    assert page["total"] == 10_100 + len(OCCASIONS)
    assert own.publish(servers).removed["events"] == 10_100


def test_too_many_clauses_are_the_querys_fault(published):
    from eventlens.present.servers.translation import having
    from eventlens.query.search.index import Term, any_of

    wide = any_of(Term(f"w{n}") for n in range(1100))
    with pytest.raises(InputError, match="too many words"), published.connect() as link:
        link.count("events", having(wide))


def test_passwords_are_never_shown(collection, published, addresses, caplog, monkeypatch):
    monkeypatch.setattr("eventlens.present.servers.connection.CONNECT_SECONDS", 1)
    caplog.set_level(logging.DEBUG)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for server, address in addresses.items():
            scheme, host = address.split("://")
            wrong = [f"{PASSWORD}@127.0.0.1:{closed.getsockname()[1]}", f"{PASSWORD}@127.0.0.1:x"]
            wrong += [f"{PASSWORD}{sign}x@{host}" for sign in "/@#?"]
            wrong += [f"{PASSWORD}{end}@{host}" for end in ("", "%", ":x") if server == "mongodb"]
            for rest in wrong:
                given = addresses | {server: f"{scheme}://me:{rest}"}
                with pytest.raises((InputError, ConnectionError)) as caught:
                    collection.publish(Servers(published.name, **given))
                assert PASSWORD not in "".join(traceback.format_exception(caught.value))
    given = addresses | {"opensearch": addresses["opensearch"].replace("//", f"//me:{PASSWORD}@")}
    variables = {f"EVENTLENS_{name.upper()}": address for name, address in given.items()}
    command = ["publish", published.name, "--store", str(collection.store)]
    result = CliRunner().invoke(app, command, env=variables)
    assert result.exit_code == 0 and PASSWORD not in result.output + caplog.text
    files = (file for file in collection.store.rglob("*") if file.is_file())
    assert not any(PASSWORD.encode() in file.read_bytes() for file in files)


def test_several_processes_serve_with_no_store(
    published, addresses, tmp_path, tmp_path_factory, monkeypatch
):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    command = [sys.executable, "-m", "eventlens", "serve", "--published", published.name]
    command += ["--workers=2", "--port=0", *(f"--{name}={url}" for name, url in addresses.items())]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = re.search(r"http\S+", server.stdout.readline())[0]
            answer = httpx.get(link.replace("?", "api/events?"), timeout=120, trust_env=False)
            assert answer.json()["total"] == len(OCCASIONS)
        finally:
            server.terminate()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["publish", "My Photos"], "a copy's name"),
        (["publish", "photos"], "set EVENTLENS_MONGODB"),
        (
            ["publish", "a", "--mongodb=mongodb://[::1]", "--opensearch=http://me@[::1]"],
            "no password",
        ),
        (["serve", "--workers", "2"], "go with --published"),
        (["serve", "--published", "a", "--store", "b"], "not both"),
    ],
)
def test_commands_name_what_is_missing(arguments, message):
    pytest.importorskip("pymongo")
    result = CliRunner().invoke(app, arguments, env={"EVENTLENS_MONGODB": None})
    assert result.exit_code == 2 and message in result.output
