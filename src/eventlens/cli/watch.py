"""The `watch` command."""

import json
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated

from typer import Argument, Option

import eventlens
from eventlens.base.choices import ALERT_PEOPLE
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
from eventlens.cli.terminal import say, say_json, warn

WEBHOOK = "EVENTLENS_WEBHOOK"


def watch(
    source: Annotated[
        str,
        Argument(
            metavar="SOURCE",
            help="A folder, a JSON Lines file, - for standard input, "
            "or the wss:// address of Jetstream or of a Mastodon server's stream.",
        ),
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
    keep_days: Annotated[
        float | None,
        Option(metavar="N", help="Erase items that are over N days behind the stream's time."),
    ] = None,
    language: Annotated[
        list[str] | None,
        Option(
            metavar="CODE", help="Read only posts that state this language, such as nl. Repeatable."
        ),
    ] = None,
    word: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help="Read only items with this word or phrase. Repeatable."),
    ] = None,
    alerts: Annotated[
        bool, Option("--alerts", help="Print only a line when an event breaks or grows a lot.")
    ] = False,
    alert_people: Annotated[
        int | None,
        Option(
            min=2,
            max=10**9,
            metavar="N",
            help=f"Only alerts of N ({ALERT_PEOPLE}) people in an hour.",
        ),
    ] = None,
    alert_word: Annotated[
        list[str] | None, Option(metavar="WORD", help="Only alerts with this word. Repeatable.")
    ] = None,
    alert_near: Annotated[
        str | None,
        Option(metavar="PLACE,KM", help="Only alerts within KM (25) of a town or of LAT,LON."),
    ] = None,
    webhook: Annotated[
        str | None,
        Option(metavar="URL", help=f"Also post alerts to Slack or Mattermost. Or set {WEBHOOK}."),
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
    collection = eventlens.Collection(store)
    follow: Callable[..., Iterator[object]] = collection.watch
    if alerts := any([alerts, alert_people, alert_word, alert_near, webhook]):
        follow = partial(
            collection.alerts,
            people=alert_people or ALERT_PEOPLE,
            words=alert_word or (),
            near=alert_near,
            webhook=webhook or os.environ.get(WEBHOOK),
        )
    for line in follow(
        source,
        once=once,
        after=after,
        keep_days=keep_days,
        stop=stop,
        warn=warn,
        method=method,
        model=model,
        tuning=parse_tuning(tune),
        type_model=type_model,
        languages=language,
        containing=word,
        timezone=timezone,
        columns=parse_columns(column or []),
        date_order=date_order,
        encoding=encoding,
        machine_tags=machine_tags,
    ):
        if alerts:
            say(str(line))
        else:
            say_json(json.dumps(vars(line), ensure_ascii=False))
        sys.stdout.flush()
