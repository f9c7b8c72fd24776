"""The commands. Each imports what it needs when it runs, so that `--help` is instant."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import eventlens
from eventlens.base.choices import DEMO_STORE
from eventlens.base.errors import InputError
from eventlens.base.story_ids import PREFIX
from eventlens.cli.albums import albums
from eventlens.cli.classify import classify
from eventlens.cli.detect import detect
from eventlens.cli.edit import edit
from eventlens.cli.index import index
from eventlens.cli.listings import events, export, stories
from eventlens.cli.now import now
from eventlens.cli.options import DEFAULT_STORE, Json, Occasion, SinceOrAgo, Store, Until
from eventlens.cli.program import app, command
from eventlens.cli.publish import publish
from eventlens.cli.reproduce import reproduce
from eventlens.cli.search import search
from eventlens.cli.series import series, series_if_quick, show_series
from eventlens.cli.serve import serve
from eventlens.cli.share import share
from eventlens.cli.terminal import at_terminal, counted, say, show_progress, warn
from eventlens.cli.train import train
from eventlens.cli.watch import watch

SHOWN_ITEMS = 20

__all__ = ["app"]

command(detect)
command(watch)
command(now)
command(events)
command(stories)
command(search)
command(index)
command(series)
command(serve)
command(publish)
command(share)
command(albums)
command(export)
command(classify)
command(train)
command(reproduce)
app.add_typer(edit, name="edit")


@command
def show(
    id: Occasion,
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
    """Describe an event or story, with its course and its items."""
    from eventlens.cli import views
    from eventlens.cli.course import show_course

    collection = eventlens.Collection(store)
    found = collection.event(id)
    held, parts = series_if_quick(collection, found.id), found.parts
    noun = "story" if isinstance(found, eventlens.Story) else "event"
    if int(str(found.id).removeprefix(PREFIX)) != int(id.removeprefix(PREFIX)):
        warn(f"{noun.capitalize()} {id} was merged into {noun} {found.id}.")
    if json:
        shown = {name: value for name, value in vars(found).items() if not name.startswith("_")}
        shown = {"id": found.id} | shown | vars(parts)
        views.as_json(shown | {"series": held, "members": found.members[:limit]})
        return
    views.event(found, collection)
    show_series(held)
    show_course(parts)
    has_stops = parts.sub_events["event"].count()
    if isinstance(found, eventlens.Story) and found.events > 1 and not has_stops:
        views.events_of(found)
    say()
    views.item_lines(found.members, SHOWN_ITEMS if limit is None else limit)


@command
def explain(
    first: Annotated[str, Argument(metavar="ITEM", help="An item's id or file, or SOURCE:ID.")],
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
def score(
    truth: Annotated[Path, Argument(metavar="TRUTH", help="A table of ids and true events.")],
    predicted: Annotated[
        Path | None,
        Argument(metavar="[PREDICTED]", help="A table of ids and events. Without it, the store's."),
    ] = None,
    store: Store = DEFAULT_STORE,
    json: Json = False,
) -> None:
    """Score events or their types against labels with the MediaEval measures."""
    from eventlens.cli import views
    from eventlens.evaluate.labels import holds_types

    if predicted and holds_types(predicted):
        (views.as_json if json else views.scores)(eventlens.score_types(truth, predicted))
        return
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
def remove(
    items: Annotated[
        list[str] | None, Argument(metavar="ITEM...", help="An id, a file, or SOURCE:ID.")
    ] = None,
    user: Annotated[
        list[str] | None, Option(metavar="NAME", help="Every item of this user. Repeatable.")
    ] = None,
    store: Store = DEFAULT_STORE,
) -> None:
    """Erase items or whole users from the store, for good. Your own files are not touched."""
    with show_progress() as progress:
        run = eventlens.Collection(store, progress=progress).remove(*items or [], users=user or [])
    say(f"Removed {counted(run.counts.removed, 'item')}; {run.counts.items:,} left.")


@command
def readmit(
    items: Annotated[
        list[str] | None, Argument(metavar="ITEM...", help="An id or a file that was removed.")
    ] = None,
    user: Annotated[
        list[str] | None, Option(metavar="NAME", help="A user who was removed. Repeatable.")
    ] = None,
    all: Annotated[bool, Option("--all", help="Everything that was removed.")] = False,
    store: Store = DEFAULT_STORE,
) -> None:
    """Let removed items or users in again."""
    with show_progress() as progress:
        collection = eventlens.Collection(store, progress=progress)
        count = collection.readmit(*items or [], users=user or [], all=all)
    say(f"Lifted {counted(count, 'removal')}. Detect the inputs again to bring the items back.")


@command
def summary(
    id: Occasion,
    store: Store = DEFAULT_STORE,
    length: Annotated[int, Option("--length", "-n", min=1, metavar="N", help="Pick N items.")] = 12,
    since: SinceOrAgo = None,
    until: Until = None,
    method: Annotated[
        Literal["auto", "certh2015"],
        Option(case_sensitive=False, help="certh2015 is the method of the 2015 paper."),
    ] = "auto",
    json: Json = False,
) -> None:
    """Pick the few items that best tell an event or story."""
    from eventlens.cli import views

    collection = eventlens.Collection(store)
    picks = collection.summary(id, length, since=since, until=until, method=method)
    if json:
        views.as_json(picks)
    elif picks.is_empty():
        say("It has no item in that time.")
    else:
        views.item_lines(picks, length)
        if picks.height < length:
            warn(
                f"Only {picks.height:,} of {length:,}: there is no other item that differs enough."
            )


@command
def cameras(store: Store = DEFAULT_STORE, json: Json = False) -> None:
    """List the cameras, with the correction of each one's clock and the evidence for it."""
    from eventlens.cli import views

    (views.as_json if json else views.cameras)(eventlens.Collection(store).cameras())


@command
def runs(store: Store = DEFAULT_STORE, json: Json = False) -> None:
    """List the store's runs, with their inputs, settings and counts."""
    from eventlens.cli import views

    (views.as_json if json else views.runs)(eventlens.Collection(store).runs())


@command
def demo(
    store: Store = Path(DEMO_STORE),
    no_serve: Annotated[
        bool, Option("--no-serve", help="Only print the events, or the alerts.")
    ] = False,
    live: Annotated[
        bool, Option("--live", help="Replay a generated stream of posts in which news breaks.")
    ] = False,
    speed: Annotated[
        int | None, Option(min=1, max=600, metavar="N", help="Replay N times as fast, not 20.")
    ] = None,
) -> None:
    """Find the events in a generated collection, and open them in the browser."""
    if live:
        if store != Path(DEMO_STORE):
            raise InputError("--live keeps no store, so it takes no --store")
        from eventlens.cli.live import live_demo

        live_demo(speed or 20, not no_serve)
        return
    if speed:
        raise InputError("--speed goes with --live")
    from eventlens.cli import views

    with show_progress() as progress:
        collection = eventlens.demo(store, progress=progress)
    say("This demo collection is generated: its photos, people and events are not real.")
    views.run_summary(collection, collection.runs()[-1])
    if no_serve or not at_terminal():
        say(f"To browse them: eventlens serve --open --store {store}")
    else:
        serve(store, open=True)
