"""Listen on an address and serve a store."""

import re
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from urllib.parse import quote

import uvicorn
from uvicorn.supervisors import Multiprocess

from eventlens.errors import InputError
from eventlens.store.snapshot import Snapshot, read
from eventlens.web.app import create_app
from eventlens.web.backend import Editable, Source
from eventlens.web.guard import is_loopback

PORT, PORTS_TRIED = 8315, 20
SHORTEST_TOKEN = 8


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
    if token is not None and not re.fullmatch(rf"[!-~]{{{SHORTEST_TOKEN},}}", token):
        raise InputError(f"a token takes {SHORTEST_TOKEN} or more ASCII characters, and no spaces")
    if tiles and not re.match(r"https?://(?=.*\{z\})(?=.*\{x\})(?=.*\{y\})", tiles):
        raise InputError("tiles takes an address such as https://tiles.example/{z}/{x}/{y}.png")
    if isinstance(data, Editable):
        read(data.store, Snapshot.load)
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        if token is None and not is_loopback(address):
            token = secrets.token_urlsafe(24)
        name = {"0.0.0.0": socket.gethostname(), "::": socket.gethostname()}.get(address, address)
        link = f"http://{f'[{name}]' if ':' in name else name}:{port}/"
        link += f"?token={quote(token, safe='')}" if token else ""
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
        if open:  # A browser in the terminal would not return.
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
        with suppress(KeyboardInterrupt):
            if workers > 1:
                Multiprocess(config, sockets=[listener]).run()
            else:
                uvicorn.Server(config).run([listener])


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
