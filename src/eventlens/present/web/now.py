"""What is rising now in a store."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from eventlens.present.web import models
from eventlens.present.web.backend import Backend
from eventlens.present.web.items import show_events
from eventlens.present.web.parameters import Store
from eventlens.query.now.rising import STEP_SECONDS

router = APIRouter(prefix="/api")


class FirstPost(BaseModel):
    id: str
    user: str | None
    time: datetime
    text: str


class Rising(models.Event):
    surprise: float
    people: int = Field(description="How many spoke of its story in the last hour.")
    usual: float = Field(description="How many would usually use its leading word.")
    words: list[str] = Field(description="Those that rose most.")
    curve: list[int] = Field(description="People in each step of the last hour, oldest first.")
    first: FirstPost | None
    age: int = Field(description="Seconds since its first post.")


class Now(BaseModel):
    time: datetime | None = Field(None, description="Stream time, or that of the latest items.")
    watched: bool = False
    stopped: bool = Field(True, description="It is not watched, or has been idle for 5 minutes.")
    idle: int | None = Field(None, description="Seconds since items last came in.")
    step: int = Field(STEP_SECONDS, description="Seconds to a point of a curve.")
    total: int = 0
    events: list[Rising] = []


@router.get("/now", response_model=Now)
def now(source: Store, limit: Annotated[int, Query(ge=0, le=200)] = 8) -> Any:
    """The rising events, the most surprising first."""

    def query(store: Backend) -> dict[str, Any]:
        if (found := store.now()) is None:
            return {}
        return {name: getattr(found, name) for name in ("time", "watched", "stopped", "idle")} | {
            "total": found.events.height,
            "events": show_events(store, found.events[:limit]),
        }

    return source.read(query)
