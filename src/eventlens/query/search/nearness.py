"""The events and stories that an index finds: near to a query in meaning, or by pictures."""

import logging
from functools import lru_cache
from typing import TYPE_CHECKING

from eventlens.base.errors import InputError
from eventlens.query.listing import Sql, table_for
from eventlens.query.query import Query
from eventlens.query.search.ranking import Hit
from eventlens.store import meanings
from eventlens.store.events import among
from eventlens.store.meanings import EVENTS, NUMBERS, POSTS, STORIES
from eventlens.store.snapshot import EVENT_BATCH, Snapshot

if TYPE_CHECKING:
    import numpy as np

# A match has a cosine of NEAR, plus a margin for chance that shrinks in a mean of many texts.
NEAR, CHANCE = 0.4, 0.15
MOST = 100

_LOG = logging.getLogger("eventlens")


def find_near(store: Snapshot, query: Query, test: Sql) -> list[Hit]:
    """Those that pass `test`, the nearest first. A story is as near as its nearest event."""
    if not meanings.has_index(store.db) or (asked := _vector(query.text)) is None:
        return []
    import numpy as np

    from eventlens.base.text.meaning import without

    of_events = f"FROM meanings CROSS JOIN events ON id = subject WHERE part IN {EVENTS, POSTS}"
    columns = "coalesce(json_array_length(keys), 1), vector"
    vectors = f"SELECT id, {columns} {of_events}"
    if query.stories:
        own = f"SELECT subject, {columns} FROM meanings WHERE part = '{STORIES}'"
        vectors = f"SELECT story, {columns} {of_events} UNION ALL {own}"
    usual = np.frombuffer(meanings.usual(store.db), NUMBERS)
    cursor, near = store.db.execute(vectors), list[tuple[float, int]]()
    while rows := cursor.fetchmany(EVENT_BATCH // 10):
        ids, texts, stored = zip(*rows, strict=True)
        held = np.frombuffer(b"".join(stored), NUMBERS).reshape(len(ids), -1)
        scores = without(usual, held) @ without(usual, asked[None])[0]
        is_near = scores >= NEAR + CHANCE / np.sqrt(texts)
        near += [(float(scores[row]), ids[row]) for row in np.flatnonzero(is_near)]
    return _best(store, query, test, near)


def find_pictured(store: Snapshot, query: Query, test: Sql) -> list[Hit]:
    """As `find_near`, by the picture of each that fits best."""
    if not meanings.has_index(store.db):
        return []
    from eventlens.query.search.items import try_showing

    if (shown := try_showing(store, query.text)) is None:
        return []
    best = dict(shown.drop_nulls("event")["event", "score"].group_by("event").max().rows())
    owners = f"SELECT id, {'story' if query.stories else 'id'} FROM events {among(list(best))}"
    return _best(store, query, test, [(best[id], own) for id, own in store.db.execute(owners)])


def _best(store: Snapshot, query: Query, test: Sql, near: list[tuple[float, int]]) -> list[Hit]:
    best = {id: score for score, id in sorted(near)}
    passing = store.db.execute(
        f"SELECT id FROM {table_for(query)} "
        f"WHERE id IN (SELECT value FROM json_each('{list(best)}')) AND {test.text}",
        test.values,
    )
    hits = [Hit(id, best[id]) for (id,) in passing]
    return sorted(hits, key=lambda hit: (-hit.score, hit.id))[:MOST]


@lru_cache  # A page asks several routes for the same words.
def _vector(text: str) -> "np.ndarray | None":
    from eventlens.base.text import meaning

    if not any(map(str.isalpha, text)):
        return None
    try:
        return meaning.embed([text.encode(errors="replace").decode()])[0]
    except InputError as error:
        _LOG.warning("Searching by words alone: %s", error)
        return None
