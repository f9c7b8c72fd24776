"""What is happening now in a store that is being watched."""

from datetime import datetime, timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from eventlens.listing import WORTH_LISTING
from eventlens.store.snapshot import Snapshot, read
from eventlens.watch.feed import QUIET, stream_clock
from eventlens.web import models
from eventlens.web.items import show_events
from eventlens.web.parameters import Store

router = APIRouter(prefix="/api")


class Now(BaseModel):
    time: datetime | None = Field(description="Stream time, or null if nothing was watched.")
    total: int
    events: list[models.Event]


@router.get("/now", response_model=Now)
def now(collection: Store, limit: Annotated[int, Query(ge=0, le=200)] = 8) -> Any:
    """The active events, largest first."""

    def query(store: Snapshot) -> dict[str, Any]:
        time = stream_clock(store.db).now
        if time is None:
            return {"time": None, "total": 0, "events": []}
        # An event that a wrong clock put in the future is not happening now.
        active = f"WHERE id IN (SELECT event FROM active) AND start <= ? AND {WORTH_LISTING}"
        total = store.db.execute(f"SELECT count(*) FROM events {active}", [time + QUIET])
        events = store.events(f"{active} ORDER BY items DESC, id LIMIT ?", [time + QUIET, limit])
        return {
            "time": datetime(1970, 1, 1) + timedelta(microseconds=time),
            "total": total.fetchone()[0],
            "events": show_events(store, events),
        }

    return read(collection.store, query)
