"""The `serve` command."""

import sys
from typing import Annotated

from typer import Option

import eventlens
from eventlens.cli.options import DEFAULT_STORE, Store
from eventlens.cli.terminal import say


def serve(
    store: Store = DEFAULT_STORE,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. All but loopback need a token.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None,
        Option(min=0, max=65535, metavar="N", help="Without it, the first free one from 8315."),
    ] = None,
    token: Annotated[
        str | None,
        Option(envvar="EVENTLENS_TOKEN", help="The secret to ask for. One is made if needed."),
    ] = None,
    tiles: Annotated[
        str | None, Option(metavar="URL", help="Map tiles, with {z}, {x} and {y} in the address.")
    ] = None,
    open: Annotated[bool, Option("--open", help="Open the app in the browser.")] = False,
    read_only: Annotated[bool, Option("--read-only", help="Refuse edits.")] = False,
) -> None:
    """Browse the store's events in a web app, and serve them as JSON."""

    def announce(link: str) -> None:
        say(f"Serving {store} at {link}")
        say("Press Ctrl+C to stop.")
        sys.stdout.flush()

    eventlens.Collection(store).serve(
        host=host,
        port=port,
        token=token,
        tiles=tiles,
        open=open,
        read_only=read_only,
        announce=announce,
    )
