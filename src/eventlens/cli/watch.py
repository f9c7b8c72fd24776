"""The `watch` command."""

import json
import signal
import sys
import threading
from typing import Annotated

from typer import Argument, Option

import eventlens
from eventlens.cli.options import (
    DEFAULT_STORE,
    Columns,
    DateOrder,
    Encoding,
    MachineTags,
    Method,
    ModelFile,
    Store,
    Timezone,
    Tune,
    TypeModel,
    parse_columns,
    parse_tuning,
)
from eventlens.cli.terminal import say_json, warn


def watch(
    source: Annotated[
        str,
        Argument(metavar="SOURCE", help="A folder, a JSON Lines file, or - for standard input."),
    ],
    store: Store = DEFAULT_STORE,
    method: Method = None,
    model: ModelFile = None,
    tune: Tune = None,
    type_model: TypeModel = None,
    once: Annotated[
        bool, Option("--once", help="Stop when there is nothing left to read.")
    ] = False,
    after: Annotated[
        int | None,
        Option(min=0, max=10**18, metavar="SEQ", help="Print the feed from the line after this."),
    ] = None,
    timezone: Timezone = None,
    column: Columns = None,
    date_order: DateOrder = None,
    encoding: Encoding = None,
    machine_tags: MachineTags = None,
) -> None:
    """Add items as they arrive, and print how the events change as JSON Lines."""
    stop = threading.Event()

    def on_signal(number: int, frame: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)  # A second one does not wait for the batch.

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
    for change in eventlens.Collection(store).watch(
        source,
        once=once,
        after=after,
        stop=stop,
        warn=warn,
        method=method,
        model=model,
        tuning=parse_tuning(tune),
        type_model=type_model,
        timezone=timezone,
        columns=parse_columns(column or []),
        date_order=date_order,
        encoding=encoding,
        machine_tags=machine_tags,
    ):
        say_json(json.dumps(vars(change), ensure_ascii=False))
        sys.stdout.flush()
