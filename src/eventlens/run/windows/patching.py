"""Detect again only around the items that changed, and patch the store with the result."""

from dataclasses import replace

import polars as pl

from eventlens.base.items import stack
from eventlens.base.progress import Progress
from eventlens.base.settings import Settings
from eventlens.run.ranges.sizes import Sizes
from eventlens.run.windows import window
from eventlens.run.windows.changes import Changes
from eventlens.run.windows.finding import find_around
from eventlens.run.windows.outcome import Outcome, count_shared, count_undated
from eventlens.run.windows.partners import find_partners
from eventlens.store.identity import KEY
from eventlens.store.rows import MEMBERS
from eventlens.store.runs import Run
from eventlens.store.writer import Found, Writer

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


def patch(
    writer: Writer,
    previous: Run,
    settings: Settings,
    changes: Changes,
    can_wait: bool,
    progress: Progress,
) -> Outcome | None:
    """None if it is better to detect over all items, which the caller `can_wait` for or not."""
    rows, held = writer.rows, previous.counts.items
    counts, leaving, fresh = changes.counts, changes.leaving, changes.fresh
    touched = changes.touched
    total = held + counts.added - counts.removed
    if total < SMALL or (can_wait and total > GROWTH * writer.fitted_on):
        return None

    named = changes.named.filter(pl.col(KEY).is_in(touched.implode()))
    is_own = pl.col("user").is_in(changes.users.implode())
    own = rows.places(is_own, among=None if len(changes.users) else [])
    progress("finding the items around the change")
    old, joining, scattered = _around(writer, fresh, named, own, can_wait)
    if can_wait and (old.height > LARGE_SHARE * held or not Sizes(0, old.height).fits):
        return None

    old = old.with_columns(leaves=pl.col(KEY).is_in(leaving.implode()))
    judged = fresh.join(joining, KEY, "anti", maintain_order="left")
    items = stack([rows.items(old.filter(~pl.col("leaves"))), judged]).rechunk()
    revising = not scattered or named.height > 0 or fresh.height > FEW * items.height
    found = find_around(
        items, old, touched, settings, previous.calibration, writer, progress, revising
    )
    if joining.height:
        found = _with_joining(found, joining, fresh, writer)
    writer.write_patch(old, fresh, found.members)
    staying = pl.concat([own.filter(~pl.col(KEY).is_in(leaving.implode()))["user"], fresh["user"]])
    were = writer.events(found.replaced or [])
    counts = replace(
        counts,
        items=total,
        undated=counts.undated + count_undated(found.members) - count_undated(named),
        users=counts.users + staying.drop_nulls().n_unique() - own["user"].n_unique(),
        events=counts.events + found.events.height - were.height,
        shared_events=counts.shared_events + count_shared(found.events) - count_shared(were),
        recomputed=items.height,
    )
    return Outcome(found, counts)


def _around(
    writer: Writer, fresh: pl.DataFrame, named: pl.DataFrame, own: pl.DataFrame, can_wait: bool
) -> tuple[pl.DataFrame, pl.DataFrame, bool]:
    """The stored items to detect over, new ones that need no detection, and if they scatter.

    `own` holds the places of the items of the users concerned.
    """
    rows, db = writer.rows, writer.db
    (stored, step), new = rows.times(), window.times_of(fresh)
    times = pl.concat([new["time"], named["time"].dt.epoch("us")]).drop_nulls().sort().to_numpy()
    ranges, count = window.choose_ranges(stored, times, window.NEIGHBOURS, step)
    most = max(SMALL, SCATTERED * len(times))
    if count <= (most if can_wait else min(most, STREAM_ITEMS)):
        nothing = named.select(KEY, *MEMBERS).clear()
        return window.whole_events(rows, db, ranges, named, nothing["event"]), nothing, False

    from eventlens.run.windows.continuing import find_continuing, leaving_alike

    ranges, _ = window.choose_ranges(stored, times, 0, step)
    near = set(rows.during(times[:, None] + [-2 * window.MARGIN, 2 * window.MARGIN]))
    is_own, among = pl.col(KEY).is_in(own[KEY].implode()), near & set(own["file"].unique())
    own = rows.places(is_own, ["user", "device", "lat", "lon"], among)
    continuing = find_continuing(fresh.filter(pl.col(KEY) >= writer.next_key), own)
    joining = leaving_alike(continuing, writer.events(continuing["event"].to_list()))
    new = new.filter(
        window.outlying(stored, times, new["time"].to_numpy(), step),
        ~fresh[KEY][new["row"]].is_in(continuing[KEY].implode()),
    )
    events = continuing.join(joining, KEY, "anti")["event"]
    if new.height:
        events = pl.concat([events, find_partners(db, own, fresh, new)])
    old = window.whole_events(rows, db, ranges, named, events)
    return old, joining.join(old, "event", "anti"), True


def _with_joining(
    found: Found, joining: pl.DataFrame, fresh: pl.DataFrame, writer: Writer
) -> Found:
    from eventlens.run.windows.continuing import grown

    events = grown(writer.events(joining["event"].to_list()), joining, fresh)
    return replace(
        found,
        members=pl.concat([found.members, joining]),
        events=pl.concat([found.events.select(events.columns), events]),
        replaced=[*(found.replaced or []), *events["id"]],
    )
