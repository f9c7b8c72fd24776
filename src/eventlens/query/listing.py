"""A `Query`'s filters, order and page in SQLite's words, and the listings of a store."""

import json
import logging
import math
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Unpack

import polars as pl

from eventlens.base.choices import LISTED_ITEMS, LISTED_USERS
from eventlens.base.story_ids import story_number
from eventlens.base.units import KM_PER_DEGREE
from eventlens.query.finding import find_story
from eventlens.query.near import Circle, read_near
from eventlens.query.query import LARGEST_INTEGER, Filters, Query, make_query, storable
from eventlens.store.edits import log
from eventlens.store.identity import KEY
from eventlens.store.large import IS_LONG, LONG, is_large
from eventlens.store.migrate import event_column
from eventlens.store.shown import all_cameras
from eventlens.store.snapshot import Snapshot
from eventlens.store.type_names import stored_types

# A plus keeps SQLite from an index, which it would take however many events pass the test.
WORTH_LISTING = f"(+items >= {LISTED_ITEMS} OR +users >= {LISTED_USERS})"
# An index is worth taking if it leaves no more events than this.
FEW_EVENTS = 50_000

_LOG = logging.getLogger("eventlens")


class Sql(NamedTuple):
    text: str
    values: Sequence[Any] = ()


class Condition(NamedTuple):
    test: Sql
    among: Sql
    """What the id of a row that passes meets, by a large store's indexes."""

    @property
    def text(self) -> str:
        return f"id {self.among.text} AND {self.test.text}"

    @property
    def values(self) -> list[Any]:
        return [*self.among.values, *self.test.values]

    def and_also(self, other: Sql) -> "Condition":
        both = Sql(f"{self.test.text} AND {other.text}", [*self.test.values, *other.values])
        return self._replace(test=both)


def query_for(store: Snapshot, text: str | None, **filters: Unpack[Filters]) -> Query:
    """With types and towns as this store knows them."""
    query = make_query(text, partial(stored_types, store.db), partial(_locate, store.db), **filters)
    if story := filters.get("story"):
        return replace(query, story=story_number(find_story(store, story)["id"].item()))
    return query


def table_for(query: Query) -> str:
    if not query.stories:
        return "events"
    return "stories" if query.needs_several_events else "all_stories"


def read_rows(
    store: Snapshot, query: Query, clauses: str, values: Sequence[Any]
) -> Iterator[pl.DataFrame]:
    """Batches of events or of stories, whichever the query asks for."""
    batches = store.story_batches if query.stories else store.event_batches
    return batches(clauses, values, table_for(query))


def list_events(store: Snapshot, query: Query, test: Condition | None = None) -> pl.DataFrame:
    """A page of events or stories, whatever the text. `test` is the query's `condition`."""
    test, page = test or condition(store.db, query), paging(query.limit, query.offset)
    clauses = f"WHERE {test.text} ORDER BY {ordering(query)}, id {page.text}"
    return pl.concat(read_rows(store, query, clauses, [*test.values, *page.values]), rechunk=True)


def list_cameras(store: Snapshot, *, hidden: bool = True) -> pl.DataFrame:
    """The corrections and possible ones, then the other cameras. `hidden` counts hidden items."""
    scans = (store.scan(file, (KEY, "user", "device", "taken")) for file in store.files())
    if not hidden:
        shown = ~pl.col(KEY).is_in(log.hidden(store.db)["key"].implode())
        scans = (scan.filter(shown) for scan in scans)
    return all_cameras((scan.collect() for scan in scans), store.cameras())


def condition(db: sqlite3.Connection, query: Query) -> Condition:
    """What a row of `table_for(query)` has to meet, to follow WHERE."""
    earliest = event_column(db, "earliest")
    bounds = {
        "end >=": query.since,
        f"{earliest} <": query.until,
        "items >=": query.min_items,
        "users >=": query.min_users,
        "reach =": query.reach,
        "audience =": query.audience,
    }
    tests = [Sql(f"+{test} ?", [value]) for test, value in bounds.items() if value is not None]
    if query.worth_listing:
        tests.append(Sql(WORTH_LISTING))
    if query.types:
        tests.append(Sql("type IN (SELECT value FROM json_each(?))", [json.dumps(query.types)]))
    places = [_inside(*query.bbox)] if query.bbox else []
    places += [_within(*query.near)] if query.near else []
    tests += [Sql(f"+{place.text}", place.values) for place in places]
    story = event_column(db, "story")
    tests += _story_tests(query, "id" if query.stories else story)
    test = Sql(" AND ".join(t.text for t in tests) or "1", [v for t in tests for v in t.values])
    scans = _index_scans(query, places, earliest != "start") if is_large(db) else []
    among = _narrowest(db, scans)
    if query.stories and among.values:  # The indexes know only the stories of one event.
        lone = f"SELECT {story} FROM events WHERE id {among.text}"
        among = Sql(f"IN (SELECT id FROM stories UNION ALL {lone})", among.values)
    return Condition(test, among)


def ordering(query: Query) -> str:
    keys = query.sort_keys
    return ", ".join(f"{key.column} {'DESC' if key.descending else 'NULLS LAST'}" for key in keys)


def paging(limit: int | None, offset: int) -> Sql:
    return Sql("LIMIT ? OFFSET ?", [-1 if limit is None else storable(limit), storable(offset)])


def _story_tests(query: Query, story: str) -> list[Sql]:
    tests = [] if query.story is None else [Sql(f"{story} = ?", [query.story])]
    if query.needs_several_events:
        wanted = "SELECT id FROM stories WHERE events >= ? AND kind IS coalesce(?, kind)"
        tests.append(Sql(f"{story} IN ({wanted})", [query.min_events or 0, query.kind]))
    return tests


def _index_scans(query: Query, places: list[Sql], has_strays: bool) -> list[Sql]:
    """Queries for ids, each by one index, that all the wanted events are among."""

    def by(index: str, test: str, values: Sequence[Any]) -> Sql:
        return Sql(f"SELECT id FROM events INDEXED BY by_{index} WHERE {test}", values)

    sizes = {"items": query.min_items, "users": query.min_users}
    scans = [by("place", *place) for place in places]
    scans += [by(name, f"{name} >= ?", [n]) for name, n in sizes.items() if n is not None]
    if query.since is not None or query.until is not None:
        first = -(2**62) if query.since is None else query.since
        last = LARGEST_INTEGER if query.until is None else query.until
        short = by("start", "start BETWEEN ? AND ? AND end >= ?", [first - LONG, last, first])
        long = by("end", f"{IS_LONG} AND end >= ? AND start < ?", [first, first - LONG])
        stray = by("earliest", "earliest < start AND earliest < ? AND start > ?", [last, last])
        parts = [short, long, stray] if has_strays else [short, long]
        text = " UNION ALL ".join(part.text for part in parts)
        scans.append(Sql(text, [value for part in parts for value in part.values]))
    return scans


def _narrowest(db: sqlite3.Connection, scans: list[Sql]) -> Sql:
    among, fewest = Sql("NOT NULL"), FEW_EVENTS
    for scan in scans:
        query = f"SELECT count(*) FROM ({scan.text} LIMIT {fewest})"
        if (count := db.execute(query, scan.values).fetchone()[0]) < fewest:
            among, fewest = Sql(f"IN ({scan.text})", scan.values), count
    return among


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


def _locate(db: sqlite3.Connection, text: str) -> Circle:
    def count(circle: Circle) -> int:
        test = _within(*circle)
        query = f"SELECT count(*) FROM (SELECT 1 FROM events WHERE {test.text} LIMIT {FEW_EVENTS})"
        return int(db.execute(query, test.values).fetchone()[0])

    place = read_near(text, count)
    if place.towns_so_called > 1:
        advice = "TOWN,COUNTRY or LAT,LON names another"
        _LOG.warning(
            "Near %s, of %d towns so called. %s.", place.town, place.towns_so_called, advice
        )
    elif place.town:
        _LOG.info("Near %s.", place.town)
    return place.circle
