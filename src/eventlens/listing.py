"""Which events a listing shows, and in what order."""

from datetime import datetime, timedelta
from typing import Any

from eventlens.choices import Audience, Order, Reach
from eventlens.errors import InputError

WORTH_LISTING = "(items >= 5 OR users >= 2)"
ORDER_BY = {
    Order.significance: "significance DESC",
    Order.start: "start NULLS LAST",
    Order.items: "items DESC",
    Order.users: "users DESC, items DESC",
}
LARGEST_INTEGER = 2**63 - 1


def select_events(
    *,
    all: bool,
    since: str | datetime | None,
    until: str | datetime | None,
    bbox: tuple[float, float, float, float] | None,
    min_items: int | None,
    min_users: int | None,
    reach: str | None,
    audience: str | None,
    sort: str,
    limit: int | None,
) -> tuple[str, list[Any]]:
    """The SQL clauses of a listing, and their values."""
    for name, value, choices in (("reach", reach, Reach), ("audience", audience, Audience)):
        if value is not None:
            _choose(name, value, list(choices))
    _choose("sort", sort, list(Order))
    if limit is not None and limit < 0:
        raise InputError(f"the limit cannot be negative, and {limit} is")
    first, last = _microseconds(since, end=False), _microseconds(until, end=True)
    if first is not None and last is not None and first >= last:
        raise InputError(f"the time range is empty: {since} is not before {until}")
    tests = {
        "end >= ?": first,
        "start < ?": last,
        "items >= ?": _fit(min_items),
        "users >= ?": _fit(min_users),
        "reach = ?": reach,
        "audience = ?": audience,
    }
    conditions = [test for test, value in tests.items() if value is not None]
    values: list[Any] = [value for value in tests.values() if value is not None]
    if bbox is not None:
        west, south, east, north = bbox
        if not (-90 <= south <= north <= 90 and abs(west) <= 180 and abs(east) <= 180):
            raise InputError(f"{bbox} is no box of west, south, east, north in degrees")
        # A box whose west lies east of its east crosses the date line.
        conditions.append(
            f"lat BETWEEN ? AND ? AND (lon >= ? {'OR' if west > east else 'AND'} lon <= ?)"
        )
        values += [south, north, west, east]
    if not all and min_items is None and min_users is None:
        conditions.append(WORTH_LISTING)
    where = " AND ".join(conditions) or "1"
    clauses = f"WHERE {where} ORDER BY {ORDER_BY[Order(sort)]}, id LIMIT ?"
    return clauses, [*values, -1 if limit is None else _fit(limit)]


def _choose(name: str, value: str, choices: list[str]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def _fit(count: int | None) -> int | None:
    return None if count is None else min(count, LARGEST_INTEGER)


def _microseconds(bound: str | datetime | None, *, end: bool) -> int | None:
    if bound is None:
        return None
    from eventlens.read import parse_bound

    since_epoch = parse_bound(bound, end=end).replace(tzinfo=None) - datetime(1970, 1, 1)
    return since_epoch // timedelta(microseconds=1)
