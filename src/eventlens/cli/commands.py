"""The commands. Each imports what it needs when it runs, so that `--help` is instant."""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option, Typer

import eventlens
from eventlens.choices import DEMO_STORE, STORE, Audience, Order, Reach
from eventlens.cli.memory import reuse_freed_memory
from eventlens.cli.options import Box, Json, Since, Store, Until, parse_box, parse_columns
from eventlens.cli.terminal import counted, say, show_progress, warn
from eventlens.errors import InputError

DEFAULT_STORE = Path(STORE)
LISTED_EVENTS = 50
SHOWN_ITEMS = 20

app = Typer(
    help=eventlens.__doc__,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Register a command whose failures end in a message: 2 for bad input, 1 for the system's."""

    @wraps(function)
    def guarded(**arguments: Any) -> None:
        try:
            function(**arguments)
            sys.stdout.flush()
        except BrokenPipeError:
            raise  # Typer ends quietly.
        except (InputError, OSError) as error:
            warn(f"eventlens: {error}")
            bad_path = FileNotFoundError | NotADirectoryError | PermissionError
            raise Exit(2 if isinstance(error, InputError | bad_path) else 1) from error

    return app.command()(guarded)


def _print_version(asked: bool) -> None:
    if asked:
        say(f"eventlens {eventlens.__version__}")
        raise Exit


@app.callback()
def program(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


@command
def detect(
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="Files of photos' or posts' metadata.")
    ],
    store: Store = DEFAULT_STORE,
    method: Annotated[str, Option(help="The detection method.")] = "auto",
    timezone: Annotated[
        str,
        Option(
            metavar="ZONE", help="The zone of instants that have no place, such as Europe/Paris."
        ),
    ] = "UTC",
    column: Annotated[
        list[str] | None,
        Option(metavar="FIELD=COLUMN", help="Read an item field from this column. Repeatable."),
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy"] | None,
        Option(case_sensitive=False, help="How to read dates such as 03/04/2020."),
    ] = None,
    since: Since = None,
    until: Until = None,
    bbox: Box = None,
    no_machine_tags: Annotated[
        bool, Option("--no-machine-tags", help="Ignore tags such as lastfm:event=1.")
    ] = False,
) -> None:
    """Add items to the store and find their events."""
    reuse_freed_memory()
    from eventlens.cli import views

    with show_progress() as progress:
        collection = eventlens.Collection(store, progress=progress)
        run = collection.add(
            inputs,
            method=method,
            machine_tags=not no_machine_tags,
            timezone=timezone,
            columns=parse_columns(column or []),
            date_order=date_order,
            since=since,
            until=until,
            bbox=parse_box(bbox),
        )
    views.run_summary(collection, run)


@command
def events(
    store: Store = DEFAULT_STORE,
    all: Annotated[
        bool, Option("--all", help="Include events of one user and under 5 items.")
    ] = False,
    since: Since = None,
    until: Until = None,
    bbox: Box = None,
    min_items: Annotated[int | None, Option(min=0, metavar="N", help="At least N items.")] = None,
    min_users: Annotated[int | None, Option(min=0, metavar="N", help="At least N users.")] = None,
    reach: Annotated[Reach | None, Option(case_sensitive=False, help="Only this reach.")] = None,
    audience: Annotated[
        Audience | None, Option(case_sensitive=False, help="Only this audience.")
    ] = None,
    sort: Annotated[
        Order, Option(case_sensitive=False, help="Largest first; for start, earliest first.")
    ] = Order.significance,
    limit: Annotated[
        int | None,
        Option(
            "--limit",
            "-n",
            min=1,
            metavar="N",
            help=f"At most N. Without --json or --all, {LISTED_EVENTS}.",
        ),
    ] = None,
    json: Json = False,
) -> None:
    """List events."""
    from eventlens.cli import views

    screenful = None if json or all or limit else LISTED_EVENTS
    table = eventlens.Collection(store).events(
        all=all,
        since=since,
        until=until,
        bbox=parse_box(bbox),
        min_items=min_items,
        min_users=min_users,
        reach=reach,
        audience=audience,
        sort=sort,
        limit=screenful + 1 if screenful else limit,
    )
    if json:
        views.as_json(table)
    else:
        views.listing(table, screenful, hides_small=not all)


@command
def show(
    event: Annotated[str, Argument(metavar="EVENT", help="An event's id.")],
    store: Store = DEFAULT_STORE,
    limit: Annotated[
        int | None,
        Option(
            "--limit",
            "-n",
            min=0,
            max=10**9,
            metavar="N",
            help=f"At most N items. Without --json, {SHOWN_ITEMS}.",
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Describe one event and list its items."""
    from eventlens.cli import views

    found = eventlens.Collection(store).event(event)
    if found.id != int(event):
        warn(f"Event {event} was merged into event {found.id}.")
    if json:
        views.as_json(replace(found, members=found.members[:limit]))
    else:
        views.event(found, SHOWN_ITEMS if limit is None else limit)


@command
def explain(
    first: Annotated[str, Argument(metavar="ITEM", help="An item's id, or SOURCE:ID.")],
    second: Annotated[str, Argument(metavar="OTHER", help="Another item's.")],
    store: Store = DEFAULT_STORE,
    json: Json = False,
) -> None:
    """Say what each signal added to or took from the link between two items."""
    from eventlens.cli import views

    with show_progress() as progress:
        explanation = eventlens.Collection(store, progress=progress).explain(first, second)
    (views.as_json if json else views.explanation)(explanation)


@command
def export(
    what: Annotated[Literal["items", "events"], Argument(help="Which table.")],
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .csv, .parquet, .json, .jsonl or .geojson file.",
        ),
    ],
    store: Store = DEFAULT_STORE,
) -> None:
    """Write all items, with their events' ids, or all events to a file."""
    rows = eventlens.Collection(store).export(what, output)
    say(f"Wrote {counted(rows, what.removesuffix('s'))} to {output}")


@command
def score(
    truth: Annotated[Path, Argument(metavar="TRUTH", help="A table of ids and true events.")],
    predicted: Annotated[
        Path | None,
        Argument(metavar="[PREDICTED]", help="A table of ids and events. Without it, the store's."),
    ] = None,
    store: Store = DEFAULT_STORE,
    json: Json = False,
) -> None:
    """Score events against labels with the MediaEval measures."""
    from eventlens.cli import views

    scores = eventlens.score(truth, predicted or eventlens.Collection(store).items())
    (views.as_json if json else views.scores)(scores)


@command
def check(store: Store = DEFAULT_STORE, json: Json = False) -> None:
    """Count the joins between users, and estimate without labels how many are chance."""
    from eventlens.cli import views

    with show_progress() as progress:
        result = eventlens.Collection(store, progress=progress).check()
    (views.as_json if json else views.check)(result)


@command
def runs(store: Store = DEFAULT_STORE, json: Json = False) -> None:
    """List the store's runs, with their inputs, settings and counts."""
    from eventlens.cli import views

    (views.as_json if json else views.runs)(eventlens.Collection(store).runs())


@command
def demo(store: Store = Path(DEMO_STORE)) -> None:
    """Find the events in a generated collection, in a store of its own."""
    from eventlens.cli import views

    with show_progress() as progress:
        collection = eventlens.demo(store, progress=progress)
    say("This demo collection is generated: its photos, people and events are not real.")
    views.run_summary(collection, collection.runs()[-1])
    say(f"Next: eventlens events --store {store}, or eventlens show ID --store {store}")
