import gzip
import socket
import threading
import time
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import eventlens
from eventlens.read.attach import attach_pictures
from eventlens.read.pictures import web
from eventlens.read.pictures.decode import content_id
from eventlens.read.pictures.download import DownloadOptions, download_pictures
from eventlens.read.pictures.pictures import Pictures
from tests.test_media_exports import jpeg
from tests.test_vision_attach import table

QUICK = DownloadOptions(allow_private=True, rate=1000, backoff=0, timeout=10)
PICTURE = jpeg(0)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.seen.append((self.path, time.monotonic(), self.headers["User-Agent"]))
        replies = self.server.replies.get(self.path) or [(200, {}, PICTURE)]
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        with suppress(OSError):
            reply(self) if callable(reply) else self.reply(*reply)

    def reply(self, status, headers, body):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """A server on loopback. No name is really looked up, and nothing else can be connected to."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.seen, server.replies, server.strays = [], {}, []
    server.names = {"127.0.0.1": [["127.0.0.1"]], "photos.test": [["127.0.0.1"]]}
    server.url = f"http://127.0.0.1:{server.server_port}"

    def resolve(host, port, *args, **kwargs):
        if not (answers := server.names.get(host)):
            raise socket.gaierror
        addresses = answers.pop(0) if len(answers) > 1 else answers[0]
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (a, port)) for a in addresses]

    def connect(address, *args, real=socket.create_connection):
        if address != server.server_address:
            server.strays.append(address)
            raise ConnectionRefusedError
        return real(address, *args)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(socket, "create_connection", connect)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()
    assert not server.strays


def cause(url, **options):
    return download_pictures([url], Pictures(None), replace(QUICK, **options))[1].get(url)


def test_rows_get_pictures_and_a_second_run_fetches_only_the_rest(server, tmp_path):
    server.replies = {
        "/moved": [(302, {"Location": "b"}, b"")],
        "/b": [(200, {}, jpeg(1))],
        "/late": [(404, {}, b""), (200, {}, jpeg(2))],
    }
    items = table(
        list("abcde"), url=[*(server.url + p for p in ("/a", "/a", "/moved", "/late")), None]
    )
    first, problems = attach_pictures(items, Pictures(tmp_path / "p.db"), download=QUICK)
    assert first["picture"].to_list() == [*(content_id(jpeg(n)) for n in (0, 0, 1)), None, None]
    assert problems["cause"].to_list() == ["download: HTTP 404", "it has no URL"]
    assert len(server.seen) == 4 and server.seen[0][2].startswith("eventlens/")
    second, _ = attach_pictures(items, Pictures(tmp_path / "p.db"), download=QUICK)
    assert second["picture"][3] == content_id(jpeg(2)) and second[:3].equals(first[:3])
    assert [path for path, *_ in server.seen[4:]] == ["/late"]


def test_retries_back_off_and_heed_retry_after(server):
    def breaks_off(handler):
        handler.reply(200, {"Content-Length": 9999, "Connection": "close"}, b"short")

    server.replies["/a"] = [(429, {"Retry-After": 1}, b""), breaks_off, (200, {}, PICTURE)]
    assert cause(f"{server.url}/a", backoff=0.1) is None
    times = [when for _, when, _ in server.seen]
    assert times[1] - times[0] >= 1 and times[2] - times[1] >= 0.2


@pytest.mark.parametrize(
    ("reply", "message", "requests"),
    [
        ((503, {"Retry-After": "soon"}, b""), "HTTP 503", 4),
        ((403, {}, b""), "HTTP 403", 1),
        ((429, {"Retry-After": 3600}, b""), "long rest", 1),
        ((200, {}, bytes(10_001)), "larger than 10,000", 1),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(bytes(1 << 20))), "larger than", 1),
        ((200, {}, b"<html>"), "not a picture", 1),
        ((302, {"Location": "/a"}, b""), "more than 5 redirects", 6),
        ((302, {"Location": "ftp://photos.test/a"}, b""), "not an http", 1),
        ((302, {"Location": "http://["}, b""), "not a valid URL", 1),
    ],
    ids=range(9),
)
def test_failures_name_their_cause(server, reply, message, requests):
    server.replies["/a"] = [reply]
    assert message in cause(f"{server.url}/a", max_bytes=10_000)
    assert len(server.seen) == requests


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX: ", b"HTTP/1.1 200 OK\r\n\r\n"])
def test_a_trickle_is_ended(server, start):
    def trickle(handler):
        handler.close_connection = True
        handler.wfile.write(start)
        while True:
            handler.wfile.write(b"x")
            time.sleep(0.02)

    server.replies["/a"] = [trickle]
    assert cause(f"{server.url}/a", timeout=0.2, retries=0) == "took too long"


def test_a_hosts_rate_and_concurrency(server):
    busy, counts = [], []

    def slow(handler):
        busy.append(handler)
        counts.append(len(busy))
        time.sleep(0.05)
        busy.remove(handler)
        handler.reply(200, {}, PICTURE)

    server.replies = {f"/{n}": [slow] for n in range(8)}
    download_pictures([server.url + path for path in server.replies], Pictures(None), QUICK)
    assert len(counts) == 8 and max(counts) <= 2
    start = time.monotonic()
    urls = [f"{server.url}/quick{n}" for n in range(5)]
    download_pictures(urls, Pictures(None), replace(QUICK, rate=10))
    assert server.seen[-1][1] - start >= 0.4


def test_a_failing_host_is_left_alone(server):
    server.replies = {f"/{n}": [(500, {}, b"")] for n in range(50)}
    _, causes = download_pictures([server.url + p for p in server.replies], Pictures(None), QUICK)
    assert len(causes) == 50 and len(server.seen) <= web.MAX_FAILURES + 8


def test_https_does_not_fall_back_to_plain_text(server):
    assert "no secure connection" in cause(server.url.replace("http", "https"), timeout=2)


def test_which_addresses_are_public():
    private = (
        "127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 ::"
        " fe80::1%1 fd00::1 fec0::1 ff0e::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1::"
    )
    assert not [address for address in private.split() if web.is_public(address)]
    assert all(map(web.is_public, ["93.184.216.34", "2606:2800::1", "64:ff9b::5db8:d822"]))


def test_loopback_is_refused_by_default(server):
    urls = [server.url, f"https://photos.test:{server.server_port}/a"]
    _, causes = download_pictures(urls, Pictures(None), DownloadOptions())
    assert ["private address" in causes[url] for url in urls] == [True, True]
    assert not server.seen


def test_each_redirect_and_each_look_up_is_checked(server, monkeypatch):
    monkeypatch.setattr(web, "is_public", lambda address: address == "127.0.0.1")
    server.names |= {"inner.test": [["10.0.0.5"]], "fickle.test": [["127.0.0.1"], ["10.0.0.5"]]}
    server.replies["/a"] = [(302, {"Location": "http://inner.test/"}, b"")]
    assert "private address" in cause(f"{server.url}/a", allow_private=False)
    fickle = f"http://fickle.test:{server.server_port}/b"
    assert cause(fickle, allow_private=False) is None
    assert "private address" in cause(fickle, allow_private=False)


@pytest.mark.parametrize("url", ["file:///a.jpg", "a.jpg", "http://", "data:image/png,x"])
def test_only_web_urls_are_fetched(url):
    assert cause(url) == "not an http or https URL"


def test_detect_downloads_only_when_asked(server):
    rows = table(["a"], url=[f"{server.url}/a"]).select("id", "taken", "url")
    eventlens.detect(rows)
    assert "private address" in eventlens.detect(rows, download=True).problems["cause"][0]
    assert not server.seen
    found = eventlens.detect(rows, download=True, allow_private=True)
    assert found.items["picture"].to_list() == [content_id(PICTURE)]


@pytest.mark.parametrize("name", ["photo_unavailable.png", "photo_unavailable_l.gif?v=2"])
def test_flickrs_placeholder_is_a_missing_photo(server, name):
    server.replies["/gone.jpg"] = [(302, {"Location": f"/pw/images/{name}"}, b"")]
    assert cause(f"{server.url}/gone.jpg") == "the photo is no longer available"
    assert len(server.seen) == 1


def test_a_placeholder_that_was_stored_is_asked_for_again(server):
    urls, pictures = [f"{server.url}/flickr/{name}" for name in "abc"], Pictures(None)
    for url, id in zip(urls, ["same", "same", "own"], strict=True):
        pictures.remember(url, "downloaded", f'{{"id": "{id}"}}')
    server.replies["/flickr/a"] = [(302, {"Location": "/photo_unavailable.png"}, b"")]
    ids, causes = download_pictures(urls, pictures, QUICK)
    assert (ids, list(causes)) == ({urls[1]: content_id(PICTURE), urls[2]: "own"}, urls[:1])
