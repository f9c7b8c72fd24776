"""Check a server's address. No error repeats it, as it may hold a secret."""

import ipaddress
import re
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import parse_qs, urlencode, urlsplit

from eventlens.base.errors import InputError

EXAMPLES = (
    "wss://HOST/xrpc/network.bsky.jetstream.subscribeEvents or wss://HOST/subscribe for "
    "Jetstream, and wss://HOST/api/v1/streaming?stream=public for Mastodon"
)
TOKEN = "EVENTLENS_MASTODON_TOKEN"
_NO_SECRETS = f"A token or password does not belong in an address: set {TOKEN}."

Parameters = dict[str, list[str]]


@dataclass(frozen=True)
class Address:
    is_secure: bool
    server: str  # With its port.
    is_loopback: bool
    path: str
    query: Parameters

    def url(self, scheme: str, path: str, query: Parameters) -> str:
        start = f"{scheme}{'s' * self.is_secure}://{self.server}{path}"
        return f"{start}?{urlencode(query, doseq=True, safe=':*')}" if query else start

    def allow_only(self, names: Collection[str]) -> None:
        if self.query.keys() - names:
            raise InputError(f"This address takes only {', '.join(names)}. {_NO_SECRETS}")


def is_address(source: object) -> bool:
    """Also a mistyped one, which must not be repeated as the name of a missing file."""
    return bool(re.match(r"(?i)\s*(ws|http)s?:/", str(source))) or "/api/v1/streaming?" in str(
        source
    )


def parse_address(text: str) -> Address:
    try:
        parts = urlsplit(text.strip())
        host, _ = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        host = ""
    if host and "@" in parts.netloc:
        raise InputError(_NO_SECRETS)
    if not (
        host and parts.scheme in ("ws", "wss", "http", "https") and re.fullmatch(r"[\w.:-]+", host)
    ):
        raise InputError(f"The address cannot be read. Write {EXAMPLES}.")
    if "#" in text:
        raise InputError("An address cannot hold a #. Write a hashtag without it.")
    server = (f"[{host}]" if ":" in host else host) + (f":{parts.port}" if parts.port else "")
    query = parse_qs(parts.query)
    is_secure = parts.scheme in ("wss", "https")
    return Address(is_secure, server, _is_loopback(host), parts.path.rstrip("/"), query)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
