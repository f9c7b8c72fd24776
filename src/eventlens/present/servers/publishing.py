"""Make the servers hold what a store holds, by comparing digests and sending the difference."""

import secrets
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import islice
from operator import xor
from pathlib import Path
from typing import Any

import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.progress import Progress
from eventlens.present.servers import documents, indexes
from eventlens.present.servers.connection import FORMAT, Connection
from eventlens.present.servers.targets import MongoTarget, SearchTarget
from eventlens.present.web.store_backend import StoreBackend
from eventlens.store.shown import FURTHER, STACK
from eventlens.store.snapshot import Snapshot, read

Target = MongoTarget | SearchTarget

LOOKUPS: dict[str, list[Any]] = {
    "items": ["event", STACK, FURTHER],
    "events": ["story"],
    "series": ["events", [("significance", -1), ("_id", 1)]],
}


@dataclass(frozen=True)
class Publication:
    """How many items, events, stories, pictures and other documents a publish met."""

    held: Counter[str] = field(default_factory=Counter)
    written: Counter[str] = field(default_factory=Counter)
    removed: Counter[str] = field(default_factory=Counter)
    shortened: Counter[str] = field(default_factory=Counter)


def publish(folder: Path, connection: Connection, replace: bool, progress: Progress) -> Publication:
    with connection:
        return read(folder, lambda store: Publisher(store, connection, progress).run(replace))


class Publisher:
    def __init__(self, store: Snapshot, connection: Connection, progress: Progress) -> None:
        self._store, self._connection, self._progress = store, connection, progress
        self._turn = {"_id": "store", "turn": secrets.token_hex(8)}
        self._done = Publication()

    def run(self, replace: bool) -> Publication:
        store, connection, shortened = self._store, self._connection, self._done.shortened
        self._claim(replace)
        with store.pictures() as pictures:
            # What a document names is written before it, and removed after it.
            batches = {
                "pictures": documents.pictures(store, pictures),
                "items": documents.items(store, shortened),
                "events": documents.events(store, shortened),
                "stories": documents.stories(store, shortened),
                "redirects": documents.redirects(store),
                "story_redirects": documents.story_redirects(store),
                "series": documents.series(store),
                "cameras": documents.cameras(store),
                "edits": documents.edits(store),
            }
            targets: dict[str, list[Target]] = {
                kind: [MongoTarget(connection, kind)] for kind in batches
            }
            targets["pictures"] = [
                MongoTarget(connection, "pictures", partial(documents.picture, pictures))
            ]
            for kind in indexes.FIELDS:
                targets[kind].append(index := SearchTarget(connection, kind))
                index.refresh()
            live = {kind: self._send(kind, batches[kind], targets[kind]) for kind in batches}
        for kind in reversed(live):
            self._progress(f"looking for removed {kind}")
            removed = [self._prune(target, live[kind]) for target in reversed(targets[kind])]
            self._done.removed[kind] = max(removed)
        backend = StoreBackend(store)
        facts = {"overview": backend.overview().model_dump_json(), "now": documents.now(store)}
        self._check_turn()
        connection.db.meta.update_one(self._turn, {"$set": facts})
        return self._done

    def _claim(self, replace: bool) -> None:
        """Take the name, if it is free or this store's, and end any publish that is under way."""
        connection = self._connection
        (id,) = self._store.db.execute("SELECT next FROM counters WHERE name = 'store'").fetchone()
        owner = {"store": str(id), "format": FORMAT}
        # A collection that is empty holds nothing to lose.
        used = any(connection.db[name].find_one() for name in connection.db.list_collection_names())
        in_mongo = connection.db.meta.find_one("store", {"_id": 0, "store": 1, "format": 1})
        in_search = {kind: connection.owner(kind) for kind in indexes.FIELDS}
        owners = [in_mongo or ({} if used else None), *in_search.values()]
        if any(found is not None and "store" not in found for found in owners):
            raise InputError(
                f"another program uses the name eventlens-{connection.name}. Choose another."
            )
        if any(found not in (None, owner) for found in owners):
            if not replace:
                raise self._taken()
            self._drop()
            in_search = dict.fromkeys(in_search)
        connection.db.meta.update_one({"_id": "store"}, {"$setOnInsert": owner}, upsert=True)
        if not connection.db.meta.update_one(
            owner, {"$set": {"turn": self._turn["turn"]}}
        ).matched_count:
            raise self._taken()
        for kind, found in in_search.items():
            index, definition = connection.index(kind), indexes.definition(kind, owner)
            if found is None:
                connection.search.indices.create(index=index, body=definition)
            else:  # An earlier release may have published fewer fields.
                connection.search.indices.put_mapping(index=index, body=definition["mappings"])
        for kind, lookups in LOOKUPS.items():
            for keys in lookups:
                connection.db[kind].create_index(keys, sparse=isinstance(keys, str))

    def _drop(self) -> None:
        """`meta` goes last, so that what an interruption leaves still has its owner."""
        connection = self._connection
        connection.db.meta.update_one({"_id": "store"}, {"$unset": {"turn": 1, "overview": 1}})
        for kind in indexes.FIELDS:
            connection.search.indices.delete(index=connection.index(kind), ignore_unavailable=True)
        for name in sorted(connection.db.list_collection_names(), key="meta".__eq__):
            connection.db.drop_collection(name)

    def _taken(self) -> InputError:
        return InputError(
            f"{self._connection.name} holds another store. Choose another name, or add "
            "--replace to erase that copy."
        )

    def _send(self, kind: str, batches: Iterable[pl.DataFrame], to: Sequence[Target]) -> pl.Series:
        """Returns all ids, in order."""
        ids, count = [], 0
        for batch in filter(len, batches):
            self._progress(f"publishing {kind}: {count:,} done")
            self._check_turn()
            batch = batch.with_columns(digest=_digests(batch))
            keys, digests, written = batch["_id"].to_list(), batch["digest"].to_list(), 0
            for target in to:
                held = target.digests(keys)
                differs = [held.get(id) != digest for id, digest in zip(keys, digests, strict=True)]
                if any(differs):
                    target.write(batch.filter(differs), held)
                written = max(written, sum(differs))
            self._done.written[kind] += written
            ids.append(batch["_id"])
            count += batch.height
        live = pl.concat(ids).sort().rechunk().unique(maintain_order=True) if ids else pl.Series()
        self._done.held[kind] = len(live)
        return live

    def _prune(self, target: Target, live: pl.Series) -> int:
        """The target holds all of `live` by now, so its count tells how many others it holds."""
        surplus, removed = target.count() - len(live), 0
        held: Iterator[Any] = target.ids()
        while removed < surplus and len(ids := pl.Series(list(islice(held, documents.BATCH)))):
            if len(live):
                ids = ids.filter(live[live.search_sorted(ids).clip(0, len(live) - 1)] != ids)
            if len(ids):
                self._check_turn()
                target.delete(ids.to_list())
                removed += len(ids)
        return removed

    def _check_turn(self) -> None:
        if not self._connection.db.meta.find_one(self._turn, ["_id"]):
            raise InputError(f"a later publish to {self._connection.name} has taken over")


def _digests(rows: pl.DataFrame) -> pl.Series:
    """Of the fields that a row has, so that the columns of its file's other rows play no part."""
    hashes = [
        (pl.col(name).hash() ^ pl.lit(name).hash()).hash()
        * (pl.col(name).is_not_null() | (name in documents.AMENDED))
        for name in rows.columns
    ]
    return rows.select(reduce(xor, hashes)).to_series().reinterpret(signed=True)
