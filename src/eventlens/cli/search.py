"""The `search` command."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import eventlens
from eventlens.cli import options
from eventlens.cli.options import DEFAULT_STORE, Box, Json, Near, Since, Store, Until, parse_box
from eventlens.cli.terminal import say, say_table, warn
from eventlens.query.query import Filters

if TYPE_CHECKING:
    import polars as pl

LISTED_HITS, LISTED_RELATED = 20, 10
COUNTED_HITS = 5_000


def search(
    query: Annotated[list[str], Argument(metavar="QUERY", help="Words, in any script.")],
    store: Store = DEFAULT_STORE,
    no_expand: Annotated[bool, Option("--no-expand", help="Leave out related events.")] = False,
    stats: Annotated[bool, Option("--stats", help="Count the events, items and users.")] = False,
    all: options.All = False,
    since: Since = None,
    until: Until = None,
    bbox: Box = None,
    near: Near = None,
    min_items: options.MinItems = None,
    min_users: options.MinUsers = None,
    reach: options.OfReach = None,
    audience: options.OfAudience = None,
    type: options.OfType = None,
    limit: Annotated[
        int | None,
        Option("--limit", "-n", min=1, metavar="N", help="At most N. Without it, a screenful."),
    ] = None,
    json: Json = False,
) -> None:
    """Find events by their words, places, people and year."""
    from eventlens.cli import views

    collection, text = eventlens.Collection(store), " ".join(query)
    filters = Filters(
        all=all,
        since=since,
        until=until,
        bbox=parse_box(bbox),
        near=near,
        min_items=min_items,
        min_users=min_users,
        reach=reach,
        audience=audience,
        type=type,
    )
    if stats:
        table = collection.search_stats(text, **filters).head(1 if no_expand else 2)
        (views.as_json if json else _say_stats)(table)
        return
    most = limit or (views.MOST_ROWS + 1 if json else COUNTED_HITS)
    found = collection.search(text, expand=not no_expand, limit=most, **filters)
    if json:
        views.as_json(found if limit else views.bounded(found))
        return
    direct, related = found.filter(match="direct"), found.filter(match="related")
    shown = direct.head(limit or LISTED_HITS), related.head(limit or LISTED_RELATED)
    views.listing(shown[0], None, hides_small=not all)
    if related.height:
        say("Related, by pairs of the best hits' tags and entities:")
        via = {
            id: "; ".join(" + ".join(pair) for pair in pairs[:2])
            for id, pairs in shown[1]["id", "via"].rows()
        }
        views.events(shown[1], marks=via, marked="via")
    if more := found.height - shown[0].height - shown[1].height:
        least = "At least " if found.height == most else ""
        warn(f"{least}{more:,} more: --limit N lists them, and --json all.")


def _say_stats(table: "pl.DataFrame") -> None:
    rows = [
        (
            "expanded" if expanded else "query",
            *(f"{count:,}" for count in (events, items)),
            *("-" if mean is None else f"{mean:,.1f}" for mean in means),
        )
        for expanded, events, items, *means in table.rows()
    ]
    say_table([("", "events", "items", "items per event", "users per event"), *rows], "<>>>>")
