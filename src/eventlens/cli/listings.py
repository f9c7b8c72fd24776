"""The commands `events`, `stories` and `export`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import eventlens
from eventlens.base.choices import Exported, Order
from eventlens.cli.filters import with_filters
from eventlens.cli.options import DEFAULT_STORE, Json, Store
from eventlens.cli.terminal import counted, say
from eventlens.query.query import Filters

if TYPE_CHECKING:
    import polars as pl

LISTED = 50
ROW_NOUNS = {"items": "item", "events": "event", "stories": "story", "attendance": "row"}

Sort = Annotated[Order, Option(case_sensitive=False, help="Largest first. start is oldest first.")]
Limit = Annotated[
    int | None,
    Option(
        "--limit", "-n", min=1, metavar="N", help=f"At most N. Without --json or --all, {LISTED}."
    ),
]


@with_filters
def events(
    filters: Filters,
    store: Store = DEFAULT_STORE,
    sort: Sort = Order.significance,
    limit: Limit = None,
    json: Json = False,
) -> None:
    """List events."""
    _list(eventlens.Collection(store).events, filters, sort, limit, json)


@with_filters
def stories(
    filters: Filters,
    store: Store = DEFAULT_STORE,
    sort: Sort = Order.significance,
    limit: Limit = None,
    json: Json = False,
) -> None:
    """List stories: each holiday, festival or piece of news once, with all its events."""
    _list(eventlens.Collection(store).stories, filters, sort, limit, json)


@with_filters
def export(
    filters: Filters,
    what: Annotated[Exported, Argument(help="Which table. attendance is who was at which event.")],
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .csv, .xlsx, .parquet, .json, .jsonl or .geojson file.",
        ),
    ],
    store: Store = DEFAULT_STORE,
) -> None:
    """Write a table to a file: all of it, small events too, or what the filters leave."""
    rows = eventlens.Collection(store).export(what, output, **filters)
    say(f"Wrote {counted(rows, ROW_NOUNS[what])} to {output}")


def _list(
    find: "Callable[..., pl.DataFrame]", filters: Filters, sort: str, limit: int | None, json: bool
) -> None:
    from eventlens.cli import views

    screenful = None if json or filters["all"] or limit else LISTED
    most = screenful + 1 if screenful else limit or views.MOST_ROWS + 1
    table = find(sort=sort, limit=most, **filters)
    table = table if limit else views.bounded(table)
    if json:
        views.as_json(table)
    else:
        views.listing(table, screenful, hides_small=not filters["all"])
