"""The web app's backend on the servers. It keeps nothing from one request to the next."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl
from pydantic import TypeAdapter

from eventlens.base.items import CAMERAS
from eventlens.base.story_ids import story_id
from eventlens.present.servers.connection import FORMAT, Connection, Document
from eventlens.present.servers.documents import AMENDED, MEMBER, REPLY_TO
from eventlens.present.servers.search import ServerIndex, ServerMatches, as_table, rows_by_id
from eventlens.present.web.models import Overview, Report
from eventlens.query.query import Query
from eventlens.query.search.suggestions import complete
from eventlens.query.series.graph import Series
from eventlens.read.pictures.pictures import PictureReader
from eventlens.run.watch.now import Now
from eventlens.store.edits.log import Edit
from eventlens.store.identity import KEY
from eventlens.store.shown import FURTHER, STACK
from eventlens.store.snapshot import EVENTS

_SERIES, _EDIT = TypeAdapter(Series), TypeAdapter(Edit)


class ServerBackend:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._db = connection, connection.db
        self._meta = connection.db.meta.find_one("store") or {}
        if "overview" not in self._meta or self._meta["format"] != FORMAT:
            raise ConnectionError(
                f"MongoDB holds no finished copy called {connection.name}. "
                "`eventlens publish` makes one."
            )

    def overview(self) -> Overview:
        told = Overview.model_validate_json(self._meta["overview"])
        # A copy has no page of all photos to offer.
        return told.model_copy(update={"has_pictures": False})

    def last_run(self) -> int:
        return max((run.id for run in self.overview().runs), default=0)

    def problems(self, limit: int, offset: int) -> Report:
        """A copy holds only the first page."""
        held = self.overview().problems
        return Report(total=held.total, rows=held.rows[offset : offset + limit])

    def find(self, query: Query) -> ServerMatches:
        if query.stories:
            self._check_index("stories")
        return ServerMatches(self._index(), query)

    def types(self) -> list[str]:
        return self._index().types()

    def suggest(self, prefix: str, limit: int) -> list[str]:
        return complete(self._index(), prefix, limit)

    def resolve(self, event: int) -> int | None:
        event = (self._db.redirects.find_one(event) or {}).get("event", event)
        return event if self._db.events.find_one(event, ["_id"]) else None

    def resolve_story(self, story: int) -> int | None:
        story = (self._db.story_redirects.find_one(story) or {}).get("story", story)
        return story if self._db.stories.find_one(story, ["_id"]) else None

    def events_by_id(self, ids: Sequence[int]) -> pl.DataFrame:
        return rows_by_id(self._connection, "events", ids)

    def stories_by_number(self, numbers: Sequence[int]) -> pl.DataFrame:
        return rows_by_id(self._connection, "stories", numbers)

    def events_of(self, stories: Sequence[int]) -> pl.DataFrame:
        found = self._db.events.find({"story": {"$in": [*map(story_id, stories)]}}, list(EVENTS))
        return as_table([row | {"id": row["_id"]} for row in found], EVENTS)

    def stored_members(
        self, events: Sequence[int], *, about: int = 0, key: int | None = None, guests: bool = False
    ) -> pl.DataFrame:
        """With `about`, the sample that was drawn when the event was published."""
        among = {"$in": list(events)}
        wanted: Document = {"event": among}
        if guests:
            wanted = {"$or": [wanted, {FURTHER: among}]}
        if key is not None:
            wanted["_id"] = key
        elif about:
            samples = self._db.events.find({"_id": among}, ["sample"])
            wanted["_id"] = {"$in": [key for row in samples for key in row.get("sample", [])]}
        rows = [row | {KEY: row["_id"]} for row in self._db.items.find(wanted)]
        made = {name: AMENDED[name] for name in AMENDED if any(name in row for row in rows)}
        return as_table(rows, MEMBER | made | {REPLY_TO: pl.String()})

    def pinned_covers(self, events: Sequence[int]) -> dict[int, pl.DataFrame]:
        rows = self._db.events.find({"_id": {"$in": list(events)}, "cover": {"$gte": 0}}, ["cover"])
        found = {row["_id"]: self.stored_members([row["_id"]], key=row["cover"]) for row in rows}
        return {event: item for event, item in found.items() if item.height}

    def sizes_of(self, stacks: Sequence[int]) -> dict[int, int]:
        if not stacks:
            return {}
        found = self._db.items.find({STACK: {"$in": list(stacks)}}, [STACK])
        return Counter(row[STACK] for row in found)

    def pictures(self) -> "nullcontext[PictureReader]":
        return nullcontext(ServerPictures(self._connection))

    def cameras(self, limit: int, offset: int) -> tuple[int, pl.DataFrame]:
        rows = self._db.cameras.find({"_id": {"$gte": offset, "$lt": offset + limit}}).sort("_id")
        return self._db.cameras.count_documents({}), as_table(list(rows), CAMERAS)

    def edits(self) -> list[Edit]:
        return [_EDIT.validate_json(row["json"]) for row in self._db.edits.find().sort("_id")]

    def now(self) -> Now | None:
        if (held := self._meta.get("now")) is None:
            return None
        time, added = (
            held[name] and datetime.fromisoformat(held[name]) for name in ("time", "added")
        )
        return Now(time, held["watched"], added, pl.read_parquet(held["events"]))

    def series_page(self, kind: str | None, limit: int, offset: int) -> tuple[int, list[Series]]:
        wanted = {"kind": kind} if kind else {}
        rows = self._db.series.find(wanted).sort([("significance", -1), ("_id", 1)])
        # To MongoDB, a limit of 0 is none.
        page = _as_series(rows.skip(offset).limit(limit)) if limit else []
        return self._db.series.count_documents(wanted), page

    def series(self, id: str) -> Series | None:
        found = _as_series(self._db.series.find({"_id": id}))
        if not found and id.isdecimal() and len(id) < 19 and (event := self.resolve(int(id))):
            found = self.series_of(event)
        return found[0] if found else None

    def series_of(self, event: int) -> list[Series]:
        return _as_series(self._db.series.find({"events": event}).sort("_id"))

    def _index(self) -> ServerIndex:
        self._check_index("events")
        return ServerIndex(self._connection)

    def _check_index(self, kind: str) -> None:
        if (self._connection.owner(kind) or {}).get("store") != self._meta["store"]:
            raise ConnectionError(
                f"OpenSearch lacks the copy called {self._connection.name} that MongoDB holds. "
                "Check both addresses, or publish again."
            )


class ServerPictures:
    """The `PictureReader` of a published copy. There are no original files."""

    def __init__(self, connection: Connection) -> None:
        self._pictures = connection.db.pictures

    def thumbnail(self, id: str) -> bytes | None:
        return self._values("jpeg", [id]).get(id)

    def sizes(self, ids: Iterable[str]) -> dict[str, tuple[int, int]]:
        return {id: tuple(size) for id, size in self._values("size", ids).items()}

    def sharpness(self, ids: Iterable[str]) -> dict[str, float]:
        return self._values("sharpness", ids)

    def vectors(self, name: str, ids: Iterable[str]) -> dict[str, np.ndarray]:
        found = self._values(f"vectors.{name}", ids)
        return {id: np.frombuffer(vector, np.float32) for id, vector in found.items()}

    def with_vectors(self, name: str, ids: Iterable[str]) -> set[str]:
        return set(self._values(f"vectors.{name}", ids, "$_id"))

    def widths(self, name: str, ids: Iterable[str]) -> dict[str, int]:
        return {id: len(vector) for id, vector in self.vectors(name, ids).items()}

    def recall(self, keys: Sequence[str]) -> dict[str, tuple[str, str]]:
        return {}

    def locations(self, ids: Iterable[str]) -> dict[str, list[str]]:
        return {}

    def _values(self, field: str, ids: Iterable[str], instead: str = "") -> dict[str, Any]:
        found, listed = dict[str, Any](), list(ids)
        for start in range(0, len(listed), 50_000):  # A query, too, takes at most 16 MiB.
            wanted = {"_id": {"$in": listed[start : start + 50_000]}, field: {"$ne": None}}
            rows = self._pictures.find(wanted, {"value": instead or f"${field}"})
            found |= {row["_id"]: row["value"] for row in rows}
        return found


def _as_series(rows: Iterable[Document]) -> list[Series]:
    return [_SERIES.validate_json(row["json"]) for row in rows]
