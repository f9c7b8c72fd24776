"""A story's id is its number after an "s", so that it cannot be taken for an event's."""

import re

PREFIX = "s"


def story_id(number: int) -> str:
    return f"{PREFIX}{number}"


def story_number(id: object) -> int | None:
    """None if `id` is not a story's."""
    found = re.fullmatch(PREFIX + "([0-9]{1,18})", str(id))
    return int(found[1]) if found else None
