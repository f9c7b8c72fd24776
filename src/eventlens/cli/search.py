"""The `search` command."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import eventlens
from eventlens.cli.filters import with_filters
from eventlens.cli.options import DEFAULT_STORE, Json, Store
from eventlens.cli.terminal import say, say_table, warn
from eventlens.query.query import Filters

if TYPE_CHECKING:
    import polars as pl

LISTED_HITS, LISTED_RELATED, LISTED_STORIES = 20, 10, 5
COUNTED_HITS = 5_000


@with_filters
def search(
    filters: Filters,
    query: Annotated[list[str], Argument(metavar="QUERY", help="Words, in any script.")],
    store: Store = DEFAULT_STORE,
    stories: Annotated[bool, Option("--stories", help="List stories, not events.")] = False,
    no_expand: Annotated[bool, Option("--no-expand", help="Only those with the words.")] = False,
    stats: Annotated[bool, Option("--stats", help="Count the events, items and users.")] = False,
    limit: Annotated[
        int | None,
        Option("--limit", "-n", min=1, metavar="N", help="At most N. Without it, a screenful."),
    ] = None,
    json: Json = False,
) -> None:
    """Find events and stories by their words, places, people and year."""
    from eventlens.cli import views

    collection, text = eventlens.Collection(store), " ".join(query)
    if stats:
        table = collection.search_stats(text, stories=stories, **filters).head(
            1 if no_expand else 2
        )
        if json:
            views.as_json(table)
        else:
            _say_stats(table, *(("stories", "story") if stories else ("events", "event")))
        return
    most = limit or (views.MOST_ROWS + 1 if json else COUNTED_HITS)
    found = collection.search(text, stories=stories, expand=not no_expand, limit=most, **filters)
    if json:
        views.as_json(found if limit else views.bounded(found))
        return
    direct = found.filter(match="direct").head(limit or LISTED_HITS)
    related, near = (
        found.filter(match=match).head(limit or LISTED_RELATED) for match in ("related", "meaning")
    )
    if not stories:
        several: Filters = {**filters, "min_events": max(filters["min_events"] or 0, 2)}
        leading = collection.search(
            text, stories=True, expand=False, limit=LISTED_STORIES, **several
        )
        if leading.height:
            say("Stories:")
            views.events(leading)
            say("Events:")
    if direct.height or not near.height:
        views.listing(direct, None, hides_small=not filters["all"])
    if related.height:
        say("Related, by pairs of the best hits' tags and entities:")
        via = {
            id: "; ".join(" + ".join(pair) for pair in pairs[:2])
            for id, pairs in related["id", "via"].rows()
        }
        views.events(related, marks=via, marked="via")
    if near.height:
        say("Near in meaning:" if direct.height else "None has these words. Near in meaning:")
        views.events(near)
    if more := found.height - direct.height - related.height - near.height:
        least = "At least " if found.height == most else ""
        warn(f"{least}{more:,} more: --limit N lists them, and --json all.")


def _say_stats(table: "pl.DataFrame", rows_are: str, noun: str) -> None:
    rows = [
        (
            "expanded" if expanded else "query",
            *(f"{count:,}" for count in (events, items)),
            *("-" if mean is None else f"{mean:,.1f}" for mean in means),
        )
        for expanded, events, items, *means in table.rows()
    ]
    say_table([("", rows_are, "items", f"items per {noun}", f"users per {noun}"), *rows], "<>>>>")
