"""What a listing or a search asks for, as one checked value.

`query.listing` and `query.search` translate it for SQLite, and `present.servers` for OpenSearch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import NamedTuple, TypedDict, Unpack

from eventlens.base.choices import Audience, Order, Reach, StoryKind
from eventlens.base.errors import InputError
from eventlens.base.story_ids import story_number
from eventlens.base.units import to_microseconds
from eventlens.query.near import Circle
from eventlens.store.type_names import BUILT_IN, spell_types

RELEVANCE = "relevance"
LARGEST_INTEGER = 2**63 - 1

Box = tuple[float, float, float, float]  # West, south, east and north.


class SortKey(NamedTuple):
    column: str
    descending: bool = True


# Events without the value come last, and the id settles ties.
SORT_KEYS: dict[str, list[SortKey]] = {
    Order.significance: [SortKey("significance")],
    Order.start: [SortKey("start", descending=False)],
    Order.newest: [SortKey("start")],
    Order.items: [SortKey("items")],
    Order.users: [SortKey("users"), SortKey("items")],
}


class Filters(TypedDict, total=False):
    """The keyword arguments of `Collection.events`, as a user gives them."""

    all: bool
    since: str | datetime | None
    until: str | datetime | None
    bbox: Box | None
    near: Circle | str | None
    min_items: int | None
    min_users: int | None
    reach: str | None
    audience: str | None
    type: str | Sequence[str] | None
    story: str | None
    kind: str | None
    min_events: int | None


@dataclass(frozen=True, kw_only=True)
class Query:
    """By default, every event. Times are microseconds on the local clock."""

    stories: bool = False
    """Whether it asks for stories. The filters then apply to each story as a whole."""
    text: str = ""
    expand: bool = True
    """Whether related events follow those that have the words."""
    worth_listing: bool = False
    """Leaves out the events with few items and one user."""
    since: int | None = None
    """The event ends at this time or later."""
    until: int | None = None
    """The event starts before this time."""
    bbox: Box | None = None
    near: Circle | None = None
    min_items: int | None = None
    min_users: int | None = None
    reach: str | None = None
    audience: str | None = None
    types: tuple[str, ...] = ()
    story: int | None = None
    """Only the story of this number, or its events. `kind` and `min_events` work likewise."""
    kind: str | None = None
    min_events: int | None = None
    sort: str = RELEVANCE
    """Without a text, relevance is significance."""
    limit: int | None = None
    offset: int = 0

    def __post_init__(self) -> None:
        if self.reach is not None:
            _check_choice("reach", self.reach, list(Reach))
        if self.audience is not None:
            _check_choice("audience", self.audience, list(Audience))
        if self.kind is not None:
            _check_choice("kind", self.kind, list(StoryKind))
        if self.sort != RELEVANCE:
            _check_choice("sort", self.sort, list(Order))
        if self.bbox is not None:
            west, south, east, north = box = tuple(self.bbox)
            if not (-90 <= south <= north <= 90 and abs(west) <= 180 and abs(east) <= 180):
                raise InputError(f"{box} is no box of west, south, east, north in degrees")
        if (near := self.near) and not (abs(near[0]) <= 90 and abs(near[1]) <= 180 and near[2] > 0):
            raise InputError(f"{tuple(near)} is no latitude, longitude and radius in km")
        for name, count in (("limit", self.limit), ("offset", self.offset)):
            if count is not None and count < 0:
                raise InputError(f"the {name} cannot be negative, and {count} is")

    @property
    def needs_several_events(self) -> bool:
        """Whether no event that is a story by itself can pass."""
        return self.kind is not None or (self.min_events or 0) > 1

    @property
    def sort_keys(self) -> list[SortKey]:
        return SORT_KEYS[Order.significance if self.sort == RELEVANCE else self.sort]


def make_query(
    text: str | None,
    stored_types: Callable[[], list[str]],
    locate: Callable[[str], Circle],
    **filters: Unpack[Filters],
) -> Query:
    """The two functions are called only for a user's own type, and for a `near` that is text."""
    for name in filters.keys() - Filters.__annotations__:
        raise TypeError(f"there is no filter called {name!r}")
    since, until = filters.get("since"), filters.get("until")
    first, last = _microseconds(since, end=False), _microseconds(until, end=True)
    if first is not None and last is not None and first >= last:
        raise InputError(f"the time range is empty: {since} is not before {until}")
    items, users = storable(filters.get("min_items")), storable(filters.get("min_users"))
    given, near, stored = filters.get("type") or [], filters.get("near"), cache(stored_types)
    types = spell_types(stored, [given] if isinstance(given, str) else given)
    for name in types:
        if name not in BUILT_IN:
            _check_choice("type", name, list(dict.fromkeys([*BUILT_IN, *stored()])))
    if (story := filters.get("story")) is not None and story_number(story) is None:
        raise InputError(f"{story!r} is no story's id. `eventlens stories` lists them.")
    return Query(
        text=text if text and not text.isspace() else "",
        worth_listing=not filters.get("all") and items is None and users is None and not story,
        since=first,
        until=last,
        bbox=filters.get("bbox"),
        near=locate(near) if isinstance(near, str) else near,
        min_items=items,
        min_users=users,
        reach=filters.get("reach"),
        audience=filters.get("audience"),
        types=tuple(types),
        story=story_number(story),
        kind=filters.get("kind"),
        min_events=storable(filters.get("min_events")),
    )


def storable(count: int | None) -> int | None:
    """Within what a database takes for a count."""
    return None if count is None else max(0, min(count, LARGEST_INTEGER))


def _check_choice(name: str, value: str, choices: list[str]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def _microseconds(bound: str | datetime | None, *, end: bool) -> int | None:
    if bound is None:
        return None
    from eventlens.read import parse_bound

    return to_microseconds(parse_bound(bound, end=end).replace(tzinfo=None))
