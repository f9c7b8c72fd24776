"""A polite HTTP client that keeps to public addresses."""

import ipaddress
import re
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import HTTPError, InvalidHeader, NewConnectionError, SSLError
from urllib3.util import Url, parse_url

from eventlens import __version__

if TYPE_CHECKING:
    from eventlens.read.pictures.download import DownloadOptions

MAX_REDIRECTS = 5
MAX_PAUSE = 120
"""Seconds. A host that asks for a longer rest is left alone until the next run."""
MAX_FAILURES = 20
"""Failed attempts in a row, after which a host is left alone too."""

_HEADERS = {"User-Agent": f"eventlens/{__version__}", "Accept": "image/*,video/*;q=0.8,*/*;q=0.1"}
_WORTH_RETRYING = {408, 425, 429, 500, 502, 503, 504}
# Flickr answers for a deleted or private photo with a redirect to a picture that says so.
_PLACEHOLDER = re.compile(r"/(photo|video)_unavailable(_\w+)?\.\w+$")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


class Refused(Exception):
    """The URL gives no picture in this run. The message is the cause."""


class _Setback(Exception):
    """Another attempt may work."""


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(ip.packed[-4:]) if ip in _NAT64 else None
        if inner := ip.ipv4_mapped or ip.sixtofour or translated:
            return is_public(str(inner))
        if ip.is_site_local:
            return False
    return ip.is_global and not (ip.is_multicast or ip.is_reserved)


class _Connection(HTTPConnection):
    def __init__(self, *args: Any, options: "DownloadOptions", **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._options = options

    def _new_conn(self) -> socket.socket:
        """Connect to the very address that was checked, as a second look-up could differ."""
        try:
            found = socket.getaddrinfo(self.host.strip("[]"), self.port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError) as error:
            raise NewConnectionError(self, "its host name was not found") from error
        addresses = [str(entry[4][0]) for entry in found]
        if not (self._options.allow_private or all(map(is_public, addresses))):
            raise Refused("leads to a private address, and those are not allowed")
        for address in addresses:
            with suppress(OSError):
                return socket.create_connection((address, self.port), self._options.timeout)
        raise NewConnectionError(self, "its host does not answer")

    def getresponse(self) -> Any:
        # A socket's timeout starts again with each byte, so would not end headers that trickle.
        timer = threading.Timer(self._options.timeout, _hang_up, [self.sock])
        timer.start()
        try:
            return super().getresponse()
        finally:
            timer.cancel()


class _SecureConnection(_Connection, HTTPSConnection):
    pass


class _Pool(urllib3.HTTPConnectionPool):
    ConnectionCls: Any = _Connection


class _SecurePool(urllib3.HTTPSConnectionPool):
    ConnectionCls: Any = _SecureConnection


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


class _Host:
    """Spaces out and counts the requests to one host."""

    def __init__(self, options: "DownloadOptions") -> None:
        self.failures = 0
        self._gap = 1 / options.rate
        self._seats = threading.Semaphore(options.per_host)
        self._lock = threading.Lock()
        self._next = 0.0

    def pause(self, seconds: float) -> None:
        with self._lock:
            self._next = max(self._next, time.monotonic() + seconds)

    @contextmanager
    def turn(self, stop: threading.Event) -> Iterator[None]:
        with self._seats:
            while wait := self._claim():
                if stop.wait(wait):
                    raise Refused("the download was stopped")
            yield

    def _claim(self) -> float:
        """Take the next turn if it has come, or else tell the seconds until it does."""
        with self._lock:
            wait = max(0.0, self._next - time.monotonic())
            if wait > max(MAX_PAUSE, self._gap):
                raise Refused("its host asks for a long rest; run again later")
            if self.failures >= MAX_FAILURES:
                raise Refused("its host keeps failing; run again later")
            if not wait:
                self._next = time.monotonic() + self._gap
            return wait


class Client:
    """Several threads may share one."""

    def __init__(self, options: "DownloadOptions") -> None:
        self._options = options
        self._hosts: dict[str | None, _Host] = {}
        self._pools = urllib3.PoolManager(64, maxsize=options.per_host, timeout=options.timeout)
        pools: dict[str, Any] = {
            "http": partial(_Pool, options=options),
            "https": partial(_SecurePool, options=options),
        }
        self._pools.pool_classes_by_scheme = pools
        self._stop = threading.Event()

    def close(self) -> None:
        self._stop.set()
        self._pools.clear()

    def get(self, url: str) -> bytes:
        base = ""
        for _ in range(MAX_REDIRECTS + 1):
            try:
                target = parse_url(urljoin(base, url))
            except ValueError as error:
                raise Refused("not a valid URL") from error
            if target.scheme not in ("http", "https") or not target.host:
                raise Refused("not an http or https URL")
            if _PLACEHOLDER.search(target.path or ""):
                raise Refused("the photo is no longer available")
            answer = self._persist(target)
            if isinstance(answer, bytes):
                return answer
            base, url = target.url, answer
        raise Refused(f"more than {MAX_REDIRECTS} redirects")

    def _persist(self, target: Url) -> bytes | str:
        host = self._hosts.setdefault(target.host, _Host(self._options))
        for attempt in range(self._options.retries + 1):
            if attempt and self._stop.wait(self._options.backoff * 2 ** (attempt - 1)):
                break
            try:
                with host.turn(self._stop):
                    answer = self._ask(target, host)
            except SSLError as error:
                raise Refused(f"no secure connection: {error}") from error
            except (_Setback, HTTPError, OSError) as error:
                host.failures += 1
                cause = _cause(error)
            else:
                host.failures = 0
                return answer
        raise Refused(cause)

    def _ask(self, target: Url, host: _Host) -> bytes | str:
        """The body, or the place that the host redirects to."""
        deadline = time.monotonic() + self._options.timeout
        response = self._pools.request(
            "GET", target.url, headers=_HEADERS, retries=False, redirect=False,
            preload_content=False,
        )  # fmt: skip
        try:
            if location := response.get_redirect_location():
                return location
            if response.status in _WORTH_RETRYING:
                with suppress(InvalidHeader, ValueError):
                    host.pause(urllib3.Retry().get_retry_after(response) or 0)
                raise _Setback(f"HTTP {response.status}")
            if response.status != 200:
                host.failures = 0
                raise Refused(f"HTTP {response.status}")
            return self._body(response, deadline)
        finally:
            response.close()  # A body read to its end has already given its connection back.
            response.release_conn()

    def _body(self, response: urllib3.BaseHTTPResponse, deadline: float) -> bytes:
        limit, body = self._options.max_bytes, bytearray()
        while len(body) + (response.length_remaining or 0) <= limit:
            if time.monotonic() > deadline or self._stop.is_set():
                raise TimeoutError
            if not (piece := response.read1(1 << 16, decode_content=True)):
                return bytes(body)
            body += piece
        raise Refused(f"larger than {limit:,} bytes")


def _cause(error: Exception) -> str:
    if isinstance(error, _Setback | NewConnectionError):
        return str(error).rpartition(": ")[2]
    is_slow = isinstance(error, TimeoutError | urllib3.exceptions.TimeoutError)
    return "took too long" if is_slow else "the connection broke"
