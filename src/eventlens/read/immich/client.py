"""Requests to one Immich server. The key goes to that server alone, and into no message."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import msgspec
import urllib3

from eventlens import __version__
from eventlens.base.errors import InputError
from eventlens.read.immich.replies import Asset, Failure, Found, Version

KEY_VARIABLE = "IMMICH_API_KEY"
OLDEST = (1, 135)  # The first that searches by album.
PAGE_SIZE = 1000  # The most that Immich allows.
THREADS = 4
RETRIES = urllib3.Retry(
    3,
    backoff_factor=1,
    status_forcelist=(408, 429, 502, 503, 504),
    allowed_methods=None,
    raise_on_status=False,
    retry_after_max=60,
)

Given = TypeVar("Given")
Result = TypeVar("Result")


class Missing(InputError):
    """Immich answers alike for what does not exist and for what this user may not see."""


class Failed(InputError):
    """The server's own fault."""


_ERRORS = {400: Missing, 404: Missing, 500: Failed}


class Client:
    def __init__(self, address: str) -> None:
        self.address = address
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not re.fullmatch(r"[!-~]+", self._key):
            raise InputError(
                f"set {KEY_VARIABLE} to a key from Immich's Account Settings, under API Keys"
            )
        self._headers = {"user-agent": f"eventlens/{__version__}"}
        self._pool = urllib3.PoolManager(
            maxsize=THREADS, timeout=urllib3.Timeout(connect=10, read=120)
        )
        # Asked without the key, so that a mistyped address does not get it.
        try:
            version = self.ask(Version, "GET", "/server/version")
        except Missing:
            raise InputError(f"{address}: no Immich server answers there") from None
        if (version.major, version.minor) < OLDEST:
            raise InputError(
                f"{address}: Immich {version.major}.{version.minor} is too old; "
                f"{OLDEST[0]}.{OLDEST[1]} or later is needed"
            )
        self._headers["x-api-key"] = self._key

    def close(self) -> None:
        self._pool.clear()

    def ask(self, reply: type[Result], method: str, path: str, body: Any = None) -> Result:
        try:
            return msgspec.json.decode(self.send(method, path, body), type=reply)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            cause = f"the reply is not that of Immich 1 to 3: {error}"
            raise InputError(self._message(method, path, cause)) from None

    def send(self, method: str, path: str, body: Any = None) -> bytes:
        # A second try at making an album could make two.
        once = (method, path) == ("POST", "/albums")
        try:
            response = self._pool.request(
                method,
                f"{self.address}/api{path}",
                json=body,
                headers=self._headers,
                redirect=False,
                retries=RETRIES.new(allowed_methods=["GET"]) if once else RETRIES,
            )
        except urllib3.exceptions.HTTPError as error:
            cause = f"no answer: {getattr(error, 'reason', None) or error}"
            raise InputError(self._message(method, path, cause)) from None
        if response.status < 300:
            return response.data
        kind = _ERRORS.get(response.status, InputError)
        raise kind(self._message(method, path, _cause(response)))

    def search(self, **filters: Any) -> Iterator[Asset]:
        """The assets of the user, and of partners on their timeline. None is locked."""
        # Oldest first, so that uploads meanwhile seldom shift the pages.
        query = filters | {"size": PAGE_SIZE, "order": "asc"}
        place: dict[str, Any] = {}
        visited = []
        while place not in visited:
            visited.append(place)
            page = self.ask(Found, "POST", "/search/metadata", query | place).assets
            yield from page.items
            if page.next_page:
                place = {"page": int(page.next_page)}
            elif page.next_cursor:
                place = {"cursor": page.next_cursor}
            else:
                return
        raise InputError(f"{self.address}: its pages of search results go round in a circle")

    def _message(self, method: str, path: str, cause: str) -> str:
        cause = cause.replace(self._key, "[key]")[:300]
        return f"{self.address}: {method} /api{path}: {cause}"


def in_threads(job: Callable[[Given], Result], each: Iterable[Given]) -> Iterator[Result]:
    """Results in order. The first error, or an interrupt, drops the jobs that wait."""
    with ThreadPoolExecutor(THREADS) as pool:
        yield from pool.map(job, each)


def _cause(response: urllib3.BaseHTTPResponse) -> str:
    if response.status < 400:
        target = response.headers.get("location", "").partition("?")[0]
        return f"it redirects to {target}, where the key is not sent. Give the final address."
    if response.status == 401:
        return f"the key in {KEY_VARIABLE} was refused"
    try:  # A 403 names the permission that the key lacks.
        return f"HTTP {response.status}: {msgspec.json.decode(response.data, type=Failure).message}"
    except (msgspec.DecodeError, UnicodeDecodeError):
        return f"HTTP {response.status}"
