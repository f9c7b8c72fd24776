"""The `serve` command."""

import sys
from functools import partial
from typing import Annotated

from typer import Option

import eventlens
from eventlens.base.errors import InputError
from eventlens.cli.options import DEFAULT_STORE, Store
from eventlens.cli.publish import MongoDB, OpenSearch
from eventlens.cli.terminal import say, warn


def serve(
    store: Store = DEFAULT_STORE,
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[
        int | None,
        Option(min=0, max=65535, metavar="N", help="Without it, the first free one from 8315."),
    ] = None,
    token: Annotated[
        str | None,
        Option(envvar="EVENTLENS_TOKEN", help="The secret to ask for, instead of the kept one."),
    ] = None,
    tiles: Annotated[
        str | None, Option(metavar="URL", help="Map tiles, with {z}, {x} and {y} in the address.")
    ] = None,
    open: Annotated[bool, Option("--open", help="Open the app in the browser.")] = False,
    read_only: Annotated[bool, Option("--read-only", help="Refuse edits.")] = False,
    published: Annotated[
        str | None, Option(metavar="NAME", help="Serve this published copy instead of a store.")
    ] = None,
    mongodb: MongoDB = None,
    opensearch: OpenSearch = None,
    workers: Annotated[
        int, Option(min=1, max=256, metavar="N", help="Serve a published copy in N processes.")
    ] = 1,
) -> None:
    """Browse the store's events in a web app, and serve them as JSON."""

    def announce(link: str) -> None:
        say(f"Serving {published or store} at {link}")
        if token is None:
            from eventlens.present.web.token import kept_token

            if file := kept_token(published or eventlens.Collection(store).store)[1]:
                say(f"Scripts can read the token from {file}")
            else:
                warn("no private file can be written, so the token lasts only until you stop")
        say("Press Ctrl+C to stop.")
        sys.stdout.flush()

    if published is None:
        if mongodb or opensearch or workers > 1:
            raise InputError("--mongodb, --opensearch and --workers go with --published NAME")
        run = partial(eventlens.Collection(store).serve, read_only=read_only)
    elif store != DEFAULT_STORE:
        raise InputError("serve either --store or --published, not both")
    else:
        servers = eventlens.Servers(published, mongodb=mongodb, opensearch=opensearch)
        run = partial(servers.serve, workers=workers)
    run(host=host, port=port, token=token, tiles=tiles, open=open, announce=announce)
