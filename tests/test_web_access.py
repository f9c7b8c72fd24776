import re
import socket
import subprocess
import sys
from pathlib import Path
from queue import Queue
from urllib.parse import urlsplit
from urllib.request import url2pathname

import httpx
import polars as pl
import pytest
from browsing import BEARER, TOKEN, client_for
from fastapi.testclient import TestClient

from eventlens import Collection, InputError
from eventlens.present.web import server
from eventlens.present.web.app import create_app
from eventlens.present.web.token import kept_token


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    collection = Collection(tmp_path_factory.mktemp("web") / "store")
    collection.add(pl.DataFrame({"id": ["a"], "user": ["u"], "taken": ["2021-05-01 14:00"]}))
    return collection


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "eventlens.present.web.token.user_state_path", lambda *_, **__: tmp_path / "state"
    )
    return tmp_path / "state"


def client_of(collection, token):
    return TestClient(create_app(collection, token=token), follow_redirects=False)


@pytest.mark.parametrize("path", ["/", "/api/overview", "/openapi.json", "/static/index.html"])
def test_everything_needs_the_token(collection, path):
    client = client_of(collection, token=TOKEN)
    assert client.get(path).status_code == 401
    assert client.get(path, params={"token": "sésame"}).status_code == 401
    assert client.get(path, headers={"Authorization": f"Bearer {TOKEN}x"}).status_code == 401
    assert client.get(path, headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200


def test_the_link_trades_its_token_for_a_cookie(collection):
    client = client_of(collection, token=TOKEN)
    response = client.get("/events/1", params={"n": 5, "token": TOKEN})
    assert response.headers["location"] == "/events/1?n=5"
    assert "HttpOnly" in response.headers["set-cookie"]
    assert "SameSite" in response.headers["set-cookie"]
    assert client.get("/api/overview").status_code == 200


def test_only_the_pages_own_files_are_static(collection):
    client = client_for(collection)
    assert client.get("/static/%2e%2e/app.py").status_code == 404
    assert client.get("/docs").status_code == 404


def test_loopback_asks_for_a_private_token_that_survives_restarts(collection, monkeypatch):
    links, apps = [], []
    monkeypatch.setattr(server.uvicorn.Server, "run", lambda self, _: apps.append(self.config.app))
    collection.serve(port=0, announce=links.append)
    collection.add(pl.DataFrame({"id": ["a"], "user": ["u"], "taken": ["2021-05-01 14:00"]}))
    collection.serve(port=0, announce=links.append)
    file = collection.store / "token"
    assert {link.partition("?token=")[2] for link in links} == {file.read_text().strip()}
    assert file.stat().st_mode & 0o777 == 0o600
    client = TestClient(apps[0](), "http://localhost", follow_redirects=False)
    assert client.get("/api/overview").status_code == 401
    assert client.post("/api/edits", json={"kind": "undo"}).status_code == 401
    assert client.get(f"/api/overview?{links[0].partition('?')[2]}").json()["items"]


def test_no_application_is_made_without_a_token(collection):
    with pytest.raises(InputError, match="token"):
        create_app(collection, token="")


@pytest.mark.parametrize(
    ("text", "mode"), [(b"seen-by-all", 0o644), (b"", 0o600), (b"\xff", 0o600)]
)
def test_an_exposed_or_damaged_token_is_replaced(tmp_path, text, mode):
    (tmp_path / "token").write_bytes(text)
    (tmp_path / "token").chmod(mode)
    token, file = kept_token(tmp_path)
    assert len(token) == 32 and file.read_text().strip() == token
    assert file.stat().st_mode & 0o777 == 0o600 and list(tmp_path.iterdir()) == [file]


def test_copies_and_unwritable_stores_keep_their_tokens_with_the_user(tmp_path, state):
    # Permissions do not stop root, whereas a folder in the file's place does.
    (tmp_path / "store" / "token").mkdir(parents=True)
    kept = [kept_token(served) for served in (tmp_path / "store", "photos", "posts")]
    assert kept == [kept_token(served) for served in (tmp_path / "store", "photos", "posts")]
    assert len({token for token, _ in kept}) == 3
    assert all(state in file.parents for _, file in kept)


def test_with_nowhere_to_write_there_is_still_a_token(state):
    state.write_text("")
    token, file = kept_token("photos")
    assert len(token) == 32 and file is None


def test_the_browser_is_sent_to_a_private_file(collection, monkeypatch):
    links, opened, files = [], Queue(), []

    def run(self, sockets):
        address = opened.get(timeout=30)
        assert TOKEN not in address
        files.append(Path(url2pathname(urlsplit(address).path)))
        assert files[0].stat().st_mode & 0o777 == 0o600 and links[0] in files[0].read_text()

    monkeypatch.setattr("webbrowser.open", opened.put)
    monkeypatch.setattr(server.uvicorn.Server, "run", run)
    collection.serve(port=0, token=TOKEN, open=True, announce=links.append)
    assert not files[0].exists()


def test_two_servers_of_one_host_keep_their_own_cookies(collection):
    one, other = client_of(collection, TOKEN), client_of(collection, "another-token")
    one.get("/", params={"token": TOKEN})
    other.cookies = one.cookies
    assert other.get("/").status_code == 401
    other.get("/", params={"token": "another-token"})
    one.cookies = other.cookies
    assert one.get("/").status_code == other.get("/").status_code == 200


def test_a_browser_without_the_token_gets_a_form(collection):
    client = client_of(collection, TOKEN)
    page = client.get("/", params={"q": '"><b>', "token": "wrong"}, headers={"Accept": "text/html"})
    assert page.status_code == 401 and "not this server's token" in page.text
    assert re.findall(r'<input.*? name="(\w+)"', page.text) == ["q", "token"]
    assert "<b>" not in page.text and str(collection.store) not in page.text
    policy = client.get("/", headers=BEARER).headers["content-security-policy"]
    assert policy.startswith("default-src 'self';")


def test_bad_options_are_refused(collection):
    with pytest.raises(InputError, match="token"):
        collection.serve(token="")
    with pytest.raises(InputError, match="tiles"):
        collection.serve(tiles="https://tiles.example/")
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="listen"):
        collection.serve(port=taken.getsockname()[1])


def test_the_command_serves_at_the_link_that_it_prints(collection):
    command = [sys.executable, "-m", "eventlens", "serve", "--store", collection.store, "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            link = process.stdout.readline().split()[-1]
            assert link.startswith("http://127.0.0.1:")
            file = Path(process.stdout.readline().partition(" from ")[2].strip())
            address = f"{link.partition('?')[0]}api/overview"
            with httpx.Client(timeout=60, trust_env=False) as client:
                assert client.get(address).status_code == 401
                bearer = {"Authorization": f"Bearer {file.read_text().strip()}"}
                assert client.get(address, headers=bearer).json()["items"]
        finally:
            process.terminate()
