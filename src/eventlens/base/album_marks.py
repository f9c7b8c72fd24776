"""How the readers know what `albums` wrote, so that it never counts as evidence."""

import re
from collections.abc import Iterable
from hashlib import blake2s

LEDGER = ".eventlens-albums.json"
"""The file at the top of a tree of albums."""
ROOT = "eventlens"
"""The keyword above ours, as in eventlens|STORY|EVENT."""
_TOOLKIT = re.compile(rb'xmptk="eventlens (\w+)(?: \w+)?"')


def is_own_keyword(nested: str) -> bool:
    return nested.startswith((f"{ROOT}|", f"{ROOT}/"))


def own_words(nested: Iterable[str]) -> set[str]:
    """The flat keywords that are ours. Photo tools make one of each level of a `nested` one."""
    return {word for path in nested if is_own_keyword(path) for word in re.split("[|/]", path)}


def seal(packet: bytes) -> bytes:
    """Put a digest of the packet in the toolkit's name, which is `eventlens INPUTS` so far."""
    digest = blake2s(packet, digest_size=8).hexdigest().encode()
    return _TOOLKIT.sub(lambda found: b'xmptk="eventlens %s %s"' % (found[1], digest), packet, 1)


def sealed_inputs(packet: bytes) -> str | None:
    """What we made this sidecar from. None if it is not ours, or was changed since."""
    found = _TOOLKIT.search(packet)
    if found and seal(_TOOLKIT.sub(rb'xmptk="eventlens \1"', packet, 1)) == packet:
        return found[1].decode()
    return None
