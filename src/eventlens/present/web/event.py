"""The endpoints about one event or story, and its items."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from fastapi.responses import Response

from eventlens.base.story_ids import story_number
from eventlens.present.web import media, models, sharing
from eventlens.present.web.backend import Backend
from eventlens.present.web.details import details
from eventlens.present.web.items import show_events, show_items, show_stories, what_of
from eventlens.present.web.parameters import (
    Id,
    Offset,
    Since,
    Store,
    SubjectId,
    Text,
    Until,
    absolute,
)
from eventlens.present.web.subject import Subject, item_test, read_subject
from eventlens.query.course import course_of
from eventlens.query.summary.stored import summarize_members
from eventlens.store.shown import as_members

# The application serves it under both /api/events and /api/stories.
router = APIRouter(prefix="/{id}")
router.include_router(sharing.router)


@router.get("", response_model=models.EventDetails | models.StoryDetails)
def get_event(source: Store, id: SubjectId) -> Any:
    """One event or story. The id of a merged one leads to the one that took it."""

    def query(store: Backend, subject: Subject) -> dict[str, Any]:
        [shown] = (show_stories if subject.is_story else show_events)(store, subject.row)
        if not subject.is_story:
            shown["part_of"] = _larger_story(store, shown["story"])
        return shown | details(subject.members(store))

    return read_subject(source, id, query)


@router.get("/parts", response_model=models.Parts)
def get_parts(source: Store, id: SubjectId) -> Any:
    """Its course: the days, and the developments, stops or spots in order."""

    def query(store: Backend, subject: Subject) -> dict[str, Any]:
        course = course_of(subject.members(store), subject.events)
        return {name: table.to_dicts() for name, table in vars(course).items()}

    return read_subject(source, id, query)


@router.get("/summary", response_model=models.Summary)
def get_summary(
    source: Store,
    id: SubjectId,
    n: Annotated[int, Query(ge=1, le=500)] = 12,
    since: Since = None,
    until: Until = None,
    method: Literal["auto", "certh2015"] = "auto",
) -> Any:
    """At most `n` items that stand for it, or for a part of its time."""
    first, last = absolute(source, since, until)

    def query(store: Backend, subject: Subject) -> dict[str, Any]:
        members = subject.members(store)
        chosen = summarize_members(store, members, n, since=first, until=last, method=method)
        return {"items": show_items(store, chosen)}

    return read_subject(source, id, query)


@router.get("/items", response_model=models.Items)
def list_items(
    source: Store,
    id: SubjectId,
    limit: Annotated[int, Query(ge=0, le=1000)] = 100,
    offset: Offset = 0,
    user: Text = None,
    since: Since = None,
    until: Until = None,
) -> Any:
    """A page of its items, in order of time."""
    wanted = item_test(user, *absolute(source, since, until))

    def query(store: Backend, subject: Subject) -> dict[str, Any]:
        members = subject.members(store).filter(wanted)
        page = members[offset : offset + limit]
        return {"total": members.height, "items": show_items(store, page)}

    return read_subject(source, id, query)


@router.get("/items/{key}", response_model=models.Item)
def get_item(source: Store, id: SubjectId, key: Id) -> Any:
    """One item."""

    def query(store: Backend, subject: Subject) -> dict[str, Any]:
        return show_items(store, as_members(subject.item(store, key)))[0]

    return read_subject(source, id, query)


@router.get("/items/{key}/why")
def get_why(source: Store, id: SubjectId, key: Id) -> models.Why:
    """What ties the item to the rest of its event."""
    from eventlens.present.web.why import why

    def query(store: Backend, subject: Subject) -> models.Why:
        return why(store, subject.item(store, key)["event"][0], key)

    return read_subject(source, id, query)


@router.get("/items/{key}/thumb", response_class=Response)
def get_thumbnail(source: Store, id: SubjectId, key: Id) -> Response:
    """A small JPEG."""

    def query(store: Backend, subject: Subject) -> Response:
        with store.pictures() as pictures:
            return media.thumbnail(pictures, subject.item(store, key)["picture"][0])

    return read_subject(source, id, query)


@router.get("/items/{key}/full", response_class=Response)
def get_full(source: Store, id: SubjectId, key: Id, request: Request) -> Response:
    """The picture or video, or its thumbnail if the original is gone. It takes a Range header."""

    def query(store: Backend, subject: Subject) -> Response:
        picture, path = subject.item(store, key).select("picture", "path").row(0)
        with store.pictures() as pictures:
            return media.full(pictures, picture, path, request.headers.get("range", ""))

    return read_subject(source, id, query)


def _larger_story(store: Backend, story: str | None) -> dict[str, Any] | None:
    """A copy that was published before there were stories has none."""
    number = story_number(story)
    rows = [] if number is None else store.stories_by_number([number]).to_dicts()
    return next((row | {"what": what_of(row["name"])} for row in rows if row["events"] > 1), None)
