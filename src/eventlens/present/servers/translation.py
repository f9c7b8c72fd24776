"""A `Query` and its `Words` as OpenSearch's JSON. The server parses no text."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from eventlens.base.units import KM_PER_DEGREE, to_microseconds
from eventlens.present.servers.connection import Document
from eventlens.present.servers.indexes import TEXTS
from eventlens.query.query import Query, SortKey
from eventlens.query.search.index import AllOf, Term, Words
from eventlens.query.search.ranking import OTHER_YEAR

LISTED = {"term": {"listed": True}}


def every(*tests: Document) -> Document:
    return {"bool": {"filter": list(tests)}}


def some(tests: Iterable[Document]) -> Document:
    return {"bool": {"should": list(tests), "minimum_should_match": 1}}


def within(field: str, **bounds: float) -> Document:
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


def scored(words: Words, years: list[int], test: Document, stories: bool) -> Document:
    """As `search.ranking` scores: a story has the scores of its events and of its own words."""
    score = _weighted(words, years, f"{TEXTS}." if stories else "")
    if stories:
        score = {"nested": {"path": TEXTS, "query": score, "score_mode": "sum"}}
    return {"bool": {"must": score, "filter": test}}


def _weighted(words: Words, years: list[int], prefix: str) -> Document:
    weight, start, end = (prefix + name for name in ("weight", "start", "end"))
    factors: list[Document] = [{"field_value_factor": {"field": weight, "missing": 1}}]
    if years:
        during = [
            every(within(start, lt=_new_year(year + 1)), within(end, gte=_new_year(year)))
            for year in set(years)
        ]
        factors.append({"filter": {"bool": {"must_not": during}}, "weight": OTHER_YEAR})
    return {"function_score": {"query": having(words, prefix), "functions": factors}}


def order(keys: list[SortKey]) -> list[Any]:
    """It ends with the id."""
    return [*({key.column: "desc" if key.descending else "asc"} for key in keys), "id"]


def _new_year(year: int) -> int:
    return to_microseconds(datetime(year, 1, 1))
