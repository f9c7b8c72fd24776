"""`eventlens edit` and its commands."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import eventlens
from eventlens.cli.options import DEFAULT_STORE, Json, Occasion, Store
from eventlens.cli.program import command
from eventlens.cli.terminal import say, say_table, show_progress

if TYPE_CHECKING:
    from eventlens.run.editor import Editor

edit = Typer(help="Correct events and stories. Edits outlast later runs.", no_args_is_help=True)

ITEM = "An item's id, its file, or SOURCE:ID."
PART = f"{ITEM} For a story, an event's id."
Items = Annotated[list[str], Argument(metavar="ITEM...", help=ITEM)]


def rename(
    id: Occasion,
    name: Annotated[str, Argument(metavar="NAME", help="What it was, without place and date.")],
    store: Store = DEFAULT_STORE,
) -> None:
    """Name an event or story."""
    _make(store, lambda editor: editor.rename(id, name))


def type(
    id: Occasion,
    type: Annotated[str, Argument(metavar="TYPE", help="Such as concert, or a word of your own.")],
    store: Store = DEFAULT_STORE,
) -> None:
    """Set the type of an event or story."""
    _make(store, lambda editor: editor.type(id, type))


def merge(
    ids: Annotated[list[str], Argument(metavar="ID...", help="Two or more events, or stories.")],
    store: Store = DEFAULT_STORE,
) -> None:
    """Join events, or stories, under the id of the first."""
    _make(store, lambda editor: editor.merge(*ids))


def split(
    id: Occasion,
    items: Annotated[list[str] | None, Argument(metavar="[ITEM]...", help=PART)] = None,
    at: Annotated[str | None, Option(metavar="TIME", help="When the new one starts.")] = None,
    store: Store = DEFAULT_STORE,
) -> None:
    """Part some items from an event, or some events from a story; or all from a time on."""
    _make(store, lambda editor: editor.split(id, *items or [], at=at))


def move(
    items: Annotated[list[str], Argument(metavar="ITEM...", help=PART)],
    to: Annotated[
        str, Option(metavar="ID", help="An event's id, a story's, or new for a new event.")
    ],
    store: Store = DEFAULT_STORE,
) -> None:
    """Put items in another event, or events in another story."""
    _make(store, lambda editor: editor.move(*items, to=None if to.lower() == "new" else to))


def hide(items: Items, store: Store = DEFAULT_STORE) -> None:
    """Keep items in the store, but out of every event."""
    _make(store, lambda editor: editor.hide(*items))


def unhide(items: Items, store: Store = DEFAULT_STORE) -> None:
    """Put hidden items back."""
    _make(store, lambda editor: editor.unhide(*items))


def cover(
    item: Annotated[str, Argument(metavar="ITEM", help=ITEM)], store: Store = DEFAULT_STORE
) -> None:
    """Pin an item as the cover of its event."""
    _make(store, lambda editor: editor.cover(item))


def undo(
    number: Annotated[int | None, Argument(metavar="[EDIT]", help="By default the latest.")] = None,
    store: Store = DEFAULT_STORE,
) -> None:
    """Take back an edit."""
    _make(store, lambda editor: editor.undo(number))


def log(store: Store = DEFAULT_STORE, json: Json = False) -> None:
    """List the edits."""
    from eventlens.cli import views

    edits = eventlens.Collection(store).edit.log()
    if json:
        views.as_json(edits)
    elif edits:
        rows = [
            (e.id, f"{e.made.astimezone():%Y-%m-%d %H:%M}", e.description, "undone" * e.undone)
            for e in edits
        ]
        say_table(rows, "><<<")
    else:
        say("No edits yet.")


def hidden(store: Store = DEFAULT_STORE, json: Json = False) -> None:
    """List the hidden items."""
    from eventlens.cli import views

    items = eventlens.Collection(store).edit.hidden()
    if json:
        views.as_json(items)
    elif items.height:
        views.item_lines(items, items.height)
    else:
        say("No item is hidden.")


def _make(store: Path, action: "Callable[[Editor], eventlens.Edit]") -> None:
    with show_progress() as progress:
        made = action(eventlens.Collection(store, progress=progress).edit)
    say(f"{'Undid edit' if made.undone else 'Edit'} {made.id}: {made.description}.")


for each in (rename, type, merge, split, move, hide, unhide, cover, undo, log, hidden):
    command(each, edit)
