"""What a run is given, and what that changes among the store's items."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from eventlens.base.items import Input
from eventlens.base.progress import Progress
from eventlens.base.settings import Settings
from eventlens.read import Reading
from eventlens.read.pictures.pictures import Pictures
from eventlens.run import intake
from eventlens.run.outcome import with_rows
from eventlens.store import erasing
from eventlens.store.identity import KEY
from eventlens.store.prune import unused_pictures
from eventlens.store.runs import Counts
from eventlens.store.writer import Writer


@dataclass(frozen=True)
class Request:
    writer: Writer
    pictures: Pictures
    settings: Settings
    progress: Progress
    reading: Reading
    sources: Sequence[Input] = ()
    parts: Sequence[Path] = ()  # Of exports, read again only to update their items.
    tables: Sequence[Input] = ()  # Too large to be in `reading`.
    appended: bool = False  # The reading holds only the latest rows of its file.
    gone: Sequence[int] = ()  # The keys of the items to remove.
    gone_users: Sequence[str] = ()
    expires: bool = False  # The items are gone only because they are old.

    @property
    def held(self) -> Counts:
        """What the store holds before the run."""
        return self.writer.previous.counts.held() if self.writer.previous else Counts.zero()


@dataclass(frozen=True)
class Changes:
    counts: Counts
    left: pl.DataFrame  # The stored items that are gone or replaced, as they were.
    fresh: pl.DataFrame  # The new and the changed items.
    descriptor: str | None  # What `vision` means on this install, if the store holds pictures.

    @property
    def is_none(self) -> bool:
        return self.left.is_empty() and self.fresh.is_empty()


def find_changes(request: Request) -> Changes:
    """Merge the reading with the stored items that it concerns."""
    writer, stored = request.writer, _concerned(request)
    reading = intake.only_updating(request.reading, request.parts, stored)
    merged = intake.merge_into(
        *(writer, stored, reading, request.pictures, request.settings, request.sources),
        *(request.gone, request.gone_users, request.appended),
    )
    left, fresh = merged.items.clear(), merged.items
    if stored is not None:
        left = stored[pl.concat([merged.changed, merged.removed]).unique().sort()]
        is_changed = pl.col(KEY).is_in(left[KEY].implode())
        fresh = fresh.filter(is_changed | (pl.col(KEY) >= writer.next_key))
    erasing.owe_pictures(writer.db, unused_pictures(stored, merged.items))
    counts = with_rows(
        replace(request.held, removed=len(merged.removed)),
        *(reading.inputs, merged.added, merged.updated, int(reading.problems["kept"].sum())),
    )
    return Changes(counts, left, fresh, _descriptor(merged.items, request.settings))


def _concerned(request: Request) -> pl.DataFrame | None:
    """Rows are found by their ids and users, but a file may be a copy of any stored one."""
    writer, settings, reading = request.writer, request.settings, request.reading
    if not (writer.previous and request.held.items):
        return None
    has_files = writer.previous.settings.descriptor or reading.items["kind"].count()
    if has_files or settings.prune or request.held.items < settings.limits.window_items:
        return writer.stored_items()[0]
    gone = pl.Series(request.gone, dtype=pl.Int64)
    concerned = intake.concerns(writer, reading, request.gone_users, request.appended)
    if concerned is None:
        places = writer.rows.with_keys(gone)
    else:
        is_gone = pl.col(KEY).is_in(gone.implode()) if len(gone) else pl.lit(False)
        places = writer.rows.places(concerned | is_gone)
    return writer.rows.items(places) if places.height else None


def _descriptor(items: pl.DataFrame, settings: Settings) -> str | None:
    if not items["picture"].count():
        return None
    from eventlens.read.pictures.extra import choose_descriptor

    return choose_descriptor(settings.vision)
