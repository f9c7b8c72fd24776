"""Bring a store's events up to date: all of them, or those around the items that changed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import polars as pl

from eventlens import __version__
from eventlens.base.items import Input
from eventlens.base.progress import Progress
from eventlens.base.settings import Settings
from eventlens.read import Reading
from eventlens.read.pictures.pictures import Pictures
from eventlens.run import intake
from eventlens.run.ranges.sizes import Sizes
from eventlens.run.windows import patching
from eventlens.run.windows.changes import Changes, find_changes
from eventlens.run.windows.finding import find
from eventlens.run.windows.outcome import Outcome, count_shared, count_undated, tally
from eventlens.run.windows.spilling import can_spill, detect_out_of_core
from eventlens.store.identity import KEY, Merge
from eventlens.store.prune import unused_pictures
from eventlens.store.runs import Counts, Run
from eventlens.store.shown import USER
from eventlens.store.writer import Writer


@dataclass(frozen=True)
class Update:
    writer: Writer
    pictures: Pictures
    settings: Settings
    progress: Progress
    reading: Reading
    sources: Sequence[Input] = ()
    parts: Sequence[Path] = ()  # Of exports, read again only to update their items.
    keys: Sequence[int] = ()  # Items to judge again although they are as they were.
    gone: Sequence[int] = ()
    gone_users: Sequence[str] = ()
    tables: Sequence[Input] = ()  # Too large to be in `reading`.
    streamed: bool = False
    appended: bool = False  # The reading holds only the latest rows of its file.

    def apply(self) -> Outcome:
        previous, settings = self.writer.previous, self.settings
        if self.tables:
            return self._out_of_core()
        if previous and self._suits_window(previous) and (outcome := self._in_window(previous)):
            return outcome
        held = previous.counts.items if previous else 0
        is_large = held and not Sizes(0, held + self.reading.items.height).fits
        wanted = is_large or (held >= patching.SMALL and settings.cluster) or settings.out_of_core
        if wanted and not self.keys and can_spill(settings, previous, self.sources):
            return self._out_of_core()
        return self._over_all()

    def _out_of_core(self) -> Outcome:
        from eventlens.run.ranges.run import Load
        from eventlens.run.ranges.spread import WAS

        changes, previous = self._changes, self.writer.previous
        is_current = bool(previous and changes.is_none and self._is_as(previous, None))
        if is_current and not self.tables:
            return Outcome(None, changes.counts)
        was = changes.named.select(KEY, pl.col("event").alias(WAS))
        fresh = changes.fresh.join(was, KEY, "left", maintain_order="left")
        load = Load(changes.leaving, fresh, self.tables)
        return detect_out_of_core(
            self.writer, self.settings, load, changes.counts, is_current, self.progress
        )

    def _over_all(self) -> Outcome:
        writer, previous = self.writer, self.writer.previous
        stored, before = writer.stored_items()
        reading = intake.only_updating(self.reading, self.parts, stored)
        merged = self._merge(stored, reading)
        counts = tally(previous.counts if previous else Counts.zero(), reading, merged)
        descriptor = _descriptor(merged, self.settings)
        unused = unused_pictures(stored, merged.items)
        del stored  # After a merge this is a second copy of the items.
        if previous and merged.is_no_change and not self.keys and self._is_as(previous, descriptor):
            return Outcome(None, counts, descriptor)
        before = merged.surviving(before)
        found = find(merged, self.pictures, self.settings, self.progress, writer, before)
        counts = replace(
            counts,
            items=merged.items.height,
            recomputed=merged.items.height,
            undated=count_undated(found.members),
            users=found.members.get_column(USER, default=merged.items["user"])
            .drop_nulls()
            .hash()
            .n_unique(),
            events=found.events.height,
            shared_events=count_shared(found.events),
        )
        return Outcome(found, counts, descriptor, unused)

    def _suits_window(self, previous: Run) -> bool:
        """Pictures, too, are judged over all items at once."""
        settings, items = self.settings, self.reading.items
        return (
            previous.counts.items >= patching.SMALL
            and (self._is_as(previous, None) or self._amends_large_store)
            and not (settings.needs_all_items or settings.prune)
            and not (items["picture"].count() or items["kind"].count() or items["folder"].count())
        )

    @property
    def _amends_large_store(self) -> bool:
        """An edit of such a store never waits for a detection over all of it."""
        previous = self.writer.previous
        return bool(
            len(self.keys)
            and previous
            and not previous.settings.descriptor
            and not Sizes(0, previous.counts.items).fits
        )

    @cached_property
    def _changes(self) -> Changes:
        keys = pl.Series([*self.keys, *self.gone], dtype=pl.Int64)
        concerned = intake.concerns(self.writer, self.reading, self.gone_users, self.appended)
        return find_changes(self.writer, self.reading, keys, concerned, self._merge)

    def _in_window(self, previous: Run) -> Outcome | None:
        if self._changes.is_none and not self.keys:
            return Outcome(None, self._changes.counts)
        is_busy_stream = self.streamed and previous.counts.items >= patching.STREAM_ITEMS
        can_wait = not (is_busy_stream or self._amends_large_store)
        return patching.patch(
            self.writer, previous, self.settings, self._changes, can_wait, self.progress
        )

    def _merge(self, stored: pl.DataFrame | None, reading: Reading) -> Merge:
        return intake.merge_into(
            *(self.writer, stored, reading, self.pictures, self.settings, self.sources),
            *(self.gone, self.gone_users, self.appended),
        )

    def _is_as(self, run: Run, descriptor: str | None) -> bool:
        return (
            run.version == __version__
            and run.settings.groups_like(self.settings)
            and run.settings.descriptor == descriptor
            # New vectors change no item.
            and not self.settings.vectors
        )


def _descriptor(merged: Merge, settings: Settings) -> str | None:
    """What `vision` means on this install, which can change between runs."""
    if not merged.items["picture"].count():
        return None
    from eventlens.read.pictures.extra import choose_descriptor

    return choose_descriptor(settings.vision)
