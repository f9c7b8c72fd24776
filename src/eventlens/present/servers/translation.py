"""A `Query` and its `Words` as OpenSearch's JSON. The server parses no text."""

from collections.abc import Iterable
from typing import Any

from eventlens.base.units import KM_PER_DEGREE
from eventlens.present.servers.connection import Document
from eventlens.present.servers.indexes import TEXTS
from eventlens.query.query import Query, SortKey
from eventlens.query.search.index import AllOf, Term, Words
from eventlens.query.search.parsing import Reading
from eventlens.query.search.ranking import FACET_SCORE, OTHER_PERIOD, WEIGHT_POWER

LISTED = {"term": {"listed": True}}


def every(*tests: Document) -> Document:
    return {"bool": {"filter": list(tests)}}


def some(tests: Iterable[Document]) -> Document:
    return {"bool": {"should": list(tests), "minimum_should_match": 1}}


def within(field: str, **bounds: float | None) -> Document:
    return {"range": {field: bounds}}


def having(words: Words, prefix: str = "") -> Document:
    """`prefix` leads to the fields of a nested document."""
    if isinstance(words, Term):
        return {"prefix" if words.prefix else "match_phrase": {f"{prefix}terms": words.text}}
    parts = [having(part, prefix) for part in words.parts]
    return {"bool": {"must" if isinstance(words, AllOf) else "should": parts}}


def passing(query: Query) -> Document:
    """The query's filters."""
    ranges = [
        ("end", "gte", query.since),
        ("items", "gte", query.min_items),
        ("users", "gte", query.min_users),
        ("events", "gte", query.min_events),
    ]
    clauses = [within(name, **{sign: n}) for name, sign, n in ranges if n is not None]
    if query.until is not None:  # Earlier releases published no `earliest`.
        begun = [within(name, lt=query.until) for name in ("start", "earliest")]
        clauses.append({"bool": {"should": begun}})
    equals: Document = {"reach": query.reach, "audience": query.audience}
    equals |= {"story": query.story, "kind": query.kind}
    clauses += [{"term": {name: value}} for name, value in equals.items() if value is not None]
    if query.worth_listing:
        clauses.append(LISTED)
    if query.types:
        clauses.append({"terms": {"type": query.types}})
    if query.bbox:
        west, south, east, north = query.bbox
        sides = within("lon", gte=west), within("lon", lte=east)
        clauses += [
            within("lat", gte=south, lte=north),
            some(sides) if west > east else every(*sides),
        ]
    if query.near:
        lat, lon, km = query.near
        circle = {"distance": 1000 * min(km, 181 * KM_PER_DEGREE), "location": [lon, lat]}
        clauses.append({"geo_distance": circle})
    return every(*clauses)


def facet_tests(reading: Reading, stories: bool) -> list[Document]:
    """For each facet, what a direct hit meets."""
    return [
        some([passing(facet.filter), scored(facet.words, [], every(), stories)])
        for facet in reading.facets
    ]


def direct_hits(reading: Reading, test: Document, stories: bool) -> Document:
    """As `search.ranking.rank_hits` finds and scores them."""
    test = every(test, *facet_tests(reading, stories))
    if reading.needed is not None:
        return scored(reading.scored, reading.periods, test, stories)
    weight = {"source": f"{FACET_SCORE} * Math.pow(1 + doc['significance'].value, {WEIGHT_POWER})"}
    parts = [
        {"script_score": {"query": passing(facet.filter), "script": weight}}
        for facet in reading.facets
    ]
    words = scored(reading.scored, reading.periods, every(), stories)
    return {"bool": {"should": [words, *parts], "filter": test}}


def scored(words: Words, periods: list[Query], test: Document, stories: bool) -> Document:
    """As `search.ranking` scores: a story has the scores of its events and of its own words."""
    score = _weighted(words, periods, f"{TEXTS}." if stories else "")
    if stories:
        score = {"nested": {"path": TEXTS, "query": score, "score_mode": "sum"}}
    return {"bool": {"must": score, "filter": test}}


def _weighted(words: Words, periods: list[Query], prefix: str) -> Document:
    weight, start, end = (prefix + name for name in ("weight", "start", "end"))
    factors: list[Document] = [{"field_value_factor": {"field": weight, "missing": 1}}]
    if periods:
        during = [every(within(start, lt=one.until), within(end, gte=one.since)) for one in periods]
        factors.append({"filter": {"bool": {"must_not": during}}, "weight": OTHER_PERIOD})
    return {"function_score": {"query": having(words, prefix), "functions": factors}}


def order(keys: list[SortKey]) -> list[Any]:
    """It ends with the id."""
    return [*({key.column: "desc" if key.descending else "asc"} for key in keys), "id"]
