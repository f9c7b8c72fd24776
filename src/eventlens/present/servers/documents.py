"""What is published of a store, as batches of rows with an `_id`. Times are in microseconds."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from typing import Any

import polars as pl
import polars.selectors as cs
import xxhash

from eventlens.base.event_columns import story_numbers
from eventlens.base.items import SCHEMA, with_media
from eventlens.present.servers.connection import Document
from eventlens.present.servers.indexes import TEXTS, WEIGHT
from eventlens.present.web.items import COVER_CANDIDATES
from eventlens.query.listing import list_cameras
from eventlens.query.search.sqlite_index import MARKS
from eventlens.query.series.graph import graph_of
from eventlens.read.pictures.pictures import BASIC, GIVEN, Pictures
from eventlens.read.relations import relation_columns, with_relations
from eventlens.run.watch.now import read_now
from eventlens.store import files
from eventlens.store.edits import log
from eventlens.store.edits.labels import pinned_covers
from eventlens.store.identity import KEY
from eventlens.store.migrate import event_column
from eventlens.store.shown import BURST, FURTHER, SHIFT, STACK, TIME, USER
from eventlens.store.snapshot import Snapshot

BATCH, PICTURE_BATCH = 5000, 500
# A document takes 16 MiB. An item has 17 texts, and a character takes up to 4 bytes.
LONGEST_TEXT = 200_000
MEMBER = {**SCHEMA, KEY: pl.Int64(), BURST: pl.Int64(), TIME: SCHEMA["taken"], "event": pl.Int64()}
AMENDED = {USER: pl.String(), SHIFT: pl.Int64(), STACK: pl.Int64(), FURTHER: pl.List(pl.Int64)}
# A story's developments tell replies from reports by it.
REPLY_TO = "reply_to"


def items(store: Snapshot, shortened: Counter[str]) -> Iterator[pl.DataFrame]:
    """Without hidden items, the inputs' other columns, and where files lie."""
    stacks = _stack_keys(store)
    schemas = (files.scan(store.folder / file.items).collect_schema() for file in store.files())
    related = relation_columns({name for schema in schemas for name in schema})
    for table in _visible(store, [*SCHEMA, *related]):
        replies = with_relations(with_media(table)).select(cs.by_name(REPLY_TO, require_all=False))
        table = table.select(cs.by_name(*MEMBER, *AMENDED, require_all=False)).drop("source")
        table = table.hstack(replies.get_columns())
        table = table.with_columns(pl.col("path").str.extract(r"([^\\/]+)$"))
        # Each run numbers the bursts anew, which must not make every item look changed.
        burst = pl.when(pl.col(BURST).is_not_null()).then(pl.min(KEY).over("event", BURST))
        table = table.with_columns(burst.alias(BURST))
        if STACK in table.columns:
            table = table.with_columns(pl.col(STACK).replace_strict(stacks, default=None).cast(int))
        table = table.with_columns(cs.enum().cast(pl.String), cs.datetime().to_physical())
        yield from _fitted(table.rename({KEY: "_id"}), "items", shortened).iter_slices(BATCH)


def events(store: Snapshot, shortened: Counter[str]) -> Iterator[pl.DataFrame]:
    """With the keys of the items that may be covers, and with what is to be indexed."""
    after, several = -1, store.stories("", table="stories").select("kind", "events", story="id")
    while (table := store.events("WHERE id > ? ORDER BY id LIMIT ?", [after, BATCH])).height:
        ids = table["id"].to_list()
        rows = store.db.execute(
            f"SELECT {MARKS}, terms FROM events WHERE id > ? ORDER BY id LIMIT ?",
            [after, BATCH],
        )
        schema = {"marks": str, "terms": str}
        more = pl.DataFrame(rows.fetchall(), schema, orient="row")
        samples = store.stored_members(ids, about=COVER_CANDIDATES).group_by(id="event")
        pinned = {event: item[KEY][0] for event, item in pinned_covers(store, ids).items()}
        table = (
            table.hstack(more.drop("terms"))
            .join(samples.agg(sample=pl.col(KEY).sort()), "id", "left", maintain_order="left")
            .join(several, "story", "left", maintain_order="left")
            .with_columns(cs.datetime().to_physical(), pl.col("events").fill_null(1))
            .with_columns(cover=pl.Series([pinned.get(id) for id in ids], dtype=pl.Int64))
        )
        yield _fitted(table.rename({"id": "_id"}), "events", shortened).hstack([more["terms"]])
        after = ids[-1]


def stories(store: Snapshot, shortened: Counter[str]) -> Iterator[pl.DataFrame]:
    """By their numbers, and with the texts to index."""
    story, scored = event_column(store.db, "story"), "start, end, significance, terms"
    schema = {"_id": int, "start": int, "end": int, "significance": float, "terms": str}
    text = pl.struct("start", "end", "terms", weight=WEIGHT).alias(TEXTS)
    for batch in store.story_batches("ORDER BY id"):
        batch = batch.with_columns(story_numbers(pl.col("id")), cs.datetime().to_physical())
        for table in batch.rename({"id": "_id"}).iter_slices(BATCH):
            rows = store.db.execute(
                f"SELECT {story}, {scored} FROM events WHERE {story} BETWEEN ?1 AND ?2 UNION ALL "
                f"SELECT id, {scored} FROM stories WHERE id BETWEEN ?1 AND ?2 ORDER BY 1, 2, 5",
                [table["_id"][0], table["_id"][-1]],
            )
            texts = pl.DataFrame(rows.fetchall(), schema, orient="row").group_by("_id").agg(text)
            yield _fitted(table, "stories", shortened).join(texts, "_id", maintain_order="left")


def pictures(store: Snapshot, stored: Pictures) -> Iterator[pl.DataFrame]:
    """An id fixes all of a picture but the vector that the user gave. `picture` has the rest."""
    for table in _visible(store, ["picture"]):
        if "picture" not in table.columns:
            continue
        for batch in table.select("picture").drop_nulls().unique().iter_slices(PICTURE_BATCH):
            ids = list(stored.sizes(batch["picture"]))
            given = {id: vector.tobytes() for id, vector in stored.vectors(GIVEN, ids).items()}
            hashes = [xxhash.xxh3_64_hexdigest(given.get(id, b"")) for id in ids]
            yield pl.DataFrame({"_id": ids, "given": hashes}, {"_id": str, "given": str})


def picture(stored: Pictures, id: str) -> Document:
    vectors = {name: stored.vectors(name, [id]).get(id) for name in (BASIC, GIVEN)}
    return {
        "size": stored.sizes([id]).get(id),
        "sharpness": stored.sharpness([id]).get(id),
        "jpeg": stored.thumbnail(id),
        "vectors": {name: found.tobytes() for name, found in vectors.items() if found is not None},
    }


def redirects(store: Snapshot) -> Iterator[pl.DataFrame]:
    rows = store.db.execute("SELECT id, event FROM redirects")
    while batch := rows.fetchmany(BATCH):
        yield pl.DataFrame(batch, {"_id": int, "event": int}, orient="row")


def story_redirects(store: Snapshot) -> Iterator[pl.DataFrame]:
    merged = store.db.execute("SELECT id FROM story_redirects").fetchall()
    rows = [(id, store.follow_story(id)) for (id,) in merged]
    yield from pl.DataFrame(rows, {"_id": int, "story": int}, orient="row").iter_slices(BATCH)


def series(store: Snapshot) -> Iterator[pl.DataFrame]:
    schema = ["_id", "kind", "significance", "events", "json"]
    rows = [
        (
            *(one.id, one.kind, one.significance),
            list(chain(*(occurrence.events for occurrence in one.occurrences))),
            json.dumps(asdict(one), default=str),
        )
        for one in graph_of(store).series.values()
    ]
    yield from pl.DataFrame(rows, schema, orient="row").iter_slices(BATCH)


def edits(store: Snapshot) -> Iterator[pl.DataFrame]:
    rows = [(edit.id, json.dumps(asdict(edit), default=str)) for edit in log.edits(store.db)]
    yield from pl.DataFrame(rows, {"_id": int, "json": str}, orient="row").iter_slices(BATCH)


def cameras(store: Snapshot) -> Iterator[pl.DataFrame]:
    """Numbered in the order in which they are listed."""
    table = list_cameras(store, hidden=False).with_row_index("_id").cast({"_id": pl.Int64})
    yield from table.with_columns(cs.string().str.head(LONGEST_TEXT)).iter_slices(BATCH)


def _visible(store: Snapshot, columns: list[str]) -> Iterator[pl.DataFrame]:
    """File by file, with the memberships."""
    shown = ~pl.col(KEY).is_in(log.hidden(store.db)["key"].implode())
    for file in store.files():
        own = files.scan(store.folder / file.items)
        own = own.select(cs.by_name(KEY, *columns, require_all=False))
        members = files.scan(store.folder / file.members).rename({"burst": BURST, "time": TIME})
        yield own.collect().hstack(members.collect()).filter(shown)


def _stack_keys(store: Snapshot) -> dict[int, int]:
    """The first key of each stack, which outlasts its number."""
    stacked = [table[STACK, KEY] for table in _visible(store, []) if STACK in table.columns]
    rows = pl.concat(stacked).drop_nulls().group_by(STACK).min().rows() if stacked else []
    return dict(rows)


def _fitted(table: pl.DataFrame, kind: str, shortened: Counter[str]) -> pl.DataFrame:
    long = pl.any_horizontal(cs.string().str.len_chars() > LONGEST_TEXT)
    shortened[kind] += table.select(long.sum()).item()
    return table.with_columns(cs.string().str.head(LONGEST_TEXT))


def now(store: Snapshot) -> dict[str, Any]:
    """What is rising as the copy is made."""
    found = read_now(store)
    return {
        "time": found.time and found.time.isoformat(),
        "watched": found.watched,
        "added": found.added.isoformat(),
        "events": bytes(files.encode(found.events)),
    }
