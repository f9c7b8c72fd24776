"""What a connection needs to know of the service at its other end."""

import random
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from websockets.sync.client import ClientConnection
from websockets.typing import Subprotocol

from eventlens.run.watch.batches import Warn
from eventlens.run.watch.direct.address import Address

MESSAGE_BYTES = 4 << 20
TIMEOUT_SECONDS = 20.0
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 60.0


class Message(NamedTuple):
    """An empty `text` only shows that the connection is being looked after."""

    text: bytes = b""
    # Where to resume once this is stored. None leaves the cursor where it was.
    cursor: int | None = None
    # Whether all that the server had when the watch began has now come.
    is_current: bool = False


class Service(Protocol):
    address: Address
    name: str  # The items' source. It holds no secret.
    token: str | None
    subprotocols: list[Subprotocol] | None
    silence_seconds: float  # After so long with no message, a new connection is tried.
    advice: str  # For a user whom the server refuses.

    def first_cursor(self) -> int: ...

    def url(self, cursor: int) -> str: ...

    def messages(self, socket: ClientConnection, cursor: int, warn: Warn) -> Iterator[Message]:
        """All from `cursor` on, and an empty one whenever it has waited a moment in vain."""


def receive(socket: ClientConnection, seconds: float) -> bytes:
    try:
        return socket.recv(seconds, decode=False)
    except TimeoutError:
        return b""


def pause_after(failures: int) -> float:
    """It doubles, and varies so that a server's clients do not all come back at once."""
    return min(FIRST_PAUSE * 2 ** min(failures - 1, 20), LONGEST_PAUSE) * random.uniform(0.5, 1)
