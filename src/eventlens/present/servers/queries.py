"""The search's expressions, filters and orders, in OpenSearch's words. No text is parsed there."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from eventlens.base.units import KM_PER_DEGREE, to_microseconds
from eventlens.present.servers.link import Document
from eventlens.query.listing import Tests, ordering
from eventlens.query.search.ranking import OTHER_YEAR

LISTED = {"term": {"listed": True}}
_PARTS = re.compile(r'"([^"]*)"(\*?)|([()]|OR)')
_RANGES = {">=": "gte", "<": "lt"}


def every(*tests: Document) -> Document:
    return {"bool": {"filter": list(tests)}}


def some(tests: Iterable[Document]) -> Document:
    return {"bool": {"should": list(tests), "minimum_should_match": 1}}


def within(field: str, **bounds: float) -> Document:
    return {"range": {field: bounds}}


def words(expression: str) -> Document:
    """What `quote`, `all_of` and `any_of` made."""
    groups: list[list[Document]] = [[]]
    kinds = ["must"]
    for text, star, sign in _PARTS.findall(expression):
        if sign == "(":
            groups.append([])
            kinds.append("must")
        elif sign == ")":
            group = {"bool": {kinds.pop(): groups.pop()}}
            groups[-1].append(group)
        elif sign == "OR":
            kinds[-1] = "should"
        else:
            groups[-1].append({"prefix" if star else "match_phrase": {"terms": text}})
    return groups[0][0]


def passing(tests: Tests) -> Document:
    clauses = [
        {"term": {field: value}} if sign == "=" else within(field, **{_RANGES[sign]: value})
        for field, sign, value in tests.bounds
    ]
    if tests.worth_listing:
        clauses.append(LISTED)
    if tests.types:
        clauses.append({"terms": {"type": tests.types}})
    if tests.bbox:
        west, south, east, north = tests.bbox
        sides = within("lon", gte=west), within("lon", lte=east)
        clauses += [
            within("lat", gte=south, lte=north),
            some(sides) if west > east else every(*sides),
        ]
    if tests.near:
        lat, lon, km = tests.near
        circle = {"distance": 1000 * min(km, 181 * KM_PER_DEGREE), "location": [lon, lat]}
        clauses.append({"geo_distance": circle})
    return every(*clauses)


def scored(expression: str, years: list[int], test: Document) -> Document:
    """As `search.ranking` scores."""
    factors: list[Document] = [{"field_value_factor": {"field": "weight", "missing": 1}}]
    if years:
        during = [
            every(within("start", lt=_new_year(year + 1)), within("end", gte=_new_year(year)))
            for year in set(years)
        ]
        factors.append({"filter": {"bool": {"must_not": during}}, "weight": OTHER_YEAR})
    query = {"bool": {"must": words(expression), "filter": test}}
    return {"function_score": {"query": query, "functions": factors}}


def order(sort: str) -> list[Any]:
    """It ends with the id."""
    keys = ordering(sort).split(", ")
    return [*({key.split()[0]: "desc" if "DESC" in key else "asc"} for key in keys), "id"]


def _new_year(year: int) -> int:
    return to_microseconds(datetime(year, 1, 1))
