"""Times such as -1h, which count back from a store's present moment."""

from collections.abc import Callable
from datetime import datetime, timedelta

from eventlens.base.errors import InputError
from eventlens.base.offsets import parse_offset

Bound = str | datetime | None


def is_relative(bound: object) -> bool:
    return isinstance(bound, str) and bound.lstrip().startswith(("-", "−"))


def made_absolute(now: Callable[[], datetime | None], *bounds: Bound) -> list[Bound]:
    """`now` is asked only if a bound is relative. Where it has no answer, the clock does."""
    if not any(map(is_relative, bounds)):
        return list(bounds)
    moment = now() or datetime.now()
    return [_before(moment, str(bound)) if is_relative(bound) else bound for bound in bounds]


def _before(moment: datetime, span: str) -> datetime:
    try:
        return moment + timedelta(seconds=parse_offset(span))
    except (InputError, OverflowError):
        raise InputError(f"{span!r} is no clear time; write it like -30m, -1h30m or -7d") from None
