"""Listen on an address and serve a store."""

import logging
import re
import socket
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from html import escape
from urllib.parse import quote

import uvicorn
from uvicorn.supervisors import Multiprocess

from eventlens.base.errors import InputError
from eventlens.present.web.app import create_app
from eventlens.present.web.backend import Editable, Source
from eventlens.present.web.token import (
    Served,
    check_token,
    kept_token,
    private_paths,
    write_private,
)
from eventlens.store.snapshot import NoStoreError, Snapshot, read

PORT, PORTS_TRIED = 8315, 20
TILES = r"https?://(?=.*\{z\})(?=.*\{x\})(?=.*\{y\})(?:[^{}]|\{[zxy]\})*"


def serve(
    data: Editable | Source,
    host: str,
    port: int | None,
    announce: Callable[[str], None],
    *,
    token: str | None,
    tiles: str | None,
    open: bool,
    read_only: bool,
    workers: int = 1,
) -> None:
    if token is not None:
        check_token(token)
    if tiles and not re.fullmatch(TILES, tiles):
        raise InputError("tiles takes an address such as https://tiles.example/{z}/{x}/{y}.png")
    if isinstance(data, Editable):
        try:
            read(data.store, Snapshot.load)
        except NoStoreError:
            logging.getLogger(__name__).warning(
                "There is no store at %s yet. The pages fill once `watch` or `detect` makes it.",
                data.store,
            )
    served = data.store if isinstance(data, Editable) else data.name
    token = token or kept_token(served)[0]
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        name = {"0.0.0.0": socket.gethostname(), "::": socket.gethostname()}.get(address, address)
        link = f"http://{f'[{name}]' if ':' in name else name}:{port}/"
        link += f"?token={quote(token, safe='')}"
        app = partial(create_app, data, token=token, tiles=tiles, read_only=read_only)
        config = uvicorn.Config(
            app,
            factory=True,
            workers=workers,
            log_level="warning",
            access_log=False,  # It would hold the token.
            ws="none",
            timeout_graceful_shutdown=3,
        )
        announce(link)
        with _opening(link, served) if open else nullcontext(), suppress(KeyboardInterrupt):
            if workers > 1:
                Multiprocess(config, sockets=[listener]).run()
            else:
                uvicorn.Server(config).run([listener])


@contextmanager
def _opening(link: str, served: Served) -> Iterator[None]:
    """All users see a browser's command line, so it gets a private file that leads to `link`."""
    page = f'<!doctype html><meta http-equiv="refresh" content="0;url={escape(link)}">'
    # Not among temporary files, which a browser in a sandbox cannot see.
    path = next((p for p in private_paths(served, ".open.html") if write_private(p, page)), None)
    if path:  # A browser in the terminal would not return.
        threading.Thread(
            target=webbrowser.open, args=[path.resolve().as_uri()], daemon=True
        ).start()
    else:
        logging.getLogger(__name__).warning("No private file can be written. Open the link above.")
    try:
        yield
    finally:
        if path:
            path.unlink(missing_ok=True)


def _listen(host: str, port: int | None) -> socket.socket:
    """On `port`, or else on the first free one from `PORT` up."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for choice in range(PORT, PORT + PORTS_TRIED) if port is None else [port]:
        try:
            listener = socket.create_server((host, choice), family=family, backlog=2048)
        except (OSError, OverflowError) as error:
            cause = getattr(error, "strerror", error)
        else:
            # Connections inherit this. Without it, each answer's body waits 40 ms for an ACK.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise InputError(f"cannot listen on {host}, port {choice}: {cause}")
