"""A store's series, worked out on first use and kept for the run."""

import re
import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import chain
from typing import Any, Literal

import msgspec
import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.units import EPOCH
from eventlens.query.series.nodes import read_events
from eventlens.query.series.subjects import what
from eventlens.store import privacy
from eventlens.store.snapshot import Snapshot, read

# Up to so many events, the graph takes a moment and a listing may ask for it in passing.
QUICK_EVENTS = 20_000
_NUMBERED = re.compile(r"(?<!\S)#?\d\S*")


@dataclass(frozen=True)
class Occurrence:
    """One edition of a series. Its main event comes first."""

    start: date
    end: date
    items: int
    events: list[int]


@dataclass(frozen=True)
class Series:
    """Events that come back. Only a periodic series has a `period`."""

    id: str
    name: str
    kind: Literal["periodic", "recurring"]
    period: str | None
    place: str | None
    start: date
    end: date
    items: int
    significance: float
    occurrences: list[Occurrence]


@dataclass(frozen=True)
class Graph:
    series: dict[str, Series]  # The most significant first.
    of_event: dict[int, list[Series]]


def graph_of(store: Snapshot) -> Graph:
    return store.cached("event graph", lambda: _graph(_kept(store)))


def find_series(store: Snapshot, id: int | str) -> Series:
    """Any event of a series leads to it, so an id still works once an earlier event has come."""
    graph, id = graph_of(store), str(id)
    if id in graph.series:
        return graph.series[id]
    if re.fullmatch("[0-9]{1,18}", id) and (held := graph.of_event.get(store.follow(int(id)))):
        return held[0]
    raise InputError(f"there is no series {id}. `eventlens series` lists them.")


def is_quick(store: Snapshot) -> bool:
    return store.runs(last=1)[0].counts.events <= QUICK_EVENTS


def periods_if_quick(store: Snapshot) -> dict[int, str]:
    """The period of each event that has one; nothing in a store where that would take long."""
    held = graph_of(store).of_event if is_quick(store) else {}
    return {event: period for event in held if (period := held[event][0].period)}


def _kept(store: Snapshot) -> list[Series]:
    """The series that any process has found for this run. The next run deletes the file."""
    run = store.runs(last=1)[0].id
    path = store.folder / "series" / f"{run:06}.json"
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=list[Series])
    found, draft = _find(store), path.with_stem(f"{secrets.randbits(64):020}")
    with suppress(OSError):  # A store may be read-only.
        privacy.make_folder(path.parent)
        privacy.make_file(draft)
        draft.write_bytes(msgspec.json.encode(found))
        draft.replace(path)
        # A run that ended meanwhile may have removed items whose words name a series.
        if read(store.folder, lambda now: now.runs(last=1)[0].id) != run:
            path.unlink()
    return found


def _find(store: Snapshot) -> list[Series]:
    from eventlens.query.series.linking import (
        link_events,  # It loads numpy, which a listing need not.
    )

    events = read_events(store)
    chains = link_events(events)
    linked = [[[node.id for node in nodes] for nodes in one.occurrences] for one in chains]
    used = list(chain(*chain(*linked)))
    events = events.filter(pl.col("id").is_in(used))
    rows = {row["id"]: row for row in events.with_columns(what=what(events)).iter_rows(named=True)}

    found = []
    for one, ids in zip(chains, linked, strict=True):
        groups = [[rows[id] for id in group] for group in ids]
        name = _unnumbered(_commonest(chain(*groups)))
        found.append(_series(groups, str(min(one.nodes).id), name, one.period))
    return found


def _graph(found: list[Series]) -> Graph:
    of_event = defaultdict(list)
    for series in found:
        for event in chain(*(occurrence.events for occurrence in series.occurrences)):
            of_event[event].append(series)
    found.sort(key=lambda series: (-series.significance, series.id))
    return Graph({series.id: series for series in found}, dict(of_event))


def _unnumbered(names: list[str]) -> str:
    """The first name, without a number that counts the editions: "5th Fair" beside "6th Fair"."""
    bare = [" ".join(_NUMBERED.sub("", name).split()).strip(" ,:-") for name in names]
    return bare[0] if bare[0] and bare[0] in bare[1:] else names[0]


def _commonest(events: Iterable[dict[str, Any]]) -> list[str]:
    votes: Counter[str] = Counter()
    for event in events:
        votes[event["what"]] += event["significance"]
    return [value for value, _ in votes.most_common()]


def _series(groups: list[list[dict[str, Any]]], id: str, name: str, period: str | None) -> Series:
    groups = [sorted(group, key=lambda event: -event["significance"]) for group in groups]
    occurrences = [
        Occurrence(
            start=EPOCH.date() + timedelta(group[0]["first"]),
            end=EPOCH.date() + timedelta(group[0]["last"]),
            items=sum(event["items"] for event in group),
            events=[event["id"] for event in group],
        )
        for group in groups
    ]
    places = {group[0]["place"] for group in groups} - {None}
    return Series(
        id=id,
        name=name,
        kind="periodic" if period else "recurring",
        period=period,
        place=places.pop() if len(places) == 1 else None,
        start=min(occurrence.start for occurrence in occurrences),
        end=max(occurrence.end for occurrence in occurrences),
        items=sum(occurrence.items for occurrence in occurrences),
        significance=sum(group[0]["significance"] for group in groups),
        occurrences=occurrences,
    )
