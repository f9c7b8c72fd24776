"""A server on the loopback, and a browser to visit it."""

import shutil
import socket
import threading
from contextlib import contextmanager

import pytest
import uvicorn
from fastapi.testclient import TestClient

from eventlens.present.web.app import create_app

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on the PATH")
TOKEN = "open-sesame"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


def client_for(data, **options):
    """A program that knows the server's token."""
    return TestClient(create_app(data, token=TOKEN, **options), "http://localhost", headers=BEARER)


@contextmanager
def serving(make_collection):
    """The address of a served collection, which may need that address to be made."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        site = f"http://127.0.0.1:{listener.getsockname()[1]}"
        app = create_app(make_collection(site), token=TOKEN)
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none"))
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield site
        finally:
            server.should_exit = True
            thread.join()
