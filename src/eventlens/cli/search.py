"""The `search` command."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import eventlens
from eventlens.base.errors import InputError
from eventlens.cli.filters import with_filters
from eventlens.cli.options import DEFAULT_STORE, Json, Store
from eventlens.cli.terminal import counted, say, say_table, shorten, warn
from eventlens.query.query import Filters

if TYPE_CHECKING:
    import polars as pl

LISTED_HITS, LISTED_RELATED, LISTED_STORIES = 20, 10, 5
COUNTED_HITS, JSON_ITEMS = 5_000, 100


@with_filters
def search(
    filters: Filters,
    query: Annotated[list[str], Argument(metavar="QUERY", help="Words, in any script.")],
    store: Store = DEFAULT_STORE,
    stories: Annotated[bool, Option("--stories", help="List stories, not events.")] = False,
    items: Annotated[bool, Option("--items", help="List photos and posts, not events.")] = False,
    similar: Annotated[
        bool, Option("--similar", help="QUERY is a photo's file or id: list those like it.")
    ] = False,
    no_expand: Annotated[bool, Option("--no-expand", help="Only those with the words.")] = False,
    stats: Annotated[bool, Option("--stats", help="Count the events, items and users.")] = False,
    limit: Annotated[
        int | None,
        Option("--limit", "-n", min=1, metavar="N", help="At most N. Without it, a screenful."),
    ] = None,
    json: Json = False,
) -> None:
    """Find events, stories and items by their words, places, people, year and pictures."""
    from eventlens.cli import views

    collection, text = eventlens.Collection(store), " ".join(query)
    if (items or similar) and (stories or stats):
        raise InputError("--items and --similar do not go with --stories or --stats")
    if similar and any(filters.values()):
        raise InputError("--similar takes no filters")
    if items or similar:
        most = limit or (JSON_ITEMS if json else LISTED_HITS)
        if similar:
            found = collection.similar(text, limit=most + 1)
        else:
            found = collection.search_items(text, expand=not no_expand, limit=most + 1, **filters)
        (views.as_json if json else _say_items)(found.head(most))
        if found.height > most:
            warn(f"These are the best {most:,}. --limit N lists more.")
        _warn_of_unseen(collection)
        return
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
    related, pictured, near = (
        found.filter(match=match).head(limit or LISTED_RELATED)
        for match in ("related", "picture", "meaning")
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
    if direct.height or not (near.height or pictured.height):
        views.listing(direct, None, hides_small=not filters["all"])
    if related.height:
        say("Related, by pairs of the best hits' tags and entities:")
        via = {
            id: "; ".join(" + ".join(pair) for pair in pairs[:2])
            for id, pairs in related["id", "via"].rows()
        }
        views.events(related, marks=via, marked="via")
    lead = "" if direct.height else "None has these words. "
    for heading, table in (("With photos that show it:", pictured), ("Near in meaning:", near)):
        if table.height:
            say(lead + heading)
            views.events(table)
            lead = ""
    if more := found.height - sum(map(len, (direct, related, pictured, near))):
        least = "At least " if found.height == most else ""
        warn(f"{least}{more:,} more: --limit N lists them, and --json all.")


def _say_items(found: "pl.DataFrame") -> None:
    if found.is_empty():
        say("No items match.")
        return
    rows = [
        (
            item["path"] or item["id"],
            time.isoformat(" ", "minutes") if (time := item["taken"] or item["uploaded"]) else None,
            item["event"],
            item["match"],
            shorten(item["title"] or item["tags"] or item["description"] or "", 60),
        )
        for item in found.iter_rows(named=True)
    ]
    say_table([("item", "time", "event", "by", "words"), *rows], "<<><<")


def _warn_of_unseen(collection: "eventlens.Collection") -> None:
    from eventlens.run.picture_index import index_status
    from eventlens.store.snapshot import read

    status = read(collection.store, index_status)
    if unseen := status.pictures - status.indexed:
        warn(
            f"{unseen:,} of {counted(status.pictures, 'picture')} can be found by words alone. "
            "`eventlens index` looks at what they show."
        )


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
