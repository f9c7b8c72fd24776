import socket
import subprocess
import sys

import httpx
import polars as pl
import pytest
from fastapi.testclient import TestClient

from eventlens import Collection, InputError
from eventlens.web import server
from eventlens.web.app import create_app

TOKEN = "open-sesame"


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    collection = Collection(tmp_path_factory.mktemp("web") / "store")
    collection.add(pl.DataFrame({"id": ["a"], "user": ["u"], "taken": ["2021-05-01 14:00"]}))
    return collection


def client_of(collection, **options):
    return TestClient(create_app(collection, **options), "http://localhost", follow_redirects=False)


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((host, 200) for host in ("localhost", "LOCALHOST:80", "127.0.0.1:8315", "[::1]:8315")),
        *((host, 400) for host in ("", "site.example", "localhost.example", "127.0.0.1.example")),
    ],
)
def test_without_a_token_only_this_machines_names_are_answered(collection, host, status):
    response = client_of(collection).get("/api/overview", headers={"Host": host})
    assert response.status_code == status
    assert response.headers["x-content-type-options"] == "nosniff"
    assert response.headers["content-security-policy"].startswith("default-src 'self';")


@pytest.mark.parametrize("path", ["/", "/api/overview", "/openapi.json", "/static/index.html"])
def test_with_a_token_everything_needs_it(collection, path):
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
    client = client_of(collection)
    assert client.get("/static/%2e%2e/app.py").status_code == 404
    assert client.get("/docs").status_code == 404


def test_an_address_beyond_loopback_gets_a_token(collection, monkeypatch):
    links, apps = [], []
    monkeypatch.setattr(server, "is_loopback", lambda address: False)
    monkeypatch.setattr(server.uvicorn.Server, "run", lambda self, _: apps.append(self.config.app))
    collection.serve(port=0, announce=links.append)
    client = TestClient(apps[0](), "http://localhost")
    assert client.get("/api/overview").status_code == 401
    assert client.get(f"/api/overview?{links[0].partition('?')[2]}").json()["items"] == 1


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
            assert (
                httpx.get(f"{link}api/overview", timeout=60, trust_env=False).json()["items"] == 1
            )
        finally:
            process.terminate()
