"""Post alerts to an incoming webhook of Slack or Mattermost, from a thread of their own."""

import json
import re
import threading
import urllib.request
from collections.abc import Callable
from http.client import HTTPException
from typing import Generic, TypeVar
from urllib.parse import urlsplit

from eventlens.base.errors import InputError
from eventlens.run.watch.batches import Warn

T = TypeVar("T")

TIMEOUT, FIRST_PAUSE, LONGEST_PAUSE, LAST_CHANCE = 10.0, 1.0, 300.0, 10.0
# These answers are about one message, so sending it again cannot help.
REFUSED = (400, 413, 422)

# Mattermost has no switch that turns markup and mentions off, so their signs give way to others.
_SIGNS = str.maketrans(
    {"@": "＠", "#": "＃", "<": "‹", ">": "›", "[": "(", "]": ")", "&": "&amp;", "\\": "/"}
    | {"*": "∗", "_": "＿", "~": "∼", "`": "'", "|": "¦"}
)


def defuse(text: str) -> str:
    """One line in which neither service finds a mention, a link or markup."""
    text = re.sub(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+", " ", text).translate(_SIGNS)
    text = re.sub(r"(?<=[A-Za-z]):(?=\S)|:(?=/)", ": ", text)
    # Both make a link of a bare domain name.
    return re.sub(r"(?<=\S)\.(?=[^\W\d])|(?<=[wW]{3})\.(?=\w)", "[.]", text)


class Webhook(Generic[T]):
    """Sends what is `waiting` in order, and `settle`s each. No message here names the address."""

    def __init__(
        self, address: str, waiting: Callable[[], list[T]], settle: Callable[[T], None], warn: Warn
    ) -> None:
        self._address, self._waiting, self._settle, self._warn = address, waiting, settle, warn
        _check(address)
        # Without urllib's other handlers, no redirect is followed and no status raises.
        self._opener = urllib.request.OpenerDirector()
        self._opener.add_handler(urllib.request.ProxyHandler())
        self._opener.add_handler(urllib.request.HTTPHandler())
        self._opener.add_handler(urllib.request.HTTPSHandler())
        self._woken, self._ending, self._ended = (threading.Event() for _ in range(3))
        self._thread = threading.Thread(target=self._work, daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *error: object) -> None:
        self._ending.set()
        self.wake()
        self._thread.join(LAST_CHANCE)
        self._ended.set()
        self._thread.join()  # A request that is under way may yet succeed.
        if left := len(self._waiting()):
            self._warn(f"Alerts not yet sent to the webhook: {left}. The next watch sends them.")

    def wake(self) -> None:
        self._woken.set()

    def _work(self) -> None:
        pause, is_sent = FIRST_PAUSE, False
        while not self._ended.is_set():
            self._woken.clear()
            ending = self._ending.is_set()
            try:
                waiting = self._waiting()
                failure = self._send(waiting[0]) if waiting and not is_sent else None
                if waiting and not failure:
                    is_sent = True  # If the store is busy, only the settling is tried again.
                    self._settle(waiting[0])
                is_sent = False
            except (OSError, HTTPException, InputError) as error:
                # An error's own words may hold the address.
                failure = type(getattr(error, "reason", error)).__name__, 0
            if failure:
                cause, asked = failure
                wait = min(max(pause, asked), LONGEST_PAUSE)
                self._warn(f"The webhook failed ({cause}). Trying again in {wait:.0f} s.")
                self._ended.wait(wait)
                pause = 2 * wait
            elif waiting:
                pause = FIRST_PAUSE
            elif ending:
                return
            else:
                self._woken.wait()

    def _send(self, alert: T) -> tuple[str, int] | None:
        """The cause of a failure, and the seconds that the service asks us to wait."""
        body = {"text": defuse(str(alert)), "mrkdwn": False, "unfurl_links": False}
        request = urllib.request.Request(
            self._address, json.dumps(body).encode(), {"Content-Type": "application/json"}
        )
        with self._opener.open(request, timeout=TIMEOUT) as answer:
            status, asked = answer.status, answer.headers.get("Retry-After", "")
        if status in REFUSED:
            self._warn(f"The webhook refused an alert (status {status}), which is not sent again.")
        elif status // 100 != 2:
            return f"status {status}", int(asked[:9]) if asked.isdecimal() else 0
        return None


def _check(address: str) -> None:
    try:
        parts = urlsplit(address)
        host = (parts.hostname or "").encode("idna")
        fits = re.fullmatch(r"https?://[!-~]+", address) and host and parts.port != 0
    except ValueError:
        fits = False
    if not fits or parts.username:
        raise InputError("a webhook's address starts with https:// or http://, and has no user")
