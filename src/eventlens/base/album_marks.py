"""How the readers know what `albums` wrote, so that it never counts as evidence."""

import re
from collections.abc import Iterable

LEDGER = ".eventlens-albums.json"
"""The file at the top of a tree of albums."""
ROOT = "eventlens"
"""The keyword above ours, as in eventlens|STORY|EVENT."""


def is_own_keyword(nested: str) -> bool:
    return nested.startswith((f"{ROOT}|", f"{ROOT}/"))


def own_words(nested: Iterable[str]) -> set[str]:
    """The flat keywords that are ours. Photo tools make one of each level of a `nested` one."""
    return {word for path in nested if is_own_keyword(path) for word in re.split("[|/]", path)}
