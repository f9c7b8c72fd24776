"""The `now` command."""

from typing import Annotated

from typer import Option

import eventlens
from eventlens.base.units import DAY, HOUR, MINUTE
from eventlens.cli.options import DEFAULT_STORE, Json, Store
from eventlens.cli.terminal import counted, say, shorten, warn

LISTED, LINE = 10, 96
BARS = "▁▂▃▄▅▆▇█"


def now(
    store: Store = DEFAULT_STORE,
    limit: Annotated[
        int | None,
        Option("--limit", "-n", min=1, metavar="N", help=f"At most N. Without --json, {LISTED}."),
    ] = None,
    json: Json = False,
) -> None:
    """List the events that are rising, the most surprising first."""
    import polars as pl

    from eventlens.cli import views

    found = eventlens.Collection(store).now()
    if not found.watched:
        warn("This store is not watched, so this is as of its latest items.")
    elif found.stopped:
        warn(f"The stream has stopped: nothing has come in for {_duration(found.idle)}.")
    if json:
        time = pl.field("time").dt.to_string("%Y-%m-%dT%H:%M:%S%.f")
        views.as_json(found.events[:limit].with_columns(pl.col("first").struct.with_fields(time)))
        return
    when = f" at {found.time:%Y-%m-%d %H:%M}" if found.time else ""
    total = found.events.height
    say(f"{counted(total, 'event')} rising{when}:" if total else f"Nothing is rising{when}.")
    for event in found.events[: limit or LISTED].iter_rows(named=True):
        people = f"{event['people']:,} people in the last hour"
        facts = [f"event {event['id']}", event["place"], f"{_duration(event['age'])} old", people]
        say()
        say(shorten(event["headline"] or event["name"], LINE))
        say(f"  {_bars(event['curve'])}  {' · '.join(filter(None, facts))}")
        if (first := event["first"]) and first["text"]:
            say(shorten(f"  First, at {first['time']:%H:%M}: {first['text']}", LINE))


def _bars(counts: list[int]) -> str:
    top = max(1, *counts)
    return "".join(BARS[-(-count * (len(BARS) - 1) // top)] for count in counts)


def _duration(seconds: int) -> str:
    if seconds < 2 * HOUR:
        return f"{seconds // MINUTE} min"
    return f"{seconds // HOUR} h" if seconds < 2 * DAY else f"{seconds // DAY:,} days"
