"""Which events a listing shows, and in what order."""

import json
import logging
import math
import sqlite3
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple, TypedDict, Unpack

from eventlens.base.choices import (
    CLASSES,
    LISTED_ITEMS,
    LISTED_USERS,
    UNKNOWN,
    Audience,
    Order,
    Reach,
)
from eventlens.base.errors import InputError
from eventlens.base.units import KM_PER_DEGREE, to_microseconds
from eventlens.store.large import IS_LONG, LONG, is_large

# A plus keeps SQLite from an index, which it would take however many events pass the test.
WORTH_LISTING = f"(+items >= {LISTED_ITEMS} OR +users >= {LISTED_USERS})"
# An index is worth taking if it leaves no more events than this.
FEW_EVENTS = 50_000
ORDER_BY = {
    Order.significance: "significance DESC",
    Order.start: "start NULLS LAST",
    Order.items: "items DESC",
    Order.users: "users DESC, items DESC",
}
LARGEST_INTEGER = 2**63 - 1
DEFAULT_KM = 25.0
REGION_KM = 250.0

_LOG = logging.getLogger("eventlens")

Circle = tuple[float, float, float]
Near = Circle | str


class Place(NamedTuple):
    circle: Circle
    town: str | None = None  # The one that a name was taken for.
    namesakes: int = 0


class Filters(TypedDict, total=False):
    """Those of `Collection.events`."""

    all: bool
    since: str | datetime | None
    until: str | datetime | None
    bbox: tuple[float, float, float, float] | None
    near: Near | None
    min_items: int | None
    min_users: int | None
    reach: str | None
    audience: str | None
    type: str | Sequence[str] | None


class Tests(NamedTuple):
    """`Filters`, checked and spelled out for any database."""

    bounds: list[tuple[str, str, Any]]  # A column, one of >=, < and =, and a value.
    worth_listing: bool
    types: list[str]
    bbox: tuple[float, float, float, float] | None
    near: tuple[float, float, float] | None


class Sql(NamedTuple):
    text: str
    values: Sequence[Any] = ()


class Condition(NamedTuple):
    test: Sql
    among: Sql
    """What the id of an event that passes meets, by a large store's indexes."""

    @property
    def text(self) -> str:
        return f"id {self.among.text} AND {self.test.text}"

    @property
    def values(self) -> list[Any]:
        return [*self.among.values, *self.test.values]


def select_events(
    db: sqlite3.Connection,
    *,
    sort: str = "significance",
    limit: int | None = None,
    offset: int = 0,
    **filters: Unpack[Filters],
) -> Sql:
    """The SQL clauses of a listing, and their values."""
    test, page = condition(db, **filters), paging(limit, offset)
    clauses = f"WHERE {test.text} ORDER BY {ordering(sort)}, id {page.text}"
    return Sql(clauses, [*test.values, *page.values])


def condition(db: sqlite3.Connection, **filters: Unpack[Filters]) -> Condition:
    """What a row of `events` has to meet, to follow WHERE."""
    if isinstance(near := filters.get("near"), str):
        filters["near"] = _settle_near(db, near)
    asked = read_filters(filters, partial(stored_types, db))
    tests = [Sql(f"+{column} {sign} ?", [value]) for column, sign, value in asked.bounds]
    if asked.worth_listing:
        tests.append(Sql(WORTH_LISTING))
    if asked.types:
        tests.append(Sql("type IN (SELECT value FROM json_each(?))", [json.dumps(asked.types)]))
    places = [_inside(*asked.bbox)] if asked.bbox else []
    places += [_within(*asked.near)] if asked.near else []
    tests += [Sql(f"+{place.text}", place.values) for place in places]
    test = Sql(" AND ".join(t.text for t in tests) or "1", [v for t in tests for v in t.values])
    return Condition(test, _narrowest(db, _ways(asked, places) if is_large(db) else []))


def _ways(asked: Tests, places: list[Sql]) -> list[Sql]:
    """Queries for ids, each by one index, that all the wanted events are among."""

    def by(index: str, test: str, values: Sequence[Any]) -> Sql:
        return Sql(f"SELECT id FROM events INDEXED BY by_{index} WHERE {test}", values)

    bounds = {column: value for column, _, value in asked.bounds}
    ways = [by("place", *place) for place in places]
    ways += [by(n, f"{n} >= ?", [bounds[n]]) for n in ("items", "users") if n in bounds]
    if bounds.keys() & {"start", "end"}:
        first, last = bounds.get("end", -(2**62)), bounds.get("start", LARGEST_INTEGER)
        short = by("start", "start BETWEEN ? AND ? AND end >= ?", [first - LONG, last, first])
        long = by("end", f"{IS_LONG} AND end >= ? AND start < ?", [first, first - LONG])
        ways.append(Sql(f"{short.text} UNION ALL {long.text}", [*short.values, *long.values]))
    return ways


def _narrowest(db: sqlite3.Connection, ways: list[Sql]) -> Sql:
    among, fewest = Sql("NOT NULL"), FEW_EVENTS
    for way in ways:
        query = f"SELECT count(*) FROM ({way.text} LIMIT {fewest})"
        if (count := db.execute(query, way.values).fetchone()[0]) < fewest:
            among, fewest = Sql(f"IN ({way.text})", way.values), count
    return among


def read_filters(filters: Filters, stored: Callable[[], list[str]]) -> Tests:
    """`stored` gives the types that events have."""
    for name in filters.keys() - Filters.__annotations__:
        raise TypeError(f"there is no filter called {name!r}")
    reach, audience = filters.get("reach"), filters.get("audience")
    for name, value, choices in (("reach", reach, Reach), ("audience", audience, Audience)):
        if value is not None:
            _choose(name, value, list(choices))
    since, until = filters.get("since"), filters.get("until")
    first, last = _microseconds(since, end=False), _microseconds(until, end=True)
    if first is not None and last is not None and first >= last:
        raise InputError(f"the time range is empty: {since} is not before {until}")
    items, users = _fit(filters.get("min_items")), _fit(filters.get("min_users"))
    bounds = [
        *(("end", ">=", first), ("start", "<", last)),
        *(("items", ">=", items), ("users", ">=", users)),
        *(("reach", "=", reach), ("audience", "=", audience)),
    ]
    types, bbox, near = filters.get("type") or [], filters.get("bbox"), filters.get("near")
    if bbox is not None:
        west, south, east, north = bbox
        if not (-90 <= south <= north <= 90 and abs(west) <= 180 and abs(east) <= 180):
            raise InputError(f"{tuple(bbox)} is no box of west, south, east, north in degrees")
    circle = read_near(near, lambda _: 0).circle if isinstance(near, str) else near
    if circle and not (abs(circle[0]) <= 90 and abs(circle[1]) <= 180 and circle[2] > 0):
        raise InputError(f"{tuple(circle)} is no latitude, longitude and radius in km")
    return Tests(
        bounds=[bound for bound in bounds if bound[2] is not None],
        worth_listing=not filters.get("all") and items is None and users is None,
        types=name_types(stored, [types] if isinstance(types, str) else types, strict=True),
        bbox=bbox,
        near=circle,
    )


def ordering(sort: str) -> str:
    _choose("sort", sort, list(Order))
    return ORDER_BY[Order(sort)]


def paging(limit: int | None, offset: int) -> Sql:
    for name, count in (("limit", limit), ("offset", offset)):
        if count is not None and count < 0:
            raise InputError(f"the {name} cannot be negative, and {count} is")
    return Sql("LIMIT ? OFFSET ?", [-1 if limit is None else _fit(limit), _fit(offset)])


def stored_types(db: sqlite3.Connection) -> list[str]:
    return [name for (name,) in db.execute("SELECT DISTINCT type FROM events ORDER BY 1")]


def name_types(stored: Callable[[], list[str]], given: Sequence[str], *, strict: bool) -> list[str]:
    """Types as the store spells them. Unless `strict`, a new one stays as it was given."""

    def fold(name: str) -> str:
        return "_".join(name.casefold().replace("-", " ").split())

    known = [*CLASSES, UNKNOWN]
    if set(given) - set(known):
        known += stored()
    spellings = {fold(name): name for name in known}
    found = [name if name in known else spellings.get(fold(name), name) for name in given]
    for name in found if strict else []:
        _choose("type", name, list(dict.fromkeys(known)))
    return found


def _inside(west: float, south: float, east: float, north: float) -> Sql:
    # A box whose west lies east of its east crosses the date line.
    return Sql(
        f"lat BETWEEN ? AND ? AND (lon >= ? {'OR' if west > east else 'AND'} lon <= ?)",
        [south, north, west, east],
    )


def _within(lat: float, lon: float, km: float) -> Sql:
    """By the haversine, which knows no date line. The band of latitudes spares most rows it."""
    arc = min(km / KM_PER_DEGREE, 180)
    return Sql(
        "lat BETWEEN ? AND ? AND pow(sin(radians(lat - ?) / 2), 2) "
        "+ ? * cos(radians(lat)) * pow(sin(radians(lon - ?) / 2), 2) <= ?",
        [
            *(lat - arc, lat + arc, lat, math.cos(math.radians(lat)), lon),
            math.sin(math.radians(arc) / 2) ** 2 if arc < 180 else 2,
        ],
    )


def read_near(text: str, count: Callable[[Circle], int]) -> Place:
    """LAT,LON[,KM] or TOWN[,COUNTRY][,KM]. `count` gives the number of events in a circle."""
    plain = text.strip().lower().removesuffix("km")
    try:
        numbers = [float(part) for part in plain.replace(",", " ").split()]
    except ValueError:
        town, _, last = plain.rpartition(",")
        try:
            km = float(last)
        except ValueError:
            town, km = text, DEFAULT_KM
        return _choose_town(town, km, count)
    if len(numbers) not in (2, 3):
        raise InputError(f"near takes LAT,LON,KM or TOWN,KM, such as 48.85,2.35,10, not {text!r}")
    return Place((numbers[0], numbers[1], [*numbers, DEFAULT_KM][2]))


def _choose_town(name: str, km: float, count: Callable[[Circle], int]) -> Place:
    """Of namesakes, the one with most events in it, else in its region, else the largest."""
    from eventlens.base.gazetteer import towns_called

    towns = towns_called(name)
    town = towns[0]
    for reach in (DEFAULT_KM, REGION_KM) if len(towns) > 1 else ():
        counts = [count((one.lat, one.lon, reach)) for one in towns]
        if max(counts):
            town = towns[counts.index(max(counts))]
            break
    taken = f"{town.name}, {town.country} ({town.lat:.2f},{town.lon:.2f})"
    return Place((town.lat, town.lon, km), taken, len(towns))


def _settle_near(db: sqlite3.Connection, text: str) -> Circle:
    def count(circle: Circle) -> int:
        test = _within(*circle)
        query = f"SELECT count(*) FROM (SELECT 1 FROM events WHERE {test.text} LIMIT {FEW_EVENTS})"
        return int(db.execute(query, test.values).fetchone()[0])

    place = read_near(text, count)
    if place.namesakes > 1:
        advice = "TOWN,COUNTRY or LAT,LON names another"
        _LOG.warning("Near %s, of %d towns so called. %s.", place.town, place.namesakes, advice)
    elif place.town:
        _LOG.info("Near %s.", place.town)
    return place.circle


def _choose(name: str, value: str, choices: list[str]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def _fit(count: int | None) -> int | None:
    return None if count is None else max(0, min(count, LARGEST_INTEGER))


def _microseconds(bound: str | datetime | None, *, end: bool) -> int | None:
    if bound is None:
        return None
    from eventlens.read import parse_bound

    return to_microseconds(parse_bound(bound, end=end).replace(tzinfo=None))
