"""Bring a store's events up to date: all of them, or those around the items that changed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import polars as pl

from eventlens import __version__, intake
from eventlens.items import Input, stack
from eventlens.options import AUTO, Detector, Plan
from eventlens.progress import Progress
from eventlens.read import Reading
from eventlens.scale.sizes import Sizes
from eventlens.store.identity import KEY, Merge
from eventlens.store.prune import unused_pictures
from eventlens.store.rows import MEMBERS
from eventlens.store.runs import Counts, Run
from eventlens.store.shown import USER
from eventlens.store.writer import Found, Writer
from eventlens.track import window
from eventlens.track.finding import find, find_around
from eventlens.track.outcome import Outcome, tally
from eventlens.track.partners import find_partners
from eventlens.track.spilling import can_spill, detect_out_of_core
from eventlens.vision.pictures import Pictures

# Below this many items, detecting over all costs little more than over a window.
SMALL = 50_000
LARGE_SHARE = 0.5
# With more stored items than this around each new one, only its likely partners are loaded.
SCATTERED = 50
# Scattered new items that are no more than this share of their window split no stored event.
FEW = 0.1
# The calibration is fitted again when the store is this many times as large as at the last fit.
GROWTH = 1.5
# A stream cannot wait for a detection over many more items than this.
STREAM_ITEMS = 100_000

_UNDATED = (pl.col("event").is_null() & pl.col("time").is_null()).sum()


@dataclass(frozen=True)
class Changes:
    """What a reading does to the few stored items that it names."""

    counts: Counts
    is_none: bool
    named: pl.DataFrame  # Their places.
    users: pl.Series  # Theirs and the new items'.
    leaving: pl.Series  # The keys of those that are gone or replaced.
    fresh: pl.DataFrame  # The new and the changed items.


@dataclass(frozen=True)
class Update:
    writer: Writer
    pictures: Pictures
    plan: Plan
    progress: Progress
    reading: Reading
    sources: Sequence[Input] = ()
    parts: Sequence[Path] = ()  # Of exports, read again only to update their items.
    keys: Sequence[int] = ()  # Items to judge again although they are as they were.
    gone: Sequence[int] = ()
    tables: Sequence[Input] = ()  # Too large to be in `reading`.
    streamed: bool = False

    def apply(self) -> Outcome:
        previous, plan = self.writer.previous, self.plan
        if self.tables:
            return self._out_of_core()
        if previous and self._suits_window(previous) and (outcome := self._in_window(previous)):
            return outcome
        held = previous.counts.items if previous else 0
        is_large = held and not Sizes(0, held + self.reading.items.height).fits
        wanted = is_large or (held >= SMALL and plan.cluster) or plan.out_of_core
        if wanted and not self.keys and can_spill(plan, previous, self.sources):
            return self._out_of_core()
        return self._over_all()

    def _out_of_core(self) -> Outcome:
        from eventlens.scale.run import Load
        from eventlens.scale.spread import WAS

        changes, previous = self._changes, self.writer.previous
        is_current = bool(previous and changes.is_none and self._is_as(previous, None))
        if is_current and not self.tables:
            return Outcome(None, changes.counts)
        was = changes.named.select(KEY, pl.col("event").alias(WAS))
        fresh = changes.fresh.join(was, KEY, "left", maintain_order="left")
        load = Load(changes.leaving, fresh, self.tables)
        return detect_out_of_core(
            self.writer, self.plan, load, changes.counts, is_current, self.progress
        )

    def _over_all(self) -> Outcome:
        writer, previous = self.writer, self.writer.previous
        stored, before = writer.stored_items()
        reading = intake.only_updating(self.reading, self.parts, stored)
        merged = self._merge(stored, reading)
        counts = tally(previous.counts if previous else Counts.zero(), reading, merged)
        descriptor = _descriptor(merged, self.plan)
        unused = unused_pictures(stored, merged.items)
        del stored  # After a merge this is a second copy of the items.
        if previous and merged.is_no_change and not self.keys and self._is_as(previous, descriptor):
            return Outcome(None, counts, descriptor)
        before = merged.surviving(before)
        found = find(merged, self.pictures, self.plan, self.progress, writer, before)
        counts = replace(
            counts,
            items=merged.items.height,
            recomputed=merged.items.height,
            undated=found.members.select(_UNDATED).item(),
            users=found.members.get_column(USER, default=merged.items["user"])
            .drop_nulls()
            .n_unique(),
            events=found.events.height,
            shared_events=_shared(found.events),
        )
        return Outcome(found, counts, descriptor, unused)

    def _suits_window(self, previous: Run) -> bool:
        """Pictures, clocks, people and the papers' methods are judged over all items at once."""
        plan, items = self.plan, self.reading.items
        return (
            previous.counts.items >= SMALL
            and plan.detector.method == AUTO
            and (self._is_as(previous, None) or self._amends_large_store)
            and not (plan.detector.people or plan.detector.clocks or plan.prune)
            and not (items["picture"].count() or items["kind"].count() or items["folder"].count())
        )

    @property
    def _amends_large_store(self) -> bool:
        """An edit of such a store never waits for a detection over all of it."""
        previous = self.writer.previous
        return bool(
            len(self.keys)
            and previous
            and not previous.settings.get("descriptor")
            and not Sizes(0, previous.counts.items).fits
        )

    @cached_property
    def _changes(self) -> Changes:
        writer, reading = self.writer, self.reading
        held = writer.previous.counts if writer.previous else Counts.zero()
        ids = pl.concat([reading.items["id"], reading.reposts["id"], reading.deleted["id"]])
        keys = pl.Series([*self.keys, *self.gone], dtype=pl.Int64)
        is_named = pl.col(KEY).is_in(keys.implode()) if len(keys) else pl.lit(False)
        if len(ids):
            is_named |= pl.col("id").is_in(ids.implode())
        if len(users := intake.deleted_users(reading)):
            is_named |= pl.col("user").is_in(users.implode())
        named = stored = pl.DataFrame(schema={KEY: pl.Int64, "event": pl.Int64, "user": pl.String})
        if held.items:
            rows = writer.rows
            named = rows.places(is_named) if len(ids) or len(users) else rows.with_keys(keys)
            stored = rows.items(named)
        merged = self._merge(stored if stored.height else None, reading)
        leaving = stored[KEY][pl.concat([merged.changed, merged.removed])]
        is_new = pl.col(KEY) >= writer.next_key
        fresh = merged.items.filter(is_new | pl.col(KEY).is_in(leaving.implode()))
        left = stored.filter(pl.col(KEY).is_in(leaving.implode()))
        users = pl.concat([fresh["user"], left["user"]]).drop_nulls().unique()
        counts = tally(held, reading, merged)
        return Changes(counts, merged.is_no_change, named, users, leaving, fresh)

    def _in_window(self, previous: Run) -> Outcome | None:
        """None if it is better to detect over all items."""
        writer, rows, changes, held = (
            self.writer,
            self.writer.rows,
            self._changes,
            previous.counts.items,
        )
        counts, leaving, fresh = changes.counts, changes.leaving, changes.fresh
        if changes.is_none and not self.keys:
            return Outcome(None, counts)
        can_wait = not (self.streamed and held >= STREAM_ITEMS) and not self._amends_large_store
        total = held + counts.added - counts.removed
        if total < SMALL or (can_wait and total > GROWTH * writer.fitted_on):
            return None

        keys = pl.Series([*self.keys, *self.gone], dtype=pl.Int64)
        touched = pl.concat([fresh[KEY], leaving, keys])
        named = changes.named.filter(pl.col(KEY).is_in(touched.implode()))
        is_own = pl.col("user").is_in(changes.users.implode())
        own = rows.places(is_own, among=None if len(changes.users) else [])
        old, joining, scattered = self._around(fresh, named, own, can_wait)
        if can_wait and (old.height > LARGE_SHARE * held or not Sizes(0, old.height).fits):
            return None

        old = old.with_columns(leaves=pl.col(KEY).is_in(leaving.implode()))
        judged = fresh.join(joining, KEY, "anti", maintain_order="left")
        items = stack([rows.items(old.filter(~pl.col("leaves"))), judged]).rechunk()
        revising = not scattered or named.height > 0 or fresh.height > FEW * items.height
        found = find_around(
            items, old, touched, self.plan, previous.calibration, writer, self.progress, revising
        )
        if joining.height:
            found = _with_joining(found, joining, fresh, writer)
        writer.write_patch(old, fresh, found.members)
        staying = pl.concat(
            [own.filter(~pl.col(KEY).is_in(leaving.implode()))["user"], fresh["user"]]
        )
        were = writer.events(found.replaced or [])
        counts = replace(
            counts,
            items=total,
            undated=counts.undated
            + found.members.select(_UNDATED).item()
            - named.select(_UNDATED).item(),
            users=counts.users + staying.drop_nulls().n_unique() - own["user"].n_unique(),
            events=counts.events + found.events.height - were.height,
            shared_events=counts.shared_events + _shared(found.events) - _shared(were),
            recomputed=items.height,
        )
        return Outcome(found, counts)

    def _around(
        self, fresh: pl.DataFrame, named: pl.DataFrame, own: pl.DataFrame, can_wait: bool
    ) -> tuple[pl.DataFrame, pl.DataFrame, bool]:
        """The stored items to detect over, new ones that need no detection, and if they scatter.

        `own` holds the places of the items of the users concerned.
        """
        self.progress("finding the items around the change")
        rows, db = self.writer.rows, self.writer.db
        (stored, step), new = rows.times(), window.times_of(fresh)
        times = (
            pl.concat([new["time"], named["time"].dt.epoch("us")]).drop_nulls().sort().to_numpy()
        )
        ranges, count = window.choose_ranges(stored, times, window.NEIGHBOURS, step)
        most = max(SMALL, SCATTERED * len(times))
        if count <= (most if can_wait else min(most, STREAM_ITEMS)):
            nothing = named.select(KEY, *MEMBERS).clear()
            return window.whole_events(rows, db, ranges, named, nothing["event"]), nothing, False

        from eventlens.track.continuing import find_continuing, leaving_alike

        ranges, _ = window.choose_ranges(stored, times, 0, step)
        near = set(rows.during(times[:, None] + [-2 * window.MARGIN, 2 * window.MARGIN]))
        is_own, among = pl.col(KEY).is_in(own[KEY].implode()), near & set(own["file"].unique())
        own = rows.places(is_own, ["user", "device", "lat", "lon"], among)
        continuing = find_continuing(fresh.filter(pl.col(KEY) >= self.writer.next_key), own)
        joining = leaving_alike(continuing, self.writer.events(continuing["event"].to_list()))
        new = new.filter(
            window.outlying(stored, times, new["time"].to_numpy(), step),
            ~fresh[KEY][new["row"]].is_in(continuing[KEY].implode()),
        )
        events = continuing.join(joining, KEY, "anti")["event"]
        if new.height:
            events = pl.concat([events, find_partners(db, own, fresh, new)])
        old = window.whole_events(rows, db, ranges, named, events)
        return old, joining.join(old, "event", "anti"), True

    def _merge(self, stored: pl.DataFrame | None, reading: Reading) -> Merge:
        return intake.merge_into(
            self.writer, stored, reading, self.pictures, self.plan, self.sources, self.gone
        )

    def _is_as(self, run: Run, descriptor: str | None) -> bool:
        return (
            run.version == __version__
            and Detector.of(run.settings, Path()) == self.plan.detector
            and run.settings.get("descriptor") == descriptor
            # New vectors change no item.
            and not self.plan.attachments.vectors
        )


def _with_joining(
    found: Found, joining: pl.DataFrame, fresh: pl.DataFrame, writer: Writer
) -> Found:
    from eventlens.track.continuing import grown

    events = grown(writer.events(joining["event"].to_list()), joining, fresh)
    return replace(
        found,
        members=pl.concat([found.members, joining]),
        events=pl.concat([found.events.select(events.columns), events]),
        replaced=[*(found.replaced or []), *events["id"]],
    )


def _descriptor(merged: Merge, plan: Plan) -> str | None:
    """What `vision` means on this install, which can change between runs."""
    if not merged.items["picture"].count():
        return None
    from eventlens.vision.extra import choose_descriptor

    return choose_descriptor(plan.detector.vision)


def _shared(events: pl.DataFrame) -> int:
    return int((events["users"] > 1).sum())
