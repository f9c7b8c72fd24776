"""The words of a query that name a date or a type, as a card shows them. No index holds those."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from eventlens.base.choices import NON_EVENT, StoryKind
from eventlens.base.units import to_microseconds
from eventlens.query.query import Query

MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip
YEAR = r"(?:18|19|20)[0-9]{2}"
# The ways to write a date, in a letter for each word: d is a number up to 31, m a month's name,
# and y a year. Each gives the day, month and year of its end, and in capitals those of its start.
_DATES = [
    re.compile(form)
    for form in (
        r"(?P<D>d)?(?P<M>m)(?P<Y>y)?(?P<d>d)?(?P<m>m)(?P<y>y)",  # 28 Apr – 2 May 2017
        r"(?P<D>d)(?P<d>d)(?P<m>m)(?P<y>y)",  # 5–7 May 2017
        r"(?P<d>d)?(?P<m>m)(?P<y>y)",  # 5 May 2017
        r"(?P<m>m)(?P<d>d)(?P<y>y)",  # May 5, 2017
        r"(?P<y>y)(?P<m>d)(?P<d>d)?(?![dm])",  # 2017-05-05
    )
]
# What the pages call these types. The others go by their names.
_LABELS = {
    "theater_dance": ["theatre and dance", "theater and dance", "theater dance"],
    "sports": ["sports", "sport"],
    "other": ["other event"],
    NON_EVENT: ["not an event", "non event"],
    "unknown": [],
}


class Phrase(NamedTuple):
    places: range
    """Where it stands among the query's words."""
    filter: Query


def find_phrases(tokens: list[str], types: Iterable[tuple[str, list[str]]]) -> Iterator[Phrase]:
    """From left to right. `types` has the name and the words of each type in use."""
    named: dict[tuple[str, ...], Query] = {("trip",): Query(kind=StoryKind.trip)}
    for name, words in types:
        for label in _LABELS.get(name, [" ".join(words), " ".join(words) + "s"]):
            named[tuple(label.split())] = Query(types=(name,))
    labels = sorted(filter(None, named), key=len, reverse=True)
    shape, at = "".join(map(_letter, tokens)), 0
    while at < len(tokens):
        typed = (
            Phrase(range(at, at + len(label)), named[label])
            for label in labels
            if tuple(tokens[at : at + len(label)]) == label
        )
        if phrase := _date_at(at, tokens, shape) or next(typed, None):
            yield phrase
        at = phrase.places.stop if phrase else at + 1


def whole_year(year: int) -> Query:
    return _between(datetime(year, 1, 1), datetime(year + 1, 1, 1))


def _letter(token: str) -> str:
    if re.fullmatch(YEAR, token):
        return "y"
    if re.fullmatch("[0-3]?[0-9]", token):
        return "d"
    return "m" if _month(token) else "-"


def _month(token: str) -> int | None:
    fitting = (number for number, name in enumerate(MONTHS, 1) if name.startswith(token))
    return next(fitting, None) if len(token) >= 3 else None


def _date_at(at: int, tokens: list[str], shape: str) -> Phrase | None:
    for found in filter(None, (form.match(shape, at) for form in _DATES)):
        words = {
            part: tokens[found.start(part)] for part, is_in in found.groupdict().items() if is_in
        }
        given = {part: _month(word) or int(word) for part, word in words.items()}
        year, month, day = given["y"], given["m"], given.get("d")
        first_day = given.get("D", 1 if day is None or "M" in given else day)
        try:
            start = datetime(given.get("Y", year), given.get("M", month), first_day)
            last = datetime(year, month, 1 if day is None else day)
        except ValueError:
            continue
        end = last + timedelta(1) if day else (last + timedelta(31)).replace(day=1)
        if start < end:
            return Phrase(range(*found.span()), _between(start, end))
    return None


def _between(start: datetime, end: datetime) -> Query:
    return Query(since=to_microseconds(start), until=to_microseconds(end))
