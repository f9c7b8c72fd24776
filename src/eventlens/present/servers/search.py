"""Search in OpenSearch. Reading a query and expanding it are the store's own code."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from itertools import islice
from math import inf
from typing import Any

import polars as pl
import polars.selectors as cs

from eventlens.base.event_columns import story_ids
from eventlens.base.units import from_microseconds
from eventlens.present.servers.connection import WINDOW, Connection, Document
from eventlens.present.servers.translation import (
    direct_hits,
    every,
    facet_tests,
    having,
    order,
    passing,
    scored,
    some,
)
from eventlens.present.web.binning import Axis, Box
from eventlens.query.query import RELEVANCE, SORT_KEYS, Query
from eventlens.query.search.expansion import Pair, find_pairs
from eventlens.query.search.index import Term, Words, any_of
from eventlens.query.search.matching import SOURCE_HITS
from eventlens.query.search.parsing import Reading, read_query
from eventlens.query.search.ranking import Hit
from eventlens.query.search.results import HITS
from eventlens.store.snapshot import EVENTS, STORIES

COLUMNS = {"events": EVENTS, "stories": STORIES}
BY_SCORE, BY_SIGNIFICANCE = ["_score", "id"], order(SORT_KEYS["significance"])


def rows_by_id(connection: Connection, kind: str, ids: Sequence[int]) -> pl.DataFrame:
    """Events, or stories by their numbers, in the order of `ids`."""
    found = connection.db[kind].find({"_id": {"$in": list(ids)}}, list(COLUMNS[kind]))
    rows = {row["_id"]: row | {"id": row["_id"]} for row in found}
    table = as_table([rows[id] for id in ids if id in rows], {**COLUMNS[kind], "id": pl.Int64()})
    return _with_public_ids(table, kind)


def _with_public_ids(table: pl.DataFrame, kind: str) -> pl.DataFrame:
    return table.with_columns(story_ids(pl.col("id"))) if kind == "stories" else table


def as_table(documents: list[Document], schema: dict[str, Any]) -> pl.DataFrame:
    stored = pl.Schema(schema).to_frame().cast({cs.datetime(): pl.Int64, cs.enum(): pl.String})
    return pl.DataFrame(documents, stored.schema).cast(pl.Schema(schema))


class ServerIndex:
    """The `Index` of a published copy."""

    def __init__(self, connection: Connection) -> None:
        self.connection, self._counts = connection, dict[Words, int]()

    @cached_property
    def events(self) -> int:
        return self.connection.count("events", every())

    def types(self) -> list[str]:
        return sorted(self.commonest("type", every(), WINDOW))

    def holds(self, term: str) -> bool:
        return self.count(Term(term)) > 0

    def holding(self, terms: Iterable[str]) -> set[str]:
        asked = list(terms)
        either = {"terms": {"words": asked}}
        return set(self.commonest("words", either, len(asked), include=asked) if asked else [])

    def count(self, words: Words) -> int:
        if words not in self._counts:
            self._counts[words] = self.connection.count("events", having(words))
        return self._counts[words]

    def ids(self, words: Words, most: int = -1) -> set[int]:
        found = self.connection.walk("events", having(words), ["id"], inf if most < 0 else most)
        return {id for (id,) in found}

    def marks(self, events: Iterable[int]) -> list[tuple[int, str | None, str]]:
        found = self.connection.db.events.find({"_id": {"$in": list(events)}}, ["place", "marks"])
        found = found.sort([("significance", -1), ("_id", 1)])
        return [(row["_id"], row.get("place"), row.get("marks", "")) for row in found]

    def foremost(self, words: Words, most: int) -> pl.DataFrame:
        keys = [{"listed": "desc"}, *BY_SIGNIFICANCE]
        found = self.connection.walk("events", having(words), keys, most)
        return rows_by_id(self.connection, "events", [id for *_, id in found])

    def completions(self, prefix: str, most: int) -> list[str]:
        # In Lucene's patterns, what stands in quotes is plain text.
        begun = {"prefix": {"words": prefix}}
        return self.commonest("words", begun, most, include=f'"{prefix}".*')

    def commonest(self, field: str, query: Document, most: int, **options: Any) -> list[str]:
        terms = {"terms": {"field": field, "size": most, **options}}
        answer = self.connection.ask("events", query, aggs={"terms": terms})
        return [bucket["key"] for bucket in answer["aggregations"]["terms"]["buckets"]]


class ServerMatches:
    def __init__(self, index: ServerIndex, query: Query) -> None:
        self._connection, self._query = index.connection, query
        self._kind = "stories" if query.stories else "events"
        self._test = self._direct = self._all = passing(query)
        self._pairs: list[Pair] = []
        if not query.text:
            return
        reading = read_query(query.text, index)
        self._periods, self._direct = (
            reading.periods,
            direct_hits(reading, self._test, query.stories),
        )
        if query.worth_listing and not self._connection.count(self._kind, self._direct):
            self._query = query = replace(query, worth_listing=False)
            self._test = passing(query)
            self._direct = direct_hits(reading, self._test, query.stories)
        if query.expand:
            self._pairs = self._find_pairs(index, reading)
        tests = zip(reading.facets, facet_tests(reading, query.stories), strict=True)
        dates = [test for facet, test in tests if facet.filter.since is not None]
        ids = {"terms": {"id": [id for pair in self._pairs for id in pair.added]}}
        self._added = every(ids, self._test, *dates)
        self._all = some([self._direct, self._added])

    def _find_pairs(self, index: ServerIndex, reading: Reading) -> list[Pair]:
        literal = scored(reading.literal, reading.periods, self._test, stories=False)
        leading = self._connection.walk("events", literal, BY_SCORE, SOURCE_HITS)
        pairs = find_pairs(index, reading.literal, [Hit(id, score) for score, id in leading])
        if self._query.stories or reading.facets:
            return [pair for pair in map(self._without_hits, pairs) if pair.added]
        return pairs

    def _without_hits(self, pair: Pair) -> Pair:
        """A related event makes its story related. No direct hit is related."""
        added = set(pair.added)
        if self._query.stories:
            events = self._connection.walk("events", {"terms": {"id": [*added]}}, ["id", "story"])
            added = {story for _, story in events}
        direct = every(self._direct, {"terms": {"id": list(added)}})
        hits = {id for (id,) in self._connection.walk(self._kind, direct, ["id"])}
        return pair._replace(added=frozenset(added - hits))

    @property
    def expansion(self) -> list[list[str]]:
        return [list(pair.shown) for pair in self._pairs]

    def total(self) -> tuple[int, bool]:
        return self._connection.count(self._kind, self._all), False

    def page(self) -> pl.DataFrame:
        query = self._query
        keys = BY_SCORE if query.text and query.sort == RELEVANCE else order(query.sort_keys)
        end = None if query.limit is None else query.offset + query.limit
        rows = list(islice(self._ranked(keys, inf if end is None else end), query.offset, end))
        hits = pl.DataFrame(rows, HITS, orient="row")
        found = rows_by_id(self._connection, self._kind, hits["id"].to_list())
        return found.join(_with_public_ids(hits, self._kind), "id", maintain_order="left")

    def _ranked(self, keys: list[Any], most: float) -> Iterator[tuple[Any, ...]]:
        tiers = [self._all]
        if keys == BY_SCORE:
            tiers = [self._direct]
            if self._pairs:
                either = any_of(pair.words for pair in self._pairs)
                tiers.append(scored(either, self._periods, self._added, self._query.stories))
        for tier in tiers:
            for *_, id in self._connection.walk(self._kind, tier, keys, most):
                via = [list(pair.shown) for pair in self._pairs if id in pair.added]
                yield id, None, "related" if via else "direct", via

    def span(self) -> tuple[datetime | None, datetime | None]:
        stats = self._aggregate(_stats("start", "end"))
        if not stats["start"]["count"]:
            return None, None
        return from_microseconds(stats["start"]["min"]), from_microseconds(stats["end"]["max"])

    def moments(self) -> None:
        """The index knows only when events start and end."""

    def box(self) -> Box | None:
        found = self._aggregate(_stats("lat", "lon"))
        lat, lon = found["lat"], found["lon"]
        return (lon["min"], lat["min"], lon["max"], lat["max"]) if lat["count"] else None

    def tally(self, **axes: Axis | None) -> pl.DataFrame:
        aggs = _stats("items", *(name for name, axis in axes.items() if axis))
        if "lat" in axes:
            aggs["top"] = {"top_hits": {"size": 1, "sort": BY_SIGNIFICANCE, "_source": "name"}}
        for name, axis in axes.items():
            split: Document = {"terms": {"field": name, "size": WINDOW}}
            if axis:
                bins = {"interval": axis.width, "offset": axis.origin % axis.width}
                split = {"histogram": {"field": name, "min_doc_count": 1, **bins}}
            aggs = {"bins": split | {"aggs": aggs}}
        buckets = [self._aggregate(aggs)]
        for _ in axes:
            buckets = [inner for outer in buckets for inner in outer["bins"]["buckets"]]
        schema = {**EVENTS, "events": pl.Int64()}
        table = as_table([_row(bucket, axes) for bucket in buckets], schema)
        table = table.sort("significance", "id", descending=[True, False])
        return _with_public_ids(table, self._kind)

    def _aggregate(self, aggs: Document) -> Document:
        return self._connection.ask(self._kind, self._all, aggs=aggs)["aggregations"]


def _stats(*fields: str) -> Document:
    return {field: {"stats": {"field": field}} for field in fields}


def _row(bucket: Document, axes: dict[str, Axis | None]) -> Document:
    row = {"events": bucket["doc_count"], "items": int(bucket["items"]["sum"])}
    for name, axis in axes.items():
        if axis is None:
            row[name] = bucket["key"]
        else:
            # Rounding must not take a mean out of its bin.
            mean = sorted(bucket[name][stat] for stat in ("min", "avg", "max"))[1]
            row[name] = int(mean) if name in ("start", "end") else mean
    for hit in bucket["top"]["hits"]["hits"] if "top" in bucket else []:
        row |= dict(zip(("significance", "id"), hit["sort"], strict=True)) | hit["_source"]
    return row
