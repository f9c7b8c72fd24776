"""What is happening now in a store that is being watched."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from eventlens.base.units import from_microseconds
from eventlens.present.web import models
from eventlens.present.web.backend import Backend
from eventlens.present.web.items import show_events
from eventlens.present.web.parameters import Store
from eventlens.run.watch.feed import QUIET

router = APIRouter(prefix="/api")


class Now(BaseModel):
    time: datetime | None = Field(description="Stream time, or null if nothing was watched.")
    total: int
    events: list[models.Event]


@router.get("/now", response_model=Now)
def now(source: Store, limit: Annotated[int, Query(ge=0, le=200)] = 8) -> Any:
    """The active events, largest first."""

    def query(store: Backend) -> dict[str, Any]:
        time = store.stream_time()
        if time is None:
            return {"time": None, "total": 0, "events": []}
        # An event that a wrong clock put in the future is not happening now.
        total, events = store.active(time + QUIET, limit)
        return {
            "time": from_microseconds(time),
            "total": total,
            "events": show_events(store, events),
        }

    return source.read(query)
