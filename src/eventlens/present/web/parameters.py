"""What a request may ask for, and within which bounds."""

from dataclasses import replace
from datetime import datetime
from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import Depends, HTTPException, Path, Query, Request, Response

from eventlens.base.choices import Audience, Reach
from eventlens.base.errors import InputError
from eventlens.base.relative_times import Bound, made_absolute
from eventlens.base.story_ids import PREFIX, story_id
from eventlens.present.web.backend import Backend, Source
from eventlens.present.web.binning import Box
from eventlens.present.web.models import StoryKind
from eventlens.query import query
from eventlens.query.near import Circle, read_near

LARGEST = 10**15
STORY_ID = f"^{PREFIX}[0-9]{{1,15}}$"

Id = Annotated[int, Path(ge=0, le=LARGEST)]
SubjectId = Annotated[
    str, Path(pattern=f"^{PREFIX}?[0-9]{{1,15}}$", description="An event's or a story's.")
]
Offset = Annotated[int, Query(ge=0, le=LARGEST)]
Size = Annotated[int | None, Query(ge=0, le=LARGEST)]
Words = Annotated[str, Query(max_length=1000)]
Text = Annotated[str | None, Query(max_length=1000)]
Since = Annotated[
    str | None,
    Query(alias="from", max_length=100, description="A time, date, month or year, or as -1h."),
]
Until = Annotated[
    str | None, Query(alias="to", max_length=100, description="Up to a time, or through a date.")
]


async def only_stories(id: Annotated[str, Path(pattern=STORY_ID)]) -> None:
    """Refuses a bare number, which would give the event of that id."""


async def _source(request: Request) -> Source:
    return request.app.state.source


Store = Annotated[Source, Depends(_source)]


async def _box(
    bbox: Annotated[str | None, Query(max_length=200, description="west,south,east,north")] = None,
) -> Box | None:
    if not bbox:
        return None
    try:
        west, south, east, north = map(float, bbox.split(","))
    except ValueError:
        raise InputError("bbox takes west,south,east,north, such as 4.7,45.6,5,45.9") from None
    if not (south <= north and all(abs(edge) <= 1e4 for edge in (west, south, east, north))):
        raise InputError(f"{bbox} is no box of west, south, east, north in degrees")
    # A map that is zoomed out or dragged far shows more than the world.
    if east - west >= 360:
        west, east = -180, 180
    west, east = (lon if abs(lon) <= 180 else (lon + 180) % 360 - 180 for lon in (west, east))
    return west, min(max(south, -90), 90), east, min(max(north, -90), 90)


View = Annotated[Box | None, Depends(_box)]


def _query(
    source: Store,
    response: Response,
    bbox: View,
    near: Annotated[str | None, Query(max_length=200, description="lat,lon,km or town,km")] = None,
    q: Words = "",
    since: Since = None,
    until: Until = None,
    min_items: Size = None,
    min_users: Size = None,
    reach: Reach | None = None,
    audience: Audience | None = None,
    type: Annotated[list[str] | None, Query(max_length=100, description="Any of these.")] = None,
    all: Annotated[bool, Query(description="Also events of one user and under 5 items.")] = False,
    story: Annotated[str | None, Query(pattern=STORY_ID, description="Only of this story.")] = None,
    kind: StoryKind | None = None,
    min_events: Size = None,
) -> query.Query:
    def count(circle: Circle) -> int:
        return source.read(lambda store: store.find(query.Query(near=circle)).total()[0])

    def locate(text: str) -> Circle:
        place = read_near(text, count)
        if place.town:
            response.headers["Eventlens-Near"] = quote(place.town, safe=" ,()")
        return place.circle

    first, last = absolute(source, since, until)
    asked = query.make_query(
        q.strip(),
        lambda: source.read(lambda store: store.types()),
        locate,
        all=all,
        since=first,
        until=last,
        bbox=bbox,
        near=near or None,
        min_items=min_items,
        min_users=min_users,
        reach=reach,
        audience=audience,
        type=[name for name in type or [] if name],
        story=story,
        kind=kind,
        min_events=min_events,
    )
    if (number := asked.story) is None:
        return asked
    return replace(asked, story=source.read(lambda store: current_story(store, number)))


def absolute(source: Source, *bounds: str | None) -> list[Bound]:
    def now() -> datetime | None:
        found = source.read(lambda store: store.now())
        return found.time if found else None

    return made_absolute(now, *(bound or None for bound in bounds))


def current_story(store: Backend, number: int) -> int:
    if (current := store.resolve_story(number)) is None:
        raise HTTPException(404, f"there is no story {story_id(number)}")
    return current


Asked = Annotated[query.Query, Depends(_query)]


async def _at_level(asked: Asked, level: Literal["events", "stories"] = "events") -> query.Query:
    return replace(asked, stories=level == "stories")


Counted = Annotated[query.Query, Depends(_at_level)]
