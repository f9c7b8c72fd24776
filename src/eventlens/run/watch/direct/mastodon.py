"""Mastodon's streaming API. It replays nothing, so the matching timeline fills each gap.

The cursor is a status id: the milliseconds since 1970, and 16 further bits.
"""

import os
import re
import time
import urllib.request
from collections.abc import Iterator
from contextlib import suppress
from http.client import HTTPException, HTTPResponse
from urllib.parse import quote

from msgspec import Raw, Struct
from msgspec.json import Decoder
from websockets.sync.client import ClientConnection
from websockets.typing import Subprotocol

from eventlens.base.errors import InputError
from eventlens.read.streams.ledger import microseconds
from eventlens.run.watch.batches import Warn
from eventlens.run.watch.direct import service
from eventlens.run.watch.direct.address import TOKEN, Address, Parameters, parse_address
from eventlens.run.watch.direct.service import MESSAGE_BYTES, Message, pause_after, receive

PATH = "/api/v1/streaming"
SERVER = "EVENTLENS_MASTODON_SERVER"
# A status gets its id before it waits in the server's queues, so a lower id can come later.
OVERLAP = 60_000 << 16
PAGE = 40
_STREAM = re.compile(r"public(:local|:remote)?(:media)?|hashtag(:local)?|list|user")
_FLAGS = {"local": "local", "remote": "remote", "media": "only_media"}


class _Frame(Struct):
    event: str | None = None
    payload: object = None
    status: int | None = None  # Of an error.


class _Status(Struct):
    id: int


_frame, _page = Decoder(_Frame).decode, Decoder(list[Raw]).decode
_status = Decoder(_Status, strict=False).decode


class _RateLimitError(OSError):
    def __init__(self, reset: str | None) -> None:
        super().__init__("the server asks to slow down")
        self.seconds = 0.0
        with suppress(ValueError):
            self.seconds = min(microseconds(reset or "") / 1e6 - time.time(), 300)


class _NoTimelineError(Exception):
    pass


class Mastodon:
    subprotocols: list[Subprotocol] | None = None
    silence_seconds = 300.0
    advice = (
        f"Set {TOKEN} to a user's token that may read, and use the host that the server names "
        "under configuration.urls.streaming in /api/v2/instance."
    )

    def __init__(self, address: Address) -> None:
        address.allow_only(("stream", "tag", "list"))
        in_path = address.path.removeprefix(PATH).strip("/").replace("/", ":")
        query = {"stream": [in_path or "public"]} | address.query
        self._timeline, self._flags = _timeline_of(query)
        self.address, self.name = address, address.url("ws", PATH, query)
        self._api = parse_address(os.environ[SERVER]) if os.environ.get(SERVER) else address
        self.token = os.environ.get(TOKEN, "").strip() or None
        if self.token and not re.fullmatch(r"[\w.~+/=-]+", self.token, re.ASCII):
            raise InputError(f"{TOKEN} holds characters that no token has")
        if self.token and not all(one.is_secure or one.is_loopback for one in (address, self._api)):
            raise InputError(f"{TOKEN} is not sent unencrypted: use wss:// and https://")
        # With no handler for redirects, the token can reach no other host.
        self._web = urllib.request.OpenerDirector()
        self._web.add_handler(urllib.request.ProxyHandler({} if self._api.is_loopback else None))
        self._web.add_handler(urllib.request.HTTPHandler())
        self._web.add_handler(urllib.request.HTTPSHandler())
        self._web.addheaders = [("User-Agent", "eventlens")]
        if self.token:
            self._web.addheaders.append(("Authorization", f"Bearer {self.token}"))

    def first_cursor(self) -> int:
        return time.time_ns() // 1_000_000 << 16

    def url(self, cursor: int) -> str:
        return self.name

    def messages(self, socket: ClientConnection, cursor: int, warn: Warn) -> Iterator[Message]:
        """Pages take turns with live messages, which move the cursor only once the gap is full."""
        after, newest, is_current = max(cursor - OVERLAP, 0), 0, False
        due, failures = 0.0, 0
        while True:
            is_due = not is_current and time.monotonic() >= due
            text = receive(socket, 0 if is_due else 0.1)
            if text and (id := _new_id(text, warn)) is not None:
                newest = max(newest, id)
                yield Message(text, newest if is_current and newest else None, is_current)
            elif not is_due:
                yield Message(is_current=is_current)
            else:
                try:
                    page = self._page_after(after)
                except _NoTimelineError as error:
                    warn(
                        f"{self._api.server} gives no timeline ({error}), so posts from between "
                        f"connections are missing. If the server has another host, set {SERVER}."
                    )
                    page = []
                except (OSError, HTTPException) as error:
                    failures += 1
                    limit = error.seconds if isinstance(error, _RateLimitError) else 0
                    pause = max(pause_after(failures), limit)
                    warn(f"catching up goes on in {pause:.0f} s: {error}")
                    due = time.monotonic() + pause
                    continue
                for after, status in page:
                    yield Message(status, after if after > cursor else None)
                # A short page is not the last, as the server may have left statuses out.
                is_current, failures = not page or 0 < newest <= after, 0
                newest = max(newest, after) if is_current and page else newest

    def _page_after(self, after: int) -> list[tuple[int, bytes]]:
        """The next statuses with their ids, the oldest first."""
        query = self._flags | {"min_id": [str(after)], "limit": [str(PAGE)]}
        url = self._api.url("http", self._timeline, query)
        reply: HTTPResponse
        with self._web.open(url, timeout=service.TIMEOUT_SECONDS) as reply:
            if reply.status == 429:
                raise _RateLimitError(reply.headers["X-RateLimit-Reset"])
            if reply.status >= 500 or reply.status in (206, 408):  # 206: it is being rebuilt.
                raise OSError(f"HTTP {reply.status}")
            if reply.status != 200:
                raise _NoTimelineError(f"HTTP {reply.status}")
            body = reply.read(MESSAGE_BYTES)
            if reply.length and len(body) < MESSAGE_BYTES:
                raise OSError("the page was cut short")
        try:
            page = sorted((_status(status).id, bytes(status)) for status in _page(body))
        except (ValueError, RecursionError):
            raise _NoTimelineError("its answer is no page of Mastodon's statuses") from None
        return [(id, status) for id, status in page if id > after]


def _timeline_of(query: Parameters) -> tuple[str, Parameters]:
    """The path and the parameters of the timeline that holds what a stream brings."""
    if any(len(values) > 1 for values in query.values()) or not _STREAM.fullmatch(
        stream := query["stream"][0]
    ):
        raise InputError(
            "Name one stream: public, public:local, public:remote (each also with :media), "
            "hashtag, hashtag:local, list or user."
        )
    kind, *flags = stream.split(":")
    path = {"public": "public", "user": "home", "hashtag": "tag", "list": "list"}[kind]
    if path in ("tag", "list"):
        if path not in query:
            raise InputError(f"The stream {stream} needs &{path}=... in its address.")
        path += "/" + quote(query[path][0], safe="")
    return f"/api/v1/timelines/{path}", {_FLAGS[flag]: ["true"] for flag in flags}


def _new_id(text: bytes, warn: Warn) -> int | None:
    """The id of a new status, 0 for any other event, and None for what is no event."""
    try:
        frame = _frame(text)
    except (ValueError, RecursionError):
        return 0  # The reader reports it.
    if not frame.event:
        said = f"the server says {text.decode(errors='replace')}"
        if not frame.status:
            warn(said)
            return None
        # The subscription has failed, though the server leaves the connection open.
        raise InputError(said) if 400 <= frame.status < 500 else OSError(said)
    with suppress(ValueError, RecursionError):  # The reader reports a bad status.
        if frame.event == "update" and isinstance(frame.payload, str):
            return _status(frame.payload).id
    return 0
