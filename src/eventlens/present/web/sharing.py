"""The endpoints that hand out what a page shows of an event or story, as a download."""

import json
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import polars as pl
from fastapi import APIRouter, Query
from fastapi.responses import FileResponse, Response
from pydantic import BaseModel, Field
from starlette.background import BackgroundTask

from eventlens.base.choices import ShareFormat
from eventlens.base.items import CAMERAS
from eventlens.event import Event, Story
from eventlens.present.share import MOST_SHOWN, SHOWN, Download, Shareable, pack
from eventlens.present.web.backend import Backend
from eventlens.present.web.parameters import Since, Store, SubjectId, Text, Until, absolute
from eventlens.present.web.subject import Subject, item_test, read_subject
from eventlens.query.summary.duplicates import without_live_videos
from eventlens.query.summary.stored import summarize_members
from eventlens.store.identity import KEY
from eventlens.store.shown import as_members

router = APIRouter(prefix="/share")


class Offer(BaseModel):
    pictures: int = Field(description="Those that the store holds, for a sheet or copies.")
    on_sheet: int = Field(description="The most of them that a sheet shows.")
    sidecars: bool = Field(description="Whether any item has a file that a sidecar could go with.")


@router.get("")
def get_offer(
    source: Store, id: SubjectId, user: Text = None, since: Since = None, until: Until = None
) -> Offer:
    """What there is to share, besides a page."""
    wanted = item_test(user, *absolute(source, since, until))

    def query(store: Backend, subject: Subject) -> Offer:
        items = as_members(store.stored_members(subject.ids, guests=True)).filter(wanted)
        count = _pictured(store, items).height
        has_files = bool(count or items["path"].count())
        return Offer(pictures=count, on_sheet=min(count, MOST_SHOWN), sidecars=has_files)

    return read_subject(source, id, query)


@router.get("/{format}", response_class=Response)
def share(
    source: Store,
    id: SubjectId,
    format: ShareFormat,
    n: Annotated[int | None, Query(ge=1, le=10_000)] = None,
    user: Text = None,
    since: Since = None,
    until: Until = None,
    method: Literal["auto", "certh2015"] = "auto",
    exact_places: bool = False,
) -> Response:
    """The event or story, or a part of it, as a download. A folder comes as a zip file."""
    first, last = absolute(source, since, until)
    scratch = TemporaryDirectory(prefix="eventlens-")  # If sharing fails, it ends with the call.

    def query(store: Backend, subject: Subject) -> Download:
        members = as_members(store.stored_members(subject.ids, guests=True))
        pool = members.filter(item_test(user, None, None))
        pool = _pictured(store, pool) if format == "sheet" else pool
        items = pool.filter(item_test(None, first, last))
        own = pool.filter(pl.col("event").is_in(subject.ids))
        summary = partial(summarize_members, store, own, since=first, until=last, method=method)
        pins = store.pinned_covers(subject.ids)
        pins = {event: row for event, row in pins.items() if row[KEY][0] in items[KEY]}
        shareable = Shareable(_whole(subject, members), items, summary, store.pictures, pins)
        overflows = format == "sheet" and items.height > MOST_SHOWN
        length = n or (SHOWN if format == "story" else MOST_SHOWN if overflows else None)
        return pack(shareable, format, Path(scratch.name), n=length, exact_places=exact_places)

    path, media_type, shortfalls = read_subject(source, id, query)
    headers = {"Eventlens-Shortfalls": json.dumps(shortfalls)}
    cleanup = BackgroundTask(scratch.cleanup)
    return FileResponse(path, 200, headers, media_type, cleanup, path.name)


def _whole(subject: Subject, members: pl.DataFrame) -> Event | Story:
    fields = subject.row.row(0, named=True)
    fields |= {"members": members, "cameras": CAMERAS.to_frame(), "_times": members["time"]}
    return Story(**fields, event_rows=subject.events) if subject.is_story else Event(**fields)


def _pictured(store: Backend, items: pl.DataFrame) -> pl.DataFrame:
    """Those with a picture in the store, where a link does not count. A Live Photo is one."""
    if items.schema.get("picture") != pl.String:
        return items.clear()
    with store.pictures() as pictures:
        held = pictures.sizes(items["picture"].drop_nulls())
    return without_live_videos(items).filter(pl.col("picture").is_in(list(held)))
