"""The `publish` command."""

from typing import Annotated

from typer import Argument, Option

import eventlens
from eventlens.cli.options import DEFAULT_STORE, Store
from eventlens.cli.terminal import say, say_table, show_progress, warn

MongoDB = Annotated[
    str | None,
    Option(metavar="URL", help="MongoDB's address. By default EVENTLENS_MONGODB."),
]
OpenSearch = Annotated[
    str | None,
    Option(metavar="URL", help="OpenSearch's address. By default EVENTLENS_OPENSEARCH."),
]


def publish(
    name: Annotated[str, Argument(metavar="NAME", help="What the copy is called on the servers.")],
    mongodb: MongoDB = None,
    opensearch: OpenSearch = None,
    replace: Annotated[
        bool, Option("--replace", help="Erase another store's copy that has this name.")
    ] = False,
    store: Store = DEFAULT_STORE,
) -> None:
    """Bring the store's copy in MongoDB and OpenSearch up to date."""
    servers = eventlens.Servers(name, mongodb=mongodb, opensearch=opensearch)
    with show_progress() as progress:
        try:
            done = eventlens.Collection(store, progress=progress).publish(servers, replace=replace)
        except ConnectionError as error:
            raise OSError(f"{error}\nNothing is lost: publish again to finish.") from None
    counts = done.held, done.written, done.removed
    rows = [(kind, *(f"{count[kind]:,}" for count in counts)) for kind in done.held]
    say_table([("", "held", "written", "removed"), *rows], "<>>>")
    for kind, count in (+done.shortened).items():
        warn(
            f"{count:,} of the {kind} had a text too long for a document, which is cut in the copy"
        )
    say(f"To browse the copy: eventlens serve --published {name}")
