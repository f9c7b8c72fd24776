"""Clock offsets as people write and read them, such as +1h30m."""

import re
from datetime import timedelta

from eventlens.base.errors import InputError
from eventlens.base.units import DAY, HOUR, MINUTE

_UNITS = {"d": DAY, "h": HOUR, "m": MINUTE, "s": 1}
_NUMBER = r"([0-9]{1,12}(?:\.[0-9]+)?)"
_NAMES = ("d(?:ays?)?", "h(?:rs?|ours?)?", "m(?:ins?|inutes?)?", "s(?:ecs?|econds?)?")
_WITH_UNITS = re.compile("".join(f"(?:{_NUMBER} ?{name} ?)?" for name in _NAMES))
_LIKE_A_CLOCK = re.compile(r"()([0-9]{1,9})[:h]([0-5][0-9])(?::([0-5][0-9]))?")
LONGEST_OFFSET = 3000 * 366 * DAY


def parse_offset(given: str | timedelta) -> int:
    """In seconds."""
    if isinstance(given, timedelta):
        return round(given.total_seconds())
    text = " ".join(str(given).lower().replace("−", "-").split())
    size = text[1:].lstrip() if text.startswith(("+", "-")) else text
    if size == "0":
        return 0
    match = size and (_WITH_UNITS.fullmatch(size) or _LIKE_A_CLOCK.fullmatch(size))
    if not match:
        raise InputError(
            f"{given!r} is no clock offset. Write what to add to the camera's times in days, "
            "hours, minutes and seconds, such as +1h30m, -365d or +01:30; or 0, or auto"
        )
    parts = zip(match.groups(), _UNITS.values(), strict=True)
    seconds = round(sum(float(count or 0) * unit for count, unit in parts))
    if seconds > LONGEST_OFFSET:
        raise InputError(f"the clock offset {given!r} is over 3,000 years")
    return -seconds if text.startswith("-") else seconds


def format_offset(seconds: int) -> str:
    text, rest = "", abs(seconds)
    for letter, unit in _UNITS.items():
        count, rest = divmod(rest, unit)
        text += f"{count}{letter}" if count else ""
    return f"{'-' if seconds < 0 else '+'}{text}" if text else "0"
