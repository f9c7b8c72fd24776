"""Keep a connection up in a thread, and hand over its messages with their cursor."""

import logging
import sqlite3
import threading
import time
from collections import deque

from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from eventlens.base.errors import InputError
from eventlens.base.settings import Settings
from eventlens.run.watch import lines
from eventlens.run.watch.batches import Batch, Warn
from eventlens.run.watch.direct import jetstream, mastodon, service
from eventlens.run.watch.direct.address import EXAMPLES, parse_address
from eventlens.run.watch.direct.service import MESSAGE_BYTES, Message, Service, pause_after
from eventlens.run.watch.feed import recall, remember

# So many of the latest messages, or up to twice as many, are known if they come again.
KNOWN_MESSAGES = 100_000
ONCE_TRIES = 5
# The library's own logger would show the token among the headers when a program logs at DEBUG.
_NO_LOG = logging.Logger("websockets", logging.CRITICAL + 1)


def service_at(text: str) -> Service:
    address = parse_address(text)
    if address.path in jetstream.PATHS:
        return jetstream.Jetstream(address)
    if f"{address.path}/".startswith(f"{mastodon.PATH}/"):
        return mastodon.Mastodon(address)
    raise InputError(f"The address is of no stream that watch knows. Write {EXAMPLES}.")


class Connection:
    """The thread reads ahead up to one batch. Beyond that, the server has to wait."""

    def __init__(
        self, server: Service, options: Settings, db: sqlite3.Connection, warn: Warn, once: bool
    ) -> None:
        self._server, self._options, self._warn, self._once = server, options, warn, once
        self._key = f"cursor {server.name}"
        if recall(db, self._key) is None:  # Saved now, as a kill may come before the first batch.
            remember(db, self._key, server.first_cursor())
        self._cursor: int = recall(db, self._key)
        self._buffer, self._line = bytearray(), 1
        self._known: set[int] = set()
        self._known_before: set[int] = set()
        self._warnings: deque[str] = deque(maxlen=100)
        self._error: Exception | None = None
        self._failures, self._has_connected = 0, False
        self._room, self._closed = threading.Condition(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def take(self, stopping: bool) -> Batch | None:
        """Also when `stopping`, as Mastodon would not send its deletes again."""
        if stopping:
            self.close()
        with self._room:
            data, cursor, error = bytes(self._buffer), self._cursor, self._error
            self._buffer.clear()
            self._room.notify()
        while self._warnings:
            self._warn(self._warnings.popleft())
        if not data:
            if error:
                raise error
            return None
        reading = lines.read_batch(data, self._server.name, self._line, self._options)
        self._line += data.count(b"\n")
        return Batch(reading, {self._key: cursor})

    def is_over(self, once: bool) -> bool:
        return not (self._thread.is_alive() or self._buffer or self._warnings or self._error)

    def close(self) -> None:
        with self._room:
            self._closed.set()
            self._room.notify()

    def _run(self) -> None:
        try:
            while not self._closed.is_set() and (cause := self._attempt()):
                self._failures += 1
                if self._once and self._failures >= ONCE_TRIES:
                    raise InputError(cause)
                pause = pause_after(self._failures)
                self._tell(f"{cause}; connecting again in {pause:.0f} s")
                self._closed.wait(pause)
        except InputError as error:
            self._error = InputError(self._shown(str(error)))
        except Exception as error:  # A fault of ours must end the watch, not leave it deaf.
            self._error = error

    def _attempt(self) -> str | None:
        """One connection. Gives the reason to make another, if there is one."""
        server = self._server
        try:
            # The library drops the token if it is redirected to another host or port.
            with connect(
                server.url(self._cursor),
                additional_headers={"Authorization": f"Bearer {server.token}"}
                if server.token
                else None,
                subprotocols=server.subprotocols,
                proxy=None if server.address.is_loopback else True,
                open_timeout=service.TIMEOUT_SECONDS,
                ping_interval=service.TIMEOUT_SECONDS,
                ping_timeout=service.TIMEOUT_SECONDS,
                close_timeout=1,
                max_size=MESSAGE_BYTES,
                logger=_NO_LOG,
            ) as socket:
                self._has_connected = True
                return self._listen(socket)
        except InvalidStatus as error:
            status = error.response.status_code
            is_refusal = status < 500 and status not in (408, 429)
            # An address that has worked is likely to work again, but a revoked token is not.
            if status == 401 or (is_refusal and not self._has_connected):
                raise InputError(f"refused with HTTP {status}. {server.advice}") from None
            return f"HTTP {status}"
        except (OSError, EOFError, WebSocketException) as error:
            return f"no connection ({error})"

    def _listen(self, socket: ClientConnection) -> str | None:
        heard = time.monotonic()
        for message in self._server.messages(socket, self._cursor, self._tell):
            if message.text:
                self._keep(message)
                heard = time.monotonic()
            if self._closed.is_set() or (self._once and message.is_current):
                break
            if time.monotonic() - heard > self._server.silence_seconds:
                if not self._once:  # A stream that is only quiet must not be left for long.
                    self._failures = 0
                return f"nothing came for {self._server.silence_seconds:.0f} s"
        return None

    def _keep(self, message: Message) -> None:
        """A repeat is left out, or it could undo the edit that followed it."""
        mark = hash(message.text)
        if mark in self._known or mark in self._known_before:
            return
        if len(self._known) >= KNOWN_MESSAGES:
            self._known_before, self._known = self._known, set()
        self._known.add(mark)
        self._failures = 0
        with self._room:
            while len(self._buffer) >= lines.BATCH_BYTES and not self._closed.is_set():
                self._room.wait()
            if not self._closed.is_set():
                self._buffer += message.text.replace(b"\n", b" ").replace(b"\r", b" ") + b"\n"
                self._cursor = message.cursor or self._cursor

    def _tell(self, text: str) -> None:
        self._warnings.append(self._shown(text))

    def _shown(self, text: str) -> str:
        """A server's words may quote the token, or steer a terminal."""
        text = text.replace(self._server.token, "(token)") if self._server.token else text
        return f"{self._server.name}: {''.join(c if c.isprintable() else ' ' for c in text[:400])}"
