"""Tell a person when an event breaks and when it has grown a lot, once each."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl
from xxhash import xxh32_hexdigest

from eventlens.base.choices import ALERT_PEOPLE
from eventlens.base.errors import InputError
from eventlens.base.units import from_microseconds
from eventlens.query.listing import query_for
from eventlens.query.near import Circle, read_near
from eventlens.query.now.rising import AHEAD, find_rising
from eventlens.query.now.surprise import HOUR_MICROSECONDS
from eventlens.query.query import Query
from eventlens.query.search import match, search
from eventlens.run.watch.batches import Warn
from eventlens.run.watch.feed import QUIET, Change, recall, remember
from eventlens.run.watch.now import present
from eventlens.run.watch.webhook import Webhook
from eventlens.store import snapshot
from eventlens.store.database import connect
from eventlens.store.snapshot import Snapshot

BREAKING = 8.0
GROWTH = 3
# After so long without an alert, a story that rises has broken anew.
MEMORY = 12 * HOUR_MICROSECONDS
# A batch that spans more stream time than this is looked at in steps.
STEP = HOUR_MICROSECONDS // 2


@dataclass(frozen=True)
class Alert:
    """`kind` is "breaking" or "growing", and `people` spoke of it in the hour before `time`."""

    seq: int
    kind: str
    time: datetime
    event: int
    people: int
    headline: str
    place: str | None

    def __str__(self) -> str:
        facts = filter(None, [self.place, f"{self.people:,} people", f"event {self.event}"])
        when = f"{self.time.day} {self.time:%b %H:%M}"
        return f"{when} {self.kind.capitalize()}: {self.headline} ({' · '.join(facts)})"


@dataclass(frozen=True)
class Wanted:
    """Alerts are for events of so many `people`, with any of the `words`, and `near` a place."""

    people: int = ALERT_PEOPLE
    words: Sequence[str] = ()
    near: Circle | str | None = None

    def __post_init__(self) -> None:
        # A mistake should show now, and not when the first event breaks.
        near = self.near
        Query(near=read_near(near, lambda _: 0).circle if isinstance(near, str) else near)
        for word in self.words:
            if not any(map(str.isalnum, word)):
                raise InputError(f"alerts cannot be limited to {word!r}, which has no word")

    def admits(self, store: Snapshot, story: int) -> bool:
        if not self.words and not self.near:
            return True
        asked = (query_for(store, word, near=self.near, all=True) for word in self.words or [""])
        asked = (replace(query, story=story, expand=False, limit=1) for query in asked)
        return any(search(store, match(store, query)).height for query in asked)


class _Told(NamedTuple):
    """A row of `alerts`. It holds no text, so that none outlives a removal."""

    kind: str
    time: int
    event: int
    people: int
    words: str  # Hashes of those that rose most, the leading one first.

    def is_about(self, words: str) -> bool:
        """The same news may come as two stories."""
        own, other = self.words.split(), words.split()
        return own[0] == other[0] or len({*own} & {*other}) > 1


def follow_alerts(
    folder: Path,
    changes: Iterator[Change],
    wanted: Wanted,
    webhook: str | None,
    warn: Warn,
) -> Iterator[Alert]:
    """Look for alerts after each batch of the watch that gives the `changes`."""
    waiting = partial(_waiting, folder, "unsent")
    hook = Webhook(webhook, waiting, partial(_settle, folder, "unsent"), warn) if webhook else None
    start = snapshot.read(folder, present) if _has_run(folder) else None
    with hook or nullcontext():
        yield from _hand_out(folder)
        seen = 0
        for change in changes:
            if change.seq <= seen:
                continue
            seen, time, new = snapshot.read(folder, partial(_look, wanted, start))
            with connect(folder) as db, db:
                db.execute("BEGIN IMMEDIATE")
                _record(db, time, new, bool(hook))
            if new:
                if hook:
                    hook.wake()
                yield from _hand_out(folder)


def _look(
    wanted: Wanted, start: int | None, store: Snapshot
) -> tuple[int, int | None, list[_Told]]:
    """The feed's last line, the present, and the alerts since the last look or the `start`."""
    (seen,) = store.db.execute("SELECT max(seq) FROM feed").fetchone()
    if (now := present(store)) is None:
        return seen, None, []
    last = recall(store.db, "alerted", start)
    first = now - QUIET if last is None else max(last, now - QUIET)
    query = f"SELECT {', '.join(_Told._fields)} FROM alerts WHERE time > ? ORDER BY seq"
    told = [_Told(*row) for row in store.db.execute(query, [first - MEMORY])]
    known = len(told)
    for time in [*range(first - first % STEP + STEP, now, STEP), now]:
        rising = find_rising(store, time, wanted.people, AHEAD if time == now else 0)
        rising = rising.filter(pl.col("surprise") >= BREAKING)
        for event, people, words in rising["id", "people", "words"].rows():
            story = _story_of(store, event)
            hashes = " ".join(xxh32_hexdigest(word.encode()) for word in words)
            sizes = [
                one.people
                for one in told
                if one.time > time - MEMORY
                and (one.is_about(hashes) or _story_of(store, one.event) == story)
            ]
            if people >= GROWTH * max(sizes, default=0) and wanted.admits(store, story):
                told.append(_Told("growing" if sizes else "breaking", time, event, people, hashes))
    return seen, now, told[known:]


def _story_of(store: Snapshot, event: int) -> int:
    """0 for an event that is gone."""
    query = "SELECT coalesce(max(story), 0) FROM events WHERE id = ?"
    return store.db.execute(query, [store.follow(event)]).fetchone()[0]


def _record(db: sqlite3.Connection, time: int | None, new: list[_Told], send: bool) -> None:
    rows = [(*one, send) for one in new]
    db.executemany("INSERT INTO alerts VALUES (NULL, ?, ?, ?, ?, ?, 1, ?)", rows)
    if time is not None:
        remember(db, "alerted", time)
        db.execute("DELETE FROM alerts WHERE time < ? - ?", [time, QUIET + MEMORY])


def _hand_out(folder: Path) -> Iterator[Alert]:
    for alert in _waiting(folder, "unshown"):
        yield alert
        _settle(folder, "unshown", alert)


def _waiting(folder: Path, column: str) -> list[Alert]:
    """In the events' present words. An event that is gone has no alert."""

    def query(store: Snapshot) -> list[Alert]:
        if not store.db.execute("SELECT 1 FROM sqlite_master WHERE name = 'alerts'").fetchone():
            return []  # Format 1 has none.
        rows = store.db.execute(
            "SELECT seq, kind, time, events.id, people, coalesce(headline, name), place "
            "FROM alerts LEFT JOIN redirects ON redirects.id = alerts.event "
            "JOIN events ON events.id = coalesce(redirects.event, alerts.event) "
            f"WHERE {column} ORDER BY seq"
        )
        return [Alert(seq, kind, from_microseconds(time), *rest) for seq, kind, time, *rest in rows]

    return snapshot.read(folder, query) if _has_run(folder) else []


def _settle(folder: Path, column: str, alert: Alert) -> None:
    with connect(folder) as db:
        db.execute(f"UPDATE alerts SET {column} = 0 WHERE seq = ?", [alert.seq])


def _has_run(folder: Path) -> bool:
    try:
        return snapshot.read(folder, lambda store: True)
    except snapshot.NoStoreError:
        return False
