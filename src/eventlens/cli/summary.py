"""`eventlens summary`."""

from typing import Annotated, Literal

from typer import Argument, Option

import eventlens
from eventlens.cli.options import DEFAULT_STORE, Json, Since, Store, Until
from eventlens.cli.terminal import say, warn


def summary(
    event: Annotated[str, Argument(metavar="EVENT", help="An event's id.")],
    store: Store = DEFAULT_STORE,
    length: Annotated[int, Option("--length", "-n", min=1, metavar="N", help="Pick N items.")] = 12,
    since: Since = None,
    until: Until = None,
    method: Annotated[
        Literal["auto", "certh2015"],
        Option(case_sensitive=False, help="certh2015 is the method of the 2015 paper."),
    ] = "auto",
    json: Json = False,
) -> None:
    """Pick the few items that best tell one event."""
    from eventlens.cli import views

    collection = eventlens.Collection(store)
    picks = collection.summary(event, length, since=since, until=until, method=method)
    if json:
        views.as_json(picks)
    elif picks.is_empty():
        say("The event has no item in that time.")
    else:
        views.item_lines(picks, length)
        if picks.height < length:
            warn(
                f"Only {picks.height:,} of {length:,}: there is no other item that differs enough."
            )
