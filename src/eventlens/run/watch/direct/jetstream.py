"""Bluesky's Jetstream. Both of its forms replay from the cursor, a time in microseconds."""

import time
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct
from msgspec.json import Decoder
from websockets.sync.client import ClientConnection
from websockets.typing import Subprotocol

from eventlens.base.errors import InputError
from eventlens.base.units import DAY_MICROSECONDS
from eventlens.read.streams.ledger import microseconds
from eventlens.run.watch.batches import Warn
from eventlens.run.watch.direct.address import Address
from eventlens.run.watch.direct.service import MESSAGE_BYTES, Message, receive

CURRENT_PATH = "/xrpc/network.bsky.jetstream.subscribeEvents"
# Each form's parameters, the one for collections first.
PATHS = {
    CURRENT_PATH: ("collections", "dids", "kinds", "cursor"),
    "/subscribe": ("wantedCollections", "wantedDids", "cursor"),
}
# Jetstream advises to go back a few seconds, so that no gap is left.
OVERLAP = 5_000_000
# Nothing marks the end of a replay, so this much quiet counts as one.
QUIET_SECONDS = 5.0
_POSTS = ["app.bsky.feed.post", "app.bsky.feed.repost"]
_PROFILE = "app.bsky.actor.profile"


class _Payload(Struct, rename="camel"):
    time: str | None = None
    witnessed_at: str | None = None


class _Frame(Struct):
    time_us: int | None = None
    payload: _Payload | None = None


_frame = Decoder(_Frame).decode


class Jetstream:
    token: str | None = None
    silence_seconds = 60.0
    advice = "Check the address."

    def __init__(self, address: Address) -> None:
        address.allow_only(PATHS[address.path])
        self.address, self._query = address, dict(address.query)
        self._started = time.time_ns() // 1000
        [*_, self._first] = self._query.pop("cursor", [str(self._started)])
        if not (self._first.isdecimal() and len(self._first) == 16):
            raise InputError("The address's cursor must be a time, in microseconds since 1970.")
        self.name = address.url("ws", address.path, self._query)
        self.subprotocols = [Subprotocol("xrpc.v1.json")] if address.path == CURRENT_PATH else None
        # Profiles tell who has turned private, and account events who has left.
        key = PATHS[address.path][0]
        self._query[key] = list(dict.fromkeys([*self._query.get(key, _POSTS), _PROFILE]))
        self._query.pop("kinds", None)
        self._query["maxMessageSizeBytes"] = [str(MESSAGE_BYTES)]

    def first_cursor(self) -> int:
        return int(self._first)

    def url(self, cursor: int) -> str:
        query = self._query | {"cursor": [str(cursor - OVERLAP)]}
        return self.address.url("ws", self.address.path, query)

    def messages(self, socket: ClientConnection, cursor: int, warn: Warn) -> Iterator[Message]:
        # The current form sends word of a gap itself.
        if not self.subprotocols and cursor < time.time_ns() // 1000 - DAY_MICROSECONDS:
            warn("resuming from over a day ago, which the server may no longer offer")
        heard = time.monotonic()
        while True:
            if not (text := receive(socket, 0.1)):
                yield Message(is_current=time.monotonic() - heard > QUIET_SECONDS)
            elif (at := _time_of(text)) is not None:
                yield Message(text, at or None, at >= self._started)
                heard = time.monotonic()
            else:  # Such as OutdatedCursor or ConsumerTooSlow.
                warn(f"the server says {text.decode(errors='replace')}")
                yield Message()


def _time_of(text: bytes) -> int | None:
    """None for a notice, and 0 for a damaged message, which the reader mends or reports."""
    with suppress(ValueError, RecursionError):
        frame = _frame(text)
        stated = frame.payload and (frame.payload.witnessed_at or frame.payload.time)
        return microseconds(stated) if stated else frame.time_us
    return 0
