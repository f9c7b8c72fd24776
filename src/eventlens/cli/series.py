"""`eventlens series`, and what `show` says of an event's series."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument

import eventlens
from eventlens.cli.options import DEFAULT_STORE, Json, Store
from eventlens.cli.terminal import counted, say, say_table, warn

if TYPE_CHECKING:
    from eventlens.collection import Collection
    from eventlens.query.series.graph import Series

LISTED_SERIES = 50


def series(
    id: Annotated[
        str | None, Argument(metavar="[ID]", help="A series' id, or that of one of its events.")
    ] = None,
    store: Store = DEFAULT_STORE,
    json: Json = False,
) -> None:
    """List the events that come back, or the occurrences of one series."""
    from eventlens.cli import views

    collection = eventlens.Collection(store)
    found = collection.series() if id is None else collection.series(id)
    if json:
        views.as_json(found)
    elif isinstance(found, list):
        _listing(found)
    else:
        from eventlens.store.snapshot import read

        ids = [str([one.events[0] for one in found.occurrences])]
        among = "WHERE id IN (SELECT value FROM json_each(?))"
        mains = read(collection.store, lambda store: store.events(among, ids))
        _occurrences(found, dict(mains.select("id", "name").rows()))


def _title(series: "Series") -> str:
    return " · ".join(filter(None, [series.name, series.place]))


def _size(series: "Series") -> str:
    return counted(len(series.occurrences), "occurrence")


def _listing(found: list["Series"]) -> None:
    if not found:
        say("No series were found.")
        return
    rows = [
        (s.id, s.period or s.kind, len(s.occurrences), f"{s.items:,}", s.start, s.end, _title(s))
        for s in found[:LISTED_SERIES]
    ]
    say_table([("id", "kind", "times", "items", "from", "to", "name"), *rows], "><>><<<")
    if len(found) > LISTED_SERIES:
        warn(f"These are the first {LISTED_SERIES} of {len(found):,}. --json lists them all.")


def _occurrences(series: "Series", names: dict[int, str]) -> None:
    say(f"{_title(series)}: {series.period or series.kind}, {_size(series)}")
    rows = [
        (one.start, f"{one.items:,}", len(one.events), one.events[0], names.get(one.events[0]))
        for one in series.occurrences
    ]
    say_table([("from", "items", "events", "main", "name"), *rows], "<>>><", "  ")


def series_if_quick(collection: "Collection", event: int | str) -> list["Series"] | None:
    from eventlens.query.series.graph import is_quick
    from eventlens.store.snapshot import read

    return collection.series(event=event) if read(collection.store, is_quick) else None


def show_series(held: list["Series"] | None) -> None:
    if held is None:
        say("  In a store this large, `eventlens series EVENT` finds the event's series.")
    for one in held or []:
        say(f"  In series {one.id}: {_title(one)} ({one.period or one.kind}, {_size(one)})")
