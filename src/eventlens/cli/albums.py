"""The command that gives a library's events and stories back to photo tools."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, confirm

import eventlens
from eventlens.base.choices import AlbumFiles
from eventlens.base.errors import InputError
from eventlens.cli.filters import with_filters
from eventlens.cli.options import DEFAULT_STORE, Store
from eventlens.cli.terminal import at_terminal, counted, say, say_table, show_progress, warn
from eventlens.query.query import Filters

if TYPE_CHECKING:
    from eventlens.present.albums.plan import Plan
    from eventlens.present.albums.target import Changes, Remark

_SHOWN = 10


@with_filters
def albums(
    filters: Filters,
    folders: Annotated[
        Path | None, Option(metavar="FOLDER", help="Keep a tree by year, story and event here.")
    ] = None,
    files: Annotated[
        AlbumFiles | None,
        Option(case_sensitive=False, help="What the tree holds. By default as before, or links."),
    ] = None,
    sidecars: Annotated[
        bool, Option("--sidecars", help="Add keywords in XMP sidecars beside the originals.")
    ] = False,
    immich: Annotated[
        str | None,
        Option(metavar="URL", help="Keep albums in this Immich server. Set IMMICH_API_KEY."),
    ] = None,
    undo: Annotated[bool, Option("--undo", help="Take back what was written.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Carry out the plan without asking.")] = False,
    full: Annotated[bool, Option("--full", help="List every album and change.")] = False,
    store: Store = DEFAULT_STORE,
) -> None:
    """Write events and stories as albums for photo tools. It shows its plan first."""
    if files and not folders:
        raise InputError("--files says what a tree holds. Name the tree with --folders.")
    with show_progress() as progress:
        update = eventlens.Collection(store, progress=progress).albums(
            folders=folders,
            files=files and str(files),
            sidecars=sidecars,
            immich=immich,
            undo=undo,
            **filters,
        )
    most = None if full else _SHOWN
    if not undo:
        _show_albums(update.plan, most)
    if not update.changes:
        say("Nothing was written. Say where albums go: --folders FOLDER, --sidecars, --immich URL.")
        return
    for changes in update.changes:
        _show_changes(changes, most)
    told = [len(changes.remarks) for changes in update.changes]
    has_work = any(changes.steps for changes in update.changes)
    if not (yes or (has_work and at_terminal() and confirm("Go ahead?"))):
        if has_work:
            say("Nothing was written. Add --yes to carry out this plan.")
        return
    with show_progress() as progress:
        update.apply(progress)
    for changes, count in zip(update.changes, told, strict=True):
        _show_remarks(changes.remarks[count:], most)
    if has_work:
        say("Done.")


def _show_albums(plan: "Plan", most: int | None) -> None:
    shots = sum(len(album.shots) for album in plan.albums)
    rest = f"; {len(plan.loose):,} more are in none" if plan.loose else ""
    say(f"{counted(len(plan.albums), 'album')} of {counted(shots, 'picture')}{rest}")
    rows = [(album.id, f"{len(album.shots):,}", album.title) for album in plan.albums]
    say_table(rows[:most], ">><", "  ")
    _say_rest(len(rows), most)


def _show_changes(changes: "Changes", most: int | None) -> None:
    counts = Counter(step.action for step in changes.steps)
    work = ", ".join(f"{action} {counted(n, changes.noun)}" for action, n in counts.items())
    say(f"{changes.target}: {work or 'nothing to change'}")
    say_table(changes.steps[:most], "<<", "  ")
    _say_rest(len(changes.steps), most)
    _show_remarks(changes.remarks, most)


def _show_remarks(remarks: "list[Remark]", most: int | None) -> None:
    by_cause = defaultdict(list)
    for cause, what in remarks:
        by_cause[cause].append(what)
    for cause, which in by_cause.items():
        warn(f"{len(which):,} {cause}:")
        for what in which[: most and 3]:
            warn(f"  {what}")


def _say_rest(count: int, most: int | None) -> None:
    if most and count > most:
        say(f"  and {count - most:,} more, which --full lists")
