"""Let SigLIP see all of a store's pictures, now or in the background."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Lock, Thread

import polars as pl

from eventlens.base.choices import LISTED_ITEMS
from eventlens.base.errors import are_installed, install_command
from eventlens.base.networks import NEEDS
from eventlens.base.progress import Progress
from eventlens.query.search.sights import sights_of
from eventlens.store import meanings
from eventlens.store.database import open_pictures
from eventlens.store.identity import KEY
from eventlens.store.snapshot import Snapshot, read

# The summaries of so many events are worked out before any picture is looked at.
SUMMARIZED = 100


@dataclass(frozen=True)
class IndexStatus:
    pictures: int
    indexed: int
    install: str | None
    """The command that has to be run first, if any."""


def index_status(store: Snapshot) -> IndexStatus:
    sights = sights_of(store)
    counts = (sights.items.height, int(sights.seen(store).sum())) if sights else (0, 0)
    return IndexStatus(*counts, None if are_installed(*NEEDS) else install_command("vision"))


def index_pictures(folder: Path, progress: Progress, is_stopped: Callable[[], bool]) -> None:
    """Embed those that lack a vector, and then name and type their events anew."""
    from eventlens.read.pictures.extra import embed_missing
    from eventlens.read.pictures.pictures import SEEN
    from eventlens.run import stages
    from eventlens.store.edits import replaced

    if missing := read(folder, _missing):
        with open_pictures(folder) as pictures:
            for step in embed_missing(SEEN, pictures, missing):
                if is_stopped():
                    return
                progress(step)
    indexed, keys = read(folder, lambda store: _to_describe(store, bool(missing)))

    def note(db: sqlite3.Connection) -> None:
        meanings.note_described(db, indexed)
        replaced.forget(db)  # An undo would bring back the names from before.

    if keys:
        stages.refresh(folder, keys, note, progress)


def _missing(store: Snapshot) -> list[str]:
    """The picks of the foremost summaries, and then one picture of each event in turn."""
    from eventlens.query.summary.stored import summarize_members

    if not (sights := sights_of(store)):
        return []
    items = sights.items.filter(~sights.seen(store)).sort("picture")
    waiting = set(items["event"])
    query = f"SELECT id FROM events WHERE items >= {LISTED_ITEMS} ORDER BY significance DESC, id"
    foremost = [id for (id,) in store.db.execute(query) if id in waiting][:SUMMARIZED]
    picks = [id for e in foremost for id in summarize_members(store, store.members(e))["picture"]]
    rest = items.sort(pl.int_range(pl.len()).over("event"), "picture")["picture"].to_list()
    wanted = set(rest)
    return [*filter(wanted.__contains__, picks), *rest]


def _to_describe(store: Snapshot, has_new: bool) -> tuple[int, list[int]]:
    """How many pictures are indexed, and an item of each event if they have yet to count."""
    indexed, sights = index_status(store).indexed, sights_of(store)
    if not sights or not (has_new or indexed > meanings.described(store.db)):
        return indexed, []
    return indexed, sights.items.drop_nulls("event").unique("event")[KEY].to_list()


class BackgroundIndex:
    """`eventlens index` on a thread. Searches use what it has done so far."""

    def __init__(self, folder: Path) -> None:
        self.progress = ""
        self.error: str | None = None
        self._folder, self._stop, self._lock = folder, Event(), Lock()
        self._thread: Thread | None = None

    @property
    def is_running(self) -> bool:
        return bool(self._thread and self._thread.is_alive())

    def start(self) -> None:
        with self._lock:
            if not self.is_running:
                self._stop.clear()
                self.progress, self.error = "starting", None
                self._thread = Thread(target=self._run, daemon=True)
                self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        if self._thread:
            self._thread.join()

    def _run(self) -> None:
        from eventlens.run.indexing import update_index

        try:
            update_index(
                self._folder, lambda step: setattr(self, "progress", step), self._stop.is_set
            )
        except Exception as error:  # Nobody else would hear of it.
            self.error = str(error) or type(error).__name__
