"""A collection and an index, as places that hold documents by id, each with its digest."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl
from opensearchpy import OpenSearchException
from opensearchpy.helpers import streaming_bulk
from pymongo import InsertOne, ReplaceOne

from eventlens.present.servers.connection import Connection, Document
from eventlens.present.servers.documents import AMENDED
from eventlens.present.servers.indexes import TEXTS, indexed

EVERYTHING: Document = {"match_all": {}}
# Well under the 100 MB that a request may take, and a small server's memory for indexing.
BULK_BYTES = 5 << 20
# A busy server answers 429. The pauses double: 1, 2, 4... seconds.
RETRIES, FIRST_PAUSE = 7, 1


@dataclass(frozen=True)
class MongoTarget:
    connection: Connection
    kind: str
    rest: Callable[[Any], Document] = lambda id: {}
    """The fields that are too heavy to read for a mere comparison."""

    def digests(self, ids: list[Any]) -> dict[Any, int]:
        found = self.connection.db[self.kind].find(
            {"_id": {"$in": ids}}, ["digest"], batch_size=len(ids)
        )
        return {document["_id"]: document.get("digest", 0) for document in found}

    def write(self, rows: pl.DataFrame, held: dict[Any, int]) -> None:
        writes: list[Any] = []
        for row in rows.drop("terms", TEXTS, strict=False).iter_rows(named=True):
            id = row["_id"]
            # That a run made an amendment counts even where it is null.
            document = {k: v for k, v in row.items() if v is not None or k in AMENDED}
            document |= self.rest(id)
            new = id not in held
            writes.append(InsertOne(document) if new else ReplaceOne({"_id": id}, document, True))
        self.connection.db[self.kind].bulk_write(writes, ordered=False)

    def count(self) -> int:
        return self.connection.db[self.kind].count_documents({}, hint="_id_")

    def ids(self) -> Iterator[Any]:
        return (
            found["_id"] for found in self.connection.db[self.kind].find({}, ["_id"]).hint("_id_")
        )

    def delete(self, ids: list[Any]) -> None:
        self.connection.db[self.kind].delete_many({"_id": {"$in": ids}})


@dataclass(frozen=True)
class SearchTarget:
    connection: Connection
    kind: str

    def digests(self, ids: list[Any]) -> dict[Any, int]:
        found = self.connection.walk(self.kind, {"terms": {"id": ids}}, ["id", "digest"])
        return dict(map(tuple, found))

    def write(self, rows: pl.DataFrame, held: dict[Any, int]) -> None:
        rows = indexed(self.kind, rows)
        sources = rows.select(pl.struct(pl.all()).struct.json_encode()).to_series()
        self._bulk("index", list(zip(rows["id"], sources, strict=True)))

    def count(self) -> int:
        self.refresh()
        return self.connection.count(self.kind, EVERYTHING)

    def ids(self) -> Iterator[Any]:
        return (id for (id,) in self.connection.walk(self.kind, EVERYTHING, ["id"]))

    def delete(self, ids: list[Any]) -> None:
        self._bulk("delete", [(id, None) for id in ids])
        self.refresh()

    def refresh(self) -> None:
        """Until then a search does not see the latest writes."""
        self.connection.search.indices.refresh(index=self.connection.index(self.kind))

    def _bulk(self, action: str, documents: list[tuple[int, str | None]]) -> None:
        """The answer to a bulk request is 200 even if some of its documents failed."""
        failures = streaming_bulk(
            self.connection.search,
            documents,
            expand_action_callback=lambda pair: ({action: {"_id": pair[0]}}, pair[1]),
            index=self.connection.index(self.kind),
            chunk_size=len(documents),
            max_chunk_bytes=BULK_BYTES,
            max_retries=RETRIES,
            initial_backoff=FIRST_PAUSE,
            raise_on_error=False,  # Or it would not retry single documents.
            yield_ok=False,
        )
        for _, failure in failures:
            if (said := failure[action]).get("result") != "not_found":
                raise OpenSearchException(f"document {said['_id']} of {self.kind}: {said['error']}")
